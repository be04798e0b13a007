//! `fips explain --watch`: tries each shader file as it is saved, in every program that uses it.
//!
//! The game keeps its own shaders, so each answer compares all the edits so far with what the game loaded.

mod files;

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use fips_shim::wire::experiments::TrialKey;
use fips_shim::wire::observations::Observation;
use fips_shim::wire::{Kind, ProgramId};

use super::code::Code;
use super::findings::add_findings;
use super::investigation::Hearing;
use super::lab::Lab;
use super::subject::{Question, Subject};
use super::tried::{Tried, UserFile};
use crate::analysis::explained::{TRY, TryRow};
use crate::analysis::rows::{ProgramRow, Report};
use crate::analysis::{Frame, ProgramIndex, Recent};
use crate::record::{Order, Outcome, Profile, Study};
use crate::report::explanation;
use crate::report::naming::driver;
use crate::ui::error::{Error, Result};
use crate::ui::text::notice;
use files::{FileIndex, Files};

/// The programs that use a file are tried this many at a time, from the slowest, so that the first answers come soon.
const BATCH: usize = 4;

/// A program with the user's files in it, or why it cannot have them.
type Prepared = std::result::Result<Subject, Box<TryRow>>;

/// One program that uses a file that was saved.
struct Task {
    saved: FileIndex,
    index: ProgramIndex,
    edits: Vec<UserFile>,
}

/// What was known of the run when it last had a new program.
struct Known {
    report: Arc<Report>,
    folder: PathBuf,
    /// Each one's place in the report, and the id that the game's processes know it by.
    programs: BTreeMap<ProgramIndex, (usize, ProgramId)>,
    lab: Lab,
}

enum Batch {
    None,
    /// Compilers run on a thread of their own, as the game's records must go on being read.
    Preparing(JoinHandle<Vec<Prepared>>),
    Running,
}

#[derive(Default)]
struct Answers {
    is_quiet: bool,
    new: Vec<TryRow>,
    /// The latest for each program, which the report keeps.
    latest: BTreeMap<ProgramIndex, Subject>,
}

struct Watch {
    sources: Vec<PathBuf>,
    files: Files,
    recent: Recent,
    hearing: Hearing,
    known: Option<Known>,
    /// How many programs the run has, and had when the latest report was asked for, and when it came.
    program_counts: [usize; 3],
    saves: VecDeque<FileIndex>,
    tasks: VecDeque<Task>,
    /// With the file that it is about.
    batch: (Batch, Option<FileIndex>),
    answers: Answers,
    failure: Option<Error>,
}

/// `profile` runs the game, and prints its summary.
pub fn run(
    sources: &[PathBuf],
    is_quiet: bool,
    profile: impl FnOnce(&mut (dyn Study + Send)) -> Result<Outcome>,
) -> Result<u8> {
    let files = Files::under(sources).map_err(|error| error.with_status(super::NO_ANSWER))?;
    if files.count() == 0 {
        let error =
            Error::new("there is no shader under --source to watch", "give the folder that holds the game's shaders");
        return Err(error.with_status(super::NO_ANSWER));
    }
    let (recent, hearing, known, program_counts, saves, tasks, failure) = Default::default();
    let (sources, batch, answers) = (sources.to_vec(), (Batch::None, None), Answers { is_quiet, ..Answers::default() });
    let mut watch =
        Watch { sources, files, recent, hearing, known, program_counts, saves, tasks, batch, answers, failure };
    let outcome = profile(&mut watch)?;
    watch.failure.map_or(Ok(outcome.status), |error| Err(error.with_status(super::NO_ANSWER)))
}

impl Answers {
    fn give(&mut self, row: TryRow) {
        if !self.is_quiet {
            notice(explanation::saved(&row).trim_end());
        }
        self.new.push(row);
    }
}

