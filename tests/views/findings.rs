use fips_tests::{Finished, Report, assert_near, fips, on_cpu_clock, succeed};
use serde_json::Value;

use crate::{HOSTILE, HOSTILE_SHOWN, SAMPLE, hitches, hostile, scenario};

fn causes(run: &Finished, frame: u64) -> &Vec<Value> {
    let findings = &run.report.run["findings"];
    let worst = findings["worst_frames"].as_array().unwrap().iter().find(|worst| worst["frame"] == frame);
    worst
        .and_then(|worst| worst["causes"].as_array())
        .unwrap_or_else(|| panic!("frame {frame} is no hitch: {findings:#}"))
}

/// The game prints how long its compile took by its own clock.
fn assert_compile_is_named(run: &Finished) {
    let (truth, cause) = (run.stdout().trim().parse::<f64>().unwrap(), &causes(run, 30)[0]);
    assert_eq!(cause["kind"], "compile");
    assert_near(cause["ms"].as_f64().unwrap(), truth, 0.1 * truth);
}

#[test]
fn planted_hitches_get_their_causes_and_a_sleep_gets_none() {
    let run = hitches();
    assert_compile_is_named(&run);
    assert!(run.stderr().contains("compiling and linking shaders took"), "{}", run.stderr());
    assert_eq!(causes(&run, 50), &Vec::<Value>::new());
    let spike = &causes(&run, 70)[0];
    assert!(spike["kind"] == "spike" && spike["program"] == run.report.program("water").text("program"), "{spike}");
}

#[test]
fn a_compile_is_named_even_when_few_frames_are_timed() {
    assert_compile_is_named(&scenario("hitches", &["--every", "auto"]).with(on_cpu_clock).replay("hitches-auto"));
}

#[test]
fn a_heavy_shader_is_bound_by_the_gpu_and_a_sleeper_by_the_cpu() {
    for (name, bound, words) in [("heavy", "gpu", "Bound by the GPU."), ("sleepy", "cpu", "Bound by the CPU.")] {
        for every in ["1", "auto"] {
            let run = scenario(name, &["--every", every]).with(on_cpu_clock).replay(&format!("{name}-{every}"));
            assert_eq!(run.report.run["findings"]["bound"], bound, "{}", run.stderr());
            assert!(run.stderr().contains(words), "{}", run.stderr());
            assert!(succeed(fips().arg("report").arg(&run.report.folder)).contains(words));
        }
    }
}

#[test]
fn the_scope_tree_shows_the_time_of_each_scopes_programs() {
    let (report, text) = (Report::open(&SAMPLE), succeed(fips().arg("report").arg(&*SAMPLE)));
    let tree: Vec<&str> = text.lines().skip_while(|line| !line.ends_with("scope")).skip(1).take(3).collect();
    let scopes = [("  scene", &["sky", "water"][..]), ("  └ sea", &["water"]), ("  post", &["bloom"])];
    assert_eq!(tree.len(), scopes.len(), "{text}");
    for (line, (name, programs)) in tree.iter().zip(scopes) {
        let expected: f64 = programs.iter().map(|name| report.program(name).number("gpu_ms_per_frame")).sum();
        let shown: f64 = line.split_whitespace().nth(1).unwrap().parse().unwrap();
        assert!(line.ends_with(name) && (shown / expected - 1.0).abs() < 0.05, "{name}, {expected}:\n{text}");
    }
}

#[test]
fn a_games_text_stays_text_in_the_summary_the_csv_and_the_timeline() {
    let run = hostile("2");
    let text = succeed(fips().arg("report").arg(&run.report.folder));
    for shown in [&text, &run.stderr()] {
        assert!(shown.contains(&HOSTILE_SHOWN[..38]) && !shown.contains(['\x1b', '\x07', '\u{202e}']), "{shown}");
    }
    assert_eq!(run.report.rows("scopes.csv")[0].text("path"), format!("'{HOSTILE}"));
    let trace = crate::timeline::read(&run.report.folder);
    assert!(trace["traceEvents"].as_array().unwrap().iter().any(|event| event["name"] == HOSTILE));
}

#[test]
fn a_report_with_findings_that_this_fips_does_not_know_still_opens() {
    let (folder, mut run) = (tempfile::tempdir().unwrap(), Report::open(&SAMPLE).run);
    run["findings"]["bound"] = "moonlight".into();
    std::fs::write(folder.path().join("run.json"), run.to_string()).unwrap();
    std::fs::copy(SAMPLE.join("programs.csv"), folder.path().join("programs.csv")).unwrap();
    let text = succeed(fips().arg("report").arg(folder.path()));
    assert!(text.contains("water") && text.contains("left out: unknown variant `moonlight`"), "{text}");
}
