//! Runs the scenes of `effects.c`, with and without fips.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use fips_tests::{Driver, Run, compile, root, succeed, target};

use crate::stage::{Gpu, validated};

/// A folder with the scene's modules.
pub struct Scene(tempfile::TempDir);

pub fn source(name: &str) -> PathBuf {
    root().join("tests/vulkan/effects").join(name)
}

fn game() -> PathBuf {
    compile("vulkan/effects.c", &["-lvulkan", "-Wno-unused-function", "-Wno-missing-braces"])
}

/// By a recent validation layer, with its checks of synchronization. The driver must have been selected.
pub fn checked(command: &mut Command) -> &mut Command {
    static FOLDER: LazyLock<String> = LazyLock::new(|| {
        succeed(Command::new(root().join("scripts/unpack-validation")).arg(target().join("validation")))
            .trim_end()
            .into()
    });
    let drivers = command.get_envs().find(|each| each.0 == "LD_LIBRARY_PATH").and_then(|each| each.1);
    let libraries = std::env::join_paths([FOLDER.as_ref()].into_iter().chain(drivers)).unwrap();
    let checks = ["VALIDATE_SYNC", "SYNCVAL_SHADER_ACCESSES_HEURISTIC"]
        .map(|name| (format!("VK_KHRONOS_VALIDATION_{name}"), "1"));
    validated(command).env("VK_LAYER_PATH", &*FOLDER).env("LD_LIBRARY_PATH", libraries).envs(checks)
}

impl Scene {
    /// Takes the shaders of the program "it".
    pub fn new(vertex: &str, fragment: &str) -> Self {
        let scene = Self(tempfile::tempdir().unwrap());
        let others =
            ["quad.vert", "plain.frag", "smooth.frag", "wind.comp"].map(|file| (&file[..file.len() - 5], file));
        for (name, file) in [("vertex", vertex), ("fragment", fragment)].into_iter().chain(others) {
            scene.compile(name, &source(file));
        }
        scene
    }

    pub fn water() -> Self {
        Self::new("quad.vert", "water.frag")
    }

    pub fn module(&self, name: &str) -> PathBuf {
        self.0.path().join(format!("scene.{name}.spv"))
    }

    pub fn compile(&self, name: &str, file: &Path) {
        let mut glslang = Command::new("glslangValidator");
        glslang.args(["-V", "-g", "-o"]).arg(self.module(name)).arg(file.file_name().unwrap());
        succeed(glslang.current_dir(file.parent().unwrap()));
    }

    pub fn plain(&self, gpu: Gpu, switches: &str) -> Command {
        let mut command = Command::new(game());
        gpu.select(&mut command).current_dir(self.0.path()).args(switches.split_whitespace());
        command
    }

    /// `subcommand` is `run` or one that takes its options.
    pub fn under(&self, subcommand: &str, gpu: Gpu, options: &[&str], switches: &str) -> Run {
        Run::of(subcommand, Driver::Llvmpipe, options)
            .with(|fips| gpu.select(fips).current_dir(self.0.path()).arg(game()).args(switches.split_whitespace()))
    }
}
