//! Keeps the report's files up to date during a run, and names programs for the live views, on a thread of its own.

use std::io;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::inject::lower_priority;
use crate::analysis::rows::Report;
use crate::analysis::{Catalog, Programs};
use crate::report::folder::Folder;
use crate::report::load::open_capture;
use crate::report::make::{Attachment, Maker};

/// A run shorter than the first of these is worth neither a report before its last nor holding disk space for.
const FIRST_SAVES: [Duration; 2] = [Duration::from_millis(150), Duration::from_secs(2)];
/// A long run is saved less often than this, so that saving takes at most one part in a hundred, and later in 400.
const SAVE_EVERY: Duration = Duration::from_secs(4);
/// Fewer bytes of records are read in a moment.
const FOLLOW_BYTES: usize = 2 << 20;

enum Request {
    /// Once this has closed.
    Save(Receiver<()>),
    Name(Box<Catalog>),
    /// The capture has grown.
    Follow,
}

pub enum Reply {
    /// One for each [`Saver::ask_for_report`].
    Report(Option<Box<Report>>),
    Named(Programs),
    Attachment(Attachment),
    /// With the mean GPU time of the run so far.
    Saved(Option<f64>),
}

pub struct Saver {
    requests: Sender<Request>,
    replies: Receiver<Reply>,
    thread: JoinHandle<Maker>,
    unfollowed_bytes: usize,
}

impl Saver {
    /// It yields to the game, unless a study waits for its report.
    pub fn start(mut maker: Maker, folder: &Folder, is_awaited: bool) -> io::Result<Self> {
        let ((requests, inbox), (outbox, replies), folder) = (channel(), channel(), folder.clone());
        let thread = std::thread::Builder::new().spawn(move || {
            if !is_awaited {
                lower_priority();
            }
            serve(&mut maker, &folder, &inbox, &outbox);
            maker
        })?;
        Ok(Self { requests, replies, thread, unfollowed_bytes: 0 })
    }

    /// It is made from the capture, so it waits for `written` to close.
    pub fn ask_for_report(&self, written: Receiver<()>) {
        let _ = self.requests.send(Request::Save(written));
    }

    pub fn note_records(&mut self, bytes: usize) {
        self.unfollowed_bytes += bytes;
        if self.unfollowed_bytes >= FOLLOW_BYTES {
            self.unfollowed_bytes = 0;
            let _ = self.requests.send(Request::Follow);
        }
    }

    pub fn ask_for_names(&self, catalog: &Catalog) {
        let (programs, extensions) = (catalog.programs.clone(), catalog.extensions.clone());
        let _ = self.requests.send(Request::Name(Box::new(Catalog {
            programs,
            extensions,
            scopes: catalog.scopes.clone(),
            ..Catalog::default()
        })));
    }

    pub fn replies(&self) -> Vec<Reply> {
        self.replies.try_iter().collect()
    }

    /// Waits for the save that is going on.
    pub fn stop(self) -> (Maker, Vec<Reply>) {
        drop(self.requests);
        let maker = self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        (maker, self.replies.try_iter().collect())
    }
}

/// A failure here is met again, and reported, when the run ends.
fn serve(maker: &mut Maker, folder: &Folder, inbox: &Receiver<Request>, outbox: &Sender<Reply>) {
    let (mut next_save, mut saves) = (Instant::now() + FIRST_SAVES[0], 0);
    loop {
        let reply = match inbox.recv_timeout(next_save - Instant::now()) {
            Err(RecvTimeoutError::Disconnected) => return,
            Ok(Request::Follow) => {
                let _ = open_capture(folder).and_then(|mut capture| maker.follow(&mut capture));
                continue;
            }
            Ok(Request::Name(mut catalog)) => {
                maker.name(&mut catalog);
                Reply::Named(catalog.programs)
            }
            request => {
                if let Ok(Request::Save(written)) = &request {
                    let _ = written.recv();
                }
                if saves == 0 {
                    maker.reserve_space();
                }
                let started = Instant::now();
                let made = open_capture(folder).and_then(|mut capture| maker.make(&mut capture, None));
                saves += 1;
                let rest = SAVE_EVERY.max(100 * (saves as u32 - 1).min(4) * started.elapsed());
                next_save = Instant::now() + FIRST_SAVES.get(saves).copied().unwrap_or(rest);
                match made.ok() {
                    made if request.is_ok() => Reply::Report(made.map(|(report, _)| Box::new(report))),
                    made => Reply::Saved(made.and_then(|(report, _)| report.run.gpu_busy_ms)),
                }
            }
        };
        let attachments = maker.take_attachments().into_iter().map(Reply::Attachment);
        attachments.chain([reply]).for_each(|reply| drop(outbox.send(reply)));
    }
}
