//! The shim for Linux, and its 32-bit twin.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Builder, variable};

const TARGET_32: &str = "i686-unknown-linux-gnu";

pub fn build_shim(builder: &Builder, target: &str) -> PathBuf {
    try_build(builder, target).expect("the shim did not build; its errors are above")
}

/// Optional: it needs Rust's standard library for that target, and a C toolchain that links 32-bit code.
pub fn build_shim32(builder: &Builder, target: &str) -> Option<PathBuf> {
    let library_folder =
        Command::new(variable("RUSTC")).args(["--print=target-libdir", "--target", TARGET_32]).output().ok()?;
    let has_std = Path::new(String::from_utf8_lossy(&library_folder.stdout).trim()).exists();
    if !has_std || !target.starts_with("x86_64-unknown-linux") {
        return None;
    }
    let shim = try_build(builder, TARGET_32);
    if shim.is_none() {
        println!("cargo::warning=no 32-bit shim was built, so 32-bit games will not be measured; install gcc-multilib");
    }
    shim
}

fn try_build(builder: &Builder, target: &str) -> Option<PathBuf> {
    let (mut cargo, folder) = builder.cargo(target);
    // A hook's address must be the hook, even if the game has a variable of the same name.
    cargo.arg("-Clink-arg=-Wl,-Bsymbolic-functions");
    // Vulkan's loader closes a layer with its last instance, and the shim's exit handlers must outlive that.
    cargo.arg("-Clink-arg=-Wl,-z,nodelete");
    // Before glibc 2.34, these held functions that the shim calls. Since then they are empty, and would be left out.
    cargo.arg("-Clink-arg=-Wl,--no-as-needed,-l:libdl.so.2,-l:libpthread.so.0");
    cargo.status().ok()?.success().then(|| folder.join("libfips_shim.so"))
}
