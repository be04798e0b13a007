//! Reports from someone else, with links, FIFOs and oversized cells in them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use fips_tests::{Driver, mesa_libraries};
use tempfile::TempDir;

use crate::*;

const SECRET: &str = "precious";
const SHADER: &str = "shaders/p-ef68d81dd799.fragment.glsl";
const READ: [&str; 7] = ["run.json", "programs.csv", "series.csv", "stages.csv", "blocks.csv", "shaders", SHADER];
/// Odd files under these names stop no reader, so the writers get as far as them.
const ONLY_WRITTEN: [&str; 8] = [
    "compiled.csv",
    ".compiled.csv.new",
    "frames.csv",
    "report.html",
    ".report.html.new",
    ".programs.csv.new",
    ".run.json.new",
    "pictures",
];

/// Has the reports `runs/a` and `runs/b`, and `outside`, which is a report with a secret in each shader and label.
fn site() -> TempDir {
    let top = tempfile::tempdir().unwrap();
    fs::create_dir(top.path().join("runs")).unwrap();
    for copy in ["runs/a", "runs/b", "outside"] {
        succeed(Command::new("cp").arg("-R").arg(root().join("tests/fixtures/format-1")).arg(top.path().join(copy)));
    }
    let outside = top.path().join("outside");
    edit(&outside.join("programs.csv"), |text| text.replace(",graphics", &format!(" {SECRET},graphics")));
    edit(&outside.join(SHADER), |text| format!("{text}\nfloat {SECRET};\n"));
    fs::create_dir(outside.join("pictures")).unwrap();
    fs::write(outside.join("pictures/p-ef68d81dd799.png"), SECRET).unwrap();
    top
}

fn edit(path: &Path, change: impl FnOnce(String) -> String) {
    fs::write(path, change(fs::read_to_string(path).unwrap())).unwrap();
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| fs::read(&path).map_or_else(|_| contents(&path), |bytes| [(path.clone(), bytes)].into()))
        .collect()
}

#[derive(Clone, Copy, Debug)]
enum Odd {
    Link,
    HardLink,
    Fifo,
}

/// A link leads to the outside file of the same name, which may be missing.
fn plant(top: &Path, name: &str, odd: Odd) {
    let (path, outside) = (top.join("runs/b").join(name), top.join("outside"));
    let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
    match odd {
        Odd::Link => symlink(outside.join(name), path).unwrap(),
        Odd::HardLink => fs::hard_link(outside.join("frames.csv"), path).unwrap(),
        Odd::Fifo => _ = succeed(Command::new("mkfifo").arg(path)),
    }
}

fn set_shaders(top: &Path, names: &str) {
    edit(&top.join("runs/b/programs.csv"), |text| text.replace(SHADER, names));
}

/// A hang ends with status 124. Commands that load no driver get 500 MB.
fn fips_in(top: &Path, arguments: &str) -> Output {
    let mut command = Command::new("timeout");
    command.args(["--kill-after=5", "60"]);
    match arguments.split(' ').next().unwrap() {
        "shaders" => command.env("LD_LIBRARY_PATH", mesa_libraries()),
        "demo" | "regress" => Driver::Llvmpipe.select(&mut command),
        _ => command.args(["prlimit", "--as=500000000"]),
    };
    run(command.arg(fips_path()).args(arguments.split(' ')).current_dir(top))
}

