//! `fips explain --watch`, as a script would use it: edit, wait and read.

use fips_tests::{fips, on_cpu_clock, run, stderr, succeed};
use serde_json::Value;

use crate::harness::{Watch, explain, tries};

fn number(line: &Value, name: &str) -> f64 {
    line[name].as_f64().unwrap_or_else(|| panic!("no {name} in {line}"))
}

#[test]
fn each_save_is_tried_in_every_program_that_uses_it_and_an_error_ends_nothing() {
    let mut watch = Watch::start("coast", "coast", on_cpu_clock);
    assert!(watch.log().contains("watching 5 files, from which 2 of"), "{}", watch.log());
    let broken = watch.save("sea.frag", ["deep +", "depth +"], 1);
    let error = broken[0]["error"].as_str().unwrap();
    assert!(error.contains("sea.frag:7") && error.contains("depth") && watch.log().contains("sea.frag:7"), "{error}");

    let same = watch.save("sea.frag", ["", ""], 1);
    assert!(same[0]["label"] == "sea" && number(&same[0], "max_difference_pct") == 0.0, "{same:?}");

    // This is an include's include, and shares no line with what it was.
    let fewer = watch.save("rounds.h", ["40", "4"], 2);
    assert_ne!(fewer[0]["program"], fewer[1]["program"]);
    for line in &fewer {
        assert!(number(line, "change_pct") < -30.0 && number(line, "max_difference_pct") > 1.0, "{line}");
    }
    // The include is still edited.
    assert!(number(&watch.save("lake.frag", ["", ""], 1)[0], "max_difference_pct") > 1.0);
    assert!(watch.save("unused.frag", ["", ""], 1)[0]["error"].as_str().unwrap().contains("no program"));

    let live = tries(&watch.report);
    watch.fips.signal(libc::SIGTERM);
    watch.fips.0.wait().unwrap();
    let again = watch.shaders.path().join("again");
    succeed(fips().arg("report").arg(watch.report.join("capture.fips")).arg("-o").arg(&again));
    let json: Value = succeed(fips().arg("report").arg(&again).arg("--format=json")).parse().unwrap();
    assert_eq!([&tries(&watch.report), &tries(&again), json["tries"].as_array().unwrap()], [&live; 3]);
}

#[test]
fn a_watch_needs_shaders_to_watch() {
    let empty = tempfile::tempdir().unwrap();
    for (options, cause) in [(&[][..], "--source"), (&["--source", empty.path().to_str().unwrap()], "no shader")] {
        let output = run(&mut explain(&[&["--watch"], options].concat(), "coast").command);
        assert!(output.status.code() == Some(2) && stderr(&output).contains(cause), "{}", stderr(&output));
    }
}
