//! `--tracy`: the launcher as a client of the Tracy profiler, so that nothing is added to the game.
//!
//! fips speaks the protocol itself. Tracy's own client reads and writes memory at any address that its peer names, and
//! stamps a frame with the time at which it is sent, which here is some frames late.
#![forbid(unsafe_code)]

mod beacon;
mod connection;
mod feed;
mod link;
mod listener;
mod owner;
mod protocol;
mod timeline;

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
    /// Let Tracy connect from other machines and as other users; whoever connects sees the profile
    #[arg(long, requires = "tracy")]
    tracy_remote: bool,
    /// Announce the run to the local network, so that Tracy lists it
    #[arg(long, requires = "tracy_remote")]
    tracy_broadcast: bool,
}

impl TracyOptions {
    /// `None` without `--tracy`.
    pub fn start(&self, is_quiet: bool) -> Result<Option<Link>> {
        self.tracy.then(|| Link::start(self, is_quiet)).transpose()
    }
}
