//! What a typical frame does not show.

use proptest::prelude::*;

use super::*;

fn long(passes: Vec<Pass>) -> Vec<Pass> {
    passes.into_iter().map(|pass| Pass { ms: vec![pass.ms[0]; 240], ..pass }).collect()
}

fn shaped_water(by_frame: impl Fn(usize) -> f64) -> Vec<Pass> {
    let mut passes = long(game());
    passes[0] = passes[0].clone().shaped(by_frame);
    passes
}

fn by_cpu_clock(passes: &[Pass], seed: u64) -> Report {
    let mut report = report(passes, seed);
    report.run.contexts[0].clock = "cpu".into();
    report.programs.iter_mut().for_each(|row| row.source = "cpu".into());
    report
}

fn with_workload(passes: &[Pass], seed: u64, ms: f64) -> Report {
    let mut report = report(passes, seed);
    report.run.machine = Some(Machine { renderer: "llvmpipe".into(), wall_ms: ms, cpu_ms: Some(ms) });
    report
}

fn all_edited(by: f64) -> Vec<Pass> {
    slowed(game(), by).into_iter().map(Pass::edited).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, ..crate::seeded() })]

    #[test]
    fn a_slow_stretch_is_found_where_it_is(first in 25..200usize, length in 30..100usize, by in 1.5..9.0f64, drift in 0.9..1.1f64) {
        let slow = first..240.min(first + length);
        let new = slowed(shaped_water(|frame| if slow.contains(&frame) { by } else { 1.0 }), drift);
        let found = single(&long(game()), &new, "");
        prop_assert_eq!(found.regressions(), ["water"], "{:?}", found.summary);
        let part = found.row("water").part.unwrap();
        prop_assert!(part.first_frame.abs_diff(slow.start as u64) <= 2 && part.last_frame.abs_diff(slow.end as u64 - 1) <= 2, "{part:?}");
        prop_assert!((found.row("water").change.unwrap().pct / 100.0 + 1.0 - by).abs() < 0.05 * by);
    }

    #[test]
    fn one_slow_frame_in_many_is_found_with_its_period(period in 5..31usize, phase in 0..5usize, by in 2.0..20.0f64) {
        let found = single(&long(game()), &shaped_water(|frame| if frame % period == phase { by } else { 1.0 }), "");
        prop_assert_eq!(found.regressions(), ["water"]);
        let part = found.row("water").part.unwrap();
        prop_assert_eq!((part.every, part.first_frame as usize % period), (period as u64, phase));
    }

    #[test]
    fn what_both_sides_have_is_no_change_wherever_it_falls(period in 5..31usize, shift in 0..60usize) {
        let spiky = |shift| shaped_water(move |frame| if (frame + shift) % period == 0 { 6.0 } else { 1.0 });
        let scene = |shift| shaped_water(move |frame| if (80 + shift..130 + shift).contains(&frame) { 3.0 } else { 1.0 });
        for found in [single(&spiky(0), &spiky(shift), ""), single(&scene(0), &scene(shift), "")] {
            prop_assert!(found.rows.iter().all(|row| row.part.is_none()) && found.outcome != Outcome::Regression, "{found:?}");
        }
    }
}

#[test]
fn slow_frames_at_uneven_intervals_count_by_their_mean() {
    let mut random = fastrand::Rng::with_seed(3);
    let slow: Vec<usize> = (0..18).map(|period| 24 + 12 * period + random.usize(..12)).collect();
    let found = single(&long(game()), &shaped_water(|frame| if slow.contains(&frame) { 9.0 } else { 1.0 }), "");
    assert!(found.regressions() == ["water"] && found.row("water").remark.contains("by its mean"), "{found:?}");
    assert_change(found.row("water"), 100.0 * 8.0 / 12.0);
}

#[test]
fn a_stretch_in_which_everything_is_slower_is_no_pass() {
    let late = |by: f64| -> Vec<Pass> {
        long(game()).into_iter().map(|pass| pass.shaped(|frame| if frame >= 190 { by } else { 1.0 })).collect()
    };
    let found = single(&long(game()), &late(2.6), "");
    assert!(found.outcome == Outcome::Unclear && found.summary[0].contains("in frames 190 to 239"), "{found:?}");
    assert_eq!(single(&long(game()), &late(1.5), "--max-drift 0").outcome, Outcome::Regression);
}