#[test]
fn no_command_reads_or_changes_anything_outside_the_report() {
    let mut random = fastrand::Rng::with_seed(1);
    for case in 0..READ.len() + 3 {
        let (top, mut planted) = (site(), Vec::new());
        let (top, outside) = (top.path(), top.path().join("outside"));
        let mut names = format!("../../outside/{SHADER} {}", outside.join(SHADER).display());
        if case < READ.len() && random.u8(..3) == 0 {
            names += &format!(" {SHADER}").repeat(random.usize(2..50_000));
        }
        set_shaders(top, &format!("{SHADER} {names}"));
        for (index, name) in ONLY_WRITTEN.into_iter().enumerate() {
            planted.push((name, [Odd::Link, Odd::HardLink, Odd::Fifo][(case + index) % 3]));
        }
        planted.extend(READ.get(case).map(|&name| (name, if random.u8(..4) == 0 { Odd::Fifo } else { Odd::Link })));
        planted.iter().for_each(|&(name, odd)| plant(top, name, odd));
        if random.bool() {
            symlink(&outside, top.join("runs/c")).unwrap();
        }
        let before = contents(&outside);
        let mut commands = vec![
            "report runs/b",
            "report runs/b --program p-ef68d81dd799 --raw",
            "report runs/b --frames 0-9",
            "compare runs/a runs/b --all",
            "compare runs/a runs --all",
            "budget runs/b",
            "history runs --format json",
            "regress runs/b true",
            "shaders runs/b --gpu vangogh",
        ];
        // A run takes far longer than the rest, and treats all files at the top of the folder alike.
        let is_run = READ.get(case).is_none_or(|name| name.starts_with("shaders"));
        commands.extend(is_run.then_some("demo --frames 5 --stages off --pictures --force -o runs/b"));
        for arguments in commands {
            let output = fips_in(top, arguments);
            let said = stdout(&output) + &stderr(&output);
            let context = format!("`fips {arguments}` with {planted:?}: {}\n{said}", output.status);
            assert!(contents(&outside) == before && !said.contains(SECRET), "{context}");
            let status = output.status.code();
            assert!(status == Some(0) || matches!(status, Some(2 | 125)) && said.contains("hint: "), "{context}");
            let must_write = arguments.starts_with("demo") || arguments.starts_with("shaders") && case >= READ.len();
            assert!(status == Some(0) || !must_write, "{context}");
        }
        assert!(!is_run || !Report::open(&top.join("runs/b")).program("water").text("shaders").is_empty());
    }
}

#[test]
fn a_refusal_says_what_is_wrong() {
    let many = |count: usize| Vec::from_iter((0..count).map(|number| format!("shaders/{number}.glsl")));
    let large_shaders = |top: &Path| {
        for name in many(17) {
            fs::File::create(top.join("runs/b").join(name)).unwrap().set_len(1 << 20).unwrap();
        }
        set_shaders(top, &many(17).join(" "));
    };
    type Spoil<'a> = &'a dyn Fn(&Path);
    let cases: [(Spoil, &str); _] = [
        (&|top| plant(top, "programs.csv", Odd::Fifo), "programs.csv is a FIFO, not a regular file"),
        (&|top| plant(top, "shaders", Odd::Link), "shaders is a link, not a folder"),
        (&|top| plant(top, SHADER, Odd::Link), "fragment.glsl is a link"),
        (&|top| set_shaders(top, &[SHADER; 3_000].join(" ")), "names 3001 shaders, and fips reads at most 256"),
        (&|top| set_shaders(top, "shaders/p-33d89c992179.fragment.glsl"), "which has been named before"),
        (&large_shaders, "are larger than 16 MiB"),
        (&|top| set_shaders(top, &",".repeat(1 << 20)), "line 2: the row is longer than 1 MiB"),
    ];
    for (spoil, cause) in cases {
        let top = site();
        spoil(top.path());
        assert_refused(&fips_in(top.path(), "compare runs/a runs/b"), cause);
    }
}

#[test]
fn a_decompiler_that_hangs_is_waited_for_only_once() {
    let top = site();
    let (tool, calls) = (top.path().join("spirv-cross"), top.path().join("calls"));
    fs::write(&tool, format!("#!/bin/sh\necho >>'{}'\nexec sleep 30\n", calls.display())).unwrap();
    fs::set_permissions(&tool, fs::Permissions::from_mode(0o755)).unwrap();
    // Each side has a program of its own, with an empty module.
    for (side, id) in [("runs/a", "p-aaaaaaaaaaaa"), ("runs/b", "p-bbbbbbbbbbbb")] {
        let (folder, header) = (top.path().join(side), [0x0723_0203_u32, 0x1_0000, 0, 1, 0]);
        fs::write(folder.join("shaders/a.fragment.spv"), header.map(u32::to_le_bytes).as_flattened()).unwrap();
        edit(&folder.join("programs.csv"), |text| {
            text.replace(SHADER, "shaders/a.fragment.spv").replace("p-ef68d81dd799,", &format!("{id},"))
        });
    }
    let path = format!("{}:{}", top.path().display(), std::env::var("PATH").unwrap());
    let output = run(fips().env("PATH", path).args(["compare", "runs/a", "runs/b"]).current_dir(top.path()));
    assert!(stdout(&output).contains("spirv-cross took longer than 5 s"), "{output:?}");
    assert_eq!(fs::read_to_string(calls).unwrap(), "\n");
}
