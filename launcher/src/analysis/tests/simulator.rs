//! A seeded game on a GPU with a queue, or on a software renderer, and the truth about it.

use std::collections::{BTreeMap, VecDeque};

use fastrand::Rng;
use fips_shim::wire::{Builtin, ProgramKey, Role};

use super::{Made, Work, frame, nanos, program, work};

/// How many frames the shim takes to see that the frame time has changed.
const SHIFT_FRAMES: u64 = 5;

#[derive(Clone, Copy, Debug)]
pub enum Renderer {
    /// The game may be `queue` frames ahead of it. With vsync, frames are shown at this period.
    Gpu { queue: usize, vsync_ms: Option<f64> },
    /// It takes turns with the game, and timing adds this much to each span.
    Software { span_ms: f64 },
}

#[derive(Clone)]
pub struct Scene {
    pub frames: u64,
    pub cpu_ms: f64,
    /// Each with the number of frames from one use to the next.
    pub work: Vec<(Work, u64)>,
}

/// Each with its milliseconds.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    Cpu(f64),
    Compile(f64),
    Gpu(f64),
    Upload(f64),
    Sync(f64),
    Present(f64),
    Pause(f64),
}

#[derive(Clone)]
pub struct Game {
    pub seed: u64,
    pub renderer: Renderer,
    /// One frame in this many is timed, once the blocks have grown.
    pub every: u32,
    /// The standard deviation of each time from frame to frame, and how far the work drifts as the camera moves.
    pub noise: f64,
    pub drift: f64,
    pub scenes: Vec<Scene>,
    pub events: BTreeMap<u64, Event>,
}

fn between(random: &mut Rng, low: f64, high: f64) -> f64 {
    low * (high / low).powf(random.f64())
}

fn scatter(random: &mut Rng, deviation: f64) -> f64 {
    (deviation * (0..3).map(|_| 2.0 * random.f64() - 1.0).sum::<f64>()).exp()
}

impl Scene {
    /// Frames of about `ms`, with `count` programs from `first` on.
    pub fn random(random: &mut Rng, frames: u64, ms: f64, first: u32, count: u32) -> Self {
        let shares = Vec::from_iter((0..count).map(|_| between(random, 1.0, 20.0)));
        let gpu_ms = ms * if random.bool() { 1.0 } else { between(random, 0.3, 0.8) };
        let work = |(number, share): (u32, &f64)| {
            let ms = gpu_ms * share / shares.iter().sum::<f64>();
            (Work { calls: random.u32(1..12), ..work(program(number), ms) }, 1)
        };
        let work = (first..).zip(&shares).map(work).collect();
        Self { frames, cpu_ms: if gpu_ms < ms { ms } else { 0.3 * ms }, work }
    }

    pub fn gpu_ms(&self) -> f64 {
        self.work.iter().map(|(work, period)| work.ms / *period as f64).sum()
    }
}

impl Game {
    /// One steady scene of at least three seconds, at 25 to 200 fps.
    pub fn random(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let renderer = match random.u8(..4) {
            0 => Renderer::Software { span_ms: between(random, 0.01, 0.08) },
            kind => Renderer::Gpu { queue: random.usize(1..=2), vsync_ms: (kind == 1).then_some(1e3 / 60.0) },
        };
        let ms = if matches!(renderer, Renderer::Gpu { vsync_ms: Some(_), .. }) {
            between(random, 3.0, 9.0)
        } else {
            between(random, 5.0, 40.0)
        };
        let count = random.u32(2..6);
        let scenes = vec![Scene::random(random, 600, ms, 0, count)];
        let (noise, drift) = (between(random, 0.01, 0.12), between(random, 0.01, 0.2));
        Self { seed, renderer, every: random.u32(8..48), noise, drift, scenes, events: BTreeMap::new() }
    }

    /// The usual length of a scene's frames.
    pub fn frame_ms(&self, scene: &Scene) -> f64 {
        match self.renderer {
            Renderer::Gpu { vsync_ms, .. } => scene.gpu_ms().max(scene.cpu_ms).max(vsync_ms.unwrap_or(0.0)),
            Renderer::Software { .. } => scene.gpu_ms() + scene.cpu_ms,
        }
    }

