//! GL_AMD_performance_monitor.

use std::ffi::c_void;
use std::ptr::null_mut;

use super::{Buffer, Extension, Loader, MAX_ITEMS, Quirks, functions, is_level, text};
use crate::counters::{Counter, Group, Sharing, Source, ValueType, Values, glob};

const COUNTER_TYPE: u32 = 0x8BC0;
const COUNTER_RANGE: u32 = 0x8BC1;
const UNSIGNED_INT64: u32 = 0x8BC2;
const PERCENTAGE: u32 = 0x8BC3;
const RESULT_AVAILABLE: u32 = 0x8BC4;
const RESULT: u32 = 0x8BC6;
/// A group, a counter and the widest value.
const ENTRY_BYTES: usize = 16;

functions! {
    get_groups = c"glGetPerfMonitorGroupsAMD" (*mut i32, i32, *mut u32);
    get_counters = c"glGetPerfMonitorCountersAMD" (u32, *mut i32, *mut i32, i32, *mut u32);
    get_group_name = c"glGetPerfMonitorGroupStringAMD" (u32, i32, *mut i32, *mut u8);
    get_counter_name = c"glGetPerfMonitorCounterStringAMD" (u32, u32, i32, *mut i32, *mut u8);
    get_counter_info = c"glGetPerfMonitorCounterInfoAMD" (u32, u32, u32, *mut c_void);
    generate = c"glGenPerfMonitorsAMD" (i32, *mut u32);
    delete = c"glDeletePerfMonitorsAMD" (i32, *const u32);
    select = c"glSelectPerfMonitorCountersAMD" (u32, u8, u32, i32, *const u32);
    begin = c"glBeginPerfMonitorAMD" (u32);
    end = c"glEndPerfMonitorAMD" (u32);
    get_data = c"glGetPerfMonitorCounterDataAMD" (u32, u32, i32, *mut c_void, *mut i32);
}

pub struct Amd {
    gl: Functions,
    quirks: Quirks,
    buffer: Buffer,
}

impl Amd {
    pub fn load(loader: Loader, renderer: &str) -> Option<Self> {
        let is_zink = glob("zink*", renderer);
        let quirks = Quirks { has_one_stream: !is_zink && glob("*intel*", renderer), reads_destroy: is_zink };
        Some(Self { gl: Functions::load(loader)?, quirks, buffer: Buffer::default() })
    }

    fn group(&self, id: u32) -> Group {
        let mut max_active = 0;
        // SAFETY: each buffer is as long as its call is told.
        let (name, counter_ids) = unsafe {
            (
                text(|name, size| (self.gl.get_group_name)(id, size as i32, &mut 0, name)),
                list(|count, size, ids| (self.gl.get_counters)(id, count, &mut max_active, size, ids)),
            )
        };
        let sharing = match () {
            // Given two groups, iris reads stray memory.
            () if self.quirks.has_one_stream => Sharing::Alone,
            // These are radeonsi's views of one block, which counts for one stage at a time.
            () if name == "SQ" || name.starts_with("SQ_") => Sharing::Rival,
            () => Sharing::Any,
        };
        Group { id, name, max_active: max_active.max(0) as usize, sharing, counter_ids }
    }

    fn data(&mut self, monitor: u32, name: u32, size: usize) -> &[u8] {
        self.buffer.fill(size, |data| {
            let mut written = 0;
            // SAFETY: there is room for `size` bytes. Mesa ignores that size, so callers ask for all there can be.
            unsafe { (self.gl.get_data)(monitor, name, size as i32, data, &mut written) };
            written.max(0) as usize
        })
    }
}

/// Calls a getter for the length of a list, and again for the list.
fn list(mut get: impl FnMut(*mut i32, i32, *mut u32)) -> Vec<u32> {
    let mut count = 0;
    get(&mut count, 0, null_mut());
    let mut ids = vec![0; (count.max(0) as usize).min(MAX_ITEMS)];
    get(&mut count, ids.len() as i32, ids.as_mut_ptr());
    ids
}

impl Source for Amd {
    fn groups(&self) -> Vec<Group> {
        // SAFETY: the list is as long as the call is told.
        let ids = list(|count, size, ids| unsafe { (self.gl.get_groups)(count, size, ids) });
        ids.into_iter().map(|id| self.group(id)).collect()
    }

