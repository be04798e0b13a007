//! Keeps up all that is for looking at: the live view, the progress bar, `report.html` and `timeline.json`.

use std::io;
use std::time::{Duration, Instant};

use super::Options;
use crate::analysis::rows::{Report, RunInfo};
use crate::analysis::{Frame, Profile};
use crate::live::{Live, Progress, STEP, Status};
use crate::record::inject::Event;
use crate::report::folder::{Folder, Replacement};
use crate::report::html::{self, RunPage};
use crate::report::timeline;

/// The two files are larger than the rest, so they are brought up to date less often.
const SAVE_EVERY: Duration = Duration::from_secs(10);

pub struct Views {
    folder: Folder,
    page: RunPage,
    live: Option<Live>,
    progress: Option<Progress>,
    next_progress: Instant,
    next_save: Instant,
}

impl Views {
    pub fn new(options: &Options, run: &RunInfo, folder: &Folder) -> Self {
        Self {
            folder: folder.clone(),
            page: RunPage::default(),
            live: options.live.then(|| Live::new(run.program_name())),
            progress: (!options.live && !options.quiet).then(Progress::default),
            next_progress: Instant::now() + 2 * STEP,
            next_save: Instant::now() + Duration::from_secs(1),
        }
    }

    pub fn is_live(&self) -> bool {
        self.live.is_some()
    }

    pub fn add_frame(&mut self, frame: &Frame) {
        self.live.iter_mut().for_each(|live| live.add_frame(frame));
    }

    /// Returns what the user's keys ask of the run. `study` is the progress of one, which is shown in place of the run's.
    pub fn tick(&mut self, profile: &Profile, status: Status, study: Option<(f64, String)>) -> Vec<Event> {
        let shown = study.or_else(|| Some((status.progress?, format!("{} frames", status.frames))));
        if let Some((progress, (fraction, text))) = self.progress.as_mut().zip(shown)
            && Instant::now() >= self.next_progress
        {
            self.next_progress = Instant::now() + STEP;
            progress.show(fraction, &format!("{text}{}", if status.is_paused { ", paused" } else { "" }));
        }
        self.live.as_mut().map(|live| live.tick(profile, status)).unwrap_or_default()
    }

    /// A failure here is met again by [`Self::finish`].
    pub fn save_if_due(&mut self, report: &Report, profile: &Profile) {
        let started = Instant::now();
        if started >= self.next_save {
            let _ = self.save(report, profile);
            self.next_save = Instant::now() + SAVE_EVERY.max(200 * started.elapsed());
        }
    }

    /// Gives back the terminal, and saves for the last time.
    pub fn finish(&mut self, report: &Report, profile: &Profile) -> io::Result<()> {
        (self.live, self.progress) = (None, None);
        self.save(report, profile)
    }

    fn save(&mut self, report: &Report, profile: &Profile) -> io::Result<()> {
        let mut files = Replacement::new(&self.folder);
        files.add(html::FILE, |out| out.write_all(self.page.render(report, profile, &self.folder).as_bytes()))?;
        files.add(timeline::FILE, |out| timeline::write(out, &report.run, profile))?;
        files.commit()
    }
}
