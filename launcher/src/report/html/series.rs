//! The rows of `series.csv` and `scope_series.csv`, packed so that the page can sum any stretch of them quickly.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Ranks;
use crate::analysis::rows::{BlockRow, Report};

/// The slowest programs get these, which take 16 MB. The page says how many programs are left out.
const MAX_VALUES: usize = 3_000_000;

/// A row of `blocks.csv`.
#[derive(serde::Serialize)]
pub struct Block {
    first: u64,
    frames: u64,
    play: u64,
    timed: u64,
    /// The sum of all programs' nanoseconds a frame, if any has a time.
    nanos: Option<f64>,
}

/// The first block with a time, and nanoseconds a frame from there on, as little-endian `f32`s in base 64.
pub type Packed = (usize, String);

#[derive(Clone, Default)]
struct Values {
    first: usize,
    nanos: Vec<f32>,
}

pub struct Series {
    pub blocks: Vec<Block>,
    pub left_out: usize,
    programs: Vec<Values>,
    scopes: HashMap<String, Values>,
}

impl Values {
    fn add(&mut self, block: usize, nanos: f64) {
        if self.nanos.is_empty() {
            self.first = block;
        } else if block < self.first {
            // Two scopes can have one path.
            self.nanos.splice(..0, std::iter::repeat_n(0.0, self.first - block));
            self.first = block;
        }
        self.nanos.resize(self.nanos.len().max(block - self.first + 1), 0.0);
        // A zero stands for no row, so a row that rounds to nothing gets a trace.
        self.nanos[block - self.first] += (nanos as f32).max(f32::MIN_POSITIVE);
    }

    fn packed(&self) -> Packed {
        let bytes: Vec<u8> = self.nanos.iter().flat_map(|nanos| nanos.to_le_bytes()).collect();
        (self.first, BASE64_STANDARD.encode(bytes))
    }
}

impl Series {
    pub fn of(report: &Report, ranks: &Ranks) -> Self {
        let rows = &report.blocks;
        // The files hold whole nanoseconds, and `fips report --frames` sums those.
        let place = |first_frame: u64, ms: Option<f64>| {
            let block = rows.partition_point(|row| row.first_frame <= first_frame).saturating_sub(1);
            (block, (1e6 * ms.unwrap_or(0.0)).round())
        };
        let (mut programs, mut totals) = (vec![Values::default(); ranks.len()], vec![None; rows.len()]);
        for row in &report.series {
            let Some(&rank) = ranks.get(&*row.program) else { continue };
            let (block, nanos) = place(row.first_frame, row.gpu_ms_per_frame);
            programs[rank].add(block, nanos);
            *totals[block].get_or_insert(0.0) += nanos;
        }
        let mut scopes: HashMap<String, Values> = HashMap::new();
        for row in &report.scope_series {
            let (block, nanos) = place(row.first_frame, row.gpu_ms_per_frame);
            scopes.entry(row.path.clone()).or_default().add(block, nanos);
        }
        let (mut values, mut left_out) = (0, 0);
        for program in programs.iter_mut().filter(|program| !program.nanos.is_empty()) {
            values += program.nanos.len();
            if values > MAX_VALUES {
                (*program, left_out) = (Values::default(), left_out + 1);
            }
        }
        let blocks = rows.iter().zip(totals).map(|(row, nanos): (&BlockRow, _)| Block {
            first: row.first_frame,
            frames: row.frames,
            play: row.play_frames,
            timed: row.measured_frames,
            nanos,
        });
        Self { blocks: blocks.collect(), left_out, programs, scopes }
    }

    pub fn of_program(&self, rank: usize) -> Packed {
        self.programs[rank].packed()
    }

    pub fn of_scope(&self, path: &str) -> Packed {
        self.scopes.get(path).map(Values::packed).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn packed_values_unpack_to_their_blocks(rows in proptest::collection::vec((0..40usize, 1..9_999u16), 0..60)) {
            let (mut values, mut truth) = (Values::default(), [0.0; 40]);
            for &(block, nanos) in &rows {
                values.add(block, nanos.into());
                truth[block] += f32::from(nanos);
            }
            let ((first, text), mut found) = (values.packed(), [0.0; 40]);
            for (block, bytes) in (first..).zip(BASE64_STANDARD.decode(text).unwrap().chunks(4)) {
                found[block] = f32::from_le_bytes(bytes.try_into().unwrap());
            }
            prop_assert_eq!(found, truth);
        }
    }
}
