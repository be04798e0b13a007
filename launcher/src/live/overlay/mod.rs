//! `--overlay`: draws the panel a few times a second, for the shim to put in the game's window.
#![forbid(unsafe_code)]

mod canvas;
mod graph;
#[cfg(target_os = "linux")]
mod keys;
mod layout;
mod options;
mod panel;
mod rows;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use canvas::Canvas;
use fips_shim::wire::parcel::Parcel;
use fips_shim::wire::{Nanos, overlay as wire};
use layout::Layout;
pub use options::OverlayOptions;
use panel::Panel;

use crate::analysis::Frame;
use crate::analysis::rows::{Bound, PhaseRow, Verdict};
use crate::live::readings::Readings;
use crate::record::Profile;
use crate::record::inject::{Event, Session};

/// Between pictures, while rows move.
const MOVING_STEP: Duration = Duration::from_millis(50);

pub struct Overlay {
    options: OverlayOptions,
    is_shown: bool,
    keys: Option<Receiver<Event>>,
    readings: Readings,
    /// The latest that there has been.
    verdict: Option<Verdict>,
    panel: Panel,
    canvas: Canvas,
    request: wire::Overlay,
    /// The last window that was presented to, and the folders of the processes that did so.
    window: Option<([u32; 2], Vec<PathBuf>)>,
    drawn: Instant,
    /// The files of the last two pictures. A process may still be about to read the older.
    files: VecDeque<Vec<PathBuf>>,
    failure: Option<String>,
}

impl Overlay {
    /// `wake` is called when a key has been pressed.
    pub fn new(options: OverlayOptions, wake: impl Fn() + Send + 'static) -> Self {
        #[cfg(target_os = "linux")]
        let keys = Some(keys::listen(wake));
        #[cfg(not(target_os = "linux"))]
        let keys = (drop(wake), None).1;
        let (verdict, request, window, files, failure) = Default::default();
        let (readings, panel, canvas, drawn) = (Readings::new(), Panel::new(), Canvas::new(), Instant::now());
        Self { options, is_shown: true, keys, readings, verdict, panel, canvas, request, window, drawn, files, failure }
    }

    pub fn add_frame(&mut self, frame: &Frame) {
        self.readings.tally.add(frame);
        self.panel.graph.add(frame);
        self.panel.memory_bytes = frame.memory.bytes;
    }

    pub fn keys(&self) -> impl Iterator<Item = Event> {
        self.keys.iter().flat_map(Receiver::try_iter)
    }

    pub fn toggle(&mut self) {
        (self.is_shown, self.request.panel, self.readings.next_step) = (!self.is_shown, None, Instant::now());
    }

    /// When it next has something to do.
    pub fn due(&self) -> Instant {
        let is_moving = self.request.panel.is_some() && self.panel.is_moving();
        Some(self.drawn + MOVING_STEP)
            .filter(|_| is_moving)
            .map_or(self.readings.next_step, |due| due.min(self.readings.next_step))
    }

    /// Draws if it is time to. Returns what to ask of the game's processes.
    pub fn tick(&mut self, profile: &Profile, session: &Session, is_paused: bool) -> Option<wire::Overlay> {
        if Instant::now() >= self.due() {
            let has_new_figures = self.readings.refresh(profile);
            self.window = session.take_window().or(self.window.take());
            let layout = self.window.as_ref().and_then(|window| Layout::of(window.0, self.options.overlay_size));
            self.request.panel = layout.filter(|_| self.is_shown).and_then(|layout| {
                // A picture that comes late moves the rows no further than one that is on time.
                self.panel.advance(self.drawn.elapsed().min(2 * MOVING_STEP).as_secs_f32());
                if has_new_figures {
                    self.read(profile, layout, is_paused);
                }
                self.panel.draw(&mut self.canvas, layout);
                self.drawn = Instant::now();
                self.publish()
            });
        }
        self.is_shown.then_some(self.request)
    }

    fn read(&mut self, profile: &Profile, layout: Layout, is_paused: bool) {
        let tally = &self.readings.tally;
        self.panel.read(&self.readings, profile, layout);
        let verdicts = profile.recent.report.phases.iter().map(PhaseRow::verdict);
        let verdict = verdicts.rev().find(|verdict| verdict.gpu_busy_pct.is_some());
        self.verdict = verdict.or(self.verdict);
        self.request.is_rate_held =
            matches!(self.verdict.and_then(|verdict| verdict.bound), Some(Bound::Cap | Bound::Vsync));
        self.panel.set_pace(self.verdict, is_paused, tally.idle_steps);
    }

    fn publish(&mut self) -> Option<wire::Panel> {
        let (parcel, pixels) = (Parcel(Nanos::now().0), self.canvas.bottom_up());
        let files: Vec<PathBuf> = self.window.as_ref()?.1.iter().map(|folder| parcel.path(folder)).collect();
        if self.files.len() == 2 {
            self.files.pop_front().into_iter().flatten().for_each(|file| drop(std::fs::remove_file(file)));
        }
        let written = files.iter().try_for_each(|file| std::fs::write(file, &pixels));
        self.files.push_back(files);
        written
            .map_err(|error| self.failure = Some(format!("its picture cannot be passed to the game: {error}")))
            .ok()?;
        Some(wire::Panel { parcel, size: self.canvas.size(), is_far: self.options.overlay_corner.is_far() })
    }

    /// Why it could not be drawn, where the shim has no reason to give.
    pub fn warning(&mut self, profile: &Profile, session: &Session) -> Option<String> {
        let reason = match session.take_window().or(self.window.take()) {
            Some(([width, height], _)) if self.files.is_empty() && Layout::of([width, height], 1.0).is_none() => {
                format!("a window of {width}x{height} is too small for it")
            }
            None if profile.frames() > 0 && self.is_shown && !profile.has_overlay_fault => {
                "the game presented to no window through OpenGL or Vulkan".to_owned()
            }
            _ => self.failure.take()?,
        };
        Some(wire::cannot_draw(&reason))
    }
}
