//! Command queues, which lead from a device to its command buffers.

use std::ffi::CStr;
use std::sync::Arc;

use objc2::msg_send;
use objc2::rc::Retained;
use objc2::runtime::{AnyObject, ProtocolObject};
use objc2_metal::MTLDevice;

use super::device::Device;
use super::objects::{Id, Table, address, own};
use super::recording::Queue;
use super::swizzle::Hooks;
use super::{buffer, drawable, feedback};
use crate::sink::Sink;

/// On Apple silicon this library turns OpenGL into Metal. The GL back end already counts that work.
const GL_DRIVER: &str = "AppleMetalOpenGLRenderer";

/// Each queue that has been used, with `None` for one that is not measured.
static QUEUES: Table<Option<Arc<Queue>>> = Table::new();

pub static DEVICE_HOOKS: Hooks = hooks![
    hook!("newCommandQueue", |this, real| -> Id { new_queue(real()) }),
    hook!("newCommandQueueWithMaxCommandBufferCount:", |this, real, count: usize| -> Id { new_queue(real(count)) }),
    hook!("newCommandQueueWithDescriptor:", |this, real, descriptor: Id| -> Id { new_queue(real(descriptor)) }),
    hook!("newMTL4CommandQueue", |this, real| -> Id { new_metal_4_queue(real()) }),
    hook!("newMTL4CommandQueueWithDescriptor:error:", |this, real, descriptor: Id, error: *mut Id| -> Id {
        new_metal_4_queue(real(descriptor, error))
    }),
];

static QUEUE_HOOKS: Hooks = hooks![
    hook!("commandBuffer", |this, real| -> Id { new_buffer(this, real()) }),
    hook!("commandBufferWithUnretainedReferences", |this, real| -> Id { new_buffer(this, real()) }),
    hook!("commandBufferWithDescriptor:", |this, real, descriptor: Id| -> Id { new_buffer(this, real(descriptor)) }),
    forget_in!(QUEUES),
];

static METAL_4_HOOKS: Hooks = hooks![
    hook!("commit:count:", |this, real, buffers: *mut Id, count: usize| {
        match watch_commit(this, count, std::ptr::null_mut()) {
            // SAFETY: this is the same commit, in the form that takes options.
            Some(options) => unsafe { msg_send![this, commit: buffers, count: count, options: &*options] },
            None => real(buffers, count),
        }
    }),
    hook!("commit:count:options:", |this, real, buffers: *mut Id, count: usize, given: Id| {
        let options = watch_commit(this, count, given);
        real(buffers, count, options.as_deref().map_or(given, address))
    }),
    hook!("signalDrawable:", |this, real, shown: Id| {
        own(|| measured(this, false).and_then(|_| drawable::signal(shown)));
        real(shown)
    }),
    forget_in!(QUEUES),
];

fn new_queue(queue: Id) -> Id {
    own(|| QUEUE_HOOKS.cover(queue));
    queue
}

fn new_metal_4_queue(queue: Id) -> Id {
    own(|| METAL_4_HOOKS.cover(queue));
    queue
}

fn new_buffer(queue: Id, created: Id) -> Id {
    own(|| measured(queue, true).map(|queue| buffer::begin(created, queue)));
    created
}

fn watch_commit(queue: Id, count: usize, given: Id) -> Option<Retained<AnyObject>> {
    own(|| feedback::commit(measured(queue, false)?, count, given)).flatten()
}

fn measured(raw: Id, takes_samples: bool) -> Option<Arc<Queue>> {
    QUEUES.get(raw).unwrap_or_else(|| {
        let queue = Sink::get().filter(|_| !is_called_from(GL_DRIVER)).map(|sink| {
            // SAFETY: it is the receiver of a queue's method, and both kinds of queue have this one.
            let device: Retained<ProtocolObject<dyn MTLDevice>> = unsafe { msg_send![raw, device] };
            let device = Device::of(&device, sink);
            device.announce(sink, takes_samples);
            Arc::new(Queue { device, progress: Default::default() })
        });
        QUEUES.insert(raw, queue.clone());
        queue
    })
}

fn is_called_from(library: &str) -> bool {
    let mut callers = [std::ptr::null_mut(); 48];
    // SAFETY: the array has room for as many entries as it is said to.
    let count = unsafe { libc::backtrace(callers.as_mut_ptr(), callers.len() as libc::c_int) };
    callers.iter().take(count as usize).any(|&caller| {
        // SAFETY: the struct is plain data, and its path is null or a C string that lives as long as the library.
        unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(caller, &mut found) != 0
                && !found.dli_fname.is_null()
                && CStr::from_ptr(found.dli_fname).to_string_lossy().contains(library)
        }
    })
}
