//! The shaders' text, as the page lists it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::analysis::rows::{LineRow, ProgramRow, Report, RunInfo};
use crate::report::code;
use crate::report::folder::Folder;
use crate::report::load::load_shaders;
use crate::report::naming::driver;
use crate::shader::spirv::Reading;
use crate::shader::{Listing, Show};

/// The slowest programs get these. The page says where the rest are.
const MAX_BYTES: usize = 16 << 20;
/// Records wait in the rings meanwhile, so the sources that are left after this long go into the next save.
const READING_TIME: Duration = Duration::from_millis(40);
/// After this long in all, SPIR-V is only disassembled. `fips report --program` still decompiles any.
const DECOMPILING_TIME: Duration = Duration::from_secs(3);

/// The text, a letter for how each line is shown, and a note.
type Text<'a> = (String, String, &'a Option<String>);
/// First line, lines, the game's file, and the first line in that.
type Origin = (usize, usize, String, usize);
/// Its name in the report, and its index among the texts.
pub type File<'a> = (&'a str, Option<usize>, Vec<Origin>);

#[derive(Default)]
pub struct Sources {
    /// By file. `None` for a file with no text.
    files: HashMap<String, Option<usize>>,
    /// Programs often share a shader, so these are by a hash of its text.
    indices: HashMap<u64, usize>,
    listings: Vec<Listing>,
    bytes: usize,
    reading_time: Duration,
}

impl Sources {
    pub fn read_new(&mut self, report: &Report, folder: &Folder) {
        let started = Instant::now();
        let has_ended = report.run.exit.is_some() || report.run.reached_limit;
        // Which of the driver's extensions a program tests for is known once it has its key.
        let named = report.programs.iter().filter(|program| !program.key.is_empty());
        for program in named.take_while(|_| has_ended || started.elapsed() < READING_TIME) {
            self.read(program, &report.run, folder);
        }
    }

    fn read(&mut self, program: &ProgramRow, run: &RunInfo, folder: &Folder) {
        if self.bytes > MAX_BYTES || program.shaders.split_whitespace().all(|name| self.files.contains_key(name)) {
            return;
        }
        for file in load_shaders(folder, program) {
            let driver = driver(run, program);
            let index = file.hash(driver).and_then(|hash| {
                self.indices.get(&hash).copied().or_else(|| {
                    let reading =
                        if self.reading_time < DECOMPILING_TIME { Reading::Decompiled } else { Reading::Disassembled };
                    let (started, listing) = (Instant::now(), Listing::of(&file, driver, reading)?);
                    self.reading_time += started.elapsed();
                    self.bytes += listing.lines.iter().map(|line| line.0.len() + 1).sum::<usize>();
                    self.listings.push(listing);
                    Some(*self.indices.entry(hash).or_insert(self.listings.len() - 1))
                })
            });
            self.files.insert(file.name, index);
        }
    }

    /// `found` are its rows of `lines.csv`.
    pub fn file<'a>(&self, name: &'a str, found: &[&LineRow]) -> File<'a> {
        let index = self.files.get(name).copied().flatten();
        let stretches = index.map(|index| code::stretches(found.iter().copied(), &self.listings[index].stretches));
        (name, index, stretches.into_iter().flatten().map(|at| (at.line, at.lines, at.file, at.file_line)).collect())
    }

    pub fn texts(&self) -> Vec<Text<'_>> {
        let letter = |line: &(String, Show)| match line.1 {
            Show::Line => 'l',
            Show::Fold => 'f',
            Show::Nothing => 'n',
        };
        let texts = self.listings.iter().map(|listing| {
            let text = listing.lines.iter().map(|line| &*line.0).collect::<Vec<_>>().join("\n");
            (text, listing.lines.iter().map(letter).collect(), &listing.note)
        });
        texts.collect()
    }
}
