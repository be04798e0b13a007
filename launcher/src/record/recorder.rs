//! Adds entries to the capture. A thread of its own compresses and writes them, so that a slow disk holds up no ring.

use std::fs::File;
use std::io;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::inject::lower_priority;
use crate::capture::{Appender, Chunk, Entry, Start, Writer};

/// The launcher sleeps for up to half a second more, so a fips that is killed has lost less than a second.
const FLUSH_EVERY: Duration = Duration::from_millis(250);
/// Then only its length is at stake.
const FLUSH_IN_A_HANG: Duration = Duration::from_secs(2);
/// Some 64 MiB. A disk that is further behind does hold up the rings, which then drop records and say so.
const MAX_QUEUED_CHUNKS: usize = 256;

enum Job {
    Append(Chunk),
    /// It is dropped when its turn comes.
    Mark(Sender<()>),
}

pub struct Recorder {
    writer: Writer,
    /// How long after the last flush the next is due. There is none for a chunk that holds only the time.
    patience: Duration,
    flushed: Instant,
    chunks: SyncSender<Job>,
    thread: JoinHandle<Appender<File>>,
}

impl Recorder {
    /// The start is in the file when this returns.
    pub fn new(file: File, start: Start, is_in_background: bool) -> io::Result<Self> {
        let mut appender = Appender::new(file)?;
        appender.append_all(&[Entry::Start(start)])?;
        let (chunks, queue) = sync_channel(MAX_QUEUED_CHUNKS);
        let thread = std::thread::Builder::new().spawn(move || {
            if is_in_background {
                lower_priority();
            }
            for job in queue {
                match job {
                    Job::Append(chunk) => appender.append(&chunk),
                    Job::Mark(mark) => drop(mark),
                }
            }
            appender
        })?;
        Ok(Self { writer: Writer::default(), patience: Duration::MAX, flushed: Instant::now(), chunks, thread })
    }

    pub fn add(&mut self, entry: &Entry) {
        self.patience = self.patience.min(match entry {
            Entry::Tick(_) => Duration::MAX,
            Entry::Overdue(..) => FLUSH_IN_A_HANG,
            _ => FLUSH_EVERY,
        });
        self.writer.add(entry).into_iter().for_each(|chunk| drop(self.chunks.send(Job::Append(chunk))));
    }

    pub fn flush_if_due(&mut self) {
        if self.flushed.elapsed() >= self.patience {
            self.flush();
        }
    }

    fn flush(&mut self) {
        (self.patience, self.flushed) = (Duration::MAX, Instant::now());
        self.writer.flush().into_iter().for_each(|chunk| drop(self.chunks.send(Job::Append(chunk))));
    }

    /// The channel closes once the file has all that was added so far.
    pub fn catch_up(&mut self) -> Receiver<()> {
        self.flush();
        let (mark, written) = channel();
        drop(self.chunks.send(Job::Mark(mark)));
        written
    }

    /// Waits until all is written. What comes after that is the caller's to add.
    pub fn finish(mut self) -> Appender<File> {
        self.flush();
        drop(self.chunks);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
