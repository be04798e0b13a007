//! The built-in scenes. Each runs in a child of the launcher, and is injected and measured like any game.

#[cfg(all(target_os = "linux", not(metal_double)))]
mod checks;
#[cfg(all(target_os = "linux", not(metal_double)))]
pub mod egl;
#[cfg(all(target_os = "linux", not(metal_double)))]
mod gl;
#[cfg(all(target_os = "linux", not(metal_double)))]
use gl::open;
mod machine;
#[cfg(any(target_os = "macos", metal_double))]
pub mod metal;
#[cfg(any(target_os = "macos", metal_double))]
use metal::open;
#[cfg(all(target_os = "linux", not(metal_double)))]
mod vulkan;
#[cfg(all(target_os = "linux", not(metal_double)))]
pub mod vulkan_code;
#[cfg(all(target_os = "linux", not(metal_double)))]
pub mod vulkan_device;

use std::ffi::OsString;
use std::time::Duration;

use clap::ValueEnum;
use fips_shim::wire::Nanos;
pub use machine::measure_machine;

use crate::record::Job;
use crate::ui::error::{Error, Result};
use crate::ui::text::print;

pub const DEMO_FRAMES: u64 = 120;
/// The frames of the known scene that come before its pairs of frames.
pub const WARM_UP_FRAMES: u64 = 2;
/// Enough for the medians to hold when other work on the machine spoils some pairs.
const KNOWN_PAIRS: usize = 31;

/// What a program spends its time on.
#[derive(Clone, Copy)]
pub enum Load {
    /// Vertices that each run a loop this long, in triangles that cover no pixel.
    Vertex(u32),
    /// Blended strips whose pixels each run a loop this long.
    Fragment(u32),
}

/// A graphics API, as far as the scenes need one.
pub trait Renderer {
    /// As a report's contexts give it.
    fn name(&self) -> String;
    /// Makes a labelled program. Returns its number.
    fn program(&mut self, label: &str, load: Load) -> Result<usize>;
    /// Draws `amount` units of work: a unit is 384 vertices, or 2,048 pixels.
    fn draw(&mut self, program: usize, amount: u32);
    fn clear(&mut self);
    fn push_scope(&mut self, name: &str);
    fn pop_scope(&mut self);
    /// Waits for all work so far.
    fn finish(&mut self);
    fn present(&mut self);
}

#[derive(clap::Subcommand, Clone, Copy)]
pub enum Scene {
    Demo {
        frames: u64,
    },
    /// Prints each program's label and its true milliseconds in each pair of frames, with tabs between them.
    Known {
        /// The truth is the thread's CPU time.
        #[arg(long)]
        on_cpu: bool,
    },
    /// A fixed workload, which runs with no shim.
    Machine,
    /// Prints its true figures in the same way, or nothing if it cannot run here.
    Check {
        check: Check,
    },
}

/// Work on which drivers are known to go wrong.
#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
pub enum Check {
    Compute,
    ShortSpans,
    CpuBound,
    Halves,
    Overhead,
}

/// Holds the number of the device that the scenes use.
pub const DEVICE_VARIABLE: &str = "FIPS_DEVICE";

/// While it is set, the scenes use Vulkan.
const VULKAN_VARIABLE: &str = "FIPS_SCENE_VULKAN";

fn uses_vulkan() -> bool {
    std::env::var_os(VULKAN_VARIABLE).is_some()
}

/// For this process and its children. It must come before any thread starts.
pub fn choose_vulkan() -> Result<()> {
    if cfg!(any(target_os = "macos", metal_double)) {
        return Err(Error::new(
            "fips measures Vulkan only on Linux",
            "on macOS it measures the Metal that MoltenVK makes of it",
        ));
    }
    // SAFETY: no other thread reads the environment yet.
    unsafe { std::env::set_var(VULKAN_VARIABLE, "1") };
    Ok(())
}

#[derive(clap::Args)]
pub struct DeviceChoice {
    /// The device to use, by its number in `fips doctor` [default: the one that a program gets]
    #[arg(long, value_name = "N")]
    device: Option<usize>,
}

impl DeviceChoice {
    /// For this process and its children. It must come before any thread starts.
    pub fn apply(&self) -> Result<()> {
        let Some(number) = self.device else { return Ok(()) };
        // SAFETY: no other thread reads the environment yet.
        unsafe { std::env::set_var(DEVICE_VARIABLE, number.to_string()) };
        if number >= devices().len() {
            let hint = if uses_vulkan() {
                "`fips doctor --api vulkan` lists the Vulkan devices"
            } else {
                "`fips doctor` lists the OpenGL devices"
            };
            return Err(Error::new(format!("there is no device {number}"), hint));
        }
        Ok(())
    }
}

#[cfg(all(target_os = "linux", not(metal_double)))]
pub use egl::has_several_gpus;

#[cfg(all(target_os = "linux", not(metal_double)))]
pub fn devices() -> Vec<String> {
    if uses_vulkan() { vulkan_device::devices() } else { egl::devices() }
}

#[cfg(any(target_os = "macos", metal_double))]
pub fn devices() -> Vec<String> {
    Vec::new()
}

#[cfg(any(target_os = "macos", metal_double))]
pub fn has_several_gpus() -> bool {
    false
}

impl Scene {
    /// `title` is what the report calls it.
    pub fn job(self, title: &str) -> Result<Job> {
        Ok(Job { command: self.command()?, title: Some(title.to_owned()), ..Job::default() })
    }

