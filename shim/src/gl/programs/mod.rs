//! What a draw runs: a linked program, a pipeline, assembly programs or the fixed function.

mod binding;
mod identify;
mod objects;
mod purity;

pub use binding::{Bindings, is_assembly_target};
pub use objects::Group;

use crate::record::{Builtin, ProgramKey, Stage};

/// What work is charged to.
#[derive(Clone, Copy, PartialEq)]
pub struct Target {
    pub key: ProgramKey,
    /// Bits by index in [`Stage::ALL`].
    stages: u16,
    /// Whether fips has seen its shaders, and they write nothing but their outputs.
    pub is_pure: bool,
}

impl Target {
    const fn bit(stage: Stage) -> u16 {
        1 << stage as u16
    }

    /// What any draw has, whatever its program leaves to the fixed function.
    const DRAW_STAGES: u16 = Self::bit(Stage::Vertex) | Self::bit(Stage::Fragment);

    pub fn has(self, stage: Stage) -> bool {
        self.stages & Self::bit(stage) != 0
    }

    /// What to call all that comes before the rasterizer.
    pub fn vertex_side(self) -> Stage {
        if self.stages == Self::DRAW_STAGES { Stage::Vertex } else { Stage::PreRaster }
    }
}

impl From<Builtin> for Target {
    fn from(builtin: Builtin) -> Self {
        let draws = builtin == Builtin::FixedFunction;
        Self { key: builtin.key(), stages: if draws { Self::DRAW_STAGES } else { 0 }, is_pure: draws }
    }
}
