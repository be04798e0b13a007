//! A library opened with `RTLD_DEEPBIND` is measured, and is loaded and bound as it is without fips.

use std::process::Command;

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Run, compile, succeed};

use crate::assert_contains;

#[test]
fn a_deeply_bound_plugin_is_measured_and_keeps_its_own_symbols_and_run_path() {
    let library =
        |flags: &[&str]| compile("process/deep.c", &[&["-shared", "-fPIC"], flags, &["-lEGL", "-lGL"]].concat());
    let dependency = library(&["-DDEPENDENCY", "-Wl,-soname,libdependency.so"]);
    let game = compile("process/deep.c", &["-rdynamic", "-Wl,-rpath,$ORIGIN/plugins", "-lEGL", "-lGL"]);
    for binding in [&["-Wl,-z,lazy"][..], &["-Wl,-z,now,-z,relro"], &["-fno-plt"]] {
        let plugin =
            library(&[&["-DPLUGIN", "-Wl,-rpath,$ORIGIN/own", dependency.to_str().unwrap()], binding].concat());
        let folder = tempfile::tempdir_in(fips_tests::target()).unwrap();
        std::fs::create_dir_all(folder.path().join("plugins/own")).unwrap();
        let files = [
            (&game, "game"),
            (&plugin, "plugins/libplugin.so"),
            (&dependency, "plugins/own/libdependency.so"),
            (&dependency, "plugins/own/libbeside.so"),
        ];
        files.iter().for_each(|(built, name)| std::fs::hard_link(built, folder.path().join(name)).unwrap());

        let plain = succeed(Llvmpipe.select(&mut Command::new(folder.path().join("game"))));
        assert_contains(&plain, "the plugin's function\nthe plugin's own glFinish\nbeside it: found\n");
        let run = Run::on(Llvmpipe, &["--every=1"]).with(|fips| fips.arg(folder.path().join("game"))).finish();
        assert_eq!(run.stdout(), plain, "{binding:?}");
        let calls = ["hud", "linked", "dependency", "looked_up"].map(|name| run.report.program(name).number("calls"));
        assert_eq!(calls, [20.0, 40.0, 20.0, 40.0], "{binding:?}");
        assert!(run.report.program("linked").number("p50_ms") > 0.0, "{}", run.stderr());
    }
}
