//! Decides when to look at a process, and at which of its threads.
//!
//! The thread that ends frames is sampled all the time, running or not, since the cause of a hitch may be over before the
//! frame is late. Once it is late, extra samples follow. Other threads are sampled in proportion to their CPU time, and in
//! a late frame that waits for a lock, so is whichever may be the reason.

use std::collections::BTreeMap;

use fips_shim::wire::Nanos;
use fips_shim::wire::ring::{LastFrame, Watch};

use super::space::Space;
use super::table::Table;
use super::thread::{Bench, QUEUED_DISCOUNT, Seen, Thread};
use crate::capture::Source;
use crate::capture::stacks::{Sample, State, Way};
use crate::stacks::unwind::Snapshot;

/// On average. A frame that misses a refresh at 60 Hz has lost more than this.
const PERIOD: Nanos = Nanos::from_millis(10);
/// It is twice as long while there is nothing to explain. There is for this long after a hitch, and until a game that is
/// busy in its own code has given this many samples of that, which put a function's share within 3 points.
const AFTER_HITCH: Nanos = Nanos::from_millis(20_000);
const ENOUGH_OF_OWN_CODE: u64 = 1_000;
/// A frame that has lasted for this many periods is sampled more and more slowly, as in a game that is paused.
const SAMPLES_IN_A_STALL: u64 = 30;
const MAX_PERIOD: Nanos = Nanos::from_millis(200);
/// Between extra samples. It grows with the frame's age, so that each doubling gets about as many.
const QUICK: Nanos = Nanos::from_millis(2);
const QUICK_PER_AGE: u64 = 8;
/// Extra samples are earned by regular ones, so that a game whose frames are all uneven pays little more.
const EXTRA_PER_REGULAR: f64 = 0.2;
const MAX_EXTRA: f64 = 100.0;
/// Another thread is sampled once in this many regular looks, and the list of threads is read once in this many.
const OTHERS_EVERY: u64 = 5;
const CENSUS_EVERY: u64 = 100;
const MAX_THREADS: usize = 256;
/// The busiest keep their descriptors, and are the ones that a late frame may be waiting for.
const BUSY_THREADS: usize = 6;
/// A tick that is later than this has waited for a core. It mostly gets one when the game blocks or wakes a thread, and so
/// sees those places too often.
const ON_TIME: Nanos = Nanos::from_micros(300);
/// A shorter wait for a core is not worth a record.
const MIN_QUEUED: Nanos = Nanos::from_micros(500);

pub struct Target {
    pub source: Source,
    watch: Watch,
    space: Space,
    snapshot: Snapshot,
    threads: Threads,
    frame: LastFrame,
    /// When the frame began, by the launcher's clock, and the length of usual ones.
    began: Nanos,
    usual: f64,
    looks_in_frame: u64,
    last_hitch: Option<Nanos>,
    last_tick: Nanos,
    next_regular: Nanos,
    next_extra: Option<Nanos>,
    extra_allowed: f64,
    regular_ticks: u64,
    random: fastrand::Rng,
}

#[derive(Default)]
struct Threads {
    /// The id of the one that ends frames, with its total wait for a core.
    main: Option<(u32, Option<Nanos>)>,
    /// By the launcher's ids for them.
    all: BTreeMap<u32, Member>,
    is_in_container: bool,
}

struct Member {
    thread: Thread,
    /// The id that it knows itself by.
    own_id: u32,
    /// Its CPU time at the last census, what that had grown by, and how much of it samples stand for.
    used: Nanos,
    lately: Nanos,
    sampled: Nanos,
}

impl Target {
    pub fn new(source: Source, pid: u32, watch: Watch) -> Self {
        let now = Nanos::now();
        Self {
            source,
            watch,
            space: Space::new(pid),
            snapshot: Snapshot::default(),
            threads: Threads::default(),
            frame: LastFrame::default(),
            began: now,
            usual: 0.0,
            looks_in_frame: 0,
            last_hitch: None,
            last_tick: now,
            next_regular: now,
            next_extra: None,
            extra_allowed: MAX_EXTRA,
            regular_ticks: 0,
            random: fastrand::Rng::with_seed(now.0),
        }
    }

    pub fn due(&self) -> Nanos {
        self.next_extra.map_or(self.next_regular, |extra| extra.min(self.next_regular))
    }

    /// So that what they did in a pause is not counted after it.
    pub fn forget_threads(&mut self) {
        (self.threads, self.frame) = Default::default();
    }

