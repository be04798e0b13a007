//! The frame that the test program draws, and what is true of it.

use std::path::PathBuf;

use fips_tests::{Report, assert_near, compile};

/// Cycles in one unit of work, which puts most counts above 2^32.
const UNIT: f64 = 1e9;

pub struct Draw {
    pub label: &'static str,
    pub nanos: u64,
    /// Each stage's letter, and its active and stalled units.
    work: &'static [(char, u32, u32)],
}

const fn draw(label: &'static str, micros: u64, work: &'static [(char, u32, u32)]) -> Draw {
    Draw { label, nanos: micros * 1_000, work }
}

/// `world` has two spans of unlike length and make-up, so that a sum or a plain mean of percentages would be wrong.
pub const FRAME: &[Draw] = &[
    draw("world", 100, &[('v', 9, 2), ('f', 30, 21)]),
    draw("world", 40, &[('v', 1, 1), ('f', 6, 0)]),
    draw("skinned", 70, &[('v', 40, 13), ('f', 5, 8)]),
    draw("world", 300, &[('v', 4, 7), ('f', 11, 90)]),
    draw("grass", 50, &[('v', 3, 1), ('g', 17, 29), ('f', 8, 6)]),
    draw("terrain", 90, &[('v', 2, 5), ('t', 7, 1), ('e', 19, 3), ('f', 12, 14)]),
    draw("hair", 60, &[('v', 6, 2), ('t', 1, 4), ('e', 5, 9), ('g', 23, 10), ('f', 3, 16)]),
    draw("blur", 80, &[('c', 15, 45)]),
];
/// Its programs that have only a vertex and a fragment shader.
pub const PLAIN_FRAME: &[Draw] = FRAME.split_at(4).0;

impl Draw {
    pub fn stages(&self) -> String {
        self.work.iter().map(|stage| stage.0).collect()
    }

    pub fn has(&self, stage: char) -> bool {
        self.stages().contains(stage)
    }

    /// Active and stalled cycles, summed over the stages with these letters.
    pub fn cycles(&self, stages: &str) -> (f64, f64) {
        let chosen = self.work.iter().filter(|stage| stages.contains(stage.0));
        chosen.fold((0.0, 0.0), |sum, stage| (sum.0 + UNIT * f64::from(stage.1), sum.1 + UNIT * f64::from(stage.2)))
    }

    pub fn busy(&self, stages: &str) -> f64 {
        let (active, stall) = self.cycles(stages);
        active + stall
    }
}

pub fn sum(label: &str, figure: impl Fn(&Draw) -> f64) -> f64 {
    FRAME.iter().filter(|draw| draw.label == label).map(figure).sum()
}

pub fn milliseconds(label: &str) -> f64 {
    sum(label, |draw| draw.nanos as f64 / 1e6)
}

/// The test program and its arguments.
pub fn game(behaviour: &str, frames: u32, frame: &[Draw]) -> Vec<PathBuf> {
    let draws = frame.iter().map(|draw| format!("{}:{}", draw.label, draw.stages()));
    let arguments = [behaviour.to_owned(), frames.to_string()].into_iter().chain(draws).map(PathBuf::from);
    std::iter::once(compile("counters/game.c", &["-lEGL", "-lGL"])).chain(arguments).collect()
}

/// What the test program says that it saw.
pub fn seen(stdout: &str) -> Vec<&str> {
    stdout.lines().filter(|line| line.starts_with("game: ")).collect()
}

pub const NOTHING_SEEN: [&str; 1] = ["game: 0 errors, 0 messages"];

/// The stages of a program that have a time.
pub fn timed_stages(report: &Report, label: &str) -> Vec<String> {
    let rows = report.rows("stages.csv");
    let timed = rows.iter().filter(|row| row.text("label") == label && !row.text("gpu_ms_per_frame").is_empty());
    timed.map(|row| row.text("stage").to_owned()).collect()
}

/// Checks that a program's time is split among exactly these stages, as its cycles are.
#[track_caller]
pub fn assert_split(report: &Report, label: &str, stages: &[&str], source: &str) {
    assert_eq!(timed_stages(report, label), stages, "{label}: {}", report.warnings());
    let scale = milliseconds(label) / sum(label, |draw| draw.busy("vtegfc"));
    for &stage in stages {
        let letters = match stage {
            "pre_raster" => "vteg",
            "tess_eval" => "e",
            _ => &stage[..1],
        };
        let row = report.stage(label, stage);
        let active = scale * sum(label, |draw| draw.cycles(letters).0);
        let stall = scale * sum(label, |draw| draw.cycles(letters).1);
        assert_eq!(row.text("source"), source);
        assert_near(row.number("gpu_ms_per_frame"), active + stall, 2e-6);
        for (column, expected) in [("active_ms_per_frame", active), ("stall_ms_per_frame", stall)] {
            if source == "counters" {
                assert_near(row.number(column), expected, 2e-6)
            } else {
                assert_eq!(row.text(column), "")
            }
        }
    }
}

#[track_caller]
pub fn assert_plain_split(report: &Report, source: &str) {
    ["world", "skinned"].into_iter().for_each(|label| assert_split(report, label, &["vertex", "fragment"], source));
}
