//! Chooses fixes that go together, and measures what they do to the frame.
//!
//! None of the game's calls is changed, so that is an estimate, made as `explain` makes its own. The frame is timed with
//! every call of the programs that the fixes reach made twice, and each of those programs is timed with all of its fixes.
//! The fixes' own effect on the frame would be lost in the difference between one frame of a moving scene and the next.

use fips_shim::wire::Nanos;
use fips_shim::wire::experiments::Trial;

use super::batch::{Batch, Job, UNSCALED, Until};
use super::candidate::Candidate;
use super::files::FileEdit;
use super::pictures::Look;
use super::program::Program;
use crate::analysis::explained::Percent;
use crate::analysis::optimized::Sight;
use crate::experiment::pairs::{Goal, Length, NOT_DRAWN};
use crate::shader::fixes::Promise;
use crate::stats::effect::MIN_PAIRS;

const COMPARING: Until = Until::Seen(Length { frames: 40, time: Nanos::from_millis(2_000) });
const DOUBLING: Until = Until::Timed(Goal { margin: 3.0, time: Nanos::from_millis(10_000) }, MIN_PAIRS);
const TIMING: Until = Until::Timed(Goal { margin: 2.0, time: Nanos::from_millis(10_000) }, MIN_PAIRS);

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Compare,
    Time,
    Double,
}

pub struct Set {
    /// Indices of candidates.
    pub members: Vec<usize>,
    pub edits: Vec<FileEdit>,
    pub reached: Vec<Reached>,
    /// Of the programs that have several of its fixes.
    pub look: Option<Look>,
    /// The change in the frame with their calls made twice, or else why that is not known.
    pub added: Result<Percent, String>,
}

/// A program that it changes.
pub struct Reached {
    pub program: usize,
    anisotropy: Option<u8>,
    fixes: usize,
    /// In its time, with all of them. One that has gone out of view has none.
    pub change: Option<Percent>,
}

impl Set {
    /// The exact fixes, and all that are not visible. With none of those, the visible ones.
    pub fn choose(candidates: &[Candidate], programs: &[Program]) -> Vec<Self> {
        let is_subtle = |it: &Candidate| it.look.as_ref().and_then(Look::sight) != Some(Sight::Visible);
        let exact = Self::of(candidates, programs, |it| it.promise() == Promise::Exact);
        let most = Self::of(candidates, programs, is_subtle).or_else(|| Self::of(candidates, programs, |_| true));
        let exact = exact.filter(|exact| most.as_ref().is_some_and(|most| most.members != exact.members));
        // If time runs out, the larger gain is the one to know.
        most.into_iter().chain(exact).collect()
    }

    fn of(candidates: &[Candidate], programs: &[Program], is_wanted: impl Fn(&Candidate) -> bool) -> Option<Self> {
        // One that changes the picture comes before one that does not only if it surely gains more.
        let saved_ms = |at: usize| {
            let it = &candidates[at];
            let is_same = it.look.as_ref().is_none_or(|look| look.sight() == Some(Sight::Same));
            it.change.map_or(0.0, |change| -if is_same { change.low } else { change.high }) * programs[it.program()].ms
        };
        let mut wanted = Vec::from_iter(
            (0..candidates.len()).filter(|&at| candidates[at].is_confirmed() && is_wanted(&candidates[at])),
        );
        wanted.sort_by(|&a, &b| saved_ms(b).total_cmp(&saved_ms(a)));
        let (mut members, mut edits) = (Vec::<usize>::new(), Vec::<&FileEdit>::new());
        for at in wanted {
            let (new, all) = (&candidates[at], [edits.clone(), candidates[at].edits()].concat());
            let meets =
                |old: &Candidate| old.program() == new.program() || programs[new.program()].is_reached_by(&old.edits());
            let is_rival = |old: &Candidate| old.edits != new.edits && meets(old) && are_rivals(old, new);
            let is_same_advice =
                |old: &Candidate| old.program() == new.program() && old.edits.is_empty() && new.edits.is_empty();
            let has_rival = members.iter().map(|&old| &candidates[old]).any(|old| is_rival(old) || is_same_advice(old));
            if !has_rival && programs.iter().all(|program| program.can_have_all(&all)) {
                members.push(at);
                edits = all;
            }
        }
        let reach = |(at, program): (usize, &Program)| {
            let all = Vec::from_iter(members.iter().map(|&member| &candidates[member]));
            let own = Vec::from_iter(all.iter().copied().filter(|it| it.program() == at));
            let borrowed =
                all.iter().copied().filter(|it| program.is_drawn && program.is_reached_by(&it.edits())).take(1);
            let fixes = if own.is_empty() { borrowed.collect() } else { own };
            let anisotropy = fixes.iter().filter(|it| it.program() == at).find_map(|it| it.fix.anisotropy);
            (!fixes.is_empty()).then_some(Reached { program: at, anisotropy, fixes: fixes.len(), change: None })
        };
        let reached = Vec::from_iter(programs.iter().enumerate().filter_map(reach));
        let (edits, added) = (edits.into_iter().cloned().collect(), Err("the run ended first".into()));
        (!members.is_empty()).then_some(Self { members, edits, reached, look: None, added })
    }

