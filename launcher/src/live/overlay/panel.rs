//! What the panel says, and its drawing.

use unicode_width::UnicodeWidthStr;

use super::canvas::{ALARM, BRIGHT, Canvas, Colour, EDGE, FAINT, NOTICE, PALETTE, Size, WELL};
use super::graph::{COLUMNS, Graph, Kind};
use super::layout::{HEADING_LINES, Layout};
use super::rows::{Row, Rows};
use crate::analysis::rows::{HitchCause, HitchRow, Verdict};
use crate::analysis::{ProgramIndex, ScopeIndex};
use crate::live::readings::{Readings, STEP};
use crate::live::tally::ScopeTotal;
use crate::record::Profile;
use crate::report::words::{headline, tag};
use crate::ui::figures::{bytes, figure};
use crate::ui::text::{fit, fit_apart};

/// A panel with this many columns gives two stages of a program, and a narrower one its slowest.
const WIDE: usize = 48;
const TIME_COLUMNS: usize = 6;
const BAR_OPACITY: f32 = 0.38;

/// A row's words, over a bar.
pub struct Bar {
    name: String,
    detail: String,
    millis: f64,
    /// The ends of each, from 0 to 1.
    parts: Vec<[f64; 2]>,
}

pub struct Panel {
    pub graph: Graph,
    frame_ms: Option<f64>,
    pub busy_ms: Option<f64>,
    pub memory_bytes: Option<u64>,
    pace: (String, Colour),
    /// The cause of the worst hitch of the last seconds that has one.
    cause: String,
    programs: Rows<ProgramIndex, Bar>,
    scopes: Rows<ScopeIndex, Bar>,
}

/// Such as `83 ms lock wait_for_assets`.
fn cause_of(hitch: &HitchRow) -> String {
    let place = if hitch.function.is_empty() { &hitch.label } else { &hitch.function };
    format!("{:.0} ms {} {place}", hitch.ms, tag(hitch.cause)).trim_end().to_owned()
}

impl Panel {
    pub fn new() -> Self {
        let (graph, frame_ms, busy_ms, memory_bytes, pace, cause) = Default::default();
        Self { graph, frame_ms, busy_ms, memory_bytes, pace, cause, programs: Rows::new(), scopes: Rows::new() }
    }

    pub fn read(&mut self, readings: &Readings, profile: &Profile, layout: Layout) {
        let now = &readings.tally.now;
        self.graph.mark_hitches(profile);
        let hitches = profile.recent.report.hitches.iter().filter(|hitch| hitch.cause != HitchCause::Unknown);
        self.cause = hitches.max_by(|a, b| a.ms.total_cmp(&b.ms)).map(cause_of).unwrap_or_default();
        self.frame_ms = readings.tally.history.back().copied();
        // The few frames that were timed may have been slower than the rest, but no frame holds more work than its length.
        let busy = now.millis(now.busy);
        let scale = busy.zip(self.frame_ms).map_or(1.0, |(busy, frame)| (frame / busy).min(1.0));
        let millis = |time: f64| scale * now.millis(time).unwrap_or_default();
        self.busy_ms = busy.map(|busy| scale * busy);

        let total = now.programs.values().map(|cost| cost.time).sum::<f64>().max(1.0);
        let times = now.programs.iter().map(|(&index, cost)| (index, cost.time));
        let slowest = self.programs.slowest(times, layout.programs);
        let most_stages = if layout.columns >= WIDE { 2 } else { 1 };
        let stages = |index| readings.stages(profile, index, most_stages).into_iter().map(|stage| stage.1);
        let details: Vec<String> = slowest.iter().map(|row| Vec::from_iter(stages(row.0)).join(" ")).collect();
        let room = layout.columns - TIME_COLUMNS - 2 - details.iter().map(String::len).max().unwrap_or(0);
        let labels: Vec<_> = slowest.iter().map(|row| profile.programs.label(row.0).to_owned()).collect();
        let names = fit_apart(labels.iter().map(|label| &**label), room);
        let bar = |((&(index, time), name), detail)| {
            (index, Bar { name, detail, millis: millis(time), parts: vec![[0.0, time / total]] })
        };
        self.programs.set(slowest.iter().zip(names).zip(details).map(bar).collect());

        let visits = |index| now.visits(&profile.scopes, index).into_iter().map(|ends| ends.map(|at| scale * at));
        let start = |&index: &ScopeIndex| (visits(index).map(|ends| (1e6 * ends[0]) as u64).min(), index);
        let mut scopes = now.scope_tree(&profile.scopes, layout.scopes);
        scopes.sort_by_cached_key(|scope| Vec::from_iter(scope.path.iter().map(start)));
        let ends = scopes.iter().flat_map(|scope| visits(scope.path[0])).map(|ends| ends[1]);
        let length = ends.fold(self.frame_ms.unwrap_or(0.0), f64::max);
        let bar = |ScopeTotal { path, time }: &ScopeTotal| {
            let index = path[path.len() - 1];
            let name = format!("{}{}", " ".repeat(path.len() - 1), profile.scopes.name(index));
            let parts = visits(index).map(|ends| ends.map(|at| at / length)).collect();
            let name = fit(&name, layout.columns - TIME_COLUMNS - 2);
            (index, Bar { name, detail: String::new(), millis: millis(*time), parts })
        };
        self.scopes.set(scopes.iter().map(bar).collect());
    }

