//! Turns a search that is over into the report's rows, patches and pictures.

use super::candidate::Candidate;
use super::files::FileEdit;
use super::pictures::Look;
use super::search::Search;
use super::together::Set;
use crate::analysis::explained::{ESTIMATE, Percent};
use crate::analysis::optimized::{AttemptRow, FIX_FOLDER, FixRow, Optimized, Outcome, SetRow, Sight, picture_names};
use crate::analysis::rows::Report;
use crate::analysis::studied::Studied;
use crate::experiment::gain::{Gain, TOO_BRIEF};
use crate::shader::fixes::Promise;

pub fn findings(search: &Search, report: &Report) -> Optimized {
    let mut writer = Writer { search, report, found: Optimized::default(), patches: Vec::new() };
    let gains = Vec::from_iter(search.sets.iter().map(|set| writer.gain(set)));
    let mut confirmed = Vec::from_iter(search.candidates.iter().enumerate().filter(|(_, it)| it.is_confirmed()));
    confirmed.sort_by(|(_, a), (_, b)| {
        (a.program(), a.promise()).cmp(&(b.program(), b.promise())).then(b.saved().total_cmp(&a.saved()))
    });
    // A millisecond of a program is taken to be worth as much of the frame as in the fixes that were measured together.
    let estimate = gains.iter().find_map(|gain| gain.clone().ok());
    confirmed.iter().for_each(|&(_, candidate)| writer.add_fix(candidate, estimate));
    for (set, gain) in search.sets.iter().zip(gains).rev() {
        let numbers = (1..).zip(&confirmed).filter(|(_, (at, _))| set.members.contains(at)).map(|(number, _)| number);
        writer.add_set(set, &Vec::from_iter(numbers), gain);
    }
    writer.add_attempts();
    writer.found
}

/// What the frame would gain without some programs, and their time in it.
#[derive(Clone, Copy)]
struct Estimate {
    gain: Gain,
    ms: f64,
}

impl Estimate {
    /// The change in the frame, from that in each program and its time.
    fn of_changes(&self, changes: impl IntoIterator<Item = (Percent, f64)>) -> Option<Percent> {
        let zero = Percent::exactly(0.0);
        let parts = changes.into_iter().map(|(change, ms)| change.times(Percent::exactly(100.0 * ms / self.ms)));
        self.gain.of_change(zero.minus(parts.fold(zero, Percent::minus)))
    }
}

struct Writer<'a> {
    search: &'a Search,
    report: &'a Report,
    found: Optimized,
    /// The edits of each patch so far, with its name and its folder. Programs that share a file may have the same one.
    patches: Vec<(&'a [FileEdit], [String; 2])>,
}

impl<'a> Writer<'a> {
    /// Its time in a frame, and half the interval of that.
    fn ms(&self, program: usize) -> [f64; 2] {
        let program = &self.search.programs[program];
        let row = self.report.programs.iter().find(|row| row.program == program.subject.id);
        let ms = row.and_then(|row| Studied::of(self.report).ms(row)).unwrap_or(program.ms);
        [ms, ms * row.and_then(|row| row.error_pct).unwrap_or_default() / 100.0]
    }

    fn gain(&self, set: &Set) -> Result<Estimate, String> {
        let each = set.reached.iter().map(|it| self.ms(it.program));
        let [ms, error] = each.fold([0.0, 0.0], |[ms, error]: [f64; 2], it| [ms + it[0], error.hypot(it[1])]);
        let added = set.added.clone()?;
        let ms = Some(ms).filter(|&ms| ms > 0.0).ok_or(TOO_BRIEF)?;
        Ok(Estimate { gain: Gain::of(added, [Some(ms), Some(100.0 * error / ms)], self.report)?, ms })
    }

    /// Returns the name of each, and the folder that it is for.
    fn add_patches(&mut self, stem: &str, fixes: &[&Candidate], edits: &'a [FileEdit]) -> Vec<[String; 2]> {
        if let Some((_, known)) = self.patches.iter().find(|known| known.0 == edits) {
            return vec![known.clone()];
        }
        let mut assumptions =
            Vec::from_iter(fixes.iter().map(|it| &*it.fix.assumption).filter(|text| !text.is_empty()));
        assumptions.dedup();
        let assumes = (!assumptions.is_empty()).then(|| format!("Assumes that {}.", assumptions.join("; that ")));
        let each = fixes
            .iter()
            .filter(|it| !it.edits.is_empty())
            .map(|it| format!("Fix ({}): {}.", it.promise().name(), it.fix.words));
        let (heading, files) = (Vec::from_iter(assumes.into_iter().chain(each)).join("\n"), &self.search.files);
        let mut names = Vec::new();
        for (number, (folder, patch)) in (1..).zip(files.patches(&heading, &Vec::from_iter(edits))) {
            let name = if number == 1 {
                format!("{FIX_FOLDER}/{stem}.patch")
            } else {
                format!("{FIX_FOLDER}/{stem}-{number}.patch")
            };
            names.push([name.clone(), folder.map(|folder| folder.display().to_string()).unwrap_or_default()]);
            self.found.files.insert(name, patch);
        }
        // Decompiled code is in no other file of the report.
        let unsaved = edits
            .iter()
            .map(|edit| &files.all[edit.0])
            .filter(|file| file.folder.is_none() && file.name.starts_with(FIX_FOLDER));
        self.found.files.extend(unsaved.map(|file| (file.name.clone(), file.text.clone().into())));
        self.patches.extend(names.first().filter(|_| names.len() == 1).map(|name| (edits, name.clone())));
        names
    }

