//! What a change did, from pairs of times. A few disturbed pairs move neither the figure nor its interval.

use super::{median, student};

/// A percentage, with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percent {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Percent {
    pub const fn exactly(value: f64) -> Self {
        Self { value, low: value, high: value }
    }

    pub fn is_noise(self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }

    /// The two must have been measured apart.
    pub fn minus(self, other: Self) -> Self {
        let value = self.value - other.value;
        let (below, above) = (
            (self.value - self.low).hypot(other.high - other.value),
            (self.high - self.value).hypot(other.value - other.low),
        );
        Self { value, low: value - below, high: value + above }
    }

    /// This percentage of the other, which is not negative. The two must have been measured apart.
    pub fn times(self, other: Self) -> Self {
        let value = self.value * other.value / 100.0;
        let own = [self.value - self.low, self.high - self.value].map(|error| error * other.value / 100.0);
        let mut others = [other.value - other.low, other.high - other.value].map(|error| error * self.value / 100.0);
        if self.value < 0.0 {
            others.reverse();
        }
        Self { value, low: value - own[0].hypot(others[0]), high: value + own[1].hypot(others[1]) }
    }

    /// As a part of a whole: none if it is within the noise, and never outside 0 to 100.
    pub fn as_share(self) -> Self {
        let [value, low, high] = [self.value, self.low, self.high].map(|part| part.clamp(0.0, 100.0));
        Self { value: if self.is_noise() { 0.0 } else { value }, low, high }
    }
}

/// With fewer, no interval reaches 95%.
pub const MIN_PAIRS: usize = 6;
/// Points by which two copies of one program may differ, as they lie elsewhere in memory. More pairs do not narrow it.
const COPY_ERROR: f64 = 1.0;
/// A time of nothing has no logarithm.
const MIN_RATIO: f64 = 1e-4;

#[derive(Clone, Copy, Debug)]
pub struct Effect {
    /// The median of the unchanged sides.
    pub base: f64,
    pub change: Percent,
    pub pairs: usize,
}

impl Effect {
    /// The Hodges-Lehmann estimate of the ratio, with the interval of Wilcoxon's signed-rank test. A pair is the
    /// unchanged value and then the changed one.
    pub fn of(pairs: &[[f64; 2]]) -> Option<Self> {
        Self::among(pairs, 1)
    }

    /// The intervals of that many effects all hold, 19 times in 20.
    pub fn among(pairs: &[[f64; 2]], effects: usize) -> Option<Self> {
        let errors = if effects > 1 { student(0.05 / effects as f64, f64::INFINITY) } else { 1.96 };
        let usable = || pairs.iter().filter(|[base, _]| *base > 0.0);
        let logs: Vec<f64> = usable().map(|[base, changed]| (changed / base).max(MIN_RATIO).ln()).collect();
        let count = Some(logs.len()).filter(|&count| count >= MIN_PAIRS)?;
        let mut means: Vec<f64> =
            (0..count).flat_map(|i| (i..count).map(move |j| (i, j))).map(|(i, j)| (logs[i] + logs[j]) / 2.0).collect();
        means.sort_by(f64::total_cmp);
        let n = count as f64;
        let outside = (n * (n + 1.0) / 4.0 - errors * (n * (n + 1.0) * (2.0 * n + 1.0) / 24.0).sqrt() - 0.5) as usize;
        let percent = |log: f64| 100.0 * log.exp_m1();
        let (low, high) =
            (percent(means[outside]) - COPY_ERROR, percent(means[means.len() - 1 - outside]) + COPY_ERROR);
        let change = Percent { value: percent(median(means)?), low: low.max(-100.0), high };
        Some(Self { base: median(usable().map(|pair| pair[0]))?, change, pairs: count })
    }

    pub fn margin(&self) -> f64 {
        (self.change.high - self.change.low) / 2.0
    }

    /// The part of the time that went away, if that is more than noise.
    pub fn saved(&self) -> Option<Percent> {
        Some(Percent::exactly(0.0).minus(self.change)).filter(|saved| saved.low > 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A scene whose cost drifts, on a machine that is 10% noisy and now and then stalls a frame.
    fn pairs(random: &mut fastrand::Rng, count: usize, ratio: f64) -> Vec<[f64; 2]> {
        let mut disturbed =
            |time: f64| time * (0.9 + 0.2 * random.f64()) * if random.u8(..12) == 0 { 5.0 } else { 1.0 };
        (0..count).map(|pair| [1.0, ratio].map(|part| disturbed(part * (10.0 + pair as f64)))).collect()
    }

    #[test]
    fn intervals_hold_the_true_change_nineteen_times_in_twenty() {
        let mut random = fastrand::Rng::with_seed(1);
        for (count, ratio) in [(6, 1.0), (6, 0.3), (15, 1.5), (40, 0.9)] {
            let holds = |_: &u32| {
                let change = Effect::of(&pairs(&mut random, count, ratio)).unwrap().change;
                (change.low..=change.high).contains(&(100.0 * (ratio - 1.0)))
            };
            assert!((0..400).filter(holds).count() >= 380, "{count} pairs at {ratio}");
        }
    }

    #[test]
    fn stalled_frames_leave_the_figure_near_the_truth() {
        let effect = Effect::of(&pairs(&mut fastrand::Rng::with_seed(2), 100, 0.3)).unwrap();
        assert!((effect.change.value + 70.0).abs() < 1.0 && effect.margin() < 2.5, "{effect:?}");
    }

    #[test]
    fn too_few_pairs_give_no_figure() {
        assert!(Effect::of(&[[2.0, 1.0]; MIN_PAIRS - 1]).is_none());
        assert!(Effect::of(&[[0.0, 1.0]; 20]).is_none());
    }
}
