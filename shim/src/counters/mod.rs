//! Which hardware counters to read, and what they say about each stage.
//!
//! A driver's [`Catalogue`] is matched against the [`Family`] rules and the user's patterns. The result is a [`CounterPlan`]:
//! the sets of counters that can be read together, and the sums that turn their values into stage figures.

mod catalogue;
pub mod gl;
mod glob;
mod parse;
mod plan;

pub use catalogue::{Catalogue, Counter, CounterId, Group, Sharing, Source, ValueType};
pub use glob::{counter_matches, glob, name_matches};
pub use parse::{Family, ParseError, parse};
pub use plan::{CounterPass, CounterPlan, Figure, MAX_EXTRAS, Part, Unsound, Values};

/// The one table of rules. `docs/stages.md` gives its format.
const BUILT_IN: &str = include_str!("built-in.rules");

/// The user's families, then those built in. The first that fits a GPU applies.
pub fn families(user_rules: &str) -> Vec<Family> {
    [user_rules, BUILT_IN].into_iter().flat_map(parse).flatten().collect()
}

/// Whether the user gave rules, and the plan follows none of them.
pub fn are_unused(user_rules: &str, plan: &CounterPlan) -> bool {
    let own = parse(user_rules).unwrap_or_default();
    !own.is_empty() && own.iter().all(|family| Some(&family.name) != plan.family.as_ref())
}

#[cfg(test)]
mod tests;
