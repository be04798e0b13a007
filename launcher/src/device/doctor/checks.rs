//! Checks, on the device at hand, what fips assumes of an OpenGL driver.

use clap::ValueEnum;
use fips_shim::wire::Stage;

use super::trial::{Trial, median_of_three};
use crate::device::scene::{Check, Scene};
use crate::ui::error::Result;
use crate::ui::table::table;

/// How far a share may be from the truth, in points. The faults that these checks look for move one much further.
const SHARE_TOLERANCE: f64 = 10.0;
/// In percent of the truth. llvmpipe's own timestamps can miss half of each part, and so get the shares right.
const MIN_TOTAL: f64 = 70.0;
/// What a short run may cost, and how far this check can be out, in percent.
const MAX_OVERHEAD: f64 = 4.0;
const OVERHEAD_NOISE: f64 = 3.0;

const EVERY_FRAME: &[&str] = &["--every=1", "--stages=off"];
const CLOCKS: &[&str] = &["--clock=elapsed", "--clock=fence", "--clock=timestamp"];

struct Finding {
    /// As a part of what is tolerated. `None` if the check does not apply, or cannot tell.
    miss: Option<f64>,
    figures: String,
}

impl Finding {
    fn passes(&self) -> Option<bool> {
        self.miss.map(|miss| miss <= 1.0)
    }
}

/// Its name, the options that it runs with, and those that might help if it fails.
fn plan(check: Check) -> (&'static str, &'static [&'static str], &'static [&'static str]) {
    match check {
        Check::Compute => ("compute", EVERY_FRAME, CLOCKS),
        Check::ShortSpans => ("short spans", &[], CLOCKS),
        Check::CpuBound => ("CPU-bound frame", EVERY_FRAME, CLOCKS),
        Check::Halves => ("equal halves", &["--every=1"], &["--stages=counters", "--stages=probe"]),
        Check::Overhead => ("overhead", &[], &["--stages=off", "--every=500"]),
    }
}

/// `clock` is the option that the user gave.
pub fn describe(clock: &str) -> Result<String> {
    let (mut rows, mut hints) = (Vec::new(), String::new());
    for &check in Check::value_variants() {
        let (name, options, remedies) = plan(check);
        let run_with = |extra: &str| {
            let clock = Some(clock).filter(|_| !extra.starts_with("--clock"));
            let options: Vec<&str> = options.iter().copied().chain(clock).chain([extra]).collect();
            median_of_three(|| run(check, &options), |finding| finding.miss)
        };
        let finding = run_with("--quiet")?;
        if finding.passes() == Some(false) {
            // A remedy is named only once it has been seen to work.
            let works =
                |remedy: &&&str| **remedy != clock && run_with(remedy).is_ok_and(|again| again.passes() == Some(true));
            hints += &match remedies.iter().find(works) {
                Some(remedy) => format!("  hint: for {name}, {} gives true figures here\n", remedy.replace('=', " ")),
                None if check == Check::Halves => {
                    "  hint: if the machine is idle, stage times are wrong here; --stages off leaves them out\n"
                        .to_owned()
                }
                None => format!("  hint: for {name}, no option helps; on an idle machine, please report this\n"),
            };
        }
        let verdict = finding.passes().map_or("-", |passes| if passes { "ok" } else { "FAILED" });
        rows.push(vec![name.to_owned(), verdict.to_owned(), finding.figures]);
    }
    Ok(table(&["check", "result", "figures"], rows) + &hints)
}

fn run(check: Check, options: &[&str]) -> Result<Finding> {
    let scene = Scene::Check { check };
    // That scene sees what timing adds, and nothing that slows all its frames alike.
    let only_timing = if matches!(check, Check::Overhead) { &["--stacks=off"][..] } else { &[] };
    let trial = Trial::run(scene, &[options, only_timing].concat())?;
    let absent = |reason: &str| Finding { miss: None, figures: reason.to_owned() };
    let Some(first) = trial.costs.first() else { return Ok(absent("this context cannot run it")) };
    let (truth, measured) = trial.shares(first);
    Ok(match check {
        Check::Overhead => {
            // Uneven frames can only add to the excess, so a run without timing is needed only to excuse one.
            let alone = overhead(first.truth, 0.0, trial.report.run.overhead_pct);
            if alone.passes() == Some(true) {
                return Ok(alone);
            }
            let plain = Trial::run(scene, &["--paused", "--stacks=off"])?.costs.first().map_or(0.0, |cost| cost.truth);
            overhead(first.truth, plain, trial.report.run.overhead_pct)
        }
        Check::Halves => vertex_share(&trial)
            .map_or(absent("there are no stage times"), |share| compare("the vertex side", truth, share)),
        _ => match trial.errors().map_or(0.0, |(_, total)| total) {
            total if total >= MIN_TOTAL => compare("its share", truth, measured.unwrap_or_default()),
            total => Finding { miss: Some(f64::INFINITY), figures: format!("fips sees only {total:.0}% of the time") },
        },
    })
}

fn compare(what: &str, truth: f64, measured: f64) -> Finding {
    Finding {
        miss: Some((measured - truth).abs() / SHARE_TOLERANCE),
        figures: format!("{what} is {truth:.0}%, and fips says {measured:.0}%"),
    }
}

fn vertex_share(trial: &Trial) -> Option<f64> {
    let stages = || trial.report.stages.iter().filter(|row| row.label == "halves");
    let fragment = stages().find(|row| row.stage == Stage::Fragment)?.gpu_ms_per_frame?;
    Some(100.0 - 100.0 * fragment / stages().filter_map(|row| row.gpu_ms_per_frame).sum::<f64>())
}

/// Each excess is that of a steady scene's frames over their neighbours, in percent: with timing on, and with it off.
fn overhead(excess: f64, plain_excess: f64, said: Option<f64>) -> Finding {
    if plain_excess.abs() > OVERHEAD_NOISE {
        return Finding { miss: None, figures: "frame times are too uneven to tell; close other programs".to_owned() };
    }
    let added = (excess - plain_excess).max(0.0);
    let untold = said.map_or(0.0, |said| (said - added).abs() / OVERHEAD_NOISE);
    let said = said.map_or("gives no figure".to_owned(), |said| format!("says {said:.1}%"));
    Finding {
        miss: Some(untold.max(added / (MAX_OVERHEAD + OVERHEAD_NOISE))),
        figures: format!("timing adds {added:.1}% to a short run, and fips {said}"),
    }
}

#[cfg(test)]
mod tests {
    use super::overhead;

    #[test]
    fn an_overhead_fails_if_it_is_large_or_goes_unseen() {
        let passes = |excess, plain, said| overhead(excess, plain, said).passes();
        assert_eq!([passes(4.0, 1.0, Some(2.5)), passes(4.0, 1.0, None)], [Some(true); 2]);
        assert_eq!([passes(11.0, 1.0, Some(10.0)), passes(6.0, 1.0, Some(0.0))], [Some(false); 2]);
        assert_eq!(passes(20.0, 9.0, Some(2.0)), None);
    }
}
