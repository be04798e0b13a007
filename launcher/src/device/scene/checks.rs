//! The scenes of `fips doctor`'s checks. As in the known scene, the truth is a twin, drawn alone and finished.

use std::time::{Duration, Instant};

use super::gl::Gl;
use super::{Check, Load, Renderer, amount_for, print_truth, time_alone};
use crate::stats::median;
use crate::ui::error::Result;

/// What each part of a frame takes.
const PART: Duration = Duration::from_millis(4);
const ROUNDS: usize = 15;
/// On each side of a frame. Even at the start of a run, fewer than half of them are slowed by timing.
const NEIGHBOURS: usize = 12;
/// Enough to fill a driver's batch.
const MANY_DRAWS: u32 = 8_000;

/// Some draws, which take turns between its programs.
struct Part {
    label: &'static str,
    programs: Vec<usize>,
    twins: Vec<usize>,
    draws: u32,
    amount: u32,
    /// How long the game works between its draws, in all.
    cpu_work: Duration,
}

impl Part {
    fn new(
        gl: &mut Gl,
        label: &'static str,
        programs: usize,
        make: fn(&mut Gl, &str) -> Result<usize>,
    ) -> Result<Self> {
        let mut named = |prefix: &str| -> Result<Vec<usize>> {
            (0..programs).map(|number| make(gl, &format!("{prefix}{label} {number}"))).collect()
        };
        let (programs, twins) = (named("")?, named("twin of ")?);
        // The first draw compiles.
        programs.iter().chain(&twins).for_each(|&program| _ = time_alone(gl, program, 1));
        Ok(Self { label, amount: amount_for(gl, twins[0], PART), programs, twins, draws: 1, cpu_work: Duration::ZERO })
    }

    fn split(self, draws: u32) -> Self {
        let draws = draws.min(self.amount);
        Self { draws, amount: self.amount / draws, ..self }
    }

    fn draw(&self, gl: &mut Gl, programs: &[usize], cpu_work: Duration) {
        let start = Instant::now();
        for (&program, done) in programs.iter().cycle().zip(1..=self.draws) {
            gl.draw(program, self.amount);
            while !cpu_work.is_zero() && start.elapsed() < cpu_work * done / self.draws {}
        }
    }
}

fn strips(gl: &mut Gl, label: &str) -> Result<usize> {
    gl.program(label, Load::Fragment(4))
}

pub fn draw(gl: &mut Gl, check: Check) -> Result<()> {
    let (part, frames_a_round) = match check {
        Check::Compute if !gl.has_compute() => return Ok(()),
        Check::Compute => (Part::new(gl, "compute", 1, Gl::compute_program)?, 1),
        // Frames are sampled here, so it takes more of them.
        Check::ShortSpans => (Part::new(gl, "short spans", 2, strips)?.split(100), 11),
        Check::CpuBound => {
            (Part { cpu_work: 6 * PART, ..Part::new(gl, "many draws", 1, strips)?.split(MANY_DRAWS) }, 1)
        }
        Check::Halves => return halves(gl),
        Check::Overhead => return steady(gl),
    };
    let parts = [part, Part::new(gl, "one draw", 1, strips)?];
    gl.present();
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (part, times) in parts.iter().zip(&mut times) {
            times.push(time_finished(gl, |gl| part.draw(gl, &part.twins, Duration::ZERO)));
        }
        gl.present();
        for _ in 0..frames_a_round {
            parts.iter().for_each(|part| part.draw(gl, &part.programs, part.cpu_work));
            gl.present_queued();
        }
    }
    gl.finish();
    parts.iter().zip(times).for_each(|(part, times)| print_truth(part.label, &times));
    Ok(())
}

/// In milliseconds.
fn time_finished(gl: &mut Gl, draw: impl FnOnce(&mut Gl)) -> f64 {
    gl.finish();
    let start = Instant::now();
    draw(gl);
    gl.finish();
    start.elapsed().as_secs_f64() * 1e3
}

/// One draw whose vertices and whose pixels each take about a part. Prints each side's part of what the two take alone.
fn halves(gl: &mut Gl) -> Result<()> {
    let (program, twin) = (gl.mixed_program("halves")?, gl.mixed_program("twin of halves")?);
    let mut size =
        |load| gl.program("sizing", load).map(|program| (time_alone(gl, program, 1), amount_for(gl, program, PART)).1);
    let (vertices, pixels) = (size(Load::Vertex(Gl::MIXED_STEPS))?, size(Load::Fragment(Gl::MIXED_STEPS))?);
    [program, twin].into_iter().for_each(|program| gl.draw_mixed(program, 1, 1));
    gl.present();
    let mut parts = [Vec::new(), Vec::new()];
    for _ in 0..4 * ROUNDS {
        let times =
            [(vertices, 0), (0, pixels)].map(|load| time_finished(gl, |gl| gl.draw_mixed(twin, load.0, load.1)));
        parts.iter_mut().zip(times).for_each(|(parts, time)| parts.push(time / (times[0] + times[1])));
        gl.draw_mixed(program, vertices, pixels);
        gl.present();
    }
    ["vertex", "fragment"].into_iter().zip(parts).for_each(|(side, parts)| print_truth(side, &parts));
    Ok(())
}

/// Prints its frames' excess, which few timed frames add to by what they cost.
fn steady(gl: &mut Gl) -> Result<()> {
    let part = Part::new(gl, "steady", 2, strips)?.split(16);
    gl.present();
    let frame = |_| {
        let start = Instant::now();
        part.draw(gl, &part.programs, Duration::ZERO);
        gl.present_queued();
        start.elapsed().as_secs_f64()
    };
    let lengths: Vec<f64> = (0..400).map(frame).collect();
    gl.finish();
    print_truth("excess", &[excess(&lengths)]);
    Ok(())
}

/// By how many percent frames are longer than the median of their neighbours. That of the whole run would take a change in
/// the machine's speed for a cost.
fn excess(lengths: &[f64]) -> f64 {
    let usual = |at: usize| median(lengths[at.saturating_sub(NEIGHBOURS)..].iter().copied().take(2 * NEIGHBOURS + 1));
    100.0 * (lengths.iter().sum::<f64>() / (0..lengths.len()).filter_map(usual).sum::<f64>() - 1.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_excess_is_what_slow_frames_add_wherever_the_machine_changes_speed() {
        for change in [0, 110, 210, 310] {
            let plain = Vec::from_iter((0..400).map(|frame| if frame < change { 5.0 } else { 3.0 }));
            let timed = Vec::from_iter((0..400).map(|frame| plain[frame] * if frame % 20 == 0 { 2.0 } else { 1.0 }));
            assert_eq!(super::excess(&plain), 0.0);
            assert!((super::excess(&timed) - 5.0).abs() < 0.25, "{change}: {}", super::excess(&timed));
        }
    }
}