    pub fn set_pace(&mut self, verdict: Option<Verdict>, is_paused: bool, idle_steps: u32) {
        self.pace = match (STEP * idle_steps).as_secs() {
            _ if is_paused => ("Timing paused".to_owned(), NOTICE),
            _ if verdict.is_none() => ("Measuring".to_owned(), FAINT),
            idle @ 5.. => (format!("Timed {idle} s ago"), FAINT),
            _ => (headline(verdict.and_then(|verdict| verdict.bound)).to_owned(), BRIGHT),
        };
    }

    pub fn advance(&mut self, seconds: f32) {
        self.programs.advance(seconds);
        self.scopes.advance(seconds);
    }

    pub fn is_moving(&self) -> bool {
        self.programs.is_moving() || self.scopes.is_moving()
    }

    pub fn draw(&self, canvas: &mut Canvas, layout: Layout) {
        let lines = [self.programs.lines.min(layout.programs), self.scopes.lines.min(layout.scopes)];
        canvas.begin(layout.size(lines[0], lines[1]));
        let [width, height] = canvas.size().map(|side| side as f32);
        let (gap, line) = (layout.gap(), layout.line());
        let mut pen = Pen { canvas, layout, left: gap, right: width - gap, top: gap };
        pen.heading(self);
        pen.graph(&self.graph, &self.cause, self.memory_bytes);
        pen.top += gap;
        self.programs.iter().for_each(|row| pen.row(row));
        pen.top += if lines[0] > 0 { lines[0] as f32 * line + gap } else { 0.0 };
        if lines[1] > 0 {
            pen.canvas.rectangle([pen.left, pen.top, pen.right, pen.top + lines[1] as f32 * line], WELL, 1.0);
        }
        self.scopes.iter().for_each(|row| pen.row(row));
        // The edge parts it from a dark scene.
        for edge in [
            [0.0, 0.0, width, 1.0],
            [0.0, height - 1.0, width, height],
            [0.0, 0.0, 1.0, height],
            [width - 1.0, 0.0, width, height],
        ] {
            pen.canvas.rectangle(edge, EDGE, 1.0);
        }
    }
}

/// Draws the parts from the top down.
struct Pen<'a> {
    canvas: &'a mut Canvas,
    layout: Layout,
    left: f32,
    right: f32,
    top: f32,
}

