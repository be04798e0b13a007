//! The Metal back end.
//!
//! Metal is reached through objects, so [`driver`] swizzles the class of each object that a factory returns, starting
//! from the device. An encoder cuts its calls into segments with one pipeline and one scope, and takes counter samples
//! wherever the GPU allows: between segments on AMD and Intel, and only around a whole pass's stages on Apple silicon.
//! When a command buffer completes, its samples are read and [`attribute`] turns them into spans, with the buffer's
//! own start and end to check them against and to fall back on. [`frames`] decides which frame the buffer belongs to.
//!
//! Only `driver` calls Metal. The rest is plain arithmetic, and is tested on every system.

mod attribute;
mod calibration;
#[cfg(all(preload, any(target_os = "macos", metal_double)))]
mod driver;
mod frames;
mod pass;
mod schedule;
mod sets;

#[cfg(all(preload, target_os = "macos"))]
pub use driver::start;
