//! Decides, once, whether each frame is loading or play, and whether fips slowed it.

use std::collections::VecDeque;

use fips_shim::wire::{Builtin, Nanos, Role};

use super::frame::{Class, Frame, is_late};

const REMEMBERED: usize = 8;
/// Loading goes on through a frame that shows signs of it, if one of this many before it was loading.
const NEAR: u32 = 3;
/// Near loading, a frame waits for this many more, which show what play is like.
const LOOKAHEAD: usize = 4;
/// Uploads that hold up a frame for less are a hitch in play.
const LONG_UPLOAD: Nanos = Nanos::from_millis(250);
const LONG_FRAME: Nanos = Nanos::from_millis(100);
const NOTICEABLE: Nanos = Nanos::from_millis(4);
/// What a span may add to a frame, at worst.
const SPAN_COST: Nanos = Nanos::from_micros(100);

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
        let mut frame =
            (is_last_chance || self.near == 0 || self.held.len() > LOOKAHEAD).then(|| self.held.pop_front())??;
        self.is_sampling |= frame.role == Role::Counted || frame.role.weight() > 1;
        let length = frame.length().unwrap_or_default();
        let before = median(self.lengths.iter().copied());
        let after = median(self.held.iter().take(LOOKAHEAD).filter_map(Frame::length)).filter(|_| self.near > 0);
        let spans = frame.partial.as_ref().map_or(0, |times| times.spans.len() as u64);
        frame.usual = before.max(after);
        frame.class = match frame.role {
            _ if self.is_loading(&frame, length, before, after) => Class::Loading,
            Role::Probe => Class::Slowed,
            Role::Timed { .. } if self.is_sampling => Class::Slowed,
            _ if spans > 2 && spans * SPAN_COST.0 > length.0 / 10 => Class::Slowed,
            _ => Class::Usual,
        };
        if frame.class == Class::Loading {
            self.near = NEAR;
        } else {
            self.near = self.near.saturating_sub(1);
            remember(&mut self.lengths, length);
        }
        Some(frame)
    }

    fn is_loading(&mut self, frame: &Frame, length: Nanos, before: Option<Nanos>, after: Option<Nanos>) -> bool {
        let uploads =
            [Builtin::TextureUpload, Builtin::MipmapGeneration].map(|class| frame.work.calls_of(class.into()));
        let uploads = uploads[0] + uploads[1];
        let has_more_uploads = uploads > 2 * self.uploads.iter().copied().min().unwrap_or(0);
        remember(&mut self.uploads, uploads);
        let has_first_use = !frame.work.first_uses.is_empty();
        let is_late = |usual: Option<Nanos>| usual.is_some_and(|usual| is_late(length, usual));
        let begins = is_late(before) && (has_first_use || has_more_uploads && length >= LONG_UPLOAD);
        let goes_on = has_first_use
            || frame.work.compile.0 >= length.0 / 4
            || has_more_uploads && (uploads >= 4 || is_late(before) || is_late(after))
            || length >= LONG_FRAME && after.is_some_and(|after| length.0 / 3 >= after.0);
        frame.is_first || begins || self.near > 0 && length >= NOTICEABLE && goes_on
    }
}
