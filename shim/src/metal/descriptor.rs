//! Opens an encoder. Where only whole passes can be sampled, it is made from a copy of the game's descriptor that
//! names a sample buffer.

use std::sync::Arc;

use objc2::rc::Retained;
use objc2::runtime::AnyObject;
use objc2::{Message, msg_send};
use objc2_foundation::NSCopying;
use objc2_metal::*;

use super::calls;
use super::encoder::{self, Kind, RenderTarget};
use super::objects::{Id, address, own, typed};
use super::pool::{Lease, Pool};
use super::recording::{BUFFERS, Buffer, Sampling};
use crate::core::scopes::PassTarget;
use crate::wire::Loss;

/// What the game made an encoder from.
#[derive(Clone, Copy)]
pub enum Form {
    Plain,
    Dispatching(usize),
    Described(Id),
}

struct EncoderSetup {
    buffer: Arc<Buffer>,
    sampling: Sampling,
    /// To be used in place of the game's.
    descriptor: Option<Retained<AnyObject>>,
}

/// `real` is the game's method. It takes a descriptor only if `form` has one.
pub fn open(raw: Id, kind: Kind, form: Form, real: impl FnOnce(Id) -> Id) -> Id {
    let given = if let Form::Described(given) = form { given } else { std::ptr::null_mut() };
    let Some(setup) = own(|| Some(setup(BUFFERS.get(raw)?, kind, form))).flatten() else { return real(given) };
    let opened = match (setup.descriptor.as_deref(), form) {
        (None, _) => real(given),
        (Some(ours), Form::Described(_)) => real(address(ours)),
        // SAFETY: `raw` is a command buffer, and `setup` made a descriptor for this kind of encoder.
        (Some(ours), _) => unsafe { open_described(raw, kind, ours) },
    };
    own(|| {
        let is_render = matches!(kind, Kind::Render | Kind::ParallelRender);
        // SAFETY: the game passed it as the descriptor of a render pass.
        let target = is_render.then(|| unsafe { typed(given) }).flatten().map(target_of);
        encoder::begin(opened, kind, calls::hooks_of(kind), setup.buffer, setup.sampling, target.unwrap_or_default());
    });
    opened
}

/// The result stays in the game's autorelease pool, like that of the plain form.
unsafe fn open_described(raw: Id, kind: Kind, descriptor: &AnyObject) -> Id {
    // SAFETY: the caller's promise. Each of these methods is as old as its descriptor's class.
    unsafe {
        match kind {
            Kind::Compute => msg_send![raw, computeCommandEncoderWithDescriptor: descriptor],
            Kind::Blit => msg_send![raw, blitCommandEncoderWithDescriptor: descriptor],
            Kind::ResourceState => msg_send![raw, resourceStateCommandEncoderWithDescriptor: descriptor],
            Kind::AccelerationStructure => {
                msg_send![raw, accelerationStructureCommandEncoderWithDescriptor: descriptor]
            }
            Kind::Render => msg_send![raw, renderCommandEncoderWithDescriptor: descriptor],
            Kind::ParallelRender => msg_send![raw, parallelRenderCommandEncoderWithDescriptor: descriptor],
        }
    }
}

fn setup(buffer: Arc<Buffer>, kind: Kind, form: Form) -> EncoderSetup {
    let device = buffer.queue.device;
    let (sampling, descriptor) = match &device.timestamps {
        _ if !buffer.timeline.is_sampling() => (Sampling::Off, None),
        Some(pool) if kind.is_sampled_inside(device.points) => (Sampling::edges(pool, &device.counters), None),
        Some(pool) if device.points.stage && has_descriptor(kind) => match attach(pool, kind, form) {
            Ok((lease, descriptor)) => (Sampling::Whole(lease), Some(descriptor)),
            Err(reason) => (Sampling::Missed(reason), None),
        },
        _ => (Sampling::Unsupported, None),
    };
    EncoderSetup { buffer, sampling, descriptor }
}

