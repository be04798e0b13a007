//! The figures that a view shows while the game runs.

use std::collections::HashMap;
use std::time::Instant;

use fips_shim::wire::Stage;

use super::tally::Tally;
use crate::analysis::ProgramIndex;
use crate::record::Profile;
use crate::ui::figures::short_name;

/// Figures cover two of these.
pub const STEP: std::time::Duration = std::time::Duration::from_millis(250);

pub struct Readings {
    pub tally: Tally,
    /// Each program's stages with their times, by its id. They are the latest that there have been, because stages
    /// are sampled too seldom for half a second to have them.
    stages: HashMap<String, Vec<(Stage, f64)>>,
    pub next_step: Instant,
}

impl Readings {
    pub fn new() -> Self {
        Self { tally: Tally::default(), stages: HashMap::new(), next_step: Instant::now() }
    }

    /// Returns whether it was time for new figures.
    pub fn refresh(&mut self, profile: &Profile) -> bool {
        let now = Instant::now();
        if now < self.next_step {
            return false;
        }
        self.next_step = now + STEP;
        self.tally.step();
        for rows in profile.recent.report.stages.chunk_by(|a, b| a.program == b.program) {
            let times =
                rows.iter().filter_map(|row| Some((row.stage, row.gpu_ms_per_frame.filter(|&time| time > 0.0)?)));
            let times = Some(Vec::from_iter(times)).filter(|times| !times.is_empty());
            self.stages.extend(times.map(|times| (rows[0].program.clone(), times)));
        }
        self.tally.kept = Some(profile.recent.kept.clone());
        true
    }

    /// A program's slowest stages, in the pipeline's order, each with its name and share.
    pub fn stages(&self, profile: &Profile, index: ProgramIndex, most: usize) -> Vec<(Stage, String)> {
        let mut stages = self.stages.get(profile.programs.id(index)).cloned().unwrap_or_default();
        let total: f64 = stages.iter().map(|stage| stage.1).sum();
        stages.sort_by(|a, b| b.1.total_cmp(&a.1));
        stages.truncate(most);
        stages.sort_by_key(|stage| stage.0);
        let name = |stage| if stage == Stage::PreRaster { "pre" } else { short_name(stage) };
        stages
            .into_iter()
            .map(|(stage, time)| (stage, format!("{} {:.0}%", name(stage), 100.0 * time / total)))
            .collect()
    }
}
