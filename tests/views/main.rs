//! What people look at: findings, the HTML pages, the timeline and the terminal.

mod address;
mod browser;
mod chart;
mod chromium;
mod compare_page;
mod detail;
mod export;
mod findings;
mod firefox;
mod functions;
mod history_page;
mod html;
mod layout;
mod live;
mod manual;
mod memory;
mod selection;
mod shaders;
mod speed;
mod timeline;
mod tmux;

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use fips_tests::{Driver, Finished, Report, Run, compile, on_cpu_clock, succeed};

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
        .replay(&format!("hostile-{steps}"))
}

fn hitches() -> Finished {
    scenario("hitches", &["--every", "1"]).with(on_cpu_clock).replay("hitches")
}

/// It has loading, three levels and sampled frames. `steps` is the length of the trees' loop.
fn levels(options: &[&str], steps: &str) -> Finished {
    let name = format!("three_levels-{steps}{}", options[0].replace('=', "-").replace("--", "-"));
    scenario("levels", options).with(|fips| on_cpu_clock(fips).env("STEPS", steps)).replay(&name)
}

/// Tests that only look at a report share it, in a folder that the next test run reuses.
fn shared_report(name: &str, run: &Finished) -> PathBuf {
    let folder = fips_tests::target().join(format!("views-{name}"));
    succeed(Command::new("rm").arg("-rf").arg(&folder));
    succeed(Command::new("cp").arg("-r").args([&run.report.folder, &folder]));
    folder
}

static SAMPLE: LazyLock<PathBuf> = LazyLock::new(|| shared_report("hitches", &hitches()));
static LEVELS: LazyLock<PathBuf> = LazyLock::new(|| shared_report("levels", &levels(&["--every=4"], "90")));
/// The levels, with the trees' shader edited to cost more.
static EDITED: LazyLock<PathBuf> =
    LazyLock::new(|| shared_report("edited", &levels(&["--every=4", "--tag=commit=slow"], "150")));

const TREES: &str = "trees_with_a_name_that_is_far_too_long_for_the_terminal_to_show_whole";

fn levels_page() -> PathBuf {
    LEVELS.join("report.html")
}

fn id_of(label: &str) -> String {
    Report::open(&LEVELS).program(label).text("program").to_owned()
}

/// How far across the chart of the whole run a frame is: at its start for a `part` of 0, and at its end for 1.
fn across(frame: usize, part: f64) -> f64 {
    let frames = Report::open(&LEVELS).rows("frames.csv");
    let time = |frame: usize, part: f64| frames[frame].number("start_ms") + part * frames[frame].number("frame_ms");
    (time(frame, part) - time(0, 0.0)) / (time(frames.len() - 1, 1.0) - time(0, 0.0))
}
