//! What a fix does to the picture: whether it keeps its promise, and the pictures for the page.

use fips_shim::wire::experiments::Difference;

use super::batch::Job;
use crate::analysis::optimized::Sight;
use crate::experiment::likeness::{Flip, Worst};
use crate::ui::png::encode;

/// FLIP gives about this mean to a picture that is two steps in 255 too bright all over. The second figure keeps a small
/// part from being plainly wrong.
const HARD_TO_SEE: Flip = Flip { mean: 0.05, high: 0.25 };
/// Beyond this mean it is another picture, and no fix.
const WORST_MEAN: f64 = 0.15;

/// Over all the programs that it reaches.
#[derive(Clone)]
pub struct Look {
    pub frames: u64,
    pub difference: Difference,
    pub flip: Flip,
    /// Whether all of them draw straight to the screen. What later passes make of any other image is not known.
    pub is_screen: bool,
    /// PNG files of the worst frame: before, after and FLIP's error.
    pub pictures: Option<[Vec<u8>; 3]>,
}

impl Look {
    /// `None` if no pixel was compared.
    pub fn of<'a>(jobs: impl Iterator<Item = &'a Job>) -> Option<Self> {
        let verdicts = Vec::from_iter(jobs.filter_map(|job| job.pairs.judge.verdict()));
        let mut look = Self {
            frames: verdicts.iter().map(|verdict| verdict.0.frames).max()?,
            difference: Difference::default(),
            flip: Flip { mean: 0.0, high: 0.0 },
            is_screen: true,
            pictures: None,
        };
        let mut shown = None;
        for (likeness, worst) in &verdicts {
            look.difference.add(likeness.difference);
            // A difference whose picture was lost is taken for the worst.
            let unknown = f64::from(likeness.difference.changed > 0);
            let flip = likeness.flip.unwrap_or(Flip { mean: unknown, high: unknown });
            shown = worst.as_ref().filter(|_| flip.mean > look.flip.mean).or(shown);
            look.flip = Flip { mean: look.flip.mean.max(flip.mean), high: look.flip.high.max(flip.high) };
            look.is_screen &= worst.as_ref().is_some_and(|worst| worst.pictures.is_screen);
        }
        look.pictures = shown.filter(|_| look.sight() != Some(Sight::Same)).and_then(pictures);
        Some(look)
    }

    /// `None` for a picture that is plainly another.
    pub fn sight(&self) -> Option<Sight> {
        match self.flip {
            _ if self.difference.changed == 0 => Some(Sight::Same),
            Flip { mean, high } if mean <= HARD_TO_SEE.mean && high <= HARD_TO_SEE.high => Some(Sight::HardToSee),
            Flip { mean, .. } => (mean <= WORST_MEAN).then_some(Sight::Visible),
        }
    }
}

fn pictures(Worst { pictures, errors }: &Worst) -> Option<[Vec<u8>; 3]> {
    // From black through red and yellow to white.
    let heat = |error: &f32| [0.0, 1.0, 2.0].map(|start| (255.0 * (4.0 * error - start)) as u8);
    let [before, after, errors] = [&pictures.sides[0], &pictures.sides[1], &Vec::from_iter(errors.iter().map(heat))]
        .map(|pixels| encode(pictures.width as u32, pixels).ok());
    Some([before?, after?, errors?])
}
