//! Which programs to explain: the slowest, or those that the user has named.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use fips_shim::wire::Kind;
use fips_shim::wire::limits::SOURCE_BYTES;

use super::code::Code;
use super::subject::Subject;
use crate::analysis::rows::{ProgramRow, Report};
use crate::analysis::{Profile, ProgramIndex};
use crate::report::detail::matching;
use crate::shader::splice;
use crate::ui::error::{Error, Result};
use crate::ui::text::decode;

const DEFAULT_TOP: usize = 5;
/// A program with a smaller part of the GPU's time is explained only by name.
const MIN_SHARE: f64 = 0.005;

#[derive(clap::Args)]
pub struct ChoiceOptions {
    /// How many of the slowest programs to explain [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=32))]
    top: Option<u8>,
    /// Wait until this program is drawn, and explain it; may be repeated
    #[arg(long, value_name = "ID|LABEL")]
    program: Vec<String>,
    /// Run your edited file in place of the stage that it stands for, and measure the change
    #[arg(long = "try", value_name = "ID|LABEL=FILE", value_parser = name_and_file)]
    tries: Vec<(String, PathBuf)>,
}

/// A label may hold a `=` of its own, in the brackets of a variant.
fn name_and_file(text: &str) -> std::result::Result<(String, PathBuf), &'static str> {
    let splits = || text.match_indices('=').map(|(at, _)| (&text[..at], &text[at + 1..]));
    let (name, file) =
        splits().find(|(_, file)| Path::new(file).is_file()).or(splits().next_back()).unwrap_or_default();
    if name.is_empty() || file.is_empty() {
        return Err("give a program and a file, such as water=water_fast.frag");
    }
    Ok((name.to_owned(), file.into()))
}

pub struct Choice {
    top: Option<usize>,
    /// Each name, and the name and text of the file to try for it.
    named: Vec<(String, Option<(String, String)>)>,
}

pub enum Chosen {
    Subjects(Vec<Subject>),
    /// A name that fits no program that is being drawn, and the labels of those that are.
    Missing(String, Vec<String>),
}

fn read_shader(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|error| Error::io("read", path, &error))?;
    let refuse = |cause: &str| {
        Error::new(format!("cannot try {}: {cause}", path.display()), "give one shader's GLSL, saved as UTF-8")
    };
    if bytes.len() > SOURCE_BYTES {
        return Err(refuse("it is larger than 1 MiB"));
    }
    let text = decode(&bytes).map_err(|line| refuse(&format!("line {line} is not text")))?;
    if text.trim().is_empty() { Err(refuse("it is empty")) } else { Ok(text.into_owned()) }
}

impl ChoiceOptions {
    /// Reads the files, so that a fault in one shows before the game starts.
    pub fn load(&self) -> Result<Choice> {
        let tried = |(name, path): &(String, PathBuf)| {
            Ok((name.clone(), Some((path.display().to_string(), read_shader(path)?))))
        };
        let named = self.program.iter().map(|name| Ok((name.clone(), None))).chain(self.tries.iter().map(tried));
        Ok(Choice { top: self.top.map(usize::from), named: named.collect::<Result<_>>()? })
    }
}

impl Choice {
    pub fn has_tries(&self) -> bool {
        self.named.iter().any(|named| named.1.is_some())
    }

    /// A name that fits none of these.
    pub fn missing(&self, programs: &[ProgramRow]) -> Option<&str> {
        self.named.iter().map(|named| &*named.0).find(|name| matching(programs, name).is_empty())
    }

    /// `costs` are those of the programs that are being drawn, from the most.
    pub fn choose(
        &self,
        costs: &[(ProgramIndex, f64)],
        report: &Report,
        profile: &Profile,
        folder: &Path,
    ) -> Result<Chosen> {
        let described = |&(index, cost): &(ProgramIndex, f64)| {
            let row = report.programs.iter().find(|row| row.program == profile.programs.id(index))?;
            // Timing many small calls costs more than the calls do.
            let own = row.gpu_ms_per_frame.zip(row.timing_ms_per_frame).filter(|(_, timing)| *timing > 0.0);
            let cost = cost * own.map_or(1.0, |(ms, timing)| ms / (ms + timing));
            Some((row.clone(), (index, profile.programs.request_id(index)?, cost)))
        };
        let mut described = Vec::from_iter(costs.iter().filter_map(described));
        described.sort_by(|a, b| b.1.2.total_cmp(&a.1.2));
        let (rows, drawn): (Vec<ProgramRow>, Vec<_>) = described.into_iter().unzip();
        let least = MIN_SHARE * drawn.iter().map(|drawn| drawn.2).sum::<f64>();
        let most = self.top.unwrap_or(DEFAULT_TOP);
        // For each place in `rows`: whether to ask why, and which file to try.
        let mut wishes = vec![(false, None); rows.len()];
        for (name, file) in &self.named {
            let found = matching(&rows, name);
            if found.is_empty() {
                return Ok(Chosen::Missing(name.clone(), rows.into_iter().map(|row| row.label).collect()));
            }
            for (wish, _) in wishes.iter_mut().zip(&rows).filter(|(_, row)| found.contains(row)).take(most) {
                *wish = (wish.0 || file.is_none(), file.as_ref().or(wish.1));
            }
        }
        if self.named.iter().all(|named| named.1.is_some()) && (self.named.is_empty() || self.top.is_some()) {
            wishes
                .iter_mut()
                .zip(&drawn)
                .take(most)
                .filter(|(_, drawn)| drawn.2 >= least)
                .for_each(|(wish, _)| wish.0 = true);
        }

        let (mut subjects, mut unfit) = (Vec::<Subject>::new(), None);
        for ((row, (index, request_id, _)), (asks_why, file)) in
            rows.iter().zip(drawn).zip(wishes).filter(|(_, wish)| wish.0 || wish.1.is_some())
        {
            let (code, is_compute) = (Code::load(report, row, folder), row.kind == Kind::Compute);
            let stages: Vec<_> = code.shaders.iter().map(|shader| (shader.stage, &*shader.text)).collect();
            let spliced =
                file.map(|(name, text)| splice(&stages, name, text).map_err(|cause| (name, &row.label, cause)));
            let (id, targets, experiments) = (row.program.clone(), Ok(Vec::new()), Vec::new());
            let is_first = subjects.is_empty();
            let mut subject =
                Subject { index, id, request_id, is_first, is_compute, code, tried: None, targets, experiments };
            match spliced {
                Some(Ok(spliced)) => subject.ask_try(spliced),
                Some(Err(fault)) => unfit = unfit.or(Some(fault)),
                None => {}
            }
            if asks_why {
                subject.ask_why();
            }
            subjects.extend((!subject.experiments.is_empty()).then_some(subject));
        }
        match unfit.filter(|_| subjects.iter().all(|subject| subject.tried.is_none())) {
            Some((file, label, cause)) => Err(Error::new(
                format!("cannot try {file} in \"{label}\": {cause}"),
                format!("a copy of its file in {} can always be edited and tried", folder.join("shaders").display()),
            )),
            None => Ok(Chosen::Subjects(subjects)),
        }
    }
}
