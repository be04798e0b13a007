//! The game's own queries, to which fips's always yield.

use super::arguments::Array;
use super::context::Context;
use super::lists::Step;
use super::timing::is_shared_target;

/// More than GL has targets. Only refused calls could fill it.
const MAX_ACTIVE: usize = 64;

/// A refused `glBeginQuery` counts as active too, which errs on the side of keeping out of the way.
#[derive(Default)]
pub struct GameQueries {
    /// Each one's target, stream and name.
    active: Vec<(u32, u32, u32)>,
    /// Set while a display list that holds queries is being called.
    pub list_has_some: bool,
}

impl GameQueries {
    pub fn is_empty(&self) -> bool {
        self.active.is_empty()
    }

    pub fn uses(&self, target: u32) -> bool {
        self.active.iter().any(|query| query.0 == target)
    }
}

impl Context {
    pub fn begin_query(&mut self, target: u32, stream: u32, name: u32) {
        self.yield_query(name);
        if self.executes(Step::BeginQuery(target, stream, name)) {
            self.yield_target(target);
            let active = &mut self.game_queries.active;
            if active.len() < MAX_ACTIVE && !active.iter().any(|query| (query.0, query.1) == (target, stream)) {
                active.push((target, stream, name));
            }
        }
    }

    pub fn end_query(&mut self, target: u32, stream: u32) {
        if self.executes(Step::EndQuery(target, stream)) {
            self.yield_target(target);
            self.game_queries.active.retain(|query| (query.0, query.1) != (target, stream));
        }
    }

    /// Ends fips's own query on a target that the game is about to use or ask about.
    pub fn yield_target(&mut self, target: u32) {
        if is_shared_target(target) {
            self.close_span();
        }
    }

    /// Older GL lets a game use a name that it never generated. If that is one of fips's, fips gives it up.
    pub fn yield_query(&mut self, name: u32) {
        if self.timer.queries.owns(name) {
            self.collect_all();
            self.timer.queries.delete_all(&self.gl);
        }
        if self.compiling.is_some() {
            // The name comes into being only when the list is called.
            self.timer.queries.avoid(name);
        }
    }

    /// The game may wait for the result.
    pub fn read_query(&mut self, name: u32) {
        self.yield_query(name);
        self.close_span();
    }

    pub fn delete_queries(&mut self, names: Array) {
        // SAFETY: they are query names.
        let names = unsafe { names.as_slice::<u32>() };
        names.iter().for_each(|&name| self.yield_query(name));
        self.game_queries.active.retain(|query| !names.contains(&query.2));
    }
}