    fn add_fix(&mut self, candidate: &'a Candidate, estimate: Option<Estimate>) {
        let (Some(change), look) = (candidate.change, candidate.look.as_ref()) else { return };
        let (program, number) = (&self.search.programs[candidate.program()], self.found.fixes.len() + 1);
        let frame = estimate.and_then(|it| it.of_changes([(change, self.ms(candidate.program())[0])]));
        let [patch, folder] =
            self.add_patches(&number.to_string(), &[candidate], &candidate.edits).pop().unwrap_or_default();
        let pictures = look.and_then(|look| look.pictures.clone());
        self.found.files.extend(picture_names(number as u32).into_iter().zip(pictures.into_iter().flatten()));
        let assumption = &candidate.fix.assumption;
        self.found.fixes.push(FixRow {
            program: program.subject.id.clone(),
            label: program.label.clone(),
            fix: candidate.fix.words.clone(),
            kind: candidate.promise(),
            change_pct: change.value,
            low_pct: change.low,
            high_pct: change.high,
            frame_change_pct: frame.map(|frame| frame.value),
            frame_low_pct: frame.map(|frame| frame.low),
            frame_high_pct: frame.map(|frame| frame.high),
            max_difference_pct: look.map(|look| 100.0 * look.difference.max),
            patch,
            note: if assumption.is_empty() { String::new() } else { format!("assumes that {assumption}") },
            number: number as u32,
            folder,
            frame_source: frame.map_or("", |_| ESTIMATE).into(),
            sight: look.and_then(Look::sight),
            flip: look.map(|look| look.flip.mean),
            frames_compared: look.map(|look| look.frames),
            on_screen: look.map(|look| look.is_screen.into()),
        });
    }

    fn add_set(&mut self, set: &'a Set, numbers: &[u32], gain: Result<Estimate, String>) {
        let members = Vec::from_iter(set.members.iter().map(|&at| &self.search.candidates[at]));
        let kind = members.iter().map(|it| it.promise()).max().unwrap_or(Promise::Exact);
        let looks = members.iter().filter_map(|it| it.look.as_ref()).chain(&set.look);
        let patches = self.add_patches(if kind == Promise::Exact { "exact" } else { "all" }, &members, &set.edits);
        let changes = set.reached.iter().filter_map(|it| Some((it.change?, self.ms(it.program)[0])));
        let whole = gain.as_ref().ok().and_then(|it| it.of_changes(changes));
        self.found.sets.push(SetRow {
            kind,
            fixes: Vec::from_iter(numbers.iter().map(u32::to_string)).join(" "),
            frame_base_ms: gain.as_ref().ok().map(|it| it.gain.frame_ms),
            frame_change_pct: whole.map(|whole| whole.value),
            frame_low_pct: whole.map(|whole| whole.low),
            frame_high_pct: whole.map(|whole| whole.high),
            sight: looks.map(|look| look.sight().unwrap_or(Sight::Visible)).max(),
            patches: Vec::from_iter(patches.into_iter().map(|[name, _]| name)).join(" "),
            note: gain.err().unwrap_or_default(),
        });
    }

    fn add_attempts(&mut self) {
        for (at, program) in self.search.programs.iter().enumerate().filter(|(_, program)| program.is_searched) {
            let row = |outcome, note: &str| AttemptRow {
                program: program.subject.id.clone(),
                label: program.label.clone(),
                fix: String::new(),
                kind: None,
                change_pct: None,
                flip: None,
                outcome,
                note: note.to_owned(),
            };
            let tried = self.search.candidates.iter().filter(|it| it.program() == at).filter_map(|it| {
                let (outcome, note) = it.outcome.as_ref()?;
                let (change_pct, flip) =
                    (it.change.map(|change| change.value), it.look.as_ref().map(|look| look.flip.mean));
                Some(AttemptRow {
                    fix: it.fix.words.clone(),
                    kind: Some(it.promise()),
                    change_pct,
                    flip,
                    ..row(*outcome, note)
                })
            });
            let mut rows = Vec::from_iter(tried);
            rows.extend(program.obstacle.as_ref().map(|obstacle| row(Outcome::Skipped, obstacle)));
            rows.extend(rows.is_empty().then(|| row(Outcome::NoneFits, "")));
            self.found.attempts.extend(rows);
        }
    }
}
