//! The workspace's build profiles, as they bear on a Mac.

use std::fs;

use fips_tests::{clean_cargo, root, run, stderr};

/// The compiler loads a procedural macro as a library, and macOS 27 may refuse one that Rust has stripped.
#[test]
fn procedural_macros_are_never_stripped() {
    let (folder, manifest) = (tempfile::tempdir().unwrap(), fs::read_to_string(root().join("Cargo.toml")).unwrap());
    let profiles = &manifest[manifest.find("[profile.").unwrap()..];
    let package = |name: &str, rest: &str| {
        let (path, header) = (folder.path().join(name), "edition = '2024'\nversion = '0.1.0'");
        fs::create_dir_all(path.join("src")).unwrap();
        fs::write(path.join("src/lib.rs"), "").unwrap();
        fs::write(path.join("Cargo.toml"), format!("[package]\nname = '{name}'\n{header}\n{rest}")).unwrap();
        path
    };
    package("derive", "[lib]\nproc-macro = true\n");
    let user = package("user", &format!("[workspace]\n[dependencies]\nderive.path = '../derive'\n{profiles}"));
    for profile in ["dev", "release"] {
        let arguments = ["build", "--verbose", "--offline", "--target-dir=target", "--profile", profile];
        let output = run(clean_cargo().current_dir(&user).args(arguments));
        let log = stderr(&output);
        let command = log.lines().find(|line| line.contains("--crate-name derive"));
        assert!(output.status.success() && command.is_some_and(|command| !command.contains("strip=")), "{log}");
    }
}
