//! Runs `scene.c` and `translator.c` on a driver, with and without fips.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use fips_tests::{Driver, Finished, Report, Run, compile, mesa, mesa_libraries, on_cpu_clock, root, succeed, target};

/// Each with its calls in a frame.
pub const PARTS: [(&str, u64); 7] =
    [("sky", 2), ("water", 1), ("bloom", 1), ("grass", 1), ("particles", 1), ("clear", 1), ("texture readback", 1)];
pub const FRAMES: u64 = 20;

#[derive(Clone, Copy, Debug)]
pub enum Gpu {
    /// The system's.
    Lavapipe,
    Lavapipe25,
    Radv,
    /// See `double.c`.
    Double(&'static str),
}

impl Gpu {
    pub fn select(self, command: &mut Command) -> &mut Command {
        let of_mesa = |name: &str| mesa().join(format!("usr/share/vulkan/icd.d/{name}_icd.json"));
        let manifest = match self {
            Self::Lavapipe => manifest("libvulkan_lvp.so".as_ref()),
            Self::Lavapipe25 => of_mesa("lvp"),
            Self::Radv => {
                command
                    .env("LD_PRELOAD", mesa_libraries().join("libamdgpu_noop_drm_shim.so"))
                    .env("AMDGPU_GPU_ID", "navi21");
                of_mesa("radeon")
            }
            Self::Double(kind) => {
                command.env("DOUBLE", kind);
                manifest(&compile("vulkan/double.c", &["-shared", "-fPIC"]))
            }
        };
        if matches!(self, Self::Lavapipe25 | Self::Radv) {
            command.env("LD_LIBRARY_PATH", mesa_libraries());
        }
        command.env("VK_ICD_FILENAMES", manifest).env("XDG_RUNTIME_DIR", std::env::temp_dir()).current_dir(&*SHADERS)
    }
}

fn manifest(library: &Path) -> PathBuf {
    let (draft, path) = (
        tempfile::NamedTempFile::new_in(&*SHADERS).unwrap(),
        SHADERS.join(library.file_name().unwrap()).with_extension("json"),
    );
    let manifest =
        serde_json::json!({"file_format_version": "1.0.0", "ICD": {"library_path": library, "api_version": "1.3.0"}});
    serde_json::to_writer(&draft, &manifest).unwrap();
    draft.persist(&path).unwrap();
    path
}

static SHADERS: LazyLock<PathBuf> = LazyLock::new(|| shaders(target().join("test-programs/vulkan"), &[]));

/// Compiles the scene's shaders into a folder, from which it can then be run.
pub fn shaders(folder: PathBuf, flags: &[&str]) -> PathBuf {
    std::fs::create_dir_all(&folder).unwrap();
    for ending in ["vert", "frag", "comp", "mesh", "rgen"] {
        let mut glslang = Command::new("glslangValidator");
        glslang.args(["--target-env", "vulkan1.2", "-o"]).arg(folder.join(format!("scene.{ending}.spv"))).args(flags);
        succeed(glslang.arg(format!("scene.{ending}")).current_dir(root().join("tests/vulkan/shaders")));
    }
    folder
}

pub fn scene() -> PathBuf {
    compile("vulkan/scene.c", &["-lvulkan", "-lX11", "-pthread"])
}

pub fn plain(gpu: Gpu, switches: &str) -> Command {
    let mut command = Command::new(scene());
    gpu.select(&mut command).args(switches.split_whitespace());
    command
}

pub fn profiled(gpu: Gpu, options: &[&str], switches: &str) -> Run {
    Run::on(Driver::Llvmpipe, options).with(|fips| gpu.select(fips).arg(scene()).args(switches.split_whitespace()))
}

pub fn translator() -> PathBuf {
    compile("vulkan/translator.c", &["-lvulkan", "-lX11", "-pthread", "-Wno-unused-function", "-Wno-missing-braces"])
}

pub fn translated(gpu: Gpu, options: &[&str], switches: &str) -> Run {
    Run::on(Driver::Llvmpipe, options)
        .with(|fips| gpu.select(fips).arg(translator()).arg("dynamic").args(switches.split_whitespace()))
}

/// A process's CPU clock lags behind a thread that is running on another core, so the rasterizer gets none.
pub fn steady(fips: &mut Command) -> &mut Command {
    on_cpu_clock(fips).env("LP_NUM_THREADS", "0")
}

/// The layer prints to stdout.
pub fn validated(command: &mut Command) -> &mut Command {
    command.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
}

pub const PACED: [&str; 2] = ["--every=40", "--stages=off"];

/// For 200 frames on the double that counts. Every submit that has a query begins with a reset.
#[track_caller]
pub fn assert_paced(run: &Finished, case: &str) {
    let (resets, timed) = (run.stderr().matches("has reset queries").count(), run.report.count("measured_frames"));
    assert!(timed >= 4 && (timed as usize..80).contains(&resets), "{case}: {resets} resets, {timed} timed frames");
}

#[track_caller]
pub fn play(gpu: Gpu, options: &[&str], switches: &str) -> Finished {
    profiled(gpu, options, switches).finish()
}

/// `runs` is how often the scene's frame was drawn.
#[track_caller]
pub fn assert_calls(report: &Report, runs: u64, case: &str) {
    let calls = PARTS.map(|(name, _)| (name, report.program(name).number("calls") as u64));
    assert_eq!(calls, PARTS.map(|(name, calls)| (name, calls * runs)), "{case}");
}
