//! The clocks. Each measures one interval of GPU work, and checks what the driver says of it.
//!
//! The CPU clock is the fence clock, read from the thread's CPU time. It has a name of its own only in records.

use super::queries::{Queries, Query};
use crate::core::calibration::{Calibration, Pair};
use crate::gl::api::Gl;
use crate::gl::drivers::Driver;
use crate::sink::Sink;
use crate::wire::{FrameKey, Loss, Method, Nanos};

/// How far the two clocks may disagree without the sample being wrong.
const SLACK: Nanos = Nanos::from_millis(1);
/// A longer gap between two spans is no cost of their timestamps.
const MAX_STAMP_COST: Nanos = Nanos::from_micros(5);

pub struct Clock {
    pub method: Method,
    mask: u64,
    calibration: Option<Calibration>,
    /// What finishing costs when there is no work to wait for.
    empty_fence: Nanos,
    /// `Some` under the CPU clock.
    cpu: Option<CpuTime>,
}

#[derive(Clone, Copy)]
struct CpuTime {
    call_began: Nanos,
    /// Reading it is a system call, and every interval holds one.
    reading: Nanos,
}

impl CpuTime {
    fn new() -> Self {
        let reading = |_| {
            let start = Nanos::thread_time();
            Nanos::thread_time() - start
        };
        Self { call_began: Nanos::ZERO, reading: (0..16).map(reading).min().unwrap_or_default() }
    }
}

pub enum Running {
    /// The time spent inside the game's calls so far. What the game does between them is not the GPU's.
    Fence(Nanos),
    Timestamp(Query),
    Elapsed(Query),
    Lost(Loss),
    /// Its time would cost a fence, and serve nothing.
    Unneeded,
}

pub enum Stopped {
    Fence(Interval),
    Timestamps([Query; 2], Option<Calibration>),
    Elapsed(Query),
    Lost(Loss),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// `None` if the clock cannot say.
    pub start: Option<Nanos>,
    pub duration: Nanos,
    /// The part of it that was spent in a fence.
    pub wait: Option<Nanos>,
}

/// What a timestamp itself takes on the GPU. A span holds one, and so does the gap to the next while the GPU is busy.
#[derive(Default)]
pub struct StampCost {
    frame: FrameKey,
    /// The least gap in that frame, and in the timed one before. Older ones may be from another clock rate.
    least: [Option<Nanos>; 2],
}

impl StampCost {
    pub fn note_gap(&mut self, frame: FrameKey, gap: Nanos) {
        if gap <= MAX_STAMP_COST {
            let is_new = std::mem::replace(&mut self.frame, frame) != frame;
            self.least = match self.least {
                [last, _] if is_new => [Some(gap), last],
                [least, last] => [Some(least.map_or(gap, |least| least.min(gap))), last],
            };
        }
    }

    pub fn get(&self) -> Nanos {
        self.least.into_iter().flatten().min().unwrap_or_default()
    }
}

impl Stopped {
    pub fn queries(&self) -> impl Iterator<Item = Query> + use<> {
        let queries = match *self {
            Self::Timestamps(stamps, _) => stamps.map(Some),
            Self::Elapsed(query) => [Some(query), None],
            Self::Fence(_) | Self::Lost(_) => [None; 2],
        };
        queries.into_iter().flatten()
    }
}

