//! Memory over a history. Its figures are exact, so the latest run is held against the first that has any.

use super::result::{MemoryTrend, Run};
use crate::gate::input::Side;
use crate::gate::memory::{finding, rows};
use crate::gate::result::{Change, Verdict};
use crate::report::load::read_if_present;

#[derive(Default)]
pub struct MemoryTrends {
    first: Option<Side>,
    trends: Vec<MemoryTrend>,
}

impl MemoryTrends {
    pub fn add(&mut self, run: usize, side: &Side, threshold_pct: f64) {
        let has_memory = side.runs.iter().all(|run| run.memory().is_some());
        let changes = match &self.first {
            Some(first) => rows([first, side], threshold_pct),
            None if has_memory => return self.first = Some(side.clone()),
            None => return,
        };
        let trend = |change: Change| {
            let before = self.trends.iter().find(|old| old.change.figure == change.figure).and_then(|old| old.since);
            MemoryTrend { since: (change.verdict == Verdict::Regression).then(|| before.unwrap_or(run)), change }
        };
        self.trends = changes.into_iter().map(trend).collect();
    }

    /// Only now are two runs' resources read, to name what grew.
    pub fn finish(mut self, latest: Option<&Side>, threshold_pct: f64) -> Vec<MemoryTrend> {
        let Some((first, latest)) = self.first.as_ref().zip(latest) else { return Vec::new() };
        let [first, latest] = [first, latest].map(|side| {
            let mut side = side.clone();
            side.runs[0].resources = read_if_present(&side.runs[0].folder).unwrap_or_default();
            side
        });
        self.trends
            .iter_mut()
            .zip(rows([&first, &latest], threshold_pct))
            .for_each(|(trend, change)| trend.change = change);
        self.trends
    }
}

pub fn sentence(trend: &MemoryTrend, runs: &[Run]) -> String {
    let since = trend.since.map(|run| format!("since {}, ", runs[run].name)).unwrap_or_default();
    since + &finding(&trend.change)
}
