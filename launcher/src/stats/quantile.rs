//! Quantiles of a sample.

/// Interpolates between neighbours.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let rank = share * values.len().checked_sub(1)? as f64;
    let (_, &mut low, above) = values.select_nth_unstable_by(rank as usize, f64::total_cmp);
    let high = above.iter().copied().min_by(f64::total_cmp).filter(|_| rank.fract() > 0.0);
    Some(high.map_or(low, |high| low + (high - low) * rank.fract()))
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

/// The median of every `width` neighbours in turn, or of all the values if there are fewer. Of two middle values it
/// takes the greater.
pub fn running_medians<T: Copy + Ord>(values: &[T], width: usize) -> Vec<T> {
    let mut sorted = values[..width.min(values.len())].to_vec();
    sorted.sort_unstable();
    let mut medians = Vec::from_iter(sorted.get(sorted.len() / 2).copied());
    for (old, new) in values.iter().zip(&values[sorted.len()..]) {
        sorted.remove(sorted.partition_point(|value| value < old));
        sorted.insert(sorted.partition_point(|value| value < new), *new);
        medians.push(sorted[sorted.len() / 2]);
    }
    medians
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn quantiles_lie_on_the_line_through_the_sorted_values(mut values in vec(-9.0..9.0f64, 1..30), share in 0.0..=1.0f64) {
            let found = quantile(values.iter().copied(), share).unwrap();
            values.sort_by(f64::total_cmp);
            let rank = share * (values.len() - 1) as f64;
            let (low, high) = (values[rank.floor() as usize], values[rank.ceil() as usize]);
            prop_assert!((found - low - (high - low) * rank.fract()).abs() < 1e-9);
        }

        #[test]
        fn running_medians_are_those_of_each_window(values in vec(0..9u8, 1..40), width in 1..12usize) {
            let middle = |window: &[u8]| *window.to_vec().select_nth_unstable(window.len() / 2).1;
            prop_assert_eq!(running_medians(&values, width), Vec::from_iter(values.windows(width.min(values.len())).map(middle)));
        }
    }
}
