//! `fips counters` and `--counters`.

use fips_tests::{run, stderr, succeed};

use crate::play::{double, mac_fips, play_with};

#[test]
fn the_listing_has_what_the_device_offers_and_no_more() {
    let amd = succeed(mac_fips("amd").arg("counters"));
    for words in ["Double GPU", "timestamp: 1 counter", "stageutilization: 6 counters", "statistic: 7 counters"] {
        assert!(amd.contains(words), "{amd}");
    }
    assert!(amd.contains("FragmentInvocations") && !amd.contains("FragmentsPassed"), "{amd}");
    let apple = succeed(mac_fips("apple").arg("counters"));
    assert!(apple.contains("GPUTimestamp") && !apple.contains("statistic"), "{apple}");
    assert!(succeed(mac_fips("").arg("counters")).contains("counters  none"));
}

#[test]
fn counters_of_all_three_sets_are_reported_for_each_program() {
    let options = ["--every=1", "--stages=off", "--counters=totalcycles,statistic/Fragment*,statistic/#6,timestamp/*"];
    let rows = play_with(mac_fips("amd"), &options, "standard", 6).rows("counters.csv");
    let of = |label: &str| {
        let rows = rows.iter().filter(|row| row.text("label") == label);
        let mut found: Vec<_> = rows.map(|row| (row.text("counter"), row.text("unit"), row.number("value"))).collect();
        found.sort_by_key(|entry| entry.0);
        found
    };
    let expected = |kernels, fragments, nanos: f64| {
        [
            ("ComputeKernelInvocations", "count", kernels),
            ("FragmentInvocations", "count", fragments),
            ("GPUTimestamp", "ns", nanos),
            ("TotalCycles", "cycles", 2.0 * nanos),
        ]
    };
    assert_eq!(of("shadow"), expected(0.0, 20_000.0, 1_400_000.0));
    assert_eq!(of("blur"), expected(640.0, 0.0, 1_000_000.0));
    assert!(rows.iter().all(|row| row.number("coverage_pct") == 100.0));
}

#[test]
fn a_counter_that_the_device_lacks_is_refused_before_the_game_starts() {
    let output = run(mac_fips("apple").arg("--counters=VertexCycles").arg(double().join("game")));
    assert_eq!(output.status.code(), Some(125));
    assert!(stderr(&output).contains("no counter of Double GPU matches \"VertexCycles\""), "{}", stderr(&output));
}
