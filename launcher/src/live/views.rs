//! All the views of a run together, as its options ask for them.

use std::io::IsTerminal;
use std::process::{Command, Stdio};
use std::time::Instant;

use fips_shim::wire::overlay as wire;

use super::overlay::{Overlay, OverlayOptions};
use super::readings::STEP;
use super::tracy::{Link, TracyOptions};
use super::{Live, Progress, is_interactive};
use crate::analysis::Frame;
use crate::analysis::rows::Report;
use crate::record::inject::{Event, Session, Signals};
use crate::record::{self, Profile, Status};
use crate::ui::error::Result;

#[derive(clap::Args, Clone)]
pub struct ViewOptions {
    /// Show programs, stages and scopes in the terminal while the program runs
    #[arg(long)]
    live: bool,
    #[command(flatten)]
    panel: OverlayOptions,
    #[command(flatten)]
    tracy: TracyOptions,
}

pub struct Views {
    options: ViewOptions,
    live: Option<Live>,
    progress: Option<Progress>,
    next_progress: Instant,
    overlay: Option<Overlay>,
    tracy: Option<Link>,
    events: Vec<Event>,
}

impl ViewOptions {
    pub fn start(&self, is_quiet: bool) -> Result<Views> {
        Ok(Views {
            options: self.clone(),
            live: None,
            progress: (!self.live && !is_quiet).then(Progress::default),
            next_progress: Instant::now() + 2 * STEP,
            overlay: None,
            tracy: self.tracy.start(is_quiet)?,
            events: Vec::new(),
        })
    }
}

impl record::Views for Views {
    fn has_overlay(&self) -> bool {
        self.options.panel.overlay
    }

    fn shows_figures(&self) -> bool {
        self.options.live || self.has_overlay() || self.tracy.is_some()
    }

    fn prepare(&self, launch: &mut Command) {
        // Two readers would each get some of the keys.
        if self.options.live && is_interactive() && std::io::stdin().is_terminal() {
            launch.stdin(Stdio::null());
        }
    }

    fn begin(&mut self, name: &str, signals: &Signals) {
        self.live = self.options.live.then(|| Live::new(name.to_owned()));
        self.overlay = self.has_overlay().then(|| Overlay::new(self.options.panel, signals.waker()));
    }

    fn add_frame(&mut self, frame: &Frame, profile: &Profile) {
        self.live.iter_mut().for_each(|live| live.add_frame(frame));
        self.overlay.iter_mut().for_each(|overlay| overlay.add_frame(frame));
        self.tracy.iter_mut().for_each(|tracy| tracy.add_frame(frame, profile));
    }

    fn tick(&mut self, profile: &Profile, session: &Session, status: &Status) -> Option<wire::Overlay> {
        self.tracy.iter_mut().for_each(|tracy| tracy.tick(profile));
        let shown = status.study.clone().or_else(|| Some((status.progress?, format!("{} frames", status.frames))));
        if let Some((progress, (fraction, text))) = self.progress.as_mut().zip(shown)
            && Instant::now() >= self.next_progress
        {
            self.next_progress = Instant::now() + STEP;
            progress.show(fraction, &format!("{text}{}", if status.is_paused { ", paused" } else { "" }));
        }
        self.events.extend(self.live.iter_mut().flat_map(|live| live.tick(profile, status)));
        self.overlay.as_mut()?.tick(profile, session, status.is_paused)
    }

    fn due(&self) -> Option<Instant> {
        self.overlay.as_ref().map(Overlay::due)
    }

    fn take_events(&mut self) -> Vec<Event> {
        self.events.drain(..).chain(self.overlay.iter().flat_map(Overlay::keys)).collect()
    }

    fn toggle_overlay(&mut self) {
        self.overlay.iter_mut().for_each(Overlay::toggle);
    }

    fn end(&mut self, profile: &Profile, session: &Session) -> Option<String> {
        // This gives back the terminal.
        (self.live, self.progress) = (None, None);
        self.overlay.as_mut()?.warning(profile, session)
    }

    fn finish(&mut self, report: &Report) {
        self.tracy.take().into_iter().for_each(|tracy| tracy.finish(report));
    }
}
