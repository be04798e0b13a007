//! The findings of `fips optimize`, as rows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cell;
use super::explained::Percent;
use super::rows::{Row, rows};
use crate::shader::fixes::Promise;

pub const FIX_FOLDER: &str = "fixes";

#[derive(Clone, Debug, Default)]
pub struct Optimized {
    /// Only confirmed ones, by program.
    pub fixes: Vec<FixRow>,
    /// The exact ones come first.
    pub sets: Vec<SetRow>,
    /// Each program that was searched has at least one.
    pub attempts: Vec<AttemptRow>,
    /// Patches and pictures by their names in the report, until they are saved there.
    pub files: BTreeMap<String, Vec<u8>>,
}

/// How much a fix shows, from the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sight {
    /// No pixel differs by more than one step in 255.
    Same,
    HardToSee,
    Visible,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Confirmed,
    NoGain,
    /// It gained in the search, and not in later frames.
    NotConfirmed,
    ValueChanged,
    /// By more than its kind allows.
    PictureChanged,
    Skipped,
    /// No kind of fix fits the program's code.
    NoneFits,
}

rows! {
    FixRow in "fixes.csv" {
        program: String,
        #[serde(with = "cell::text")]
        label: String,
        #[serde(with = "cell::text")]
        fix: String,
        kind: Promise,
        #[serde(serialize_with = "cell::number")]
        change_pct: f64,
        #[serde(serialize_with = "cell::number")]
        low_pct: f64,
        #[serde(serialize_with = "cell::number")]
        high_pct: f64,
        #[serde(serialize_with = "cell::figure")]
        frame_change_pct: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        frame_low_pct: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        frame_high_pct: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        max_difference_pct: Option<f64>,
        /// Advice has none.
        #[serde(with = "cell::text")]
        patch: String,
        #[serde(with = "cell::text")]
        note: String,
        number: u32,
        /// The folder of `--source` that the patch is for. With none, it is for the report's own.
        #[serde(with = "cell::text")]
        folder: String,
        frame_source: String,
        /// What a compute program stores is not compared.
        sight: Option<Sight>,
        /// The mean over the pixels drawn, in the worst frame.
        #[serde(serialize_with = "cell::figure")]
        flip: Option<f64>,
        frames_compared: Option<u64>,
        /// 1 if what was compared is drawn straight to the screen.
        on_screen: Option<u32>,
    }

    /// Fixes that were measured together.
    SetRow in "fix_sets.csv" {
        /// The weakest of theirs.
        kind: Promise,
        /// Their numbers, parted by spaces.
        fixes: String,
        #[serde(serialize_with = "cell::figure")]
        frame_base_ms: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        frame_change_pct: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        frame_low_pct: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        frame_high_pct: Option<f64>,
        sight: Option<Sight>,
        /// One for each folder, parted by spaces.
        #[serde(with = "cell::text")]
        patches: String,
        /// Why there is no figure.
        #[serde(with = "cell::text")]
        note: String,
    }

    AttemptRow in "fixes_tried.csv" {
        program: String,
        #[serde(with = "cell::text")]
        label: String,
        /// Nothing, in a row about the whole program.
        #[serde(with = "cell::text")]
        fix: String,
        kind: Option<Promise>,
        #[serde(serialize_with = "cell::figure")]
        change_pct: Option<f64>,
        #[serde(serialize_with = "cell::figure")]
        flip: Option<f64>,
        outcome: Outcome,
        #[serde(with = "cell::text")]
        note: String,
    }
}

impl Optimized {
    pub const TABLES: [&str; 3] = [FixRow::FILE, SetRow::FILE, AttemptRow::FILE];

    /// Whether any program with such an id got more than a reason why it was skipped.
    pub fn has_answer(&self, is_meant: impl Fn(&str) -> bool) -> bool {
        self.attempts.iter().any(|row| row.outcome != Outcome::Skipped && is_meant(&row.program))
    }
}

impl SetRow {
    pub fn frame_change(&self) -> Option<Percent> {
        Some(Percent { value: self.frame_change_pct?, low: self.frame_low_pct?, high: self.frame_high_pct? })
    }
}

pub fn picture_names(fix: u32) -> [String; 3] {
    ["before", "after", "difference"].map(|side| format!("{FIX_FOLDER}/{fix}-{side}.png"))
}

/// Whether fips gives this name to a file in [`FIX_FOLDER`].
pub fn is_fix_file(leaf: &str) -> bool {
    let Some((stem, ending)) = leaf.split_once('.') else { return false };
    let (first, rest) = stem.split_once('-').unwrap_or((stem, "1"));
    let is_number = |text: &str| text.parse::<u32>().is_ok();
    match ending {
        "patch" => (is_number(first) || ["exact", "all"].contains(&first)) && is_number(rest),
        "png" => is_number(first) && ["before", "after", "difference"].contains(&rest),
        "vert" | "frag" | "comp" => first == "p" && rest.bytes().all(|digit| digit.is_ascii_hexdigit()),
        _ => false,
    }
}
