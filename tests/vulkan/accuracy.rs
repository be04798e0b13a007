//! The truth is each pipeline drawn alone on a device that fips leaves be, and timed by the scene.

use fips_tests::{median, on_cpu_clock};

use crate::stage::{Gpu, assert_calls, profiled};

const FRAMES: u64 = 15;
const WAYS: [&str; 5] = ["", "reused", "secondary", "dynamic", "multiview"];

/// The largest error in a share, in points.
fn error(gpu: Gpu, way: &str) -> f64 {
    // Two rasterizer threads take more CPU time whenever they happen to share a core.
    let run = profiled(gpu, &["--every=1"], &format!("truth size=128 frames={FRAMES} {way}"))
        .with(|fips| on_cpu_clock(fips).env("LP_NUM_THREADS", "1"))
        .finish();
    assert_calls(&run.report, FRAMES, way);
    let stdout = run.stdout();
    let pair = |(name, truth): (&str, &str)| [truth.parse().unwrap(), run.report.program(name).number("p50_ms")];
    let times: Vec<[f64; 2]> = stdout.lines().filter_map(|line| line.split_once('\t')).map(pair).collect();
    assert_eq!(times.len(), 5, "{stdout}");
    let [truth, measured] = [0, 1].map(|side| times.iter().map(|time| time[side]).sum::<f64>());
    assert!((0.6..1.5).contains(&(measured / truth)), "{way}: {times:?}");
    times.iter().map(|time| 100.0 * (time[0] / truth - time[1] / measured).abs()).fold(0.0, f64::max)
}

fn shares_are_true(gpu: Gpu, runs: usize) {
    let errors = WAYS.map(|way| (way, median((0..runs).map(|_| error(gpu, way)))));
    println!("{gpu:?}: {errors:.1?}");
    assert!(errors.iter().all(|(_, error)| *error <= 3.0), "{errors:?}");
}

#[test]
fn shares_are_true_on_lavapipe_22() {
    // On a busy machine its dispatch is over 3 points out, either way, in one run of seven.
    shares_are_true(Gpu::Lavapipe, 7);
}

#[test]
fn shares_are_true_on_lavapipe_25() {
    shares_are_true(Gpu::Lavapipe25, 3);
}
