//! The files that `--try` takes on Vulkan, and those that it refuses. `tests/truth` has Slang and WGSL.

use std::fs;
use std::path::Path;

use fips_tests::on_cpu_clock;

use crate::effects::{Scene, checked, source};
use crate::stage::Gpu::Lavapipe;

#[test]
fn hlsl_is_tried_and_a_file_that_does_not_fit_or_compile_never_reaches_the_driver() {
    let (folder, water) = (tempfile::tempdir().unwrap(), fs::read_to_string(source("water.frag")).unwrap());
    let files = [
        ("flat.hlsl", "float4 main(float2 place : TEXCOORD0) : SV_Target { return float4(place, 0.5, 1); }".into(), ""),
        (
            "wide.frag",
            water.replace("in vec2 place", "in vec3 all;\n#define place all.xy\nint unused"),
            "`all` (the input at location 0) has another type",
        ),
        (
            "image.frag",
            water.replace("readonly buffer Air { float wind[]; }", "uniform Air { float wind[2]; }"),
            "`Air` (set 0, binding 0) has another type",
        ),
        ("typo.frag", water.replace("cos(", "cosine("), "typo.frag:14"),
        ("water.wgsl", fs::read_to_string(source("water.wgsl")).unwrap(), "naga is not installed"),
    ];
    // The only programs that fips finds.
    for tool in ["glslangValidator", "spirv-val"] {
        std::os::unix::fs::symlink(Path::new("/usr/bin").join(tool), folder.path().join(tool)).unwrap();
    }
    let options = files.each_ref().map(|(name, text, _)| {
        fs::write(folder.path().join(name), text).unwrap();
        format!("--try=it={}", folder.path().join(name).display())
    });
    let scene = Scene::water();
    let run = scene.under("explain", Lavapipe, &options.each_ref().map(String::as_str), "size=96");
    let run = run
        .with(|fips| {
            on_cpu_clock(checked(fips)).envs([("SLOWER", "4"), ("LP_NUM_THREADS", "0")]).env("PATH", folder.path())
        })
        .finish_anyhow();

    let (said, rows) = (run.stderr(), run.report.rows("experiments.csv"));
    assert!(run.output.status.code() == Some(2) && files.iter().all(|file| said.contains(file.2)), "{said}");
    assert!(said.contains("cargo install naga-cli") && run.stdout().is_empty(), "{said}{}", run.stdout());
    let tried = Vec::from_iter(rows.iter().filter(|row| row.text("experiment") == "try"));
    assert!(tried.len() == 1 && tried[0].text("file").ends_with("flat.hlsl"), "{said}");
    assert!(tried[0].number("change_pct") < -50.0, "{said}");
}
