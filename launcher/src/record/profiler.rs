//! The loop of a run, and its end.

use std::time::{Duration, Instant};

use fips_shim::wire::experiments::TrialKey;
use fips_shim::wire::parcel::Parcel;
use fips_shim::wire::requests::Requests;
use fips_shim::wire::settings::Settings;
use fips_shim::wire::{Nanos, Record};

use super::diagnosis::{Diagnosis, Facts};
use super::ending::Ending;
use super::inject::{Child, Event, Session, Signals};
use super::leftovers::Leftovers;
use super::pictures::Pictures;
use super::recorder::Recorder;
use super::rings::Rings;
use super::sampler::Sampler;
use super::saver::{Reply, Saver};
use super::steering::{Steering, findings};
use super::{MachineTimer, Options, Profile, Status, Study, Views, cpu_clock, naps};
use crate::analysis::rows::Report;
use crate::analysis::{Frame, Latest, ProgramIndex, Selection};
use crate::capture::{self, End, Entry};
use crate::report::folder::Folder;
use crate::report::load::open_capture;
use crate::report::make::Attachment;
use crate::ui::error::Result;
use crate::ui::text::notice;

/// Takes each entry to the capture, and to what is known of the run so far.
pub(super) struct Log {
    pub(super) recorder: Recorder,
    pub profile: Profile,
    pub latest: Latest,
    /// Whole frames, and announced pictures, that are yet to be looked at.
    frames: Vec<Frame>,
    /// Whether anything must be shown every frame. Otherwise only the latest are kept, however many one poll brings.
    is_watched: bool,
    pub pictures: Vec<(ProgramIndex, Parcel)>,
    pub observations: Vec<(TrialKey, Parcel)>,
}

impl Log {
    pub fn new(recorder: Recorder) -> Self {
        let (profile, latest, frames, pictures, observations) = Default::default();
        Self { recorder, profile, latest, frames, is_watched: true, pictures, observations }
    }

    pub fn add(&mut self, entry: Entry) {
        self.recorder.add(&entry);
        let collector = &mut self.profile.collector;
        match entry {
            Entry::Record(source, Record::Picture { program, parcel }) => {
                self.pictures.extend(collector.program_of(source, program).map(|index| (index, parcel)));
            }
            Entry::Record(_, Record::Observation { trial, parcel }) => self.observations.push((trial, parcel)),
            Entry::Attachment { .. } => {}
            _ => collector.take(entry, &mut |frame, _| self.frames.push(frame)),
        }
        if !self.is_watched && !self.frames.is_empty() {
            self.show_frames(&mut |_, _| {});
        }
    }

    /// Hands on the frames of the main one of the processes that still render.
    fn show_frames(&mut self, show: &mut dyn FnMut(&Frame, &Profile)) {
        let Self { profile, latest, frames, is_watched, .. } = self;
        frames.retain(|frame| profile.collector.leads(frame.process));
        let mut frames = frames.drain(..).peekable();
        while let Some(frame) = frames.next() {
            let is_its_last = frames.peek().is_none_or(|next| next.process != frame.process);
            profile.count(&frame);
            latest.add(frame);
            if *is_watched && is_its_last {
                latest.show_new(&mut |frame| show(frame, profile));
            }
        }
        latest.forget_old();
    }

    pub fn warn(&mut self, text: &str) {
        self.add(Entry::Warning(text));
    }

    pub fn attach(&mut self, (name, bytes): &Attachment) {
        self.add(Entry::Attachment { name, bytes });
    }
}

pub(super) struct Profiler<'a, 'b> {
    pub folder: &'a Folder,
    pub rings: Rings,
    pub log: Log,
    pub sampler: Option<Sampler>,
    pub saver: Saver,
    pub pictures: Option<Pictures>,
    pub views: &'a mut dyn Views,
    pub study: Option<&'a mut (dyn Study + Send + 'b)>,
    pub child: Child,
    pub signals: Signals,
    pub session: Session,
    pub requests: Requests,
    pub steering: Steering,
    pub end: End,
    pub ending: Ending,
    pub leftovers: Leftovers,
    pub diagnosis: Diagnosis,
}

