//! One program's time through one run, and the level that stands for it.

use crate::analysis::rows::ProgramRow;
use crate::gate::input::SavedRun;
use crate::stats::robust::{jackknife, mean};
use crate::stats::{median, quantile};

/// Neighbouring frames are alike, so a run is cut into this many stretches, and those are resampled.
const MAX_STRETCHES: usize = 8;
const BLOCKS_PER_STRETCH: usize = 3;
/// For a program that ran too seldom to show its own scatter.
const UNKNOWN_VARIANCE: f64 = 0.25 * 0.25;
/// A stretch may always stand out by this much, as a logarithm.
const MIN_CAP: f64 = 0.1;
/// Where a p95 implies more scatter than this, it is made of interruptions, and those do not move the median.
const WIDEST_SCATTER: f64 = 0.2;

#[derive(Clone, Copy, PartialEq)]
pub enum Centre {
    /// The lower quartile. Interruptions only ever add time, and a busy machine interrupts up to half of all draws.
    Typical,
    /// Sees what the quartile cannot, a change in some frames only, but sees every interruption too.
    Mean,
}

impl Centre {
    pub const BOTH: [Self; 2] = [Self::Typical, Self::Mean];

    /// Of the blocks in which the program ran.
    fn of(self, blocks: &[f64]) -> Option<f64> {
        let active: Vec<f64> = blocks.iter().copied().filter(|&ms| ms > 0.0).collect();
        match self {
            Self::Typical => quantile(active, 0.25),
            Self::Mean => (!active.is_empty()).then(|| mean(&active)),
        }
    }
}

#[derive(Clone)]
pub struct Trace {
    /// Milliseconds per frame, with 0 where the program did not run.
    pub blocks: Vec<f64>,
    detail: Detail,
}

#[derive(Clone, Copy)]
enum Detail {
    EveryFrame,
    Sampled,
    /// Every block has a time, but untimed ones have theirs from their neighbours. With the variance of the mean.
    Estimated(f64),
    /// From `programs.csv` alone: one block, which holds the typical time.
    Summary {
        mean_ratio: f64,
        typical_variance: f64,
        mean_variance: f64,
    },
}

pub fn stretches(blocks: usize) -> usize {
    (blocks / BLOCKS_PER_STRETCH).clamp(1, MAX_STRETCHES)
}

pub fn stretch(blocks: &[f64], index: usize, of: usize) -> &[f64] {
    &blocks[(index * blocks.len()).div_ceil(of)..((index + 1) * blocks.len()).div_ceil(of)]
}

impl Trace {
    /// The first frames hold loading and the driver's compiling, so `warm_up` is the share that is left out.
    pub fn of_series(run: &SavedRun, id: &str, warm_up: f64) -> Option<Self> {
        let series = run.series.as_ref()?;
        let count = series.blocks.len();
        let first = ((count as f64 * warm_up).ceil() as usize).min(count - 1);
        let blocks = series.times.get(id).map_or_else(|| vec![0.0; count - first], |ms| ms[first..].to_vec());
        let detail = match run.programs.get(id).and_then(ProgramRow::random_error_pct) {
            _ if !run.is_sampled() => Detail::EveryFrame,
            Some(error_pct) => Detail::Estimated((error_pct / 196.0).powi(2)),
            None => Detail::Sampled,
        };
        Some(Self { blocks, detail })
    }

    /// Percentiles are of the frames in which a program ran, so they stand for its cost only if it ran in most, and
    /// only if the mean is one that they allow.
    pub fn has_typical_percentile(row: &ProgramRow) -> bool {
        let (Some(mean), Some(p50), Some(p95), Some(max)) = (row.gpu_ms_per_frame, row.p50_ms, row.p95_ms, row.max_ms)
        else {
            return false;
        };
        p50 > 0.0 && (0.75 * p50..=1.01 * (0.5 * p50 + 0.45 * p95 + 0.05 * max)).contains(&mean)
    }