    /// Takes the answers of one stage, and begins the next. A side of a trial of the frame's length lasts `hold` frames.
    pub fn go_on(
        &mut self,
        done: Option<(Stage, &[Job])>,
        programs: &[Program],
        hold: u32,
        batch: &mut Batch,
    ) -> Option<Stage> {
        let edits = Vec::from_iter(self.edits.iter());
        let reached = self.reached.iter().enumerate().map(|(tag, it)| (tag, it, &programs[it.program]));
        match done {
            None => {
                for (tag, it, program) in reached.filter(|(_, it, program)| it.fixes > 1 && !program.subject.is_compute)
                {
                    if let Ok(trial) = program.comparison(&edits, it.anisotropy) {
                        batch.add(tag, (it.program, program), trial, UNSCALED, COMPARING);
                    }
                }
                Some(Stage::Compare)
            }
            Some((Stage::Compare, jobs)) => {
                self.look = Look::of(jobs.iter());
                for (tag, it, program) in reached {
                    if let Ok(trial) = program.timing(&edits, it.anisotropy) {
                        batch.add(tag, (it.program, program), trial, program.subject.scale(), TIMING);
                    }
                }
                Some(Stage::Time)
            }
            Some((Stage::Time, jobs)) => {
                if let Some(job) = jobs.iter().find(|job| job.pairs.is_unbuilt()) {
                    self.added = Err(job.excuse());
                    return None;
                }
                for job in jobs {
                    self.reached[job.tag].change = job.pairs.effect().map(|effect| effect.change);
                }
                self.reached.retain(|it| it.change.is_some());
                for (tag, it) in self.reached.iter().enumerate() {
                    let (program, until) = (&programs[it.program], if tag == 0 { DOUBLING } else { Until::Led });
                    if let Ok(trial) = program.trial(None) {
                        batch.add(tag, (it.program, program), Trial { hold, ..trial }, UNSCALED, until);
                    }
                }
                Some(Stage::Double)
            }
            Some((Stage::Double, jobs)) => {
                let effect = |first: &Job| first.pairs.effect().map(|it| it.change).ok_or_else(|| first.excuse());
                self.added = jobs.first().map_or_else(|| Err(NOT_DRAWN.into()), effect);
                None
            }
        }
    }
}

/// Two fixes for one uniform save the same work, and the errors of two approximations add up.
fn are_rivals(a: &Candidate, b: &Candidate) -> bool {
    let is_approximation = |it: &Candidate| it.promise() == Promise::Approximate && !it.edits.is_empty();
    is_approximation(a) && is_approximation(b) || a.fix.uniforms.iter().any(|name| b.fix.uniforms.contains(name))
}
