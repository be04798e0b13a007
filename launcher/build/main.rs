//! Builds the shim as a shared library, so that the launcher can carry it.

mod linux;
mod macos;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rustc-check-cfg=cfg(metal_double)");
    println!("cargo::rerun-if-changed=build");
    let out = PathBuf::from(variable("OUT_DIR"));
    let sources = PathBuf::from(variable("DEP_FIPS_SHIM_MANIFEST_DIR"));
    for input in
        ["src", "Cargo.toml", "../Cargo.lock"].map(|name| sources.join(name)).iter().filter(|path| path.exists())
    {
        println!("cargo::rerun-if-changed={}", input.display());
    }
    // Debug, release and clippy share one build of the shim. It cannot use the outer target folder itself, which
    // cargo has locked. Under `cargo install` that folder has no tag, so the build lands beside the embedded files.
    let target_folder = out.ancestors().take(6).find(|folder| folder.join("CACHEDIR.TAG").exists()).unwrap_or(&out);
    let builder = Builder { sources, work: target_folder.join("shim") };
    let target = variable("TARGET");
    let shim = prebuilt("FIPS_PREBUILT_SHIM").unwrap_or_else(|| {
        if target.contains("-apple-") {
            macos::build_shim(&builder, &target)
        } else {
            linux::build_shim(&builder, &target)
        }
    });
    embed(&out.join("shim.bin"), Some(shim));
    embed(&out.join("shim32.bin"), prebuilt("FIPS_PREBUILT_SHIM32").or_else(|| linux::build_shim32(&builder, &target)));
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo did not set {name}"))
}

/// Packagers can build a shim themselves, such as on an older glibc.
fn prebuilt(variable: &str) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed={variable}");
    env::var_os(variable).map(PathBuf::from).inspect(|path| println!("cargo::rerun-if-changed={}", path.display()))
}

fn embed(file: &Path, library: Option<PathBuf>) {
    let read =
        |path: PathBuf| fs::read(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
    fs::write(file, library.map(read).unwrap_or_default()).expect("OUT_DIR is writable");
}

pub struct Builder {
    sources: PathBuf,
    pub work: PathBuf,
}

impl Builder {
    /// A command that builds the shim for `target`, and the folder that it leaves the library in. Further arguments
    /// go to rustc.
    pub fn cargo(&self, target: &str) -> (Command, PathBuf) {
        let mut cargo = Command::new(variable("CARGO"));
        cargo.args(["rustc", "--lib", "--crate-type=cdylib", "--release", "--locked", "--target", target]);
        cargo.arg("--manifest-path").arg(self.sources.join("Cargo.toml")).arg("--target-dir").arg(&self.work);
        // Given here because a workspace's profiles are not packaged. Unwinding is how a fault is contained.
        for setting in ["lto=true", "codegen-units=1", "strip='symbols'", "panic='unwind'"] {
            cargo.arg("--config").arg(format!("profile.release.{setting}"));
        }
        cargo.args(["--", "--cfg=preload"]);
        for inherited in ["RUSTC_WORKSPACE_WRAPPER", "RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"] {
            cargo.env_remove(inherited);
        }
        // Its output must not be taken for this script's instructions.
        cargo.stdout(std::io::stderr());
        (cargo, self.work.join(target).join("release"))
    }
}
