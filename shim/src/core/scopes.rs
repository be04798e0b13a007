//! The stack of the game's debug groups, and the names of the passes that it left unnamed.

use crate::sink::Sink;
use crate::wire::{ScopeKey, limits};

#[derive(Default)]
pub struct ScopeStack {
    /// Each with a hash of its name.
    groups: Vec<(ScopeKey, u64)>,
    /// Pushes past the limit on depth, whose pops must not close a group.
    too_deep: u32,
    /// How many of the groups were opened in earlier frames.
    carried: usize,
}

impl ScopeStack {
    /// A group may stay open across frames. But if its name is then pushed again, its pop is missing, and it would
    /// otherwise nest deeper with every frame. A stack that ends with its command buffer needs no such repair.
    pub fn begin_frame(&mut self) {
        self.carried = self.groups.len();
    }

    /// `outer` is the scope around the whole stack.
    pub fn push(&mut self, sink: &Sink, outer: ScopeKey, name: &str) {
        // Digits are left out, so that "frame 2" replaces "frame 1".
        let hash = name
            .bytes()
            .filter(|byte| !byte.is_ascii_digit())
            .fold(0, |hash: u64, byte| hash.wrapping_mul(257).wrapping_add(byte.into()));
        self.carried = self.carried.min(self.groups.len());
        if let Some(depth) = self.groups[..self.carried].iter().position(|group| group.1 == hash) {
            self.groups.truncate(depth);
            (self.carried, self.too_deep) = (depth, 0);
        }
        if self.groups.len() < limits::SCOPE_DEPTH {
            // A group with no name is only there to be popped.
            let parent = self.innermost().unwrap_or(outer);
            self.groups.push((if name.is_empty() { parent } else { sink.scope(parent, name, false) }, hash));
        } else {
            self.too_deep = self.too_deep.saturating_add(1);
            sink.warn("debug groups are nested more than 64 deep; deeper ones count as their parents");
        }
    }

    /// A pop with no push does nothing.
    pub fn pop(&mut self) {
        match self.too_deep.checked_sub(1) {
            Some(too_deep) => self.too_deep = too_deep,
            None => drop(self.groups.pop()),
        }
    }

    pub fn innermost(&self) -> Option<ScopeKey> {
        self.groups.last().map(|group| group.0).filter(|&scope| scope != ScopeKey::ROOT)
    }
}

/// What a pass draws into. Budgets name scopes by their paths, so none of these spellings may change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PassTarget {
    Window,
    /// A target of which nothing more is known.
    Offscreen,
    Attachments {
        colours: usize,
        has_depth: bool,
        size: [usize; 2],
    },
    /// Known only by its first attachment.
    #[cfg(any(target_os = "macos", metal_double, test))]
    FirstAttachment {
        is_depth: bool,
        size: [usize; 2],
    },
}

impl PassTarget {
    pub fn scope(self, sink: &Sink) -> ScopeKey {
        sink.scope(ScopeKey::ROOT, &self.name(), true)
    }

    fn name(self) -> String {
        let (kind, [width, height]) = match self {
            Self::Window => return "window".to_owned(),
            Self::Offscreen => return "offscreen".to_owned(),
            #[cfg(any(target_os = "macos", metal_double, test))]
            Self::FirstAttachment { is_depth, size } => (if is_depth { "depth" } else { "color" }.to_owned(), size),
            Self::Attachments { colours: 0, has_depth, size } => {
                (if has_depth { "depth" } else { "offscreen" }.to_owned(), size)
            }
            Self::Attachments { colours, has_depth, size } => {
                let colour = if colours == 1 { "colour".to_owned() } else { format!("{colours} colours") };
                (if has_depth { colour + " + depth" } else { colour }, size)
            }
        };
        format!("{kind} {width}x{height}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sink::testing::TestSink;
    use crate::wire::settings::Every;

    #[test]
    fn a_group_whose_pop_is_missing_does_not_nest_deeper_with_each_frame() {
        let (sink, mut stack) = (TestSink::new(Every::Auto).sink, ScopeStack::default());
        stack.push(sink, ScopeKey::ROOT, "level");
        let frame = |_| {
            stack.begin_frame();
            stack.push(sink, ScopeKey::ROOT, "world");
            stack.innermost()
        };
        assert_eq!([0, 1, 2].map(frame), [Some(ScopeKey(2)); 3]);
    }

    #[test]
    fn pops_past_either_end_close_the_right_groups() {
        let (sink, mut stack) = (TestSink::new(Every::Auto).sink, ScopeStack::default());
        stack.pop();
        (0..100).for_each(|_| stack.push(sink, ScopeKey::ROOT, "deep"));
        (0..99).for_each(|_| stack.pop());
        assert_eq!(stack.innermost(), Some(ScopeKey(1)));
    }

    #[test]
    fn passes_are_named_after_their_targets() {
        let name = |(colours, has_depth)| PassTarget::Attachments { colours, has_depth, size: [4, 2] }.name();
        assert_eq!(
            [(0, false), (0, true), (1, false), (3, true)].map(name),
            ["offscreen 4x2", "depth 4x2", "colour 4x2", "3 colours + depth 4x2"]
        );
    }
}
