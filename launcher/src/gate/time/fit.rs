//! The model, fitted to some frames, and the rows that it gives.

use super::Program;
use super::window::{Centre, Window};
use crate::gate::judge::{Judge, Test};
use crate::gate::result::Change;
use crate::stats::drift::Bounds;
use crate::stats::model::{Model, Sample};
use crate::stats::robust::{Estimate, log_of_percent, percent};
use crate::ui::figures::signed;

/// Each array is by [`Centre`].
pub struct Fit<'a> {
    pub window: Window<'a>,
    pub models: [Model; 2],
    samples: Vec<[Sample; 2]>,
    frame: [Sample; 2],
}

/// A program's change, or the frame's.
#[derive(Clone, Copy)]
pub struct Found {
    /// Milliseconds per frame.
    pub base: f64,
    pub estimate: Estimate,
    pub drift: f64,
    pub centre: Centre,
}

impl<'a> Fit<'a> {
    pub fn new(window: Window<'a>, programs: &[Program], bounds: Bounds, threshold_pct: f64, alpha: f64) -> Self {
        let sample = |program: &Program| Centre::BOTH.map(|centre| window.sample(program.pair.ids(), centre));
        let samples = Vec::from_iter(programs.iter().map(sample));
        let models = [0, 1].map(|centre| {
            let all = samples.iter().zip(programs).map(|(own, program)| (&own[centre], program.is_unchanged()));
            // Interruptions are in every mean, and only the controls show them.
            let slack = if centre == 0 { bounds.slack } else { f64::MAX };
            Model::fit(&Vec::from_iter(all), Bounds { slack, ..bounds }, log_of_percent(threshold_pct), alpha)
        });
        let timed = || samples.iter().zip(programs).filter(|(_, program)| !program.is_untimed);
        let frame = [0, 1].map(|centre| Sample::sum(timed().map(|(own, _)| &own[centre])));
        Self { window, models, samples, frame }
    }

    /// Of the program with that index, or of the frame.
    pub fn sample(&self, index: Option<usize>, centre: Centre) -> &Sample {
        &index.map_or(&self.frame, |index| &self.samples[index])[centre as usize]
    }

    pub fn frame_ms(&self) -> f64 {
        self.frame[0].levels()[0]
    }

    fn by(&self, centre: Centre, index: Option<usize>) -> Option<Found> {
        let (sample, model) = (self.sample(index, centre), &self.models[centre as usize]);
        let (base, drift) = (sample.levels()[0], model.drift.estimate.log);
        Some(Found { base, estimate: model.change(sample, index)?, drift, centre })
    }

    /// For a change that stands out from the rest of its own run. What sets whole runs apart is then the lesser part of its
    /// error, so the stretches give the freedom.
    pub fn within_run(&self, centre: Centre, index: Option<usize>) -> Option<Found> {
        let mut found = self.by(centre, index)?;
        found.estimate.freedom = found.estimate.freedom.max(self.window.freedom());
        Some(found)
    }

    pub fn change(&self, index: Option<usize>, alpha: f64) -> Option<Found> {
        // Only controls can take the interruptions out of a mean.
        let mean = self.within_run(Centre::Mean, index).filter(|_| !self.models[0].drift.is_overruled);
        Some(self.by(Centre::Fastest, index)?.or(mean, alpha))
    }
}

impl Found {
    /// The fastest frames stand, unless the mean differs from them by more than noise (Hausman's test).
    pub fn or(self, mean: Option<Self>, alpha: f64) -> Self {
        let margin = |found: &Self| Estimate { slack: 0.0, ..found.estimate }.margin(alpha);
        let differs = |mean: &Self| (mean.estimate.log - self.estimate.log).abs() > margin(mean).hypot(margin(&self));
        mean.filter(differs).map_or(self, |mean| Self {
            estimate: Estimate {
                error: mean.estimate.error.hypot(self.estimate.error),
                slack: mean.estimate.slack.max(self.estimate.slack),
                ..mean.estimate
            },
            ..mean
        })
    }

    /// The row's two times, its change and `shown_drift` agree, or else it gives a drift of its own.
    pub fn row(&self, row: Change, judge: Judge, test: Test, shown_drift: f64) -> Change {
        let row =
            Change { base: Some(self.base), new: Some(self.base * (self.estimate.log + self.drift).exp()), ..row };
        let row = judge.change(row, self.estimate, test).remarked(if self.centre == Centre::Mean {
            "by its mean"
        } else {
            ""
        });
        let [own, shown] = [self.drift, shown_drift].map(|log| signed(percent(log)));
        if own == shown { row } else { row.remarked(&format!("with a drift of {own}")) }
    }
}
