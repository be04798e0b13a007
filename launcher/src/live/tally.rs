//! Sums over the last half second, and since the last reset.

use std::collections::{BTreeMap, VecDeque};

use fips_shim::wire::Nanos;

use crate::analysis::{Frame, FrameTimes, ProgramIndex, ScopeIndex, Scopes, Timed};

const HISTORY: usize = 512;
const MAX_VISITS: usize = 16;

/// See [`Analysis::kept`](crate::analysis::Analysis::kept).
type Kept = (f64, BTreeMap<ProgramIndex, f64>);

#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// Weighted nanoseconds.
    pub time: f64,
    pub calls: f64,
    pub peak: Nanos,
}

/// The measured frames of a stretch of the run.
#[derive(Clone, Default)]
pub struct Costs {
    pub weight: f64,
    pub busy: f64,
    pub programs: BTreeMap<ProgramIndex, Cost>,
    /// Each scope's own time.
    pub scopes: BTreeMap<ScopeIndex, f64>,
    /// By scope and by turn, as a frame may come back to a scope: the weighted start and length, and their weight.
    visits: BTreeMap<(ScopeIndex, usize), [f64; 3]>,
}

/// A scope with those inside it.
pub struct ScopeTotal {
    /// From the outermost.
    pub path: Vec<ScopeIndex>,
    pub time: f64,
}

impl Costs {
    fn add(&mut self, frame: &Frame, (usually_kept, kept_of): &Kept) {
        let Some(timing) = &frame.timing else { return };
        let mut sum = Nanos::ZERO;
        for (&program, &Timed { time, .. }) in &timing.programs {
            let time = Nanos((time.0 as f64 * kept_of.get(&program).unwrap_or(usually_kept)) as u64);
            let cost = self.programs.entry(program).or_default();
            (cost.time, cost.peak, sum) = (cost.time + timing.weighted(time), cost.peak.max(time), sum + time);
        }
        // The frame and its scopes keep what its own programs did, so that the three add up.
        let kept = if timing.sum() > Nanos::ZERO { sum.0 as f64 / timing.sum().0 as f64 } else { 1.0 };
        self.weight += f64::from(timing.weight);
        self.busy += kept * timing.weighted(timing.busy);
        for &(program, calls) in &frame.work.program_calls {
            self.programs.entry(program).or_default().calls +=
                program.shown_calls(calls) as f64 * f64::from(timing.weight);
        }
        for (&scope, &Timed { time, .. }) in &timing.scopes {
            *self.scopes.entry(scope).or_default() += kept * timing.weighted(time);
        }
        self.add_visits(timing, kept);
    }

    fn add_visits(&mut self, timing: &FrameTimes, kept: f64) {
        let (first, mut turns) =
            (timing.spans.iter().map(|span| span.start).min().unwrap_or_default(), BTreeMap::new());
        for spans in timing.spans.chunk_by(|a, b| a.scope == b.scope) {
            let turn = *turns.entry(spans[0].scope).and_modify(|turn| *turn += 1).or_insert(0);
            let [start, length] = [spans[0].start - first, spans.iter().map(|span| span.duration).sum()];
            if turn < MAX_VISITS {
                let [start, length] = [start, length].map(|time| kept * timing.weighted(time));
                self.add_visit((spans[0].scope, turn), [start, length, timing.weight.into()]);
            }
        }
    }

    fn add_visit(&mut self, key: (ScopeIndex, usize), sums: [f64; 3]) {
        self.visits.entry(key).or_default().iter_mut().zip(sums).for_each(|(sum, more)| *sum += more);
    }

    /// When the work of a scope, or of one inside it, starts and ends, in milliseconds from the frame's first work.
    pub fn visits(&self, scopes: &Scopes, outer: ScopeIndex) -> Vec<[f64; 2]> {
        let inside = self.visits.iter().filter(|((scope, _), _)| scopes.lineage(*scope).any(|scope| scope == outer));
        inside
            .map(|(_, [start, length, weight])| [0.0, length / self.weight].map(|after| (start / weight + after) / 1e6))
            .collect()
    }

    /// The slowest scopes, each after its parent.
    pub fn scope_tree(&self, scopes: &Scopes, most: usize) -> Vec<ScopeTotal> {
        // A path sorts just after its parent's, and a stable sort by time keeps it so among equals.
        let mut totals = BTreeMap::<Vec<ScopeIndex>, f64>::new();
        for (&scope, time) in &self.scopes {
            let path = scopes.descent(scope);
            (1..=path.len()).for_each(|depth| *totals.entry(path[..depth].to_vec()).or_default() += time);
        }
        let mut rows: Vec<_> = totals.into_iter().map(|(path, time)| ScopeTotal { path, time }).collect();
        rows.sort_by(|a, b| b.time.total_cmp(&a.time));
        rows.truncate(most);
        rows.sort_by(|a, b| a.path.cmp(&b.path));
        rows
    }

    fn merge(&mut self, other: &Self) {
        self.weight += other.weight;
        self.busy += other.busy;
        for (&program, more) in &other.programs {
            let cost = self.programs.entry(program).or_default();
            *cost =
                Cost { time: cost.time + more.time, calls: cost.calls + more.calls, peak: cost.peak.max(more.peak) };
        }
        other.scopes.iter().for_each(|(&scope, time)| *self.scopes.entry(scope).or_default() += time);
        other.visits.iter().for_each(|(&key, &sums)| self.add_visit(key, sums));
    }

    /// Per frame.
    pub fn millis(&self, weighted_nanos: f64) -> Option<f64> {
        (self.weight > 0.0).then(|| weighted_nanos / self.weight / 1e6)
    }
}

