//! The play that experiments are about. A menu before it has another rate, and would water down every share.

use super::rows::{BlockRow, Bound, PhaseRow, ProgramRow, Report};

pub struct Studied<'a> {
    report: &'a Report,
    /// `None` where the whole run will do.
    pub phase: Option<&'a PhaseRow>,
}

fn blocks<'a>(report: &'a Report, phase: &'a PhaseRow) -> impl Iterator<Item = &'a BlockRow> {
    report.blocks.iter().filter(|block| (phase.first_frame..=phase.last_frame()).contains(&block.first_frame))
}

impl<'a> Studied<'a> {
    /// Experiments take the place of timed frames, so they began in the last phase that has any.
    pub fn of(report: &'a Report) -> Self {
        let play = Vec::from_iter(report.phases.iter().filter(|phase| phase.frame_ms.is_some()));
        let is_timed = |phase: &&PhaseRow| blocks(report, phase).any(|block| block.measured_frames > 0);
        Self { report, phase: play.iter().copied().rfind(is_timed).filter(|_| play.len() > 1) }
    }

    /// Without its hitches. Only seconds of play are watched, in which one stall would water down every share too.
    pub fn frame_ms(&self) -> Option<f64> {
        let mean = self.phase.map_or(self.report.run.frame_ms.map(|frame| frame.mean), |phase| phase.frame_ms)?;
        let is_in = |frame| self.phase.is_none_or(|phase| (phase.first_frame..=phase.last_frame()).contains(&frame));
        let blocks = self.report.blocks.iter().filter(|block| is_in(block.first_frame));
        let frames: u64 = blocks.map(|block| block.rate_frames.unwrap_or(block.play_frames)).sum();
        let hitches = self.report.hitches.iter().filter(|hitch| hitch.idle == 0 && is_in(hitch.frame));
        Some(mean - hitches.map(|hitch| hitch.ms - hitch.usual_ms).sum::<f64>() / frames.max(1) as f64)
    }

    pub fn busy_ms(&self) -> Option<f64> {
        self.phase.map_or(self.report.run.gpu_busy_ms, |phase| phase.gpu_busy_ms)
    }

    pub fn bound(&self) -> Option<Bound> {
        self.phase.map_or(self.report.run.findings.bound, |phase| phase.bound)
    }

    /// A program's time in a frame.
    pub fn ms(&self, program: &ProgramRow) -> Option<f64> {
        let Some(phase) = self.phase else { return program.gpu_ms_per_frame };
        let own = self.report.series.iter().filter(|row| row.program == program.program);
        let own = own.filter(|row| (phase.first_frame..=phase.last_frame()).contains(&row.first_frame));
        let time = own.filter_map(|row| Some(row.gpu_ms_per_frame? * row.play_frames? as f64)).reduce(|a, b| a + b)?;
        Some(time / blocks(self.report, phase).map(|block| block.play_frames).sum::<u64>().max(1) as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::tests::{frame, program, row, run, work};

    #[test]
    fn a_long_menu_or_a_stall_changes_neither_the_rate_nor_a_programs_time() {
        for menu in [0, 2_000] {
            let report = run(menu + 100, |number| match number < menu {
                true => frame(2.0, 1, &[work(program(0), 0.5)]),
                false if number == menu + 60 => frame(900.0, 1, &[work(program(1), 48.0)]),
                false => frame(50.0, 1, &[work(program(1), 48.0)]),
            });
            let studied = Studied::of(&report);
            let figures = [studied.frame_ms(), studied.ms(row(&report, "p1"))].map(|ms| ms.map(f64::round));
            assert_eq!((figures, studied.bound()), ([Some(50.0), Some(48.0)], Some(Bound::Gpu)));
        }
    }
}
