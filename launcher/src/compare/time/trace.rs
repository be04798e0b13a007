//! One program's time through one run, and the level that stands for it.

use crate::compare::input::Run;
use crate::compare::stats::{jackknife, mean, median, quantile};
use crate::profile::rows::ProgramRow;

/// Neighbouring frames are alike, so a run is cut into this many stretches, and those are resampled.
const MOST_STRETCHES: usize = 8;
const BLOCKS_PER_STRETCH: usize = 3;
/// For a program that ran too seldom to show its own scatter.
const UNKNOWN_VARIANCE: f64 = 0.25 * 0.25;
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
    /// Of the blocks in which the program ran.
    pub fn of(self, blocks: &[f64]) -> Option<f64> {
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
    /// From `programs.csv` alone: one block, which holds the typical time.
    Summary {
        mean_ratio: f64,
        typical_variance: f64,
        mean_variance: f64,
    },
}

pub fn stretches(blocks: usize) -> usize {
    (blocks / BLOCKS_PER_STRETCH).clamp(1, MOST_STRETCHES)
}

pub fn stretch(blocks: &[f64], place: usize, of: usize) -> &[f64] {
    &blocks[(place * blocks.len()).div_ceil(of)..((place + 1) * blocks.len()).div_ceil(of)]
}

impl Trace {
    /// The first frames hold loading and the driver's compiling, so `warm_up` is the share that is left out.
    pub fn of_series(run: &Run, id: &str, warm_up: f64) -> Option<Self> {
        let series = run.series.as_ref()?;
        let first = ((series.blocks as f64 * warm_up).ceil() as usize).min(series.blocks - 1);
        let blocks = series.times.get(id).map_or_else(|| vec![0.0; series.blocks - first], |ms| ms[first..].to_vec());
        Some(Self { blocks, detail: if run.is_sampled() { Detail::Sampled } else { Detail::EveryFrame } })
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

    pub fn of_summary(run: &Run, id: &str, use_percentile: bool) -> Self {
        let Some((row, whole_mean)) = run.programs.get(id).and_then(|row| Some((row, row.gpu_ms_per_frame?))) else {
            return Self::of_pace(vec![0.0]);
        };
        let frames = run.measured_frames().map_or(100.0, |frames| frames.max(2) as f64);
        let samples = frames.min(row.calls.max(1) as f64);
        // The worst frame is nearly always the first.
        let worst = row.max_ms.filter(|max| *max < whole_mean * frames * 0.99);
        let mean = worst.map_or(whole_mean, |worst| (whole_mean * frames - worst) / (frames - 1.0));
        let scatter =
            row.p95_ms.zip(row.p50_ms).map(|(p95, p50)| (p95 / p50).ln() / 1.645).filter(|log| log.is_finite());
        // Neighbouring frames are alike, so two count as one. A median's variance is half again that of a mean.
        let typical_variance = 1.5 * scatter.unwrap_or(WIDEST_SCATTER).min(WIDEST_SCATTER).powi(2) / (samples / 2.0);
        let typical = row.p50_ms.filter(|_| use_percentile).unwrap_or(mean);
        // What lifts the mean above the median may be a few frames, each as long as the worst.
        let spikes = (mean - row.p50_ms.unwrap_or(mean)).max(0.0) * worst.unwrap_or(0.0) / frames / (mean * mean);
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

    /// What each stretch of its active blocks adds to its milliseconds per frame.
    fn parts(&self, count: usize, centre: Centre) -> Vec<f64> {
        let active: Vec<f64> = self.blocks.iter().copied().filter(|&ms| ms > 0.0).collect();
        let scale = match (self.detail, centre) {
            (Detail::Summary { mean_ratio, .. }, Centre::Mean) => mean_ratio,
            _ => active.len() as f64 / self.blocks.len() as f64,
        };
        (0..count)
            .map(|place| centre.of(stretch(&active, place, count)).unwrap_or(0.0) * scale / count as f64)
            .collect()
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
        }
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
        let parts: [Vec<Vec<f64>>; 2] =
            traces.each_ref().map(|side| side.iter().map(|trace| trace.parts(count, centre)).collect());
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
