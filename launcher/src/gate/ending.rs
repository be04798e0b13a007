//! Refuses a run whose game crashed or gave up. What it did not play may hold any regression.

use super::input::Side;
use crate::analysis::rows::RunInfo;
use crate::ui::error::{Error, Result};

/// A run that has this part of another's time had as long to play.
const AS_LONG: f64 = 0.75;

/// The signal of a fault, if an exit status stands for one.
pub fn fault(status: i32) -> Option<&'static str> {
    fips_shim::wire::control::fault_name(status.saturating_sub(128))
}

/// `whole` is a run that shows how long the game should play.
pub fn is_whole(side: &Side, whole: Option<&RunInfo>) -> Result<()> {
    let failure =
        side.runs.iter().find_map(|run| Some((run.folder.path().display(), failure(run.info.as_ref()?, whole)?)));
    failure.map_or(Ok(()), |(path, cause)| {
        Err(Error::new(format!("the game of {path} {cause}"), "make it play to its end, and profile it again"))
    })
}

fn failure(run: &RunInfo, whole: Option<&RunInfo>) -> Option<String> {
    if run.reached_limit || run.exit == Some(0) {
        return None;
    }
    if let Some(signal) = run.exit.and_then(fault) {
        return Some(format!("crashed with {signal} after {} frames", run.frames));
    }
    let whole = whole.filter(|whole| run.frames < whole.frames.div_ceil(2))?;
    // A script that ends every run after the same time, as `timeout` does, leaves a slower game with fewer frames.
    let play = |run: &RunInfo| run.frame_ms.map_or(0.0, |frame| frame.mean * run.play_frames() as f64);
    if run.exit.is_some() && run.exit == whole.exit && play(run) > AS_LONG * play(whole) {
        return None;
    }
    let how = run.exit.map_or("was cut off".to_owned(), |status| format!("failed with status {status}"));
    Some(format!("{how} after {} frames, where another run has {}", run.frames, whole.frames))
}
