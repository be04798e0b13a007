//! `fips explain` by the wall clock: over many runs of built scenes, and on real games whose top hotspot is then edited.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Background, Finished, Row, Run, Xvfb, assert_near, median, root, succeed};

use crate::SUPERTUXKART;
use crate::explained::{edited, experiment, explain, true_saving, water};

const TURN: Duration = Duration::from_secs(2);
const FRAME_TIMES: &str = "frametime_(ms)";
const BLUR: &str = "terrain-blur.frag";
/// Costly enough for its gain to stand clear of the noise in `true_gain`, which is about 3 points.
const SEA: &str = "shader_type spatial;\n\nfloat ripple(vec2 at) {\n\tfloat height = 0.0;\n\
    \tfor (int i = 1; i < 160; i++) {\n\t\theight += sin(length(at - vec2(float(i) * 0.02)) * 90.0 + height) / float(i);\n\t}\n\
    \treturn height;\n}\n\nvoid fragment() {\n\tALBEDO = mix(vec3(0.0, 0.2, 0.6), vec3(1.0), 0.3 * abs(ripple(UV)));\n}\n";
const ADD_SEA: &str = "\tvar sea: MeshInstance = MeshInstance.new()\n\tsea.mesh = PlaneMesh.new()\n\
    \tsea.scale = Vector3(20, 1, 20)\n\tsea.material_override = ShaderMaterial.new()\n\
    \tsea.material_override.shader = load(\"res://sea.shader\")\n\tadd_child(sea)\n";

const LIMITS: [(&str, &str); 5] = [
    ("geometry", "geometry"),
    ("fill", "fill"),
    ("textures", "texture"),
    ("math", "math"),
    ("draw_calls", "draw-calls"),
];

pub fn assert_limits_are_named<Scene: Copy>(limits: [(Scene, &str); 5], explain: impl Fn(Scene) -> Run) {
    let named = limits.map(|(scene, limit)| {
        let is_named = |_: &u32| explain(scene).finish().report.rows("explain.csv")[0].text("limit") == limit;
        (limit, (0..10).filter(is_named).count())
    });
    println!("named in 10 runs: {named:?}");
    assert!(named.iter().all(|found| found.1 == 10));
}

#[test]
fn each_limit_is_named_in_ten_runs() {
    assert_limits_are_named(LIMITS, |scene| explain(&[], scene));
}

#[test]
fn functions_save_what_editing_them_saves() {
    let (folder, hotspots) = (tempfile::tempdir().unwrap(), explain(&[], "math").finish().report.rows("hotspots.csv"));
    for (name, steps) in [("ripple()", "i < 36"), ("foam()", "i < 12")] {
        let found = hotspots.iter().find(|row| row.text("name") == name).unwrap().number("saved_pct");
        let truth = true_saving(&edited(folder.path(), steps, "i < 0"));
        println!("{name} saves {found:.1}%, and {truth:.1}% when it is edited");
        assert_near(found, truth, 10.0);
    }
}

pub fn assert_no_change_shows(try_file: impl Fn() -> Run) {
    let is_same = |_: &u32| {
        let row = experiment(&try_file().finish(), "it", "try");
        row.number("low_pct") <= 0.0 && row.number("high_pct") >= 0.0
    };
    let same = (0..20).filter(is_same).count();
    println!("no change in {same} runs of 20");
    assert!(same >= 19);
}

#[test]
fn an_unchanged_file_shows_no_change() {
    assert_no_change_shows(|| explain(&["--try", &format!("it={}", water().display())], "math"));
}

pub struct Game {
    pub home: tempfile::TempDir,
    command: &'static str,
    /// In its home.
    source: &'static str,
    x: Xvfb,
    /// Adds to the environment.
    pub setting: fn(&mut Command) -> &mut Command,
}

impl Game {
    pub fn new(command: &'static str, source: &'static str, prepare: impl FnOnce(&Path)) -> Self {
        let home = tempfile::tempdir().unwrap();
        prepare(home.path());
        Self { home, command, source, x: Xvfb::start(), setting: |command| command }
    }

