//! Looks at one thread.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use fips_shim::wire::Nanos;

use super::space::Space;
use super::table::Table;
use super::{perf, ptrace};
use crate::capture::stacks::{Sample, Stack, State, Way};
use crate::stacks::unwind::Snapshot;

/// With their numbers in a 64-bit and in a 32-bit program: futexes, semaphores and `flock`.
const LOCKS: [&[i64]; 2] = [&[202, 449, 455, 65, 220, 73], &[240, 422, 449, 455, 420, 143]];
/// `nanosleep`, `clock_nanosleep`, and waits for a signal.
const SLEEPS: [&[i64]; 2] = [&[35, 230, 34, 128, 130], &[162, 267, 407, 29, 177, 179, 421]];
/// `select` and `poll` are sleeps when they watch nothing.
const SELECTS: [&[i64]; 2] = [&[23, 270], &[142, 308, 413]];
const POLLS: [&[i64]; 2] = [&[7, 271], &[168, 309, 414]];
const FUTEX: [i64; 2] = [202, 240];
/// Goes on with a call that a stop has interrupted.
const RESTART: [i64; 2] = [219, 0];
/// A sample that perf has not delivered after this many looks has no stack.
const MAX_AWAITED: usize = 256;
/// perf's sample of a thread that is on a core comes sooner than this, even if the sampler has that core for a turn.
const PROMPT: Nanos = Nanos::from_micros(700);
/// What it takes for the sampler to wake on a core and to give that back.
const HANDOVER: Nanos = Nanos::from_micros(80);
/// One that had to wait for a core shows where it waits, and not where it runs. Such a sample counts for this many times
/// less, so that it matters only where there are no others.
pub const QUEUED_DISCOUNT: u64 = 32;

/// What one look needs, and where its samples go.
pub struct Bench<'a> {
    pub space: &'a mut Space,
    pub table: &'a mut Table,
    pub snapshot: &'a mut Snapshot,
    pub samples: Vec<Sample>,
    pub resume: u64,
}

pub struct Thread {
    pub id: u32,
    folder: PathBuf,
    /// `syscall` and `schedstat`, once they have been read.
    files: [Option<File>; 2],
    /// `Some(None)` if it was refused.
    perf: Option<Option<perf::Event>>,
    /// Samples whose stack perf is yet to deliver.
    awaited: Vec<Sample>,
    interrupted_call: Option<u64>,
    /// Its total wait for a core, as last read.
    queued: Nanos,
}

/// A blocked thread, as `/proc` shows it.
#[derive(Clone, Copy, PartialEq)]
pub struct Blocked {
    /// -1 outside a system call.
    call: i64,
    arguments: [u64; 3],
    sp: u64,
    pc: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Seen {
    Running,
    Blocked(Blocked),
    /// It has ended, or fips may not look.
    Nothing,
}

impl Seen {
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_whitespace();
        let call = match words.next()? {
            "running" => return Some(Self::Running),
            number => number.parse().ok()?,
        };
        let numbers = words.map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
        match numbers.collect::<Option<Vec<_>>>()?[..] {
            [a, b, c, _, _, _, sp, pc] => Some(Self::Blocked(Blocked { call, arguments: [a, b, c], sp, pc })),
            [sp, pc] if pc != 0 => Some(Self::Blocked(Blocked { call, arguments: [0; 3], sp, pc })),
            _ => None,
        }
    }
}

impl Blocked {
    /// The id of the thread that holds the `pthread_mutex_t` for which this one waits, if that is what it is.
    pub fn lock_holder(&self, space: &Space) -> Option<u32> {
        const CONTENDED: u64 = 2;
        let [address, operation, expected] = self.arguments;
        let is_plain_wait = operation as i32 & !libc::FUTEX_PRIVATE_FLAG == libc::FUTEX_WAIT;
        (self.call == FUTEX[usize::from(!space.is_64)] && is_plain_wait && expected == CONTENDED).then_some(())?;
        space.read(address.wrapping_add(8), 4).try_into().ok().map(u32::from_ne_bytes).filter(|&id| id != 0)
    }
}

impl Thread {
    pub fn new(pid: u32, id: u32) -> Self {
        let (files, perf, awaited, interrupted_call, queued) = Default::default();
        Self { id, folder: format!("/proc/{pid}/task/{id}").into(), files, perf, awaited, interrupted_call, queued }
    }

