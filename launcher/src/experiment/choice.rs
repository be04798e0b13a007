//! Which programs to explain: the slowest, or those that the user has named.

use std::path::{Path, PathBuf};

use fips_shim::wire::Kind;

use super::code::Code;
use super::findings::is_explained;
use super::subject::{Metric, Question, Subject};
use super::tried::{Fault, Tried, UserFile};
use crate::analysis::ProgramIndex;
use crate::analysis::rows::{ProgramRow, Report};
use crate::record::Profile;
use crate::report::detail::matching;
use crate::report::naming::driver;
use crate::ui::error::Result;
use crate::ui::text::fit;

/// A program with a smaller part of the GPU's time is explained only by name.
const MIN_SHARE: f64 = 0.005;

#[derive(clap::Args)]
pub struct ChoiceOptions {
    /// How many of the slowest programs to take [default: 5, or 10 for optimize]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=32))]
    top: Option<u8>,
    /// Wait until this program is drawn, and explain it; may be repeated
    #[arg(long, value_name = "ID|LABEL")]
    program: Vec<String>,
    /// Run your edited file in place of the stage that it stands for, and measure the change; may be repeated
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
    default_top: usize,
    /// Each name, and the file to try for it.
    named: Vec<(String, Option<UserFile>)>,
    /// The folders of `--source`.
    sources: Vec<PathBuf>,
}

pub enum Chosen {
    /// With a sentence for each of the slowest that gets no experiments, and the files that cannot be tried.
    Subjects(Vec<Subject>, Vec<String>, Vec<Refused>),
    /// A name that fits no program that is being drawn, and the labels of those that are.
    Missing(String, Vec<String>),
}

/// A file that fits none of the programs that it was given for.
pub struct Refused {
    pub file: String,
    pub label: String,
    pub is_vulkan: bool,
    pub fault: Fault,
}

impl ChoiceOptions {
    /// Reads the files, so that a fault in one shows before the game starts.
    pub fn load(&self, sources: &[PathBuf], default_top: usize) -> Result<Choice> {
        let tried = |(name, path): &(String, PathBuf)| Ok((name.clone(), Some(UserFile::read(path)?)));
        let named = self.program.iter().map(|name| Ok((name.clone(), None))).chain(self.tries.iter().map(tried));
        Ok(Choice {
            top: self.top.map(usize::from),
            default_top,
            named: named.collect::<Result<_>>()?,
            sources: sources.to_vec(),
        })
    }
}

impl Choice {
    /// Whether there is a `--program` or a `--try`.
    pub fn has_names(&self) -> bool {
        !self.named.is_empty()
    }

    /// Whether nothing but these files was asked for.
    pub fn only_tries(&self, files: &[&str]) -> bool {
        let is_all = self.named.iter().all(|named| named.1.as_ref().is_some_and(|file| files.contains(&&*file.name())));
        is_all && !files.is_empty() && self.top.is_none()
    }

    /// Each `--program` and `--try` that got no answer, in words.
    pub fn unanswered(&self, report: &Report, subjects: &[Subject]) -> Vec<String> {
        let unanswered = |(name, file): &(String, Option<UserFile>)| {
            let has_answer = |subject: &Subject| match file {
                Some(file) => (0..).zip(&subject.tried).any(|(index, tried)| {
                    tried.file == file.name() && subject.effect(Question::Try(index), Metric::ProgramTime).is_some()
                }),
                None => is_explained(subject, report),
            };
            let named = subjects.iter().filter(|subject| subject.names.contains(name));
            let what = file.as_ref().map_or(String::new(), |file| format!("{} in ", file.name()));
            let fits =
                |id: &str| file.is_none() && matching(&report.programs, name).iter().any(|row| row.program == id);
            (!named.into_iter().any(has_answer) && !report.optimized.has_answer(fits))
                .then(|| format!("{what}\"{name}\""))
        };
        self.named.iter().filter_map(unanswered).collect()
    }

    /// A name that fits none of these.
    pub fn missing(&self, programs: &[ProgramRow]) -> Option<&str> {
        self.named.iter().map(|named| &*named.0).find(|name| matching(programs, name).is_empty())
    }

