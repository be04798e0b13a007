//! What a GPU's counters give for each stage, and what would unlock more.

use std::collections::BTreeSet;

use fips_shim::counters::{self as rules, Catalogue, CounterPlan, glob};
use fips_shim::wire::Measure;

use super::{Gpu, counted, open};
use crate::ui::text::printable;

/// How much the counters give.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    NoCounters,
    NoRules,
    Busy,
    ActiveAndStall,
}

const EXTENDED_METRICS: &str = "for active and stall time, set INTEL_EXTENDED_METRICS=1; it needs a recent Mesa";
const FREEDRENO: &str = "for counters, set FD_MESA_DEBUG=perfcntrs";
const WRITE_RULES: &str = "if some of them count by stage, write rules for --counter-rules; see docs/stages.md";

/// The first row applies whose pattern matches the renderer, and whose level the counters do not pass.
const HINTS: [(&str, Level, &str); 8] = [
    ("zink*", Level::NoRules, "zink passes no hardware counters on; use the GPU's own OpenGL driver if it has one"),
    (
        "*intel*",
        Level::NoRules,
        "on Haswell and later, counters need root, or `sysctl dev.i915.perf_stream_paranoid=0` \
         (with the xe kernel driver, `sysctl dev.xe.observation_paranoid=0`)",
    ),
    ("*intel*(MTL*", Level::Busy, EXTENDED_METRICS),
    ("*intel*(ARL*", Level::Busy, EXTENDED_METRICS),
    ("FD???*", Level::NoCounters, FREEDRENO),
    ("*adreno*", Level::NoCounters, FREEDRENO),
    ("*radeon*", Level::NoRules, "radeonsi has counters for each stage from GFX7 to GFX10.3 (RDNA2) only"),
    ("V3D*", Level::NoCounters, "counters need a kernel whose v3d driver has performance monitors"),
];

/// For `fips doctor`.
pub fn describe() -> String {
    open().map_or_else(
        |error| format!("counters  unknown: {}\n", printable(&error.cause)),
        |gpu| summary(&gpu, gpu.catalogue().as_ref(), ""),
    )
}

pub fn summary(gpu: &Gpu, catalogue: Option<&Catalogue>, user_rules: &str) -> String {
    let (level, text) = match catalogue.zip(gpu.counters.as_ref()) {
        None => (Level::NoCounters, "none".to_owned()),
        Some((catalogue, (interface, _))) => {
            let counters =
                counted(catalogue.groups().map(|group| group.counter_ids.len()).sum(), "counter", "counters");
            let groups = counted(catalogue.groups().count(), "group", "groups");
            let plan = CounterPlan::for_stages(catalogue, &rules::families(user_rules), &gpu.renderer);
            let (level, mut rules) = describe_rules(&plan);
            if rules::are_unused(user_rules, &plan) {
                rules += "\nwarning: no family in the rules file fits this GPU; check its names against this list";
            }
            (level, format!("{counters} in {groups}, through {interface}\nrules     {rules}"))
        }
    };
    let hint = HINTS.iter().find(|&&(pattern, most, _)| level <= most && glob(pattern, &gpu.renderer));
    let hint = hint.map(|row| row.2).or((level == Level::NoRules).then_some(WRITE_RULES));
    format!("counters  {text}\n{}", hint.map(|hint| format!("  hint: {hint}\n")).unwrap_or_default())
}

fn describe_rules(plan: &CounterPlan) -> (Level, String) {
    let Some(family) = &plan.family else { return (Level::NoRules, "none maps them to stages".to_owned()) };
    let figures = plan.plain_figures();
    let passes: BTreeSet<usize> = figures.iter().flat_map(|figure| &figure.parts).map(|part| part.pass).collect();
    let (level, gives) = match figures.iter().any(|figure| figure.measure == Measure::Busy) {
        true => (Level::Busy, "each stage's share, but no active or stall time"),
        false => (Level::ActiveAndStall, "active and stall time for each stage"),
    };
    (level, format!("{}: {gives}, in {}", printable(family), counted(passes.len(), "pass", "passes")))
}
