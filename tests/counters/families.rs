//! Each family of the rules table, on the double. The scripts say how the hardware would count the scene's work.

use fips_tests::assert_near;

use crate::double::{Double, Script, count};
use crate::scene::{Draw, FRAME, assert_plain_split, assert_split, game};

const FRAMES: u32 = 120;

/// How a family reports a program that has more than a vertex and a fragment shader.
#[derive(Clone, Copy)]
enum Split {
    Apart,
    Merged,
    Absent,
}
use Split::{Absent, Apart, Merged};

/// The splits are for geometry shaders, tessellation and compute. Returns the coverage of a vertex shader.
#[track_caller]
fn check(double: Double, source: &str, [geometry, tessellation, compute]: [Split; 3]) -> f64 {
    let finished = double.play(&[], &game("plain", FRAMES, FRAME));
    let report = &finished.report;
    let warnings = report.warnings();
    assert!(warnings.lines().all(|warning| warning.contains("short spans read high")), "{warnings}");
    assert_eq!(count(&finished, "monitors_refused"), 0);
    assert!((1..=100).contains(&count(&finished, "monitors_created")), "monitors are pooled");
    assert_plain_split(report, source);
    let programs: [(_, _, &[&str]); 4] = [
        ("grass", geometry, &["vertex", "geometry", "fragment"]),
        ("terrain", tessellation, &["vertex", "tess_control", "tess_eval", "fragment"]),
        ("hair", tessellation, &["vertex", "tess_control", "tess_eval", "geometry", "fragment"]),
        ("blur", compute, &["compute"]),
    ];
    for (label, split, all) in programs {
        let stages = match split {
            Apart => all,
            Merged => &["pre_raster", "fragment"],
            Absent => &[],
        };
        assert_split(report, label, stages, source);
    }
    let coverage = report.stage("world", "vertex").number("coverage_pct");
    assert!((10.0..=100.0).contains(&coverage), "{coverage}");
    coverage
}

/// Each hardware stage with the letters of the stages that run on it. The selectors are WAVE_CYCLES, WAIT_ANY and
/// WAIT_INST_ANY.
fn radeon(draw: &Draw, digits: usize, selectors: (u32, u32, Option<u32>), stages: [(&str, &str); 5]) -> Script {
    let mut script = vec![(format!("GRBM_{:0digits$}", 2), draw.nanos as f64 * 2.0)];
    for (unit, letters) in stages.into_iter().chain([("PS", "f"), ("CS", "c")]) {
        // A geometry shader that is not NGG has a copy shader, which runs as VS.
        let (share, letters) = match (unit, stages[4].1) {
            ("VS", "copy") => (0.125, stages[3].1),
            ("GS", "copy") => (0.875, letters),
            _ => (1.0, letters),
        };
        let (active, stall) = draw.cycles(letters);
        let waiting_to_issue = selectors.2.map_or(0.0, |_| active / 4.0);
        let values = [
            (Some(selectors.0), active + stall + waiting_to_issue),
            (Some(selectors.1), stall),
            (selectors.2, waiting_to_issue),
        ];
        script.extend(
            values.into_iter().filter_map(|(id, value)| Some((format!("SQ_{unit}_{:0digits$}", id?), share * value))),
        );
    }
    script
}

pub fn polaris() -> Double {
    Double::new("polaris10", "AMD Radeon RX 580 Series (polaris10, LLVM 15.0.6, DRM 3.49)", |draw| {
        let [ls, es, vs] = match (draw.has('e'), draw.has('g')) {
            (false, false) => ["", "", "v"],
            (false, true) => ["", "v", "copy"],
            (true, false) => ["v", "", "e"],
            (true, true) => ["v", "e", "copy"],
        };
        radeon(draw, 3, (46, 56, None), [("LS", ls), ("HS", "t"), ("ES", es), ("GS", "g"), ("VS", vs)])
    })
}

fn merged_stages(draw: &Draw, is_ngg: bool) -> [(&'static str, &'static str); 5] {
    let (hs, last) = if draw.has('e') { ("vt", "eg") } else { ("", "vg") };
    let (gs, vs) = match (is_ngg, draw.has('g')) {
        (true, _) => (last, ""),
        (false, true) => (last, "copy"),
        (false, false) => ("", last),
    };
    [("LS", ""), ("HS", hs), ("ES", ""), ("GS", gs), ("VS", vs)]
}