/// A quarter of a second.
#[derive(Default)]
struct Step {
    costs: Costs,
    /// The total length and the number of the untimed frames, then of the timed ones.
    lengths: [(Nanos, u64); 2],
}

#[derive(Default)]
pub struct Tally {
    steps: [Step; 2],
    pub kept: Option<Kept>,
    /// The last half second that had a measured frame.
    pub now: Costs,
    /// The steps since then.
    pub idle_steps: u32,
    pub since_reset: Costs,
    /// The frame time in milliseconds after each step that had frames, latest last.
    pub history: VecDeque<f64>,
}

impl Tally {
    pub fn add(&mut self, frame: &Frame) {
        if !frame.standing.is_play() {
            return;
        }
        let step = &mut self.steps[1];
        step.costs.add(frame, self.kept.as_ref().unwrap_or(&(1.0, BTreeMap::new())));
        if let Some(length) = frame.length() {
            let (total, count) = &mut step.lengths[usize::from(frame.shown_length().is_none())];
            (*total, *count) = (*total + length, *count + 1);
        }
    }

    pub fn step(&mut self) {
        let [older, newer] = std::mem::take(&mut self.steps);
        self.since_reset.merge(&newer.costs);
        // Timed frames are slower than the game's own, so they count only where there are no others.
        let mean = |kind: usize| {
            let ((first, first_count), (second, second_count)) = (older.lengths[kind], newer.lengths[kind]);
            (first + second).0.checked_div(first_count + second_count).map(|mean| Nanos(mean).as_millis())
        };
        self.history.extend(mean(0).or(mean(1)));
        if self.history.len() > HISTORY {
            self.history.pop_front();
        }
        let mut both = older.costs;
        both.merge(&newer.costs);
        self.idle_steps = if both.weight > 0.0 { 0 } else { self.idle_steps.saturating_add(1) };
        if both.weight > 0.0 {
            self.now = both;
        }
        self.steps[0] = newer;
    }

    pub fn reset(&mut self) {
        self.since_reset = Costs::default();
        self.history.drain(..self.history.len().saturating_sub(1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::TimedSpan;

    #[test]
    fn a_scope_is_placed_wherever_it_or_one_inside_it_ran() {
        let mut scopes = Scopes::default();
        let [window, shadows] = ["window", "shadows"].map(|name| scopes.define(ScopeIndex::ROOT, name, false));
        let water = scopes.define(window, "water", false);
        let span = |(scope, start, millis)| {
            let (start, duration) = (Nanos::from_millis(start), Nanos::from_millis(millis));
            let (program, method) = (fips_shim::wire::Builtin::Clear.into(), fips_shim::wire::Method::Timestamp);
            TimedSpan { context: 1, program, scope, call: 0, start, duration, wait: Nanos::ZERO, calls: 1, method }
        };
        let spans = [(window, 100, 1), (shadows, 101, 2), (shadows, 103, 2), (window, 105, 3), (water, 108, 2)]
            .map(span)
            .into();
        let mut costs = Costs::default();
        let timing = Some(FrameTimes { weight: 4, spans, ..FrameTimes::default() });
        costs.add(&Frame { timing, ..Frame::default() }, &(1.0, BTreeMap::new()));
        assert_eq!(costs.visits(&scopes, window), [[0.0, 1.0], [5.0, 8.0], [8.0, 10.0]]);
        assert_eq!(costs.visits(&scopes, shadows), [[1.0, 5.0]]);
    }

    #[test]
    fn programs_add_up_to_the_frame_and_its_scopes_once_the_cost_of_timing_is_out() {
        let [known, other, new] = [0, 1, 2].map(|at| fips_shim::wire::Builtin::ALL[at].into());
        let timed = |millis| Timed { time: Nanos::from_millis(millis), ..Timed::default() };
        let timing = Some(FrameTimes {
            weight: 3,
            busy: Nanos::from_millis(20),
            programs: [(known, timed(4)), (other, timed(8)), (new, timed(8))].into(),
            scopes: [(ScopeIndex::ROOT, timed(20))].into(),
            ..FrameTimes::default()
        });
        let mut costs = Costs::default();
        costs.add(&Frame { timing, ..Frame::default() }, &(0.5, [(known, 0.25), (other, 0.125)].into()));
        let programs = [known, other, new].map(|index| costs.programs[&index].time);
        assert_eq!(programs.map(|time| costs.millis(time)), [1.0, 1.0, 4.0].map(Some));
        assert_eq!([costs.busy, costs.scopes[&ScopeIndex::ROOT]].map(|time| costs.millis(time)), [Some(6.0); 2]);
    }

    #[test]
    fn figures_cover_two_steps_and_outlast_a_stretch_with_no_timed_frame() {
        let mut tally = Tally::default();
        for millis in [90, 2, 4] {
            let timing = Some(FrameTimes { weight: 5, busy: Nanos::from_millis(millis), ..FrameTimes::default() });
            tally.add(&Frame {
                timing,
                standing: crate::analysis::Standing { is_slowed: true, ..Default::default() },
                duration: Some(Nanos::from_millis(99)),
                ..Frame::default()
            });
            tally.add(&Frame { duration: Some(Nanos::from_millis(10)), ..Frame::default() });
            tally.step();
        }
        assert_eq!(tally.now.millis(tally.now.busy), Some(3.0));
        assert_eq!(tally.since_reset.millis(tally.since_reset.busy), Some(32.0));
        assert_eq!(tally.history, [10.0; 3]);
        (0..3).for_each(|_| tally.step());
        assert_eq!((tally.now.millis(tally.now.busy), tally.idle_steps), (Some(4.0), 2));
    }
}
