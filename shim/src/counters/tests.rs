use std::cell::Cell;

use proptest::prelude::*;

use super::*;

/// Groups `G0`, `G1`, ... of 20 counters each, named `C0`, `C1`, ... in every group.
struct Chip {
    groups: Vec<(usize, Sharing)>,
    names_read: Cell<usize>,
}

impl Source for Chip {
    fn groups(&self) -> Vec<Group> {
        let group = |(id, &(max_active, sharing))| Group {
            id,
            name: format!("G{id}"),
            max_active,
            sharing,
            counter_ids: (0..20).collect(),
        };
        (0..).zip(&self.groups).map(group).collect()
    }

    fn counter(&self, group: &Group, id: u32) -> Option<Counter> {
        self.names_read.set(self.names_read.get() + 1);
        let (name, unit, value_type) = (format!("C{id}"), String::new(), ValueType::U64);
        Some(Counter { id: (group.id, id), name, value_type, offset: 0, unit, is_ratio: false, range: None })
    }
}

fn by_recursion(pattern: &[char], text: &[char]) -> bool {
    match (pattern, text) {
        (['*', rest @ ..], _) => (0..=text.len()).any(|taken| by_recursion(rest, &text[taken..])),
        ([wanted, pattern @ ..], [found, text @ ..]) => {
            (*wanted == '?' || wanted.eq_ignore_ascii_case(found)) && by_recursion(pattern, text)
        }
        _ => pattern.is_empty() && text.is_empty(),
    }
}

#[test]
fn the_built_in_rules_are_sound() {
    assert_eq!(parse(BUILT_IN).map(|families| families.len()), Ok(BUILT_IN.matches("\nfamily ").count()));
}

#[test]
fn a_file_from_another_system_reads_the_same() {
    assert_eq!(parse(&BUILT_IN.replace('\n', "\r")), parse(BUILT_IN));
    assert_eq!(parse(&format!("\u{feff}{}", BUILT_IN.replace('\n', " \r\n").replace(" = ", "\t=  "))), parse(BUILT_IN));
}

#[test]
fn each_mistake_is_reported_with_its_line() {
    for (text, line, words) in [
        ("busy = A", 1, "family NAME"),
        ("family", 1, "a name is missing"),
        ("family x\n\n# note\nvertx = A", 4, "\"vertx\" is not"),
        ("family x\nvertex = A", 2, "must come first"),
        ("family x\nactive = $\nvertex = A", 3, "must come first"),
        ("family x\nactive = $\nbusy = $", 3, "either"),
        ("family x\nbusy = A +", 2, "a counter is missing"),
        ("family x\nbusy A", 2, "expected \"busy ="),
        ("family x\nbusy = G/#x", 2, "GROUP/#NUMBER"),
        ("family x\nlimit many A", 2, "whole number"),
        ("family x\nbusy = $\nvertex when geometry = A", 3, "[if STAGE]"),
        ("family x\nbusy = $\nvertex = A - B", 3, "only be added"),
        ("\nfamily x\nbusy = $\nvertex = A", 2, "needs a line for fragment"),
    ] {
        let error = parse(text).unwrap_err();
        assert!(error.line == line && error.problem.contains(words), "{text:?}: {error:?}");
    }
}

#[test]
fn numbered_counters_are_found_without_reading_the_names_of_the_rest() {
    let chip = Chip { groups: vec![(4, Sharing::Rival); 50], names_read: Cell::new(0) };
    let families = parse("family x\nbusy = G$/#3 - G$/#4\nvertex = 7\nfragment = 9").unwrap();
    let plan = CounterPlan::for_stages(&Catalogue::new(&chip), &families, "");
    assert_eq!((plan.passes.len(), chip.names_read.get()), (2, 4));
    let value = |three, four| plan.plain_figures()[0].parts[0].value(&[((7, 3), three), ((7, 4), four)].into());
    assert_eq!([value(5e9, 1e9), value(1.0, 2.0)], [Ok(4e9), Err(Unsound::Impossible)]);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_glob_matches_as_its_definition_says(pattern in "[aBé*?]{0,7}", text in "[Abé]{0,8}") {
        let [wanted, found] = [&pattern, &text].map(|text| text.chars().collect::<Vec<_>>());
        prop_assert_eq!(glob(&pattern, &text), by_recursion(&wanted, &found));
    }

    #[test]
    fn a_damaged_file_is_read_or_refused_at_one_of_its_lines(at in 0..BUILT_IN.len(), cut in 0..9usize, text in "[-+=#$/ \né]{0,4}") {
        let damaged = format!("{}{text}{}", &BUILT_IN[..at], &BUILT_IN[(at + cut).min(BUILT_IN.len())..]);
        if let Err(error) = parse(&damaged) {
            prop_assert!((1..=damaged.lines().count()).contains(&error.line));
        }
    }

    #[test]
    fn every_counter_is_in_one_pass_and_no_pass_breaks_a_limit(
        groups in prop::collection::vec((1..6usize, prop::sample::select(&[Sharing::Any, Sharing::Rival, Sharing::Alone][..])), 1..6),
        wanted in prop::collection::btree_set((0..6u32, 0..20u32), 0..25),
    ) {
        let chip = Chip { groups, names_read: Cell::new(0) };
        let (catalogue, mut plan) = (Catalogue::new(&chip), CounterPlan::default());
        let patterns: Vec<String> = wanted.iter().map(|(group, counter)| format!("g{group}/c{counter}")).collect();
        plan.add_extras(&catalogue, plan.choose_extras(&catalogue, &patterns));
        let mut placed = Vec::new();
        for pass in &plan.passes {
            let used = |group| pass.extras.iter().filter(|counter| counter.id.0 == group).count();
            let groups: Vec<_> = (0..).zip(&chip.groups).filter(|&(id, _)| used(id) > 0).collect();
            prop_assert!(groups.iter().all(|&(id, group)| used(id) <= group.0));
            prop_assert!(groups.iter().filter(|(_, group)| group.1 == Sharing::Rival).count() <= 1);
            prop_assert!(groups.len() == 1 || groups.iter().all(|(_, group)| group.1 != Sharing::Alone));
            placed.extend(pass.extras.iter().map(|counter| counter.id));
        }
        placed.sort_unstable();
        prop_assert_eq!(placed, wanted.into_iter().filter(|id| (id.0 as usize) < chip.groups.len()).collect::<Vec<_>>());
    }
}
