//! The OpenGL back end.
//!
//! Every hooked call is one row of [`table`]. A row's hook borrows the thread's [`Context`](context::Context) for the
//! length of the call, so a call that arrives meanwhile, through an overlay or a debug callback, passes straight on.
//!
//! Three rules keep the game from seeing any of it:
//!
//! - fips makes no call that could fail. It checks for support first, and never reads or leaves a GL error.
//! - What it shadows of the game's state is only a cache. Whenever a call might have been refused, it asks the driver.
//! - It makes no call at all between `glBegin` and `glEnd`, and none that a display list would record.

mod api;
mod arguments;
#[cfg(any(target_os = "macos", metal_double))]
#[cfg_attr(metal_double, allow(dead_code))]
mod cgl;
mod context;
mod counters;
// macOS has no displays to close, and hooks neither `_exit` nor `execve`.
#[cfg_attr(target_os = "macos", allow(dead_code))]
mod current;
mod drivers;
mod frames;
mod game_queries;
mod hook;
mod lists;
mod plain_draws;
mod programs;
mod scopes;
mod table;
mod timing;
#[cfg(target_os = "linux")]
mod window;

#[cfg(all(preload, target_os = "linux"))]
pub use current::send_last_counts;
#[cfg(target_os = "linux")]
pub use table::find_hook;
