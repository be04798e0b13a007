//! Gathers a process's memory events in one order, since any thread may be given a name that another has just freed.
//!
//! They never take the half of the ring that other records need. In a burst they wait here, and the frames that end
//! meanwhile have no memory figures. If too many wait, the rest of the run has none.

use std::collections::VecDeque;

use super::sites::Sites;
use super::{Sink, lock};
use crate::wire::Record;
use crate::wire::memory::{Event, Site, Space};

const BATCH_BYTES: usize = 8 << 10;
/// 32 MiB, or some two million events.
const MAX_WAITING_BATCHES: usize = 4_096;
const KEEP_FREE: f64 = 0.55;
const TOO_FAST: &str = "the game made resources faster than fips could follow them, so there are no memory figures; \
    profile again with less else running";

#[derive(Default)]
pub struct Journal {
    events: Vec<u8>,
    waiting: VecDeque<Vec<u8>>,
    sites: Sites,
    spaces: u32,
    /// Whether the launcher has been told that events are waiting.
    is_behind: bool,
    has_given_up: bool,
}

impl Sink {
    pub fn next_space(&self) -> Space {
        let spaces = &mut lock(&self.journal).spaces;
        *spaces += 1;
        Space(*spaces)
    }

    pub fn note(&self, event: &Event) {
        lock(&self.journal).add(self, event);
    }

    /// For an event that says which call of the game's is being made, and with a `depth` of 2, from where.
    pub fn note_with_site(&self, depth: usize, event: impl FnOnce(Site) -> Event<'static>) {
        let journal = &mut *lock(&self.journal);
        let site = journal.sites.current(depth, &mut journal.events);
        journal.add(self, &event(site));
    }
}

impl Journal {
    fn add(&mut self, sink: &Sink, event: &Event) {
        event.append_to(&mut self.events);
        if self.events.len() >= BATCH_BYTES {
            self.flush(sink);
        }
    }

    fn flush(&mut self, sink: &Sink) {
        let send = |events: &[u8]| {
            let has_room = lock(&sink.output).ring.would_leave(events.len()) > KEEP_FREE;
            has_room && sink.send(&Record::Memory(events))
        };
        while self.waiting.pop_front_if(|events| send(events)).is_some() {}
        if !(self.has_given_up || self.events.is_empty() || self.waiting.is_empty() && send(&self.events)) {
            match self.waiting.back_mut().filter(|last| last.len() < BATCH_BYTES) {
                Some(last) => last.extend_from_slice(&self.events),
                None => self.waiting.push_back(self.events.clone()),
            }
        }
        self.events.clear();
        if self.waiting.len() > MAX_WAITING_BATCHES {
            (self.waiting, self.has_given_up) = (VecDeque::new(), true);
            sink.warn(TOO_FAST);
        }
    }

    /// Comes before the frame's record. That needs more room than these do, so it never arrives without them.
    pub fn end_frame(&mut self, sink: &Sink) {
        self.flush(sink);
        let is_behind = self.has_given_up || !self.waiting.is_empty();
        if is_behind != self.is_behind && sink.send(&Record::MemoryBehind(is_behind)) {
            self.is_behind = is_behind;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sink::testing::TestSink;
    use crate::wire::Frame;
    use crate::wire::settings::Every;

    /// The spaces that have ended, then what the launcher was told of being behind, and the frames.
    fn read(test: &mut TestSink) -> (Vec<u32>, Vec<bool>, usize) {
        let (mut spaces, mut behind) = (Vec::new(), Vec::new());
        let frames = test.records(|record| {
            match record {
                Record::Memory(mut events) => {
                    while let Some(Event::Ended(space)) = Event::take(&mut events) {
                        spaces.push(space.0);
                    }
                }
                Record::MemoryBehind(is_behind) => behind.push(is_behind),
                _ => {}
            }
            matches!(record, Record::Frame(_)).then_some(())
        });
        (spaces, behind, frames.len())
    }

    #[test]
    fn a_burst_waits_its_turn_and_costs_no_other_record() {
        const EVENTS: u32 = 600_000;
        let mut test = TestSink::new(Every::Auto);
        (0..EVENTS).for_each(|space| test.sink.note(&Event::Ended(Space(space))));
        assert!(test.sink.demand().wants_timings() && test.sink.send(&Record::Frame(Frame::default())));
        let (first, behind, frames) = read(&mut test);
        assert_eq!((behind, frames), (vec![true], 1));
        test.sink.send(&Record::Frame(Frame::default()));
        let (rest, behind, _) = read(&mut test);
        assert!(behind == [false] && first.into_iter().chain(rest).eq(0..EVENTS));
    }

    #[test]
    fn past_the_limit_the_launcher_is_never_told_that_it_has_caught_up() {
        let mut test = TestSink::new(Every::Auto);
        let path = [0; BATCH_BYTES];
        (0..2 * MAX_WAITING_BATCHES).for_each(|_| test.sink.note(&Event::Module { path: &path, head: 0 }));
        let end_frame = |_| (test.sink.send(&Record::Frame(Frame::default())), read(&mut test).1).1;
        assert_eq!([0, 1].map(end_frame), [vec![true], vec![]]);
    }
}
