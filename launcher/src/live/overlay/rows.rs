//! Rows that keep their colours, and slide and fade to their places.

use std::collections::BTreeMap;

use super::canvas::{Colour, PALETTE};

/// To fade in or out, in seconds.
const FADE: f32 = 0.25;
/// In this many seconds a row covers half of what is left of its way.
const HALF_WAY: f32 = 0.06;
const ARRIVED: f32 = 0.04;
/// A row passes the one above only if it is this many times as slow, so that near equals stay put.
const OVERTAKES: f64 = 1.1;

pub struct Row<K, C> {
    key: K,
    pub content: C,
    pub colour: Colour,
    /// In lines from the first.
    pub line: f32,
    pub opacity: f32,
    /// `None` for one that is leaving.
    rank: Option<usize>,
}

pub struct Rows<K, C> {
    rows: Vec<Row<K, C>>,
    colours: BTreeMap<K, Colour>,
    /// The most that it has held. The panel keeps room for these, so that its edge does not jump.
    pub lines: usize,
}

impl<K: Copy + Ord, C> Rows<K, C> {
    pub fn new() -> Self {
        Self { rows: Vec::new(), colours: BTreeMap::new(), lines: 0 }
    }

    /// The slowest `most`, in an order as near the present one as their times allow.
    pub fn slowest(&self, times: impl Iterator<Item = (K, f64)>, most: usize) -> Vec<(K, f64)> {
        let rank = |key| self.rows.iter().find(|row| row.key == key).and_then(|row| row.rank);
        let mut times: Vec<_> = times.collect();
        times.sort_by(|a, b| b.1.total_cmp(&a.1));
        times.truncate(2 * most);
        times.sort_by_key(|&(key, _)| rank(key).unwrap_or(usize::MAX));
        for placed in 1..times.len() {
            let passed = times[..placed].iter().position(|above| times[placed].1 > OVERTAKES * above.1);
            times[passed.unwrap_or(placed)..=placed].rotate_right(1);
        }
        times.truncate(most);
        times
    }

    pub fn set(&mut self, contents: Vec<(K, C)>) {
        self.lines = self.lines.max(contents.len());
        self.rows.iter_mut().for_each(|row| row.rank = None);
        for (rank, (key, content)) in contents.into_iter().enumerate() {
            if let Some(row) = self.rows.iter_mut().find(|row| row.key == key) {
                (row.content, row.rank) = (content, Some(rank));
                continue;
            }
            let uses = |colour: &Colour| self.rows.iter().filter(|row| row.colour == *colour).count();
            let colour = *self.colours.entry(key).or_insert(PALETTE.into_iter().min_by_key(uses).unwrap_or_default());
            self.rows.push(Row { key, content, colour, line: rank as f32, opacity: 0.0, rank: Some(rank) });
        }
    }

    pub fn advance(&mut self, seconds: f32) {
        for row in &mut self.rows {
            let change = if row.rank.is_some() { seconds } else { -seconds } / FADE;
            row.opacity = (row.opacity + change).clamp(0.0, 1.0);
            let target = row.rank.map_or(row.line, |rank| rank as f32);
            let left = (row.line - target) * 0.5f32.powf(seconds / HALF_WAY);
            row.line = if left.abs() < ARRIVED { target } else { target + left };
        }
        self.rows.retain(|row| row.rank.is_some() || row.opacity > 0.0);
    }

    pub fn is_moving(&self) -> bool {
        self.rows.iter().any(|row| row.opacity < 1.0 || row.rank.is_none_or(|rank| rank as f32 != row.line))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Row<K, C>> {
        self.rows.iter()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn show(rows: &mut Rows<usize, ()>, times: &[f64]) -> Vec<usize> {
        let keys: Vec<usize> = rows.slowest(times.iter().copied().enumerate(), 3).iter().map(|row| row.0).collect();
        rows.set(keys.iter().map(|&key| (key, ())).collect());
        keys
    }

    #[test]
    fn a_row_slides_fades_and_comes_back_in_its_colour() {
        let mut rows = Rows::new();
        show(&mut rows, &[9.0, 8.0, 7.0, 1.0]);
        rows.advance(1.0);
        let colours: Vec<Colour> = rows.iter().map(|row| row.colour).collect();
        assert_eq!((&colours[..], rows.is_moving()), (&PALETTE[..3], false));
        assert_eq!(show(&mut rows, &[9.0, 9.5, 7.0, 1.0]), [0, 1, 2]);

        assert_eq!(show(&mut rows, &[9.0, 20.0, 1.0, 7.0]), [1, 0, 3]);
        rows.advance(HALF_WAY);
        let places: Vec<_> = rows.iter().map(|row| (row.line, (100.0 * row.opacity).round())).collect();
        assert_eq!(places, [(0.5, 100.0), (0.5, 100.0), (2.0, 76.0), (2.0, 24.0)]);
        rows.advance(1.0);
        assert_eq!((rows.iter().count(), rows.is_moving()), (3, false));

        show(&mut rows, &[1.0, 20.0, 30.0, 7.0]);
        assert_eq!(rows.iter().find(|row| row.key == 2).unwrap().colour, colours[2]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_row_stays_below_one_that_is_clearly_cheaper(steps in proptest::collection::vec([1.0..2f64, 1.0..2.0, 1.0..2.0, 1.0..2.0], 1..9)) {
            let mut rows = Rows::new();
            for times in steps {
                let keys = show(&mut rows, &times);
                prop_assert!(keys.windows(2).all(|pair| times[pair[1]] <= OVERTAKES * times[pair[0]]));
            }
        }
    }
}
