//! Debug groups and encoder labels.

use fips_tests::assert_near;

use crate::play::{EXACT, HUD, play};

#[test]
fn a_scope_takes_the_sum_of_its_programs() {
    for traits in ["apple", "amd", "apple,wrappers"] {
        let played = play(traits, "scopes", 10);
        played.has_standard_programs();
        let sum = |names: &[&str]| names.iter().map(|name| played.program(name).number("gpu_ms_per_frame")).sum();
        let expected: [(&str, &str, f64, f64); 6] = [
            ("world", "marker", sum(&["shadow", "sky", "blur"]), sum(&["blur"])),
            ("world/shadows", "marker", sum(&["shadow"]), sum(&["shadow"])),
            ("world/main", "marker", sum(&["sky"]), 0.0),
            ("world/main/outdoors", "marker", sum(&["sky"]), 0.0),
            ("world/main/outdoors/=sky()", "marker", sum(&["sky"]), sum(&["sky"])),
            ("color 1920x1080", "inferred", sum(&[HUD]), sum(&[HUD])),
        ];
        let rows = played.rows("scopes.csv");
        assert_eq!(rows.len(), expected.len(), "{rows:#?}");
        for (path, source, total, own) in expected {
            let row = rows.iter().find(|row| row.text("path") == path).unwrap_or_else(|| panic!("{path}: {rows:#?}"));
            assert_eq!(row.text("source"), source);
            assert_near(row.number("gpu_ms_per_frame"), total, EXACT);
            assert_near(row.number("self_ms_per_frame"), own, EXACT);
        }
    }
}

#[test]
fn the_children_of_a_parallel_encoder_add_up_under_its_label() {
    for traits in ["apple", "amd"] {
        let played = play(traits, "parallel", 5);
        played.has_programs("timestamp", &[("shadow", 4, 2.8)]);
        assert_near(played.stage("shadow", "vertex").number("gpu_ms_per_frame"), 2.4, EXACT);
        let scope = &played.rows("scopes.csv")[0];
        assert_eq!((scope.text("path"), scope.number("gpu_ms_per_frame")), ("parallel", 2.8));
    }
}
