//! fips's query objects, which are pooled and never shown to the game.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::gl::api::Gl;

/// Generating names waits for a threaded driver, so they are made many at a time.
const BATCH: usize = 64;
const MAX_QUERIES: usize = 1 << 17;
const MAX_AVOIDED: usize = 1 << 16;

/// A query object keeps the target that it was first used with.
#[derive(Clone, Copy)]
pub struct Query {
    pub name: u32,
    pub target: u32,
}

#[derive(Default)]
pub struct Queries {
    owned: FxHashSet<u32>,
    unused: Vec<u32>,
    free: FxHashMap<u32, Vec<u32>>,
    avoided: FxHashSet<u32>,
    pub in_flight: usize,
}

impl Queries {
    pub fn take(&mut self, gl: &Gl, target: u32) -> Option<Query> {
        let name = self.free.get_mut(&target).and_then(Vec::pop).or_else(|| {
            if self.unused.is_empty() && self.owned.len() < MAX_QUERIES {
                let mut names = [0; BATCH];
                // SAFETY: the array is as long as the call is told.
                unsafe { gl.gen_queries(BATCH as i32, names.as_mut_ptr()) };
                self.unused.extend(names.iter().filter(|&name| *name != 0 && !self.avoided.contains(name)));
                self.owned.extend(&self.unused);
            }
            self.unused.pop()
        })?;
        self.in_flight += 1;
        Some(Query { name, target })
    }

    pub fn begin(&mut self, gl: &Gl, target: u32) -> Option<Query> {
        self.take(gl, target).inspect(|query| gl.begin_query(target, query.name))
    }

    /// Reads a result that is known to be there, and frees its query.
    pub fn read(&mut self, gl: &Gl, query: Query) -> u64 {
        self.give_back(query);
        gl.query_value(query.name, glow::QUERY_RESULT)
    }

    pub fn give_back(&mut self, query: Query) {
        self.in_flight -= 1;
        self.free.entry(query.target).or_default().push(query.name);
    }

    pub fn owns(&self, name: u32) -> bool {
        self.owned.contains(&name)
    }

    pub fn avoid(&mut self, name: u32) {
        if self.avoided.len() < MAX_AVOIDED {
            self.avoided.insert(name);
        }
    }

    /// None may be waiting to be read.
    pub fn delete_all(&mut self, gl: &Gl) {
        let names: Vec<u32> = self.owned.drain().collect();
        // SAFETY: the list is as long as the call is told.
        unsafe { gl.delete_queries(names.len() as i32, names.as_ptr()) };
        *self = Self { avoided: std::mem::take(&mut self.avoided), ..Self::default() };
    }
}

pub fn is_ready(gl: &Gl, query: Query) -> bool {
    gl.query_flag(query.name, glow::QUERY_RESULT_AVAILABLE) != 0
}

/// While a buffer is bound for query results, GL takes a result's pointer for an offset into it.
pub fn without_query_buffer<T>(gl: &Gl, read: impl FnOnce() -> T) -> T {
    let bound = Some(gl)
        .filter(|gl| gl.support.query_buffers)
        .map(|gl| gl.integer(glow::QUERY_BUFFER_BINDING))
        .filter(|&name| name != 0);
    bound.inspect(|_| gl.bind_buffer(glow::QUERY_BUFFER, 0));
    let result = read();
    bound.inspect(|&name| gl.bind_buffer(glow::QUERY_BUFFER, name));
    result
}
