//! Short forms of the sweeps in `scripts/`.

use std::process::Command;

use fips_tests::{fips_path, root, succeed};

use crate::assert_contains;

#[test]
fn piglit_tests_that_pass_without_fips_pass_under_it() {
    let output = succeed(Command::new(root().join("scripts/piglit-sweep")).arg("20").env("FIPS_BIN", fips_path()));
    assert_contains(&output, "pass without fips");
}