#[test]
fn a_program_that_feels_less_of_the_machine_than_the_others_has_that_in_its_interval() {
    // The water feels half of what slows the other programs, which is there for most of the base's run.
    let run = |water: Pass, busy: std::ops::Range<usize>, seed| {
        let slow = |pass: Pass, by: f64| pass.shaped(|frame| if busy.contains(&frame) { by } else { 1.0 });
        let others = game().into_iter().skip(1).map(|pass| slow(pass, 1.44));
        by_cpu_clock(&Vec::from_iter([slow(water, 1.2)].into_iter().chain(others)), seed)
    };
    for truth_pct in [0.0, 15.0] {
        let new = run(pass("water", 4.0 + truth_pct / 25.0).edited(), 0..0, 2);
        let change = try_reports(run(pass("water", 4.0), 0..90, 1), new, "").unwrap().row("water").change.unwrap();
        assert!(
            (change.low_pct..change.high_pct).contains(&truth_pct) && (change.low_pct > 0.0) == (truth_pct > 0.0),
            "{change:?}"
        );
    }
}

#[test]
fn edited_programs_are_no_evidence_about_the_machine() {
    let judged = |by: f64, machine: f64| {
        try_reports(with_workload(&game(), 1, 1.0), with_workload(&all_edited(by * machine), 2, machine), "").unwrap()
    };
    assert_eq!(judged(1.62, 1.0).regressions().len(), 4);
    assert_change(judged(1.62, 0.8).row("water"), 62.0);
    assert_eq!(
        [judged(1.0, 1.0), judged(1.0, 1.6), judged(1.2, 0.8)].map(|found| found.outcome),
        [Outcome::Pass, Outcome::Pass, Outcome::Unclear]
    );
    for by in [0.8, 1.0, 1.62] {
        let found = single(&game(), &all_edited(by), "");
        assert!(found.outcome == Outcome::Unclear && !found.summary.concat().contains("No regression"), "{found:?}");
    }
}

#[test]
fn the_workload_tells_a_slower_game_from_a_slower_machine() {
    let outcome = |workload| {
        try_reports(with_workload(&game(), 1, 1.0), with_workload(&slowed(game(), 2.0), 2, workload), "")
            .unwrap()
            .outcome
    };
    assert_eq!([1.0, 1.75, 2.0].map(outcome), [Outcome::Regression, Outcome::Unclear, Outcome::Pass]);
}

#[test]
fn scenes_with_programs_of_their_own_show_the_machine_to_each_other() {
    let in_turn = |passes: Vec<Pass>| -> Vec<Pass> {
        (0..).zip(passes).map(|(scene, pass)| pass.shaped(|frame| f64::from(frame / 30 == scene))).collect()
    };
    let mut new = game();
    new[2] = new[2].clone().edited().scaled(1.5);
    assert_eq!(single(&in_turn(game()), &slowed(in_turn(new), 1.1), "").regressions(), ["sky"]);
}

#[test]
fn a_game_that_crashed_or_gave_up_cannot_be_compared_but_a_slower_one_can() {
    let ended = |exit: Option<i32>, frames: usize, frame_ms: f64| {
        let mut report =
            report(&Vec::from_iter(game().into_iter().map(|pass| Pass { ms: pass.ms[..frames].into(), ..pass })), 1);
        (report.run.exit, report.run.frame_ms) = (exit, Some(Spread { mean: frame_ms, ..Spread::default() }));
        report
    };
    let refusal = |base, new| try_reports(base, new, "").err().map(|error| error.cause).unwrap_or_default();
    let whole = || ended(Some(0), 120, 10.0);
    assert!(refusal(whole(), ended(Some(139), 120, 10.0)).contains("crashed with SIGSEGV after 120 frames"));
    assert!(refusal(ended(Some(134), 100, 10.0), whole()).contains("SIGABRT"));
    assert!(refusal(whole(), ended(Some(1), 59, 30.0)).contains("failed with status 1 after 59 frames"));
    assert!(refusal(whole(), ended(None, 59, 10.0)).contains("was cut off"));
    assert!(refusal(ended(Some(124), 120, 10.0), ended(Some(124), 40, 10.0)).contains("status 124"));
    assert_eq!(refusal(whole(), ended(Some(1), 60, 10.0)) + &refusal(whole(), ended(Some(0), 40, 30.0)), "");
    assert_eq!(refusal(ended(Some(124), 120, 10.0), ended(Some(124), 40, 30.0)), "");
}

