//! The shaders' text, as the page lists it.

use std::cell::LazyCell;
use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

use crate::analysis::rows::{LineRow, Report};
use crate::report::code;
use crate::report::folder::Folder;
use crate::report::load::read_shaders;
use crate::report::naming::driver;
use crate::shader::spirv::Reading;
use crate::shader::{Listing, Show};

/// The slowest programs get these. The page says where the rest are.
const MAX_BYTES: usize = 16 << 20;
/// Further SPIR-V is only disassembled, as each module takes a process. `fips report --program` still decompiles any.
const MAX_DECOMPILED: usize = 100;

/// The text, a letter for how each line is shown, and a note.
type Text<'a> = (String, String, &'a Option<String>);
/// First line, lines, the game's file, and the first line in that.
type Origin = (usize, usize, String, usize);
/// Its name in the report, and its index among the texts.
pub type File<'a> = (&'a str, Option<usize>, Vec<Origin>);

#[derive(Default)]
pub struct Sources {
    /// By file, its index among the listings.
    files: HashMap<String, usize>,
    listings: Vec<Arc<Listing>>,
    /// What has been read for earlier saves: each file's hash and whether it needs a decompiler, and the listing of each
    /// hash, decompiled or not. Programs often share a shader.
    hashes: HashMap<String, (u64, bool)>,
    known: HashMap<(u64, bool), Arc<Listing>>,
}

impl Sources {
    /// The result depends on the report alone, and not on what was read before.
    pub fn read(&mut self, report: &Report, folder: &Folder) {
        (self.files, self.listings) = Default::default();
        let (mut indices, mut bytes, mut decompiled) = (HashMap::new(), 0, 0);
        for program in report.programs.iter().filter(|program| !program.api.is_empty()) {
            if bytes > MAX_BYTES {
                break;
            }
            let driver = driver(&report.run, program);
            for name in program.shaders.split_whitespace() {
                let file = LazyCell::new(|| read_shaders(folder, [name].into_iter()).remove(0));
                let fresh = || Some((file.hash(driver)?, file.spirv.is_some() && file.text.is_none()));
                let Some((hash, is_binary)) = self.hashes.get(name).copied().or_else(fresh) else { continue };
                self.hashes.insert(name.to_owned(), (hash, is_binary));
                if let Entry::Vacant(index) = indices.entry(hash) {
                    let key = (hash, is_binary && decompiled < MAX_DECOMPILED);
                    let reading = if key.1 { Reading::Decompiled } else { Reading::Disassembled };
                    let listing =
                        self.known.get(&key).cloned().or_else(|| Listing::of(&file, driver, reading).map(Arc::new));
                    let Some(listing) = listing else { continue };
                    decompiled += usize::from(key.1);
                    bytes += listing.lines.iter().map(|line| line.0.len() + 1).sum::<usize>();
                    index.insert(self.listings.len());
                    self.known.insert(key, listing.clone());
                    self.listings.push(listing);
                }
                self.files.insert(name.to_owned(), indices[&hash]);
            }
        }
    }

    /// `found` are its rows of `lines.csv`.
    pub fn file<'a>(&self, name: &'a str, found: &[&LineRow]) -> File<'a> {
        let index = self.files.get(name).copied();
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
