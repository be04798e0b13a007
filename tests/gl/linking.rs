//! The dynamic loader behaves as it does without fips, and other tools keep working beside it.

use std::path::{Path, PathBuf};
use std::process::Command;

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Run, Xvfb, clean_cargo, compile, fips_path, program, run, stderr, succeed, target};
use object::{Object, ObjectSymbol};

use crate::processes::shell;
use crate::{assert_all_measured, assert_calls, assert_contains, process};

fn library(source: &str, flags: &[&str]) -> PathBuf {
    compile(&format!("programs/{source}.c"), &[&["-shared", "-fPIC"], flags].concat())
}

fn assert_lookups_are_unchanged(shim: Option<&Path>) {
    let (forwarder, plugin) = (library("plugin", &["-DFORWARDS"]), library("plugin", &[]));
    let run_path = format!("-Wl,-rpath,{}", plugin.parent().unwrap().display());
    let lookups = compile("programs/lookups.c", &[forwarder.to_str().unwrap(), &run_path]);
    let arguments = [Path::new("plugin"), &library("plugin", &["-DDRAWS", "-lEGL", "-lGL"])];
    let plain = succeed(Llvmpipe.select(&mut Command::new(&lookups)).args(arguments));
    assert_contains(&plain, "\"eglSwapBuffers\"): null, error");
    let run = Run::on(Llvmpipe, &["--every=1"])
        .with(|fips| fips.envs(shim.map(|shim| ("FIPS_SHIM", shim))).arg(lookups).args(arguments))
        .finish();
    assert_eq!(run.stdout(), plain);
    assert_all_measured(&run, 10);
}

#[test]
fn dlsym_and_dlerror_answer_as_they_do_without_fips() {
    assert_lookups_are_unchanged(None);
}

#[test]
fn dlsym_needs_no_help_from_the_optimiser() {
    let folder = target();
    let build = ["rustc", "-p", "fips-shim", "--lib", "--crate-type=cdylib", "--target-dir", folder.to_str().unwrap()];
    succeed(clean_cargo().args(build).args(["--", "--cfg=preload", "-Clink-arg=-Wl,-Bsymbolic-functions"]));
    assert_lookups_are_unchanged(Some(&folder.join("debug/libfips_shim.so")));
}

#[test]
fn the_shim_needs_only_the_c_runtime_and_exports_only_hooks() {
    let run = shell(&[], "grep -m1 -o '/.*libfips.so' /proc/self/maps").finish();
    let path = run.stdout().trim().to_owned();
    let dynamic = succeed(Command::new("readelf").args(["-dV", &path]));
    let mut needed = dynamic.lines().filter(|line| line.contains("(NEEDED)"));
    assert!(
        needed.all(|line| ["[libc.", "[ld-linux", "[libdl.", "[libpthread."].iter().any(|name| line.contains(name))),
        "{dynamic}"
    );
    let minors =
        dynamic.split("GLIBC_2.").skip(1).map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next().unwrap());
    assert!(
        minors.map(|minor| minor.parse::<u32>().unwrap()).max() <= Some(17) && !dynamic.contains("PRIVATE"),
        "{dynamic}"
    );
    let bytes = std::fs::read(&path).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let exports: Vec<_> =
        file.dynamic_symbols().filter(|symbol| symbol.is_definition()).map(|symbol| symbol.name().unwrap()).collect();
    // The launcher has taken the newer versions away, so each function that lost one must be known to be in 2.17.
    let symbols = succeed(Command::new("nm").args(["-D", "--undefined-only", &path]));
    let unversioned = symbols.lines().filter_map(|line| line.trim().strip_prefix("U ")).filter(|it| !it.contains('@'));
    let only_moved = "dladdr dladdr1 dlclose dlerror dlvsym pthread_key_create pthread_key_delete pthread_getspecific \
                      pthread_setspecific pthread_once pthread_create pthread_detach pthread_join pthread_sigmask \
                      pthread_setname_np pthread_getattr_np pthread_attr_getstack pthread_attr_getguardsize \
                      pthread_attr_setstacksize";
    for name in unversioned {
        assert!(
            only_moved.split(' ').any(|known| known == name),
            "glibc 2.17 may lack {name}; see loader/linux/compat.rs"
        );
    }
    let mut others: Vec<_> =
        exports.iter().copied().filter(|name| !name.starts_with("gl") && !name.starts_with("egl")).collect();
    others.sort_unstable();
    assert_eq!(
        others,
        ["_exit", "dlopen", "dlsym", "execve", "fips_negotiate_layer", "wait", "wait3", "wait4", "waitid", "waitpid"]
    );
}