    /// The command that draws it.
    pub fn command(self) -> Result<Vec<OsString>> {
        let fips = std::env::current_exe()
            .map_err(|error| Error::new(format!("cannot find fips itself: {error}"), "run it by its path"))?;
        let arguments = match self {
            Self::Demo { frames } => vec!["demo".to_owned(), frames.to_string()],
            Self::Known { on_cpu: false } => vec!["known".to_owned()],
            Self::Known { on_cpu: true } => vec!["known".to_owned(), "--on-cpu".to_owned()],
            Self::Machine => vec!["machine".to_owned()],
            Self::Check { check } => {
                vec!["check".to_owned(), check.to_possible_value().unwrap_or_default().get_name().to_owned()]
            }
        };
        let command =
            [fips.into(), "internal-scene".into()].into_iter().chain(arguments.into_iter().map(OsString::from));
        Ok(command.collect())
    }

    pub fn draw(self) -> Result<u8> {
        match self {
            #[cfg(all(target_os = "linux", not(metal_double)))]
            _ if uses_vulkan() => self.draw_with(&mut vulkan::open()?),
            #[cfg(all(target_os = "linux", not(metal_double)))]
            Self::Check { check } => checks::draw(&mut open()?, check),
            _ => self.draw_with(&mut open()?),
        }
        .map(|()| 0)
    }

    fn draw_with(self, renderer: &mut impl Renderer) -> Result<()> {
        match self {
            Self::Demo { frames } => demo(renderer, frames),
            Self::Known { on_cpu } => known(renderer, if on_cpu { Nanos::thread_time } else { Nanos::now }),
            Self::Machine => machine::draw(renderer),
            // They are of OpenGL's drivers.
            Self::Check { .. } => Ok(()),
        }
    }
}

fn demo(renderer: &mut impl Renderer, frames: u64) -> Result<()> {
    /// A label, a load and its amount.
    type Draw = (&'static str, Load, u32);
    let passes: [(&str, &[Draw]); 4] = [
        ("shadows", &[("shadow casters", Load::Vertex(48), 24)]),
        ("world", &[("terrain", Load::Fragment(8), 32), ("water", Load::Fragment(48), 32)]),
        ("post", &[("bloom", Load::Fragment(16), 32)]),
        ("interface", &[("hud", Load::Fragment(1), 4)]),
    ];
    let mut frame = Vec::new();
    for (scope, draws) in passes {
        let draws = draws.iter().map(|&(label, load, amount)| Ok((renderer.program(label, load)?, amount)));
        frame.push((scope, draws.collect::<Result<Vec<_>>>()?));
    }
    for _ in 0..frames {
        renderer.clear();
        for (scope, draws) in &frame {
            renderer.push_scope(scope);
            draws.iter().for_each(|&(program, amount)| renderer.draw(program, amount));
            renderer.pop_scope();
        }
        renderer.present();
    }
    Ok(())
}

/// Frames come in pairs. In the first, a twin of each program is drawn alone, finished, and timed by the CPU's clock.
/// In the second, the programs are drawn as a game would. A busy machine so slows the truth and the measurement alike.
fn known(renderer: &mut impl Renderer, now: fn() -> Nanos) -> Result<()> {
    let plan = [
        ("vertex-bound", Load::Vertex(64), 6_000),
        ("fragment-bound, heavy", Load::Fragment(64), 14_000),
        ("fragment-bound, light", Load::Fragment(16), 4_000),
        ("cheap", Load::Fragment(1), 300),
    ];
    let mut programs = Vec::new();
    for (label, load, micros) in plan {
        let (program, twin) = (renderer.program(label, load)?, renderer.program(&format!("twin of {label}"), load)?);
        // The first draw compiles.
        [program, twin].into_iter().for_each(|program| _ = time_alone(renderer, program, 1));
        programs.push((label, program, twin, amount_for(renderer, twin, Duration::from_micros(micros)), Vec::new()));
    }
    (0..WARM_UP_FRAMES).for_each(|_| renderer.present());
    for _ in 0..KNOWN_PAIRS {
        renderer.clear();
        for (_, _, twin, amount, times) in &mut programs {
            times.push(time_alone_by(now, renderer, *twin, *amount).as_secs_f64() * 1e3);
        }
        renderer.present();
        renderer.clear();
        programs.iter().for_each(|&(_, program, _, amount, _)| renderer.draw(program, amount));
        renderer.present();
    }
    programs.iter().for_each(|(label, .., times)| print_truth(label, times));
    Ok(())
}

fn print_truth(label: &str, values: &[f64]) {
    print(&format!("{label}\t{}\n", Vec::from_iter(values.iter().map(f64::to_string)).join("\t")));
}

fn time_alone(renderer: &mut impl Renderer, program: usize, amount: u32) -> Duration {
    time_alone_by(Nanos::now, renderer, program, amount)
}

fn time_alone_by(now: fn() -> Nanos, renderer: &mut impl Renderer, program: usize, amount: u32) -> Duration {
    renderer.finish();
    let start = now();
    renderer.draw(program, amount);
    renderer.finish();
    Duration::from_nanos((now() - start).0)
}

/// Sizes the work to the GPU, which may be a million times faster or slower than another.
fn amount_for(renderer: &mut impl Renderer, program: usize, target: Duration) -> u32 {
    let mut amount = 1;
    loop {
        let time = time_alone(renderer, program, amount).min(time_alone(renderer, program, amount));
        if time >= target / 2 || amount >= 1 << 20 {
            return (f64::from(amount) * target.div_duration_f64(time).min(2.0)).max(1.0) as u32;
        }
        amount *= 2;
    }
}