    pub fn of_summary(run: &SavedRun, id: &str, use_percentile: bool) -> Self {
        let Some((row, whole_mean)) = run.programs.get(id).and_then(|row| Some((row, row.gpu_ms_per_frame?))) else {
            return Self::of_pace(vec![0.0]);
        };
        let frames = run.measured_frames().map_or(100.0, |frames| frames.max(2) as f64);
        let samples = frames.min(row.calls.max(1) as f64);
        // Under method 1, the worst frame is nearly always the first.
        let worst = row.max_ms.filter(|max| *max < whole_mean * frames * 0.99);
        let mean = worst.map_or(whole_mean, |worst| (whole_mean * frames - worst) / (frames - 1.0));
        let scatter =
            row.p95_ms.zip(row.p50_ms).map(|(p95, p50)| (p95 / p50).ln() / 1.645).filter(|log| log.is_finite());
        // Neighbouring frames are alike, so two count as one. A median's variance is half again that of a mean.
        let typical_variance = 1.5 * scatter.unwrap_or(WIDEST_SCATTER).min(WIDEST_SCATTER).powi(2) / (samples / 2.0);
        let typical = row.p50_ms.filter(|_| use_percentile).unwrap_or(mean);
        // What lifts the mean above the median may be a few long frames.
        let long = worst.unwrap_or(0.0).min(3.0 * row.p95_ms.unwrap_or(0.0));
        let spikes = (mean - row.p50_ms.unwrap_or(mean)).max(0.0) * long / frames / (mean * mean);
        let mean_variance = typical_variance + if use_percentile { spikes } else { 0.0 };
        let mean_ratio = if typical > 0.0 { mean / typical } else { 1.0 };
        Self { blocks: vec![typical], detail: Detail::Summary { mean_ratio, typical_variance, mean_variance } }
    }

    pub fn of_pace(blocks: Vec<f64>) -> Self {
        let exact = Detail::Summary { mean_ratio: 1.0, typical_variance: 0.0, mean_variance: 0.0 };
        Self { detail: if blocks.len() == 1 { exact } else { Detail::EveryFrame }, blocks }
    }

    /// What it would have taken on a machine that kept one speed.
    pub fn at_even_pace(&self, pace: &Self) -> Self {
        Self { blocks: self.blocks.iter().zip(&pace.blocks).map(|(ms, pace)| ms / pace).collect(), detail: self.detail }
    }

    pub fn active_blocks(&self) -> usize {
        self.blocks.iter().filter(|&&ms| ms > 0.0).count()
    }

    /// Its time in the frames in which it ran, in one stretch of the run.
    pub fn in_stretch(&self, index: usize, count: usize, centre: Centre) -> Option<f64> {
        let scale = match (self.detail, centre) {
            (Detail::Summary { mean_ratio, .. }, Centre::Mean) => mean_ratio,
            _ => 1.0,
        };
        Some(centre.of(stretch(&self.blocks, index, count))? * scale)
    }

    /// What each stretch of its active blocks adds to its milliseconds per frame.
    fn parts(&self, count: usize, centre: Centre) -> Vec<f64> {
        let active = Self { blocks: self.blocks.iter().copied().filter(|&ms| ms > 0.0).collect(), detail: self.detail };
        let weight = active.blocks.len() as f64 / (self.blocks.len() * count) as f64;
        (0..count).map(|index| active.in_stretch(index, count, centre).unwrap_or(0.0) * weight).collect()
    }

    /// The variance of its level's logarithm that resampling does not see.
    fn hidden_variance(&self, centre: Centre) -> f64 {
        let active = self.active_blocks() as f64;
        let idle = 1.0 - active / self.blocks.len() as f64;
        match (self.detail, centre) {
            (Detail::Summary { typical_variance, .. }, Centre::Typical) => typical_variance,
            (Detail::Summary { mean_variance, .. }, Centre::Mean) => mean_variance,
            // Periodic work can fall once more into one run than into another, or be missed by the sampling.
            (Detail::EveryFrame, _) => idle / (active * active),
            (Detail::Sampled, _) => idle / active,
            (Detail::Estimated(variance), _) => variance + idle / (active * active),
        }
    }
}

