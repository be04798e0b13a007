//! Adds up resources that are alike.

use std::sync::Arc;

use fips_shim::wire::memory::{Shape, Site};
use rustc_hash::FxHashMap;

use super::{gl_formats, vulkan_formats};
use crate::capture::memory::{Changes, Group, Kind, Level};

/// Past either, a new group has no label and no size: in a process, and of one call. A game has a texture of each label,
/// but may have a buffer of any size.
const MAX_GROUPS: usize = 16_384;
const MAX_OF_SITE: [u32; 2] = [2_048, 32];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub kind: Kind,
    pub site: Site,
    pub is_held: bool,
    pub label: Option<Arc<str>>,
    pub form: Form,
}

/// A size of 0 is not known, or not the same for all.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    /// With an allocation's kind. Comparing two empty strings in its place would be half the cost of following a buffer.
    Bytes(Option<&'static str>, u64),
    Shape(Shape),
}

#[derive(Default)]
pub struct Groups {
    indices: FxHashMap<Key, u32>,
    of_site: FxHashMap<(Site, bool), u32>,
    all: Vec<Account>,
    touched: Vec<u32>,
    total: u64,
    turnover: u64,
}

struct Account {
    key: Key,
    /// In the capture, once it has one.
    id: Option<u32>,
    level: Level,
    is_touched: bool,
}

impl Groups {
    pub fn find(&mut self, mut key: Key) -> u32 {
        if let Some(&index) = self.indices.get(&key) {
            return index;
        }
        let is_plain = key.label.is_none() && matches!(key.form, Form::Bytes(..));
        let of_site = self.of_site.entry((key.site, is_plain)).or_default();
        if self.all.len() < MAX_GROUPS && *of_site < MAX_OF_SITE[usize::from(is_plain)] {
            *of_site += 1;
        } else {
            key.label = None;
            key.form = match key.form {
                Form::Bytes(format, _) => Form::Bytes(format, 0),
                Form::Shape(_) if self.all.len() >= 2 * MAX_GROUPS => Form::Bytes(None, 0),
                Form::Shape(Shape { format, .. }) => Form::Shape(Shape { format, ..Shape::default() }),
            };
        }
        *self.indices.entry(key).or_insert_with_key(|key| {
            self.all.push(Account { key: key.clone(), id: None, level: Level::default(), is_touched: false });
            self.all.len() as u32 - 1
        })
    }

    fn touch(&mut self, index: u32) -> &mut Level {
        let account = &mut self.all[index as usize];
        if !std::mem::replace(&mut account.is_touched, true) {
            self.touched.push(index);
        }
        &mut account.level
    }

    /// An object goes from one group and size to another. With no `old` it is made, and with no `new` it is gone.
    pub fn change(&mut self, old: Option<(u32, u64)>, new: Option<(u32, u64)>) {
        if old == new {
            return;
        }
        if let Some((index, bytes)) = old {
            let level = self.touch(index);
            (level.count, level.bytes) = (level.count - 1, level.bytes - bytes);
            level.deleted += u64::from(new.is_none());
            self.total -= bytes;
        }
        if let Some((index, bytes)) = new {
            let level = self.touch(index);
            (level.count, level.bytes) = (level.count + 1, level.bytes + bytes);
            level.made += u64::from(old.is_none());
            self.total += bytes;
        }
        self.turnover = self.turnover.saturating_add(old.xor(new).map_or(0, |(_, bytes)| bytes));
    }

    pub fn upload(&mut self, index: u32, bytes: u64) {
        let level = self.touch(index);
        level.uploaded = level.uploaded.saturating_add(bytes);
    }

    /// `define` gives a new group its id. The site that it is shown is the process's key for it.
    pub fn take_changes(&mut self, define: &mut dyn FnMut(Group) -> u32) -> Changes {
        let take = |index: u32| {
            let Account { key, id, level, is_touched } = &mut self.all[index as usize];
            let taken = Level { group: *id.get_or_insert_with(|| define(key.describe())), ..*level };
            (level.uploaded, level.made, level.deleted, *is_touched) = (0, 0, 0, false);
            taken
        };
        let mut levels = Vec::from_iter(self.touched.drain(..).map(take));
        levels.sort_unstable_by_key(|level| level.group);
        Changes { total: Some(self.total), turnover: std::mem::take(&mut self.turnover), levels, ..Changes::default() }
    }
}

impl Key {
    fn describe(&self) -> Group {
        let (format, size) = match self.form {
            Form::Bytes(format, 0) => (format.unwrap_or_default().to_owned(), String::new()),
            Form::Bytes(format, bytes) => (format.unwrap_or_default().to_owned(), bytes.to_string()),
            Form::Shape(Shape { format, size: [width, height, depth], samples }) => {
                let name = if self.kind == Kind::Image { vulkan_formats::name } else { gl_formats::name };
                let depth = if depth > 1 { format!("x{depth}") } else { String::new() };
                let samples = if samples > 1 { format!(" {samples}-sample") } else { String::new() };
                (name(format), if width == 0 { String::new() } else { format!("{width}x{height}{depth}{samples}") })
            }
        };
        let label = self.label.as_deref().unwrap_or_default().to_owned();
        Group { kind: self.kind, label, format, size, site: self.site.0, is_held: self.is_held }
    }
}
