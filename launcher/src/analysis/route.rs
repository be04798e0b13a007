//! Decides, once, whether each frame is loading or play, and whether fips slowed it.

use std::collections::VecDeque;

use fips_shim::wire::{Builtin, Loss, Nanos, Role};

use super::frame::{Class, Frame, MIN_LOSS, is_late};

const REMEMBERED: usize = 8;
/// Loading goes on through a frame that shows signs of it, if one of this many before it was loading.
const NEAR: u32 = 3;
/// Near loading, a frame waits for this many more, which show what play is like.
const LOOKAHEAD: usize = 4;
/// Uploads that hold up a frame for less are a hitch in play.
const LONG_UPLOAD: Nanos = Nanos::from_millis(250);
const MAX_UPLOADING: Nanos = Nanos::from_millis(10_000);
const LONG_FRAME: Nanos = Nanos::from_millis(100);
/// What a span may add to a frame, at worst.
const SPAN_COST: Nanos = Nanos::from_micros(100);
/// A game whose queue a timed frame has emptied gets that wait back within this many frames.
const REFILL: u32 = 3;

#[derive(Default)]
pub struct Router {
    /// Whether frames have been left untimed. If none is, timed frames are the usual ones.
    is_sampling: bool,
    held: VecDeque<Frame>,
    /// The lengths of the latest frames of play, and the texture uploads in the latest frames of any kind.
    lengths: VecDeque<Nanos>,
    uploads: VecDeque<u64>,
    /// For how many more frames loading is near.
    near: u32,
    /// For how many more frames the game may be filling its queue again.
    refilling: u32,
    /// The end of the last frame that was loading by more than its uploads.
    last_sure: Nanos,
}

fn remember<T>(latest: &mut VecDeque<T>, value: T) {
    latest.truncate(REMEMBERED - 1);
    latest.push_front(value);
}

fn median(lengths: impl Iterator<Item = Nanos>) -> Option<Nanos> {
    let (mut sorted, mut count) = ([Nanos::ZERO; REMEMBERED], 0);
    lengths.take(REMEMBERED).for_each(|length| (sorted[count], count) = (length, count + 1));
    sorted[..count].sort_unstable();
    Some(sorted[count.checked_sub(1)? / 2])
}

impl Router {
    pub fn push(&mut self, frame: Frame) {
        self.held.push_back(frame);
    }

    /// The next frame, with its class. Unless `is_last_chance`, it may wait for later ones.
    pub fn pop(&mut self, is_last_chance: bool) -> Option<Frame> {
        let is_plain = self.near == 0 && !prepares_shaders(self.held.front()?);
        let mut frame =
            (is_last_chance || is_plain || self.held.len() > LOOKAHEAD).then(|| self.held.pop_front())??;
        if frame.aside.is_some() {
            return Some(Frame { class: Class::Slowed, ..frame });
        }
        self.is_sampling |= matches!(frame.role, Role::Counted | Role::Trailing) || frame.role.weight() > 1;
        let length = frame.length().unwrap_or_default();
        let before = median(self.lengths.iter().copied());
        let after = median(self.held.iter().take(LOOKAHEAD).filter_map(Frame::length)).filter(|_| self.near > 0);
        let spans = frame.partial.as_ref().map_or(0, |times| times.spans.len() as u64);
        frame.usual = before.max(after);
        frame.class = match frame.role {
            _ if self.is_loading(&frame, length, before, after) => Class::Loading,
            // Nothing is drawn until the game has made a new context.
            _ if frame.work.losses.contains_key(&Loss::ContextLost) => Class::Loading,
            Role::Probe | Role::Counters | Role::Trailing => Class::Slowed,
            Role::Timed { .. } if self.is_sampling => Class::Slowed,
            Role::Counted if self.refilling > 0 => Class::Slowed,
            _ if spans > 2 && spans * SPAN_COST.0 > length.0 / 10 => Class::Slowed,
            _ => Class::Usual,
        };
        let has_drained = frame.role.is_timed() && before.is_some_and(|usual| frame.backlog.0 > usual.0 / 4);
        self.refilling = if has_drained { REFILL } else { self.refilling.saturating_sub(1) };
        if frame.class == Class::Loading {
            self.near = NEAR;
        } else {
            self.near = self.near.saturating_sub(1);
            remember(&mut self.lengths, length);
        }
        Some(frame)
    }

    fn is_loading(&mut self, frame: &Frame, length: Nanos, before: Option<Nanos>, after: Option<Nanos>) -> bool {
        let usual_uploads = self.uploads.iter().copied().min().unwrap_or(0);
        remember(&mut self.uploads, uploads(frame));
        let is_late = |frame: &Frame, usual: Option<Nanos>| {
            frame.length().zip(usual).is_some_and(|(length, usual)| is_late(length, usual))
        };
        let has_more_uploads = |frame: &Frame| uploads(frame) > 2 * usual_uploads;
        let has_first_use = !frame.work.first_uses.is_empty();
        let begins = frame.is_first
            || is_late(frame, before) && (has_first_use || has_more_uploads(frame) && length >= LONG_UPLOAD);
        // Shaders may be compiled a few frames before they are used. If they are not, that is a hitch.
        let is_used_soon =
            !has_first_use && self.held.iter().take(NEAR as usize).any(|next| !next.work.first_uses.is_empty());
        if begins || (self.near > 0 || is_used_soon) && prepares_shaders(frame) {
            self.last_sure = frame.start + length;
            return true;
        }
        // Some games upload all through their play.
        let is_recent = frame.start - self.last_sure < MAX_UPLOADING;
        let shows_loading = |frame: &Frame| {
            let is_upload =
                has_more_uploads(frame) && (uploads(frame) >= 4 || is_late(frame, before) || is_late(frame, after));
            prepares_shaders(frame) || is_recent && is_upload && frame.length() >= Some(MIN_LOSS)
        };
        let is_far_slower = length >= LONG_FRAME && after.is_some_and(|after| length.0 / 3 >= after.0);
        // A loading screen has frames in which little happens.
        let more_follows = self.held.iter().take(NEAR as usize).any(|next| !next.is_first && shows_loading(next));
        self.near > 0 && (shows_loading(frame) || is_far_slower || self.near == NEAR && more_follows)
    }
}

fn uploads(frame: &Frame) -> u64 {
    [Builtin::TextureUpload, Builtin::MipmapGeneration].map(|class| frame.work.calls_of(class.into())).iter().sum()
}

fn prepares_shaders(frame: &Frame) -> bool {
    let length = frame.length().filter(|&length| length >= MIN_LOSS);
    length.is_some_and(|length| !frame.work.first_uses.is_empty() || frame.work.compile.0 >= length.0 / 4)
}
