//! A game is measured however it is started, and whatever it does to its own process first.

use std::process::Command;

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Run, compile, root, succeed, target};

use crate::{assert_contains, assert_measured, game, inside, scenario, shell};

#[test]
fn a_game_may_change_its_own_process_before_it_first_renders() {
    let names = [
        "clears_its_environment",
        "changes_folder",
        "closes_every_descriptor",
        "may_open_no_file",
        "may_write_no_file",
        "changes_root",
        "changes_user_and_forks",
    ];
    for name in names {
        println!("{name}");
        assert_measured(&scenario(&[], name).with(|fips| fips.env("MESA_SHADER_CACHE_DISABLE", "true")).finish(), 10);
    }
}

#[test]
fn a_umask_does_not_shut_out_a_launcher_that_is_not_root() {
    let cache = tempfile::tempdir().unwrap();
    let run = scenario(&[], "masks_every_permission").with(|fips| fips.env("XDG_CACHE_HOME", cache.path()));
    let user = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/dev/shm", "--unshare-user", "--uid", "1000"];
    assert_measured(&inside(&[&user[..], &["--cap-drop", "ALL"]].concat(), run).finish(), 10);
}

#[test]
fn one_process_after_another_may_need_a_spare_ring() {
    let script = "for round in 1 2; do $0 changes_root; until [ -e ${FIPS_SESSION%:*}/spare ] && \
                  ! head -c 32 ${FIPS_SESSION%:*}/spare | grep -qaP '[^\\0]'; do sleep 0.1; done; done";
    let run = shell(&[], script).with(|fips| fips.env("LC_ALL", "C")).finish();
    assert_measured(&run, 10);
    assert_eq!(run.report.of_each_process("frames"), [10, 10]);
}

#[test]
fn a_library_may_clear_the_environment_before_the_shim_has_started() {
    let library = compile("process/stub.c", &["-DLIBRARY", "-shared", "-fPIC"]);
    let game = compile("process/game.c", &["-lEGL", "-lGL", "-Wl,--no-as-needed", library.to_str().unwrap()]);
    assert_measured(&Run::on(Llvmpipe, &["--every=1"]).with(|fips| fips.arg(game).arg("ten_frames")).finish(), 10);
}

#[test]
fn a_wrapper_may_pass_the_preload_through_eval() {
    let once = r#"PLATFORM=linux; eval "LD_PRELOAD=$LD_PRELOAD $0 ten_frames""#;
    let twice = r#"eval eval "LD_PRELOAD=$LD_PRELOAD $0 ten_frames""#;
    for script in [once, twice] {
        let run = shell(&[], script).with(|fips| fips.env_remove("PLATFORM")).finish();
        assert_measured(&run, 10);
        assert!(!run.stderr().contains("ld.so"), "{}", run.stderr());
    }
}

#[test]
fn a_static_stub_that_starts_the_game_gets_no_complaint() {
    let stub = compile("process/stub.c", &["-static"]);
    let run = Run::on(Llvmpipe, &["--every=1"]).with(|fips| fips.arg(stub).arg(game()).arg("ten_frames")).finish();
    assert_measured(&run, 10);
    assert!(!run.stderr().contains("static"), "{}", run.stderr());
}

/// `.ci/run` runs it, and `scripts/check-release` also renders there.
#[test]
#[ignore = "it needs micromamba, which Debian lacks"]
#[cfg(target_arch = "x86_64")]
fn the_shim_loads_into_a_game_that_brings_glibc_2_17() {
    let old = succeed(Command::new(root().join("scripts/unpack-glibc")).arg(target().join("glibc-2.17")));
    let old = old.trim();
    let link = format!("-Wl,--dynamic-linker={old}/lib64/ld-linux-x86-64.so.2,-rpath,{old}/lib64,--disable-new-dtags");
    let flags = [format!("--sysroot={old}"), format!("-B{old}/usr/lib64"), format!("-L{old}/usr/lib64"), link];
    let hello = compile("programs/hello.c", &flags.each_ref().map(String::as_str));
    let run = Run::on(Llvmpipe, &[]).with(|fips| fips.arg("sh").arg("-c").arg("$0; true").arg(hello)).finish();
    assert_eq!(run.stdout(), "hello\n", "{}", run.stderr());
    assert_contains(&run.report.warnings(), "loaded into sh, hello,");
}

/// Like Steam's, it has its own `/tmp`, `/dev/shm` and home, and shares the folders that this variable lists.
#[test]
fn a_container_like_steams_is_asked_to_share_the_cache() {
    let home = tempfile::tempdir_in(target()).unwrap();
    let script = r#"IFS=:; for folder in $PRESSURE_VESSEL_FILESYSTEMS_RW; do set -- "$@" --bind $folder $folder; done
        echo $2; bwrap --ro-bind / / --dev /dev --proc /proc --unshare-pid --tmpfs /tmp --tmpfs $HOME --ro-bind $0 $0 \
        "$@" $0 ten_frames"#;
    let run = shell(&[], script).with(|fips| {
        fips.env("HOME", home.path()).env_remove("XDG_CACHE_HOME").env("SteamAppId", "1");
        fips.env("PRESSURE_VESSEL_FILESYSTEMS_RW", "/usr/include")
    });
    let run = run.finish();
    assert_measured(&run, 10);
    assert_eq!(run.stdout(), "/usr/include\n");
}
