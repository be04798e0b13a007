//! Metal's three common counter sets, and what their counters say about stages.

use super::pass::{NO_VALUE, Stages};
use crate::record::{Measure, Stage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Set {
    Timestamp,
    StageUtilization,
    Statistic,
}

impl Set {
    pub const ALL: [Self; 3] = [Self::Timestamp, Self::StageUtilization, Self::Statistic];

    /// How many values one sample holds.
    pub fn width(self) -> usize {
        match self {
            Self::Timestamp => 1,
            Self::StageUtilization => 6,
            Self::Statistic => 8,
        }
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::Timestamp => "ns",
            Self::StageUtilization => "cycles",
            Self::Statistic => "count",
        }
    }

    /// Each figure that this set gives for a program, with the indices in a sample of the values that add up to it.
    pub fn figures(self, stages: Stages) -> Vec<(Stage, Measure, &'static [usize])> {
        let fragments = (Stage::Fragment, Measure::Invocations, &[5][..]);
        match (self, stages) {
            // The tessellator counts towards the stage before the rasterizer, and target writes towards the one after.
            (Self::StageUtilization, Stages::Render(first)) => {
                vec![(first, Measure::Busy, &[1, 2, 3]), (Stage::Fragment, Measure::Busy, &[4, 5])]
            }
            (Self::Statistic, Stages::Render(Stage::Vertex)) => {
                vec![(Stage::Vertex, Measure::Invocations, &[1]), fragments]
            }
            (Self::Statistic, Stages::Render(Stage::TessEval)) => {
                vec![(Stage::TessEval, Measure::Invocations, &[2]), fragments]
            }
            (Self::Statistic, Stages::Render(_)) => vec![fragments],
            (Self::Statistic, Stages::Compute) => vec![(Stage::Compute, Measure::Invocations, &[7])],
            _ => Vec::new(),
        }
    }
}

/// Running totals at the edges of segments. A counter that the GPU lacks holds [`NO_VALUE`].
#[derive(Debug)]
pub struct SetSamples {
    pub set: Set,
    pub values: Vec<u64>,
}

impl SetSamples {
    /// What each counter gained during a segment. `None` if the segment was not sampled, and empty if its samples are false.
    pub fn gains(&self, segment: usize) -> Option<Vec<Option<u64>>> {
        let width = self.set.width();
        let (before, after) = self.values.get(segment * width..(segment + 2) * width)?.split_at(width);
        let pairs = || before.iter().zip(after).map(|(&a, &b)| (a != NO_VALUE && b != NO_VALUE).then_some((a, b)));
        let is_sound = pairs().flatten().all(|(a, b)| a <= b) && pairs().flatten().any(|(_, b)| b != 0);
        Some(if is_sound { pairs().map(|pair| pair.map(|(a, b)| b - a)).collect() } else { Vec::new() })
    }
}
