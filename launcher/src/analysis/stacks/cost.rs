//! What fips adds to the frames that it does not time: counting their calls, taking their stacks, and the launcher's work.

use std::collections::BTreeMap;

use super::Code;
use crate::analysis::frame::Frame;
use crate::capture::stacks::{HELD, Owner, Sample, State};

/// In milliseconds.
#[derive(Default)]
pub struct OwnCost {
    /// Over the samples of the frame's thread in usual frames.
    all: f64,
    in_shim: f64,
    /// See [`HELD`].
    readings: Vec<[f64; 2]>,
    /// Over the frames of play.
    played: f64,
    held: f64,
}

/// The C runtime works for whoever called it.
fn is_in_shim(sample: &Sample, code: &Code) -> bool {
    let mut modules = code.walk(sample.stack).map_while(|address| Some(code.address(address)?.1));
    let module = modules.find(|module| module.owner != Owner::System);
    sample.state == State::Running && module.is_some_and(|module| module.name.starts_with("libfips"))
}

impl OwnCost {
    pub fn new(attachments: &BTreeMap<String, Vec<u8>>) -> Self {
        let readings = attachments.get(HELD).and_then(|json| serde_json::from_slice(json).ok());
        Self { readings: readings.unwrap_or_default(), ..Self::default() }
    }

    pub fn add(&mut self, frame: &Frame, code: &Code) {
        let Some(length) = frame.play_length() else { return };
        let next = self.readings.partition_point(|reading| reading[0] <= frame.start.as_millis());
        if let Some(&[[from, before], [to, after]]) = self.readings.get(next.saturating_sub(1)..=next) {
            self.held += length.as_millis() * ((after - before) / (to - from)).clamp(0.0, 1.0);
        }
        self.played += length.as_millis();
        let is_usual = !frame.standing.is_late && !frame.standing.is_slowed;
        for sample in
            frame.stacks.iter().filter(|sample| is_usual && sample.thread == 0 && sample.state != State::Queued)
        {
            self.all += sample.weight.as_millis();
            self.in_shim += if is_in_shim(sample, code) { sample.weight.as_millis() } else { 0.0 };
        }
    }

    /// Of the time that the game takes alone. It is 0 without stacks.
    pub fn percent(&self) -> f64 {
        let percent = |part: f64, whole: f64| if whole > part { 100.0 * part / (whole - part) } else { 0.0 };
        percent(self.held, self.played) + percent(self.in_shim, self.all)
    }
}

#[cfg(test)]
mod tests {
    use fips_shim::wire::Nanos;

    use super::*;
    use crate::analysis::frame::{Class, Standing};

    #[test]
    fn what_the_launcher_takes_while_the_game_loads_is_no_cost_to_play() {
        let mut cost = OwnCost::new(&[(HELD.to_owned(), b"[[0, 0], [1000, 300], [2010, 310]]".to_vec())].into());
        for number in 0..201 {
            let (start, length) = (Nanos::from_millis(10 * number), Nanos::from_millis(10));
            let class = if number < 100 { Class::Loading } else { Class::Play };
            let standing = Standing { class, length, ..Standing::default() };
            cost.add(&Frame { start, duration: Some(length), standing, ..Frame::default() }, &Code::default());
        }
        assert!((cost.percent() - 1.0).abs() < 1e-9, "{}", cost.percent());
    }
}
