//! Robust statistics. Nothing here is random, so the same input always gives the same result.

use serde::Serialize;

use super::{median, student};

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The median absolute deviation, scaled to be the standard one for normal noise.
pub fn deviation(values: &[f64]) -> f64 {
    let middle = median(values.iter().copied()).unwrap_or(0.0);
    1.48 * median(values.iter().map(|value| (value - middle).abs())).unwrap_or(0.0)
}

/// Takes values with their weights, and interpolates, so that two values give their weighted mean.
pub fn weighted_median(values: impl IntoIterator<Item = (f64, f64)>) -> Option<f64> {
    let mut values: Vec<(f64, f64)> = values.into_iter().filter(|&(_, weight)| weight > 0.0).collect();
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = values.iter().map(|&(_, weight)| weight).sum::<f64>() / 2.0 - values.first()?.1 / 2.0;
    for pair in values.windows(2) {
        let step = (pair[0].1 + pair[1].1) / 2.0;
        if left <= step {
            return Some(pair[0].0 + (pair[1].0 - pair[0].0) * left / step);
        }
        left -= step;
    }
    values.last().map(|&(value, _)| value)
}

/// One side's runs, less the highest and lowest fifth, so that a disturbed run decides nothing (Yuen's method).
struct Trimmed {
    mean: f64,
    squares: f64,
    kept: f64,
}

impl Trimmed {
    fn of(values: &[f64]) -> Option<Self> {
        let mut logs: Vec<f64> = values.iter().filter(|&&value| value > 0.0).map(|value| value.ln()).collect();
        logs.sort_by(f64::total_cmp);
        let cut = logs.len() / 5;
        let kept = &logs[cut..logs.len() - cut];
        let (&low, &high) = (kept.first()?, kept.last()?);
        let pulled_in: Vec<f64> = logs.iter().map(|log| log.clamp(low, high)).collect();
        let centre = mean(&pulled_in);
        let squares = pulled_in.iter().map(|log| (log - centre).powi(2)).sum();
        Some(Self { mean: mean(kept), squares, kept: kept.len() as f64 })
    }
}

/// The value that stands for a side's runs. Runs with none of it are left out, and if all are, it is 0.
pub fn level(values: &[f64]) -> f64 {
    Trimmed::of(values).map_or(0.0, |trimmed| trimmed.mean.exp())
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    pub pct: f64,
    pub low_pct: f64,
    pub high_pct: f64,
}

/// The logarithm of new over base, and how well it is known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub log: f64,
    pub error: f64,
    pub freedom: f64,
    /// Widens the interval by a bias that no number of runs would remove.
    pub slack: f64,
}

impl Estimate {
    /// Student's test on one value per run. One run a side shows no error, and gives no freedom.
    pub fn of_runs(base: &[f64], new: &[f64]) -> Option<Self> {
        let (base, new) = (Trimmed::of(base)?, Trimmed::of(new)?);
        let freedom = base.kept + new.kept - 2.0;
        let variance = (base.squares + new.squares) / freedom.max(1.0) * (1.0 / base.kept + 1.0 / new.kept);
        Some(Self { log: new.mean - base.mean, error: variance.sqrt(), freedom, slack: 0.0 })
    }

    /// Half the width of the interval that misses the truth with chance `alpha`.
    pub fn margin(&self, alpha: f64) -> f64 {
        student(alpha, self.freedom.max(1.0)) * self.error + self.slack
    }

    pub fn interval(&self, alpha: f64) -> Interval {
        let margin = self.margin(alpha);
        Interval { pct: percent(self.log), low_pct: percent(self.log - margin), high_pct: percent(self.log + margin) }
    }
}

/// Stays finite, because JSON has no infinity.
pub fn percent(log: f64) -> f64 {
    100.0 * log.min(100.0).exp_m1()
}

pub fn log_of_percent(pct: f64) -> f64 {
    (pct / 100.0).ln_1p()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_interval_is_the_textbook_one() {
        // Means 2 and 5, each with variance 1 over three runs: 4 degrees of freedom, for which t is 2.776.
        let estimate = Estimate::of_runs(&[1.0, 2.0, 3.0].map(f64::exp), &[4.0, 5.0, 6.0].map(f64::exp)).unwrap();
        assert!((estimate.log - 3.0).abs() < 1e-9);
        assert!((estimate.margin(0.05) - 2.776 * (2.0f64 / 3.0).sqrt()).abs() < 1e-3);
    }

    #[test]
    fn intervals_cover_the_truth_as_often_as_they_claim_despite_disturbed_runs() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut runs = |scale: f64| -> Vec<f64> {
            (0..10).map(|_| scale * (1.0 + 0.1 * random.f64()) * if random.f64() < 0.05 { 3.0 } else { 1.0 }).collect()
        };
        let intervals = (0..1_000).map(|_| Estimate::of_runs(&runs(1.0), &runs(1.2)).unwrap().interval(0.05));
        let covered = intervals.filter(|interval| (interval.low_pct..interval.high_pct).contains(&20.0)).count();
        assert!((930..980).contains(&covered), "{covered}");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn equal_weights_give_the_plain_median(values in prop::collection::vec(0.0..100.0f64, 1..12)) {
            let weighted = weighted_median(values.iter().map(|&value| (value, 0.3))).unwrap();
            prop_assert!((weighted - median(values).unwrap()).abs() < 1e-6);
        }

        #[test]
        fn swapping_the_sides_mirrors_the_estimate(
            base in prop::collection::vec(0.001..100.0f64, 2..12),
            new in prop::collection::vec(0.001..100.0f64, 1..12),
        ) {
            let [there, back] = [(&base, &new), (&new, &base)].map(|(a, b)| Estimate::of_runs(a, b).unwrap());
            prop_assert!((there.log + back.log).abs() < 1e-9 && (there.margin(0.01) - back.margin(0.01)).abs() < 1e-6);
            prop_assert!(there.margin(0.01) > there.margin(0.05) && there.margin(0.05) > 0.0);
        }
    }
}