#[test]
fn another_preload_sees_every_swap_in_either_order() {
    let overlay = library("overlay", &[]);
    let (linked, loaded) = (
        compile("programs/loading.c", &["-DLINKED", "-DONLY_EGL", "-lX11", "-lEGL", "-lGL"]),
        compile("programs/loading.c", &["-lX11"]),
    );
    for order in ["$LD_PRELOAD:$OVERLAY", "$OVERLAY:$LD_PRELOAD"] {
        for (game, way) in [(&linked, "linked"), (&loaded, "dlsym"), (&loaded, "proc")] {
            let script = format!(
                "LD_PRELOAD={order} {} egl-headless core {way} eglSwapBuffers libEGL.so.1 libOpenGL.so.0",
                game.display()
            );
            let run = shell(&[], &script).with(|fips| fips.env("OVERLAY", &overlay)).finish();
            assert_eq!(run.stdout(), "overlay saw 5 swaps\n", "{script}");
            assert_calls(&run, &[("clear", 5), ("loaded", 15)]);
            assert_all_measured(&run, 5);
        }
    }
}

#[test]
fn the_users_own_preload_is_kept() {
    assert_eq!(
        process("ten_frames").with(|fips| fips.env("LD_PRELOAD", library("overlay", &[]))).finish().stdout(),
        "overlay saw 10 swaps\n"
    );
}

#[test]
fn mangohud_and_apitrace_work_inside_and_outside_fips() {
    let x = Xvfb::start();
    let linked = compile("programs/loading.c", &["-DLINKED", "-DONLY_GLX", "-lX11", "-lGL"]);
    for tool in [&["mangohud"][..], &["apitrace", "trace", "-o", "game.trace"]] {
        for is_outside in [false, true] {
            let folder = tempfile::tempdir().unwrap();
            let fips = [fips_path().to_str().unwrap(), "-o", "report", "--every=2"];
            let words = if is_outside { [tool, &fips].concat() } else { [&fips, tool].concat() };
            let mut command = Command::new(words[0]);
            Llvmpipe.select(&mut command).args(&words[1..]).arg(&linked).args([
                "glx",
                "compat",
                "linked",
                "glXSwapBuffers",
            ]);
            succeed(command.env("DISPLAY", &x.display).current_dir(&folder));
            let report = fips_tests::Report::open(&folder.path().join("report"));
            assert_eq!((report.count("frames"), report.program("loaded").text("calls")), (5, "15"), "{words:?}");
            if tool[0] == "apitrace" {
                let calls = succeed(Command::new("apitrace").args(["dump", "game.trace"]).current_dir(&folder));
                assert_eq!(calls.matches(" glXSwapBuffers(").count(), 5);
            }
        }
    }
}

#[test]
fn an_asan_build_starts_and_is_measured() {
    let game = compile("programs/process.c", &["-fsanitize=address", "-lEGL", "-lGL"]);
    let run = Run::on(Llvmpipe, &["--every=1"])
        .with(|fips| fips.env("ASAN_OPTIONS", "detect_leaks=0").arg(game).arg("ten_frames"));
    assert_all_measured(&run.finish(), 10);
}

