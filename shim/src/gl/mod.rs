//! The OpenGL back end.
//!
//! Every hooked call is one row of [`hooks`]. A row's hook borrows the thread's [`Context`](context::Context) for the
//! length of the call, so a call that arrives meanwhile, through an overlay or a debug callback, passes straight on.
//! The context composes the parts. Each part owns its state, and never sees the context.
//!
//! Three rules keep the game from seeing any of it:
//!
//! - fips makes no call that could fail. It checks for support first, and never leaves a GL error. Counters, pictures,
//!   experiments and the overlay cannot be sure, so they keep the game's error for it and clear their own.
//! - What it shadows of the game's state is only a cache. Whenever a call might have been refused, it asks the driver.
//! - It makes no call at all between `glBegin` and `glEnd`, and none that a display list would record.

// Leaves.
mod api;
mod arguments;
mod drivers;
mod errors;
mod extras;
mod fragments;
mod surface;
mod work;

// Parts.
mod experiments;
mod frames;
mod game_queries;
mod lists;
mod memory;
mod monitors;
mod overlay;
mod pictures;
mod programs;
mod targets;
mod timing;

mod context;

// macOS has no displays to close.
#[cfg_attr(target_os = "macos", allow(dead_code))]
mod current;

pub mod hooks;
