//! Metal's three common counter sets, and what their counters say about stages.

use crate::core::program::StageSet;
use crate::core::submit::encoders::samples::{CounterSet, SetId, StageFigure};
use crate::wire::{Measure, Stage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Set {
    Timestamp,
    StageUtilization,
    Statistic,
}

impl Set {
    pub const ALL: [Self; 3] = [Self::Timestamp, Self::StageUtilization, Self::Statistic];

    pub fn layout(self) -> &'static CounterSet {
        match self {
            Self::Timestamp => &CounterSet { id: SetId::TIMESTAMP, width: 1, figures: |_| Vec::new() },
            Self::StageUtilization => &CounterSet { id: SetId(1), width: 6, figures: busy_cycles },
            Self::Statistic => &CounterSet { id: SetId(2), width: 8, figures: invocations },
        }
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::Timestamp => "ns",
            Self::StageUtilization => "cycles",
            Self::Statistic => "count",
        }
    }
}

/// The tessellator counts towards the stage before the rasterizer, and target writes towards the one after.
fn busy_cycles(stages: StageSet) -> Vec<StageFigure> {
    match stages.vertex_side() {
        Some(first) => vec![(first, Measure::Busy, &[1, 2, 3]), (Stage::Fragment, Measure::Busy, &[4, 5])],
        None => Vec::new(),
    }
}

fn invocations(stages: StageSet) -> Vec<StageFigure> {
    let fragments = (Stage::Fragment, Measure::Invocations, &[5][..]);
    match stages.vertex_side() {
        Some(Stage::Vertex) => vec![(Stage::Vertex, Measure::Invocations, &[1]), fragments],
        Some(Stage::TessEval) => vec![(Stage::TessEval, Measure::Invocations, &[2]), fragments],
        Some(_) => vec![fragments],
        None if stages.has(Stage::Compute) => vec![(Stage::Compute, Measure::Invocations, &[7])],
        None => Vec::new(),
    }
}
