//! How often the analysis is right, over many simulated games.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::simulator::{Event, Game, Renderer, Scene};
use super::{Work, analyse, program, record, row, work};
use crate::analysis::Selection;
use crate::analysis::rows::{HitchCause, PhaseKind, PhaseRow, Report};

const RUNS: u64 = 1_000;
/// A queue shows the GPU's delay in a later frame.
const MAX_LAG: u64 = 3;

fn report(game: &Game) -> Report {
    analyse(game.capture(), &Selection::default())
}

fn play(report: &Report) -> Vec<&PhaseRow> {
    report.phases.iter().filter(|phase| phase.kind == PhaseKind::Play).collect()
}

#[test]
fn a_steady_game_has_one_phase_and_no_hitch_and_its_intervals_hold_the_truth() {
    let (mut wrong, mut held, mut rates) = (Vec::new(), [[0, 0]; 2], 0);
    for game in (0..RUNS).map(Game::random) {
        let mut truths = Vec::new();
        let bytes = record(Default::default(), |recording| {
            game.play(&mut |made, truth| (recording.play(&made), truths.push(truth.to_vec())).0);
        });
        let report = analyse(bytes, &Selection::default());
        let phases = play(&report);
        wrong.extend((phases.len() != 1 || !report.hitches.is_empty()).then_some(game.seed));
        let frames = &truths[phases[0].first_frame as usize..];
        let held = &mut held[usize::from(matches!(game.renderer, Renderer::Software { .. }))];
        for number in 0..game.scenes[0].work.len() {
            let truth = frames.iter().map(|frame| frame[number].ms).sum::<f64>() / frames.len() as f64;
            let found = row(&report, &format!("p{number}"));
            let (ms, error) = (found.gpu_ms_per_frame.unwrap(), found.error_pct.unwrap());
            *held = [held[0] + u32::from((ms - truth).abs() <= ms * error / 100.0), held[1] + 1];
        }
        let most = 1.05 + game.drift / 3.0 + game.noise / 2.0;
        rates += u64::from(
            (1.0 / most..most).contains(&(report.run.frame_ms.unwrap().mean / game.frame_ms(&game.scenes[0]))),
        );
    }
    println!("false hitch or phase: {wrong:?}; intervals held on GPUs, and in software: {held:?}; rates: {rates}");
    assert!(wrong.len() as u64 <= RUNS / 100, "{wrong:?}");
    assert!(held.iter().all(|[held, all]| 100 * held >= 94 * all), "{held:?}");
    assert!(rates >= RUNS * 99 / 100, "{rates}");
}

#[test]
fn planted_hitches_are_listed_whether_or_not_their_frames_were_timed() {
    let (mut planted, mut missed, mut extra, mut causes) = (0, Vec::new(), 0, [0; 3]);
    for mut game in (RUNS..2 * RUNS).map(Game::random) {
        let (random, usual) = (&mut Rng::with_seed(game.seed), game.frame_ms(&game.scenes[0]));
        // What a full queue hides reaches no player.
        let hidden = if let Renderer::Gpu { queue, .. } = game.renderer { queue as f64 + 1.0 } else { 0.0 };
        for slot in 1..=random.u64(1..10) {
            let kinds = [Event::Cpu, Event::Compile, Event::Gpu, Event::Upload, Event::Sync, Event::Present];
            let ms = usual * (hidden + 2.0 + 10.0 * random.f64().powi(2));
            game.events.insert(55 * slot + random.u64(..40), kinds[random.usize(..kinds.len())](ms));
        }
        let report = report(&game);
        let is_of = |frame: u64, listed: u64| (frame..=frame + MAX_LAG).contains(&listed);
        for (&frame, event) in &game.events {
            planted += 1;
            let Some(hitch) = report.hitches.iter().find(|hitch| is_of(frame, hitch.frame)) else {
                missed.push((game.seed, frame));
                continue;
            };
            let is_right = match (event, hitch.cause) {
                (_, HitchCause::Unknown) => None,
                (Event::Compile(_), cause) => Some(cause == HitchCause::Compile),
                (Event::Sync(_), cause) => Some(cause == HitchCause::Sync),
                (Event::Present(_), cause) => Some(cause == HitchCause::Present),
                // Untimed, the GPU's work shows only as a wait in the present call.
                (Event::Gpu(_), cause) => Some(matches!(cause, HitchCause::Gpu | HitchCause::Present)),
                (Event::Upload(_), cause) => Some(matches!(cause, HitchCause::Upload | HitchCause::Present)),
                (Event::Cpu(_) | Event::Pause(_), _) => Some(false),
            };
            causes[is_right.map_or(2, usize::from)] += 1;
        }
        extra +=
            report.hitches.iter().filter(|hitch| !game.events.keys().any(|&frame| is_of(frame, hitch.frame))).count();
    }
    println!(
        "{} of {planted} missed: {missed:?}; {extra} extra; causes wrong, right and unknown: {causes:?}",
        missed.len()
    );
    assert!(100 * missed.len() <= planted && 100 * extra <= planted && 100 * causes[0] <= planted);
}