    pub fn start<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let home = self.home.path();
        (self.setting)(Llvmpipe.select(command))
            .args(self.command.split_whitespace())
            .current_dir(home)
            .env_remove("XDG_CACHE_HOME");
        command.envs([("DISPLAY", &*self.x.display), ("SDL_AUDIODRIVER", "dummy"), ("ALSOFT_DRIVERS", "null")]);
        command.envs([("HOME", home), ("PWD", home), ("SUPERTUXKART_DATADIR", home)])
    }

    pub fn explain(&self) -> Finished {
        let run = Run::of("explain", Llvmpipe, &["--source", self.source]).with(|fips| self.start(fips)).finish();
        let (said, frames) = (run.stderr(), run.report.rows("frames.csv"));
        let loaded = frames.iter().rfind(|frame| frame.text("loading") == "1").unwrap_or(&frames[0]);
        let seconds = (frames.last().unwrap().number("start_ms") - loaded.number("start_ms")) / 1e3;
        println!("{}\nit took {seconds:.0} s of play", &said[said.rfind("\nfips: ").unwrap()..]);
        // A game that runs at under 4 fps gets up to three times as long.
        let stretch = (run.report.run["frame_ms"]["p50"].as_f64().unwrap() / 250.0).clamp(1.0, 3.0);
        assert!(seconds < 60.0 * stretch && !said.contains("cannot copy") && !said.contains("refused the extra call"));
        run
    }

    /// Starts it with no fips. Mesa's own display writes each frame's time to a file in `folder`. A Vulkan program does so itself.
    fn play(&self, folder: &Path) -> Background {
        let mut env = Command::new("env");
        env.envs([("GALLIUM_HUD", "frametime"), ("GALLIUM_HUD_PERIOD", "0"), ("GALLIUM_HUD_VISIBLE", "false")]);
        env.env("GALLIUM_HUD_DUMP_DIR", folder)
            .env("FRAME_TIMES", folder.join(FRAME_TIMES))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        Background(self.start(&mut env).spawn().unwrap())
    }
}

/// The percentage of a frame that the second game saves. The two take turns, and so meet the same machine and scenes.
fn true_gain(games: &[Game; 2], loading_turns: u32, turns: u32) -> f64 {
    let folders = games.each_ref().map(|game| game.home.path());
    let players = [0, 1].map(|side| games[side].play(folders[side]));
    let times = |side: usize| -> Vec<f64> {
        let dump = fs::read_to_string(folders[side].join(FRAME_TIMES)).unwrap_or_default();
        dump.lines().map(|time| time.parse().unwrap()).collect()
    };
    let turn = |side: usize| {
        let before = times(side).len();
        players[1 - side].signal(libc::SIGSTOP);
        players[side].signal(libc::SIGCONT);
        std::thread::sleep(TURN);
        // The first two hold the other's turn, and the catching up with it.
        Vec::from_iter(times(side).into_iter().skip(before + 2))
    };
    let pairs = Vec::from_iter((0..loading_turns + turns).map(|_| [0, 1].map(turn)).skip(loading_turns as usize));
    players.iter().for_each(|player| player.signal(libc::SIGKILL));
    let gain = |[base, edited]: [Vec<f64>; 2]| 100.0 * (1.0 - median(edited) / median(base));
    let gains = Vec::from_iter(pairs.into_iter().filter(|pair| pair.iter().all(|times| !times.is_empty())).map(gain));
    println!("gains in each turn: {gains:.0?}");
    median(gains)
}

fn assert_gains_what_was_predicted(
    command: &'static str,
    source: &'static str,
    loading_turns: u32,
    prepare: fn(&Path),
) {
    let games = [(); 2].map(|()| Game::new(command, source, prepare));
    assert_edit_gains_what_was_predicted(&games, loading_turns, |home, top| {
        let is_generated = top.text("label").starts_with(BLUR);
        let file = home.join(source).join(if is_generated { BLUR } else { top.text("file") });
        let text = fs::read_to_string(&file).unwrap();
        fs::write(&file, if is_generated { without_blur(&text, top) } else { without(&text, top) }).unwrap();
    });
}

/// `edit` takes the first game's top hotspot out of the second's home.
pub fn assert_edit_gains_what_was_predicted(games: &[Game; 2], loading_turns: u32, edit: impl FnOnce(&Path, &Row)) {
    let run = games[0].explain();
    let proof_of = |row: &Row| experiment(&run, row.text("label"), row.text("experiment"));
    let saved = |row: &Row| row.number("saved_pct") * proof_of(row).number("base_ms");
    let hotspots = run.report.rows("hotspots.csv");
    let tops = hotspots.chunk_by(|a, b| a.text("program") == b.text("program")).map(|rows| &rows[0]);
    let top = tops.max_by(|a, b| saved(a).total_cmp(&saved(b))).unwrap();
    let [predicted, most, least] =
        ["change", "low", "high"].map(|part| -proof_of(top).number(&format!("frame_{part}_pct")));

    edit(games[1].home.path(), top);
    let gain = true_gain(games, loading_turns, 25);
    println!("{}: predicted {predicted:.1}% ({least:.1} to {most:.1}), gained {gain:.1}%", top.text("name"));
    let is_inside = (least..=most).contains(&gain) && most - least <= predicted / 2.0;
    assert!((gain - predicted).abs() <= predicted / 4.0 || is_inside);
}

