//! Invocations per stage, from pipeline statistics queries.

use super::queries::{Queries, Query};
use crate::core::program::Program;
use crate::gl::api::Gl;
use crate::gl::game_queries::GameQueries;
use crate::wire::Stage;

const TARGETS: [(Stage, u32); 6] = [
    (Stage::Vertex, glow::VERTEX_SHADER_INVOCATIONS),
    (Stage::TessControl, glow::TESS_CONTROL_SHADER_PATCHES),
    (Stage::TessEval, glow::TESS_EVALUATION_SHADER_INVOCATIONS),
    (Stage::Geometry, glow::GEOMETRY_SHADER_INVOCATIONS),
    (Stage::Fragment, glow::FRAGMENT_SHADER_INVOCATIONS),
    (Stage::Compute, glow::COMPUTE_SHADER_INVOCATIONS),
];
/// Past this many queries in flight, what is left of the pool goes to the clock.
const MAX_IN_FLIGHT: usize = 1 << 16;

/// Whether fips may have a query of its own active on this target.
pub fn is_shared_target(target: u32) -> bool {
    target == glow::TIME_ELAPSED || TARGETS.iter().any(|row| row.1 == target)
}

/// One span's queries.
#[derive(Default)]
pub struct Statistics {
    /// By index in [`TARGETS`]. A name of 0 is a stage that is not counted.
    names: [u32; TARGETS.len()],
    /// Of the viewport of its first draw.
    pub pixels: f64,
}

impl Statistics {
    pub fn begin(gl: &Gl, queries: &mut Queries, game: &GameQueries, program: Program) -> Self {
        let size = if program.has(Stage::Fragment) { gl.viewport_size() } else { [0; 2] };
        let names = TARGETS.map(|(stage, target)| {
            let is_wanted = program.has(stage) && !game.uses(target) && queries.in_flight < MAX_IN_FLIGHT;
            is_wanted.then(|| queries.begin(gl, target)).flatten().map_or(0, |query| query.name)
        });
        Self { names, pixels: size.map(f64::from).iter().product() }
    }

    pub fn queries(&self) -> impl Iterator<Item = (Stage, Query)> {
        TARGETS
            .into_iter()
            .zip(self.names)
            .filter(|(_, name)| *name != 0)
            .map(|((stage, target), name)| (stage, Query { name, target }))
    }

    pub fn end(&self, gl: &Gl) {
        self.queries().for_each(|(_, query)| gl.end_query(query.target));
    }
}
