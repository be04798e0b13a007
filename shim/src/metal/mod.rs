//! The Metal back end.
//!
//! Metal is reached through objects, so fips [`swizzle`]s the class of each object that a factory returns, starting
//! from the device. Each file hooks one kind of object, and keeps what it knows in a table by the object's address. The
//! game's objects are never wrapped, and its descriptors are never changed.
//!
//! An encoder cuts its calls into segments with one pipeline and one scope, and takes counter samples wherever the GPU
//! allows: between segments on AMD and Intel, and only around a whole pass's stages on Apple silicon. When a command
//! buffer completes, its samples are read and handed to [`submit`](crate::core::submit). Of a Metal 4 queue,
//! only the commits and presents are followed.

#[macro_use]
mod swizzle;

mod buffer;
mod calls;
mod constants;
mod descriptor;
mod device;
mod discovery;
mod drawable;
mod encoder;
mod entry;
mod feedback;
mod flight;
mod library;
mod objects;
mod pipeline;
mod pool;
mod queue;
mod recording;
mod sets;
