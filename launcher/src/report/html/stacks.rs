//! The page's flame graphs of the game's threads, and its groups of hitches.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::Analysis;
use crate::capture::stacks::Owner;
use crate::report::{functions, words};

/// Each path with the microseconds that were spent on it, and not in its callees.
type Weights = Vec<[u64; 2]>;

#[derive(Serialize)]
pub struct Stacks<'a> {
    /// Each with its kind.
    functions: Vec<(&'a str, &'static str)>,
    /// Each with its caller, which comes before it, and its function.
    paths: Vec<(Option<usize>, usize)>,
    /// Each with its first frame, its last, and how many were sampled.
    blocks: Vec<(u64, u64, u64, Weights)>,
    hitches: Vec<(u64, Weights)>,
    /// By phase.
    advice: BTreeMap<u32, String>,
    hint: Option<&'static str>,
    /// Each with its count, its loss, its worst frame, its period and its cause.
    groups: Vec<(u64, f32, u64, String, String)>,
}

/// Numbers those that there are from 0, in their order.
fn renumbered(ids: impl Iterator<Item = u32>) -> BTreeMap<u32, usize> {
    std::collections::BTreeSet::from_iter(ids).into_iter().zip(0..).collect()
}

pub fn of(Analysis { report, flame, .. }: &Analysis) -> Stacks<'_> {
    let used = flame.blocks.iter().map(|block| &block.2).chain(flame.hitches.iter().map(|hitch| &hitch.1)).flatten();
    let paths = renumbered(renumbered(used.map(|weight| weight.0)).keys().flat_map(|&path| flame.ancestry(path)));
    let ids = renumbered(paths.keys().map(|&path| flame.paths[path as usize].1));
    let weights = |all: &[(u32, f64)]| all.iter().map(|(path, ms)| [paths[path] as u64, (1e3 * ms) as u64]).collect();
    let function = |&id: &u32| match &flame.functions[id as usize] {
        (name, Some(Owner::Game)) => (&**name, "game"),
        (name, Some(Owner::Driver)) => (&**name, "driver"),
        (name, Some(Owner::System)) => (&**name, "system"),
        (name, None) => (&**name, "wait"),
    };
    let path = |&path: &u32| {
        let (caller, function) = flame.paths[path as usize];
        (caller.map(|caller| paths[&caller]), ids[&function])
    };
    let findings = &report.run.findings;
    let held = findings.cpu_phases.iter().filter(|phase| functions::matters(phase, report));
    let groups = findings.hitch_groups.iter().filter(|_| words::are_groups_of_use(&findings.hitch_groups));
    Stacks {
        functions: ids.keys().map(function).collect(),
        paths: paths.keys().map(path).collect(),
        blocks: flame
            .blocks
            .iter()
            .map(|(frames, count, all)| (*frames.start(), *frames.end(), *count, weights(all)))
            .collect(),
        hitches: flame.hitches.iter().map(|(frame, all)| (*frame, weights(all))).collect(),
        advice: held
            .map(|it| {
                (
                    it.phase,
                    format!("{}. {}", functions::split(it, true), functions::advice(it, report).unwrap_or_default()),
                )
            })
            .collect(),
        hint: functions::hint(report),
        groups: groups
            .map(|it| (it.count, it.lost_ms as f32, it.worst_frame, words::period(it), words::group(it)))
            .collect(),
    }
}
