//! Measures the machine's speed by the programs that did not change.
//!
//! A shared machine drifts by tens of percent, within a run and between runs, but nearly alike for all programs.

use super::trace::{Centre, Trace, stretch, stretches};
use crate::stats::median;
use crate::stats::robust::weighted_median;

const MAX_VOTERS: usize = 32;
const MAX_MEMBERS: usize = 16;
/// Programs with this share of the frame or more have one vote each, so that the slowest cannot outvote the rest.
const FULL_VOTE: f64 = 0.05;
pub const HEAVIEST: f64 = 0.2;
/// A block that took this many times its stretch's typical time was interrupted, and tells nothing of the speed.
const INTERRUPTED: f64 = 1.5;

/// How much the logarithm of a program's time, beside the other programs', differs between two identical runs.
/// On llvmpipe that is about 2% for an expensive program, and up to 13% for a small one.
pub fn run_noise(share: f64) -> f64 {
    (0.013 / share.sqrt()).clamp(0.015, 0.13)
}

/// A program that should take as long as it did.
pub struct Candidate<'a> {
    pub index: usize,
    /// Of the base's frame.
    pub share: f64,
    /// The logarithm of its measured change.
    pub log: f64,
    pub traces: &'a [Vec<Trace>; 2],
}

impl Candidate<'_> {
    pub fn weight(&self) -> f64 {
        self.share.min(HEAVIEST)
    }

    fn agrees_with(&self, other: &Self) -> bool {
        (self.log - other.log).abs() <= 3.0 * run_noise(self.share).hypot(run_noise(other.share))
    }
}

struct Member {
    index: usize,
    share: f64,
    weight: f64,
    /// By side, run and block.
    paces: [Vec<Vec<BlockPace>>; 2],
}

/// A member's times over its typical time in the same stretch of the base.
#[derive(Clone, Copy)]
struct BlockPace {
    /// `None` if it did not run in this block, or was interrupted.
    own: Option<f64>,
    stretch_typical: Option<f64>,
    stretch_mean: Option<f64>,
}

pub struct Controls {
    members: Vec<Member>,
}

