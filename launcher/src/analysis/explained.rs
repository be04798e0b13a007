//! The findings of `fips explain`, as rows, and the split of a program's time that follows from them.

pub use crate::stats::effect::Percent;
use fips_shim::wire::Stage;
use serde::{Deserialize, Serialize};

use super::cell;
use super::rows::{ProgramRow, Row, rows};

/// The experiments that are not named for a piece of code.
pub const REPEAT: &str = "repeat";
pub const NO_PIXELS: &str = "no-pixels";
pub const FLAT: &str = "flat";
pub const FREE_TEXTURES: &str = "free-textures";
pub const WITHOUT: &str = "without";
pub const TRY: &str = "try";

/// The start of the note of an experiment that has no figures.
pub const SKIPPED: &str = "skipped: ";
/// The source of a change in the frame that was worked out. Without it, the change was measured.
pub const ESTIMATE: &str = "estimate";
pub const PARTS: [&str; 4] = ["geometry", "fill", "texture", "math"];

#[derive(Clone, Debug, Default)]
pub struct Explained {
    pub programs: Vec<ExplainRow>,
    pub experiments: Vec<ExperimentRow>,
    /// By program, and in each from the most time saved.
    pub hotspots: Vec<HotspotRow>,
    pub tries: Vec<TryRow>,
}

/// A line of `tries.jsonl`: what one file did in one program, or else why that is not known.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TryRow {
    pub file: String,
    pub program: Option<String>,
    pub label: Option<String>,
    #[serde(flatten, skip_serializing_if = "Option::is_none")]
    pub result: Option<TryResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TryResult {
    pub base_ms: f64,
    pub variant_ms: f64,
    pub change_pct: f64,
    pub low_pct: f64,
    pub high_pct: f64,
    pub pixels_changed_pct: Option<f64>,
    pub max_difference_pct: Option<f64>,
    pub flip: Option<f64>,
}

impl TryRow {
    pub const FILE: &str = "tries.jsonl";

    pub fn failed(file: &str, program: Option<&ProgramRow>, error: String) -> Self {
        let (program, label) = program.map(|row| (row.program.clone(), row.label.clone())).unzip();
        Self { file: file.to_owned(), program, label, result: None, error: Some(error) }
    }
}

rows! {
    ExplainRow in "explain.csv" {
        program: String,
        #[serde(with = "cell::text")]
        label: String,
        /// One of [`PARTS`], `draw-calls`, or nothing.
        limit: String,
        #[serde(serialize_with = "cell::figure")]
        geometry_pct: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        fill_pct: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        texture_pct: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        math_pct: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        frame_ms_saved: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        fps_gain_pct: Option<f64>,
        /// [`ESTIMATE`], or nothing.
        #[serde(default)]
        frame_source: String,
    }

    #[derive(Default)]
    ExperimentRow in "experiments.csv" {
        program: String,
        #[serde(with = "cell::text")]
        label: String,
        #[serde(with = "cell::text")]
        experiment: String,
        #[serde(serialize_with = "cell::figure")]
        base_ms: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        variant_ms: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        change_pct: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        low_pct: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        high_pct: Option<f64>,
        pairs: u64,
        #[serde(with = "cell::text")]
        note: String,
        /// The frame's wall time.
        #[serde(default, serialize_with = "cell::figure")]
        frame_base_ms: Option<f64>,
        #[serde(default, serialize_with = "cell::figure")]
        frame_change_pct: Option<f64>,
        #[serde(default, serialize_with = "cell::figure")]
        frame_low_pct: Option<f64>,
        #[serde(default, serialize_with = "cell::figure")]
        frame_high_pct: Option<f64>,
        /// For `try`: of the pixels that the program draws.
        #[serde(default, serialize_with = "cell::figure")]
        pixels_changed_pct: Option<f64>,
        #[serde(default, serialize_with = "cell::figure")]
        mean_difference_pct: Option<f64>,
        #[serde(default, serialize_with = "cell::figure")]
        max_difference_pct: Option<f64>,
        /// [`ESTIMATE`], or nothing.
        #[serde(default)]
        frame_source: String,
        /// For `try`, as the user named it.
        #[serde(default, with = "cell::text")]
        file: String,
        /// For `try`: the mean FLIP error of its pixels, in the frame in which that is largest.
        #[serde(default, serialize_with = "cell::figure")]
        flip: Option<f64>,
        #[serde(default)]
        frames_compared: Option<u64>,
    }

    HotspotRow in "hotspots.csv" {
        program: String,
        #[serde(with = "cell::text")]
        label: String,
        stage: Stage,
        kind: String,
        #[serde(with = "cell::text")]
        name: String,
        /// The game's own, if that is known, and otherwise `shader`.
        #[serde(with = "cell::text")]
        file: String,
        line: u32,
        end_line: u32,
        #[serde(serialize_with = "cell::number")]
        saved_pct: f64,
        #[serde(serialize_with = "cell::number")]
        low_pct: f64,
        #[serde(serialize_with = "cell::number")]
        high_pct: f64,
        /// Its file in `shaders/`, and its lines there.
        #[serde(default)]
        shader: String,
        #[serde(default)]
        shader_line: u32,
        #[serde(default)]
        shader_end_line: u32,
        /// Its row in `experiments.csv`.
        #[serde(default, with = "cell::text")]
        experiment: String,
    }
}

