//! One figure or one run out of several.
//!
//! On some CPUs, a rare process runs one of its shaders at half speed from start to end, with or without fips. The CPU's
//! clock and a median of frames both show that, so a test that holds one shader's time against another's needs several runs.

use crate::Finished;

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// The trial whose figures are nearest to their medians. It knows nothing of what the test expects.
pub fn typical<T>(trials: impl IntoIterator<Item = T>, figures_of: impl Fn(&T) -> Vec<f64>) -> T {
    let (figures, trials): (Vec<_>, Vec<_>) = trials.into_iter().map(|trial| (figures_of(&trial), trial)).unzip();
    assert!(figures.iter().all(|of_one| of_one.len() == figures[0].len()), "{figures:?}");
    let medians = Vec::from_iter((0..figures[0].len()).map(|at| median(figures.iter().map(|of_one| of_one[at]))));
    let distance = |of_one: &Vec<f64>| of_one.iter().zip(&medians).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    figures.iter().map(distance).zip(trials).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1
}

/// The typical one of three runs, by these programs' shares.
pub fn typical_run(labels: &[&str], run: impl Fn() -> Finished) -> Finished {
    let shares = |run: &Finished| labels.iter().map(|label| run.report.program(label).number("gpu_pct")).collect();
    typical([(); 3].map(|()| run()), shares)
}
