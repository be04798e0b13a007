//! `--tracy`: the launcher as a client of the Tracy profiler, so that nothing is added to the game.
//!
//! fips learns of frames late and in batches, and Tracy's client stamps a frame mark with the time at which it is made.
//! Only a GPU zone takes the times that it is given, so frames and hitches are such zones too, and there are no frame marks.

#[cfg(feature = "tracy")]
mod beacon;
#[cfg(feature = "tracy")]
mod client;
#[cfg(feature = "tracy")]
mod link;
#[cfg(not(feature = "tracy"))]
#[path = "absent.rs"]
mod link;
#[cfg(feature = "tracy")]
mod sockets;
#[cfg(feature = "tracy")]
mod tracks;

pub use link::Link;

use crate::ui::error::Result;

#[derive(clap::Args, Clone)]
pub struct TracyOptions {
    /// Send frames, scopes, programs and hitches to Tracy 0.14 while the program runs
    #[arg(long)]
    tracy: bool,
    /// The port that Tracy connects to; 0 takes a free one
    #[arg(long, value_name = "PORT", default_value_t = 8086, requires = "tracy")]
    tracy_port: u16,
    /// Let Tracy connect from other machines; whoever connects can read fips's memory
    #[arg(long, requires = "tracy")]
    tracy_remote: bool,
    /// Announce the run to the local network, so that Tracy lists it
    #[arg(long, requires = "tracy_remote")]
    tracy_broadcast: bool,
}

impl TracyOptions {
    /// `None` without `--tracy`. This changes the environment, so the process must have no other thread.
    pub fn start(&self, is_quiet: bool) -> Result<Option<Link>> {
        self.tracy.then(|| Link::start(self, is_quiet)).transpose()
    }
}
