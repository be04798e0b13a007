//! What is known of a command buffer until it is committed.

use std::sync::{Arc, Mutex};

use objc2_foundation::NSString;

use super::device::Device;
use super::objects::{Id, Table, text, typed};
use super::pool::{Lease, Pool};
use crate::core::scopes::ScopeStack;
use crate::core::submit::encoders::samples::QueueProgress;
use crate::core::submit::encoders::samples::{Samples, SetSamples};
use crate::core::submit::frames::drawables::DrawableId;
use crate::core::submit::pass::Segment;
use crate::core::submit::timeline::Timeline;
use crate::wire::Loss;

/// A queue that is measured.
pub struct Queue {
    pub device: &'static Device,
    pub progress: QueueProgress,
}

pub struct Buffer {
    pub queue: Arc<Queue>,
    pub timeline: &'static Timeline,
    /// The children of a parallel encoder add to it from several threads.
    pub recording: Mutex<Recording>,
}

#[derive(Default)]
pub struct Recording {
    pub passes: Vec<(Vec<Segment>, Sampling)>,
    /// What the children of the open parallel encoder drew, where only the whole pass can be timed.
    pub shared_segments: Vec<Segment>,
    pub groups: ScopeStack,
    /// The textures that it draws into.
    pub targets: Vec<usize>,
    pub presents: Vec<DrawableId>,
    pub waits: bool,
}

/// Those that are not yet committed.
pub static BUFFERS: Table<Arc<Buffer>> = Table::new();

/// [`Samples`] before the GPU has taken them.
pub enum Sampling {
    /// No timed frame was near.
    Off,
    Unsupported,
    Missed(Loss),
    Whole(Lease),
    /// The timestamps come first.
    Edges(Vec<Lease>),
}

impl Sampling {
    pub fn edges(timestamps: &'static Pool, counters: &'static [Pool]) -> Self {
        Self::Edges([timestamps].into_iter().chain(counters).map(Pool::lease).collect())
    }

    pub fn resolve(self) -> Samples {
        match self {
            Self::Off | Self::Unsupported => Samples::Unsupported,
            Self::Missed(reason) => Samples::Missed(reason),
            Self::Whole(lease) => Samples::Whole(lease.resolve()),
            Self::Edges(leases) => {
                let mut sets = leases
                    .into_iter()
                    .map(|lease| SetSamples { set: lease.pool.set.layout(), values: lease.resolve() });
                Samples::Edges {
                    ticks: sets.next().map(|first| first.values).unwrap_or_default(),
                    sets: sets.collect(),
                }
            }
        }
    }
}

/// `name` is what the game passed to `pushDebugGroup:`.
pub fn group_name(name: Id) -> String {
    // SAFETY: that method takes a string.
    unsafe { typed::<NSString>(name) }.map(text).unwrap_or_default()
}
