//! All that a run's records define, for every process: programs, scopes, counters and contexts.

use std::collections::{BTreeMap, BTreeSet};

use fips_shim::wire::limits;

use super::counters::Counters;
use super::memory::Names;
use super::programs::Programs;
use super::rows::ContextRow;
use super::scopes::Scopes;
use super::stacks::Code;

const WARNING_BYTES: usize = 1_024;

#[derive(Default)]
pub struct Catalog {
    pub programs: Programs,
    pub scopes: Scopes,
    pub counters: Counters,
    /// What the samples' stacks refer to.
    pub code: Code,
    /// What the changes to memory refer to.
    pub resources: Names,
    pub contexts: Vec<ContextRow>,
    /// The OpenGL extensions that any context has.
    pub extensions: BTreeSet<String>,
    pub attachments: BTreeMap<String, Vec<u8>>,
    pub warnings: Vec<String>,
    /// Whether a process has said why it cannot draw the overlay.
    pub has_overlay_fault: bool,
    /// Records that never arrived, so that nothing more is known of them.
    pub dropped_records: u64,
}

impl Catalog {
    pub fn warn(&mut self, text: &str) {
        let text = limits::clip(text, WARNING_BYTES);
        if self.warnings.len() < limits::WARNINGS && self.warnings.iter().all(|known| known != text) {
            self.warnings.push(text.to_owned());
        }
    }

    /// Two passes over one capture give the same sizes, and so the same indices.
    pub(super) fn sizes(&self) -> [usize; 3] {
        [self.programs.count(), self.scopes.count(), self.counters.count()]
    }
}
