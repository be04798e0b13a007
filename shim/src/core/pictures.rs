//! Chooses the programs to take a picture of, and sends the pictures.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::sink::Sink;
use crate::wire::parcel::Parcel;
use crate::wire::pictures::Picture;
use crate::wire::{Builtin, Nanos, ProgramKey, Record};

const PROGRAMS_PER_FRAME: usize = 4;
/// A run may be over before the launcher can ask, so this many programs get a picture once they have drawn in a few frames.
const UNASKED: u32 = 16;
const FRAMES_BEFORE_UNASKED: u32 = 3;
/// Programs may take turns, so one is waited for through this many picture frames in a row.
const MAX_WAITED_FRAMES: u32 = 16;

static TAKEN_UNASKED: AtomicU32 = AtomicU32::new(0);

#[derive(Default)]
pub struct Wishes {
    /// The programs that have drawn in this frame, and in how many frames each has while it had no picture.
    drawn: BTreeSet<ProgramKey>,
    frames_drawn: HashMap<ProgramKey, u32>,
    /// The number of the request that was last answered.
    answered: HashMap<ProgramKey, u32>,
    pub wanted: Vec<ProgramKey>,
    waited_frames: u32,
}

impl Wishes {
    pub fn note_drawn(&mut self, program: ProgramKey) {
        if program == Builtin::FixedFunction.key() || program.0 as usize >= Builtin::ALL.len() {
            self.drawn.insert(program);
        }
    }

    /// Picks from the programs of the frame that has ended. Returns whether a frame is wanted for their pictures.
    pub fn choose(&mut self, sink: &Sink) -> bool {
        let drawn = std::mem::take(&mut self.drawn);
        if !self.wanted.is_empty() {
            return true;
        }
        for (id, number) in sink.requests().pictures {
            let key = sink.key_of(id).filter(|key| drawn.contains(key));
            let has_room = self.wanted.len() < PROGRAMS_PER_FRAME;
            self.wanted.extend(key.filter(|&key| has_room && self.answered.insert(key, number) != Some(number)));
        }
        for key in drawn.into_iter().take_while(|_| TAKEN_UNASKED.load(Relaxed) < UNASKED) {
            let frames = self.frames_drawn.entry(key).or_default();
            *frames = frames.saturating_add(1);
            if *frames >= FRAMES_BEFORE_UNASKED
                && self.wanted.len() < PROGRAMS_PER_FRAME
                && !self.answered.contains_key(&key)
            {
                self.answered.insert(key, u32::MAX);
                self.wanted.push(key);
                TAKEN_UNASKED.fetch_add(1, Relaxed);
            }
        }
        !self.wanted.is_empty()
    }

    /// Returns whether another is wanted.
    pub fn end_picture_frame(&mut self) -> bool {
        self.waited_frames += 1;
        self.wanted.retain(|program| !self.drawn.contains(program) && self.waited_frames < MAX_WAITED_FRAMES);
        if self.wanted.is_empty() {
            self.waited_frames = 0;
        }
        !self.wanted.is_empty()
    }
}

pub fn send_picture(sink: &Sink, program: ProgramKey, picture: &Picture) {
    let parcel = Parcel(Nanos::now().0);
    match parcel.write(&sink.folder, picture) {
        Ok(()) => _ = sink.send(&Record::Picture { program, parcel }),
        Err(error) => sink.warn(&format!("some pictures are missing: the game cannot write them ({error})")),
    }
}
