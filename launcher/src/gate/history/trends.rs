//! Makes the rows of a history, and judges each one's latest state against its start.

use super::course::{Course, Point, seen_noise};
use super::follow::{Follower, Track};
use super::options::HistoryArgs;
use super::pace::Pace;
use super::result::{Step, Trend};
use crate::gate::benchmark::{Benchmark, Reading};
use crate::gate::judge::{FLOOR_SHARE, Judge};
use crate::gate::result::{Change, Figure, Presence, Subject, Verdict};
use crate::gate::time::{Centre, LARGE_DRIFT, MIN_FLOOR_MS, UNEVEN_DRIFT, run_noise};
use crate::stats::median;
use crate::stats::robust::{Estimate, percent, weighted_median};

/// A frame is not added up without a program that usually has this much of it.
const MATTERS: f64 = 0.01;
/// A change in an unedited program counts as noise within this many standard errors.
const NOISE_ERRORS: f64 = 2.5;

pub struct Analysis<'a> {
    follower: &'a Follower,
    judge: Judge,
    alpha: f64,
    max_drift: f64,
    /// Each track's part of the frame.
    shares: Vec<f64>,
    /// By [`Centre`].
    paces: [Pace; 2],
    /// By [`Centre`]: how many times the expected noise these runs have.
    inflation: [f64; 2],
}

/// One figure, by one centre.
struct Judged {
    row: Change,
    centre: Centre,
    course: Course,
    /// Without the drift that only the fixed workload shows.
    estimate: Option<Estimate>,
}

/// The index of each row's track goes with it.
pub type Rows = Vec<(Option<usize>, Trend)>;

impl<'a> Analysis<'a> {
    pub fn new(follower: &'a Follower, args: &HistoryArgs) -> Self {
        let mut frames = vec![0.0; follower.readings.len()];
        follower.tracks.iter().flat_map(|track| &track.samples).for_each(|sample| frames[sample.run] += sample.ms[0]);
        let share = |track: &Track| median(track.samples.iter().map(|s| s.ms[0] / frames[s.run])).unwrap_or(0.0);
        let shares: Vec<f64> = follower.tracks.iter().map(share).collect();
        let max_drift = (args.max_drift / 100.0).ln_1p();
        let floor = args.floor.unwrap_or((FLOOR_SHARE * frames[0]).max(MIN_FLOOR_MS));
        let mut analysis = Self {
            follower,
            judge: Judge { threshold_pct: args.threshold, floor },
            alpha: 1.0 - args.confidence / 100.0,
            max_drift,
            paces: Centre::BOTH.map(|centre| Pace::new(follower, &shares, centre, max_drift)),
            shares,
            inflation: [1.0; 2],
        };
        analysis.inflation = Centre::BOTH.map(|centre| {
            let ratio = |(track, &share): (&Track, &f64)| {
                Some((seen_noise(&analysis.points(track, centre))?.0 / one_runs_noise(share), share))
            };
            weighted_median(follower.tracks.iter().zip(&analysis.shares).filter_map(ratio))
                .map_or(1.0, |seen| seen.max(1.0))
        });
        analysis
    }

    fn last_run(&self) -> usize {
        self.follower.readings.len() - 1
    }

    fn points(&self, track: &Track, centre: Centre) -> Vec<Point> {
        let pace = &self.paces[centre as usize].logs;
        let log = |ms: [f64; 2], run: usize| ms[centre as usize].ln() - pace[run];
        track.samples.iter().map(|s| Point { run: s.run, version: s.version, log: log(s.ms, s.run) }).collect()
    }

    /// The programs' sum. Its version changes with that of any program, and as programs come and go.
    fn frame_points(&self, centre: Centre) -> Vec<Point> {
        let runs = self.last_run() + 1;
        let (mut sums, mut changes) = (vec![Some(0.0); runs], vec![false; runs + 1]);
        for (track, &share) in self.follower.tracks.iter().zip(&self.shares) {
            track.samples.iter().for_each(|s| sums[s.run] = sums[s.run].map(|sum| sum + s.ms[centre as usize]));
            track.untimed.iter().filter(|_| share >= MATTERS).for_each(|&run| sums[run] = None);
            track
                .versions
                .iter()
                .map(|version| version.first_run)
                .chain([track.last_seen + 1])
                .for_each(|run| changes[run] = true);
        }
        let (pace, mut version) = (&self.paces[centre as usize].logs, 0);
        let point = |(run, sum): (usize, Option<f64>)| {
            version += usize::from(changes[run]);
            Some(Point { run, version, log: sum.filter(|&sum| sum > 0.0)?.ln() - pace[run] })
        };
        sums.into_iter().enumerate().filter_map(point).collect()
    }

