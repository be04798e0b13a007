//! `--pictures`: chooses the programs to take a picture of, and saves what the shim sends.
#![forbid(unsafe_code)]

mod paint;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use fips_shim::wire::parcel::Parcel;
use fips_shim::wire::pictures::Picture;
use fips_shim::wire::{Kind, ProgramId};

use super::profile::Profile;
use crate::analysis::{Frame, ProgramIndex, Recent};
use crate::report::load::picture_name;
use crate::report::make::{Attachment, changed_pixels_name};

/// A program matters if it is among this many that cost most lately, and has this part of their time.
const MAX_WANTED: usize = 20;
const MIN_SHARE: f64 = 0.005;
const ASKED_AT_ONCE: usize = 4;
/// A picture is taken again when the program costs this many times as much, as it then covers more.
const GROWTH: f64 = 2.0;
/// And this often, if it showed nothing or was cut short.
const MAX_RETRIES: u32 = 2;
const MAX_PICTURES: usize = 256;
/// A program whose target cannot be read is never answered for.
const PATIENCE: Duration = Duration::from_secs(3);
const PATIENCE_FRAMES: u64 = 8;

#[derive(Default)]
pub struct Pictures {
    recent: Recent,
    programs: BTreeMap<ProgramIndex, State>,
    /// With the time and the frame at which each was asked for.
    asked: Vec<(ProgramIndex, Instant, u64)>,
}

#[derive(Default)]
struct State {
    requests: u32,
    /// What the program cost when a picture was last asked for.
    cost: f64,
    retries: u32,
    /// Of the picture that is saved: whether it is whole, and whether it shows anything.
    quality: Option<(bool, bool)>,
}

impl Pictures {
    pub fn add_frame(&mut self, frame: &Frame) {
        self.recent.add(frame);
    }

    /// What to ask of the game's processes now.
    pub fn requests(&mut self, profile: &Profile) -> Vec<(ProgramId, u32)> {
        let (programs, frames) = (&profile.programs, profile.frames());
        self.asked.retain(|&(_, time, frame)| time.elapsed() < PATIENCE || frames < frame + PATIENCE_FRAMES);
        let costs = self.recent.costs();
        let least = MIN_SHARE * costs.iter().map(|cost| cost.1).sum::<f64>();
        let draws = |index| programs.get(index).kind == Kind::Graphics && programs.get(index).request_id.is_some();
        for (index, cost) in costs.into_iter().filter(|&(index, cost)| cost >= least && draws(index)).take(MAX_WANTED) {
            let is_known = self.programs.contains_key(&index);
            if self.asked.len() == ASKED_AT_ONCE || !is_known && self.programs.len() == MAX_PICTURES {
                break;
            }
            let state = self.programs.entry(index).or_default();
            let is_retry = state.quality != Some((true, true)) && state.retries < MAX_RETRIES;
            if self.asked.iter().all(|asked| asked.0 != index) && (cost > GROWTH * state.cost || is_retry) {
                state.retries += u32::from(cost <= GROWTH * state.cost);
                (state.requests, state.cost) = (state.requests + 1, cost);
                self.asked.push((index, Instant::now(), frames));
            }
        }
        let request =
            |&(index, ..): &(_, _, _)| Some((programs.get(index).request_id?, self.programs[&index].requests));
        self.asked.iter().filter_map(request).collect()
    }

    /// `folders` are the run's private ones, in one of which the parcel lies.
    pub fn receive(
        &mut self,
        index: ProgramIndex,
        parcel: Parcel,
        folders: &[PathBuf],
        profile: &Profile,
    ) -> Option<[Attachment; 2]> {
        let picture = folders.iter().find_map(|folder| parcel.read::<Picture>(folder));
        folders.iter().for_each(|folder| drop(fs::remove_file(parcel.path(folder))));
        self.asked.retain(|asked| asked.0 != index);
        let picture = picture.filter(paint::is_sound)?;
        let (state, quality) =
            (self.programs.entry(index).or_default(), (picture.is_whole, picture.changed_share > 0.0));
        if state.quality.is_some_and(|saved| (saved.1, saved.0) > (quality.1, quality.0)) {
            return None;
        }
        let (id, changed) = (profile.programs.id(index), picture.is_whole.then_some(100.0 * picture.changed_share));
        let attachments = [
            (picture_name(id), crate::ui::png::encode(picture.width, &paint::paint(&picture)).ok()?),
            (changed_pixels_name(id), serde_json::to_vec(&changed).ok()?),
        ];
        state.quality = Some(quality);
        Some(attachments)
    }

    /// Why there is no picture at all, if there is none.
    pub fn warning(&self, profile: &Profile) -> Option<&'static str> {
        let is_gl = profile.contexts.iter().any(|context| context.api.starts_with("gl"));
        match () {
            () if profile.frames() == 0 || self.programs.values().any(|state| state.quality.is_some()) => None,
            () if is_gl => {
                Some("no picture was taken: a program must draw in four frames, to a target that can be read")
            }
            () => Some("no picture was taken: --pictures works only for OpenGL and OpenGL ES"),
        }
    }
}