pub fn renoir() -> Double {
    Double::new("renoir", "AMD Radeon Graphics (radeonsi, renoir, ACO, DRM 3.49)", |draw| {
        radeon(draw, 3, (46, 57, Some(60)), merged_stages(draw, false))
    })
}

fn navi_script(draw: &Draw) -> Script {
    radeon(draw, 4, (26, 37, Some(28)), merged_stages(draw, !["skinned", "hair"].contains(&draw.label)))
}

const NAVI: &str = "AMD Radeon RX 6800 (radeonsi, navi21, LLVM 15.0.6, DRM 3.49)";

#[test]
fn gfx8_gives_every_stage_in_rotation() {
    let coverage = check(polaris(), "counters", [Apart; 3]);
    // There are seven hardware stages, and one can be read at a time.
    assert_near(coverage, 100.0 / 7.0, 1.5);
}

#[test]
fn gfx9_merges_the_stages_that_its_hardware_merges() {
    check(renoir(), "counters", [Merged, Merged, Apart]);
}

#[test]
fn gfx10_finds_the_vertex_shader_with_and_without_ngg() {
    check(Double::new("navi21", NAVI, navi_script), "counters", [Merged, Merged, Apart]);
}

#[test]
fn a_span_long_enough_to_overflow_gives_no_figure() {
    let script = |draw: &Draw| {
        let clocks = ("GRBM_0002".to_owned(), if draw.label == "world" { 7e6 } else { 6e6 });
        [clocks].into_iter().chain(navi_script(draw)).collect()
    };
    let small_chip = Double::new("navi21", &NAVI.replace("navi21", "vangogh"), script).play_plain(&[], 30);
    assert_split(&small_chip.report, "skinned", &["vertex", "fragment"], "counters");
    assert!(!small_chip.report.warnings().contains("may have overflowed"));
    let finished = Double::new("navi21", NAVI, script).play_plain(&[], 30);
    assert_split(&finished.report, "world", &[], "");
    assert_split(&finished.report, "skinned", &["vertex", "fragment"], "counters");
    assert!(finished.report.warnings().contains("may have overflowed"));
}

/// Counters named by `patterns`, each with its part of the active and of the stalled cycles, for each stage's name.
pub fn named(draw: &Draw, patterns: &[(&str, f64, f64)], stages: &[(&str, &str)]) -> Script {
    let value = |&(name, letters): &(&str, &str), &(pattern, of_active, of_stall): &(&str, f64, f64)| {
        let (active, stall) = draw.cycles(letters);
        (pattern.replace("{}", name), of_active * active + of_stall * stall)
    };
    let values = stages.iter().flat_map(|stage| patterns.iter().map(move |pattern| value(stage, pattern)));
    // The clock rate differs from draw to draw.
    values.chain([("GPU Core Clocks".to_owned(), draw.busy("vtegfc") * 2.0 + draw.nanos as f64 * 1e6)]).collect()
}

const EU: &[(&str, f64, f64)] = &[("{} EU Active", 1.0, 0.0), ("{} EU Stall", 0.0, 1.0)];
const INTEL_STAGES: &[(&str, &str)] = &[
    ("VS", "v"),
    ("TCS", "t"),
    ("HS", "t"),
    ("TES", "e"),
    ("DS", "e"),
    ("GS", "g"),
    ("FS", "f"),
    ("PS", "f"),
    ("CS", "c"),
];

fn intel(catalogue: &str, patterns: &[(&str, f64, f64)]) -> Double {
    let renderer = format!("Mesa Intel(R) Graphics ({} GT2)", catalogue[..3].to_uppercase());
    Double::new(catalogue, &renderer, |draw| named(draw, patterns, INTEL_STAGES))
}

pub fn ice_lake() -> Double {
    intel("icl", EU)
}

pub fn meteor_lake_extended() -> Double {
    intel("mtl-extended", &[("XVE ACTIVE {}", 1.0, 0.0), ("XVE STALL {}", 0.0, 1.0)])
}

#[test]
fn haswell_gives_every_stage_in_one_pass() {
    assert_eq!(check(intel("hsw", EU), "counters", [Apart, Apart, Absent]), 100.0);
}