impl Profiler<'_, '_> {
    /// Records until the program has ended, and with it every process that renders.
    pub fn follow(&mut self, settings: &Settings) {
        let hears_bell = self.session.listen(self.signals.waker());
        loop {
            self.end.exit = self.child.exit();
            self.session.tend_spares(&self.child);
            let bytes = self.poll();
            if !self.ending.has_begun() {
                self.rings.report_overdue(&mut |entry| self.log.add(entry));
            }
            self.log.recorder.flush_if_due();
            if !self.awaits_names() {
                self.show_frames();
            }
            let (rendering, has_rendered) = (self.rings.live_pids(), self.rings.has_seen_a_process());
            let has_ended = self.end.exit.is_some() && rendering.is_empty();
            let has_reached_limit = self.log.profile.collector.has_reached_limit(Nanos::now());
            if !has_ended {
                self.leftovers.reset();
            } else if self.ending.has_begun() {
                return self.ending.finish(&mut self.child);
            } else if has_rendered && has_reached_limit
                || !self.leftovers.are_awaited(&self.child.leftovers(), has_rendered, Instant::now())
            {
                return;
            }
            if self.ending.is_hopeless() {
                return;
            }
            self.review();
            if !self.ending.has_begun() && (self.steer() || has_reached_limit) {
                self.end.reached_limit = true;
                self.ending.begin(libc::SIGTERM);
            }
            if !self.ending.has_begun() && cpu_clock::refusal(settings, &self.log.profile.contexts).is_some() {
                self.ending.begin(libc::SIGTERM);
            }
            if !has_rendered {
                self.diagnosis.look(&self.session, self.ending.has_begun());
            }
            if let Some(warning) = self.ending.advance(&mut self.child, &rendering) {
                self.log.warn(&warning);
            }
            let status = self.status();
            self.show(&status);
            // No signal tells of keys, of a limit drawing near, or of the end of a process that is not the child.
            let is_steering = self.pictures.is_some() || self.study.is_some();
            let is_waiting = is_steering || self.views.shows_figures() || status.progress.is_some();
            let is_ending = self.ending.has_begun() || self.end.exit.is_some();
            let nap = naps::nap_after(bytes, hears_bell && !is_waiting && !is_ending);
            let mut events = self.views.take_events();
            let due = if events.is_empty() { self.views.due() } else { Some(Instant::now()) };
            events.extend(self.signals.wait(due.map_or(nap, |due| nap.min(due - Instant::now()))));
            events.extend(self.views.take_events());
            let now = Instant::now();
            for event in events {
                match event {
                    // The game is over, and what it has left behind is its own affair.
                    Event::Stop { .. } if has_ended && has_rendered => return,
                    Event::Stop { signal, game_got_it } => {
                        if game_got_it {
                            self.child.note_group_signal(signal, &rendering);
                        }
                        self.ending.request(signal, now);
                    }
                    Event::ToggleOverlay => self.views.toggle_overlay(),
                    Event::TogglePause => {
                        self.post(Requests { paused: !self.requests.paused, ..self.requests.clone() })
                    }
                }
            }
        }
    }

    /// Takes in what the sampler and the rings have. Returns the number of bytes in the rings.
    fn poll(&mut self) -> usize {
        let shows_causes = self.views.shows_figures();
        if let Some(sampler) = &mut self.sampler {
            sampler.drain(&mut |entry| if shows_causes { self.log.add(entry) } else { self.log.recorder.add(&entry) });
        }
        let bytes = self.rings.poll(&mut |entry| self.log.add(entry));
        self.saver.note_records(bytes);
        self.sampler.iter_mut().for_each(|sampler| sampler.follow(&self.rings, &self.child, self.requests.paused));
        bytes
    }

