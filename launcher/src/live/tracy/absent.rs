//! The link in a build without the `tracy` feature, where none can be made.

use std::process::Command;

use fips_shim::wire::Nanos;

use super::TracyOptions;
use crate::analysis::{Frame, Profile};
use crate::ui::error::{Error, Result};

pub enum Link {}

impl Link {
    pub(super) fn start(_: &TracyOptions, _: bool) -> Result<Self> {
        let hint = "install a C++ compiler, and build fips with its default features or with `--features tracy`";
        Err(Error::new("this fips was built without Tracy's client, which --tracy needs", hint))
    }

    pub fn prepare(&mut self, _: &mut Command, _: Nanos) {}

    pub fn add_frame(&mut self, _: &Frame, _: &Profile) {}

    pub fn tick(&mut self, _: &Profile) {}

    pub fn finish(self, _: &Profile) {}
}
