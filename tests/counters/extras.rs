//! `--counters` and `--counter-rules`, on the double.

use fips_tests::{Report, Row, assert_near, succeed};

use crate::double::{Double, count};
use crate::families::{ice_lake, named, renoir};
use crate::scene::{Draw, assert_plain_split, assert_split, sum};

#[track_caller]
pub fn counter(report: &Report, label: &str, name: &str) -> Row {
    let rows = report.rows("counters.csv");
    let found: Vec<_> = rows.iter().filter(|row| row.text("label") == label && row.text("counter") == name).collect();
    assert_eq!(found.len(), 1, "{name} in {rows:#?}\n{}", report.warnings());
    found[0].clone()
}

/// Its two groups can have 8 and 4 counters active.
pub fn kepler() -> Double {
    Double::new("nve4", "NVE4", |draw| {
        let occupancy = draw.nanos as f64 * if draw.nanos > 200_000 { 0.9 } else { 0.2 };
        let mut script = named(draw, &[("active_cycles", 1.0, 0.0), ("active_warps", 0.0, 1.0)], &[("", "vf")]);
        script.extend([("metric-achieved_occupancy".into(), occupancy), ("metric-inst_issued".into(), draw.busy("f"))]);
        script
    })
}

#[test]
fn more_counters_than_a_group_can_hold_rotate_and_say_their_coverage() {
    let finished = kepler().play_plain(&["--stages=off", "--counters", "metric-*,active_cycles"], 60);
    let report = &finished.report;
    assert_eq!((report.rows("counters.csv").len(), count(&finished, "monitors_refused")), (2 * 8, 0));
    for (name, truth) in [
        ("active_cycles", sum("world", |draw| draw.cycles("vf").0)),
        ("metric-inst_issued", sum("world", |draw| draw.busy("f"))),
    ] {
        let row = counter(report, "world", name);
        assert_near(row.number("value") / truth, 1.0, 1e-6);
        assert_near(row.number("coverage_pct"), 50.0, 2.0);
    }
}

#[test]
fn a_percentage_is_weighted_by_the_time_of_its_span() {
    let finished = kepler().play_plain(&["--counters", "*occupancy"], 20);
    let row = counter(&finished.report, "world", "metric-achieved_occupancy");
    assert_eq!((row.text("group"), row.text("unit")), ("Performance metrics", "percent"));
    assert_near(row.number("value"), (140.0 * 20.0 + 300.0 * 90.0) / 440.0, 1e-3);
}

#[test]
fn a_counter_of_many_intel_sets_is_read_once_from_the_set_in_use() {
    let finished = ice_lake().play_plain(&["--per-draw", "--counters", "gpu core clocks,FS EU Stall"], 20);
    let clocks = |draw: &Draw| named(draw, &[], &[])[0].1;
    let row = counter(&finished.report, "world", "GPU Core Clocks");
    assert_eq!([row.text("group"), row.text("unit")], ["Metric set TDL_1", "cycles"]);
    assert_near(row.number("value") / sum("world", clocks), 1.0, 1e-6);
    assert_eq!((row.number("coverage_pct"), count(&finished, "monitors_begun")), (100.0, 20 * 4));
    let weighted = sum("world", |draw| 100.0 * draw.cycles("f").1 / clocks(draw) * draw.nanos as f64) / 440_000.0;
    assert_near(counter(&finished.report, "world", "FS EU Stall").number("value"), weighted, 1e-3);
    assert_plain_split(&finished.report, "counters");
}

#[test]
fn extra_counters_of_other_shader_stages_take_turns_with_the_stage_counters() {
    let finished = renoir().play_plain(&["--counters", "SQ/#26,SQ_CS_026,GRBM/*,GPIN_004"], 60);
    assert_plain_split(&finished.report, "counters");
    assert_eq!((finished.report.rows("counters.csv").len(), count(&finished, "monitors_refused")), (2 * 8, 0));
}

#[test]
fn a_rules_file_gives_a_new_chip_its_stages() {
    let script = |draw: &Draw| {
        let vertex = named(draw, &[("active_cycles", 1.0, 1.0), ("active_warps", 0.0, 1.0)], &[("", "v")]);
        [vertex, named(draw, &[("atom_cas_count", 1.0, 0.0), ("atom_count", 0.0, 1.0)], &[("", "f")])].concat()
    };
    let double = Double::new("nve4", "NVE4", script);
    let rules = "family Kepler\nrenderer nve?\nactive = $_cycles - $_warps\nstall = $_warps\nvertex = active\n\
                 active = MP counters/#2\nstall = $_count\nfragment = atom\n";
    let path = double.write("kepler.rules", rules);
    assert_plain_split(&double.play_plain(&["--counter-rules", &path], 20).report, "counters");

    let path = double.write("other.rules", rules.replace("nve?", "nvf0"));
    let finished = double.play_plain(&["--counter-rules", &path, "--stages=counters"], 20);
    assert_split(&finished.report, "world", &[], "");
    assert!(finished.report.warnings().contains("no family in the rules file fits NVE4"));
    assert!(succeed(double.fips().args(["counters", "--counter-rules", &path])).contains("no family in the rules"));
}
