//! The groups of resources, and the calls, that a capture has defined. Any of them may be missing, or wrong.

use std::collections::HashMap;

use fips_shim::wire::limits::{LABEL_BYTES, clip};

use super::rows::MemoryRow;
use crate::capture::memory::{Definitions, Group, MAX_GROUPS, MAX_SITES};
use crate::capture::stacks::{Name, PATH_BYTES};

#[derive(Default)]
pub struct Names {
    groups: HashMap<u32, Group>,
    sites: HashMap<u32, Name>,
}

impl Names {
    pub fn define(&mut self, new: Definitions) {
        self.groups.extend(new.groups.into_iter().filter(|(id, _)| *id < MAX_GROUPS));
        self.sites.extend(new.sites.into_iter().filter(|(id, _)| *id < MAX_SITES));
    }

    /// With no figures yet, and with the id of its call if that has no name so far.
    pub(super) fn row(&self, group: u32) -> Option<(MemoryRow, u32)> {
        let (group, short) = (self.groups.get(&group)?, |text: &str| clip(text, LABEL_BYTES).to_owned());
        let site = self.sites.get(&group.site);
        let row = MemoryRow {
            kind: group.kind.name().to_owned(),
            label: short(&group.label),
            format: short(&group.format),
            size: short(&group.size),
            function: site.map(|site| short(&site.function)).unwrap_or_default(),
            count: 0,
            bytes: 0,
            peak_bytes: 0,
            growth_bytes_per_frame: None,
            file: site.map(|site| clip(&site.file, PATH_BYTES).to_owned()).unwrap_or_default(),
            line: site.map(|site| site.line).filter(|&line| line > 0),
            held: group.is_held.into(),
            upload_bytes_per_frame: None,
            made_per_frame: None,
            deleted_per_frame: None,
        };
        Some((row, if site.is_some() { 0 } else { group.site }))
    }
}
