//! Lays out the live view.

use fips_shim::wire::Stage;

use super::line::Line;
use super::progress::add_bar;
use super::readings::Readings;
use super::readings::STEP;
use super::tally::ScopeTotal;
use crate::analysis::ProgramIndex;
use crate::record::Profile;
use crate::record::Status;
use crate::ui::figures::{figure, percent};
use crate::ui::paint::{BLUE, BOLD, CYAN, FAINT, INVERSE, MAGENTA, PLAIN, Paint, YELLOW, bar};
use crate::ui::table::branches;

const KEYS: [(&str, &str); 4] = [("s", "sort"), ("p", "pause"), ("r", "reset"), ("q", "quit")];
const STAGES_WIDTH: usize = 16;
/// Narrower terminals do without bars and averages.
const WIDE: usize = 100;
/// A panel of this many lines can spare a blank one.
const TALL: usize = 20;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Order {
    #[default]
    Time,
    Peak,
    Calls,
    Name,
}

impl Order {
    pub fn next(self) -> Self {
        match self {
            Self::Time => Self::Peak,
            Self::Peak => Self::Calls,
            Self::Calls => Self::Name,
            Self::Name => Self::Time,
        }
    }
}

pub struct Screen<'a> {
    pub name: &'a str,
    pub readings: &'a Readings,
    pub profile: &'a Profile,
    pub status: &'a Status,
    pub order: Order,
    pub columns: usize,
    pub paint: Paint,
}