/// This class came with macOS 13; the others are older than the oldest system that fips runs on.
fn has_descriptor(kind: Kind) -> bool {
    kind != Kind::AccelerationStructure
        || objc2::runtime::AnyClass::get(c"MTLAccelerationStructurePassDescriptor").is_some()
}

/// Only the first attachment is used, because Metal does not promise that there is a second.
fn attach(pool: &'static Pool, kind: Kind, form: Form) -> Result<(Lease, Retained<AnyObject>), Loss> {
    let mut lease = pool.lease();
    macro_rules! attached {
        ($descriptor:expr, $($set_index:ident),*) => {{
            let descriptor = $descriptor;
            // SAFETY: there is always a first attachment.
            let attachment = unsafe { descriptor.sampleBufferAttachments().objectAtIndexedSubscript(0) };
            if attachment.sampleBuffer().is_some() {
                return Err(Loss::GameOwnsTimer);
            }
            let (samples, first) = lease.take([$(stringify!($set_index)),*].len()).ok_or(Loss::PoolFull)?;
            attachment.setSampleBuffer(Some(samples));
            let mut indices = first..;
            // SAFETY: the lease holds one index of this sample buffer for each setter.
            unsafe { $(attachment.$set_index(indices.next().unwrap_or(MTLCounterDontSample));)* }
            descriptor.into_super().into_super()
        }};
    }
    macro_rules! around_encoder {
        ($descriptor:expr) => {
            attached!($descriptor, setStartOfEncoderSampleIndex, setEndOfEncoderSampleIndex)
        };
    }
    let descriptor = match kind {
        Kind::Render | Kind::ParallelRender => attached!(
            copy_of(form, MTLRenderPassDescriptor::new)?,
            setStartOfVertexSampleIndex,
            setEndOfVertexSampleIndex,
            setStartOfFragmentSampleIndex,
            setEndOfFragmentSampleIndex
        ),
        Kind::Compute => {
            let descriptor = copy_of(form, MTLComputePassDescriptor::new)?;
            if let Form::Dispatching(dispatch) = form {
                descriptor.setDispatchType(MTLDispatchType(dispatch));
            }
            around_encoder!(descriptor)
        }
        Kind::Blit => around_encoder!(copy_of(form, MTLBlitPassDescriptor::new)?),
        Kind::ResourceState => around_encoder!(copy_of(form, MTLResourceStatePassDescriptor::new)?),
        Kind::AccelerationStructure => around_encoder!(copy_of(form, MTLAccelerationStructurePassDescriptor::new)?),
    };
    Ok((lease, descriptor))
}

/// A nil descriptor is the game's mistake, and reaches Metal as it is.
fn copy_of<T>(form: Form, new: fn() -> Retained<T>) -> Result<Retained<T>, Loss>
where
    T: Message + NSCopying + objc2_foundation::CopyingHelper<Result = T>,
{
    match form {
        // SAFETY: the game passed it to the method that takes a `T`.
        Form::Described(given) => unsafe { typed::<T>(given) }.map(NSCopying::copy).ok_or(Loss::Impossible),
        Form::Plain | Form::Dispatching(_) => Ok(new()),
    }
}

fn target_of(pass: &MTLRenderPassDescriptor) -> RenderTarget {
    // SAFETY: there is always a first colour attachment.
    let color = unsafe { pass.colorAttachments().objectAtIndexedSubscript(0) };
    let depth = pass.depthAttachment();
    let attachments: [(_, &MTLRenderPassAttachmentDescriptor); 2] = [(false, &color), (true, &depth)];
    let mut target = RenderTarget::default();
    for (is_depth, attachment) in attachments {
        if let Some(texture) = attachment.texture() {
            target.clears |= attachment.loadAction() == MTLLoadAction::Clear;
            target.shape = target
                .shape
                .or(Some(PassTarget::FirstAttachment { is_depth, size: [texture.width(), texture.height()] }));
        }
    }
    target.textures = [color.texture(), color.resolveTexture()].map(|texture| Some(address(&*texture?).addr()));
    target
}