#[test]
fn fips_libgl_names_the_library_that_holds_the_real_functions() {
    let run = process("ten_frames").with(|fips| fips.env("FIPS_LIBGL", library("overlay", &[]))).finish();
    assert_eq!(run.stdout(), "overlay saw 10 swaps\n");
}

#[test]
fn spaces_and_colons_in_paths_do_no_harm() {
    for name in ["a b", "a:b"] {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().join(name);
        std::fs::create_dir(&home).unwrap();
        succeed(Command::new("cp").arg(fips_path()).arg(home.join("fips")));
        succeed(Command::new("cp").arg(program("process")).arg(&home));
        let mut command = Command::new(home.join("fips"));
        Llvmpipe
            .select(&mut command)
            .env("HOME", &home)
            .env_remove("XDG_CACHE_HOME")
            .env("TMPDIR", &home)
            .env("XDG_RUNTIME_DIR", &home);
        succeed(command.arg("-o").arg(home.join("the report")).arg(home.join("process")).arg("ten_frames"));
        assert_eq!(fips_tests::Report::open(&home.join("the report")).count("frames"), 10);
    }
}

#[test]
fn a_cache_that_is_read_only_or_noexec_is_passed_over() {
    for option in ["ro", "noexec"] {
        let (cache, run) = (tempfile::tempdir().unwrap(), process("ten_frames"));
        let script = format!("mount -t tmpfs -o {option} none $XDG_CACHE_HOME && exec \"$@\"");
        let mut command = Command::new("unshare");
        Llvmpipe.select(&mut command).env("XDG_CACHE_HOME", cache.path()).env("XDG_RUNTIME_DIR", run.scratch.path());
        succeed(
            command.args(["-rm", "sh", "-c", &script, "-"]).arg(run.command.get_program()).args(run.command.get_args()),
        );
        assert_eq!(fips_tests::Report::open(&run.folder()).count("frames"), 10, "{option}");
    }
}

#[test]
fn a_container_with_its_own_tmp_and_shm_is_measured_and_one_without_the_cache_is_explained() {
    let cache = tempfile::tempdir_in(target()).unwrap();
    let contained = |mount: &str| {
        let script = format!(
            "bwrap --ro-bind / / --dev /dev --proc /proc --unshare-pid --tmpfs /tmp --ro-bind $0 $0 {mount} $0 ten_frames"
        );
        shell(&[], &script).with(|fips| fips.env("XDG_CACHE_HOME", cache.path())).finish()
    };
    assert_all_measured(&contained("--bind $XDG_CACHE_HOME $XDG_CACHE_HOME"), 10);
    assert_contains(&contained("--tmpfs $XDG_CACHE_HOME").report.warnings(), "container");
}

#[test]
fn a_wrapper_that_clears_the_preload_is_explained() {
    assert_contains(&shell(&["-q"], "LD_PRELOAD= $0 ten_frames").finish().stderr(), "LD_PRELOAD");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_32_bit_program_runs_without_the_loaders_errors() {
    let hello = compile("programs/hello.c", &["-m32"]);
    let cache = tempfile::tempdir().unwrap();
    let beside = shell(&["-q"], &format!("$0 ten_frames; {0}; {0}; true", hello.display()));
    let beside = beside.with(|fips| fips.env("XDG_CACHE_HOME", cache.path())).finish();
    assert_eq!(beside.stdout(), "hello\nhello\n");
    assert_all_measured(&beside, 10);
    let alone =
        run(&mut Run::on(Llvmpipe, &["-q"]).with(|fips| fips.env("XDG_CACHE_HOME", cache.path()).arg(&hello)).command);
    assert_eq!(alone.status.code(), Some(3));
    let has_shim_32 = !stderr(&alone).contains("32-bit");
    assert_eq!(beside.stderr().matches("32-bit programs run unmeasured").count(), usize::from(!has_shim_32));
    assert!(!(stderr(&alone) + &beside.stderr()).contains("ld.so"));
}
