//! Takes the place of `sites` where a return address need not be on the stack, or where code is not named.

use crate::wire::memory::Site;

#[derive(Default)]
pub struct Sites {}

impl Sites {
    pub fn current(&mut self, _depth: usize, _events: &mut Vec<u8>) -> Site {
        Site::default()
    }
}
