//! Made-up courses of memory, of which it is known whether they leak.

use super::rows::Memory;
use crate::analysis::Selection;
use crate::analysis::rows::Report;
use crate::analysis::tests::{Made, analyse, drawing, frame, program, record, run, work};
use crate::capture::memory::{Changes, Definitions, Group, Kind, Level, total};
use crate::capture::stacks::Name;
use crate::capture::{Entry, Source, Start};

const BYTES: u64 = 65_536;

/// `counts` gives the textures that are alive after a frame, for each of some functions `fN`.
fn play<const N: usize>(frames: u64, scene: impl Fn(u64) -> Made, mut counts: impl FnMut(u64) -> [u64; N]) -> Report {
    let capture = record(Start::default(), |recording| {
        let (label, format, size) = Default::default();
        let group = Group { kind: Kind::Texture, label, format, size, site: 0, is_held: false };
        let groups = Vec::from_iter((0..N as u32).map(|id| (id, Group { site: id + 1, ..group.clone() })));
        let sites = (0..N as u32).map(|id| (id + 1, Name { function: format!("f{id}"), ..Name::default() }));
        recording.add(Entry::Resources(Definitions { groups, sites: sites.collect() }));
        let mut before = [0; N];
        for number in 0..frames {
            let now = counts(number);
            let level = |at: usize| {
                let (made, deleted) = (now[at].saturating_sub(before[at]), before[at].saturating_sub(now[at]));
                Level { group: at as u32, count: now[at], bytes: BYTES * now[at], uploaded: 0, made, deleted }
            };
            let levels = Vec::from_iter((0..N).filter(|&at| now[at] != before[at]).map(level));
            let turnover = BYTES * total(levels.iter().map(|level| level.made + level.deleted));
            let (is_first, total) = (number == 0, Some(BYTES * total(now)));
            recording
                .add(Entry::Memory(Source(0), Changes { is_first, total, turnover, levels, ..Changes::default() }));
            recording.play(&scene(number));
            before = now;
        }
    });
    analyse(capture, &Selection::default())
}

fn steady<const N: usize>(frames: u64, counts: impl FnMut(u64) -> [u64; N]) -> Memory {
    play(frames, |_| drawing(16.0, 1, 8.0), counts).run.memory.unwrap()
}

fn leakers(memory: &Memory) -> Vec<&str> {
    memory.leaks.iter().map(|leak| &*leak.resources.place.function).collect()
}

#[test]
fn a_leak_has_its_exact_rate_beside_a_level_and_things_that_come_and_go() {
    let memory = steady(1_000, |frame| [500, frame + 1, frame % 30]);
    let leak = &memory.leaks[0];
    assert_eq!(leakers(&memory), ["f1"]);
    assert_eq!((leak.count, leak.bytes, leak.bytes_per_frame), (1_000, 1_000 * BYTES, Some(BYTES as f64)));
    assert_eq!(memory.growth_bytes_per_frame, Some(BYTES as f64));
    assert_eq!([memory.bytes, memory.peak_bytes], [1_509 * BYTES, (500 + 990 + 29) * BYTES]);
}

#[test]
fn a_leak_that_is_rare_or_begins_late_or_lies_under_a_collector_is_found() {
    assert_eq!(leakers(&steady(2_000, |frame| [1 + frame / 100])), ["f0"]);
    assert_eq!(leakers(&steady(2_000, |frame| [50 + frame.saturating_sub(1_400)])), ["f0"]);
    assert_eq!(leakers(&steady(2_000, |frame| [frame / 4 + frame % 60])), ["f0"]);
}

#[test]
fn a_cache_that_fills_a_load_and_a_collector_are_no_leak() {
    let courses: [fn(u64) -> u64; 7] = [
        |frame| frame.min(300),
        |frame| frame.min(850),
        |frame| (400.0 * (1.0 - (-(frame as f64) / 150.0).exp())) as u64,
        |frame| if frame < 990 { 10 } else { 900 },
        |frame| frame % 100,
        |frame| frame % 250,
        |frame| 10 + (frame / 50).min(3) * 40,
    ];
    for (index, course) in courses.into_iter().enumerate() {
        let memory = steady(1_000, |frame| [1 + course(frame)]);
        assert_eq!((leakers(&memory), memory.growth_bytes_per_frame), (vec![], Some(0.0)), "course {index}");
    }
}

#[test]
fn things_that_live_for_a_random_time_are_no_leak_and_hide_none() {
    for seed in 0..40 {
        let (mut random, mut ends) = (fastrand::Rng::with_seed(seed), [Vec::new(), Vec::new()]);
        let lifetime = random.u64(5..100);
        let memory = steady(600, |frame| {
            let [first, second] = ends.each_mut().map(|ends| {
                ends.retain(|&end| end > frame);
                ends.extend((0..random.u64(0..4)).map(|_| frame + random.u64(1..2 * lifetime)));
                ends.len() as u64
            });
            [first, second + frame]
        });
        assert_eq!(leakers(&memory), ["f1"], "seed {seed}");
    }
}

#[test]
fn a_level_that_ends_higher_each_time_it_is_loaded_leaks_and_levels_that_differ_do_not() {
    let level = |frame: u64| if frame.is_multiple_of(200) { 1 } else { 300 };
    let memory = steady(1_000, |frame| [level(frame), 7 * (1 + frame / 200)]);
    assert_eq!((leakers(&memory), memory.leaks[0].bytes_per_load), (vec!["f1"], Some(7.0 * BYTES as f64)));
    assert!(steady(1_000, |frame| [level(frame), [7, 30, 12, 20, 45][frame as usize / 200]]).leaks.is_empty());
}

#[test]
fn a_leak_in_a_level_is_found_though_the_menu_then_frees_it() {
    let scene = |number| if number < 600 { drawing(16.0, 1, 8.0) } else { frame(4.0, 1, &[work(program(1), 1.0)]) };
    let report = play(1_200, scene, |frame| [if frame < 600 { 100 + frame } else { 1 }]);
    let memory = report.run.memory.unwrap();
    let phase = &report.phases[memory.leaks[0].phase.unwrap() as usize - 1];
    assert_eq!((leakers(&memory), phase.first_frame + phase.frames, memory.leaks[0].count), (vec!["f0"], 600, 699));
}

#[test]
fn a_short_run_has_no_growth_and_an_old_capture_no_memory() {
    assert_eq!(steady(40, |frame| [frame + 1]).growth_bytes_per_frame, None);
    let old = run(100, |_| drawing(16.0, 1, 8.0));
    assert!(old.run.memory.is_none() && old.memory.is_empty());
}
