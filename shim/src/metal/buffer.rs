//! A command buffer, from its first encoder to its completion.

use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use block2::RcBlock;
use objc2::runtime::ProtocolObject;
use objc2_metal::{MTLCommandBuffer, MTLCommandBufferStatus};

use super::descriptor::{self, Form};
use super::drawable;
use super::encoder::Kind;
use super::flight::Flight;
use super::objects::{Id, own, typed};
use super::recording::{BUFFERS, Buffer, Queue, Recording, group_name};
use super::swizzle::Hooks;
use crate::core::submit::pass::Interval;
use crate::core::submit::timeline::Timeline;
use crate::sink::lock;
use crate::wire::{Nanos, ScopeKey};

pub type RawBuffer = ProtocolObject<dyn MTLCommandBuffer>;

/// A method that makes an encoder, from nothing or from a descriptor.
macro_rules! encoder {
    ($selector:literal => $kind:ident) => {
        hook!($selector, |this, real| -> Id { descriptor::open(this, Kind::$kind, Form::Plain, |_| real()) })
    };
    ($selector:literal (Id) => $kind:ident) => {
        hook!($selector, |this, real, given: Id| -> Id {
            descriptor::open(this, Kind::$kind, Form::Described(given), real)
        })
    };
}

static HOOKS: Hooks = hooks![
    encoder!("renderCommandEncoderWithDescriptor:" (Id) => Render),
    encoder!("parallelRenderCommandEncoderWithDescriptor:" (Id) => ParallelRender),
    encoder!("computeCommandEncoder" => Compute),
    encoder!("computeCommandEncoderWithDescriptor:" (Id) => Compute),
    hook!("computeCommandEncoderWithDispatchType:", |this, real, dispatch: usize| -> Id {
        descriptor::open(this, Kind::Compute, Form::Dispatching(dispatch), |_| real(dispatch))
    }),
    encoder!("blitCommandEncoder" => Blit),
    encoder!("blitCommandEncoderWithDescriptor:" (Id) => Blit),
    encoder!("resourceStateCommandEncoder" => ResourceState),
    encoder!("resourceStateCommandEncoderWithDescriptor:" (Id) => ResourceState),
    encoder!("accelerationStructureCommandEncoder" => AccelerationStructure),
    encoder!("accelerationStructureCommandEncoderWithDescriptor:" (Id) => AccelerationStructure),
    hook!("pushDebugGroup:", |this, real, name: Id| {
        record(this, |buffer, recording| {
            recording.groups.push(buffer.timeline.sink, ScopeKey::ROOT, &group_name(name))
        });
        real(name)
    }),
    hook!("popDebugGroup", |this, real| {
        record(this, |_, recording| recording.groups.pop());
        real()
    }),
    hook!("encodeWaitForEvent:value:", |this, real, event: Id, value: u64| {
        record(this, |_, recording| recording.waits = true);
        real(event, value)
    }),
    hook!("presentDrawable:", |this, real, shown: Id| {
        will_present(this, shown);
        real(shown)
    }),
    hook!("presentDrawable:atTime:", |this, real, shown: Id, time: f64| {
        will_present(this, shown);
        real(shown, time)
    }),
    hook!("presentDrawable:afterMinimumDuration:", |this, real, shown: Id, time: f64| {
        will_present(this, shown);
        real(shown, time)
    }),
    hook!("commit", |this, real| {
        own(|| commit(this));
        real()
    }),
    hook!("waitUntilCompleted", |this, real| {
        let start = Nanos::now();
        real();
        let end = Nanos::now();
        own(|| Timeline::get().map(|timeline| timeline.change(|frames| frames.waited(end - start, end))));
    }),
    forget_in!(BUFFERS),
];

pub fn begin(raw: Id, queue: Arc<Queue>) {
    if let Some(timeline) = Timeline::get().filter(|_| HOOKS.cover(raw)) {
        BUFFERS.insert(raw, Arc::new(Buffer { queue, timeline, recording: Mutex::default() }));
    }
}

fn record(raw: Id, change: impl FnOnce(&Buffer, &mut Recording)) {
    own(|| BUFFERS.get(raw).map(|buffer| change(&buffer, &mut lock(&buffer.recording))));
}

fn will_present(raw: Id, shown: Id) {
    record(raw, |_, recording| recording.presents.extend(drawable::identify(shown)));
}

/// Comes before the real commit, after which Metal takes no handler.
fn commit(raw: Id) -> Option<()> {
    let buffer = BUFFERS.remove(raw)?;
    let recording = std::mem::take(&mut *lock(&buffer.recording));
    let flight = Flight::begin(buffer.queue.clone(), buffer.timeline, recording);
    let handler = RcBlock::new(move |raw: NonNull<RawBuffer>| {
        // SAFETY: Metal passes the command buffer, which lives until its handlers have run.
        let raw = unsafe { raw.as_ref() };
        own(|| {
            let succeeded = raw.status() != MTLCommandBufferStatus::Error;
            flight.land(Interval::from_seconds(raw.GPUStartTime(), raw.GPUEndTime()).filter(|_| succeeded))
        });
    });
    // SAFETY: `raw` is the receiver of `commit`, and Metal copies the block, which may run on any thread.
    unsafe { typed::<RawBuffer>(raw)?.addCompletedHandler(RcBlock::as_ptr(&handler)) };
    Some(())
}