    fn show_frames(&mut self) {
        self.log.is_watched = self.views.shows_figures() || self.pictures.is_some() || self.study.is_some();
        self.log.show_frames(&mut |frame, profile| {
            self.views.add_frame(frame, profile);
            self.pictures.iter_mut().for_each(|pictures| pictures.add_frame(frame));
            self.study.iter_mut().for_each(|study| study.add_frame(frame));
        });
        self.receive_pictures();
        self.receive_observations();
    }

    fn status(&self) -> Status {
        let profile = &self.log.profile;
        Status {
            frames: profile.main().map_or(0, |main| main.window.frames_seen()),
            progress: profile.collector.progress(Nanos::now()),
            study: self.study.as_ref().map(|study| study.progress()),
            is_paused: self.requests.paused,
        }
    }

    fn show(&mut self, status: &Status) {
        let overlay = self.views.tick(&self.log.profile, &self.session, status);
        self.post(Requests { overlay, ..self.requests.clone() });
    }

    /// Ends the capture, and makes the report from it.
    pub fn finish(mut self, options: &Options, time_machine: Option<MachineTimer>) -> Result<(Report, End)> {
        self.session.tend_spares(&self.child);
        self.poll();
        self.sampler.take().into_iter().for_each(|sampler| sampler.finish(&mut |entry| self.log.recorder.add(&entry)));
        self.rings.finish(&mut |entry| self.log.recorder.add(&entry));
        let Log { profile, frames, .. } = &mut self.log;
        profile.collector.finish(&mut |frame, _| frames.push(frame));
        while self.awaits_names() {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.show_frames();
        self.study.iter_mut().for_each(|study| study.end());

        let profile = &mut self.log.profile;
        let facts = Facts {
            session: &self.session,
            options,
            failure: self.end.exit.filter(|&status| status != 0 && !self.ending.has_begun()),
            was_ended: self.ending.has_begun(),
            is_paused: self.requests.paused,
            abandoned: self.leftovers.abandoned(),
        };
        let mut warnings =
            Vec::from_iter(self.pictures.as_ref().and_then(|pictures| pictures.warning(profile)).map(str::to_owned));
        warnings.extend(self.views.end(profile, &self.session));
        warnings.extend(self.diagnosis.warnings(&facts, profile));
        let (mut maker, replies) = self.saver.stop();
        let timed_frames = profile.main().map_or(0, |main| main.measured_frames);
        self.end.machine = time_machine.and_then(|time| time(&profile.contexts, timed_frames));

        let unsent =
            replies.into_iter().filter_map(|reply| if let Reply::Attachment(one) = reply { Some(one) } else { None });
        let mut attachments = Vec::from_iter(unsent);
        maker.name(&mut profile.collector.catalog);
        attachments.extend(maker.take_attachments());
        // The report takes as much memory again.
        let Log { recorder, profile, latest, .. } = self.log;
        drop((profile, latest));
        let mut appender = recorder.finish();
        if let Some(study) = &mut self.study {
            let report = maker.analyse(&mut open_capture(self.folder)?, &Selection::default())?;
            attachments.extend(self.steering.take_tries(*study, Some(&report)));
            attachments.extend(findings(*study, report));
        }
        let mut entries = Vec::from_iter(warnings.iter().map(|warning| Entry::Warning(warning)));
        entries.push(Entry::End(self.end.clone()));
        entries.extend(attachments.iter().map(|(name, bytes)| Entry::Attachment { name, bytes }));
        maker.release_space();
        if let Err(error) = appender.append_all(&entries) {
            notice(self.folder.error("write to", capture::FILE, &error));
        }
        if appender.is_cut() {
            maker.reserve_space();
        }

        maker.end_run();
        let (report, saved) = maker.make(&mut open_capture(self.folder)?, None)?;
        if let Err(error) = saved {
            notice(self.folder.error("bring up to date the report in", "", &error));
        }
        self.views.finish(&report);
        Ok((report, self.end))
    }
}