impl Pen<'_> {
    /// Of a line whose top is this many lines down.
    fn baseline(&self, lines: f32) -> f32 {
        self.top + (lines + 0.72) * self.layout.line()
    }

    /// It ends this many columns from the right.
    fn text_at_right(&mut self, text: &str, (columns, baseline): (usize, f32), colour: Colour, opacity: f32) {
        let x = self.right - (columns + text.width()) as f32 * self.layout.character();
        self.canvas.text(text, [x, baseline], self.layout.text, colour, opacity);
    }

    fn heading(&mut self, panel: &Panel) {
        let (first, second, text) = (self.baseline(0.4), self.baseline(1.45), self.layout.text);
        let rate = panel.frame_ms.map_or("Loading".to_owned(), |millis| format!("{} fps", figure(Some(1e3 / millis))));
        self.canvas.text(&rate, [self.left, first], Size(text.0 * 3 / 2), BRIGHT, 1.0);
        let room = self.layout.columns - "GPU 0.000 ms".len() - 1;
        self.canvas.text(&fit(&panel.pace.0, room), [self.left, second], text, panel.pace.1, 1.0);
        for (name, millis, baseline) in [("frame", panel.frame_ms, first), ("GPU", panel.busy_ms, second)] {
            let Some(figure) = millis.map(|millis| format!("{} ms", figure(Some(millis)))) else { continue };
            self.text_at_right(&figure, (0, baseline), BRIGHT, 1.0);
            self.text_at_right(name, (figure.len() + 1, baseline), FAINT, 1.0);
        }
        self.top += HEADING_LINES * self.layout.line();
    }

    fn graph(&mut self, graph: &Graph, cause: &str, memory: Option<u64>) {
        let (height, step) = (self.layout.graph_lines * self.layout.line(), (self.right - self.left) / COLUMNS as f32);
        let (bottom, scale) = (self.top + height, graph.top());
        self.canvas.rectangle([self.left, self.top, self.right, bottom], WELL, 1.0);
        for (age, column) in graph.0.iter().rev().enumerate() {
            let [left, right] = [age + 1, age].map(|age| self.right - age as f32 * step);
            let top = bottom - height * (column.millis / scale).min(1.0) as f32;
            let colour = match column.kind {
                Kind::Play => PALETTE[0],
                Kind::Loading => EDGE,
                Kind::Hitch => ALARM,
            };
            self.canvas.rectangle([left, top, right, bottom], colour, 1.0);
            if column.kind == Kind::Hitch {
                self.canvas.rectangle([left - step, self.top, right + step, self.top + 2.0 * step], ALARM, 1.0);
            }
        }
        let label = format!("{scale} ms");
        let right = self.left + (label.len() as f32 + 0.5) * self.layout.character();
        self.canvas.rectangle([self.left, self.top, right, self.top + 0.9 * self.layout.line()], WELL, 0.85);
        self.canvas.text(&label, [self.left + 1.0, self.baseline(0.0)], self.layout.text, FAINT, 1.0);
        // A hitch's cause has the corner for as long as it is shown.
        let memory = memory.map(|memory| (format!("memory {}", bytes(memory as f64)), FAINT));
        if let Some((text, colour)) = (!cause.is_empty()).then(|| (cause.to_owned(), NOTICE)).or(memory) {
            let text = fit(&text, self.layout.columns.saturating_sub(label.len() + 2));
            let left = self.right - (text.width() as f32 + 0.5) * self.layout.character();
            self.canvas.rectangle([left, self.top, self.right, self.top + 0.9 * self.layout.line()], WELL, 0.85);
            self.text_at_right(&text, (0, self.baseline(0.0)), colour, 1.0);
        }
        self.top = bottom.round();
    }

    fn row<K>(&mut self, row: &Row<K, Bar>) {
        let (bar, line, character) = (&row.content, self.layout.line(), self.layout.character());
        let (top, baseline) = (self.top + row.line * line, self.baseline(row.line));
        let bottom = top + line - 1.0;
        for [start, end] in bar.parts.iter().map(|ends| ends.map(|at| self.left + at as f32 * (self.right - self.left)))
        {
            self.canvas.rectangle([start, top, end, bottom], row.colour, BAR_OPACITY * row.opacity);
            self.canvas.rectangle([start, bottom - 0.25 * character, end, bottom], row.colour, row.opacity);
        }
        self.canvas.text(&bar.name, [self.left + 0.5 * character, baseline], self.layout.text, BRIGHT, row.opacity);
        self.text_at_right(&bar.detail, (TIME_COLUMNS, baseline), FAINT, row.opacity);
        self.text_at_right(&figure(Some(bar.millis)), (0, baseline), BRIGHT, row.opacity);
    }
}

#[cfg(test)]
mod tests {
    use fips_shim::wire::{Builtin, Nanos, Role};

    use super::*;
    use crate::analysis::{Frame, FrameTimes, Timed};

    /// The rows and the GPU's time, for frames of 10 ms in which two programs take these times.
    fn shown(millis: [u64; 2]) -> (Vec<(String, f64)>, Option<f64>) {
        let (profile, mut readings, mut panel) = (Profile::default(), Readings::new(), Panel::new());
        let indices = [Builtin::Clear, Builtin::Blit].map(ProgramIndex::from);
        let timed = millis.map(|millis| Timed { time: Nanos::from_millis(millis), calls: 1, ..Timed::default() });
        let (busy, programs) = (timed[0].time + timed[1].time, indices.into_iter().zip(timed).collect());
        let timing = Some(FrameTimes { weight: 1, busy, programs, ..FrameTimes::default() });
        let mut frame = Frame {
            duration: Some(Nanos::from_millis(10)),
            role: Role::Timed { weight: 1 },
            timing,
            ..Frame::default()
        };
        frame.work.program_calls = indices.map(|index| (index, 1)).into();
        readings.tally.add(&frame);
        readings.refresh(&profile);
        panel.read(&readings, &profile, Layout::of([640, 480], 1.0).unwrap());
        (panel.programs.iter().map(|row| (row.content.name.clone(), row.content.millis)).collect(), panel.busy_ms)
    }

    #[test]
    fn rows_give_the_measured_times_and_never_more_than_a_frame_holds() {
        assert_eq!(shown([2, 6]), (vec![("blit".into(), 6.0), ("clear".into(), 2.0)], Some(8.0)));
        assert_eq!(shown([15, 5]), (vec![("clear".into(), 7.5), ("blit".into(), 2.5)], Some(10.0)));
    }

    #[test]
    fn the_total_of_memory_is_drawn_unless_a_hitch_has_its_corner() {
        let pixels = |memory_bytes, cause: &str| {
            let (panel, mut canvas) = (Panel { memory_bytes, cause: cause.into(), ..Panel::new() }, Canvas::new());
            panel.draw(&mut canvas, Layout::of([640, 480], 1.0).unwrap());
            canvas.bottom_up()
        };
        assert!(pixels(Some(3 << 20), "") != pixels(Some(5 << 20), ""));
        assert!(pixels(Some(3 << 20), "83 ms lock") == pixels(None, "83 ms lock"));
    }
}
