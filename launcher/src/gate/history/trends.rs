//! Makes the rows of a history, and judges each one's latest state against its start.

use super::follow::{Follower, Track};
use super::options::HistoryArgs;
use super::pace::Pace;
use super::result::{Step, Trend};
use crate::gate::judge::{Alphas, Judge, LUCK, REPEATED, Test};
use crate::gate::result::{Change, Figure, Presence, Subject, Verdict};
use crate::gate::time::{Centre, Found};
use crate::gate::workload;
use crate::stats::course::{Course, Point};
use crate::stats::drift::Bounds;
use crate::stats::median;
use crate::stats::model::RESOLUTION_MS;
use crate::stats::robust::{Estimate, log_of_percent, percent};

/// A frame is not added up without a program that usually has this much of it.
const MATTERS: f64 = 0.01;

struct Analysis<'a> {
    follower: &'a Follower,
    judge: Judge,
    alphas: Alphas,
    max_drift: f64,
    /// In the first run.
    frame_ms: f64,
    /// Each track's part of the frame.
    shares: Vec<f64>,
    /// By [`Centre`].
    paces: [Pace; 2],
}

/// The index of each row's track goes with it.
pub type Rows = Vec<(Option<usize>, Trend)>;

pub fn rows(follower: &Follower, args: &HistoryArgs) -> Rows {
    let (tracks, mut frames) = (&follower.tracks, vec![0.0; follower.readings.len()]);
    tracks.iter().flat_map(|track| &track.samples).for_each(|sample| frames[sample.run] += sample.ms[0]);
    let share = |track: &Track| median(track.samples.iter().map(|s| s.ms[0] / frames[s.run])).unwrap_or(0.0);
    let (shares, max_drift) = (Vec::from_iter(tracks.iter().map(share)), log_of_percent(args.max_drift));
    let suspects = tracks.iter().filter(|track| track.versions.len() > 1).count();
    let alphas = Alphas::new(1.0 - args.confidence / 100.0, suspects, tracks.len());
    let paces = Centre::BOTH.map(|centre| Pace::new(follower, &shares, centre, max_drift, alphas.frame));
    let judge = Judge::of_time(args.threshold, args.floor, frames[0]);
    let analysis = Analysis { follower, judge, alphas, max_drift, frame_ms: frames[0], shares, paces };

    let shares = &analysis.shares;
    let frame =
        analysis.trend(Change::of(Subject::Frame, "frame", Figure::Time), None, |centre| analysis.frame_points(centre));
    let mut order = Vec::from_iter((0..tracks.len()).filter(|&at| shares[at] > 0.0 || !tracks[at].untimed.is_empty()));
    order.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
    let programs = Vec::from_iter(order.into_iter().map(|at| (Some(at), analysis.program(at, &frame.creep))));
    [(None, frame), (None, analysis.machine())].into_iter().chain(programs).collect()
}

