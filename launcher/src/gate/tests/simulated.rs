//! How often the gate is right, on runs with two kinds of noise. `FIPS_PAIRS=2000` gives the figures of the docs.

use super::*;

/// Standard deviations of logarithms, but for the last three.
struct Noise {
    /// Of the machine's speed between runs, and of its step in each frame.
    run: f64,
    wander: f64,
    /// How much slower it is while another guest shares the core.
    twin: f64,
    /// Of how much of that each program feels.
    uneven: f64,
    /// Of one program's time in a whole run, and in a frame.
    program: f64,
    frame: f64,
    jitter_ms: f64,
    /// The most that a run has in a millisecond, and their length.
    interruptions: f64,
    slice_ms: f64,
}

const GPU: Noise = Noise {
    run: 0.02,
    wander: 0.002,
    twin: 0.0,
    uneven: 0.3,
    program: 0.004,
    frame: 0.01,
    jitter_ms: 0.003,
    interruptions: 0.004,
    slice_ms: 1.0,
};
const SHARED_RUNNER: Noise = Noise {
    run: 0.15,
    wander: 0.0,
    twin: 0.25,
    uneven: 0.15,
    program: 0.015,
    frame: 0.04,
    jitter_ms: 0.02,
    interruptions: 0.1,
    slice_ms: 3.0,
};

fn normal(random: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

/// From 4 to 13 programs, slowest first, whose costs follow a camera. Each comes with how much it feels the machine.
fn scene(noise: &Noise, random: &mut fastrand::Rng) -> Vec<(Pass, f64)> {
    let mut costs = Vec::from_iter((0..random.usize(4..14)).map(|_| (1.1 * normal(random)).exp()));
    costs.sort_by(|a, b| b.total_cmp(a));
    let total: f64 = costs.iter().sum();
    let program = |(index, cost): (usize, &f64)| {
        let turn = 6.0 * random.f64();
        let pass = pass(&format!("{index}th"), 8.0 * cost / total)
            .shaped(|frame| (0.2 * (frame as f64 / 20.0 + turn).sin()).exp());
        (pass, 1.0 + noise.uneven * normal(random))
    };
    costs.iter().enumerate().map(program).collect()
}

fn play(scene: &[(Pass, f64)], noise: &Noise, random: &mut fastrand::Rng) -> Report {
    let (mut speed, mut is_shared, rate) =
        (noise.run * normal(random), random.bool(), noise.interruptions * random.f64());
    let step = |_| {
        (speed, is_shared) = (speed + noise.wander * normal(random), is_shared ^ (random.f64() < 0.02));
        speed + if is_shared { noise.twin } else { 0.0 }
    };
    let machine = Vec::from_iter((0..FRAMES).map(step));
    let disturbed = |(pass, feels): &(Pass, f64)| {
        let own = noise.program * normal(random);
        let time = |(ms, machine): (&f64, &f64)| {
            let ms = ms * (feels * machine + own + noise.frame * normal(random)).exp()
                + noise.jitter_ms * normal(random).abs();
            ms + if random.f64() < ms * rate { noise.slice_ms } else { 0.0 }
        };
        Pass { ms: pass.ms.iter().zip(&machine).map(time).collect(), ..pass.clone() }
    };
    let mut report = exact_report(&Vec::from_iter(scene.iter().map(disturbed)));
    let ms = (machine[FRAMES - 1] + noise.frame * normal(random)).exp();
    report.run.machine = Some(Machine { renderer: "llvmpipe".into(), wall_ms: ms, cpu_ms: None });
    report
}

/// In how many of 100 pairs all intervals hold the truth, and in how many of 100 identical ones the gate fails.
fn rates(noise: &Noise) -> [f64; 2] {
    let setting = |name: &str| std::env::var(name).ok().and_then(|value| value.parse().ok());
    let (pairs, mut random) =
        (setting("FIPS_PAIRS").unwrap_or(300), fastrand::Rng::with_seed(setting("FIPS_SEED").unwrap_or(1)));
    let (mut held, mut failed) = (0, 0);
    for _ in 0..pairs {
        let mut scene = scene(noise, &mut random);
        let [base, same] = [(); 2].map(|()| play(&scene, noise, &mut random));
        failed += u32::from(try_reports(base.clone(), same, "").unwrap().outcome == Outcome::Regression);

        let (at, by) = (random.usize(..3), 0.8 + 0.6 * random.f64());
        let total = |scene: &[(Pass, f64)]| scene.iter().flat_map(|(pass, _)| &pass.ms[FRAMES / 10..]).sum::<f64>();
        let before = total(&scene);
        scene[at].0 = scene[at].0.clone().edited().scaled(by);
        let found = try_reports(base, play(&scene, noise, &mut random), "").unwrap();
        let holds = |row: &Change| {
            let truth = match row.subject {
                Subject::Frame => total(&scene) / before,
                Subject::Program if row.presence == Presence::Edited => by,
                Subject::Program => 1.0,
                _ => return true,
            };
            row.change.is_some_and(|change| (change.low_pct..=change.high_pct).contains(&(100.0 * (truth - 1.0))))
        };
        held += u32::from(found.rows.iter().all(holds));
    }
    [held, failed].map(|count| 100.0 * f64::from(count) / pairs as f64)
}

#[track_caller]
fn assert_honest(noise: &Noise) {
    let [held, failed] = rates(noise);
    println!("all intervals hold the truth in {held}%, and {failed}% of identical pairs fail");
    assert!((93.0..=98.0).contains(&held) && failed <= 1.0);
}

#[test]
fn the_confidence_is_true_with_a_gpus_noise() {
    assert_honest(&GPU);
}

#[test]
fn the_confidence_is_true_with_a_shared_runners_noise() {
    assert_honest(&SHARED_RUNNER);
}
