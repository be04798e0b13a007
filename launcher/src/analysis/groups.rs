//! Hitches with one cause, taken together.

use std::collections::BTreeMap;

use super::rows::{HitchCause, HitchGroup, HitchRow};
use crate::stats::median;

const MAX_GROUPS: usize = 20;
/// Fewer gaps can be alike by chance.
const MIN_GAPS: usize = 3;
/// Hitches have a period if this share of their gaps is within this part of it.
const REGULAR: (f64, f64) = (0.75, 0.15);

/// The greatest loss first.
pub fn of(hitches: &[HitchRow]) -> Vec<HitchGroup> {
    let mut alike = BTreeMap::<(HitchCause, &str, &str), Vec<&HitchRow>>::new();
    for hitch in hitches.iter().filter(|hitch| hitch.idle == 0) {
        // Each compile is of another program.
        let program = if hitch.cause == HitchCause::Compile { "" } else { &hitch.program };
        alike.entry((hitch.cause, &hitch.function, program)).or_default().push(hitch);
    }
    let group = |((cause, function, program), own): ((HitchCause, &str, &str), Vec<&HitchRow>)| {
        let lost = |hitch: &HitchRow| hitch.ms - hitch.usual_ms;
        let worst = own.iter().max_by(|a, b| lost(a).total_cmp(&lost(b)))?;
        Some(HitchGroup {
            cause,
            function: function.to_owned(),
            label: if program.is_empty() { String::new() } else { worst.label.clone() },
            count: own.len() as u64,
            lost_ms: own.iter().map(|hitch| lost(hitch)).sum(),
            worst_frame: worst.frame,
            period_ms: period(own.iter().map(|hitch| hitch.start_ms)),
            period_frames: period(own.iter().map(|hitch| hitch.frame as f64)),
        })
    };
    let mut groups = Vec::from_iter(alike.into_iter().filter_map(group));
    groups.sort_by(|a, b| b.lost_ms.total_cmp(&a.lost_ms));
    groups.truncate(MAX_GROUPS);
    groups
}

fn period(moments: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    let gaps = Vec::from_iter(moments.clone().zip(moments.skip(1)).map(|(one, next)| next - one));
    let period = median(gaps.iter().copied()).filter(|_| gaps.len() >= MIN_GAPS)?;
    let regular = gaps.iter().filter(|&gap| (gap - period).abs() <= REGULAR.1 * period).count();
    (regular as f64 >= REGULAR.0 * gaps.len() as f64).then_some(period)
}

#[cfg(test)]
mod tests {
    use super::period;

    #[test]
    fn a_period_survives_a_missed_beat_and_is_not_found_in_scatter() {
        assert_eq!(period([0.0, 100.0, 200.0, 400.0, 500.0, 600.0].into_iter()), Some(100.0));
        assert_eq!(period([0.0, 30.0, 200.0, 290.0, 700.0, 720.0].into_iter()), None);
        assert_eq!(period([0.0, 100.0, 200.0].into_iter()), None);
    }
}
