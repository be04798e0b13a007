//! Default runs against the truth, on real games and over many runs. Too long for CI: `scripts/truth-sweep` runs it.

mod compilers;
mod doctor;
#[path = "../vulkan/effects.rs"]
#[allow(dead_code)]
mod effects;
mod explain;
#[path = "../explain/harness.rs"]
mod explained;
mod memory;
mod sources;
#[path = "../vulkan/stage.rs"]
#[allow(dead_code)]
mod stage;
mod vulkan;
mod vulkan_programs;
mod watch;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use fips_tests::Driver::{Llvmpipe, Zink};
use fips_tests::{Finished, Run, Xvfb, median, program, root, succeed};

const OPENARENA: &str = "/usr/games/openarena +set r_mode 0 +set r_fullscreen 0 +set r_picmip 4 +set s_initsound 0 \
    +set net_enabled 0 +set com_hunkMegs 512 +timedemo 1 +demo demo088-test1 +wait 1300 +quit";
const SUPERTUXKART: &str = "/usr/games/supertuxkart --windowed --screensize=320x200 --no-sound --seed=1 -R --track=olivermath \
    --numkarts=2 --profile-time=200 --enable-dynamic-lights --shadows=512 --enable-bloom --enable-ssao --enable-glow \
    --enable-mlaa --enable-ibl --disable-texture-compression --disable-hd-textures --disable-polling";
const GLMARK2: &str = "glmark2 -s 400x300 -b :duration=2 -b build -b shading:shading=phong -b bump:bump-render=normals -b effect2d -b shadow";

/// In a new home, and so with a cold shader cache. The options only say when to stop, unless a test says otherwise.
fn play(options: &[&str], command: &str, prepare: impl FnOnce(&Path, &mut Command)) -> Finished {
    let (mut run, x) = (Run::on(Llvmpipe, options), Xvfb::start());
    let home = run.scratch.path().to_owned();
    let variables = [("DISPLAY", &*x.display), ("SDL_AUDIODRIVER", "dummy"), ("ALSOFT_DRIVERS", "null")];
    run.command.current_dir(&home).env("HOME", &home).env_remove("XDG_CACHE_HOME").envs(variables);
    prepare(&home, run.command.args(command.split_whitespace()));
    let run = run.finish();
    let said = run.stderr();
    println!("{}", &said[said.rfind("fips: ").unwrap()..]);
    assert_eq!(run.report.contradictions(true), [""; 0]);
    assert!(run.report.count("frames") > 50);
    assert_eq!(run.report.run["memory"]["leaks"], serde_json::json!([]));
    run
}

#[test]
fn glmark2() {
    play(&[], GLMARK2, |_, _| ());
}

#[test]
fn godot() {
    play(&["--frames=230"], "godot3 --audio-driver Dummy --path godot", |home, _| {
        succeed(Command::new("cp").arg("-r").arg(root().join("tests/truth/godot")).arg(home));
    });
}

#[test]
fn supertuxkart() {
    let run = play(&["--duration=75"], SUPERTUXKART, |home, command| {
        // With all its samples, this shader would make loading take minutes in software.
        succeed(Command::new("cp").arg("-rs").arg("/usr/share/games/supertuxkart/data").arg(home));
        let shader = home.join("data/shaders/importance_sampling_specular.frag");
        succeed(Command::new("sed").args(["-i", "s/i < 1024/i < 2/"]).arg(shader));
        command.env("SUPERTUXKART_DATADIR", home);
    });
    let mipmaps = run.report.program("op-mipmap-generation");
    assert!(mipmaps.text("gpu_pct").parse().unwrap_or(0.0) < 2.0 && mipmaps.number("once_ms") > 0.0, "{mipmaps:?}");
}

#[test]
fn minetest_at_its_frame_cap() {
    let run = play(&["--duration=40"], "/usr/games/minetest --config m.conf --world . --go", |home, _| {
        let settings = "screen_w = 320\nscreen_h = 240\nviewing_range = 30\nfps_max = 20\nfps_max_unfocused = 20\n\
            enable_sound = false\nfixed_map_seed = 1\nenable_ipv6 = false\n";
        std::fs::write(home.join("m.conf"), settings).unwrap();
        std::fs::write(home.join("world.mt"), "gameid = minetest\nbackend = sqlite3\n").unwrap();
    });
    assert_eq!(run.report.run["findings"]["bound"], "cap");
}

#[test]
fn openarena_against_a_reference_with_no_threads() {
    let shares = |options: &[&str], has_threads: bool| -> BTreeMap<String, f64> {
        let run =
            play(options, OPENARENA, |_, command| _ = command.envs((!has_threads).then_some(("LP_NUM_THREADS", "0"))));
        run.report
            .rows("programs.csv")
            .iter()
            .map(|row| (row.text("program").into(), row.text("gpu_pct").parse().unwrap_or(0.0)))
            .collect()
    };
    let reference = shares(&["--every=1"], false);
    let gaps = [true, false].map(|has_threads| {
        [(); 3].map(|()| {
            let found = shares(&[], has_threads);
            reference.iter().map(|(id, share)| (share - found.get(id).unwrap_or(&0.0)).abs()).fold(0.0, f64::max)
        })
    });
    println!("largest gap in a share: {:.1?} points with threads, and {:.1?} without", gaps[0], gaps[1]);
    assert!(median(gaps[0]) <= 4.0 && median(gaps[1]) <= 2.0);
}

/// Each scene times its own passes in the run that fips measures.
#[test]
fn intervals_hold_the_truth() {
    let (mut held, mut intervals, mut steady) = (0, 0, Vec::new());
    for round in 0..100 {
        let (driver, scene) =
            ([Llvmpipe, Zink][round / 4 % 2], ["steady", "menu_then_level", "rare", "bursts"][round % 4]);
        let run = Run::on(driver, &[])
            .with(|fips| fips.env("TRUTH", "1").arg(program("play")).args([scene, "480"]))
            .finish_anyhow();
        for (label, truth) in run.stdout().lines().filter_map(|line| line.split_once('\t')) {
            let (row, truth) = (run.report.program(label), truth.parse::<f64>().unwrap());
            let (found, error) = (row.number("gpu_ms_per_frame"), row.number("error_pct"));
            let holds = (found - truth).abs() <= found * error / 100.0;
            (held, intervals) = (held + u32::from(holds), intervals + 1);
            if !holds {
                println!("{driver:?} {scene} {label}: {found:.3} ±{error:.1}%, and the truth is {truth:.3}");
            }
            steady.extend((scene == "steady" && row.number("gpu_pct") > 10.0).then_some(error));
        }
    }
    let width = median(steady);
    println!("{held} of {intervals} intervals hold the truth; a steady program's median is ±{width:.1}%");
    assert!(10 * held >= 9 * intervals && width <= 10.0);
}