    pub fn rows(&self) -> Rows {
        let tracks = &self.follower.tracks;
        let suspects = tracks.iter().filter(|track| track.versions.len() > 1).count();
        let frame = Change::of(Subject::Frame, "frame", Figure::Time);
        let frame = self.judged(frame, 1.0, self.alpha / 10.0, |centre| self.frame_points(centre));
        let program = |(track, &share): (&Track, &f64)| {
            // As in a comparison, most of the chance of a false alarm goes to the programs that changed.
            let alpha = if track.versions.len() > 1 { 0.7 / suspects as f64 } else { 0.1 / tracks.len() as f64 };
            self.judged(self.row_of(track), share, self.alpha * alpha, |centre| self.points(track, centre))
        };
        let mut programs: Vec<Judged> = tracks.iter().zip(&self.shares).map(program).collect();
        self.blame_those_that_stand_out(&mut programs, self.alpha * 0.7 / suspects.max(1) as f64);
        for (judged, track) in programs.iter_mut().zip(tracks) {
            judged.row = self.allow_for_absence(judged, track, &frame);
        }
        let mut order: Vec<usize> =
            (0..tracks.len()).filter(|&at| self.shares[at] > 0.0 || !tracks[at].untimed.is_empty()).collect();
        order.sort_by(|&a, &b| self.shares[b].total_cmp(&self.shares[a]));
        let programs = order.into_iter().map(|at| (Some(at), self.trend(&programs[at], Some(&tracks[at]))));
        [(None, self.trend(&frame, None)), (None, self.machine())].into_iter().chain(programs).collect()
    }

    fn row_of(&self, track: &Track) -> Change {
        let presence = match () {
            () if track.last_seen < self.last_run() => Presence::Removed,
            () if track.versions[0].first_run > 0 => Presence::Added,
            () if track.versions.iter().any(|version| version.is_edit) => Presence::Edited,
            () => Presence::Both,
        };
        Change { program: track.id.clone(), presence, ..Change::of(Subject::Program, &track.label, Figure::Time) }
    }

    /// By its typical time, unless its mean shows what that does not.
    fn judged(&self, row: Change, share: f64, alpha: f64, points: impl Fn(Centre) -> Vec<Point>) -> Judged {
        let [mut typical, mean] =
            Centre::BOTH.map(|centre| self.judged_by(row.clone(), points(centre), centre, share, alpha));
        let log = |judged: &Judged| judged.estimate.map_or(0.0, |estimate| estimate.log);
        match (typical.row.verdict, mean.row.verdict) {
            // A draw that outlasts its time slice is interrupted in every frame, and only its mean stays in proportion.
            (Verdict::Regression, _) if self.follower.can_be_interrupted && log(&mean) < log(&typical) / 3.0 => {
                typical.row.verdict = Verdict::Unclear;
                typical
            }
            (Verdict::Regression, _) | (Verdict::Unclear, Verdict::Unclear) => typical,
            (_, Verdict::Regression | Verdict::Unclear) => {
                Judged { row: Change { remark: "by its mean".to_owned(), ..mean.row }, ..mean }
            }
            _ => typical,
        }
    }

