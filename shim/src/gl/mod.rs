//! The OpenGL back end.
//!
//! Every hooked call is one row of [`hooks`]. A row's hook borrows the thread's [`Context`](context::Context) for the
//! length of the call, so a call that arrives meanwhile, through an overlay or a debug callback, passes straight on.
//! The context composes the parts. Each part owns its state, and never sees the context.
//!
//! Three rules keep the game from seeing any of it:
//!
//! - fips makes no call that could fail. It checks for support first, and never reads or leaves a GL error.
//! - What it shadows of the game's state is only a cache. Whenever a call might have been refused, it asks the driver.
//! - It makes no call at all between `glBegin` and `glEnd`, and none that a display list would record.

// Leaves.
mod api;
mod arguments;
mod drivers;
mod work;

// Parts.
mod frames;
mod game_queries;
mod lists;
mod monitors;
mod programs;
mod targets;
mod timing;

mod context;

// macOS has no displays to close.
#[cfg_attr(target_os = "macos", allow(dead_code))]
mod current;

pub mod hooks;
