//! Commits to a Metal 4 queue, whose feedback gives one start and end for all the command buffers in it.
//!
//! Its classes are missing before macOS 26, so they are found by name, and nothing links to them.

use std::sync::Arc;

use block2::RcBlock;
use objc2::msg_send;
use objc2::rc::Retained;
use objc2::runtime::{AnyClass, AnyObject};

use super::flight::Flight;
use super::objects::{Id, own};
use super::recording::{Queue, Recording, Sampling};
use crate::core::submit::pass::{Interval, Segment};
use crate::core::submit::timeline::Timeline;
use crate::wire::{Builtin, ScopeKey};

const WARNING: &str = "the game uses a Metal 4 queue, of which fips measures only frames and their GPU time, not \
    pipelines, passes, stages or counters. That time is in the row \"unattributed\", whose calls are command buffers, and \
    may include waiting. For times per pipeline, have the game use Metal 3 queues";

/// Records a commit of `count` buffers, and returns the options to make it with. `given` are the game's, or nil.
///
/// A commit takes the handlers out of its options, so a game that uses its own again does not keep this one.
pub fn commit(queue: Arc<Queue>, count: usize, given: Id) -> Option<Retained<AnyObject>> {
    let (timeline, calls) = (Timeline::get()?, u32::try_from(count).ok().filter(|&calls| calls > 0)?);
    // SAFETY: the game passed nil or live options, and `new` is NSObject's method.
    let options: Retained<AnyObject> =
        unsafe { Retained::retain(given).or_else(|| msg_send![AnyClass::get(c"MTL4CommitOptions")?, new])? };
    timeline.sink.warn(WARNING);
    let call = timeline.sink.call("commit:count:");
    let segment = Segment { program: Builtin::Unattributed.into(), scope: ScopeKey::ROOT, calls, call };
    let recording = Recording { passes: vec![(vec![segment], Sampling::Unsupported)], ..Recording::default() };
    let flight = Flight::begin(queue, timeline, recording);
    // It runs on a dispatch queue that the game may choose, and so may come late.
    let handler = RcBlock::new(move |feedback: Id| _ = own(|| flight.land(interval_of(feedback))));
    // SAFETY: this is the options' method, which copies the block.
    let () = unsafe { msg_send![&options, addFeedbackHandler: RcBlock::as_ptr(&handler)] };
    Some(options)
}

fn interval_of(feedback: Id) -> Option<Interval> {
    // SAFETY: Metal has just passed this MTL4CommitFeedback, and these are its methods.
    let (error, start, end): (Id, f64, f64) =
        unsafe { (msg_send![feedback, error], msg_send![feedback, GPUStartTime], msg_send![feedback, GPUEndTime]) };
    Interval::from_seconds(start, end).filter(|_| error.is_null())
}
