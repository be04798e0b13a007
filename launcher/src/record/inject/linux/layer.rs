//! Shows Vulkan's loader the layer in the shim, with nothing installed.
//!
//! Of the ways to do so, only an implicit layer in a data folder works with every loader, beside the user's own
//! `VK_LAYER_PATH`, and in Steam's container.

use std::ffi::OsString;
use std::path::Path;

pub const DATA_FOLDERS: &str = "XDG_DATA_DIRS";
/// What that variable means while it is unset. The drivers' manifests are there.
const DEFAULT_FOLDERS: &str = "/usr/local/share:/usr/share";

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

/// The shim's goes first. That puts the layer above any overlay, whose drawing is not the game's.
pub fn data_folders(shim_folder: &Path, own: Option<OsString>) -> OsString {
    [shim_folder.join("share").into(), own.unwrap_or(DEFAULT_FOLDERS.into())].join(":".as_ref())
}
