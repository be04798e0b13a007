//! Command queues, which lead from a device to its command buffers.

use std::ffi::CStr;

use objc2::runtime::ProtocolObject;
use objc2_metal::MTLCommandQueue;

use super::buffer;
use super::device::Device;
use super::objects::{Id, Table, own, typed};
use super::swizzle::Hooks;
use crate::sink::Sink;

/// On Apple silicon this library turns OpenGL into Metal. The GL back end already counts that work.
const GL_DRIVER: &str = "AppleMetalOpenGLRenderer";

/// The device of each queue that has been used, or `None` for one that is not measured.
static QUEUES: Table<Option<&'static Device>> = Table::new();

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

fn new_queue(queue: Id) -> Id {
    own(|| QUEUE_HOOKS.cover(queue));
    queue
}

fn new_metal_4_queue(queue: Id) -> Id {
    const WARNING: &str = "the game made a Metal 4 queue, whose work is not measured; if it can, have it use Metal 3";
    if !queue.is_null() {
        own(|| Sink::get().inspect(|sink| sink.warn(WARNING)));
    }
    queue
}

fn new_buffer(queue: Id, created: Id) -> Id {
    own(|| device_of(queue).map(|device| buffer::begin(created, device)));
    created
}

fn device_of(queue: Id) -> Option<&'static Device> {
    QUEUES.get(queue).unwrap_or_else(|| {
        // SAFETY: it is the receiver of a queue's method.
        let raw = unsafe { typed::<ProtocolObject<dyn MTLCommandQueue>>(queue) }?;
        let sink = Sink::get().filter(|_| !is_called_from(GL_DRIVER));
        let device = sink.map(|sink| Device::of(&raw.device(), sink));
        QUEUES.insert(queue, device);
        device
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
