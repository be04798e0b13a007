//! Other layers, a compositor, and the loader's settings.

use std::path::Path;

use fips_tests::{Driver, Run, Xvfb, compile};
use serde_json::json;

use crate::stage::Gpu::Lavapipe;
use crate::stage::{FRAMES, profiled, scene};

fn write(path: &Path, contents: serde_json::Value) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, contents.to_string()).unwrap();
}

/// Steam's is in the user's folder for data. Debian 12's loader has no way to get above one among the user's settings.
#[test]
fn an_overlays_drawing_is_not_the_games_or_else_fips_says_so() {
    let screen = Xvfb::start();
    let [below, above] = ["XDG_DATA_HOME", "XDG_CONFIG_HOME"].map(|variable| {
        let folder = tempfile::tempdir().unwrap();
        let layer = json!({
            "name": "VK_LAYER_MESA_overlay", "type": "GLOBAL", "library_path": "libVkLayer_MESA_overlay.so", "description": "",
            "api_version": "1.3.211", "implementation_version": "1", "disable_environment": {"NO_OVERLAY": "1"},
        });
        write(&folder.path().join("vulkan/implicit_layer.d/overlay.json"), json!({"file_format_version": "1.0.0", "layer": layer}));
        let run = profiled(Lavapipe, &[], "window");
        let report = &run.with(|fips| fips.env("DISPLAY", &screen.display).env(variable, folder.path())).finish().report;
        (report.run["contexts"][0]["calls"].as_u64().unwrap(), report.warnings())
    });
    assert_eq!(below, (8 * FRAMES, String::new()));
    assert!(above.0 > below.0 && above.1.contains("Mesa's overlay is loaded, and not below"), "{above:?}");
}

#[test]
fn gamescope_is_not_measured_beside_its_game() {
    let mut run = Run::on(Driver::Llvmpipe, &[]);
    Lavapipe.select(&mut run.command).args(["sh", "-c", "$0 gamescope frames=30 && $0"]).arg(scene());
    assert_eq!(run.finish().report.of_each_process("frames"), [FRAMES]);
}

/// Debian 12's loader reads no such file, and Chromium's does.
#[test]
fn a_settings_file_that_keeps_the_layer_out_is_named_with_what_to_add() {
    let run = |layers: serde_json::Value| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(".local/share/vulkan/loader_settings.d/vk_loader_settings.json");
        write(&path, json!({"file_format_version": "1.0.0", "settings": {"layers": layers}}));
        let mut run = Run::on(Driver::Llvmpipe, &[]);
        Lavapipe.select(&mut run.command).env("XDG_DATA_HOME", folder.path().join(".local/share"));
        let bare =
            run.with(|fips| fips.arg(compile("vulkan/bare.c", &[])).args(["/usr/lib/chromium/libvulkan.so.1", "tidy"]));
        bare.finish().report.warnings()
    };
    let path = "/usr/share/vulkan/explicit_layer.d/VkLayer_MESA_overlay.json";
    let listed = json!({"name": "VK_LAYER_MESA_overlay", "path": path, "control": "auto"});
    let warnings = run(json!([listed]));
    assert!(warnings.contains("vk_loader_settings.json keeps out layers"), "{warnings}");
    assert_eq!(run(json!([listed, {"control": "unordered_layer_location"}])), "");
}