/// `task` has the program, and `file` names what was saved.
fn prepare(
    report: &Report,
    program: &ProgramRow,
    request_id: ProgramId,
    task: &Task,
    file: &str,
    code: Code,
) -> Prepared {
    let tried = Tried::of_all(&code, driver(&report.run, program), &task.edits);
    let tried =
        tried.map_err(|fault| Box::new(TryRow::failed(file, Some(program), super::tries::fault_text(&fault))))?;
    let mut subject = Subject {
        index: task.index,
        id: program.program.clone(),
        request_id,
        names: Vec::new(),
        is_first: false,
        is_compute: program.kind == Kind::Compute,
        code,
        tried: Vec::new(),
        experiments: Vec::new(),
    };
    subject.ask_try(tried.named(file));
    // The frame's length takes many seconds to measure.
    subject.experiments.retain(|experiment| experiment.question != Question::Without);
    Ok(subject)
}

impl Watch {
    fn name(&self, file: FileIndex) -> String {
        self.files.path(file).display().to_string()
    }

    /// A file that is saved again needs no answer about its earlier text. Returns whether that ends the plan.
    fn note_saves(&mut self) -> bool {
        let mut has_ended = false;
        for saved in self.files.poll() {
            self.tasks.retain(|task| task.saved != saved);
            self.saves.retain(|&other| other != saved);
            self.saves.push_back(saved);
            if self.batch.1 == Some(saved) {
                has_ended |= matches!(std::mem::replace(&mut self.batch, (Batch::None, None)).0, Batch::Running);
                self.known.iter_mut().for_each(|known| known.lab.subjects.clear());
            }
        }
        has_ended
    }

    /// Finds the programs that use the next file that was saved.
    fn take_save(&mut self) {
        let costs = self.recent.costs();
        let is_current = self.program_counts[0] == self.program_counts[2] && !costs.is_empty();
        let Some(known) = self.known.as_ref().filter(|_| is_current) else { return };
        let Some(saved) = self.saves.pop_front() else { return };
        let task = |&(index, _): &(ProgramIndex, f64)| {
            let edits = self.files.edits(&known.report.programs[known.programs.get(&index)?.0], saved);
            edits.map(|edits| (!edits.is_empty()).then_some(Task { saved, index, edits })).transpose()
        };
        let cause = match costs.iter().filter_map(task).collect::<Result<VecDeque<_>>>() {
            Ok(tasks) if tasks.is_empty() => "no program that is being drawn is known to use it".to_owned(),
            Ok(tasks) => return self.tasks = tasks,
            Err(error) => error.cause,
        };
        self.answers.give(TryRow::failed(&self.name(saved), None, cause));
    }

    fn begin_batch(&mut self) {
        let Some((known, saved)) = self.known.as_ref().zip(self.tasks.front().map(|task| task.saved)) else { return };
        let (file, report, folder, sources) =
            (self.name(saved), known.report.clone(), known.folder.clone(), self.sources.clone());
        let tasks = self.tasks.drain(..BATCH.min(self.tasks.len()));
        let tasks = Vec::from_iter(tasks.filter_map(|task| Some((*known.programs.get(&task.index)?, task))));
        let one = move |((place, request_id), task): &((usize, ProgramId), Task)| {
            let program = &report.programs[*place];
            prepare(&report, program, *request_id, task, &file, Code::load(&report, program, &folder, &sources))
        };
        self.batch = (Batch::Preparing(std::thread::spawn(move || tasks.iter().map(one).collect())), Some(saved));
    }

    fn run_batch(&mut self) -> Order {
        let Some(Known { report, lab, .. }) = &mut self.known else { return Order::GoOn };
        let plan = lab.advance();
        for subject in lab.subjects.extract_if(.., |subject| subject.experiments.iter().all(|one| !one.is_open())) {
            let programs = report.programs.iter().filter(|row| row.program == subject.id).cloned().collect();
            let mut found = Report { run: report.run.clone(), programs, ..Report::default() };
            add_findings(&subject, &mut found);
            for row in found.explained.experiments.iter().filter(|row| row.experiment == TRY) {
                self.answers.give(super::tries::row(row, &lab.rejections));
            }
            self.answers.latest.insert(subject.index, subject);
        }
        if lab.subjects.is_empty() {
            self.batch = (Batch::None, None);
            return Order::Post(None);
        }
        plan.map_or(Order::GoOn, |plan| Order::Post(Some(plan)))
    }
}