impl Clock {
    pub fn new(sink: &Sink, gl: &Gl, driver: &Driver) -> Self {
        // A driver may offer the extension and yet have no bits, as macOS does for timestamps.
        let bits = |method| match method {
            Method::Timestamp if gl.support.timestamps && !cfg!(target_os = "macos") => {
                gl.query_target(glow::TIMESTAMP, glow::QUERY_COUNTER_BITS)
            }
            Method::Elapsed if gl.support.elapsed => gl.query_target(glow::TIME_ELAPSED, glow::QUERY_COUNTER_BITS),
            Method::Fence => 64,
            Method::Cpu if driver.stays_on_one_thread() => 64,
            _ => 0,
        };
        let asked = sink.settings.clock;
        let method =
            asked.iter().chain(driver.clocks).copied().find(|&method| bits(method) > 0).unwrap_or(Method::Fence);
        let renderer = &gl.renderer;
        match asked {
            Some(asked) if asked != method => {
                sink.warn(&format!(
                    "{renderer} has no {} clock in this context, so {} was used",
                    asked.name(),
                    method.name()
                ));
            }
            Some(_) if !driver.is_true(method) => {
                sink.warn(&format!(
                    "the {} clock is known to be wrong on {renderer}; leave out --clock",
                    method.name()
                ));
            }
            _ => {}
        }
        let mask = u64::MAX >> (64 - bits(method).min(driver.timer_bits).clamp(1, 64));
        let cpu = (method == Method::Cpu).then(CpuTime::new);
        let method = if method.is_fenced() { Method::Fence } else { method };
        Self { method, mask, calibration: None, empty_fence: Nanos(u64::MAX), cpu }
    }

    /// What records call a span that was timed by `method`.
    pub fn name_of(&self, method: Method) -> Method {
        if self.cpu.is_some() { Method::Cpu } else { method }
    }

    /// Call it just before the game's call.
    #[inline]
    pub fn begin_call(&mut self) {
        if let Some(cpu) = &mut self.cpu {
            cpu.call_began = Nanos::thread_time();
        }
    }

    /// What the call has cost since [`Self::begin_call`], given the time that has passed.
    #[inline]
    pub fn call_took(&self, passed: Nanos) -> Nanos {
        self.cpu.map_or(passed, |cpu| Nanos::thread_time() - cpu.call_began - cpu.reading)
    }

    /// Times work that is over when it returns.
    pub fn time(&self, work: impl FnOnce()) -> Nanos {
        let now = if self.cpu.is_some() { Nanos::thread_time } else { Nanos::now };
        let start = now();
        work();
        now() - start - self.cpu.map_or(Nanos::ZERO, |cpu| cpu.reading)
    }

    /// Call it between frames, so that all of one frame's spans are placed alike.
    pub fn keep_calibrated(&mut self, gl: &Gl) {
        let is_stale = || !self.calibration.is_some_and(|calibration| calibration.reaches(Nanos::now()));
        if self.method == Method::Timestamp && gl.support.reads_gpu_clock && is_stale() {
            // The first read may wait for a threaded driver.
            gl.integer64(glow::TIMESTAMP);
            let pair = Pair { host: Nanos::now(), ticks: gl.integer64(glow::TIMESTAMP) };
            if self.calibration.is_none() || Nanos::now() - pair.host < SLACK {
                self.calibration = Some(Calibration::of_known_rate(pair, 1.0, self.mask));
            }
        }
    }

    pub fn start(&mut self, gl: &Gl, queries: &mut Queries, method: Method) -> Running {
        match method {
            Method::Timestamp => stamp(gl, queries).map_or(Running::Lost(Loss::PoolFull), Running::Timestamp),
            Method::Elapsed => {
                queries.begin(gl, glow::TIME_ELAPSED).map_or(Running::Lost(Loss::PoolFull), Running::Elapsed)
            }
            _ => {
                // Earlier work must not be charged to this. Usually there is none, which shows the fence's own cost.
                self.empty_fence = self.empty_fence.min(self.time(|| gl.finish()));
                Running::Fence(Nanos::ZERO)
            }
        }
    }