/// glmark2 writes the reads of four blurs into one file. Only one of them has both a tilt and a step along this axis.
fn without_blur(text: &str, hotspot: &Row) -> String {
    let step = if hotspot.text("label").contains("StepY") { "stepY" } else { "stepX" };
    let test = format!(
        "const bool {step} = false;\nbool has(bool it) {{ return false; }}\nbool has(float it) {{ return true; }}\n"
    );
    let flat = format!("if (TiltShift > 0.0 && has({step})) result = vUv.xyxy;\ngl_FragColor");
    text.replace("void main", &(test + "void main")).replace("gl_FragColor", &flat)
}

/// The edit that a programmer would make to see what a piece of code costs. Each function here returns one number.
fn without(text: &str, hotspot: &Row) -> String {
    let start: usize = text.split_inclusive('\n').take(hotspot.number("line") as usize - 1).map(str::len).sum();
    let (before, rest) = text.split_at(start);
    let (old, new) = match hotspot.text("kind") {
        "loop" => ("; i ++".to_owned(), " && false; i ++"),
        "function" => ("{".to_owned(), "{ return 0.5;"),
        _ => (hotspot.text("name").replace(')', ","), "vec4(0.5, 0.5,"),
    };
    // The same words, however they are spaced.
    let fits = |&(from, to): &(usize, usize)| rest[from..to].replace(' ', "") == old.replace(' ', "");
    let (from, to) = (0..200).flat_map(|from| (from..from + 40).map(move |to| (from, to))).find(fits).unwrap();
    [before, &rest[..from], new, &rest[to..]].concat()
}

#[test]
fn gain_in_terrain() {
    assert_gains_what_was_predicted(
        "glmark2 -s 800x600 --data-path data -b terrain:duration=300",
        "data/shaders",
        1,
        |home| {
            succeed(Command::new("cp").args(["-rL", "/usr/share/glmark2"]).arg(home.join("data")));
        },
    );
}

#[test]
fn gain_in_godot() {
    assert_gains_what_was_predicted("godot3 --audio-driver Dummy --path godot", "godot", 3, |home| {
        succeed(Command::new("cp").arg("-r").arg(root().join("tests/truth/godot")).arg(home));
        let script = home.join("godot/scene.gd");
        fs::write(&script, fs::read_to_string(&script).unwrap() + ADD_SEA).unwrap();
        fs::write(home.join("godot/sea.shader"), SEA).unwrap();
    });
}

#[test]
fn gain_in_supertuxkart() {
    assert_gains_what_was_predicted(SUPERTUXKART, "data/shaders", 14, |home| {
        succeed(Command::new("cp").arg("-rs").arg("/usr/share/games/supertuxkart/data").arg(home));
        let copy = ["-rL", "--remove-destination", "/usr/share/games/supertuxkart/data/shaders"];
        succeed(Command::new("cp").args(copy).arg(home.join("data")));
        let shader = home.join("data/shaders/importance_sampling_specular.frag");
        succeed(Command::new("sed").args(["-i", "s/i < 1024/i < 2/"]).arg(shader));
    });
}

#[test]
fn blenders_slowest_programs_get_hotspots_and_its_targets_stay_bit_for_bit() {
    let command = "blender --debug-gpu --factory-startup -noaudio -p 0 0 400 300 --python blender.py";
    let game = Game::new(command, ".", |home| {
        fs::copy(root().join("tests/truth/blender.py"), home.join("blender.py")).unwrap();
    });
    let run = Run::of("explain", Llvmpipe, &["--top=2"]).with(|fips| game.start(fips)).finish();
    let (explained, hotspots) = (run.report.rows("explain.csv"), run.report.rows("hotspots.csv"));
    let has_hotspots = |row: &&Row| hotspots.iter().any(|hotspot| hotspot.text("program") == row.text("program"));
    assert_eq!(explained.iter().filter(has_hotspots).count(), 2, "{}", run.stderr());

    let hashes =
        |said: String| Vec::from_iter(said.lines().filter(|line| line.starts_with("targets")).map(str::to_owned));
    let found = hashes(run.stdout());
    let plain = hashes(succeed(game.start(&mut Command::new("env")).env("FRAMES", found.len().to_string())));
    println!(
        "{}
{} frames were compared, of which the last has {}",
        run.stderr(),
        found.len(),
        found[found.len() - 1]
    );
    assert!(found == plain && found[50] != found[51]);
}

#[test]
fn a_tried_file_saves_what_editing_saves() {
    let folder = tempfile::tempdir().unwrap();
    let file = crate::explained::edited(folder.path(), "i < 36", "i < 12");
    let option = format!("--try=it={}", file.display());
    let change = |_| experiment(&explain(&[&option], "math").finish(), "it", "try").number("change_pct");
    fips_tests::assert_near(-median((0..3).map(change)), crate::explained::true_saving(&file), 10.0);
}