    pub fn text(&self, file: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.folder.join(file)).unwrap_or_default()).into_owned()
    }

    fn line<T>(&mut self, index: usize, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        if self.files[index].is_none() {
            self.files[index] = File::open(self.folder.join(["syscall", "schedstat"][index])).ok();
        }
        let mut bytes = [0; 256];
        let length = self.files[index].as_ref()?.read_at(&mut bytes, 0).ok()?;
        parse(str::from_utf8(&bytes[..length]).ok()?)
    }

    /// How long it has run in all, and waited for a core.
    pub fn times(&mut self) -> Option<[Nanos; 2]> {
        let times = self.line(1, |line| {
            let mut numbers = line.split(' ').map(|word| word.parse().ok().map(Nanos));
            Some([numbers.next()??, numbers.next()??])
        });
        times.inspect(|times| self.queued = times[1])
    }

    pub fn glance(&mut self) -> Seen {
        self.line(0, Seen::parse).unwrap_or(Seen::Nothing)
    }

    /// Frees its descriptors until it is next looked at.
    pub fn rest(&mut self) {
        if self.awaited.is_empty() {
            (self.files, self.perf) = Default::default();
        }
    }

    pub fn awaits_stack(&self) -> bool {
        !self.awaited.is_empty()
    }

    /// Takes the stack that perf has been asked for, if it has come.
    pub fn collect(&mut self, bench: &mut Bench) {
        if let Some(Some(event)) = &mut self.perf
            && let Some(taken) = event.take(bench.snapshot)
            && !self.awaited.is_empty()
        {
            // A long system call delays it too.
            let delay = taken - self.awaited[0].at;
            let was_queued = delay > PROMPT && self.newly_queued() > Nanos(delay.0 / 2);
            self.deliver_snapshot(was_queued, bench);
        }
    }

    /// How much longer it has waited for a core since that was last read. A wait is counted when it ends.
    fn newly_queued(&mut self) -> Nanos {
        let before = self.queued;
        self.times().map_or(Nanos::ZERO, |[_, queued]| queued - before)
    }

    fn deliver_snapshot(&mut self, was_queued: bool, bench: &mut Bench) {
        let discounted = self.awaited.iter_mut().filter(|sample| was_queued && sample.thread == 0);
        discounted.for_each(|sample| sample.weight.0 /= QUEUED_DISCOUNT);
        let stack = bench.space.unwind(bench.snapshot, bench.table);
        self.deliver(stack, bench);
    }

    fn deliver(&mut self, stack: Stack, bench: &mut Bench) {
        // Even an idle event adds to each context switch, and a driver's threads can have hundreds in a frame. The
        // frame's thread keeps its own, since the first event to be opened takes milliseconds.
        if self.awaited.iter().any(|sample| sample.thread != 0) {
            self.perf.take_if(|event| event.is_some());
        }
        bench.samples.extend(self.awaited.drain(..).map(|sample| Sample { stack, ..sample }));
    }

    /// Fills in the state and the stack of `sample`. `seen` is from a glance just now.
    pub fn sample(&mut self, seen: Seen, sample: Sample, bench: &mut Bench) -> State {
        self.collect(bench);
        let Seen::Blocked(blocked) = seen else {
            self.sample_running(sample, bench);
            return State::Running;
        };
        (bench.snapshot.pc, bench.snapshot.sp, bench.snapshot.fp) = (blocked.pc, blocked.sp, None);
        bench.space.copy_stack(bench.snapshot);
        // If it has woken meanwhile, the copy may be of two stacks.
        let stack =
            if self.glance() == seen { bench.space.unwind(bench.snapshot, bench.table) } else { Stack::default() };
        // What was seen running has got no further than into this call.
        self.deliver(stack, bench);
        let state = self.state(&blocked, bench.space.is_64);
        bench.samples.push(Sample { state, stack, ..sample });
        state
    }

    fn sample_running(&mut self, sample: Sample, bench: &mut Bench) {
        if let Some(event) = self.perf.get_or_insert_with(|| perf::Event::open(self.id).ok()) {
            event.arm();
            bench.table.note_way(Way::Perf);
            self.awaited.push(sample);
            if sample.thread != 0 {
                event.wait();
                self.collect(bench);
            }
            if self.awaited.len() >= MAX_AWAITED {
                self.deliver(Stack::default(), bench);
            }
            return;
        }
        self.times();
        let asked = Nanos::now();
        // Opening an event can take long enough for the thread to have blocked.
        let taken =
            (self.glance() == Seen::Running).then(|| ptrace::take(self.id, bench.space, bench.resume, bench.snapshot));
        if sample.thread == 0 {
            bench.table.note_hold(Nanos::now() - asked);
        }
        self.awaited.push(sample);
        match taken {
            Some(Ok(call)) => {
                bench.table.note_way(Way::Ptrace);
                let is_restart = call == Some(RESTART[usize::from(!bench.space.is_64)] as u64);
                self.interrupted_call = if is_restart { self.interrupted_call } else { call };
                // The sampler may have taken its core, but only since it woke.
                let was_queued = self.newly_queued() > (asked - sample.at) + HANDOVER;
                return self.deliver_snapshot(was_queued, bench);
            }
            Some(Err(_)) => bench.table.note_way(Way::Refused),
            None => {}
        }
        self.deliver(Stack::default(), bench);
    }

    fn state(&self, blocked: &Blocked, is_64: bool) -> State {
        let abi = usize::from(!is_64);
        let call =
            self.interrupted_call.filter(|_| blocked.call == RESTART[abi]).map_or(blocked.call, |call| call as i64);
        let is = |calls: [&[i64]; 2]| calls[abi].contains(&call);
        let is_stopped = || self.text("stat").rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with(['T', 't']));
        match blocked.arguments.map(|argument| argument as u32) {
            _ if is(LOCKS) => State::Lock,
            _ if is(SLEEPS) => State::Sleep,
            [0, ..] if is(SELECTS) => State::Sleep,
            [_, 0, _] if is(POLLS) => State::Sleep,
            _ if call < 0 && is_stopped() => State::Stopped,
            // Outside a call, it waits for a page.
            _ => State::Io,
        }
    }
}

/// Asks for the shortest time slice, with which a thread that wakes takes a busy core at once. Linux before 6.12 ignores it.
pub fn wake_promptly() {
    // SAFETY: all zeroes is a valid `sched_attr`, and both calls are told its size and act on this thread alone.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        if libc::syscall(libc::SYS_sched_getattr, 0, &mut attributes, size_of::<libc::sched_attr>(), 0) == 0 {
            attributes.sched_runtime = 100_000;
            libc::syscall(libc::SYS_sched_setattr, 0, &attributes, 0);
        }
    }
}
