//! `memory.csv`, and what `run.json` says of memory.

use serde::{Deserialize, Serialize};

use crate::analysis::cell;
use crate::analysis::findings::Place;
use crate::analysis::row::{Row, rows};

rows! {
    /// Resources that are alike.
    MemoryRow in "memory.csv" {
        kind: String,
        #[serde(with = "cell::text")]
        label: String,
        #[serde(with = "cell::text")]
        format: String,
        #[serde(with = "cell::text")]
        size: String,
        #[serde(with = "cell::text")]
        function: String,
        /// These two are of those alive at the last frame.
        count: u64,
        bytes: u64,
        peak_bytes: u64,
        #[serde(serialize_with = "cell::figure")]
        growth_bytes_per_frame: Option<f64>,
        #[serde(default, with = "cell::text")]
        file: String,
        #[serde(default)]
        line: Option<u32>,
        /// 1 if they have been deleted, and what they are attached to keeps them.
        #[serde(default)]
        held: u32,
        /// These three are means over play.
        #[serde(default, serialize_with = "cell::figure")]
        upload_bytes_per_frame: Option<f64>,
        #[serde(default, serialize_with = "cell::figure")]
        made_per_frame: Option<f64>,
        #[serde(default, serialize_with = "cell::figure")]
        deleted_per_frame: Option<f64>,
    }
}

impl MemoryRow {
    pub fn place(&self) -> Place {
        Place { function: self.function.clone(), file: self.file.clone(), line: self.line, ..Place::default() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// At the end of the last frame, and of the fullest.
    pub bytes: u64,
    pub peak_bytes: u64,
    /// `None` in too short a run.
    pub growth_bytes_per_frame: Option<f64>,
    /// The mean over play.
    pub upload_bytes_per_frame: Option<f64>,
    /// The median over eighths of the run, which does not depend on what was taken for play.
    pub usual_upload_bytes_per_frame: Option<f64>,
    /// What Vulkan has allocated and bound nothing to, at the last frame.
    pub unbound_bytes: Option<u64>,
    pub is_estimate: bool,
    /// The driver's own figures, when they were closest.
    pub driver_bytes: Option<u64>,
    pub budget_bytes: Option<u64>,
    /// The largest first.
    pub leaks: Vec<Leak>,
    pub churn: Vec<Churn>,
}

/// Resources of one kind from one call. A label, format or size is empty unless they all have it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Resources {
    pub kind: String,
    pub label: String,
    pub format: String,
    pub size: String,
    pub place: Place,
    pub is_held: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Leak {
    pub resources: Resources,
    /// Those alive when the growth ended.
    pub count: u64,
    pub bytes: u64,
    /// It has one of these two.
    pub bytes_per_frame: Option<f64>,
    pub bytes_per_load: Option<f64>,
    /// Where it did not last to the end of the run.
    pub phase: Option<u32>,
}

/// Resources that are made and deleted in nearly every frame of play.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Churn {
    pub resources: Resources,
    pub per_frame: f64,
}

impl Resources {
    /// What these rows have in common.
    pub fn of(rows: &[&MemoryRow]) -> Self {
        let common = |field: fn(&MemoryRow) -> &String| {
            rows.first()
                .map(|row| field(row))
                .filter(|&it| rows.iter().all(|row| field(row) == it))
                .cloned()
                .unwrap_or_default()
        };
        Self {
            kind: common(|row| &row.kind),
            label: common(|row| &row.label),
            format: common(|row| &row.format),
            size: common(|row| &row.size),
            place: rows.first().map(|row| row.place()).unwrap_or_default(),
            is_held: rows.iter().all(|row| row.held == 1),
        }
    }
}