#[test]
fn gen11_gives_no_shares_to_a_program_with_a_stage_that_it_cannot_count() {
    check(ice_lake(), "counters", [Absent; 3]);
}

#[test]
fn extended_metrics_rotate_only_once_the_stream_is_drained() {
    let coverage = check(meteor_lake_extended(), "counters", [Apart, Apart, Absent]);
    assert!((10.0..34.0).contains(&coverage), "{coverage}");
}

#[test]
fn gen9_ranks_stages_by_their_pipes() {
    let pipes = [
        ("{} FPU0 Pipe Active", 0.75, 0.0),
        ("{} FPU1 Pipe Active", 0.25, 0.0),
        ("{} Send Pipe Active", 0.0, 1.0),
        ("{} Send Pipeline Active", 0.0, 1.0),
    ];
    check(intel("skl", &pipes), "counters-busy", [Absent; 3]);
}

#[test]
fn gen12_ranks_stages_by_one_pipe() {
    check(intel("tgl", &[("{} FPU Pipe Active", 1.0, 1.0)]), "counters-busy", [Apart, Apart, Absent]);
}

#[test]
fn dg2_and_meteor_lake_rank_stages_by_their_pipes() {
    let pipes =
        [("{} FPU Pipe Active", 0.75, 0.0), ("{} EM Pipe Active", 0.25, 0.0), ("{} Send Pipe Active", 0.0, 1.0)];
    for catalogue in ["dg2", "mtl"] {
        check(intel(catalogue, &pipes), "counters-busy", [Apart, Apart, Absent]);
    }
}

#[test]
fn xe2_ranks_stages_by_their_instructions() {
    let units = [("XVE Inst Executed ALU0 {}", 1.0, 0.0), ("XVE Inst Executed ALU1 {}", 0.0, 1.0)];
    check(intel("lnl", &units), "counters-busy", [Absent; 3]);
}

const QPU: &[(&str, f64, f64)] =
    &[("QPU-total-active-clk-cycles-{}-shading", 1.0, 0.0), ("QPU-total-clk-cycles-waiting-{}-shading", 0.0, 1.0)];
const QPU_STAGES: &[(&str, &str)] = &[("vertex-coord", "vtegc"), ("fragment", "f")];

pub fn v3d() -> Double {
    Double::new("v3d-4.2", "V3D 4.2", |draw| named(draw, QPU, QPU_STAGES))
}

#[test]
fn v3d_4_counts_all_but_fragments_as_one() {
    check(v3d(), "counters", [Merged, Merged, Apart]);
}

#[test]
fn v3d_7_takes_the_vertex_side_from_the_totals() {
    let totals = [("QPU-active", 1.0, 0.0), ("QPU-stalls", 0.0, 1.0)];
    let script = |draw: &Draw| [named(draw, QPU, QPU_STAGES), named(draw, &totals, &[("", "vtegfc")])].concat();
    check(Double::new("v3d-7.1", "V3D 7.1", script), "counters", [Merged, Merged, Apart]);
}

#[test]
fn vc4_gives_busy_shares() {
    let script = |draw: &Draw| named(draw, &[("QPU-total-clk-cycles-{}-shading", 1.0, 1.0)], QPU_STAGES);
    check(Double::new("vc4", "VC4 V3D 2.1", script), "counters-busy", [Absent; 3]);
}

#[test]
fn adreno_gives_busy_shares() {
    let script =
        |draw: &Draw| named(draw, &[("PERF_SP_{}_STAGE_DURATION_CYCLES", 1.0, 1.0)], &[("VS", "v"), ("FS", "f")]);
    for (catalogue, renderer) in [("a630", "FD630"), ("a740", "FD740")] {
        check(Double::new(catalogue, renderer, script), "counters-busy", [Absent; 3]);
    }
}

#[test]
fn the_classic_names_still_work() {
    // These counters have 32 bits.
    let names = [("{} Shader Active Time", 0.01, 0.0), ("{} Shader Stall Time - Core Stall", 0.0, 0.01)];
    let script = |draw: &Draw| named(draw, &names, &[("Vertex", "v"), ("Geometry", "g"), ("Pixel", "f")]);
    check(Double::new("classic", "Mesa DRI Intel(R) Sandybridge", script), "counters", [Apart, Absent, Absent]);
}