#[test]
fn a_longer_frame_is_shown_and_fails_nothing() {
    let with_frame = |seed, mean: f64| {
        let mut report = report(&game(), seed);
        (report.run.frame_ms, report.run.gpu_busy_ms) = (Some(Spread { mean, ..Spread::default() }), Some(10.0));
        report
    };
    let found = try_reports(with_frame(1, 11.0), with_frame(2, 44.0), "--strict").unwrap();
    assert_eq!(found.outcome, Outcome::Pass);
    assert!(
        found.summary[1].contains("from 11 to 44 ms (4.0 times as long), and the CPU's share of it from 1 to 34 ms"),
        "{found:?}"
    );
    assert_eq!(try_reports(with_frame(1, 11.0), with_frame(2, 11.9), "").unwrap().summary.len(), 1);
}

#[test]
fn the_function_in_which_the_cpus_time_grew_is_named_and_fails_nothing() {
    let run = |seed, times: &[(&str, f64)]| {
        let row = |&(name, ms): &(&str, f64)| {
            serde_json::from_value(
                serde_json::json!({"thread": "main", "function": name, "module": "game", "file": "src/ai.c", "line": 7,
                "self_ms_per_frame": ms, "total_ms_per_frame": ms, "driver_ms_per_frame": 0, "wait_ms_per_frame": 0}),
            )
            .unwrap()
        };
        let mut report = Report { functions: times.iter().map(row).collect(), ..report(&game(), seed) };
        report.run.frame_ms = Some(Spread { mean: 20.0, ..Spread::default() });
        report
    };
    let slower = || run(2, &[("physics", 8.5), ("find_path", 4.0)]);
    let found = try_reports(run(1, &[("physics", 8.0), ("find_path", 1.0)]), slower(), "--strict").unwrap();
    assert_eq!(
        (found.outcome, &*found.summary[1]),
        (Outcome::Pass, "The CPU's time grew most in find_path (ai.c:7), from 1 to 4 ms a frame.")
    );
    assert_eq!(try_reports(run(1, &[]), slower(), "").unwrap().summary.len(), 1);
}

#[test]
fn a_core_that_slows_on_and_off_hides_no_change_of_a_tenth_and_makes_none() {
    // A third of all draws take up to 70% longer, each by itself.
    let run = |passes: Vec<Pass>, seed: u64| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut slowed = |ms: f64| ms * if random.f64() < 0.33 { 1.0 + 0.7 * random.f64() } else { 1.0 };
        let uneven = |pass: Pass| Pass { ms: pass.ms.iter().map(|&ms| slowed(ms)).collect(), ..pass };
        by_cpu_clock(&Vec::from_iter(passes.into_iter().map(uneven)), seed)
    };
    for seed in 0..10 {
        let judged = |by: f64| {
            let new = run(game_with(|water| water.edited().scaled(by)), 100 + seed);
            try_reports(run(game(), seed), new, "--threshold 5").unwrap()
        };
        let (same, slower) = (judged(1.0), judged(1.1));
        assert!(same.outcome != Outcome::Regression && slower.regressions() == ["water"], "{same:?} {slower:?}");
        assert_change(slower.row("water"), 10.0);
    }
}

#[test]
fn an_unchanged_program_needs_more_runs_unless_it_adds_more_than_luck_can() {
    let verdict = |hud_ms: f64, runs: u64| {
        let new = [&game()[..3], &[pass("hud", hud_ms)]].concat();
        let [base, new] =
            [(game(), 0), (new, 10)].map(|(passes, first)| side((0..runs).map(|run| report(&passes, first + run))));
        compare(Some(&base), &new, None, &gate(""), 1).unwrap().row("hud").verdict
    };
    assert_eq!(
        [verdict(1.5, 1), verdict(1.5, 3), verdict(3.0, 1)],
        [Verdict::Unclear, Verdict::Regression, Verdict::Regression]
    );
}
