//! Live code, files, names and passes, from a game that loads its shaders from files.

use std::fs;
use std::path::Path;

use fips_tests::{Driver, Finished, Run, assert_near, compile, fips, run, stderr, stdout, succeed};
use tempfile::TempDir;

use crate::browser::Browser;

const SEA: &str = "uniform float depth;\nout vec4 colour;\n\nvoid main() {\n    colour = vec4(depth);\n#ifdef FOAM\n    \
    colour += sin(gl_FragCoord);\n#endif\n#ifdef ICE\n    colour += cos(gl_FragCoord);\n#endif\n}\n";
const SKY: &str = "uniform vec4 sun;\nout vec4 colour;\nvoid main() {\n    colour = sun * gl_FragCoord.y;\n}\n";

/// A game's folder, and what its engine makes of the files in it.
struct Game(TempDir);

impl Game {
    fn new(sea: &str) -> Self {
        let game = Self(tempfile::tempdir().unwrap());
        game.write("art/fx/sea.frag", sea.replace('\n', "\r\n"));
        game.write("art/sky.frag", SKY);
        game.write("0", format!("#version 330\n#define FOAM\n{sea}"));
        game.write("1", format!("#version 330\n#define ICE\n{sea}"));
        game.write("2", format!("#version 330\n{SKY}"));
        game
    }

    fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn start(&self, options: &[&str], shaders: &[&str]) -> Run {
        let game = compile("views/shaders.c", &["-lEGL", "-lGL"]);
        Run::on(Driver::Llvmpipe, options)
            .with(|fips| fips.current_dir(&self.0).arg("--every=1").arg(game).args(shaders))
    }

    fn play(&self, options: &[&str]) -> Finished {
        self.start(options, &["0", "1", "2"]).finish()
    }

    fn report(&self, played: &Finished, options: &[&str]) -> String {
        succeed(fips().current_dir(&self.0).arg("report").arg(&played.report.folder).args(options))
    }
}

fn column(played: &Finished, name: &str) -> Vec<String> {
    let rows = played.report.rows("programs.csv").into_iter().filter(|row| row.text("kind") == "graphics");
    let mut cells: Vec<_> = rows.map(|row| row.text(name).to_owned()).collect();
    cells.sort();
    cells
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    parts.iter().for_each(|part| assert!(words.contains(part), "no {part} in:\n{text}"));
}

/// Each line that the driver compiles sets a bit of the colour.
#[test]
fn the_lines_shown_are_those_that_the_driver_compiled() {
    let conditions = [
        "defined(GL_ES)",
        "__VERSION__ >= 330",
        "defined GL_core_profile",
        "defined GL_compatibility_profile",
        "defined(GL_FRAGMENT_PRECISION_HIGH)",
        "defined(GL_ARB_shader_bit_encoding)",
        "defined(GL_OES_standard_derivatives)",
        "defined(GL_NV_no_such_thing)",
        "TWICE(3) == 6 && (1 << 2) > 3",
    ];
    let arm = |(bit, condition)| format!("#if {condition}\nbits |= 1 << {bit};\n#endif\n");
    let arms: String = conditions.iter().enumerate().map(arm).collect();
    for (version, variables) in [("330", None), ("300 es", Some(("ES", "1")))] {
        let game = Game::new(SEA);
        game.write("bits", format!("#version {version}\n#define SHADER_NAME bits\n#define TWICE(x) (2 * (x))\nprecision highp float;\n\
            out vec4 colour;\nvoid main() {{\nint bits = 0;\n{arms}colour = vec4(bits & 255, bits >> 8, 0, 0) / 255.0;\n}}\n"));
        let played = game.start(&[], &["bits"]).with(|fips| fips.envs(variables)).finish();
        let shown = game.report(&played, &["--program=bits"]);
        let bits: u32 =
            (0..conditions.len()).filter(|bit| shown.contains(&format!("|= 1 << {bit};"))).map(|bit| 1 << bit).sum();
        assert_eq!(bits.to_string(), played.stdout().trim(), "{shown}");
        assert_has(
            &game.report(&played, &["--program=bits", "--raw"]),
            &["29 #if defined(GL_NV_no_such_thing) 30 bits"],
        );
    }
}

