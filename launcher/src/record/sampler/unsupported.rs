//! Where fips cannot sample. A hitch still says whether its thread ran or waited.

use crate::capture::Entry;
use crate::capture::stacks::{Definitions, Way};
use crate::record::inject::Child;
use crate::record::rings::Rings;

pub struct Sampler;

impl Sampler {
    pub fn start(_origin: fips_shim::wire::Nanos) -> Option<Self> {
        Some(Self)
    }

    pub fn follow(&mut self, _rings: &Rings, _child: &Child, _is_paused: bool) {}

    pub fn drain(&mut self, _take: &mut dyn FnMut(Entry)) {}

    pub fn finish(self, take: &mut dyn FnMut(Entry)) {
        take(Entry::Definitions(Definitions { way: Some(Way::Unsupported), ..Definitions::default() }));
    }
}