#[test]
fn scenes_are_cut_within_three_frames_of_their_edges_and_keep_their_own_costs() {
    let (mut edges, mut missed, mut extra, mut costs) = (0, Vec::new(), 0, [0, 0]);
    for mut game in (2 * RUNS..3 * RUNS).map(Game::random) {
        let random = &mut Rng::with_seed(game.seed);
        let first = Scene { frames: random.u64(200..300), ..game.scenes[0].clone() };
        let slower = 2.5 * game.frame_ms(&first) / first.gpu_ms() * (1.0 + random.f64());
        let second = match random.u8(..3) {
            // Only a uniform has changed.
            0 => Scene {
                work: first.work.iter().map(|&(work, _)| (Work { ms: work.ms * slower, ..work }, 1)).collect(),
                ..first
            },
            1 => Scene::random(random, 0, slower * first.gpu_ms(), 10, 3),
            _ => Scene::random(random, 0, first.gpu_ms().max(first.cpu_ms), 10, 3),
        };
        game.scenes = vec![first.clone(), Scene { frames: random.u64(150..250), ..second }, first];
        let report = report(&game);
        let (phases, mut start) = (play(&report), 0);
        for scene in &game.scenes {
            let phase = phases.iter().find(|phase| phase.first_frame.abs_diff(start) <= MAX_LAG);
            edges += usize::from(start > 0);
            missed.extend((start > 0 && phase.is_none()).then_some((game.seed, start)));
            if let Some(phase) = phase {
                let is_near = |ms: f64| (ms / scene.gpu_ms() - 1.0).abs() <= 0.1 + game.drift + game.noise;
                costs = [costs[0] + usize::from(phase.gpu_busy_ms.is_some_and(is_near)), costs[1] + 1];
            }
            start += scene.frames;
        }
        extra += usize::from(phases.len() > game.scenes.len());
    }
    println!("{} of {edges} edges missed: {missed:?}; {extra} runs with more phases; costs {costs:?}", missed.len());
    assert!(20 * missed.len() <= edges && 100 * extra <= RUNS as usize && 100 * costs[0] >= 99 * costs[1]);
}

#[test]
fn rare_work_has_its_true_share_and_makes_no_phase() {
    let mut held = 0;
    for mut game in (0..200).map(Game::random) {
        let ms = 0.3 * game.scenes[0].gpu_ms();
        game.scenes[0].work.push((work(program(9), ms), 10 + game.seed % 50));
        let report = report(&game);
        let (found, truth) = (row(&report, "p9"), ms * (599 / (10 + game.seed % 50)) as f64 / 599.0);
        let ms = found.gpu_ms_per_frame.unwrap();
        held += u32::from((ms - truth).abs() <= ms * found.error_pct.unwrap() / 100.0 && play(&report).len() == 1);
    }
    assert!(held >= 186, "{held} of 200");
}

#[test]
fn a_pause_is_listed_and_changes_neither_the_rate_nor_the_verdict() {
    for game in (0..40).map(|seed| Game { drift: 0.0, ..Game::random(seed) }) {
        let paused = report(&Game { events: BTreeMap::from([(300, Event::Pause(3_000.0))]), ..game.clone() });
        let (plain, idle) =
            (report(&game), Vec::from_iter(paused.hitches.iter().map(|hitch| (hitch.frame, hitch.idle))));
        assert_eq!(
            (idle, paused.run.findings.hitches, paused.run.findings.worst_phase),
            (vec![(300, 1)], 0, None),
            "{}",
            game.seed
        );
        assert!((paused.run.fps.unwrap() / plain.run.fps.unwrap() - 1.0).abs() < 0.02);
        assert_eq!(paused.run.findings.bound, plain.run.findings.bound, "{}", game.seed);
    }
}

#[test]
fn the_stretches_of_a_run_add_up_to_it() {
    for game in (0..20).map(Game::random) {
        let (bytes, cut) = (game.capture(), 37 + 20 * game.seed);
        let [whole, before, after] = [0..=599, 0..=cut - 1, cut..=599]
            .map(|frames| analyse(bytes.clone(), &Selection { frames: Some(frames), ..Default::default() }));
        assert_eq!([before.run.frames, after.run.frames], [cut, 600 - cut]);
        let total = |report: &Report| {
            let frames = report.run.frames - report.run.loading.as_ref().unwrap().frames;
            [row(report, "p0").gpu_ms_per_frame.unwrap(), report.run.frame_ms.unwrap().mean]
                .map(|ms| ms * frames as f64)
        };
        for figure in 0..2 {
            assert!((total(&whole)[figure] / (total(&before)[figure] + total(&after)[figure]) - 1.0).abs() < 1e-6);
        }
    }
}