    /// Hands over each frame, with what its work truly took.
    pub fn play(&self, each: &mut dyn FnMut(Made, &[Work])) {
        let (random, mut machine) = (&mut Rng::with_seed(!self.seed), Machine::default());
        let (mut sampler, mut number, turn) = (Sampler::default(), 0, 7.0 * random.f64());
        let mut uses = BTreeMap::<ProgramKey, u32>::new();
        for scene in &self.scenes {
            for position in 0..scene.frames {
                if position == SHIFT_FRAMES && number > position {
                    sampler = Sampler { block: 1, position: 1, chosen: 0 };
                }
                let view = 1.0 + self.drift * (turn + number as f64 / 90.0).sin();
                let due = scene.work.iter().filter(|(_, period)| number % period == 0);
                let mut work = Vec::from_iter(
                    due.map(|(work, _)| Work { ms: work.ms * view * scatter(random, self.noise), ..*work }),
                );
                let mut made = frame(0.0, sampler.weight(self.every, random), &[]);
                let (mut cpu_ms, mut present_ms) = (scene.cpu_ms * view * scatter(random, self.noise), 0.0);
                match self.events.get(&number) {
                    Some(&Event::Cpu(ms) | &Event::Pause(ms)) => cpu_ms += ms,
                    Some(&Event::Compile(ms)) => (cpu_ms, made.compile_ms) = (cpu_ms + ms, ms),
                    Some(&Event::Gpu(ms)) => work[0].ms += ms,
                    Some(&Event::Upload(ms)) => work.push(super::work(Builtin::TextureUpload.key(), ms)),
                    Some(&Event::Sync(ms)) => (cpu_ms, made.end.waited) = (cpu_ms + ms, nanos(ms)),
                    Some(&Event::Present(ms)) => present_ms = ms,
                    None => {}
                }
                // The shim times a program in its first few frames, whether or not they were chosen.
                for work in &work {
                    let count = uses.entry(work.program).or_default();
                    (*count, made.is_watched) = (*count + 1, made.is_watched || *count < 4);
                }
                made.work = work.clone();
                machine.run(self.renderer, &mut made, cpu_ms, present_ms);
                let is_asleep = matches!(self.events.get(&number), Some(Event::Pause(_)));
                made.end.cpu = (made.ms >= 50.0).then(|| nanos(if is_asleep { scene.cpu_ms } else { cpu_ms }));
                each(made, &work);
                number += 1;
            }
        }
    }

    pub fn capture(&self) -> Vec<u8> {
        super::record(Default::default(), |recording| self.play(&mut |made, _| recording.play(&made)))
    }
}

/// Blocks that double up to their full length, with one frame of each timed.
#[derive(Default)]
struct Sampler {
    block: u32,
    position: u32,
    chosen: u32,
}

impl Sampler {
    fn weight(&mut self, every: u32, random: &mut Rng) -> u32 {
        if self.position == self.block {
            let block = (2 * self.block).clamp(1, every);
            *self = Self { block, position: 0, chosen: random.u32(..block) };
        }
        self.position += 1;
        if self.position - 1 == self.chosen { self.block } else { 0 }
    }
}

/// Its times are in milliseconds since the start.
#[derive(Default)]
struct Machine {
    now: f64,
    gpu_free: f64,
    /// When each frame in the queue is shown.
    shown: VecDeque<f64>,
    /// For how many more frames a timed one is in flight.
    trailing: u32,
}

impl Machine {
    fn run(&mut self, renderer: Renderer, made: &mut Made, cpu_ms: f64, present_ms: f64) {
        let (start, is_timed) = (self.now, made.end.role.is_timed() || made.is_watched);
        let submitted = start + cpu_ms;
        self.now = match renderer {
            Renderer::Software { span_ms } => {
                made.work.iter_mut().filter(|_| is_timed).for_each(|work| {
                    (work.spans, work.ms) = (work.calls, work.ms + span_ms * f64::from(work.calls));
                });
                (made.is_software, made.lag_ms) = (true, cpu_ms);
                submitted + made.work.iter().map(|work| work.ms).sum::<f64>() + present_ms
            }
            Renderer::Gpu { queue, vsync_ms } => {
                let begun = self.gpu_free.max(submitted);
                (made.lag_ms, self.gpu_free) =
                    (begun - start, begun + made.work.iter().map(|work| work.ms).sum::<f64>());
                let last = self.shown.back().copied().unwrap_or(0.0);
                let refresh = |period: f64| ((self.gpu_free / period).ceil() * period).max(last + period);
                self.shown.push_back(vsync_ms.map_or(self.gpu_free, refresh));
                let free = (self.shown.len() > queue).then(|| self.shown.pop_front()).flatten();
                if made.end.role == Role::Counted && self.trailing > 0 {
                    made.end.role = Role::Trailing;
                }
                self.trailing = if made.end.role.is_timed() { 3 } else { self.trailing.saturating_sub(1) };
                let end = free.unwrap_or(0.0).max(submitted) + present_ms;
                made.end.present = Some(nanos(end - submitted));
                end
            }
        };
        made.end.present.get_or_insert(nanos(present_ms));
        made.ms = self.now - start;
    }
}
