//! `fips doctor`: what can be measured here, and how accurately.

mod checks;
mod trial;

use std::fmt::Write;

use clap::ValueEnum;
use fips_shim::wire::Method;

use crate::analysis::rows::{Report, StageRow};
use crate::device::counters;
use crate::device::scene::{self, DeviceChoice, Scene, WARM_UP_FRAMES};
use crate::record::Clock;
use crate::report::summary::warnings;
use crate::ui::error::Result;
use crate::ui::figures::{figure, percent};
use crate::ui::table::table;
use crate::ui::text::{print, printable};
use trial::{Cost, Trial, median_of_three};

/// How far a program's share may be from the truth, in percentage points.
const SHARE_TOLERANCE: f64 = 5.0;
/// The truth includes the wait for each draw to start and to be reported finished, which a GPU's clock does not.
const TOTAL_PCT: std::ops::RangeInclusive<f64> = 80.0..=115.0;
/// Enough for the probe, and for two sets of counters to take their turns.
const STAGE_FRAMES: u64 = 32;

const NO_SAMPLES: &str = "samples   none work on this GPU, so fips times whole command buffers, and only estimates pipelines \
    that share one\n  hint: to measure a pipeline, give it a command buffer of its own\n";

#[derive(clap::Args)]
pub struct Args {
    /// The clock to check, in place of the one that fips would choose
    #[arg(long, value_enum, default_value_t = Clock::Auto)]
    clock: Clock,
    /// The graphics API to check [default: OpenGL, or on macOS Metal]
    #[arg(long, value_enum)]
    api: Option<Api>,
    #[command(flatten)]
    device: DeviceChoice,
}

#[derive(ValueEnum, Clone, Copy)]
enum Api {
    Vulkan,
}

/// Exits 0 if the clock is accurate, and 1 if not.
pub fn run(args: &Args) -> Result<u8> {
    args.api.map(|Api::Vulkan| scene::choose_vulkan()).transpose()?;
    args.device.apply()?;
    let frame_end = if args.api.is_some() { "--frame-end=flush" } else { "--frame-end=present" };
    let clock = format!("--clock={}", args.clock.to_possible_value().unwrap_or_default().get_name());
    let skip = format!("--skip={WARM_UP_FRAMES}");
    let on_cpu = args.clock == Clock::Cpu;
    let options = [&clock, &skip, "--every=1", "--stages=off", frame_end];
    let trial = median_of_three(|| Trial::run(Scene::Known { on_cpu }, &options), |trial| Some(miss(trial)))?;
    print(&describe(&trial, args.clock));
    // The further checks are of what a driver queues, and under the CPU clock it queues nothing.
    if is_opengl(&trial) && !on_cpu && trial.errors().is_some() {
        print(&format!("\n{}", checks::describe(&clock)?));
    }
    let stages = Trial::run(Scene::Demo { frames: STAGE_FRAMES }, &[&clock, "--every=1"])?;
    print(&format!("\n{}", describe_stages(&stages.report)));
    if args.api.is_none() {
        print(&counters::describe());
    }
    if is_opengl(&trial) {
        print("\nThis was OpenGL. For Vulkan and Proton, run `fips doctor --api vulkan`.\n");
    }
    Ok(u8::from(!is_accurate(&trial)))
}

fn is_opengl(trial: &Trial) -> bool {
    trial.report.run.contexts.iter().all(|context| context.api.starts_with("gl"))
}

/// As a part of what is tolerated.
fn miss(trial: &Trial) -> f64 {
    trial.errors().map_or(f64::INFINITY, |(share, total)| {
        let edge = if total < 100.0 { TOTAL_PCT.start() } else { TOTAL_PCT.end() };
        (share / SHARE_TOLERANCE).max((total - 100.0) / (edge - 100.0))
    })
}

fn is_accurate(trial: &Trial) -> bool {
    miss(trial) <= 1.0
}

fn describe_devices() -> String {
    let devices = scene::devices();
    let line = |(number, name): (usize, &String)| format!("device {number}  {}\n", printable(name));
    let hint =
        if devices.len() > 1 { "  hint: --device N checks another; choose the one that your game uses\n" } else { "" };
    devices.iter().enumerate().map(line).collect::<String>() + hint
}

/// What a real run gave for each stage.
fn describe_stages(report: &Report) -> String {
    let time = report.stages.iter().find(|stage| stage.gpu_ms_per_frame.is_some());
    let has = |figure: fn(&StageRow) -> Option<f64>| {
        if report.stages.iter().any(|stage| figure(stage).is_some()) { "yes" } else { "no" }
    };
    format!(
        "stages    time: {}; active and stall: {}; invocations: {}\n{}",
        time.map_or("no".to_owned(), |stage| format!("from {}", stage.source)),
        has(|stage| stage.stall_ms_per_frame),
        has(|stage| stage.invocations_per_frame),
        warnings(&report.run)
    )
}

fn describe(trial: &Trial, asked: Clock) -> String {
    let mut out = format!("fips      {}\n", trial.report.run.fips_version);
    let _ = writeln!(out, "system    {} {}", std::env::consts::OS, std::env::consts::ARCH);
    out += &describe_devices();
    for context in trial.report.run.contexts.iter().filter(|context| context.calls > 0) {
        let _ = writeln!(out, "renderer  {} ({})", printable(&context.renderer), printable(&context.vendor));
        let _ = writeln!(out, "driver    {}", printable(&context.version));
        let chosen = if asked == Clock::Auto { ", chosen for this driver" } else { "" };
        let _ = writeln!(out, "clock     {}{chosen}", context.clock);
    }
    out += "\nWork of known cost (true: drawn alone, finished, and timed by the CPU):\n";
    let row = |cost: &Cost| {
        let (true_share, share) = trial.shares(cost);
        vec![
            cost.label.clone(),
            figure(Some(cost.truth)),
            figure(cost.measured),
            percent(Some(true_share)),
            percent(share),
        ]
    };
    out += &table(
        &["program", ">true ms", ">fips ms", ">true share", ">fips share"],
        trial.costs.iter().map(row).collect(),
    );
    out += "\n";
    out += &warnings(&trial.report.run);
    let _ = match trial.errors() {
        Some((share, total)) => {
            writeln!(out, "error     {share:.1} points at most in a share; the total is {total:.0}% of the truth")
        }
        None => writeln!(out, "error     unknown: the clock gave no times"),
    };
    if trial.report.programs.iter().any(|row| row.source == Method::CommandBuffer.name()) {
        out += NO_SAMPLES;
    }
    out += if is_accurate(trial) { "verdict   accurate\n" } else { "verdict   NOT accurate\n" };
    if !is_accurate(trial) {
        let other_clock = if is_opengl(trial) { ", or try `fips doctor --clock fence`" } else { "" };
        let _ = writeln!(out, "  hint: close other programs and try again{other_clock}");
    }
    out
}