    fn counter(&self, group: &Group, id: u32) -> Option<Counter> {
        let (mut kind, mut limits) = (0u32, Buffer::default());
        // SAFETY: there is room for one enum, for two of the widest values, and for as long a name as the call is told.
        let (name, limits) = unsafe {
            (self.gl.get_counter_info)(group.id, id, COUNTER_TYPE, (&raw mut kind).cast());
            let limits = limits.fill(16, |limits| {
                (self.gl.get_counter_info)(group.id, id, COUNTER_RANGE, limits);
                16
            });
            (text(|name, size| (self.gl.get_counter_name)(group.id, id, size as i32, &mut 0, name)), limits)
        };
        let (value_type, unit) = match kind {
            glow::UNSIGNED_INT => (ValueType::U32, "count"),
            UNSIGNED_INT64 => (ValueType::U64, "count"),
            glow::FLOAT => (ValueType::F32, "ratio"),
            PERCENTAGE => (ValueType::F32, Counter::PERCENT),
            _ => return None,
        };
        let (least, rest) = value_type.read(limits)?;
        let most = value_type.read(rest)?.0;
        // A driver that knows no bound gives the largest value of the type.
        let is_bounded = least < most && most != u32::MAX.into() && most < i64::MAX as f64;
        let is_ratio = value_type == ValueType::F32 || is_level(&name);
        let unit = if is_ratio && unit == "count" { "level" } else { unit }.to_owned();
        let range = is_bounded.then_some([least, most]);
        Some(Counter { id: (group.id, id), name, value_type, offset: 0, unit, is_ratio, range })
    }
}

impl Extension for Amd {
    fn name(&self) -> &'static str {
        "GL_AMD_performance_monitor"
    }

    fn quirks(&self) -> Quirks {
        self.quirks
    }

    fn create(&self, counters: &[Counter]) -> u32 {
        let mut monitor = 0;
        // SAFETY: there is room for one name.
        unsafe { (self.gl.generate)(1, &mut monitor) };
        for group in counters.chunk_by(|a, b| a.id.0 == b.id.0) {
            let ids: Vec<u32> = group.iter().map(|counter| counter.id.1).collect();
            // SAFETY: the list is as long as the call is told.
            unsafe { (self.gl.select)(monitor, 1, group[0].id.0, ids.len() as i32, ids.as_ptr()) };
        }
        // On zink only reads mark off a count. A second begin with no render pass since the first hangs the driver.
        if self.quirks.reads_destroy {
            // SAFETY: the context is current; see `open`.
            [self.gl.begin, self.gl.end].into_iter().for_each(|call| unsafe { call(monitor) });
        }
        monitor
    }

    fn delete(&self, monitor: u32) {
        // SAFETY: the list is as long as the call is told.
        unsafe { (self.gl.delete)(1, &monitor) };
    }

    fn begin(&self, monitor: u32) {
        if !self.quirks.reads_destroy {
            // SAFETY: the context is current; see `open`.
            unsafe { (self.gl.begin)(monitor) };
        }
    }

    fn end(&self, monitor: u32) {
        if !self.quirks.reads_destroy {
            // SAFETY: the context is current; see `open`.
            unsafe { (self.gl.end)(monitor) };
        }
    }

    fn read(&mut self, monitor: u32, counters: &[Counter], values: &mut Values) -> bool {
        if !self.quirks.reads_destroy && self.data(monitor, RESULT_AVAILABLE, 4).iter().all(|&byte| byte == 0) {
            return false;
        }
        values.clear();
        parse(self.data(monitor, RESULT, ENTRY_BYTES * counters.len()), counters, values);
        true
    }
}

/// Entries are unpadded and in any order. An unknown one ends the reading, since its length is unknown too.
fn parse(mut bytes: &[u8], counters: &[Counter], values: &mut Values) -> Option<()> {
    loop {
        let (group, rest) = bytes.split_first_chunk()?;
        let (counter, rest) = rest.split_first_chunk()?;
        let id = (u32::from_ne_bytes(*group), u32::from_ne_bytes(*counter));
        let index = counters.binary_search_by_key(&id, |counter| counter.id).ok()?;
        let (value, rest) = counters[index].value_type.read(rest)?;
        values.insert(id, value);
        bytes = rest;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_result_gives_the_whole_entries_that_it_holds(entries in prop::collection::vec((0..3usize, 0..1u64 << 53), 0..8), cut in 0..20usize) {
            let (mut counters, mut bytes, mut ends) = (Vec::new(), Vec::new(), Vec::new());
            for (id, (kind, number)) in (0..8u32).rev().zip(entries) {
                let (value_type, value, encoded) = [
                    (ValueType::U32, (number as u32).into(), (number as u32).to_ne_bytes().to_vec()),
                    (ValueType::U64, number as f64, number.to_ne_bytes().to_vec()),
                    (ValueType::F32, (number as f32).into(), (number as f32).to_ne_bytes().to_vec()),
                ][kind].clone();
                let (name, unit) = Default::default();
                counters.insert(0, Counter { id: (id / 3, id), name, value_type, offset: 0, unit, is_ratio: false, range: None });
                bytes.extend([&(id / 3).to_ne_bytes()[..], &id.to_ne_bytes(), &encoded].concat());
                ends.push((bytes.len(), ((id / 3, id), value)));
            }
            let (length, mut values) = (bytes.len().saturating_sub(cut), Values::new());
            parse(&bytes[..length], &counters, &mut values);
            prop_assert_eq!(values, ends.into_iter().filter(|end| end.0 <= length).map(|end| end.1).collect::<Values>());
        }
    }
}
