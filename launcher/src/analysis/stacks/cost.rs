//! What fips adds to the frames that it does not time: counting their calls, taking their stacks, and the launcher's work.

use std::collections::BTreeMap;

use super::Code;
use crate::analysis::frame::Frame;
use crate::capture::stacks::{HELD_PCT, Owner, Sample, State};

/// In milliseconds, over the samples of the frame's thread in usual frames.
#[derive(Default)]
pub struct OwnCost {
    all: f64,
    in_shim: f64,
}

/// The C runtime works for whoever called it.
fn is_in_shim(sample: &Sample, code: &Code) -> bool {
    let mut modules = code.walk(sample.stack).map_while(|address| Some(code.address(address)?.1));
    let module = modules.find(|module| module.owner != Owner::System);
    sample.state == State::Running && module.is_some_and(|module| module.name.starts_with("libfips"))
}

impl OwnCost {
    pub fn add(&mut self, frame: &Frame, code: &Code) {
        let is_usual = !frame.standing.is_late && !frame.standing.is_slowed;
        for sample in
            frame.stacks.iter().filter(|sample| is_usual && sample.thread == 0 && sample.state != State::Queued)
        {
            self.all += sample.weight.as_millis();
            self.in_shim += if is_in_shim(sample, code) { sample.weight.as_millis() } else { 0.0 };
        }
    }

    /// Of the time that the game takes alone. It is 0 without stacks.
    pub fn percent(&self, attachments: &BTreeMap<String, Vec<u8>>) -> f64 {
        let held = attachments.get(HELD_PCT).and_then(|json| serde_json::from_slice(json).ok());
        let alone = self.all - self.in_shim;
        held.unwrap_or(0.0) + if alone > 0.0 { 100.0 * self.in_shim / alone } else { 0.0 }
    }
}
