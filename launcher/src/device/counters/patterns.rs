//! What is said of a pattern that a run cannot use.

use std::collections::BTreeSet;

use fips_shim::counters::{Catalogue, CounterPlan, MAX_EXTRAS, counter_matches, glob};

use super::Gpu;
use crate::ui::error::Error;
use crate::ui::text::{fit, shell_word};

const SUGGESTIONS: usize = 4;
const PATTERN_WIDTH: usize = 80;

pub fn check(gpu: &Gpu, catalogue: Option<&Catalogue>, patterns: &[String]) -> Result<(), Error> {
    let matches = |pattern: &str| {
        catalogue.is_some_and(|all| all.all().any(|(group, counter)| counter_matches(pattern, group, counter)))
    };
    if let Some(pattern) = patterns.iter().find(|pattern| !matches(pattern)) {
        return Err(no_match(gpu, catalogue, pattern));
    }
    let count = catalogue.map_or(0, |catalogue| CounterPlan::default().choose_extras(catalogue, patterns).len());
    if count > MAX_EXTRAS {
        let cause = format!("--counters matches {count} counters, and the limit is {MAX_EXTRAS}");
        return Err(Error::new(cause, "name fewer; `fips counters PATTERN` shows what a pattern matches"));
    }
    Ok(())
}

pub fn no_match(gpu: &Gpu, catalogue: Option<&Catalogue>, pattern: &str) -> Error {
    let pattern = fit(pattern, PATTERN_WIDTH);
    let Some(catalogue) = catalogue else {
        let cause = format!("no counter matches \"{pattern}\", since {} has none", gpu.renderer);
        return Error::new(cause, "`fips doctor` says what it gives instead, and what would unlock more");
    };
    let near: Vec<String> = near_matches(catalogue, &pattern).iter().map(|name| shell_word(name)).collect();
    let cause = format!("no counter of {} matches \"{pattern}\"", gpu.renderer);
    Error::new(cause, format!("the nearest are {}; `fips counters` lists them all", near.join(", ")))
}

/// Names that hold the pattern come first, then those that are spelt most like it.
fn near_matches(catalogue: &Catalogue, pattern: &str) -> Vec<String> {
    let (within, letters) = (format!("*{pattern}*"), pattern.replace(['*', '?'], "").to_lowercase());
    let groups = catalogue.groups().filter(|group| !group.counter_ids.is_empty());
    let counters = catalogue.all().map(|(group, counter)| match pattern.contains('/') {
        true => format!("{}/{}", group.name, counter.name),
        false => counter.name.clone(),
    });
    let names: BTreeSet<String> = groups.map(|group| format!("{}/*", group.name)).chain(counters).collect();
    let likeness = |name: &str| {
        let spelling = strsim::normalized_damerau_levenshtein(&letters, name.to_lowercase().trim_end_matches("/*"));
        f64::from(glob(&within, name)) + spelling
    };
    let mut ranked: Vec<(f64, String)> = names.into_iter().map(|name| (likeness(&name), name)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().take(SUGGESTIONS).map(|(_, name)| name).collect()
}
