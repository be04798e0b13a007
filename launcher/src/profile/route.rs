//! Decides, once, what each frame's length says about the game.

use fips_shim::wire::Role;

use super::frame::{Class, Frame};

#[derive(Default)]
pub struct Router {
    /// Whether frames have been left untimed. If none is, timed frames are the usual ones.
    is_sampling: bool,
}

impl Router {
    pub fn classify(&mut self, frame: &mut Frame) {
        self.is_sampling |= frame.role == Role::Counted || frame.role.weight() > 1;
        frame.class = match frame.role {
            _ if frame.is_first => Class::Loading,
            Role::Probe => Class::Slowed,
            Role::Timed { .. } if self.is_sampling => Class::Slowed,
            _ => Class::Usual,
        };
    }
}
