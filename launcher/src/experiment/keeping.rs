//! Works out from a few frames' reads and writes which programs have results that outlive their frame.

use std::collections::{BTreeMap, BTreeSet};

use fips_shim::wire::experiments::{Access, Resource};

use crate::analysis::ProgramIndex;

const CARRIED: &str = "the game reads its results in a later frame";
const FEEDS_BACK: &str = "it reads what an earlier frame drew, and may pass that on to a later one";
const ADDS_UP: &str = "it adds to a target that the game does not clear";
const NOT_REDRAWN: &str = "it does not draw to the same target in every frame, so the game may keep that";

#[derive(Default)]
pub struct Survey {
    frames: Vec<Vec<(ProgramIndex, Access)>>,
}

impl Survey {
    pub fn add(&mut self, accesses: &[(ProgramIndex, Access)]) {
        self.frames.push(accesses.to_vec());
    }

    pub fn frames(&self) -> usize {
        self.frames.len()
    }

    /// The targets that are drawn anew in every frame, for a program that may be changed; or else why it may not.
    pub fn targets(&self, program: ProgramIndex) -> Result<Vec<Vec<Resource>>, &'static str> {
        let offscreen = |access: &Access| {
            Vec::from_iter(
                access.target.iter().chain(&access.depth).copied().filter(|&image| image != Resource::Window),
            )
        };
        let drawn: BTreeSet<Resource> =
            self.frames.iter().flatten().flat_map(|(_, access)| offscreen(access)).collect();
        let (mut carried, mut written_by_it) = (BTreeSet::new(), BTreeSet::new());
        let (mut frames_with, mut fault) = (BTreeMap::<&Vec<Resource>, usize>::new(), None);
        for frame in &self.frames {
            // What this frame has written so far, and what it has written with no regard to what was there.
            let (mut written, mut fresh, mut targets) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
            for (index, access) in frame {
                let old = Vec::from_iter(
                    access.reads.iter().filter(|image| drawn.contains(*image) && !written.contains(*image)),
                );
                let images = offscreen(access);
                // Only a clear or a blit replaces depth. A draw tests against it.
                let is_operation = index.as_usize() < fips_shim::wire::Builtin::ALL.len() && !is_fixed_function(*index);
                let replaced =
                    images.iter().filter(|&&image| is_operation || !access.blends && Some(image) != access.depth);
                fresh.extend(replaced.copied());
                if *index == program {
                    fault = fault.or((!old.is_empty() && !images.is_empty()).then_some(FEEDS_BACK));
                    fault = fault.or(images.iter().any(|image| !fresh.contains(image)).then_some(ADDS_UP));
                    written_by_it.extend(images.iter().copied());
                    targets.insert(&access.target);
                }
                carried.extend(old.into_iter().copied());
                written.extend(images);
            }
            targets.into_iter().for_each(|target| *frames_with.entry(target).or_default() += 1);
        }
        // A window is shown and then drawn anew, however rarely the program has a part in that.
        let is_steady =
            |(target, frames): &(&Vec<Resource>, usize)| *frames == self.frames.len() || **target == [Resource::Window];
        let steady: Vec<_> = frames_with.into_iter().filter(is_steady).map(|(target, _)| target.clone()).collect();
        match fault {
            _ if steady.is_empty() => Err(NOT_REDRAWN),
            _ if !carried.is_disjoint(&written_by_it) => Err(CARRIED),
            Some(fault) => Err(fault),
            None => Ok(steady),
        }
    }
}

fn is_fixed_function(index: ProgramIndex) -> bool {
    index == fips_shim::wire::Builtin::FixedFunction.into()
}

#[cfg(test)]
mod tests {
    use fips_shim::wire::{Builtin, ProgramKey};

    use super::*;

    const CLEAR: Builtin = Builtin::Clear;
    const IT: Builtin = Builtin::FixedFunction;
    const OTHER: Builtin = Builtin::Blit;

    /// Each call is its program, the texture that it reads, the one that it draws to, and whether it blends. 0 is the window.
    fn verdict(frames: &[&[(Builtin, u32, u32, bool)]]) -> Result<usize, &'static str> {
        let image = |name| if name == 0 { Resource::Window } else { Resource::Texture(name) };
        let access = |&(program, reads, target, blends): &(Builtin, u32, u32, bool)| {
            let (reads, target) = (vec![Resource::Texture(reads)], vec![image(target)]);
            (program.into(), Access { program: ProgramKey(0), reads, target, depth: None, blends })
        };
        let frames = frames.iter().map(|frame| frame.iter().map(access).collect()).collect();
        Survey { frames }.targets(IT.into()).map(|targets| targets.len())
    }

    #[test]
    fn a_target_that_is_drawn_anew_and_used_in_the_same_frame_may_be_changed() {
        let frame = [(CLEAR, 9, 1, false), (IT, 9, 1, true), (IT, 1, 2, false), (OTHER, 2, 1, false), (IT, 1, 0, true)];
        assert_eq!(verdict(&[&frame, &frame]), Ok(3));
    }

    #[test]
    fn results_that_outlive_their_frame_are_found() {
        let twice = |frame: &[_]| verdict(&[frame, frame]);
        assert_eq!(twice(&[(OTHER, 1, 0, false), (IT, 9, 1, false)]), Err(CARRIED));
        assert_eq!(twice(&[(IT, 1, 2, false), (OTHER, 2, 1, false)]), Err(FEEDS_BACK));
        assert_eq!(twice(&[(IT, 9, 1, true), (OTHER, 1, 0, false)]), Err(ADDS_UP));
        assert_eq!(verdict(&[&[(IT, 9, 1, false), (OTHER, 1, 0, false)], &[(OTHER, 1, 0, false)]]), Err(NOT_REDRAWN));
    }
}