#[test]
fn source_names_programs_in_a_run_and_afterwards() {
    let game = Game::new(SEA);
    let (plain, named) = (game.play(&[]), game.play(&["--source=art"]));
    assert_eq!(column(&plain, "label"), ["FOAM, depth", "ICE, depth", "sun"]);
    assert_eq!(column(&named, "label"), ["sea.frag [FOAM]", "sea.frag [ICE]", "sky.frag"]);
    assert_eq!(column(&named, "files"), ["fx/sea.frag", "fx/sea.frag", "sky.frag"]);
    assert_eq!(column(&named, "program"), column(&plain, "program"));

    for (played, options) in [(&named, &[][..]), (&plain, &["--source=art"])] {
        let report = |more: &str| game.report(played, &[options, &[more]].concat());
        let shown = report("--program=sea.frag [ICE]");
        assert_has(&shown, &["fx/sea.frag: 3 1 uniform float depth;", "12 10⋮ colour += cos", "one of 2 variants"]);
        assert!(!shown.contains("sin("), "{shown}");
        let sum: f64 = played
            .report
            .rows("programs.csv")
            .iter()
            .filter(|row| row.text("label").contains(['F', 'I']))
            .map(|row| row.number("gpu_pct"))
            .sum();
        let variants = report("--program=sea.frag");
        assert_has(&variants, &["sea.frag [FOAM]", "sea.frag [ICE]"]);
        assert_near(variants.lines().last().unwrap().split('%').next().unwrap().trim().parse().unwrap(), sum, 0.06);
    }

    let mut browser = Browser::start();
    browser.open(&named.report.folder.join("report.html"));
    browser.click("#variants tr.pick");
    assert_eq!(browser.texts(".label").len(), 2);
    browser.click(&format!("#{}", named.report.program("sea.frag [ICE]").text("program")));
    let code = |browser: &mut Browser| browser.texts(".detail .code").concat();
    assert!(
        code(&mut browser).contains("sea.frag:1")
            && code(&mut browser).contains("cos(")
            && !code(&mut browser).contains("sin(")
    );
    browser.click(".raw");
    assert!(code(&mut browser).contains("sin("));
    browser.assert_quiet();
}

#[test]
fn a_key_still_names_a_program_after_an_edit() {
    let (base, game) = (Game::new(SEA).play(&["--source=art"]), Game::new(&SEA.replace("(depth)", "(depth * 2.0)")));
    let new = game.play(&["--source=art"]);
    assert_eq!(column(&base, "key"), column(&new, "key"));
    assert_ne!(column(&base, "program"), column(&new, "program"));

    let key = new.report.program("sea.frag [ICE]").text("key").to_owned();
    game.write("budget.csv", format!("target,name,figure,limit\nprogram,{key},calls_per_frame,1\n"));
    let mut compare = fips();
    compare.current_dir(&game.0).args(["compare", "--metric=work", "--budget=budget.csv", "--format=json"]);
    let output = run(compare.args([&base.report.folder, &new.report.folder]));
    let result: serde_json::Value =
        serde_json::from_str(&stdout(&output)).unwrap_or_else(|_| panic!("{}", stderr(&output)));
    let cells =
        |list: &str, field: &str| Vec::from_iter(result[list].as_array().unwrap().iter().map(|row| row[field].clone()));
    assert_eq!(cells("budgets", "label"), ["sea.frag [ICE]"]);
    assert_eq!(cells("edits", "matched_by"), ["key", "key"]);
    assert_has(&game.report(&new, &["--program=FOAM"]), &["sea.frag [FOAM]"]);
}

#[test]
fn programs_with_the_same_code_are_told_apart_by_their_passes_and_answer_to_their_hashes() {
    let game = Game::new(SEA);
    ["day", "night"].iter().for_each(|pass| game.write(pass, format!("#version 330\n// By {pass}.\n{SKY}")));
    let played = game.start(&[], &["day", "night"]).with(|fips| fips.env("OWN_GROUPS", "1")).finish();
    assert_eq!(column(&played, "label"), ["sun, in day", "sun, in night"]);
    assert_has(&game.report(&played, &["--source=art"]), &["sky.frag [in day]", "sky.frag [in night]"]);
    let night = played.report.program("sun, in night").text("program").to_owned();
    assert_has(&game.report(&played, &[&format!("--program=sun #{}", &night[2..6])]), &["sun, in night"]);
}

