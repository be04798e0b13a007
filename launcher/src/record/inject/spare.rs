//! Rings for processes that cannot make their own, having given up their user, their descriptors or their view of the
//! files. Each process maps the spare when it starts. Once one has claimed it, it becomes an ordinary ring.
#![forbid(unsafe_code)]

use std::fs;
use std::path::{Path, PathBuf};

use fips_shim::wire::ring::Writer;
use fips_shim::wire::settings::{SPARE_RING, ring_name};

use super::child::Child;
use super::process::Process;

const BYTES: usize = 2 << 20;

pub struct Spares {
    path: PathBuf,
    on_offer: Option<Writer>,
    /// A writer's lock is what marks a ring as alive, so it is held for as long as the claimant runs.
    claimed: Vec<(Writer, Vec<Process>)>,
}

impl Spares {
    pub fn new(folder: &Path) -> Self {
        let path = folder.join(SPARE_RING);
        Self { on_offer: Writer::create(&path, BYTES).ok(), path, claimed: Vec::new() }
    }

    pub fn tend(&mut self, child: &Child) {
        if let Some(pid) = self.on_offer.as_ref().and_then(Writer::claimant) {
            let _ = fs::rename(&self.path, self.path.with_file_name(ring_name(pid)));
            let ring = std::mem::replace(&mut self.on_offer, Writer::create(&self.path, BYTES).ok());
            self.claimed.extend(ring.map(|ring| (ring, child.renderers(&[pid]))));
        }
        self.claimed.retain(|(_, processes)| processes.iter().any(|process| process.is_running()));
    }
}