    /// `costs` are those of the programs that are being drawn, from the most.
    pub fn choose(&self, costs: &[(ProgramIndex, f64)], report: &Report, profile: &Profile, folder: &Path) -> Chosen {
        let described = |&(index, cost): &(ProgramIndex, f64)| {
            let row = report.programs.iter().find(|row| row.program == profile.programs.id(index))?;
            // Timing many small calls costs more than the calls do.
            let own = row.gpu_ms_per_frame.zip(row.timing_ms_per_frame).filter(|(_, timing)| *timing > 0.0);
            let cost = cost * own.map_or(1.0, |(ms, timing)| ms / (ms + timing));
            Some((row.clone(), (index, cost)))
        };
        let mut described = Vec::from_iter(costs.iter().filter_map(described));
        described.sort_by(|a, b| b.1.1.total_cmp(&a.1.1));
        let most = self.top.unwrap_or(self.default_top);
        let wants_top =
            self.named.iter().all(|named| named.1.is_some()) && (self.named.is_empty() || self.top.is_some());
        let least = |among: &[(ProgramRow, (_, f64))]| MIN_SHARE * among.iter().map(|(_, drawn)| drawn.1).sum::<f64>();
        let least_of_all = least(&described);
        let is_program = |index: ProgramIndex| profile.programs.get(index).request_id.is_some();
        let no_programs = described
            .iter()
            .take(most)
            .filter(|(_, drawn)| wants_top && drawn.1 >= least_of_all && !is_program(drawn.0));
        let mut left_out = Vec::from_iter(no_programs.map(|(row, _)| not_explained(row, "it is not a shader program")));
        let is_gone = |row: &&ProgramRow| wants_top && described.iter().all(|drawn| drawn.0.program != row.program);
        let slowest = report.programs.iter().filter(|row| row.gpu_ms_per_frame.is_some_and(|ms| ms > 0.0)).take(most);
        left_out.extend(
            slowest
                .filter(is_gone)
                .map(|row| not_explained(row, "it is not drawn at present; wait for it with --program")),
        );
        described.retain(|(_, drawn)| is_program(drawn.0));
        let least = least(&described);
        let (rows, drawn): (Vec<ProgramRow>, Vec<_>) = described.into_iter().unzip();

        // For each place in `rows`: the options that name it.
        let mut wishes = vec![Vec::new(); rows.len()];
        for named in &self.named {
            let found = matching(&rows, &named.0);
            if found.is_empty() {
                return Chosen::Missing(named.0.clone(), rows.into_iter().map(|row| row.label).collect());
            }
            let mut places = wishes.iter_mut().zip(&rows).filter(|(_, row)| found.contains(row));
            places.by_ref().take(most).for_each(|(wish, _)| wish.push(named));
            if let more @ 1.. = places.count() {
                left_out.push(format!(
                    "\"{}\" fits {more} faster programs too, which are left out; raise --top",
                    fit(&named.0, 60)
                ));
            }
        }
        let (mut subjects, mut unfit) = (Vec::<Subject>::new(), Vec::new());
        for (rank, ((row, (index, cost)), wishes)) in rows.iter().zip(drawn).zip(wishes).enumerate() {
            let is_top = wants_top && rank < most;
            if is_top && cost < least {
                let reason = format!("it has under {}% of the GPU's time; name it with --program", 100.0 * MIN_SHARE);
                left_out.push(not_explained(row, &reason));
            }
            let asks_why = is_top && cost >= least || wishes.iter().any(|wish| wish.1.is_none());
            let Some(request_id) = profile.programs.get(index).request_id.filter(|_| asks_why || !wishes.is_empty())
            else {
                continue;
            };
            let mut subject = Subject {
                index,
                id: row.program.clone(),
                request_id,
                names: wishes.iter().map(|wish| wish.0.clone()).collect(),
                is_first: subjects.is_empty(),
                is_compute: row.kind == Kind::Compute,
                code: Code::load(report, row, folder, &self.sources),
                tried: Vec::new(),
                experiments: Vec::new(),
            };
            for file in wishes.iter().filter_map(|wish| wish.1.as_ref()) {
                let (label, is_vulkan) = (row.label.clone(), subject.code.is_vulkan);
                match Tried::of(&subject.code, driver(&report.run, row), file) {
                    Ok(tried) => subject.ask_try(tried),
                    Err(_) if unfit.iter().any(|known: &Refused| known.file == file.name()) => {}
                    Err(fault) => unfit.push(Refused { file: file.name(), label, is_vulkan, fault }),
                }
            }
            if asks_why {
                subject.ask_why();
            }
            subjects.extend((!subject.experiments.is_empty()).then_some(subject));
        }
        // A name may fit several programs, of which only some are made from the file.
        let is_tried = |file: &str| subjects.iter().flat_map(|subject| &subject.tried).any(|tried| tried.file == file);
        unfit.retain(|refused| !is_tried(&refused.file));
        Chosen::Subjects(subjects, left_out, unfit)
    }
}

fn not_explained(row: &ProgramRow, reason: &str) -> String {
    format!("\"{}\" is not explained: {reason}", fit(&row.label, 60))
}
