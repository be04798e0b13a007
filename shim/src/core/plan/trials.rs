//! Lays the trials of a plan out over frames: in pairs, each in random order.

use std::collections::HashMap;
use std::sync::Arc;

use crate::wire::experiments::{Plan, Step, Trial, TrialKey};
use crate::wire::parcel::Parcel;

pub struct Schedule {
    plan: Option<(Parcel, Arc<Plan>)>,
    /// For each lane, its latest pair.
    lanes: Vec<Option<Pair>>,
    pairs_begun: HashMap<TrialKey, u32>,
    random: fastrand::Rng,
}

/// What one frame does.
#[derive(Clone)]
pub struct Turn {
    pub plan: Arc<Plan>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy)]
struct Pair {
    trial: TrialKey,
    number: u32,
    changes_first: bool,
    frames_done: u32,
}

impl Turn {
    pub fn trial(&self, key: TrialKey) -> Option<&Trial> {
        self.plan.lanes.iter().flatten().find(|trial| trial.key == key)
    }
}

impl Schedule {
    pub fn new(seed: u64) -> Self {
        Self { plan: None, lanes: Vec::new(), pairs_begun: HashMap::new(), random: fastrand::Rng::with_seed(seed) }
    }

    /// `open` is called only when another plan has come into force.
    pub fn begin_frame(&mut self, in_force: Option<Parcel>, open: impl FnOnce(Parcel) -> Option<Plan>) -> Option<Turn> {
        let parcel = in_force?;
        if self.plan.as_ref().is_none_or(|plan| plan.0 != parcel) {
            self.plan = open(parcel).map(|plan| (parcel, Arc::new(plan))).or(self.plan.take());
        }
        let plan = self.plan.as_ref()?.1.clone();
        let earlier = std::mem::take(&mut self.lanes);
        let (mut steps, order) = (Vec::new(), plan.in_step.then(|| self.random.bool()));
        for lane in &plan.lanes {
            // A pair goes on under a new plan, whichever lane its trial is now in.
            let index_of = |pair: &Pair| Some((lane.iter().position(|trial| trial.key == pair.trial)?, *pair));
            let next = match earlier.iter().flatten().find_map(index_of) {
                Some((index, pair)) if pair.frames_done < 2 * lane[index].hold => Some((&lane[index], pair)),
                last => {
                    let trial = lane.iter().cycle().nth(last.map_or(0, |last| last.0 + 1));
                    trial.map(|trial| (trial, self.pair(trial, order)))
                }
            };
            steps.extend(next.map(|(trial, pair)| Step {
                trial: trial.key,
                pair: pair.number,
                is_changed: (pair.frames_done < trial.hold) == pair.changes_first,
                is_settling: pair.frames_done % trial.hold.max(1) < trial.hold / 2,
            }));
            self.lanes.push(next.map(|(_, pair)| Pair { frames_done: pair.frames_done + 1, ..pair }));
        }
        Some(Turn { plan, steps })
    }

    fn pair(&mut self, trial: &Trial, changes_first: Option<bool>) -> Pair {
        let begun = self.pairs_begun.entry(trial.key).or_default();
        *begun += 1;
        let changes_first = changes_first.unwrap_or_else(|| self.random.bool());
        Pair { trial: trial.key, number: *begun - 1, changes_first, frames_done: 0 }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::wire::ProgramId;
    use crate::wire::experiments::Change;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn trials_take_turns_in_whole_pairs_of_either_order(trials in 1..4u32, hold in 1..6u32, seed: u64) {
            let trial = |key| Trial {
                key: TrialKey(key), program: ProgramId(1), change: Change::Repeat, is_timed: true, hold, stores: false,
                anisotropy: None,
            };
            let plan = Plan { lanes: vec![(0..trials).map(trial).collect()], ..Plan::default() };
            let mut schedule = Schedule::new(seed);
            // The same plan is posted anew in each frame.
            let step = |frame: u32| schedule.begin_frame(Some(Parcel(frame.into())), |_| Some(plan.clone())).unwrap().steps[0];
            let steps: Vec<Step> = (0..2 * hold * 64).map(step).collect();
            for (index, pair) in (0..).zip(steps.chunks(2 * hold as usize)) {
                prop_assert!(pair.iter().all(|step| (step.trial.0, step.pair) == (index % trials, index / trials)));
                let (first, second) = pair.split_at(hold as usize);
                prop_assert!(first.iter().zip(second).all(|(a, b)| a.is_changed == first[0].is_changed && b.is_changed != a.is_changed));
                prop_assert_eq!(first.iter().filter(|step| step.is_settling).count() as u32, hold / 2);
            }
            let changed_first = steps.iter().step_by(2 * hold as usize).filter(|step| step.is_changed).count();
            prop_assert!((12..=52).contains(&changed_first));
        }
    }
}
