//! Labels, files and live code on real games. Each shader file is given a mark, so the driver's text says which went in.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Finished, Row, Run, Xvfb, fips, root, succeed};

use crate::{GLMARK2, OPENARENA, SUPERTUXKART};

const MARK: &str = "/*edited ";
const SEA: &str = "shader_type spatial;\nuniform float speed : hint_range(0, 4) = 1.5;\n\nfloat ripple(vec2 at, float phase) {\n\
    \treturn sin(length(at) * 40.0 - phase) * 0.5 + 0.5;\n}\n\nvoid fragment() {\n\tfloat foam = ripple(UV, TIME * speed);\n\
    \tALBEDO = mix(vec3(0.0, 0.2, 0.6), vec3(1.0), foam);\n\tROUGHNESS = 0.25;\n}\n";

/// The game runs in the folder that `prepare` is given.
fn play(options: &[&str], command: &str, prepare: impl FnOnce(&Path, &mut Command)) -> Finished {
    let (mut run, x) = (Run::on(Llvmpipe, options), Xvfb::start());
    let (home, sound) = (run.scratch.path().to_owned(), [("SDL_AUDIODRIVER", "dummy"), ("ALSOFT_DRIVERS", "null")]);
    run.command.args(command.split_whitespace()).envs(sound).env("DISPLAY", &x.display);
    prepare(&home, run.command.current_dir(&home).env("HOME", &home));
    let run = run.finish_anyhow();
    assert_labels_differ_and_are_live(&run);
    run
}

fn programs(run: &Finished) -> Vec<Row> {
    run.report.rows("programs.csv").into_iter().filter(|row| !row.text("shaders").is_empty()).collect()
}

fn texts(run: &Finished, row: &Row) -> Vec<String> {
    row.text("shaders").split(' ').map(|file| fs::read_to_string(run.report.folder.join(file)).unwrap()).collect()
}

fn identifiers(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| word.starts_with(char::is_alphabetic))
        .collect()
}

/// The C preprocessor says what is live.
fn assert_labels_differ_and_are_live(run: &Finished) {
    let (rows, mut seen) = (programs(run), BTreeSet::new());
    assert!(rows.len() >= 3, "{}", run.stderr());
    for row in rows.iter().filter(|row| row.text("label_origin") == "derived") {
        let (label, texts, scratch) = (row.text("label"), texts(run, row), run.report.folder.join("live.c"));
        println!("{:>10} {label}", row.text("gpu_pct"));
        assert!(seen.insert(label), "two programs are labelled {label}");
        let live = texts.iter().map(|text| {
            fs::write(&scratch, text.replace("#version", "#define __VERSION__").replace("#extension", "//")).unwrap();
            let has = run.report.run["extensions"].as_object().unwrap().iter().filter(|(_, has)| **has == true);
            let mut cpp = Command::new("cc");
            cpp.args(["-E", "-dD", "-P", "-w", "-undef", "-nostdinc"]).args(has.map(|(name, _)| format!("-D{name}")));
            succeed(cpp.arg(&scratch))
        });
        let (live, raw) = (live.collect::<String>(), texts.concat());
        let (live, raw) = (identifiers(&live), identifiers(&raw));
        let traits = ["loop", "branch", "texture", "reads", "base"];
        // A file's name is no word of the code.
        let is_file = |part: &str| {
            row.text("files").contains(part) || texts.iter().any(|text| text.contains(&format!("/{part}\n")))
        };
        let mut words = label.split([' ', ',', '[', ']']).filter(|part| !is_file(part)).flat_map(identifiers);
        let dead = words.find(|word| raw.contains(word) && !live.contains(word) && !traits.contains(word));
        assert_eq!(dead, None, "in {label}");
    }
}

fn copy_with_marks(from: &str, to: &Path) {
    for path in succeed(Command::new("find").args(["-L", from, "-type", "f", "-printf", "%P\n"])).lines() {
        let (text, copy) = (fs::read(Path::new(from).join(path)).unwrap(), to.join(path));
        let text = String::from_utf8_lossy(&text).replace("i < 1024", "i < 2");
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&copy);
        fs::write(copy, if path.ends_with(".xml") { text } else { format!("{text}{MARK}{path}*/") }).unwrap();
    }
}

/// Takes the marks out of the report again, and has fips search the game's own folder.
fn assert_files_are_those_edited(run: &Finished, source: &str) {
    let (rows, mut whole) = (programs(run), 0);
    for (rank, row) in rows.iter().enumerate() {
        let (mut edited, mut own) = (BTreeSet::new(), Vec::new());
        for (file, text) in row.text("shaders").split(' ').zip(texts(run, row)) {
            let mut parts = text.split(MARK);
            let mut clean = parts.next().unwrap().to_owned();
            let marks: Vec<_> = parts.map(|part| part.split_once("*/").unwrap()).collect();
            marks.iter().for_each(|(_, rest)| clean += rest);
            edited.extend(marks.iter().map(|(path, _)| path.to_string()));
            // The stage's own file is the last to end.
            own.extend(marks.last().map(|(path, _)| path.to_string()));
            fs::write(run.report.folder.join(file), clean).unwrap();
        }
        let mut report = fips();
        let shown = succeed(report.arg("report").arg(&run.report.folder).args([
            "--source",
            source,
            "--program",
            row.text("program"),
        ]));
        let found = shown.lines().find_map(|line| line.strip_prefix("  files")).unwrap_or_default().trim();
        let found: Vec<&str> = found.split("; ").filter(|path| !path.is_empty()).collect();
        let is_whole = own.iter().all(|path| found.contains(&&**path));
        println!("{} {found:?} of {edited:?}", if is_whole { "found" } else { "LACKS" });
        assert!(found.iter().all(|path| edited.contains(*path)), "a file is matched wrongly");
        assert!(is_whole || rank >= 10, "one of the ten slowest lacks a file");
        whole += usize::from(is_whole && !own.is_empty());
    }
    println!("{whole} of {} programs have the file of every stage", rows.len());
    assert!(whole >= 3);
}

