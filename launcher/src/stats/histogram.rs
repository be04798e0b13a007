//! Percentiles in little memory.
//!
//! There is one of these per program, and a dense histogram would take tens of kilobytes for each of thousands.

use fips_shim::wire::Nanos;

/// Each doubling has 128 buckets, so a percentile is within 0.4% of a real value.
const PRECISION_BITS: u32 = 7;

#[derive(Default)]
pub struct Histogram {
    /// Weights, sorted by bucket. Empty buckets are left out.
    buckets: Vec<(u16, u32)>,
    weight: u64,
    sum: f64,
    min: Nanos,
    max: Nanos,
}

fn bucket_of(value: u64) -> u16 {
    let shift = (value | 1).ilog2().saturating_sub(PRECISION_BITS);
    ((u64::from(shift) << PRECISION_BITS) + (value >> shift)) as u16
}

fn middle_of(bucket: u16) -> u64 {
    let shift = (u32::from(bucket) >> PRECISION_BITS).saturating_sub(1);
    ((u64::from(bucket) - (u64::from(shift) << PRECISION_BITS)) << shift) + (1 << shift >> 1)
}

impl Histogram {
    pub fn add(&mut self, value: Nanos, weight: u32) {
        let bucket = bucket_of(value.0);
        match self.buckets.binary_search_by_key(&bucket, |entry| entry.0) {
            Ok(index) => self.buckets[index].1 = self.buckets[index].1.saturating_add(weight),
            Err(index) => self.buckets.insert(index, (bucket, weight)),
        }
        self.min = if self.weight == 0 { value } else { self.min.min(value) };
        self.max = self.max.max(value);
        self.weight += u64::from(weight);
        self.sum += value.0 as f64 * f64::from(weight);
    }

    /// Adds another's values, each multiplied by `factor`.
    pub fn add_all(&mut self, other: &Self, factor: f64) {
        let scaled = |value: Nanos| Nanos((value.0 as f64 * factor) as u64);
        let Some(max) = other.max() else { return };
        let (min, sum) = (if self.weight == 0 { scaled(other.min) } else { self.min.min(scaled(other.min)) }, self.sum);
        for &(bucket, weight) in &other.buckets {
            self.add(scaled(Nanos(middle_of(bucket)).clamp(other.min, max)), weight);
        }
        (self.min, self.max, self.sum) = (min, self.max.max(scaled(max)), sum + other.sum * factor);
    }

    pub fn weight(&self) -> u64 {
        self.weight
    }

    /// The weighted sum of the values, in nanoseconds.
    pub fn sum(&self) -> f64 {
        self.sum
    }

    pub fn max(&self) -> Option<Nanos> {
        (self.weight > 0).then_some(self.max)
    }

    /// The smallest value with at least `percent` of the weight at or below it.
    pub fn percentile(&self, percent: u64) -> Option<Nanos> {
        let mut remaining = self.weight.saturating_mul(percent).div_ceil(100);
        let (bucket, _) = self.buckets.iter().find(|(_, weight)| {
            remaining = remaining.saturating_sub(u64::from(*weight));
            remaining == 0
        })?;
        Some(Nanos(middle_of(*bucket)).clamp(self.min, self.max))
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn percentiles_match_those_of_the_sorted_values(
            samples in vec(((any::<u64>(), 0..64u32).prop_map(|(bits, shift)| bits >> shift), 1..5u32), 1..100),
            percent in 1..=100u64,
        ) {
            let mut histogram = Histogram::default();
            samples.iter().for_each(|&(value, weight)| histogram.add(Nanos(value), weight));
            let mut sorted: Vec<u64> = samples.iter().flat_map(|&(value, weight)| vec![value; weight as usize]).collect();
            sorted.sort_unstable();
            let exact = sorted[(sorted.len() * percent as usize).div_ceil(100) - 1] as f64;
            prop_assert!((histogram.percentile(percent).unwrap().0 as f64 - exact).abs() <= exact * 0.004);
        }
    }
}