impl Analysis<'_> {
    fn last_run(&self) -> usize {
        self.follower.readings.len() - 1
    }

    /// The programs' sum. Its version changes with that of any program, and as programs come and go.
    fn frame_points(&self, centre: Centre) -> Vec<Point> {
        let runs = self.last_run() + 1;
        let (mut sums, mut changes) = (vec![Some(0.0); runs], vec![false; runs + 1]);
        for (track, &share) in self.follower.tracks.iter().zip(&self.shares) {
            track.samples.iter().for_each(|s| sums[s.run] = sums[s.run].map(|sum| sum + s.ms[centre as usize]));
            track.untimed.iter().filter(|_| share >= MATTERS).for_each(|&run| sums[run] = None);
            let starts = track.versions.iter().map(|version| version.first_run);
            starts.chain([track.last_seen + 1]).for_each(|run| changes[run] = true);
        }
        let mut version = 0;
        let point = |(run, sum): (usize, Option<f64>)| {
            version += usize::from(changes[run]);
            Some(Point { run, version, log: sum.filter(|&sum| sum > 0.0)?.ln() })
        };
        sums.into_iter().enumerate().filter_map(point).collect()
    }

    /// Takes points as measured.
    fn course(&self, mut points: Vec<Point>, pace: &Pace, share: f64) -> Course {
        points.iter_mut().for_each(|point| point.log -= pace.logs[point.run]);
        let ms = (share * self.frame_ms).max(RESOLUTION_MS);
        let noise = Estimate { error: (pace.noise.error / share.sqrt()).hypot(RESOLUTION_MS / ms), ..pace.noise };
        Course::new(points, noise, log_of_percent(self.judge.threshold_pct / 2.0).max((self.judge.floor / ms).ln_1p()))
    }

    /// Of a track, or of the frame.
    fn trend(&self, row: Change, at: Option<usize>, points: impl Fn(Centre) -> Vec<Point>) -> Trend {
        let (track, share) = (at.map(|at| &self.follower.tracks[at]), at.map_or(1.0, |at| self.shares[at]));
        let courses = Centre::BOTH.map(|centre| self.course(points(centre), &self.paces[centre as usize], share));
        let [fastest, mean] = Centre::BOTH.map(|centre| {
            let (course, pace) = (&courses[centre as usize], &self.paces[centre as usize]);
            let (first, last) = (course.points.first()?.run, course.points.last()?.run);
            let estimate = Estimate { slack: pace.slack(first, last), ..course.creep()? };
            let base = (course.levels()?[0] + pace.logs[first]).exp();
            Some(Found { base, estimate, drift: pace.logs[last] - pace.logs[first], centre })
        });
        let Alphas { suspect, frame, other } = self.alphas;
        let alpha = track.map_or(frame, |track| if track.versions.len() > 1 { suspect } else { other });
        let Some(found) = fastest.map(|fastest| fastest.or(mean, alpha)) else {
            let ms = track.and_then(|track| Some(track.samples.first()?.ms[0]));
            return self.chart(Change { new: ms, ..row }, &courses[0], Centre::Fastest, track);
        };
        let course = &courses[found.centre as usize];
        // An end of one or two runs that no edit began may be luck, and so may how a program takes to another machine.
        let is_unconfirmed = |&(at, _): &(usize, f64)| {
            course.points[at].version == course.points[at - 1].version && at.min(course.points.len() - at) < REPEATED
        };
        let is_unchanged = course.points[0].version == course.points[course.points.len() - 1].version;
        let is_open = course.steps.iter().any(is_unconfirmed)
            || is_unchanged
                && (course.points.len() < 2 * REPEATED || percent(found.drift.abs()) > self.judge.threshold_pct);
        let test = Test { luck_ms: if is_open { LUCK * self.frame_ms } else { 0.0 }, ..Test::at(alpha) };
        let shown_drift = self.paces[0].logs[self.last_run()];
        let mut trend = self.chart(found.row(row, self.judge, test, shown_drift), course, found.centre, track);
        let mut is_luck = course.steps.iter().map(|step @ &(at, _)| {
            let [before, after] = [at - 1, at].map(|at| course.points[at].log.exp());
            is_unconfirmed(step) && (after - before).abs() <= test.luck_ms.min(before.min(after))
        });
        trend.steps.retain(|_| is_luck.next() == Some(false));
        trend
    }

    fn program(&self, at: usize, frame: &Change) -> Trend {
        let (track, last_run) = (&self.follower.tracks[at], self.last_run());
        let presence = match () {
            () if track.last_seen < last_run => Presence::Removed,
            () if track.versions[0].first_run > 0 => Presence::Added,
            () if track.versions.iter().any(|version| version.is_edit) => Presence::Edited,
            () => Presence::Both,
        };
        let row =
            Change { program: track.id.clone(), presence, ..Change::of(Subject::Program, &track.label, Figure::Time) };
        let points = |centre: Centre| {
            track
                .samples
                .iter()
                .map(|s| Point { run: s.run, version: s.version, log: s.ms[centre as usize].ln() })
                .collect()
        };
        let trend = self.trend(row, Some(at), points);
        let (row, latest) = (trend.creep.clone(), track.samples.last());
        let share_pct = latest.map_or(0.0, |s| 100.0 * s.ms[0] / self.paces[0].logs[s.run].exp() / self.frame_ms);
        let was_there = track.samples.first().is_some_and(|s| s.run == 0) || track.untimed.first() == Some(&0);
        let creep = if track.untimed.last() == Some(&last_run) {
            self.judge.untimed(Change { new: None, ..row }, share_pct, "was not timed in the latest run")
        } else if latest.is_none_or(|sample| sample.run < last_run) {
            Change {
                verdict: Verdict::Ok,
                base: row.base.or(row.new),
                new: None,
                change: None,
                remark: String::new(),
                ..row
            }
        } else if was_there || row.verdict == Verdict::Regression {
            row
        } else {
            // New work counts if the frame is the slower for it.
            let net_pct =
                frame.change.filter(|_| frame.verdict == Verdict::Regression).map_or(0.0, |change| change.pct);
            let added = self.judge.one_sided(Change { base: None, change: None, ..row.clone() }, share_pct, net_pct);
            if added.verdict == Verdict::Regression || row.change.is_none() { added } else { row }
        };
        Trend { creep, ..trend }
    }

    /// What the unchanged programs share. It is the machine's doing, unless the workload shows that it cannot be.
    fn machine(&self) -> Trend {
        let pace = &self.paces[0];
        let points = pace.logs.iter().enumerate().map(|(run, &log)| Point { run, version: 0, log }).collect();
        let course = Course::new(points, pace.noise, log_of_percent(self.judge.threshold_pct));
        let mut row = Change::of(Subject::Drift, "whole machine", Figure::Time);
        if pace.breaks.iter().any(|&(.., is_bounded)| !is_bounded) {
            (row.verdict, row.remark) =
                (Verdict::Unclear, "was not measured across an edit to every program".to_owned());
        } else if let Some((common, ends)) = course.creep().zip(course.ends()) {
            let [first, last] = ends.map(|end| self.follower.readings[end].concat());
            let bounds =
                workload::bounds([&first, &last], self.max_drift).unwrap_or(Bounds::around(0.0, self.max_drift));
            let drift = bounds.drift(common, false, self.alphas.frame);
            let beyond = percent(common.log - bounds.likeliest.max(0.0)) > self.judge.threshold_pct;
            row.change = Some(Estimate { log: pace.logs[self.last_run()], ..common }.interval(self.alphas.frame));
            row.verdict = match (beyond && common.log > common.margin(self.alphas.frame), drift.is_overruled) {
                (true, true) => Verdict::Regression,
                (true, false) => Verdict::Unclear,
                (false, _) => Verdict::Ok,
            };
        }
        let slowness = pace.logs.iter().map(|log| Some(log.exp() as f32)).collect();
        Trend { ms: slowness, even_ms: Vec::new(), ..self.chart(row, &course, Centre::Fastest, None) }
    }

    fn chart(&self, creep: Change, course: &Course, centre: Centre, track: Option<&Track>) -> Trend {
        let pace = &self.paces[centre as usize].logs;
        let (mut ms, mut even_ms) = (vec![None; pace.len()], vec![None; pace.len()]);
        for point in &course.points {
            ms[point.run] = Some((point.log + pace[point.run]).exp() as f32);
            even_ms[point.run] = Some(point.log.exp() as f32);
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
            creep,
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