impl ExperimentRow {
    /// What to call it, where several files may have been tried.
    pub fn name(&self) -> &str {
        if self.file.is_empty() { &self.experiment } else { &self.file }
    }

    pub fn change(&self) -> Option<Percent> {
        Some(Percent { value: self.change_pct?, low: self.low_pct?, high: self.high_pct? })
    }

    pub fn frame_change(&self) -> Option<Percent> {
        Some(Percent { value: self.frame_change_pct?, low: self.frame_low_pct?, high: self.frame_high_pct? })
    }
}

/// The shares of [`PARTS`], from one program's experiments. Each is the step from one experiment to the next.
pub fn shares(experiments: &[&ExperimentRow], is_compute: bool) -> [Option<Percent>; 4] {
    let change = |name: &str| experiments.iter().find(|row| row.experiment == name)?.change();
    let all_gone = Some(Percent::exactly(-100.0));
    let (no_pixels, flat) = if is_compute { (None, all_gone) } else { (change(NO_PIXELS), change(FLAT)) };
    // A call without pixels pays for a change of state, but geometry cannot take more than a flat shader leaves.
    let no_pixels = no_pixels.map(|own| flat.filter(|flat| flat.high < own.low.min(0.0)).unwrap_or(own));
    let has_textures = experiments.iter().any(|row| row.experiment == FREE_TEXTURES);
    let has_shader =
        is_compute && experiments.iter().any(|row| row.change().is_some()) || !is_compute && flat.is_some();
    let no_textures = if has_textures { change(FREE_TEXTURES) } else { has_shader.then_some(Percent::exactly(0.0)) };
    let steps =
        [(no_pixels, all_gone), (flat, no_pixels), (Some(Percent::exactly(0.0)), no_textures), (no_textures, flat)];
    steps.map(|(with, without)| Some(with?.minus(without?).as_share()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_time_made_of_four_parts_is_split_into_them(parts in prop::array::uniform4(1.0..100.0f64)) {
            let parts = parts.map(|part| 100.0 * part / parts.iter().sum::<f64>());
            let row = |(name, left): (&str, usize)| {
                let change = Some(parts[..left].iter().sum::<f64>() - 100.0);
                ExperimentRow { experiment: name.into(), change_pct: change, low_pct: change, high_pct: change, ..Default::default() }
            };
            let mut rows = [(NO_PIXELS, 1), (FLAT, 2), (FREE_TEXTURES, 4)].map(row);
            let no_textures = Some(-parts[2]);
            (rows[2].change_pct, rows[2].low_pct, rows[2].high_pct) = (no_textures, no_textures, no_textures);
            for (share, part) in shares(&rows.each_ref(), false).iter().zip(parts) {
                prop_assert!((share.unwrap().value - part).abs() < 1e-9);
            }
        }
    }
}
