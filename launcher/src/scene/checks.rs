//! The scenes of `fips doctor`'s checks. As in the known scene, the truth is a twin, drawn alone and finished.

use std::time::{Duration, Instant};

use super::gl::Gl;
use super::{Check, Load, Renderer, amount_for, time_alone};
use crate::error::Result;
use crate::ui::text::print;

/// What each part of a frame takes.
const PART: Duration = Duration::from_millis(4);
const ROUNDS: usize = 15;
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
    parts.iter().zip(times).for_each(|(part, times)| print(&format!("{}\t{}\n", part.label, median(times))));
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

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// One draw whose vertices and whose pixels each take about a part. Prints what each takes alone.
fn halves(gl: &mut Gl) -> Result<()> {
    let (program, twin) = (gl.mixed_program("halves")?, gl.mixed_program("twin of halves")?);
    let mut size =
        |load| gl.program("sizing", load).map(|program| (time_alone(gl, program, 1), amount_for(gl, program, PART)).1);
    let (vertices, pixels) = (size(Load::Vertex(Gl::MIXED_STEPS))?, size(Load::Fragment(Gl::MIXED_STEPS))?);
    [program, twin].into_iter().for_each(|program| gl.draw_mixed(program, 1, 1));
    gl.present();
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..4 * ROUNDS {
        times[0].push(time_finished(gl, |gl| gl.draw_mixed(twin, vertices, 0)));
        times[1].push(time_finished(gl, |gl| gl.draw_mixed(twin, 0, pixels)));
        gl.draw_mixed(program, vertices, pixels);
        gl.present();
    }
    ["vertex", "fragment"]
        .into_iter()
        .zip(times)
        .for_each(|(side, times)| print(&format!("{side}\t{}\n", median(times))));
    Ok(())
}

/// Prints by how many percent its mean frame is longer than its median one, which few timed frames leave as it is.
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
    let mean = lengths.iter().sum::<f64>() / lengths.len() as f64;
    gl.finish();
    print(&format!("excess\t{}\n", 100.0 * (mean / median(lengths) - 1.0)));
    Ok(())
}