#[test]
fn a_file_that_keys_do_not_rest_on_leaves_keys_and_labels_working() {
    let (game, sky) = (Game::new(SEA), SKY.replace("main", "paint"));
    game.write("art/sky.frag", &sky);
    game.write("2", format!("#version 330\n{sky}void main() {{ paint(); }}\n"));
    let [plain, named] = [&[][..], &["--source=art"]].map(|options| game.start(options, &["2"]).finish());
    assert_eq!((column(&named, "label"), column(&named, "key")), (vec!["sky.frag".into()], column(&plain, "key")));
    game.write(
        "budget.csv",
        format!("target,name,figure,limit\nprogram,\"{}\",calls_per_frame,1\n", column(&plain, "label")[0]),
    );
    let output = run(fips().current_dir(&game.0).args(["compare", "--budget=budget.csv"]).arg(&named.report.folder));
    assert_eq!(output.status.code(), Some(1), "{}", stderr(&output));
}

/// A report of one Vulkan program, as `engine` would give.
fn with_kernel(game: &Game, engine: &str, code: &str) {
    game.write("kernels/erode.comp", format!("#version 460\n{code}"));
    game.write(
        "report/run.json",
        format!(r#"{{"format": 1, "command": ["game"], "contexts": [{{"binding": "{engine}"}}]}}"#),
    );
    let columns = "program,label,kind,api,calls,gpu_ms_per_frame,gpu_pct,p50_ms,p95_ms,max_ms,compile_ms,source,label_origin,shaders";
    game.write(
        "report/programs.csv",
        format!("{columns}\np-0123,old,compute,vulkan,1,1,100,,,,,timestamp,derived,shaders/p-0123.compute.spv\n"),
    );
    game.write("report/shaders/p-0123.compute.spv", "");
    let options = ["--target-env", "vulkan1.2", "-g0", "kernels/erode.comp", "-o", "report/shaders/p-0123.compute.spv"];
    succeed(std::process::Command::new("glslangValidator").current_dir(&game.0).args(options));
}

#[test]
fn for_bare_spirv_source_says_what_to_turn_on_and_does_not_blame_the_folder() {
    let game = Game::new(SEA);
    let code = "layout(binding = 0) buffer B { float h; };\nvoid main() { h = sin(h * 1.3) + sqrt(h); }";
    for (engine, folder, parts) in [
        ("layer", "kernels", &["erode.comp", "found its files by their names", "compile with -g"][..]),
        ("layer", "art", &["cannot tell the file of 1 of 1 programs", "compile with -g"]),
        ("Godot Engine", "art", &["--generate-spirv-debug-info"]),
        ("vkd3d", "art", &["vkd3d translates these shaders"]),
    ] {
        with_kernel(&game, engine, code);
        let shown = succeed(fips().current_dir(&game.0).args(["report", "report", "--source", folder]));
        assert_has(&shown, parts);
        assert!(!shown.contains("give the folder"), "{shown}");
    }
}

#[test]
fn a_ray_query_is_decompiled() {
    let game = Game::new(SEA);
    with_kernel(
        &game,
        "layer",
        "#extension GL_EXT_ray_query : require\nvoid main() { rayQueryEXT q; rayQueryProceedEXT(q); }",
    );
    assert_has(
        &succeed(fips().current_dir(&game.0).args(["report", "report", "--program=old"])),
        &["rayQueryProceedEXT("],
    );
}

#[test]
fn the_users_names_replace_derived_labels_alone() {
    let game = Game::new(SEA);
    game.write("2", format!("#version 330\n#define SHADER_NAME dome\n{SKY}"));
    game.write(
        "names.csv",
        "\u{feff}Our shaders\r\n\r\nProgram;Name\r\nSEA.frag;=Ocean\r\nsky.frag;Heaven\r\nlava;Lava\r\n",
    );
    let played = game.play(&["--source=art", "--names=names.csv"]);
    assert_eq!(column(&played, "label"), ["'=Ocean [FOAM]", "'=Ocean [ICE]", "dome"]);
    assert_eq!(column(&played, "label_origin"), ["game", "user", "user"]);
    assert_has(
        &played.report.warnings(),
        &["line 6: \"lava\": this run has no such", "line 5: \"sky.frag\": the game's own label stays"],
    );

    game.write("later.csv", format!("program,name\n{},Floe\n", played.report.program("'=Ocean [ICE]").text("key")));
    assert_has(&game.report(&played, &["--names=later.csv", "--program=Floe"]), &["files fx/sea.frag", "cos("]);
}

#[test]
fn bad_options_are_refused_before_the_game_starts() {
    let game = Game::new(SEA);
    game.write("twice.csv", "program,name\nsky.frag,Sky\nsky.frag,Dome\n");
    let cases = [
        ("--source=none", "--source none: No such"),
        ("--source=0", "Not a directory"),
        ("--names=twice.csv", "line 3: line 2 gives"),
    ];
    for (option, cause) in cases {
        let mut started = game.start(&[option], &["0"]);
        let output = run(&mut started.command);
        assert_has(&stderr(&output), &[cause]);
        assert!(output.status.code() == Some(125) && output.stdout.is_empty() && !started.folder().exists());
    }
}

#[test]
fn loops_pipes_binaries_backups_and_reports_in_the_folder_are_passed_over() {
    let game = Game::new(SEA);
    let (played, art) = (game.play(&[]), game.0.path().join("art"));
    for (target, link) in [("..", "fx/up"), ("self", "self"), ("fx", "again"), ("gone", "dangling.frag")] {
        std::os::unix::fs::symlink(Path::new(target), art.join(link)).unwrap();
    }
    succeed(std::process::Command::new("mkfifo").arg(art.join("pipe.frag")));
    succeed(std::process::Command::new("cp").arg("-r").args([&played.report.folder, &art]));
    game.write("art/sky.frag~", SKY);
    game.write("art/.git/copy.frag", SKY);
    game.write("art/binary.frag", format!("\0{SKY}"));
    assert_has(&game.report(&played, &["--source=art", "--program=sky.frag"]), &["files sky.frag calls"]);
    assert_has(&game.report(&played, &["--source=art", "--program=ICE"]), &["files fx/sea.frag calls"]);
    assert_has(&game.report(&played, &["--source=art/.git/../report"]), &["no file under --source fits"]);
}

#[test]
fn passes_and_overdraw_are_those_of_the_scene() {
    let report = Game::new(SEA).play(&["--source=art"]);
    let (report, passes) = (&report.report, report.report.rows("passes.csv"));
    for (label, calls, overdraw) in [("sea.frag [FOAM]", [2.0, 0.0], 2.0), ("sky.frag", [1.0, 1.0], 1.0)] {
        let sum = |paths: &[&str], column| {
            let rows = passes.iter().filter(|row| row.text("label") == label && paths.contains(&row.text("path")));
            rows.map(|row| row.number(column)).sum::<f64>()
        };
        assert_eq!([sum(&["opaque"], "calls_per_frame"), sum(&["glass"], "calls_per_frame")], calls);
        assert_near(
            sum(&["opaque", "glass"], "gpu_ms_per_frame"),
            report.program(label).number("gpu_ms_per_frame"),
            1e-5,
        );
        let fragment = report.stage(label, "fragment");
        // llvmpipe shades the blocks along a triangle's edge whole.
        assert_near(fragment.number("overdraw"), overdraw, 0.1 * overdraw);
        let invocations = fragment.number("overdraw") * 64.0 * 64.0;
        assert_near(
            fragment.number("ns_per_invocation") * invocations / 1e6,
            fragment.number("gpu_ms_per_frame"),
            1e-4,
        );
    }
}

#[test]
fn a_capture_alone_gives_the_same_files_and_takes_names_later() {
    let game = Game::new(SEA);
    game.play(&["--source=art", "--per-draw"]).report.assert_remade_exactly();
    let plain = game.play(&[]);
    plain.report.assert_remade_exactly();
    game.write("names.csv", "program,name\nsky.frag,Heaven\n");
    game.report(&plain, &["-o", "named", "--source=art", "--names=names.csv"]);
    let page = fs::read_to_string(game.0.path().join("named/report.html")).unwrap();
    assert!(page.contains("sea.frag [ICE]") && page.contains("Heaven"));
    fips_tests::Report::open(&game.0.path().join("named")).assert_remade_exactly();
}
