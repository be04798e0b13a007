use proptest::prelude::*;

use super::*;

fn slower_water(by: f64) -> Vec<Pass> {
    game_with(|water| water.edited().scaled(by))
}

/// Each run's machine has a speed of its own, within 10%.
fn repeated(passes: &[Pass], first_seed: u64, runs: u64) -> Vec<Report> {
    let speed = |seed| 0.9 + 0.2 * fastrand::Rng::with_seed(seed * 7919).f64();
    (first_seed..first_seed + runs).map(|seed| report(&slowed(passes.to_vec(), speed(seed)), seed)).collect()
}

#[test]
fn an_edit_is_told_from_drift_in_either_direction() {
    for drift in [0.85, 1.0, 1.4] {
        let found = single(&game(), &slowed(slower_water(1.2), drift), "");
        assert_eq!(found.regressions(), ["water"]);
        assert_change(found.row("water"), 20.0);
        assert_change(found.row("sky"), 0.0);
        assert_change(found.row("frame"), 8.0);
        assert_change(found.row("whole machine"), 100.0 * (drift - 1.0));
    }
}

#[test]
fn a_program_that_is_no_slower_in_any_frame_is_no_regression() {
    let cached = game_with(|water| water.shaped(|frame| if frame % 6 == 0 { 0.8 } else { 0.1 }));
    let found = single(&game(), &cached, "");
    assert_eq!((found.outcome, found.row("water").verdict), (Outcome::Pass, Verdict::Improvement));
    let on_a_faster_machine =
        try_reports(exact_report(&game()), exact_report(&slowed(slower_water(1.2), 0.7)), "").unwrap();
    assert!(
        on_a_faster_machine.summary[0]
            .starts_with("Unclear: water (p-water2) is 16.0% faster, or +20.0% without the drift")
    );
}

#[test]
fn drift_within_a_run_and_a_changing_scene_are_no_change() {
    let scene = |passes: Vec<Pass>, machine: fn(usize) -> f64| -> Vec<Pass> {
        let camera = |index: usize, frame: usize| 1.5 + (frame as f64 / 20.0 + index as f64).sin();
        passes.into_iter().enumerate().map(|(index, pass)| pass.shaped(|f| camera(index, f) * machine(f))).collect()
    };
    let busy = |frame| if (30..80).contains(&frame) { 1.4 } else { 1.0 };
    assert!(single(&scene(game(), |_| 1.0), &scene(game(), busy), "").regressions().is_empty());
    assert_eq!(single(&scene(game(), |_| 1.0), &scene(slower_water(1.2), busy), "").regressions(), ["water"]);
}

#[test]
fn a_crowded_machine_that_interrupts_long_draws_in_every_frame_is_no_regression() {
    // Another task runs for 3 ms after each 3 ms of the game's.
    let calm = || vec![pass("water", 6.1).edited(), pass("terrain", 1.2), pass("sky", 0.7), pass("hud", 0.6)];
    let (mut crowded, mut clock) = (calm(), 0.0);
    crowded[0].id = "p-water".into();
    for (frame, index) in (0..FRAMES).flat_map(|frame| (0..4).map(move |index| (frame, index))) {
        let (ms, slices) = (&mut crowded[index].ms[frame], |clock: f64| (clock / 3.0).floor());
        clock += *ms;
        *ms += 3.0 * (slices(clock) - slices(clock - *ms));
    }
    for found in [single(&calm(), &crowded, ""), single(&crowded, &calm(), "")] {
        assert_ne!(found.outcome, Outcome::Regression);
        assert!(found.row("water").change.unwrap().pct.abs() < 15.0, "{found:?}");
    }
}

#[test]
fn a_slowdown_of_everything_is_named_and_repeated_runs_settle_it() {
    let slower = slowed(game(), 1.4);
    let found = single(&game(), &slower, "");
    assert_eq!(found.outcome, Outcome::Unclear);
    assert!(found.summary[0].contains("everything is") && found.summary[1].contains("--metric work"), "{found:?}");

    assert_eq!(single(&game(), &slower, "--max-drift 0").outcome, Outcome::Regression);
    assert_eq!(single(&game(), &slowed(game(), 4.0), "").outcome, Outcome::Regression);
    let found = compare(Some(&side(repeated(&game(), 0, 6))), &side(repeated(&slower, 10, 6)), None, &gate(""), 1);
    assert_eq!(found.unwrap().regressions().len(), 4);
}

#[test]
fn only_runs_that_alternated_can_rule_out_drift() {
    let outcome = |new_start: f64| {
        let started = |passes: &[Pass], seed, start: f64| {
            let mut reports = repeated(passes, seed, 6);
            (0..).zip(&mut reports).for_each(|(run, report)| report.run.started = Some(start + f64::from(run)));
            side(reports)
        };
        let (base, new) = (started(&game(), 0, 0.0), started(&slowed(game(), 1.4), 10, new_start));
        compare(Some(&base), &new, None, &gate(""), 1).unwrap().outcome
    };
    assert_eq!([outcome(0.5), outcome(100.0)], [Outcome::Regression, Outcome::Unclear]);
}

