//! `fips counters`, and what is refused before a game starts. On the double.

use fips_tests::{run, stderr, stdout, succeed};

use crate::double::Double;
use crate::extras::kepler;
use crate::families::{ice_lake, renoir};

/// Each line, with its columns closed up.
pub fn lines(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// The message of a run that must end before its program starts.
#[track_caller]
fn refusal(double: &Double, options: &[&str]) -> String {
    let folder = double.write("mark", "") + "-report";
    let output = run(double.fips().args(["-o", &folder]).args(options).args(["echo", "started"]));
    assert_eq!((output.status.code(), stdout(&output).as_str()), (Some(125), ""), "{}", stderr(&output));
    assert!(!std::path::Path::new(&folder).exists());
    stderr(&output)
}

#[test]
fn groups_counters_types_units_and_limits_are_listed() {
    let all = lines(&succeed(kepler().fips().arg("counters")));
    for line in [
        "renderer NVE4",
        "counters 11 counters in 2 groups, through GL_AMD_performance_monitor",
        "MP counters: 4 counters, all at once",
        "1 active_warps uint64 count",
        "Performance metrics: 7 counters, 4 at once",
        "0 metric-achieved_occupancy float percent 0 to 100",
    ] {
        assert!(all.iter().any(|listed| listed == line), "{line} in {all:#?}");
    }
    let some = succeed(ice_lake().fips().args(["counters", "?s eu *"]));
    assert!(some.contains("through GL_INTEL_performance_query") && some.contains("with no other group"), "{some}");
    assert_eq!(some.matches(" EU ").count(), 4);
}

#[test]
fn a_pattern_that_matches_nothing_is_refused_with_near_matches() {
    let message = refusal(&ice_lake(), &["--counters", "GPU Busy,FS EU Stal"]);
    assert!(message.contains("matches \"FS EU Stal\"") && message.contains("nearest are 'FS EU Stall',"), "{message}");
    assert!(refusal(&renoir(), &["--counters", "SQ_PS"]).contains("nearest are 'SQ_PS/*',"));
    assert!(refusal(&Double::new("", "Plain", |_| Vec::new()), &["--counters", "*"]).contains("Plain has none"));
    let listing = run(kepler().fips().args(["counters", "activ\u{1b}_warps"]));
    assert_eq!(listing.status.code(), Some(125));
    assert!(stderr(&listing).contains("nearest are active_warps,") && !stderr(&listing).contains('\u{1b}'));
}

#[test]
fn a_pattern_that_only_the_games_gpu_lacks_gets_a_warning() {
    let mut game = crate::scene::game("plain", 5, crate::scene::PLAIN_FRAME);
    let other = fips_tests::root().join("tests/counters/catalogues/vc4.tsv");
    game.splice(..0, ["env".into(), format!("DOUBLE_CATALOGUE={}", other.display()).into()]);
    let finished = kepler().play(&["--counters=active_warps"], &game);
    assert!(finished.report.warnings().contains("no counter of NVE4 matches \"active_warps\""));
}

#[test]
fn a_bad_rules_file_is_refused_with_its_line() {
    let double = kepler();
    for (contents, expected) in [
        (b"family x\r\nbusy = $\r\n\r\nvertx = A\r\n".to_vec(), "rules:4: \"vertx\" is not"),
        (b"family x\n\xff\n".to_vec(), "rules:2: this is not UTF-8"),
        (Vec::new(), "rules:1: the file has no"),
        (vec![b'\n'; 65_537], "larger than 64 KiB"),
    ] {
        let message = refusal(&double, &["--counter-rules", &double.write("rules", contents)]);
        assert!(message.contains(expected), "{message}");
    }
    assert!(refusal(&double, &["--counter-rules", "/dev/zero"]).contains("larger than 64 KiB"));
    assert!(refusal(&double, &["--counter-rules", "/no/such/file"]).contains("cannot read /no/such/file"));
}

#[test]
fn each_gpu_is_told_what_would_unlock_more() {
    for (catalogue, renderer, expected) in [
        ("skl-no-stream", "Mesa Intel(R) HD Graphics 530 (SKL GT2)", Some("perf_stream_paranoid=0")),
        ("skl", "Mesa Intel(R) HD Graphics 530 (SKL GT2)", None),
        ("mtl", "Mesa Intel(R) Arc(tm) Graphics (MTL)", Some("INTEL_EXTENDED_METRICS=1")),
        ("mtl-extended", "Mesa Intel(R) Arc(tm) Graphics (MTL)", None),
        ("", "FD630", Some("FD_MESA_DEBUG=perfcntrs")),
        ("a630", "FD630", None),
        ("nve4", "NVE4", Some("--counter-rules")),
    ] {
        let listing = succeed(Double::new(catalogue, renderer, |_| Vec::new()).fips().arg("counters"));
        let hint = listing.lines().find(|line| line.starts_with("  hint: "));
        assert!(hint.zip(expected).map_or(hint == expected, |(hint, words)| hint.contains(words)), "{listing}");
    }
}

#[test]
fn with_several_gpus_the_user_chooses_and_a_pattern_that_matches_nothing_only_warns() {
    let double = Double::new("renoir", "First", |_| Vec::new()).with("DOUBLE_DEVICES", "First;Second");
    assert_eq!(lines(&succeed(double.fips().args(["counters", "--device=1"])))[0], "renderer Second");
    assert!(stderr(&run(double.fips().args(["counters", "--device=2"]))).contains("there is no device 2"));
    assert!(double.play_plain(&["--counters=nothing"], 5).report.warnings().contains("nothing"));
}
