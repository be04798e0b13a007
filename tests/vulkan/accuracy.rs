//! The truth is each pipeline drawn alone on a device that fips leaves be, and timed by the scene.

use fips_tests::{Finished, Run, median, on_cpu_clock};

use crate::stage::{Gpu, PARTS, assert_calls, profiled};

const FRAMES: u64 = 15;
/// On some CPUs one process in twelve runs a shader far slower from start to end, with or without fips.
const LIVE_RUNS: usize = 11;
const PIPELINES: usize = 5;
const WAYS: [&str; 4] = ["reused", "secondary", "dynamic", "multiview"];

/// The largest error in a share, in points, and the total as a part of the truth.
fn errors(gpu: Gpu, way: &str, finish: impl Fn(Run) -> Finished) -> [f64; 2] {
    // Two rasterizer threads take more CPU time whenever they happen to share a core.
    let run = profiled(gpu, &["--every=1"], &format!("truth size=128 frames={FRAMES} {way}"))
        .with(|fips| on_cpu_clock(fips).env("LP_NUM_THREADS", "1"));
    let run = finish(run);
    assert_calls(&run.report, FRAMES, way);
    let stdout = run.stdout();
    let series = run.report.rows("series.csv");
    let pair = |(name, _): &(&str, u64)| {
        let printed = stdout.lines().filter_map(|line| line.strip_prefix(name)?.trim().parse().ok());
        let (truths, program) = (Vec::<f64>::from_iter(printed), run.report.program(name));
        assert_eq!(truths.len() as u64, FRAMES, "{stdout}");
        let rows = series.iter().filter(|row| row.text("program") == program.text("program"));
        // A shared core has two speeds, and in an even mix of them the two sides' own medians can fall on either one.
        let ratios = rows.flat_map(|row| truths.iter().map(|truth| row.number("gpu_ms_per_frame") / truth));
        [1.0, median(ratios)].map(|ratio| ratio * median(truths.clone()))
    };
    let times: Vec<[f64; 2]> = PARTS[..PIPELINES].iter().map(pair).collect();
    let [truth, measured] = [0, 1].map(|side| times.iter().map(|time| time[side]).sum::<f64>());
    let share = times.iter().map(|time| 100.0 * (time[0] / truth - time[1] / measured).abs()).fold(0.0, f64::max);
    [share, measured / truth]
}

/// One way of recording is run live, and the others are replayed.
fn shares_are_true(gpu: Gpu) {
    let live = [(); LIVE_RUNS].map(|()| errors(gpu, "", Run::finish));
    let replayed = |way| (way, errors(gpu, way, |run| run.replay(&format!("{gpu:?}-{way}"))));
    let live = ("one-time", [0, 1].map(|figure| median(live.iter().map(|errors| errors[figure]))));
    let all = Vec::from_iter([live].into_iter().chain(WAYS.map(replayed)));
    println!("{gpu:?}: {all:.2?}");
    assert!(all.iter().all(|(_, [share, total])| *share <= 3.0 && (0.85..=1.15).contains(total)), "{all:?}");
}

#[test]
fn shares_are_true_on_lavapipe_22() {
    shares_are_true(Gpu::Lavapipe);
}

#[test]
fn shares_are_true_on_lavapipe_25() {
    shares_are_true(Gpu::Lavapipe25);
}