#[test]
fn a_program_does_not_regress_because_the_others_got_faster() {
    let two = |water| vec![pass("water", water), pass("sky", 2.0)];
    assert_eq!(single(&two(8.0), &two(5.0), "").outcome, Outcome::Pass);
    assert_eq!(single(&two(8.0), &two(11.0), "").regressions(), ["water"]);

    let mut culled = game();
    for pass in &mut culled[1..] {
        *pass = Pass { invocations: 600.0, ..pass.clone().scaled(0.6) };
    }
    assert_eq!(single(&game(), &culled, "").outcome, Outcome::Pass);

    let mut faster = slowed(game(), 0.6);
    faster[0] = game().remove(0);
    let found = compare(Some(&side(repeated(&game(), 0, 8))), &side(repeated(&faster, 10, 8)), None, &gate(""), 1);
    assert_eq!(found.unwrap().outcome, Outcome::Pass);
}

#[test]
fn a_lone_program_has_no_reference_and_says_so() {
    let found = single(&game()[..1], &slower_water(1.3)[..1], "");
    assert_eq!(found.outcome, Outcome::Unclear);
    assert!(found.notes[0].contains("no unchanged program or fixed workload"));
}

#[test]
fn an_edit_to_every_shader_still_names_the_one_that_slowed() {
    let edited: Vec<Pass> = game_with(|water| water.scaled(1.25)).into_iter().map(Pass::edited).collect();
    assert_eq!(single(&game(), &slowed(edited, 1.3), "").regressions(), ["water"]);
}

#[test]
fn periodic_work_is_judged_too() {
    let shadows = |by: f64| game_with(|water| water.shaped(|frame| if frame % 5 == 0 { 5.0 * by } else { 0.0 }));
    assert_eq!(single(&shadows(1.0), &shadows(1.0), "").outcome, Outcome::Pass);
    assert_eq!(single(&shadows(1.0), &shadows(1.5), "").regressions(), ["water"]);

    let hitching = game_with(|water| water.edited().shaped(|frame| if frame % 3 == 0 { 3.0 } else { 1.0 }));
    let found = single(&game(), &hitching, "");
    assert!(found.regressions() == ["water"] && found.row("water").remark.contains("mean"), "{found:?}");
}

#[test]
fn a_change_must_pass_both_the_threshold_and_the_floor() {
    assert_eq!(single(&game(), &slower_water(1.2), "--threshold 25%").outcome, Outcome::Pass);
    assert_eq!(single(&game(), &slower_water(1.2), "--floor 1").outcome, Outcome::Pass);
    assert!(
        single(&game(), &slower_water(1.2), "--program sky").summary[0]
            .starts_with("No regression: only sky was judged")
    );
    assert_eq!(single(&game(), &slower_water(1.2), "--program p-water").regressions(), ["water"]);
    assert_eq!(single(&game(), &slower_water(0.7), "").row("water").verdict, Verdict::Improvement);
}

#[test]
fn repeated_runs_see_a_change_too_small_for_one() {
    let judge = |runs| {
        // Each program of each run is up to 5% off.
        let mut random = fastrand::Rng::with_seed(1);
        let mut run = |passes: Vec<Pass>, seed| {
            report(&Vec::from_iter(passes.into_iter().map(|pass| pass.scaled(0.95 + 0.1 * random.f64()))), seed)
        };
        let base = side((0..runs).map(|seed| run(game(), seed)));
        let new = side((0..runs).map(|seed| run(slower_water(1.06), 50 + seed)));
        compare(Some(&base), &new, None, &gate("--threshold 3"), 1).unwrap().row("water").verdict
    };
    assert!(judge(1) != Verdict::Regression && judge(20) == Verdict::Regression);
}

#[test]
fn the_stage_that_slowed_is_named() {
    let found = single(&game(), &slower_water(1.5), "");
    let stages: Vec<_> =
        found.rows.iter().filter(|row| row.label == "water").map(|row| (row.stage, row.verdict)).collect();
    assert_eq!(stages[1..], [(Some(Stage::Vertex), Verdict::Ok), (Some(Stage::Fragment), Verdict::Regression)]);
}

#[test]
fn a_expensive_new_program_counts_unless_it_replaces_one() {
    let with = |ms| [game(), vec![pass("fog", ms)]].concat();
    assert_eq!(single(&game(), &slowed(with(2.0), 0.7), "").regressions(), ["fog"]);
    assert!(single(&game(), &slowed(with(0.8), 1.4), "").regressions().is_empty());
    let replaced = single(&game(), &with(4.0)[1..], "");
    assert_eq!(replaced.outcome, Outcome::Pass);
    assert_eq!([replaced.row("water").presence, replaced.row("fog").presence], [Presence::Removed, Presence::Added]);
    let loading = pass("upload", 500.0).shaped(|frame| f64::from(frame < 2));
    assert_eq!(single(&game(), &[game(), vec![loading]].concat(), "").outcome, Outcome::Pass);
}

