//! `fips explain` on a wgpu program and on mpv, whose top hotspots are then edited.

use std::fs;
use std::path::Path;
use std::process::Command;

use fips_tests::{root, succeed};

use crate::explain::{Game, assert_edit_gains_what_was_predicted};
use crate::stage::Gpu::Lavapipe;

fn twice(command: &'static str, source: &'static str, files: &[&str], prepare: fn(&Path)) -> [Game; 2] {
    [(); 2].map(|()| {
        let mut game = Game::new(command, source, prepare);
        for file in files {
            fs::copy(root().join("tests/truth").join(file), game.home.path().join(file)).unwrap();
        }
        game.setting = |command| Lavapipe.select(command);
        game
    })
}

fn edit(file: &Path, change: impl FnOnce(String) -> String) {
    fs::write(file, change(fs::read_to_string(file).unwrap())).unwrap();
}

#[test]
fn gain_in_mpv() {
    let command = "mpv --config-dir=. av://lavfi:testsrc2=size=400x300";
    let games = twice(command, ".", &["denoise.hook", "frames.lua"], |home| {
        let devices = succeed(Lavapipe.select(&mut Command::new("vulkaninfo")).arg("--summary"));
        let device = devices.lines().find(|line| line.contains("deviceName")).unwrap().split_once("= ").unwrap().1;
        let options = "ao=null vo=gpu gpu-api=vulkan untimed really-quiet geometry=400x300 glsl-shader=denoise.hook script=frames.lua";
        fs::write(home.join("mpv.conf"), format!("{}\nvulkan-device=\"{device}\"\n", options.replace(' ', "\n")))
            .unwrap();
    });
    assert_edit_gains_what_was_predicted(&games, 1, |home, top| {
        assert_eq!(top.text("name"), "hook()");
        edit(&home.join("denoise.hook"), |text| text.replace("vec4 hook() {", "vec4 hook() { return HOOKED_pos.xyxy;"));
    });
}

#[test]
fn gain_in_pygfx() {
    const SHADERS: &str = "pygfx/renderers/wgpu/wgsl";
    let games = twice("python3 knot.py", SHADERS, &["knot.py"], |home| {
        let packages = std::env::var_os("PYTHONPATH").expect("scripts/truth-sweep installs pygfx");
        succeed(Command::new("cp").arg("-r").arg(Path::new(&packages).join("pygfx")).arg(home));
    });
    assert_edit_gains_what_was_predicted(&games, 3, |home, top| {
        assert!(top.text("label") == "ddaa2.wgsl" && top.text("name").contains("reads of"), "{top:?}");
        edit(&home.join(SHADERS).join("ddaa2.wgsl"), |text| {
            let text = text.replace("textureSampleLevel(tex, smp, ", "unread(");
            let text = ["texCoord", "texCoord1", "texCoord2"].iter().fold(text, |text, place| {
                text.replace(&format!("unread({place}, 0.0)"), &format!("unread({place}, 0.0, vec2i(0))"))
            });
            text + "\nfn unread(at: vec2f, lod: f32, by: vec2i) -> vec4f { return (at + vec2f(by) / 240.0).xyxy; }\n"
        });
    });
}
