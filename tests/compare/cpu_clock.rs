//! `--clock cpu`.

use std::fs;

use fips_tests::assert_near;

use crate::*;

fn water_ms(folder: &Path) -> f64 {
    Report::open(folder).program("water").number("p50_ms")
}

#[test]
fn it_is_accurate_on_software_renderers() {
    for driver in ["llvmpipe"].into_iter().chain(fips_tests::is_live().then_some("softpipe")) {
        let text = exits(0, &run(fips().args(["doctor", "--clock=cpu"]).env("GALLIUM_DRIVER", driver)));
        assert!(text.contains(&format!("renderer  {driver}")) && text.contains("clock     cpu\n"), "{text}");
    }
}

#[test]
fn the_games_other_threads_do_not_count() {
    // On one core, the busy thread takes half of every draw that is longer than a time slice.
    let on_one_core = |thread| water_ms(&profile_on_one_core(thread, &["frames=6", "size=160", thread]));
    assert_near(on_one_core("thread=1") / on_one_core("thread=0"), 1.0, 0.15);
}

#[test]
fn it_is_refused_where_other_threads_do_the_work() {
    let refusal = |driver, wrapper: &[&str]| {
        let mut game = Run::on(driver, &["--clock=cpu"]);
        let output = run(game.command.args(wrapper).arg(&*SCENE).arg("frames=2000000000"));
        assert_eq!(exits(125, &output), "");
        stderr(&output)
    };
    assert!(refusal(Driver::Zink, &[]).contains("only llvmpipe and softpipe"));
    assert!(refusal(Driver::Llvmpipe, &["env", "LP_NUM_THREADS=2"]).contains("threads on again"));
}

#[test]
fn regress_chooses_it_only_where_its_longer_times_mislead_nobody() {
    let game = format!("{} frames=12 size=8", *SCENE);
    let clock = |name: &str, base: &str, game: &str, options: &[&str]| {
        let mut command = fips();
        command.current_dir(&*FOLDER).args(["regress", "-q", "--max-runs=1", "--threshold=1e6", "-o", name]);
        exits(0, &run(command.args(options).args([base, game])));
        Report::open(&FOLDER.join(name).join("new/001")).run["contexts"][0]["clock"].as_str().unwrap().to_owned()
    };
    let budget = |figure: &str| {
        fs::write(FOLDER.join(figure), format!("target,name,figure,limit\nframe,,{figure},1e6\n")).unwrap();
        format!("--budget={figure}")
    };
    assert_eq!(clock("counts", &game, &game, &[&budget("calls_per_frame")]), "cpu");
    assert_eq!(clock("times", &game, &game, &[&budget("p95_ms")]), "fence");
    assert_eq!(clock("asked", &game, &game, &["--clock=auto"]), "fence");
    assert_eq!([clock("like", "counts/base", &game, &[]), clock("unlike", "times/base", &game, &[])], ["cpu", "fence"]);
    let threaded = format!("env LP_NUM_THREADS=1 {game}");
    assert_eq!(clock("refused", &threaded, &threaded, &[]), "fence");
}
