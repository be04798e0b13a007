//! The figures that a view shows while the game runs.

use std::collections::HashMap;
use std::time::Instant;

use fips_shim::wire::Stage;

use super::STEP;
use super::tally::Tally;
use crate::analysis::{Profile, ProgramIndex};
use crate::ui::figures::short_name;

pub struct Readings {
    pub tally: Tally,
    /// Each program's stages with their times, by its id. They are over the whole run, because stages are sampled too
    /// seldom for half a second to have them.
    stages: HashMap<String, Vec<(Stage, f64)>>,
    pub next_step: Instant,
    next_stages: Instant,
}

impl Readings {
    pub fn new() -> Self {
        let now = Instant::now();
        Self { tally: Tally::default(), stages: HashMap::new(), next_step: now, next_stages: now }
    }

    /// Returns whether it was time for new figures.
    pub fn refresh(&mut self, profile: &Profile) -> bool {
        let now = Instant::now();
        if now < self.next_step {
            return false;
        }
        self.next_step = now + STEP;
        self.tally.step();
        if now >= self.next_stages {
            self.stages.clear();
            for row in profile.report(&Default::default()).stages {
                if let Some(time) = row.gpu_ms_per_frame.filter(|&time| time > 0.0) {
                    self.stages.entry(row.program).or_default().push((row.stage, time));
                }
            }
            self.tally.kept = Some(profile.kept());
            self.next_stages = now + (2 * STEP).max(100 * now.elapsed());
        }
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
