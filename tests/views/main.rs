//! What people look at: findings, the HTML pages, the timeline and the terminal.

mod browser;
mod findings;
mod html;
mod live;
mod manual;
mod shaders;
mod timeline;
mod tmux;

use std::path::PathBuf;
use std::sync::LazyLock;

use fips_tests::{Driver, Finished, Run, compile, on_cpu_clock};

/// A formula, markup, and escapes that would set a terminal's title and reverse the text.
const HOSTILE: &str = "=1\x1b]2;owned\x07\u{202e}</script><!--<img src=x onerror=alert(1)>";
/// What a person should see of it.
const HOSTILE_SHOWN: &str = r"=1\u{1b}]2;owned\u{7}\u{202e}</script><!--<img src=x onerror=alert(1)>";

fn game() -> PathBuf {
    compile("views/game.c", &["-lEGL", "-lGL"])
}

fn scenario(name: &str, options: &[&str]) -> Run {
    Run::on(Driver::Llvmpipe, options).with(|command| command.arg(game()).arg(name))
}

fn hostile(steps: &str) -> Finished {
    scenario("hostile", &["--every", "1"])
        .with(|command| command.env("TEXT", HOSTILE).env("STEPS", steps))
        .with(on_cpu_clock)
        .finish()
}

fn hitches() -> Finished {
    scenario("hitches", &["--every", "1"]).with(on_cpu_clock).finish()
}

/// Tests that only look at a report share this one, in a folder that the next test run reuses.
static SAMPLE: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = fips_tests::target().join("views-sample");
    let mut command = fips_tests::fips();
    on_cpu_clock(Driver::Llvmpipe.select(&mut command)).args(["--every", "1", "--force", "-o"]).arg(&folder);
    fips_tests::succeed(command.arg(game()).arg("hitches"));
    folder
});
