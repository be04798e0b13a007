//! What a capture holds of the game's GPU memory: groups of resources that are alike, and how each frame changed them.

use serde::{Deserialize, Serialize};

use super::stacks::Name;

/// In one run. They bound what a reader holds, too.
pub const MAX_GROUPS: u32 = 1 << 16;
pub const MAX_SITES: u32 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Texture,
    Buffer,
    Renderbuffer,
    Image,
    /// Its bytes are those that nothing is bound to.
    Allocation,
    Device,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub kind: Kind,
    /// These three are empty where they are not known, or not the same for all.
    pub label: String,
    pub format: String,
    pub size: String,
    /// The call that made them, or 0.
    pub site: u32,
    /// Whether the game has deleted them, and something that they are attached to keeps them.
    pub is_held: bool,
}

/// Each under its id. The last name of a site holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definitions {
    pub groups: Vec<(u32, Group)>,
    pub sites: Vec<(u32, Name)>,
}

/// What a group holds at the end of a frame, and what happened to it in that frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Level {
    pub group: u32,
    pub count: u64,
    pub bytes: u64,
    pub uploaded: u64,
    pub made: u64,
    pub deleted: u64,
}

/// Of the frame whose record comes next. A frame that has none is as the one before left it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// Whether nothing was held before, as after `exec`.
    pub is_first: bool,
    /// `None` while fips has not heard of all that the game has done.
    pub total: Option<u64>,
    /// Whether any size is fips's own estimate.
    pub is_estimate: bool,
    /// Whether only a device's total is known, and so no upload.
    pub is_total_only: bool,
    /// The bytes of the resources that were made or deleted.
    pub turnover: u64,
    /// What the driver says is in use, and its budget.
    pub driver: Option<[u64; 2]>,
    /// By group.
    pub levels: Vec<Level>,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Texture => "texture",
            Self::Buffer => "buffer",
            Self::Renderbuffer => "renderbuffer",
            Self::Image => "image",
            Self::Allocation => "allocation",
            Self::Device => "device",
        }
    }
}

/// Only the figures of a damaged capture can overflow.
pub fn total(figures: impl IntoIterator<Item = u64>) -> u64 {
    figures.into_iter().fold(0, u64::saturating_add)
}

impl Changes {
    /// Takes in those of the next frame.
    pub fn merge(&mut self, next: Self) {
        if next.is_first {
            return *self = next;
        }
        let mut levels = std::mem::take(&mut self.levels);
        for new in next.levels {
            match levels.binary_search_by_key(&new.group, |level| level.group) {
                Ok(at) => {
                    let Level { uploaded, made, deleted, .. } = levels[at];
                    let [uploaded, made, deleted] =
                        [[uploaded, new.uploaded], [made, new.made], [deleted, new.deleted]].map(total);
                    levels[at] = Level { uploaded, made, deleted, ..new };
                }
                Err(at) if new.group < MAX_GROUPS => levels.insert(at, new),
                Err(_) => {}
            }
        }
        let (turnover, driver) = (self.turnover.saturating_add(next.turnover), next.driver.or(self.driver));
        *self = Self { is_first: self.is_first, turnover, driver, levels, ..next };
    }

    /// Keeps only what is held.
    pub fn forget_flows(&mut self) {
        self.turnover = 0;
        self.levels.iter_mut().for_each(|level| (level.uploaded, level.made, level.deleted) = (0, 0, 0));
    }
}