impl Screen<'_> {
    /// Exactly `height` lines.
    pub fn panel(&self, height: usize) -> Vec<String> {
        let mut lines = vec![self.title(), self.pace(), self.history()];
        lines.extend((height >= TALL).then(String::new));
        let room = height.saturating_sub(lines.len() + 1);
        let scopes = self.scopes((room / 2).max(room.saturating_sub(self.readings.tally.now.programs.len() + 2)));
        lines.extend(self.programs(room - scopes.len()));
        lines.extend(scopes);
        lines.resize(height - 1, String::new());
        lines.push(self.footer());
        lines
    }

    /// For a log.
    pub fn plain(&self) -> Vec<String> {
        [vec![format!("fips: frame {}:{}", self.status.frames, self.pace())], self.programs(11), self.scopes(10)]
            .concat()
    }

    fn line(&self) -> Line {
        Line::new(self.columns, self.paint)
    }

    fn title(&self) -> String {
        let mut line = self.line();
        line.add(FAINT, "──").add(BOLD, &format!(" fips · {} ", self.name));
        if let Some(context) = self.profile.contexts.iter().find(|context| context.calls > 0) {
            line.add(FAINT, &format!("· {} · {} clock ", context.renderer, context.clock));
        }
        line.add(FAINT, &"─".repeat(line.room())).finish()
    }

    fn pace(&self) -> String {
        let (mut line, now) = (self.line(), &self.readings.tally.now);
        let Some(&millis) = self.readings.tally.history.back() else {
            return line.add(PLAIN, " waiting for frames").finish();
        };
        line.add(BOLD, &format!(" {} fps", figure(Some(1e3 / millis))));
        line.add(FAINT, "   frame ").add(BOLD, &format!("{} ms", figure(Some(millis))));
        line.add(FAINT, "   GPU busy ").add(BOLD, &format!("{} ms", figure(now.millis(now.busy))));
        let idle = (STEP * self.readings.tally.idle_steps).as_secs();
        if self.status.is_paused {
            line.add(PLAIN, "   ").add(YELLOW, "PAUSED");
        }
        if idle > 0 && now.weight > 0.0 {
            line.add(FAINT, &format!("   last timed {idle} s ago"));
        }
        line.finish()
    }

    fn history(&self) -> String {
        let history = &self.readings.tally.history;
        let shown = history.range(history.len().saturating_sub(self.columns.saturating_sub(18))..);
        let Some(highest) = shown.clone().copied().reduce(f64::max) else { return String::new() };
        let level = |millis: &f64| ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(7.0 * millis / highest).round() as usize];
        let mut line = self.line();
        line.add(PLAIN, " ").add(CYAN, &shown.map(level).collect::<String>());
        line.add(FAINT, &format!(" top {} ms", figure(Some(highest)))).finish()
    }

    fn share(&self, line: &mut Line, style: anstyle::Style, time: f64) {
        let now = &self.readings.tally.now;
        let share = time / now.programs.values().map(|cost| cost.time).sum::<f64>().max(1.0);
        line.add(PLAIN, &format!("{:>7} ", percent(Some(100.0 * share))));
        if self.columns >= WIDE {
            line.add(style, &bar(share, 14));
        }
        line.add(BOLD, &format!("{:>9}", figure(now.millis(time))));
    }

    fn heading(&self, is_sorted: bool, rest: &str) -> String {
        let bar = if self.columns >= WIDE { 14 } else { 0 };
        let time = if is_sorted { "▾ms/frame" } else { "ms/frame" };
        self.line().cell(INVERSE, &format!("    GPU {:bar$}{time:>9}{rest}", ""), self.columns).finish()
    }

    fn programs(&self, height: usize) -> Vec<String> {
        let (now, all, programs) = (&self.readings.tally.now, &self.readings.tally.since_reset, &self.profile.programs);
        let overall = |index: &ProgramIndex| all.programs.get(index).copied();
        let mut rows: Vec<_> = now.programs.iter().collect();
        match self.order {
            Order::Time => rows.sort_by(|a, b| b.1.time.total_cmp(&a.1.time)),
            Order::Peak => rows.sort_by_key(|row| std::cmp::Reverse(overall(row.0).map(|cost| cost.peak))),
            Order::Calls => rows.sort_by(|a, b| b.1.calls.total_cmp(&a.1.calls)),
            Order::Name => rows.sort_by_cached_key(|row| programs.label(*row.0).to_lowercase()),
        }
        let title = |order, text: &str| if self.order == order { format!("▾{text}") } else { text.to_owned() };
        let (peak, calls, name) =
            (title(Order::Peak, "peak"), title(Order::Calls, "calls"), title(Order::Name, "program"));
        let is_wide = self.columns >= WIDE;
        let rest =
            format!("{}{peak:>8}{calls:>8}  {:STAGES_WIDTH$} {name}", if is_wide { "    mean" } else { "" }, "stages");
        let row = |&(index, cost): &(&ProgramIndex, &super::tally::Cost)| {
            let mut line = self.line();
            self.share(&mut line, CYAN, cost.time);
            let mean = overall(index).and_then(|cost| all.millis(cost.time));
            let figures = [mean, overall(index).map(|cost| cost.peak.as_millis()), Some(cost.calls / now.weight)];
            for &value in &figures[usize::from(!is_wide)..] {
                line.add(PLAIN, &format!("{:>8}", figure(value)));
            }
            self.add_stages(line.add(PLAIN, "  "), *index);
            line.add(PLAIN, &format!(" {}", programs.label(*index))).finish()
        };
        [self.heading(self.order == Order::Time, &rest)].into_iter().chain(rows.iter().map(row)).take(height).collect()
    }

    /// The two slowest.
    fn add_stages(&self, line: &mut Line, index: ProgramIndex) {
        let stages = self.readings.stages(self.profile, index, 2);
        for (stage, text) in &stages {
            line.cell(
                if matches!(stage, Stage::Fragment | Stage::Compute) { YELLOW } else { BLUE },
                text,
                STAGES_WIDTH / 2,
            );
        }
        line.add(PLAIN, &" ".repeat(STAGES_WIDTH / 2 * (2 - stages.len())));
    }

    /// The slowest scopes, as a tree.
    fn scopes(&self, height: usize) -> Vec<String> {
        let (now, scopes) = (&self.readings.tally.now, &self.profile.scopes);
        let rows = now.scope_tree(scopes, height.saturating_sub(2));
        if rows.is_empty() {
            return Vec::new();
        }
        let branches = branches(&rows.iter().map(|row| row.path.len() - 1).collect::<Vec<_>>());
        let row = |(ScopeTotal { path, time }, branch): (&ScopeTotal, String)| {
            let (mut line, scope) = (self.line(), path[path.len() - 1]);
            self.share(&mut line, MAGENTA, *time);
            let own = now.millis(now.scopes.get(&scope).copied().unwrap_or(0.0));
            line.add(PLAIN, &format!("{:>8}  ", figure(own))).add(FAINT, &branch);
            line.add(PLAIN, scopes.name(scope)).finish()
        };
        [String::new(), self.heading(false, "    self  scope")]
            .into_iter()
            .chain(rows.iter().zip(branches).map(row))
            .collect()
    }

    fn footer(&self) -> String {
        let mut line = self.line();
        for (key, action) in KEYS {
            line.add(BOLD, &format!(" {key}")).add(FAINT, &format!(" {action}  "));
        }
        if let Some(fraction) = self.status.progress {
            add_bar(&mut line, fraction, self.columns / 6);
        }
        line.add(FAINT, &format!("{} frames", self.status.frames)).finish()
    }
}