    fn judged_by(&self, row: Change, points: Vec<Point>, centre: Centre, share: f64, alpha: f64) -> Judged {
        let pace = &self.paces[centre as usize];
        let uneven = |from: Point, to: Point, drift: f64| {
            if from.version == to.version { UNEVEN_DRIFT * drift.abs() } else { 0.0 }
        };
        let least_step = |from: Point, to: Point| {
            let floor = (self.judge.floor / (from.log.min(to.log) + pace.logs[from.run]).exp()).ln_1p();
            let slack = pace.slack(from.run, to.run) + uneven(from, to, pace.logs[to.run] - pace.logs[from.run]);
            (self.judge.threshold_pct / 200.0).ln_1p().max(floor) + slack
        };
        let course = Course::new(points, one_runs_noise(share) * self.inflation[centre as usize], least_step);
        let (Some(estimate), Some(ends), Some(levels)) = (course.creep(), course.ends(), course.levels()) else {
            let new = course.points.last().map(|point| (point.log + pace.logs[point.run]).exp());
            return Judged { row: Change { new, ..row }, centre, course, estimate: None };
        };
        let paces = ends.map(|end| median(course.points[end].iter().map(|point| pace.logs[point.run])).unwrap_or(0.0));
        let (first, last) = (course.points[0], course.points[course.points.len() - 1]);
        let estimate = Estimate { slack: uneven(first, last, paces[1] - paces[0]), ..estimate };
        let [base, new] = [0, 1].map(|end| Some((levels[end] + paces[end]).exp()));
        let unlinked = pace.slack(first.run, last.run);
        let mut row = self.judge.change(
            Change { base, new, ..row },
            Estimate { slack: estimate.slack + unlinked, ..estimate },
            alpha,
        );
        let has_cause = first.version != last.version;
        let is_noise =
            estimate.log - estimate.slack < NOISE_ERRORS * estimate.error && (!has_cause || centre == Centre::Mean);
        let may_be_interrupted =
            self.follower.can_be_interrupted && !course.is_confirmed() && (!has_cause || centre == Centre::Mean);
        let may_hide = unlinked > 0.0 && row.measured_pct().is_some_and(|pct| pct > self.judge.threshold_pct);
        // A small program is mostly the cost of a call, which can double on a machine that slows the rest by a third.
        let may_be_drift = !has_cause
            && paces[1] - paces[0] > LARGE_DRIFT
            && share * percent(estimate.log) < self.judge.threshold_pct / 2.0;
        row.verdict = match row.verdict {
            Verdict::Unclear if is_noise => Verdict::Ok,
            Verdict::Regression if may_be_drift || may_be_interrupted => Verdict::Unclear,
            Verdict::Ok if may_hide && row.subject == Subject::Frame => Verdict::Unclear,
            verdict => verdict,
        };
        Judged { row, centre, course, estimate: Some(estimate) }
    }

    /// After an edit to every program, one that is slower beside the others as well as by the clock is slower.
    fn blame_those_that_stand_out(&self, programs: &mut [Judged], alpha: f64) {
        let is_whole = |judged: &Judged| matches!(judged.row.presence, Presence::Both | Presence::Edited);
        let creeps = programs.iter().zip(&self.shares).filter(|(judged, _)| is_whole(judged));
        let creeps: Vec<(f64, f64)> =
            creeps.filter_map(|(judged, share)| Some((judged.estimate?.log, share.min(0.05)))).collect();
        if creeps.len() < 3 || self.paces[0].slack(0, self.last_run()) == 0.0 {
            return;
        }
        let shared = weighted_median(creeps).unwrap_or(0.0).max(0.0);
        let is_doubted =
            |judged: &&mut Judged| judged.row.verdict == Verdict::Unclear && judged.centre == Centre::Typical;
        for judged in programs.iter_mut().filter(is_doubted).filter(|judged| judged.row.presence == Presence::Edited) {
            let Some(own) = judged.estimate else { continue };
            let beside = Estimate { log: own.log - shared, error: own.error * std::f64::consts::SQRT_2, ..own };
            let row = self.judge.change(judged.row.clone(), beside, alpha);
            if row.verdict == Verdict::Regression {
                judged.row = Change { remark: "beside the other edited programs".to_owned(), ..row };
            }
        }
    }

