//! GL_INTEL_performance_query. Each kind of query is a group, all of whose counters are read at once.

use std::ffi::c_void;

use super::{Buffer, Extension, Loader, MAX_ITEMS, Quirks, functions, is_level, text};
use crate::counters::{Counter, Group, Sharing, Source, ValueType, Values};

const DO_NOT_FLUSH: u32 = 0x83F9;
const DURATION_NORMALIZED: u32 = 0x94F1;
const TIMESTAMP: u32 = 0x94F5;
const FIRST_DATA_TYPE: u32 = 0x94F8;
const DATA_TYPES: [ValueType; 5] = [ValueType::U32, ValueType::U64, ValueType::F32, ValueType::F64, ValueType::Bool32];

functions! {
    get_first = c"glGetFirstPerfQueryIdINTEL" (*mut u32);
    get_next = c"glGetNextPerfQueryIdINTEL" (u32, *mut u32);
    get_query_info = c"glGetPerfQueryInfoINTEL" (u32, u32, *mut u8, *mut u32, *mut u32, *mut u32, *mut u32);
    get_counter_info = c"glGetPerfCounterInfoINTEL" (u32, u32, u32, *mut u8, u32, *mut u8, *mut u32, *mut u32, *mut u32, *mut u32, *mut u64);
    create = c"glCreatePerfQueryINTEL" (u32, *mut u32);
    delete = c"glDeletePerfQueryINTEL" (u32);
    begin = c"glBeginPerfQueryINTEL" (u32);
    end = c"glEndPerfQueryINTEL" (u32);
    get_data = c"glGetPerfQueryDataINTEL" (u32, u32, i32, *mut c_void, *mut u32);
}

pub struct Intel {
    gl: Functions,
    buffer: Buffer,
    /// The group that was read last, and the size of its results.
    last_size: Option<(u32, usize)>,
}

impl Intel {
    pub fn load(loader: Loader) -> Option<Self> {
        Some(Self { gl: Functions::load(loader)?, buffer: Buffer::default(), last_size: None })
    }

    /// With the size of its results.
    fn group(&self, id: u32) -> (Group, usize) {
        let (mut size, mut count) = (0, 0);
        // SAFETY: the name has as much room as the call is told, and each other pointer is to one value.
        let name = text(|name, room| unsafe {
            (self.gl.get_query_info)(id, room, name, &mut size, &mut count, &mut 0, &mut 0);
        });
        let counter_ids: Vec<u32> = (1..=count).take(MAX_ITEMS).collect();
        (Group { id, name, max_active: counter_ids.len(), sharing: Sharing::Alone, counter_ids }, size as usize)
    }
}

impl Source for Intel {
    fn groups(&self) -> Vec<Group> {
        let after = |previous: Option<u32>| {
            let mut id = 0;
            // SAFETY: there is room for the one value.
            unsafe {
                match previous {
                    None => (self.gl.get_first)(&mut id),
                    Some(previous) => (self.gl.get_next)(previous, &mut id),
                }
            }
            Some(id).filter(|&id| id != 0)
        };
        std::iter::successors(after(None), |&id| after(Some(id))).take(MAX_ITEMS).map(|id| self.group(id).0).collect()
    }

    fn counter(&self, group: &Group, id: u32) -> Option<Counter> {
        let (mut offset, mut kind, mut data_type, mut most, mut about) = (0, 0, 0, 0, String::new());
        let name = text(|name, name_room| {
            // SAFETY: each text has as much room as the call is told, and each other pointer is to one value.
            about = text(|about, room| unsafe {
                let get = self.gl.get_counter_info;
                get(
                    group.id,
                    id,
                    name_room,
                    name,
                    room,
                    about,
                    &mut offset,
                    &mut 0,
                    &mut kind,
                    &mut data_type,
                    &mut most,
                );
            });
        });
        let value_type = *DATA_TYPES.get(data_type.checked_sub(FIRST_DATA_TYPE)? as usize)?;
        let is_whole = matches!(value_type, ValueType::U32 | ValueType::U64);
        let is_ratio = !is_whole || [DURATION_NORMALIZED, TIMESTAMP].contains(&kind) || is_level(&name);
        // Mesa ends a description with the unit.
        let unit = match about.rsplit_once("Unit: ") {
            Some((_, unit)) => unit.trim_end_matches(['.', ' ']),
            None if !is_whole && most == 100 => Counter::PERCENT,
            None if !is_whole => "ratio",
            None if is_ratio => "level",
            None => "count",
        };
        let (is_ratio, range) = (is_ratio || unit == Counter::PERCENT, (most > 0).then_some([0.0, most as f64]));
        Some(Counter {
            id: (group.id, id),
            name,
            value_type,
            offset: offset as usize,
            unit: unit.into(),
            is_ratio,
            range,
        })
    }
}

impl Extension for Intel {
    fn name(&self) -> &'static str {
        "GL_INTEL_performance_query"
    }

    fn quirks(&self) -> Quirks {
        Quirks { has_one_stream: true, reads_destroy: false }
    }

    fn create(&self, counters: &[Counter]) -> u32 {
        let mut query = 0;
        // SAFETY: there is room for one name.
        counters.first().inspect(|counter| unsafe { (self.gl.create)(counter.id.0, &mut query) });
        query
    }

    fn delete(&self, query: u32) {
        // SAFETY: the context is current; see `open`.
        unsafe { (self.gl.delete)(query) };
    }

    fn begin(&self, query: u32) {
        // SAFETY: the context is current; see `open`.
        unsafe { (self.gl.begin)(query) };
    }

    fn end(&self, query: u32) {
        // SAFETY: the context is current; see `open`.
        unsafe { (self.gl.end)(query) };
    }

    fn read(&mut self, query: u32, counters: &[Counter], values: &mut Values) -> bool {
        let group = counters.first().map_or(0, |counter| counter.id.0);
        let size = self.last_size.filter(|last| last.0 == group).map_or_else(|| self.group(group).1, |last| last.1);
        self.last_size = Some((group, size));
        let bytes = self.buffer.fill(size, |data| {
            let mut written = 0;
            // SAFETY: there is room for `size` bytes.
            unsafe { (self.gl.get_data)(query, DO_NOT_FLUSH, size as i32, data, &mut written) };
            written as usize
        });
        let value = |counter: &Counter| Some((counter.id, counter.value_type.read(bytes.get(counter.offset..)?)?.0));
        values.clear();
        values.extend(counters.iter().filter_map(value));
        !bytes.is_empty()
    }
}
