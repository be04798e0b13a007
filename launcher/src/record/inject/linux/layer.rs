//! Shows Vulkan's loader the layer in the shim, with nothing installed.
//!
//! Of the ways to do so, only an implicit layer in a standard folder works with every loader, beside the user's own
//! `VK_LAYER_PATH`, and in Steam's container.
//!
//! What an overlay draws is not the game's, so the layer must be above it, and so be found first. Steam's is in the user's
//! own data folder, which a loader searches after the folders for settings, and before the others for data.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Each variable that lists folders, what it means while it is unset, and the shim's folder for it.
const SEARCHED: [(&str, Option<&str>, &str); 3] = [
    ("VK_ADD_IMPLICIT_LAYER_PATH", None, "share/vulkan/implicit_layer.d"),
    ("XDG_CONFIG_DIRS", Some("/etc/xdg"), "share"),
    ("XDG_DATA_DIRS", Some("/usr/local/share:/usr/share"), "share"),
];

/// Its path and its contents. Both paths start from the shim's folder.
///
/// Each word size has its own, because Steam's container does not always understand `$PLATFORM`.
pub fn manifest(library: &str, bits: u32) -> (String, Vec<u8>) {
    let manifest = serde_json::json!({
        "file_format_version": "1.2.1",
        "layer": {
            "name": format!("VK_LAYER_FIPS_profiler_{bits}"),
            "type": "GLOBAL",
            "library_path": format!("../../../{library}"),
            "library_arch": bits.to_string(),
            "api_version": "1.4.0",
            "implementation_version": "1",
            "description": "The fips GPU profiler",
            "functions": { "vkNegotiateLoaderLayerInterfaceVersion": "fips_negotiate_layer" },
            "device_extensions": [{ "name": "VK_EXT_frame_boundary", "spec_version": "1" }],
            "disable_environment": { "FIPS_NO_VULKAN": "1" },
        },
    });
    (format!("share/vulkan/implicit_layer.d/fips-{bits}.json"), manifest.to_string().into_bytes())
}

fn variable(name: &str, default: Option<&str>) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty()).or(default.map(Into::into))
}

/// Each with the shim's folder put first.
pub fn variables(shim_folder: &Path) -> [(&'static str, OsString); 3] {
    SEARCHED.map(|(name, default, own)| {
        let folders = [shim_folder.join(own).into()].into_iter().chain(variable(name, default));
        (name, Vec::from_iter(folders).join(":".as_ref()))
    })
}

/// The loader's settings file, if it keeps out the layers that it does not list.
pub fn excluding_settings() -> Option<PathBuf> {
    let home = |name, default| Some(variable(name, None).map_or(std::env::home_dir()?.join(default), PathBuf::from));
    let listed =
        |(name, default, _)| Vec::from_iter(std::env::split_paths(&variable(name, default).unwrap_or_default()));
    let folders = [home("XDG_CONFIG_HOME", ".config"), home("XDG_DATA_HOME", ".local/share")].into_iter().flatten();
    let folders = folders.chain(listed(SEARCHED[1])).chain(["/etc".into()]).chain(listed(SEARCHED[2]));
    let path = folders
        .map(|folder| folder.join("vulkan/loader_settings.d/vk_loader_settings.json"))
        .find(|path| path.is_file())?;
    let text = std::fs::read_to_string(&path).ok()?;
    (text.contains("\"layers\"") && !text.contains("unordered_layer_location")).then_some(path)
}
