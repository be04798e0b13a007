//! A long game, for the size of its capture and for `scripts/bench-capture`.

use std::io::{Seek, Write};

use fastrand::Rng;

use super::Recording;
use super::simulator::{Event, Game, Renderer, Scene};

/// At 60 fps, with 200 programs in every frame, a new scene every five minutes and a hitch every 20 s.
fn record(minutes: u64, out: impl Write + Seek) {
    let (random, frames) = (&mut Rng::with_seed(1), 3_600 * minutes);
    let scene = |first: u64| {
        Scene::random(random, (frames - first).min(18_000), [6.0, 28.0][first as usize / 18_000 % 2], 0, 200)
    };
    let (scenes, events) = (
        (0..frames).step_by(18_000).map(scene).collect(),
        (1..frames / 1_200).map(|at| (1_200 * at, Event::Cpu(90.0))),
    );
    let renderer = Renderer::Gpu { queue: 2, vsync_ms: Some(1e3 / 60.0) };
    let game = Game { seed: 1, renderer, every: 32, noise: 0.05, drift: 0.1, scenes, events: events.collect() };
    let (mut recording, mut extra) = (Recording::new(out, Default::default()), [0; 200]);
    game.play(&mut |mut made, _| {
        // As things come into view and leave it, a tenth of the counts change in each frame.
        (0..20).for_each(|_| extra[random.usize(..200)] = random.u32(..4));
        made.work.iter_mut().zip(extra).for_each(|(work, extra)| work.calls += extra);
        recording.play(&made);
    });
    recording.finish();
}

#[test]
fn an_hour_with_200_programs_would_fit_in_40_mb() {
    let mut file = std::io::Cursor::new(Vec::new());
    record(1, &mut file);
    assert!(60 * file.get_ref().len() <= 40_000_000, "{} bytes a minute", file.get_ref().len());
}

#[test]
#[ignore = "scripts/bench-capture runs it"]
fn write_a_long_capture() {
    let variable = |name| std::env::var(name).unwrap();
    record(variable("MINUTES").parse().unwrap(), std::fs::File::create(variable("CAPTURE")).unwrap());
}