    pub fn tick(&mut self, table: &mut Table) -> Vec<Sample> {
        let now = Nanos::now();
        self.follow_frames(now);
        let (age, since) = (now - self.began, now - std::mem::replace(&mut self.last_tick, now));
        let is_late = age.0 as f64 > 1.5 * self.usual + QUICK.0 as f64;
        let weight = self.plan(now, age, is_late);
        let Self { space, snapshot, threads, .. } = self;
        let mut bench = Bench { space, table, snapshot, samples: Vec::new(), resume: self.frame.resume };
        let Some((main, queued)) = &mut threads.main else { return Vec::new() };
        let Some(Member { thread: main, .. }) = threads.all.get_mut(main) else { return Vec::new() };
        let (seen, sample) = (main.glance(), Sample { at: now, weight, ..Sample::default() });
        if seen == Seen::Nothing {
            bench.table.note_way(Way::Refused);
        }
        let state = (seen != Seen::Nothing).then(|| main.sample(seen, sample, &mut bench));
        let awaits_game = state == Some(State::Lock) && !bench.space.was_in_driver;
        if let Some([_, total]) = main.times() {
            // The kernel counts a wait when it is over, which was at some time since the last look.
            let waited = total - *queued.get_or_insert(total);
            let at = now - Nanos((since.0 / 2).max(waited.0 / 2 + since.0 / 4));
            bench.samples.extend((waited >= MIN_QUEUED).then_some(Sample {
                at,
                weight: waited,
                state: State::Queued,
                ..Sample::default()
            }));
            *queued = Some(total);
        }
        let awaiting = threads.all.values_mut().filter(|other| other.thread.awaits_stack());
        awaiting.for_each(|other| other.thread.collect(&mut bench));
        if let Seen::Blocked(blocked) = seen
            && awaits_game
            && is_late
            && self.extra_allowed >= 1.0
        {
            // Their number grows with the logarithm of the wait.
            self.looks_in_frame += 1;
            if self.looks_in_frame.is_power_of_two() {
                self.extra_allowed -= 1.0;
                threads.sample_suspects(blocked.lock_holder(bench.space), now, &mut bench);
            }
        }
        if weight > Nanos::ZERO && state.is_some() {
            if self.regular_ticks.is_multiple_of(CENSUS_EVERY) {
                threads.count(bench.space.pid);
            } else if self.regular_ticks.is_multiple_of(OTHERS_EVERY) {
                threads.sample_busiest(now, &mut bench);
            }
        }
        bench.samples
    }

    fn follow_frames(&mut self, now: Nanos) {
        /// Small steps towards each new length settle at the median.
        const STEP: f64 = 1.1;
        let Some(frame) = self.watch.last_frame().filter(|frame| *frame != self.frame) else { return };
        // The game's clock may not be the launcher's.
        (self.began, self.looks_in_frame) = (frame.end.clamp(self.last_tick, now), 0);
        let length = frame.length.0 as f64;
        self.usual = if self.usual == 0.0 { length } else { length.clamp(self.usual / STEP / STEP, self.usual * STEP) };
        if std::mem::replace(&mut self.frame, frame).thread != frame.thread {
            self.threads.choose_main(self.space.pid, frame.thread);
        }
    }

    /// Sets the next ticks. Returns the time that this one stands for.
    fn plan(&mut self, now: Nanos, age: Nanos, is_late: bool) -> Nanos {
        let quick = QUICK.max(Nanos(age.0 / QUICK_PER_AGE));
        self.next_extra = (is_late && quick < PERIOD && self.extra_allowed >= 1.0).then_some(now + quick);
        if age.0 as f64 > 2.0 * self.usual + PERIOD.0 as f64 && self.usual > 0.0 {
            self.last_hitch = Some(now);
        }
        if now < self.next_regular {
            self.extra_allowed -= 1.0;
            return Nanos::ZERO;
        }
        let wants_more = self.last_hitch.is_some_and(|hitch| now - hitch < AFTER_HITCH)
            || (self.regular_ticks / 4..ENOUGH_OF_OWN_CODE).contains(&self.space.own_stacks);
        let least = if wants_more { PERIOD } else { PERIOD + PERIOD };
        let period = Nanos(age.0 / SAMPLES_IN_A_STALL).clamp(least, MAX_PERIOD);
        let is_on_time = now - self.next_regular <= ON_TIME;
        // An even beat could fall in step with the frames.
        self.next_regular = now + Nanos(self.random.u64(period.0 * 3 / 4..=period.0 * 5 / 4));
        self.extra_allowed = MAX_EXTRA.min(self.extra_allowed + EXTRA_PER_REGULAR);
        self.regular_ticks += u64::from(self.threads.main.is_some());
        if is_on_time { period } else { Nanos(period.0 / QUEUED_DISCOUNT) }
    }
}

