//! Measures the machine itself with a short fixed workload, so that a comparison can tell a slower machine from a slower game.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use fips_shim::wire::{Method, Nanos};

use super::{Load, Renderer, Scene, VULKAN_VARIABLE, amount_for, time_alone};
use crate::analysis::rows::{ContextRow, Machine};
use crate::ui::error::Result;
use crate::ui::text::print;

/// A shorter run is no material for a comparison, and is not worth the wait.
const MIN_TIMED_FRAMES: u64 = 10;
/// For each copy.
const LENGTH: Duration = Duration::from_millis(20);
/// The same code can be a third slower by the luck of where it lies in memory, so the fastest of several copies counts.
const COPIES: usize = 3;
const MIN_DRAWS: usize = 5;
/// A driver that hangs must not hold up the report.
const PATIENCE: Duration = Duration::from_secs(10);
/// The workload can never change, since saved reports hold its times.
const LOAD: Load = Load::Fragment(32);
/// On the CPU, a draw's time is not in proportion to its size, so it always has this one.
const SOFTWARE_AMOUNT: u32 = 2;
const GPU_DRAW: Duration = Duration::from_millis(2);
/// The starts of those that find the driver and its cache. Any other may turn on a tool that is meant for the game, and that
/// would now write over the game's capture or log.
const KEPT_VARIABLES: &str = "HOME PATH XDG_ DISPLAY XAUTHORITY WAYLAND_DISPLAY LD_LIBRARY_PATH FIPS_DEVICE LIBGL_ DRI_PRIME \
    GALLIUM_DRIVER LP_NATIVE_VECTOR_WIDTH MESA_LOADER_ MESA_D3D12_ MESA_VK_DEVICE_SELECT MESA_SHADER_CACHE_ __EGL_VENDOR_ __GLX_VENDOR_ \
    __NV_PRIME_ __VK_LAYER_NV_optimus VK_ICD_FILENAMES VK_DRIVER_FILES VK_ADD_DRIVER_FILES VK_LOADER_DRIVERS_";

/// Runs the workload in a process of its own. `None` if it cannot run on the renderer that the game drew with.
pub fn measure_machine(contexts: &[ContextRow], timed_frames: u64) -> Option<Machine> {
    let context = contexts.iter().max_by_key(|context| context.calls)?;
    if timed_frames < MIN_TIMED_FRAMES || context.api == "metal" {
        return None;
    }
    let words = Scene::Machine.command().ok()?;
    let mut command = Command::new(&words[0]);
    let is_kept =
        |name: &OsStr| KEPT_VARIABLES.split_whitespace().any(|start| name.as_bytes().starts_with(start.as_bytes()));
    command.args(&words[1..]).env_clear().envs(std::env::vars_os().filter(|(name, _)| is_kept(name)));
    // A software renderer's threads would make the workload's CPU time vary.
    command.envs(Method::ONE_THREAD.iter().copied());
    command.envs((context.api == "vulkan").then_some((VULKAN_VARIABLE, "1")));
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let start = Instant::now();
    while child.try_wait().ok()?.is_none() {
        if start.elapsed() > PATIENCE {
            child.kill().ok()?;
            return None;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let mut output = String::new();
    child.stdout?.read_to_string(&mut output).ok()?;
    let machine: Machine = serde_json::from_str(output.lines().next_back()?).ok()?;
    (machine.renderer == context.renderer).then_some(machine)
}

/// Prints a [`Machine`], as JSON.
pub(super) fn draw(renderer: &mut impl Renderer) -> Result<()> {
    let copies: Vec<Machine> = (0..COPIES).map(|_| time_copy(renderer)).collect::<Result<_>>()?;
    let fastest = copies.iter().min_by(|a, b| a.cpu_ms.unwrap_or(a.wall_ms).total_cmp(&b.cpu_ms.unwrap_or(b.wall_ms)));
    print(&(serde_json::to_string(&fastest).unwrap_or_default() + "\n"));
    Ok(())
}

fn time_copy(renderer: &mut impl Renderer) -> Result<Machine> {
    let (name, program) = (renderer.name(), renderer.program("fixed workload", LOAD)?);
    let is_software = ["llvmpipe", "softpipe", "SwiftShader"].iter().any(|software| name.contains(software));
    // The first draw compiles.
    time_alone(renderer, program, 1);
    let amount = if is_software { SOFTWARE_AMOUNT } else { amount_for(renderer, program, GPU_DRAW) };
    let (start, mut walls, mut cpus) = (Instant::now(), Vec::new(), Vec::new());
    while start.elapsed() < LENGTH || walls.len() < MIN_DRAWS {
        let before = Nanos::process_time();
        walls.push(time_alone(renderer, program, amount).as_secs_f64() * 1e3);
        cpus.push((Nanos::process_time() - before).as_millis());
    }
    // Interruptions only add time.
    let typical = |mut times: Vec<f64>| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 4] / f64::from(amount)
    };
    let crowding = walls.iter().sum::<f64>() / cpus.iter().sum::<f64>();
    let cpu_ms = is_software.then(|| typical(cpus));
    Ok(Machine { renderer: name, wall_ms: cpu_ms.map_or_else(|| typical(walls), |ms| ms * crowding), cpu_ms })
}
