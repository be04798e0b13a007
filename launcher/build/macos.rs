//! The shim for macOS.

use std::path::PathBuf;

use crate::Builder;

pub fn build_shim(builder: &Builder, target: &str) -> PathBuf {
    let (mut cargo, folder) = builder.cargo(target);
    assert!(cargo.status().is_ok_and(|status| status.success()), "the shim did not build; its errors are above");
    folder.join("libfips_shim.dylib")
}