#[test]
fn files_of_glmark2() {
    let scenes = [
        "texture",
        "effect2d",
        "desktop:effect=blur",
        "pulsar",
        "ideas",
        "jellyfish",
        "conditionals",
        "function",
        "loop",
    ];
    let command = format!("{} --data-path data -b {}", GLMARK2.replace("=2", "=0.3"), scenes.join(" -b "));
    let run = play(&["--every=1"], &command, |home, _| {
        succeed(Command::new("cp").arg("-rs").arg("/usr/share/glmark2").arg(home.join("data")));
        copy_with_marks("/usr/share/glmark2/shaders", &home.join("data/shaders"));
    });
    assert_files_are_those_edited(&run, "/usr/share/glmark2/shaders");
}

#[test]
fn files_of_supertuxkart() {
    let shaders = "/usr/share/games/supertuxkart/data/shaders";
    let run = play(&["--duration=75"], SUPERTUXKART, |home, command| {
        succeed(Command::new("cp").arg("-rs").arg("/usr/share/games/supertuxkart/data").arg(home));
        copy_with_marks(shaders, &home.join("data/shaders"));
        command.env("SUPERTUXKART_DATADIR", home);
    });
    assert_files_are_those_edited(&run, shaders);
}

#[test]
fn files_of_minetest() {
    let shaders = "/usr/share/games/minetest/client/shaders";
    let run = play(&["--duration=30"], "/usr/games/minetest --config m.conf --world . --go", |home, _| {
        copy_with_marks(shaders, &home.join("shaders"));
        let settings = "screen_w = 320\nscreen_h = 240\nviewing_range = 30\nfps_max = 10\nenable_sound = false\n\
            fixed_map_seed = 1\nenable_ipv6 = false\nshader_path = shaders\n";
        fs::write(home.join("m.conf"), settings).unwrap();
        fs::write(home.join("world.mt"), "gameid = minetest\n").unwrap();
    });
    assert_files_are_those_edited(&run, shaders);
}

#[test]
fn labels_of_openarena() {
    play(&["--frames=200"], OPENARENA, |_, _| ());
}

#[test]
fn a_material_of_godot() {
    let run = play(&["--frames=40", "--source=godot"], "godot3 --audio-driver Dummy --path godot", |home, _| {
        succeed(Command::new("cp").arg("-r").arg(root().join("tests/truth/godot")).arg(home));
        let sea = "\t\tif index == 12:\n\t\t\tthing.material_override = ShaderMaterial.new()\n\
            \t\t\tthing.material_override.shader = load(\"res://sea.shader\")\n";
        let script = home.join("godot/scene.gd");
        fs::write(&script, fs::read_to_string(&script).unwrap() + sea).unwrap();
        fs::write(home.join("godot/sea.shader"), SEA).unwrap();
        fs::write(home.join("godot/unused.shader"), SEA.replace("40.0", "30.0")).unwrap();
    });
    let rows = programs(&run);
    for row in &rows {
        assert_eq!(row.text("files"), if texts(&run, row).concat().contains("m_ripple") { "sea.shader" } else { "" });
    }
    assert!(rows.iter().any(|row| row.text("label").starts_with("sea.shader")));
    for row in rows.iter().filter(|row| texts(&run, row).concat().contains("USE_FORWARD_LIGHTING")) {
        let shown = succeed(fips().arg("report").arg(&run.report.folder).args(["--program", row.text("program")]));
        let (raw, lines) = (texts(&run, row).concat(), shown.lines().count());
        println!("{}: {lines} lines shown of {}", row.text("label"), raw.lines().count());
        assert!(3 * lines <= raw.lines().count(), "{shown}");
        let is_users = |line: &&str| identifiers(line).iter().any(|word| word.starts_with("m_"));
        assert_eq!(raw.lines().filter(is_users).find(|line| !shown.contains(&line.trim().replace('\t', "    "))), None);
        if !row.text("files").is_empty() {
            let number = |code: &str| {
                shown.lines().find(|line| line.contains(code))?.split([' ', '⋮']).filter(|word| !word.is_empty()).nth(1)
            };
            assert_eq!(
                ["return ((sin", "float m_foam", "roughness=0.25"].map(number),
                ["5", "9", "11"].map(Some),
                "{shown}"
            );
        }
    }
}