    pub fn stop(&self, gl: &Gl, queries: &mut Queries, running: Running) -> Stopped {
        match running {
            Running::Fence(in_calls) => {
                // The least cost seen so far may have included work, until a few fences have been empty.
                let wait = self.time(|| gl.finish()) - self.empty_fence.min(super::EMPTY_FENCE);
                let duration = in_calls + wait;
                // With no threads there is no wait: the fence does the work itself.
                let wait = self.cpu.is_none().then_some(wait);
                Stopped::Fence(Interval { start: Some(Nanos::now() - duration), duration, wait })
            }
            Running::Timestamp(start) => {
                stamp(gl, queries).map(|end| Stopped::Timestamps([start, end], self.calibration)).unwrap_or_else(|| {
                    queries.give_back(start);
                    Stopped::Lost(Loss::PoolFull)
                })
            }
            Running::Elapsed(query) => {
                gl.end_query(glow::TIME_ELAPSED);
                Stopped::Elapsed(query)
            }
            Running::Lost(loss) => Stopped::Lost(loss),
            Running::Unneeded => Stopped::Fence(Interval { start: None, duration: Nanos::ZERO, wait: None }),
        }
    }

    /// The result must be ready. `issued` is when the interval was started.
    pub fn read(&self, gl: &Gl, queries: &mut Queries, stopped: Stopped, issued: Nanos) -> Result<Interval, Loss> {
        match stopped {
            Stopped::Fence(interval) => Ok(interval),
            Stopped::Timestamps(stamps, calibration) => {
                between(stamps.map(|query| queries.read(gl, query)), self.mask, calibration, (issued, Nanos::now()))
            }
            Stopped::Elapsed(query) => {
                let duration = possible(queries.read(gl, query), (issued, Nanos::now()))?;
                Ok(Interval { start: None, duration, wait: None })
            }
            Stopped::Lost(loss) => Err(loss),
        }
    }
}

fn stamp(gl: &Gl, queries: &mut Queries) -> Option<Query> {
    queries.take(gl, glow::TIMESTAMP).inspect(|query| gl.query_counter(query.name, glow::TIMESTAMP))
}

/// Work cannot have taken longer than passed between issuing it and reading its result.
fn possible(nanos: u64, (issued, read): (Nanos, Nanos)) -> Result<Nanos, Loss> {
    let passed = read - issued;
    Some(Nanos(nanos)).filter(|&duration| duration <= passed + Nanos(passed.0 / 64) + SLACK).ok_or(Loss::Impossible)
}

fn between(
    [start, end]: [u64; 2],
    mask: u64,
    calibration: Option<Calibration>,
    (issued, read): (Nanos, Nanos),
) -> Result<Interval, Loss> {
    if start == 0 && end == 0 {
        return Err(Loss::Impossible);
    }
    // An end before its start comes out enormous.
    let duration = possible(end.wrapping_sub(start) & mask, (issued, read))?;
    let start = calibration.and_then(|calibration| calibration.host_time(start));
    let drift = Nanos::from_millis(20);
    Ok(Interval { start: start.filter(|start| (issued - drift..=read + drift).contains(start)), duration, wait: None })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SECOND: u64 = 1_000_000_000;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_span_survives_the_counter_wrapping(bits in 36..=64u32, before_wrap in 1..10 * SECOND, wait in 0..SECOND, duration in 1..6 * SECOND) {
            let mask = u64::MAX >> (64 - bits);
            let pair = Pair { host: Nanos(50 * SECOND), ticks: mask - before_wrap };
            let stamps = [wait, wait + duration].map(|later| pair.ticks.wrapping_add(later) & mask);
            let window = (pair.host, pair.host + Nanos(wait + duration));
            let expected = Interval { start: Some(pair.host + Nanos(wait)), duration: Nanos(duration), wait: None };
            prop_assert_eq!(between(stamps, mask, Some(Calibration::of_known_rate(pair, 1.0, mask)), window), Ok(expected));
        }

        #[test]
        fn an_end_before_its_start_is_dropped(bits in 36..=64u32, start in SECOND..1 << 35, back in 1..SECOND) {
            let window = (Nanos(SECOND), Nanos(2 * SECOND));
            prop_assert_eq!(between([start, start - back], u64::MAX >> (64 - bits), None, window), Err(Loss::Impossible));
        }
    }
}