#[test]
fn work_is_compared_exactly_whatever_the_times() {
    assert_eq!(single(&game(), &slowed(game(), 5.0), "--metric work --threshold 0").outcome, Outcome::Pass);
    let found = single(&game(), &game_with(|water| Pass { calls: 2, invocations: 1100.0, ..water }), "--metric work");
    let water: Vec<_> = found.rows.iter().filter(|row| row.label == "water").map(|row| row.verdict).collect();
    assert_eq!(water, [Verdict::Regression, Verdict::Ok, Verdict::Ok]);
    assert!((found.row("water").change.unwrap().low_pct - 100.0).abs() < 1e-9);
    assert_eq!(single(&game(), &[game(), vec![pass("fog", 0.1)]].concat(), "--metric work").regressions(), ["fog"]);
}

#[test]
fn a_bare_csv_is_judged_by_its_percentiles() {
    let bare = |passes: &[Pass], seed| Report { programs: report(passes, seed).programs, ..Report::default() };
    let found = try_reports(report(&game(), 1), bare(&slowed(slower_water(1.2), 1.3), 2), "").unwrap();
    assert_eq!(found.regressions(), ["water"]);
    assert_change(found.row("water"), 20.0);
    assert!(try_reports(bare(&game(), 1), bare(&game(), 2), "").unwrap().regressions().is_empty());
}

#[test]
fn a_expensive_program_with_no_time_is_no_pass() {
    let mut blank = report(&game(), 2);
    blank.programs[0].gpu_ms_per_frame = None;
    assert!(try_reports(report(&game(), 1), blank, "").unwrap().summary[0].starts_with("Unclear: water"));
}

#[test]
fn a_series_that_disagrees_with_its_programs_is_not_believed() {
    let mut cut = report(&game(), 2);
    cut.series.truncate(FRAMES * 7 / 2);
    let found = try_reports(report(&game(), 1), cut, "").unwrap();
    assert!(found.notes[0].contains("no series.csv that agrees"));
    assert_change(found.row("hud"), 0.0);
}

#[test]
fn what_cannot_be_compared_is_refused_with_its_cause() {
    let refusal = |spoil: fn(&mut Report), options| {
        let mut new = report(&game(), 2);
        spoil(&mut new);
        try_reports(report(&game(), 1), new, options).err().map(|error| error.cause).unwrap_or_default()
    };
    assert!(refusal(|new| new.run.frames = 0, "").contains("no frames"));
    assert!(refusal(|new| new.run.measured_frames = 9, "").contains("too few samples"));
    assert!(
        refusal(|new| new.programs.iter_mut().for_each(|row| row.gpu_ms_per_frame = None), "").contains("no times")
    );
    assert!(
        refusal(|new| new.run.contexts[0].renderer = "zink".into(), "").contains("GPUs: llvmpipe in run, and zink")
    );
    assert!(refusal(|new| new.run.contexts[0].clock = "elapsed".into(), "").contains("different clocks"));
    assert!(refusal(|_| (), "--program watre").contains("no program"));
    assert_eq!(refusal(|new| new.run.contexts[0].renderer = "zink".into(), "--allow-mismatch"), "");
    assert_eq!(
        refusal(|new| new.run.contexts.push(ContextRow { renderer: "idle".into(), ..Default::default() }), ""),
        ""
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..crate::seeded() })]

    #[test]
    fn drift_alone_never_regresses_however_many_programs_there_are(
        costs in prop::collection::vec(0.05..9.0f64, 1..25),
        drift in 0.5..2.0f64,
    ) {
        let passes: Vec<Pass> = costs.iter().enumerate().map(|(index, &ms)| pass(&index.to_string(), ms)).collect();
        prop_assert_ne!(single(&passes, &slowed(passes.clone(), drift), "").outcome, Outcome::Regression);
    }

    #[test]
    fn any_times_give_finite_figures(
        times in prop::collection::vec(prop::collection::vec(prop::sample::select(&[0.0, 1e-6, 1.0, 1e12][..]), 11), 2..7),
        options in prop::sample::select(&["", "--metric work", "--warm-up 90 --max-drift 0"][..]),
    ) {
        let named = |(index, ms): (usize, &Vec<f64>)| Pass { ms: [&[1.0], &ms[..]].concat(), ..pass(&(index / 2).to_string(), 1.0) };
        let [base, new] = [0, 1].map(|side| times.iter().enumerate().skip(side).step_by(2).map(named).collect::<Vec<_>>());
        for row in single(&base, &new, options).rows {
            let change = row.change.into_iter().flat_map(|change| [change.low_pct, change.pct, change.high_pct]);
            prop_assert!(change.clone().is_sorted() && change.chain(row.base).chain(row.new).all(f64::is_finite), "{row:?}");
            prop_assert!(!row.remark.contains("NaN") && !row.remark.contains("inf"), "{row:?}");
        }
    }
}
