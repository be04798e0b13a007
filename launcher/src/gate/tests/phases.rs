//! Phases, hitches, and runs that are not of the same play.

use serde_json::{from_value, json};

use super::*;

/// Each phase has its number of frames, and the times of the hud, the first level's water and the second's lava.
fn played(phases: &[(usize, [f64; 3])], seed: u64) -> Report {
    let times = |at: usize| phases.iter().flat_map(|&(frames, ms)| vec![ms[at]; frames]).collect();
    let passes =
        ["hud", "water", "lava"].into_iter().enumerate().map(|(at, label)| Pass { ms: times(at), ..pass(label, 0.0) });
    let (mut report, mut first) = (report(&Vec::from_iter(passes), seed), 0);
    for (number, &(frames, ms)) in (1..).zip(phases) {
        let ms = frames as f64 * ms.iter().sum::<f64>();
        let row = json!({"phase": number, "kind": "play", "first_frame": first, "frames": frames, "start_ms": 0, "ms": ms, "program": "", "compiles": 0});
        report.phases.push(from_value(row).unwrap());
        first += frames;
    }
    report
}

const MENU: [f64; 3] = [1.0, 0.0, 0.0];
const LAKE: [f64; 3] = [1.0, 4.0, 0.0];
const VOLCANO: [f64; 3] = [1.0, 2.0, 6.0];

fn judged(new: &[(usize, [f64; 3])]) -> Comparison {
    try_reports(played(&[(40, MENU), (80, LAKE), (80, VOLCANO)], 1), played(new, 2), "").unwrap()
}

#[test]
fn a_longer_menu_or_none_changes_nothing() {
    let rest = [(80, LAKE), (80, VOLCANO)];
    for menu in [&[(40, MENU)][..], &[(10, MENU)], &[(300, MENU)], &[]] {
        let found = judged(&[menu, &rest].concat());
        assert_eq!(found.outcome, Outcome::Pass, "{found:#?}");
        ["frame", "water", "lava"].into_iter().for_each(|label| assert_change(found.row(label), 0.0));
    }
    assert!(judged(&[&[(160, MENU)][..], &rest].concat()).notes[0].contains("38% of the new side's have no like"));
}

#[test]
fn phases_that_differ_only_in_their_load_are_lined_up_too() {
    let run = |calm: usize, seed| played(&[(calm, [1.0, 1.0, 1.0]), (80, [1.0, 6.0, 1.0])], seed);
    let found = try_reports(run(160, 1), run(40, 2), "").unwrap();
    assert_eq!(found.outcome, Outcome::Pass);
    assert_change(found.row("water"), 0.0);
}

#[test]
fn a_slow_level_is_named_whatever_comes_before_it() {
    let found = judged(&[(200, MENU), (80, LAKE), (80, [1.0, 2.0, 9.0])]);
    assert_eq!(found.regressions(), ["lava"]);
    assert_change(found.row("phase 3"), 33.3);
    assert_eq!(
        ["phase 2", "phase 3"].map(|label| found.row(label).verdict),
        [Verdict::Ok, Verdict::Regression],
        "{:?}",
        found.row("phase 3")
    );
    assert!(found.summary.concat().contains("phase 3 is 3") && found.row("lava").remark == "in phase 3", "{found:#?}");

    let found = judged(&[(40, MENU), (80, LAKE), (80, [1.0, 5.0, 6.0])]);
    assert!(found.regressions() == ["water"] && found.summary[0].contains("in frames 120 to 199"), "{found:#?}");
}

/// Each kind has a cause, a number of hitches, and what each adds.
fn stuttering(kinds: &[(&str, u64, f64)], seed: u64) -> Report {
    let mut report = played(&[(200, VOLCANO)], seed);
    for (cause, frame, ms) in
        kinds.iter().flat_map(|&(cause, count, ms)| (0..count).map(move |at| (cause, 5 + 9 * at, ms)))
    {
        let row = json!({"frame": frame, "ms": 9.0 + ms + (frame % 3) as f64, "usual_ms": 9, "cause": cause, "program": "", "start_ms": 0, "phase": 1, "idle": 0});
        report.hitches.push(from_value(row).unwrap());
        report.phases[0].compiles = report.phases[0].compiles.map(|count| count + u64::from(cause == "compile"));
    }
    report.run.findings.hitches = report.hitches.len() as u64;
    report
}

#[test]
fn more_hitches_or_worse_ones_count_where_the_machine_cannot_have_made_them() {
    let outcome =
        |base: &[_], new: &[_], options| try_reports(stuttering(base, 1), stuttering(new, 2), options).unwrap().outcome;
    let (compiles, waits) = ([("compile", 20, 30.0)], [("sync", 20, 30.0)]);
    assert_eq!([outcome(&[], &compiles, ""), outcome(&compiles, &[], "")], [Outcome::Regression, Outcome::Pass]);
    assert_eq!(
        [outcome(&[], &waits, ""), outcome(&[], &waits, "--max-drift 0")],
        [Outcome::Unclear, Outcome::Regression]
    );
    assert_eq!(outcome(&[("upload", 10, 30.0)], &[("upload", 12, 31.0)], ""), Outcome::Pass);
    assert_eq!(outcome(&[("upload", 10, 30.0)], &[("upload", 10, 90.0)], ""), Outcome::Regression);
    assert_eq!(outcome(&[], &[("sync", 10, 30.0), ("present", 10, 30.0)], "--max-drift 0"), Outcome::Pass);
}

#[test]
fn stutter_is_not_new_if_the_base_could_have_hidden_it() {
    let outcome = |base: Report| try_reports(base, stuttering(&[("compile", 20, 30.0)], 2), "").unwrap().outcome;
    assert_eq!(outcome(Report { phases: Vec::new(), ..stuttering(&[], 1) }), Outcome::Pass);
    let mut cached = stuttering(&[], 1);
    cached.phases[0].compiles = Some(20);
    assert_eq!(outcome(cached), Outcome::Pass);
}

#[test]
fn budgets_limit_hitches_and_compiles_in_play() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "target,name,figure,limit\nframe,,hitches,8\nframe,,compiles_in_play,0\n").unwrap();
    let check = |report| compare(None, &side([report]), Some(&Budget::load(file.path()).unwrap()), &gate(""), 1);
    let limits = check(stuttering(&[("compile", 3, 30.0), ("sync", 4, 30.0)], 1)).unwrap().budgets;
    assert_eq!(Vec::from_iter(limits.iter().map(|limit| (limit.value, limit.exceeded))), [(7.0, false), (3.0, true)]);
    assert!(check(report(&game(), 1)).is_err_and(|error| error.cause.contains("does not have that frame's hitches")));
}

#[test]
fn different_games_are_refused_and_one_game_under_another_name_is_not() {
    let named = |game: &str, passes: &[Pass]| {
        let mut report = report(passes, 1);
        report.run.game = game.into();
        report
    };
    let other = [pass("cars", 30.0), pass("road", 9.0)];
    let refusal = |new, options| try_reports(named("boats", &game()), new, options).err().map(|error| error.cause);
    assert!(refusal(named("racer", &other), "").unwrap().contains("different games, which share no shader: boats in"));
    assert!(refusal(named("racer", &other), "--metric work").is_some());
    assert_eq!(refusal(named("racer", &other), "--allow-mismatch"), None);
    assert_eq!([refusal(named("boats", &other), ""), refusal(named("boats-2", &game()), "")], [None, None]);
}