impl Study for Watch {
    fn add_frame(&mut self, frame: &Frame) {
        self.hearing.add(frame);
        match (frame.aside.as_deref(), &mut self.known) {
            (Some(aside), Some(known)) => known.lab.add_frame(frame, aside),
            _ => self.recent.add(frame),
        }
    }

    fn observe(&mut self, trial: TrialKey, observation: &Observation) {
        self.known.iter_mut().for_each(|known| known.lab.observe(trial, observation));
    }

    fn wants_report(&mut self, profile: &Profile) -> bool {
        let [now, asked, known] = &mut self.program_counts;
        *now = profile.programs.count();
        // A report takes longer as the run goes on, so after the first it waits for a save.
        let is_needed = self.known.is_none() || now != known && !self.saves.is_empty();
        *asked = *now;
        is_needed && !self.recent.costs().is_empty()
    }

    fn take_report(&mut self, report: &Report, profile: &Profile, folder: &Path) {
        self.failure = super::investigation::check_apis(report).err();
        let places = BTreeMap::from_iter(report.programs.iter().enumerate().map(|(place, row)| (&*row.program, place)));
        let entry =
            |index| Some((index, (*places.get(profile.programs.id(index))?, profile.programs.get(index).request_id?)));
        if self.known.is_none() && self.failure.is_none() && !self.answers.is_quiet {
            notice(explanation::watching(self.files.count(), report, folder));
        }
        let lab = self.known.take().map_or_else(|| Lab::hurried(&report.run), |known| known.lab);
        let programs = profile.programs.indices().filter_map(entry).collect();
        self.known = Some(Known { report: Arc::new(report.clone()), folder: folder.to_owned(), programs, lab });
        self.program_counts[2] = self.program_counts[1];
    }

    fn steer(&mut self) -> Order {
        if self.note_saves() {
            return Order::Post(None);
        }
        if matches!(self.batch.0, Batch::Running) {
            self.failure = self.failure.take().or(self.hearing.check().err());
        }
        if self.failure.is_some() {
            return Order::EndGame;
        }
        match std::mem::replace(&mut self.batch.0, Batch::Running) {
            Batch::None => {
                self.batch.0 = Batch::None;
                if self.tasks.is_empty() {
                    self.take_save();
                }
                self.begin_batch();
                return Order::GoOn;
            }
            Batch::Preparing(thread) if !thread.is_finished() => {
                self.batch.0 = Batch::Preparing(thread);
                return Order::GoOn;
            }
            Batch::Preparing(thread) => {
                let prepared = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).into_iter();
                let subjects = prepared.filter_map(|one| one.map_err(|row| self.answers.give(*row)).ok()).collect();
                if let Some(Known { lab, .. }) = &mut self.known {
                    (lab.subjects, lab.rejections, self.hearing) = (subjects, Vec::new(), Hearing::default());
                }
            }
            Batch::Running => {}
        }
        self.run_batch()
    }

    fn progress(&self) -> (f64, String) {
        match (&self.known, self.batch.1) {
            (None, _) => (0.0, "waiting for play".to_owned()),
            (Some(_), None) => (0.0, "waiting for a save".to_owned()),
            (Some(known), Some(file)) => {
                let (over, all) = known.lab.count();
                (over as f64 / all.max(1) as f64, format!("trying {}", crate::ui::text::fit(&self.name(file), 60)))
            }
        }
    }

    fn end(&mut self) {
        let unanswered = self.batch.1.into_iter().chain(self.tasks.front().map(|task| task.saved));
        let mut unanswered = Vec::from_iter(unanswered.chain(self.saves.drain(..)));
        unanswered.dedup();
        for file in unanswered {
            self.answers.give(TryRow::failed(&self.name(file), None, "the run ended first".to_owned()));
        }
    }

    fn add_findings(&self, report: &mut Report) {
        self.answers.latest.values().for_each(|subject| add_findings(subject, report));
    }

    fn take_tries(&mut self, _: &Report) -> Vec<TryRow> {
        std::mem::take(&mut self.answers.new)
    }
}