/// The scheduler can interrupt one program all through a stretch. That stretch then stands out from the rest of its run
/// in a way that it does not in other runs, and is cut down. A change in part of a run is left to the mean.
fn cap_disturbed(mut runs: Vec<&mut Vec<f64>>, count: usize) {
    let Some(first) = runs.first().map(|parts| parts.to_vec()) else { return };
    let over =
        |parts: &[f64], other: &[f64]| -> Vec<f64> { parts.iter().zip(other).map(|(a, b)| (a / b).ln()).collect() };
    let scales: Vec<f64> = runs.iter().map(|parts| median(over(parts, &first)).unwrap_or(0.0).exp()).collect();
    let calm = |index: usize| {
        let mut scaled: Vec<f64> = runs.iter().zip(&scales).map(|(parts, scale)| parts[index] / scale).collect();
        *scaled.select_nth_unstable_by(runs.len() / 4, f64::total_cmp).1
    };
    let shape: Vec<f64> = (0..count).map(calm).collect();
    let excess = |(parts, scale): (&&mut Vec<f64>, &f64)| -> Vec<f64> {
        over(parts, &shape).iter().map(|log| log - scale.ln()).collect()
    };
    // A game that plays differently each time has wide scatter in every stretch, and keeps it.
    let usual = quantile(runs.iter().zip(&scales).flat_map(excess), 0.75).unwrap_or(0.0);
    let most = (3.0 * usual).max(MIN_CAP).exp();
    for (parts, scale) in runs.iter_mut().zip(scales) {
        parts.iter_mut().zip(&shape).for_each(|(ms, calm)| *ms = ms.min(calm * scale * most));
    }
}

/// One figure in every run of both sides.
#[derive(Clone)]
pub struct Sample {
    /// Milliseconds per frame, by side and run.
    pub levels: [Vec<f64>; 2],
    /// Of the logarithm of one new run over one base run, as far as their own frames show it.
    pub variance: f64,
}

impl Sample {
    /// Stretch is paired with stretch, so a scene that changes as it plays adds no noise if both runs play the same.
    pub fn of(traces: &[Vec<Trace>; 2], centre: Centre) -> Self {
        let fewest = traces.iter().flatten().map(Trace::active_blocks).filter(|&blocks| blocks > 0).min();
        let count = stretches(fewest.unwrap_or(0));
        let mut parts: [Vec<Vec<f64>>; 2] =
            traces.each_ref().map(|side| side.iter().map(|trace| trace.parts(count, centre)).collect());
        if centre == Centre::Typical && count > 4 {
            cap_disturbed(parts.iter_mut().flatten().filter(|parts| parts.iter().all(|&ms| ms > 0.0)).collect(), count);
        }
        let active = |side: usize| traces[side].iter().zip(&parts[side]).filter(|(trace, _)| trace.active_blocks() > 0);
        let variances = active(0).zip(active(1)).map(|((base, base_parts), (new, new_parts))| {
            let unseen = if matches!(base.detail, Detail::Summary { .. }) { 0.0 } else { UNKNOWN_VARIANCE };
            jackknife(base_parts, new_parts).unwrap_or(unseen)
                + base.hidden_variance(centre)
                + new.hidden_variance(centre)
        });
        let variance = median(variances).unwrap_or(0.0);
        Self { levels: parts.map(|side| side.iter().map(|parts| parts.iter().sum()).collect()), variance }
    }

    /// Times as measured rise and fall together, so their errors add up in full.
    pub fn sum<'a>(samples: impl Iterator<Item = &'a Self>, runs: [usize; 2], are_correlated: bool) -> Self {
        let (mut levels, mut errors) = (runs.map(|runs| vec![0.0; runs]), Vec::new());
        for sample in samples {
            for (sum, level) in levels.iter_mut().flatten().zip(sample.levels.iter().flatten()) {
                *sum += level;
            }
            errors.push(sample.variance.sqrt() * mean(&sample.levels[0]));
        }
        let total = mean(&levels[0]).max(f64::MIN_POSITIVE);
        let variance = match are_correlated {
            true => (errors.iter().sum::<f64>() / total).powi(2),
            false => errors.iter().map(|error| (error / total).powi(2)).sum(),
        };
        Self { levels, variance }
    }
}