impl Threads {
    /// Lists the process's threads, with their CPU times. No other thread is ever looked at, whatever id the game gives.
    fn count(&mut self, pid: u32) {
        let (mut before, is_first) = (std::mem::take(&mut self.all), self.main.is_none());
        let own_id = |thread: &Thread| {
            let status = thread.text("status");
            status.lines().find_map(|line| line.strip_prefix("NSpid:")?.split_whitespace().next_back()?.parse().ok())
        };
        if is_first {
            self.is_in_container = own_id(&Thread::new(pid, pid)).is_some_and(|id: u32| id != pid);
        }
        let folders = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        for id in folders.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).take(MAX_THREADS) {
            let mut other = before.remove(&id).unwrap_or_else(|| {
                let (thread, (used, lately, sampled)) = (Thread::new(pid, id), Default::default());
                let own_id = self.is_in_container.then(|| own_id(&thread)).flatten().unwrap_or(id);
                Member { thread, own_id, used, lately, sampled }
            });
            let used = other.thread.times().map_or(other.used, |[used, _]| used);
            (other.used, other.lately) = (used, used - other.used);
            // Time that no sample has been found for is not carried into another part of the run.
            other.sampled = if is_first { used } else { other.sampled.max(used - other.lately - other.lately) };
            if self.all.len() >= 8 * BUSY_THREADS && !self.is_main(id) {
                other.thread.rest();
            }
            self.all.insert(id, other);
        }
        let mut busy = self.busiest(|other| other.lately);
        busy.extend(self.main.map(|(id, _)| id));
        self.all.iter_mut().filter(|(id, _)| !busy.contains(id)).for_each(|(_, other)| other.thread.rest());
    }

    fn find(&mut self, pid: u32, own_id: u32) -> Option<u32> {
        let find = |threads: &Self| threads.all.values().find(|other| other.own_id == own_id).map(|it| it.thread.id);
        find(self).or_else(|| {
            self.count(pid);
            find(self)
        })
    }

    fn choose_main(&mut self, pid: u32, own_id: u32) {
        let id = self.find(pid, own_id);
        // Its time as the frames' thread has been sampled as that.
        if let Some(old) = self.main.and_then(|(old, _)| self.all.get_mut(&old)) {
            old.sampled = old.thread.times().map_or(old.used, |[used, _]| used);
        }
        self.main = id.map(|id| (id, None));
    }

    fn is_main(&self, id: u32) -> bool {
        self.main.is_some_and(|(main, _)| main == id)
    }

    fn busiest(&self, time: impl Fn(&Member) -> Nanos) -> Vec<u32> {
        let mut all =
            Vec::from_iter(self.all.iter().filter(|(id, other)| !self.is_main(**id) && time(other) > Nanos::ZERO));
        all.sort_by_key(|(_, other)| std::cmp::Reverse(time(other)));
        all.iter().take(BUSY_THREADS).map(|(id, _)| **id).collect()
    }

    /// Takes the running one with the most CPU time that no sample stands for yet, and lets this one stand for it.
    fn sample_busiest(&mut self, now: Nanos, bench: &mut Bench) {
        for id in self.busiest(|other| other.used + other.lately - other.sampled) {
            let Some(other) = self.all.get_mut(&id) else { continue };
            if other.thread.glance() == Seen::Running {
                let used = other.thread.times().map_or(other.sampled, |[used, _]| used);
                let weight = used - std::mem::replace(&mut other.sampled, used);
                return other.sample(Seen::Running, Sample { at: now, weight, ..Sample::default() }, bench);
            }
        }
    }

    /// Takes the thread that holds the lock, if it is known, or else those that are running.
    fn sample_suspects(&mut self, holder: Option<u32>, now: Nanos, bench: &mut Bench) {
        let sample = Sample { at: now, ..Sample::default() };
        if let Some(other) = holder.and_then(|id| self.find(bench.space.pid, id)).and_then(|id| self.all.get_mut(&id)) {
            let seen = other.thread.glance();
            return other.sample(seen, Sample { holds_lock: true, ..sample }, bench);
        }
        // A loader's thread has been idle until now, or is new.
        self.count(bench.space.pid);
        for id in self.busiest(|other| other.lately) {
            if let Some(other) = self.all.get_mut(&id)
                && other.thread.glance() == Seen::Running
            {
                other.sample(Seen::Running, sample, bench);
            }
        }
    }
}

impl Member {
    fn sample(&mut self, seen: Seen, sample: Sample, bench: &mut Bench) {
        // A thread may name itself at any time, so the name is not kept.
        if let Some(thread) = bench.table.thread(self.thread.text("comm").trim_end()).filter(|_| seen != Seen::Nothing)
        {
            self.thread.sample(seen, Sample { thread, ..sample }, bench);
        }
    }
}
