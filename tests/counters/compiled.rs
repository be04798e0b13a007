//! `fips shaders`, on Mesa's real compilers. The truth is what they say to `messages.c`.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use fips_tests::{Driver, Report, Row, Run, Xvfb, compile, fips, mesa_libraries, root, run, stderr, stdout, succeed};
use tempfile::TempDir;

use crate::mesa::on;

const VERTEX: (&str, &str) = ("vertex", "#version 330\nin vec4 p; out vec4 v; void main() { gl_Position = v = p; }");
const PLAIN: &str = "#version 330\nin vec4 v; out vec4 c; void main() { c = sin(v); }";

/// A fragment shader that keeps this many vectors alive.
fn keeping(count: usize) -> String {
    let each = |part: &dyn Fn(usize) -> String| (0..count).map(part).collect::<String>();
    format!(
        "#version 330\nin vec4 v; out vec4 c; uniform int n;\nvoid main() {{ {} for (int i = 0; i < n; i++) {{ {} }} c = v {}; }}",
        each(&|i| format!("vec4 a{i} = v * {i}.5;")),
        each(&|i| format!("a{i} = sin(a{i} * a{});", (i + 1) % count)),
        each(&|i| format!("+ a{i}")),
    )
}

/// A report of programs with these labels and shaders. Each is slower than the one before.
fn report(programs: &[(&str, &[(&str, &str)])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(root().join("tests/fixtures/format-1/run.json"), folder.path().join("run.json")).unwrap();
    fs::create_dir(folder.path().join("shaders")).unwrap();
    let mut rows =
        "program,label,kind,api,calls,gpu_ms_per_frame,gpu_pct,p50_ms,p95_ms,max_ms,compile_ms,source,label_origin,shaders\n"
            .to_owned();
    for (ms, (label, shaders)) in (1..).zip(programs) {
        let hash = std::hash::BuildHasher::hash_one(
            &std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new(),
            shaders,
        );
        let id = format!("p-{:012x}", hash >> 16);
        let names = Vec::from_iter(shaders.iter().map(|(stage, code)| {
            let name = format!("shaders/{id}.{stage}.glsl");
            fs::write(folder.path().join(&name), code).unwrap();
            name
        }));
        rows += &format!("{id},{label},graphics,gl,24,{ms},,{ms},{ms},{ms},,timestamp,game,{}\n", names.join(" "));
    }
    fs::write(folder.path().join("programs.csv"), rows).unwrap();
    folder
}

/// With the variables that select llvmpipe, which `--gpu` must override.
fn shaders(folder: &impl AsRef<Path>, gpu: &str) -> Command {
    let mut fips = fips();
    Driver::Llvmpipe.select(&mut fips).env("LD_LIBRARY_PATH", mesa_libraries());
    fips.arg("shaders").arg(folder.as_ref()).args(["--gpu", gpu]);
    fips
}

fn saved(folder: impl AsRef<Path>) -> Vec<Row> {
    Report::open(folder.as_ref()).rows("compiled.csv")
}

/// The driver's lines about a program's stages, with no fips.
fn messages(folder: &Path, program: &Row, device: impl FnOnce(&mut Command) -> &mut Command) -> Vec<String> {
    let mut command = Command::new(compile("counters/messages.c", &["-lEGL", "-lGL"]));
    device(&mut command).current_dir(folder).env("GALLIUM_THREAD", "0").env("mesa_glthread", "false");
    let said = succeed(command.arg(program.text("api")).args(program.text("shaders").split(' ')));
    said.lines()
        .filter(|line| line.starts_with("Shader Stats") || line.starts_with("type:"))
        .map(str::to_owned)
        .collect()
}

/// Returns the number of stages.
#[track_caller]
fn check_against_radeonsi(folder: &Path, gpu: &str) -> usize {
    let (rows, programs) = (saved(folder), Report::open(folder).rows("programs.csv"));
    for program in programs.iter().filter(|program| !program.text("shaders").is_empty()) {
        let said = messages(folder, program, |command| on(gpu, command));
        let rows = Vec::from_iter(rows.iter().filter(|row| row.text("program") == program.text("program")));
        assert_eq!(rows.len(), said.len(), "{program:?}");
        for (row, line) in rows.iter().zip(&said) {
            let words = Vec::from_iter(line.split(' '));
            let number = |index: usize| words[index].parse::<f64>().unwrap();
            let width: f64 = words[words.len() - 1].trim_matches(['W', ')']).parse().unwrap();
            let truth = [number(5), number(8), number(12) / width, number(15), number(18) + number(21)];
            let found =
                ["registers", "code_bytes", "scratch_bytes", "waves", "spills"].map(|column| row.number(column));
            assert_eq!(found, truth, "{row:?}\n{line}");
            assert_eq!(row.text("stage") == "fragment", line.contains("(PS,"));
            assert_eq!(row.text("instructions"), "");
        }
    }
    rows.len()
}

#[test]
fn glmark2_has_the_figures_of_the_drivers_own_messages() {
    let x = Xvfb::start();
    let es = "glmark2-es2 -s 32x32 -b :nframes=2 -b shading:shading=phong -b jellyfish";
    for (game, stages) in [("glmark2 -s 32x32 -b :nframes=2", 60), (es, 6)] {
        let played =
            Run::on(Driver::Llvmpipe, &[]).with(|fips| fips.env("DISPLAY", &x.display).args(game.split(' '))).finish();
        let said = succeed(&mut shaders(&played.report.folder, "vangogh"));
        assert!(said.starts_with("Compiled for vangogh by Mesa 2") && !said.contains("Left out"), "{said}");
        let checked = check_against_radeonsi(&played.report.folder, "vangogh");
        println!("{checked} stages of {game}");
        assert!(checked >= stages);
    }
}

#[test]
fn spills_scratch_and_low_occupancy_are_flagged_slowest_first() {
    let array = "#version 330\nin vec4 v; out vec4 c; uniform int n;
        void main() { vec4 a[200]; for (int i = 0; i < n; i++) a[i] = v * float(i); c = a[int(v.x)]; }";
    let folder = report(&[
        ("plain", &[VERTEX, ("fragment", PLAIN)]),
        ("array", &[VERTEX, ("fragment", array)]),
        ("crowded", &[VERTEX, ("fragment", &keeping(25))]),
        ("spilling", &[VERTEX, ("fragment", &keeping(70))]),
    ]);
    for (gpu, max_waves) in [("vangogh", "/16"), ("polaris10", "/8")] {
        let said = succeed(&mut shaders(&folder, gpu));
        let flags = said.lines().filter_map(|line| Some(line.split_once(max_waves)?.1.trim()));
        assert_eq!(
            Vec::from_iter(flags),
            ["", "spills, low occupancy", "", "low occupancy", "", "scratch", "", ""],
            "{said}"
        );
        assert_eq!(check_against_radeonsi(folder.path(), gpu), 8);
        assert!(saved(&folder).iter().all(|row| row.text("gpu") == gpu));
    }
}

#[test]
fn nouveau_has_instructions_and_no_waves() {
    let folder = report(&[("plain", &[VERTEX, ("fragment", PLAIN)])]);
    assert!(!succeed(&mut shaders(&folder, "NV134")).contains("waves"));
    let said = messages(folder.path(), &Report::open(folder.path()).program("plain"), |command| {
        on("", command).env("LD_PRELOAD", "libnouveau_noop_drm_shim.so").env("NOUVEAU_CHIPSET", "134")
    });
    let row = &saved(&folder)[1];
    let [registers, instructions, bytes] = ["registers", "instructions", "code_bytes"].map(|column| row.text(column));
    assert!(said[1].contains(&format!("gpr: {registers}, inst: {instructions}, bytes: {bytes},")), "{said:?} {row:?}");
    assert_eq!(["gpu", "stage", "spills", "waves"].map(|column| row.text(column)), ["nv134", "fragment", "", ""]);
}

#[test]
fn every_stage_gets_a_row_and_a_lone_one_keeps_its_code() {
    let control = "#version 400\nlayout(vertices = 3) out; void main() { gl_TessLevelOuter[0] = 2.0; }";
    let evaluation = "#version 400\nlayout(triangles) in; void main() { gl_Position = gl_TessCoord.xyzz; }";
    let geometry = "#version 400\nlayout(triangles) in; layout(points, max_vertices = 1) out; out vec4 v;
        void main() { gl_Position = v = gl_in[1].gl_Position; EmitVertex(); }";
    let compute = "#version 430\nlayout(local_size_x = 64) in; buffer B { float r; }; void main() { r *= 2.0; }";
    let all =
        [VERTEX, ("tess_control", control), ("tess_eval", evaluation), ("geometry", geometry), ("fragment", PLAIN)];
    let folder = report(&[("lone", &[("fragment", PLAIN)]), ("compute", &[("compute", compute)]), ("all", &all)]);
    succeed(&mut shaders(&folder, "navi31"));
    let rows = saved(&folder);
    let stages = Vec::from_iter(rows.iter().map(|row| row.text("stage")));
    assert_eq!(stages, ["vertex", "tess_control", "tess_eval", "geometry", "fragment", "compute", "fragment"]);
    // Linked as if it were the whole program, it would have no code at all.
    assert!(rows[6].number("code_bytes") >= rows[4].number("code_bytes"));
}

#[test]
fn a_program_for_transform_feedback_keeps_its_outputs() {
    let particles = ("vertex", "#version 330\nin vec4 p; out vec4 v; void main() { v = sin(p) * exp(p.yzwx); }");
    let with_fragment = [particles, ("fragment", "#version 330\nvoid main() {}")];
    let folder = report(&[("alone", &[particles]), ("with a fragment shader", &with_fragment)]);
    succeed(&mut shaders(&folder, "vangogh"));
    let sizes = Vec::from_iter(saved(&folder).iter().map(|row| row.number("code_bytes")));
    let stripped = messages(folder.path(), &Report::open(folder.path()).program("alone"), |it| on("vangogh", it));
    assert!(sizes.len() == 2 && sizes[0] == sizes[1], "{sizes:?}");
    assert!(sizes[0] > stripped[0].split(' ').nth(8).unwrap().parse().unwrap(), "{sizes:?} {stripped:?}");
}

#[test]
fn with_no_chip_named_the_driver_at_hand_compiles() {
    let folder = report(&[("plain", &[VERTEX, ("fragment", PLAIN)])]);
    succeed(on("navi21", &mut fips()).arg("shaders").arg(folder.path()));
    assert_eq!(check_against_radeonsi(folder.path(), "navi21"), 2);
    assert!(saved(&folder)[0].text("gpu").starts_with("AMD"));
}

#[test]
fn a_crash_or_a_bad_shader_costs_only_its_program() {
    // Mesa walks an expression by recursion, and so overflows its stack.
    let deep = format!("#version 330\nin vec4 v; out vec4 c; void main() {{ c = v{}; }}", "+v".repeat(200_000));
    let folder = report(&[
        ("=plain\u{1b}[2J", &[VERTEX, ("fragment", PLAIN)]),
        ("deep", &[VERTEX, ("fragment", &deep)]),
        ("typo", &[VERTEX, ("fragment", &PLAIN.replace("sin", "sine"))]),
        ("unmatched", &[VERTEX, ("fragment", &PLAIN.replace("in vec4", "flat in ivec4").replace("(v)", "(vec4(v))"))]),
        ("lost", &[VERTEX]),
        ("binary", &[]),
    ]);
    fs::remove_file(folder.path().join(Report::open(folder.path()).program("lost").text("shaders"))).unwrap();
    let said = succeed(&mut shaders(&folder, "vangogh"));
    for reason in [
        "deep: the driver crashed (signal ",
        "typo: its fragment shader does not compile: 0:2(",
        "unmatched: it does not link: error: ",
        ".vertex.glsl is missing from the report",
        "binary: the report has no source for it",
    ] {
        assert!(said.contains(reason), "{reason}\n{said}");
    }
    assert!(!said.contains('\u{1b}'));
    assert_eq!(Vec::from_iter(saved(&folder).iter().map(|row| row.text("label"))), ["'=plain\u{1b}[2J"; 2]);
}

#[test]
fn what_cannot_be_done_is_refused_with_a_next_step() {
    let folder = report(&[("plain", &[VERTEX, ("fragment", PLAIN)])]);
    let check = |output: Output, cause: &str, hint: &str| {
        let said = stderr(&output);
        assert!(said.contains(cause) && said.contains(hint), "{said}{}", stdout(&output));
        assert_eq!(output.status.code(), Some(125));
    };
    check(run(&mut shaders(&folder, "voodoo")), "knows no chip named voodoo", "vangogh (the Steam Deck)");
    check(run(&mut shaders(&folder, "nv999")), "nv999", "such as nv134");
    check(run(&mut shaders(&folder, "Steam Deck")), "invalid value", "vangogh (the Steam Deck)");
    check(run(Driver::Llvmpipe.select(&mut fips()).arg("shaders").arg(folder.path())), "llvmpipe", "--gpu vangogh");
    check(run(&mut shaders(&folder.path().join("shaders"), "vangogh")), "is not a report", "fips run");
    check(run(&mut shaders(&report(&[("binary", &[])]), "vangogh")), "has no program to compile", "GLSL");
    check(run(&mut shaders(&report(&[("typo", &[("vertex", "?")])]), "vangogh")), "no program compiled", "above");
    // The loader stops at a file that is no library, so this holds where the device is installed too.
    fs::write(folder.path().join("libamdgpu_noop_drm_shim.so"), "").unwrap();
    let without_device = run(shaders(&folder, "vangogh").env("LD_LIBRARY_PATH", folder.path()));
    check(without_device, "is not on the library path", "apt install mesa-drm-shim");
    assert!(!folder.path().join("compiled.csv").exists());
}

#[test]
fn a_new_run_in_the_folder_removes_the_figures() {
    let folder = report(&[("plain", &[VERTEX, ("fragment", PLAIN)])]);
    succeed(&mut shaders(&folder, "vangogh"));
    assert_eq!(saved(&folder).len(), 2);
    succeed(Driver::Llvmpipe.select(&mut fips()).args(["demo", "--frames=2", "--force", "-o"]).arg(folder.path()));
    assert!(!folder.path().join("compiled.csv").exists());
}

#[test]
fn compare_shows_what_an_edit_did_to_the_figures() {
    let sides = [PLAIN, &keeping(70)].map(|water| {
        report(&[
            ("sky", &[VERTEX, ("fragment", &PLAIN.replace("sin", "cos"))]),
            ("water", &[VERTEX, ("fragment", water)]),
        ])
    });
    let compare =
        |options: &[&str]| succeed(fips().arg("compare").args(sides.each_ref().map(TempDir::path)).args(options));
    let plain = compare(&[]);
    succeed(&mut shaders(&sides[0], "vangogh"));
    assert_eq!(compare(&[]), plain);

    succeed(&mut shaders(&sides[1], "navi21"));
    assert!(compare(&[]).contains("run `fips shaders` alike on both"));

    succeed(&mut shaders(&sides[1], "vangogh"));
    let [old, new] = sides.each_ref().map(|side| saved(side).swap_remove(1));
    let change = |column| format!("{column} {} to {}", old.text(column), new.text(column));
    let id = new.text("program");
    let note = format!("water ({id}), fragment stage, on vangogh: {}, {}, ", change("registers"), change("spills"));
    let said = compare(&[]);
    assert!(said.contains(&note) && said.contains(&change("waves")), "{note}\n{said}");
    assert_eq!(said.matches("on vangogh").count(), 1, "{said}");
    assert!(compare(&["--format=json"]).contains(&note) && !compare(&["--program=sky"]).contains("vangogh"));

    fs::write(sides[1].path().join("compiled.csv"), "program,stage\nx,y\n").unwrap();
    assert!(compare(&[]).contains("compiled.csv is left out"));
}

#[test]
fn a_fips_that_is_killed_has_saved_the_slowest_programs() {
    let codes = Vec::from_iter((0..5_000).map(|i| format!("#version 330\nvoid main() {{ gl_Position = vec4({i}); }}")));
    let stages = Vec::from_iter(codes.iter().map(|code| [("vertex", &**code)]));
    let mut programs = Vec::from_iter(stages.iter().map(|stages| ("other", &stages[..])));
    programs[4_999].0 = "slowest";
    let folder = report(&programs);
    let mut fips = shaders(&folder, "vangogh").env("TMPDIR", folder.path()).spawn().unwrap();
    let has_slowest = || saved(&folder).first().is_some_and(|row| row.text("label") == "slowest");
    fips_tests::wait_until("the slowest is saved", || folder.path().join("compiled.csv").exists() && has_slowest());
    fips.kill().and_then(|()| fips.wait()).unwrap();
    assert!(has_slowest() && saved(&folder).len() < programs.len());
}
