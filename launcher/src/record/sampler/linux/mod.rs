//! One thread looks at the game's threads and unwinds their stacks, and another names what is new in them.
//!
//! A blocked thread is read through `/proc`, and never disturbed. A running one is sampled by perf where that is allowed,
//! and is otherwise stopped for a moment with ptrace. `target` decides when to look, and at which thread.

mod namer;
mod perf;
mod ptrace;
mod space;
mod table;
mod target;
mod thread;
mod transfer;
mod usage;

use std::collections::BTreeSet;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use fips_shim::wire::Nanos;
use fips_shim::wire::ring::Watch;

use self::namer::Namer;
use self::table::{News, Table};
use self::target::Target;
use self::usage::Account;
use crate::capture::stacks::HELD;
use crate::capture::{Entry, Source};
use crate::record::inject::Child;
use crate::record::rings::Rings;

/// Each costs as much as the first.
const MAX_PROCESSES: usize = 8;

enum Order {
    Follow(Source, u32, Watch),
    Forget(Source),
    Pause(bool),
}

pub struct Sampler {
    orders: Sender<Order>,
    news: Arc<Mutex<News>>,
    namer: Namer,
    followed: BTreeSet<Source>,
    is_paused: bool,
    account: Account,
}

fn lock(news: &Mutex<News>) -> MutexGuard<'_, News> {
    news.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Sampler {
    /// Its thread keeps the caller's priority: a sample that comes late is of the wrong moment.
    pub fn start(origin: Nanos) -> Option<Self> {
        let ((orders, inbox), news) = (channel(), Arc::<Mutex<News>>::default());
        let outbox = news.clone();
        ptrace::silence_stops();
        // It is never waited for, since it may itself be waiting for a thread that the kernel holds.
        std::thread::Builder::new().name("sampler".into()).spawn(move || serve(&inbox, &outbox)).ok()?;
        Some(Self {
            orders,
            news,
            namer: Namer::start()?,
            followed: BTreeSet::new(),
            is_paused: false,
            account: Account::new(origin),
        })
    }

    /// Samples the processes that have rings, if they descend from `child`, and no others.
    pub fn follow(&mut self, rings: &Rings, child: &Child, is_paused: bool) {
        let order = |order| drop(self.orders.send(order));
        let ended = self.followed.extract_if(.., |source| rings.live().all(|ring| ring.0 != *source));
        ended.map(Order::Forget).for_each(order);
        for (source, id, reader) in rings.live() {
            if self.followed.len() < MAX_PROCESSES
                && self.followed.insert(source)
                && let Some((pid, watch)) = child.renderer_known_as(id).zip(reader.watch().ok())
            {
                order(Order::Follow(source, pid, watch));
            }
        }
        if std::mem::replace(&mut self.is_paused, is_paused) != is_paused {
            order(Order::Pause(is_paused));
        }
    }

    /// Hands on what is new. Samples must reach the capture no later than their frames.
    pub fn drain(&mut self, take: &mut dyn FnMut(Entry)) {
        let News { mut definitions, binaries, samples, held } = std::mem::take(&mut *lock(&self.news));
        self.account.note(held);
        self.namer.ask(binaries, &definitions.addresses);
        definitions.names = self.namer.answers();
        if definitions != Default::default() {
            take(Entry::Definitions(definitions));
        }
        samples.into_iter().for_each(|(source, samples)| take(Entry::Samples(source, samples)));
    }

    /// Hands on the last names, which take a while in a game with much debug information.
    pub fn finish(mut self, take: &mut dyn FnMut(Entry)) {
        self.drain(take);
        drop(self.orders);
        take(Entry::Attachment { name: HELD, bytes: serde_json::json!(self.account.close()).to_string().as_bytes() });
        self.namer.finish().into_iter().for_each(|definitions| take(Entry::Definitions(definitions)));
    }
}

fn serve(inbox: &Receiver<Order>, outbox: &Mutex<News>) {
    thread::wake_promptly();
    let (mut targets, mut table, mut is_paused) = (Vec::<Target>::new(), Table::default(), false);
    loop {
        let due = targets.iter().map(Target::due).min().filter(|_| !is_paused);
        match inbox.recv_timeout(due.map_or(Duration::MAX, |due| Duration::from_nanos((due - Nanos::now()).0))) {
            Ok(Order::Follow(source, pid, watch)) => targets.push(Target::new(source, pid, watch)),
            Ok(Order::Forget(source)) => targets.retain(|target| target.source != source),
            Ok(Order::Pause(pause)) => {
                is_paused = pause;
                targets.iter_mut().for_each(Target::forget_threads);
            }
            Err(RecvTimeoutError::Timeout) => {
                for target in targets.iter_mut().filter(|target| target.due() <= Nanos::now()) {
                    let samples = target.tick(&mut table);
                    table.hand_over(target.source, samples, &mut lock(outbox));
                }
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
