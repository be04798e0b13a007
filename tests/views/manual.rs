use std::process::Command;

use fips_tests::{fips, run, stderr, stdout, succeed};

#[test]
fn bash_completes_commands_and_options_with_or_without_run() {
    let script = succeed(fips().args(["completions", "bash"]));
    let complete = |words: &str| {
        let ask = format!(
            r#"{script}
            COMP_WORDS=(fips {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _fips fips "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"; echo "${{COMPREPLY[*]}}""#
        );
        succeed(Command::new("bash").args(["-c", &ask])).trim().to_owned()
    };
    let cases = [("rep", "report"), ("--li", "--live"), ("run --clock fe", "fence"), ("compare --thr", "--threshold")];
    cases.iter().for_each(|(words, expected)| assert_eq!(complete(words), *expected));
    assert!(!script.contains("internal"));
    for shell in ["zsh", "fish"] {
        assert!(succeed(fips().args(["completions", shell])).contains("per-draw"));
    }
}

#[test]
fn the_man_page_renders_cleanly_and_has_every_option() {
    let page = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&page, succeed(fips().arg("man"))).unwrap();
    let output =
        run(Command::new("man").env("MANWIDTH", "200").env("LC_ALL", "C").args(["--warnings", "-l"]).arg(page.path()));
    assert_eq!(stderr(&output), "");
    for command in ["run", "report", "compare", "regress"] {
        let help = succeed(fips().args([command, "--help"]));
        for option in
            help.lines().flat_map(|line| line.split_whitespace().take(2)).filter(|word| word.starts_with("--"))
        {
            assert!(stdout(&output).contains(option.trim_end_matches([',', '.', ';'])), "{option} of {command}");
        }
    }
}