    /// For a program that has no time at the start, or none now.
    fn allow_for_absence(&self, judged: &Judged, track: &Track, frame: &Judged) -> Change {
        let (row, points) = (judged.row.clone(), &judged.course.points);
        let of_frame = |log: f64| frame.course.levels().map_or(0.0, |[start, _]| 100.0 * (log - start).exp());
        let share_pct = points.last().map_or(0.0, |point| of_frame(point.log));
        if track.untimed.last() == Some(&self.last_run()) {
            let verdict = if share_pct > self.judge.threshold_pct { Verdict::Unclear } else { Verdict::Unknown };
            return Change {
                verdict,
                new: None,
                change: None,
                remark: "was not timed in the latest run".to_owned(),
                ..row
            };
        }
        if points.last().is_none_or(|point| point.run < self.last_run()) {
            return Change { verdict: Verdict::Ok, base: row.base.or(row.new), new: None, change: None, ..row };
        }
        let was_there = points[0].run == 0 || track.untimed.first() == Some(&0);
        if was_there || row.verdict == Verdict::Regression {
            return row;
        }
        // New work counts if the frame is the slower for it.
        let net_pct =
            frame.row.change.filter(|_| frame.row.verdict == Verdict::Regression).map_or(0.0, |change| change.pct);
        let added = self.judge.one_sided(Change { base: None, change: None, ..row.clone() }, share_pct, net_pct);
        if added.verdict == Verdict::Regression || row.change.is_none() { added } else { row }
    }

    /// What the unchanged programs share. It is the machine's doing, unless a change slowed them all alike.
    fn machine(&self) -> Trend {
        let (pace, last) = (&self.paces[0], self.last_run());
        let points = pace.logs.iter().enumerate().map(|(run, &log)| Point { run, version: 0, log }).collect();
        let course = Course::new(points, run_noise(1.0), |_, _| (self.judge.threshold_pct / 100.0).ln_1p());
        let mut row = Change::of(Subject::Drift, "whole machine", Figure::Time);
        if pace.is_unknown(0, last) {
            (row.verdict, row.remark) =
                (Verdict::Unclear, "was not measured across an edit to every program".to_owned());
        } else if let Some((estimate, ends)) = course.creep().zip(course.ends()) {
            let reading = |end: &std::ops::Range<usize>| {
                Reading::typical(&Vec::from_iter(self.follower.readings[end.clone()].iter().flatten().copied()))
            };
            let benchmark =
                reading(&ends[0]).zip(reading(&ends[1])).map(|(base, new)| Benchmark::between(base, new, 1));
            let is_explained = estimate.log < NOISE_ERRORS * estimate.error
                || self.max_drift > 0.0
                    && benchmark.is_some_and(|benchmark| benchmark.explains(estimate.log, self.judge.threshold_pct));
            row = self.judge.change(row, Estimate { slack: self.max_drift, ..estimate }, self.alpha / 10.0);
            row.change = Some(estimate.interval(self.alpha / 10.0));
            row.verdict = if is_explained { Verdict::Ok } else { row.verdict };
        }
        let start = course.levels().map_or(pace.logs[0], |[start, _]| start);
        let slowness: Vec<Option<f32>> = pace.logs.iter().map(|log| Some((log - start).exp() as f32)).collect();
        let trend = self.trend(&Judged { row, centre: Centre::Typical, course, estimate: None }, None);
        Trend { ms: slowness, even_ms: Vec::new(), ..trend }
    }

    fn trend(&self, Judged { row, centre, course, .. }: &Judged, track: Option<&Track>) -> Trend {
        let pace = &self.paces[*centre as usize].logs;
        let (mut ms, mut even_ms) = (vec![None; pace.len()], vec![None; pace.len()]);
        for point in &course.points {
            ms[point.run] = Some((point.log + pace[point.run]).exp() as f32);
            even_ms[point.run] = Some((point.log + pace[0]).exp() as f32);
        }
        let versions = track.map_or(&[][..], |track| &track.versions);
        let step = |&(at, log): &(usize, f64)| {
            let (before, after) = (course.points[at - 1], course.points[at]);
            let cause = match versions.get(before.version + 1..=after.version) {
                None | Some([]) => "",
                Some(changes) if changes.iter().any(|version| version.is_edit) => "edited",
                Some(_) => "calls",
            };
            Step { run: after.run, change_pct: percent(log), cause, diff: None }
        };
        Trend {
            creep: row.clone(),
            key: track.map(|track| track.key.clone()).unwrap_or_default(),
            trend_pct_per_run: course.trend().map(percent),
            steps: course.steps.iter().map(step).collect(),
            edited_at: versions.iter().filter(|version| version.is_edit).map(|version| version.first_run).collect(),
            diff: None,
            ms,
            even_ms,
        }
    }
}

/// [`run_noise`] is that of the difference between two runs.
fn one_runs_noise(share: f64) -> f64 {
    run_noise(share) / std::f64::consts::SQRT_2
}
