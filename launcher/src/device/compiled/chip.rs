//! Has Mesa compile for a chip that is not here, over its no-op device, and checks which driver answered.

use std::path::Path;
use std::process::Command;
use std::{fmt, io};

use fips_shim::wire::Stage;

use super::job::{Answer, Reply};
use crate::device::scene::DEVICE_VARIABLE;
use crate::ui::error::{Error, Result};

const CHIPS: &str = "Mesa 25 has vangogh (the Steam Deck), navi31, navi21, navi10, gfx1150, raphael_mendocino, renoir, \
    raven, raven2, vega10, polaris10, polaris12, stoney, bonaire and pitcairn; and NVIDIA's chips, such as nv134";
const GET_DEVICE: &str = "on Debian 13, or 12 with backports: apt install mesa-drm-shim. Elsewhere, build Mesa with \
    -Dtools=drm-shim, and add the library's folder to LD_LIBRARY_PATH";
/// Each would lead Mesa to another driver.
const OVERRIDES: [&str; 5] =
    ["LIBGL_ALWAYS_SOFTWARE", "GALLIUM_DRIVER", "MESA_LOADER_DRIVER_OVERRIDE", "DRI_PRIME", DEVICE_VARIABLE];
const ONLY_MESA: &str = r#"{"file_format_version": "1.0.0", "ICD": {"library_path": "libEGL_mesa.so.0"}}"#;
const ONLY_RADV: &str =
    r#"{"file_format_version": "1.0.0", "ICD": {"library_path": "libvulkan_radeon.so", "api_version": "1.3.0"}}"#;
const DEVICE_ENDING: &str = "_noop_drm_shim.so";

/// Mesa's name for it. The device knows which there are, so that a newer Mesa brings its own.
#[derive(Clone)]
pub struct Chip(String);

impl Chip {
    pub fn parse(name: &str) -> std::result::Result<Self, String> {
        let is_name = (1..=32).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if is_name { Ok(Self(name.to_ascii_lowercase())) } else { Err(CHIPS.to_owned()) }
    }

    /// The device's library, and the variable and value that choose the chip.
    fn device(&self) -> (String, &str, &str) {
        match self.0.strip_prefix("nv").filter(|number| u16::from_str_radix(number, 16).is_ok()) {
            Some(number) => (format!("libnouveau{DEVICE_ENDING}"), "NOUVEAU_CHIPSET", number),
            None => (format!("libamdgpu{DEVICE_ENDING}"), "AMDGPU_GPU_ID", &self.0),
        }
    }

    /// `scratch` is a folder that outlives the command.
    pub fn select(&self, command: &mut Command, scratch: &Path) -> io::Result<()> {
        let ((library, variable, value), [vendor, driver]) =
            (self.device(), ["mesa.json", "radv.json"].map(|name| scratch.join(name)));
        if !vendor.exists() {
            std::fs::write(&vendor, ONLY_MESA)?;
            std::fs::write(&driver, ONLY_RADV)?;
        }
        command.env("VK_ICD_FILENAMES", &driver).env("VK_DRIVER_FILES", &driver);
        // The loader seeks a bare name on the library path.
        command.env("LD_PRELOAD", library).env(variable, value).env("__EGL_VENDOR_LIBRARY_FILENAMES", vendor);
        OVERRIDES.iter().for_each(|name| _ = command.env_remove(name));
        Ok(())
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Whether this is the loader's warning that it found no device.
pub fn is_not_loaded(line: &str) -> bool {
    line.contains(DEVICE_ENDING) && line.contains("cannot be preloaded")
}

/// Passes the reply to the smallest program, if it has figures and comes from the chip that was asked for.
pub fn check(chip: Option<&Chip>, reply: Reply) -> Result<Answer> {
    let has_figures = |answer: &Answer| answer.stages.iter().any(|row| row.stage == Stage::Fragment);
    let choose = "name a chip to compile for, such as --gpu vangogh for the Steam Deck; it need not be here";
    Err(match (chip, reply) {
        (None, Ok(answer)) if has_figures(&answer) => return Ok(answer),
        (None, Ok(answer)) => Error::new(format!("{} gives no compiler statistics", answer.renderer), choose),
        (None, Err(reason)) => Error::new(format!("cannot compile with the driver at hand: {reason}"), choose),
        (Some(chip), Ok(answer)) if !answer.renderer.to_lowercase().contains(&chip.0) => Error::new(
            format!("Mesa has no driver for {chip}: {} answered instead", answer.renderer),
            format!("check the name, and that Mesa's radeonsi or nouveau driver is installed. {CHIPS}"),
        ),
        (Some(_), Ok(answer)) if has_figures(&answer) => return Ok(answer),
        (Some(chip), Ok(answer)) => {
            Error::new(format!("{} gives no compiler statistics for {chip}", answer.compiler), CHIPS)
        }
        (Some(chip), Err(reason)) if is_not_loaded(&reason) => {
            Error::new(format!("Mesa's no-op device, {}, is not on the library path", chip.device().0), GET_DEVICE)
        }
        (Some(chip), Err(reason)) if reason.contains("GPU named") => {
            Error::new(format!("Mesa's no-op device knows no chip named {chip}"), CHIPS)
        }
        (Some(chip), Err(reason)) => Error::new(format!("cannot compile for {chip}: {reason}"), CHIPS),
    })
}