impl Controls {
    /// Takes the largest group of candidates that changed alike. Between groups of about the same size it takes the
    /// one that changed least, since a steady machine is the simpler explanation.
    pub fn choose(candidates: &[Candidate]) -> Self {
        let mut voters: Vec<&Candidate> = candidates.iter().collect();
        voters.sort_by(|a, b| b.share.total_cmp(&a.share));
        voters.truncate(MAX_VOTERS);
        // A small program agrees with everything, so it cannot stand for a group that has expensive ones.
        let leads = |leader: &&&Candidate| leader.share >= FULL_VOTE.min(voters[0].share / 2.0);
        let group = |leader: &Candidate| -> Vec<&Candidate> {
            voters.iter().copied().filter(|voter| voter.agrees_with(leader)).collect()
        };
        let groups: Vec<Vec<&Candidate>> = voters.iter().filter(leads).map(|leader| group(leader)).collect();
        let votes = |group: &[&Candidate]| group.iter().map(|voter| voter.share.min(FULL_VOTE)).sum::<f64>();
        let most = groups.iter().map(|group| votes(group)).fold(0.0, f64::max);
        let drift = |group: &[&Candidate]| {
            weighted_median(group.iter().map(|voter| (voter.log, voter.weight()))).unwrap_or(0.0).abs()
        };
        let chosen =
            groups.iter().filter(|group| votes(group) >= 0.9 * most).min_by(|a, b| drift(a).total_cmp(&drift(b)));
        let blocks = candidates.iter().flat_map(|c| c.traces.iter().flatten()).map(|trace| trace.blocks.len()).min();
        let count = stretches(blocks.unwrap_or(0));
        Self { members: chosen.into_iter().flatten().take(MAX_MEMBERS).map(|c| Member::new(c, count)).collect() }
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn typical_share(&self) -> f64 {
        weighted_median(self.members.iter().map(|member| (member.share, member.weight))).unwrap_or(0.0)
    }

    /// Each member's index and weight.
    pub fn weights(&self) -> impl Iterator<Item = (usize, f64)> {
        self.members.iter().map(|member| (member.index, member.weight))
    }

    pub fn has(&self, index: usize) -> bool {
        self.members.iter().any(|member| member.index == index)
    }

    /// How slow the machine was in every block, by all members but the program that is to be judged.
    pub fn pace(&self, without: Option<usize>) -> Option<Pace> {
        let members: Vec<&Member> = self.members.iter().filter(|member| Some(member.index) != without).collect();
        let shape = &members.first()?.paces;
        let pace = |centre: Centre, side: usize, run: usize, block: usize| {
            let known = |pace: fn(BlockPace) -> Option<f64>| {
                members.iter().filter_map(move |member| Some((pace(member.paces[side][run][block])?, member)))
            };
            let middle = |pace| weighted_median(known(pace).map(|(pace, member)| (pace.ln(), member.weight)));
            match centre {
                Centre::Typical => middle(|p| p.own).or_else(|| middle(|p| p.stretch_typical)).map_or(1.0, f64::exp),
                Centre::Mean => {
                    let parts = known(|p| p.stretch_mean).map(|(pace, member)| (pace * member.share, member.share));
                    parts.reduce(|a, b| (a.0 + b.0, a.1 + b.1)).map_or(1.0, |(time, shares)| time / shares)
                }
            }
        };
        let trace = |centre: Centre, side: usize, run: usize| {
            Trace::of_pace((0..shape[side][run].len()).map(|block| pace(centre, side, run, block)).collect())
        };
        let traces = |centre| [0, 1].map(|side| (0..shape[side].len()).map(|run| trace(centre, side, run)).collect());
        let noise = run_noise(members.iter().map(|member| member.share).sum());
        Some(Pace { by_centre: Centre::BOTH.map(traces), noise })
    }
}

/// Like is set against like: a mean holds interruptions, so its pace holds the members' interruptions.
pub struct Pace {
    pub by_centre: [[Vec<Trace>; 2]; 2],
    /// As [`run_noise`].
    pub noise: f64,
}

impl Pace {
    pub fn even_out(&self, traces: &[Vec<Trace>; 2], centre: Centre) -> [Vec<Trace>; 2] {
        let paces = &self.by_centre[centre as usize];
        [0, 1].map(|side| traces[side].iter().zip(&paces[side]).map(|(ms, pace)| ms.at_even_pace(pace)).collect())
    }
}

impl Member {
    fn new(candidate: &Candidate, count: usize) -> Self {
        let typical = |trace: &Trace, index: usize| trace.in_stretch(index, count, Centre::Typical);
        let anchors: Vec<Option<f64>> = (0..count)
            .map(|index| median(candidate.traces[0].iter().filter_map(|trace| typical(trace, index))))
            .collect();
        let paces = |trace: &Trace| {
            let of_stretch = |(index, &anchor): (usize, &Option<f64>)| {
                let usual = typical(trace, index);
                let pace = move |ms: Option<f64>| Some(ms? / anchor?);
                let is_calm = move |ms: &f64| *ms > 0.0 && usual.is_some_and(|usual| *ms < INTERRUPTED * usual);
                let (stretch_typical, stretch_mean) = (pace(usual), pace(trace.in_stretch(index, count, Centre::Mean)));
                let of_block = |&ms| BlockPace { own: pace(Some(ms).filter(is_calm)), stretch_typical, stretch_mean };
                stretch(&trace.blocks, index, count).iter().map(of_block).collect::<Vec<_>>()
            };
            anchors.iter().enumerate().flat_map(of_stretch).collect()
        };
        Self {
            index: candidate.index,
            share: candidate.share,
            weight: candidate.weight(),
            paces: candidate.traces.each_ref().map(|side| side.iter().map(paces).collect()),
        }
    }
}
