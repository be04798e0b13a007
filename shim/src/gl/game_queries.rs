//! The game's own queries, to which fips's always yield.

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

    /// Whether any of them would give another result if a call did other work. A time is allowed to.
    pub fn count_work(&self) -> bool {
        self.active.iter().any(|query| query.0 != glow::TIME_ELAPSED)
    }

    pub fn uses(&self, target: u32) -> bool {
        self.active.iter().any(|query| query.0 == target)
    }

    pub fn begin(&mut self, target: u32, stream: u32, name: u32) {
        if self.active.len() < MAX_ACTIVE && !self.active.iter().any(|query| (query.0, query.1) == (target, stream)) {
            self.active.push((target, stream, name));
        }
    }

    pub fn end(&mut self, target: u32, stream: u32) {
        self.active.retain(|query| (query.0, query.1) != (target, stream));
    }

    pub fn delete(&mut self, names: &[u32]) {
        self.active.retain(|query| !names.contains(&query.2));
    }
}
