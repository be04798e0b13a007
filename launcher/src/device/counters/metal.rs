//! The counters of the default Metal device.

use fips_shim::counters::{Catalogue, Counter, Group, Sharing, Source, ValueType};
use objc2::rc::autoreleasepool;
use objc2_metal::*;

use super::Gpu;
use crate::device::scene::metal::default_device;
use crate::ui::error::Result;
use crate::ui::text::printable;

/// A counter set's name, the unit of its counters, and their names.
struct Set(String, &'static str, Vec<String>);

struct Sets(Vec<Set>);

/// Lists what the shim can read: the three common sets, and only timestamps where it samples only whole passes.
pub fn open() -> Result<Gpu> {
    autoreleasepool(|_| {
        let device = default_device()?;
        let points = [
            MTLCounterSamplingPoint::AtDrawBoundary,
            MTLCounterSamplingPoint::AtDispatchBoundary,
            MTLCounterSamplingPoint::AtBlitBoundary,
        ];
        let samples_inside = points.into_iter().any(|point| device.supportsCounterSampling(point));
        let samples_at_all = samples_inside || device.supportsCounterSampling(MTLCounterSamplingPoint::AtStageBoundary);
        // SAFETY: Metal defines these constants, and never changes them.
        let common = unsafe {
            [
                (MTLCommonCounterSetTimestamp, "ns", samples_at_all),
                (MTLCommonCounterSetStageUtilization, "cycles", samples_inside),
                (MTLCommonCounterSetStatistic, "count", samples_inside),
            ]
        };
        // Some Intel drivers release this array once too often.
        let offered = std::mem::ManuallyDrop::new(device.counterSets());
        let offered: Vec<_> =
            offered.iter().flat_map(|sets| (0..sets.count()).map(|index| sets.objectAtIndex(index))).collect();
        let sets = common.into_iter().filter(|entry| entry.2).filter_map(|(name, unit, _)| {
            let counters = offered.iter().find(|set| set.name().to_string() == name.to_string())?.counters();
            let names = (0..counters.count()).map(|index| counters.objectAtIndex(index).name().to_string());
            Some(Set(name.to_string(), unit, names.collect()))
        });
        let counters = Some(("Metal", Box::new(Sets(sets.collect())) as _));
        Ok(Gpu { renderer: device.name().to_string(), counters })
    })
}

impl Source for Sets {
    fn groups(&self) -> Vec<Group> {
        let group = |(Set(name, _, counters), id): (&Set, u32)| Group {
            id,
            name: name.clone(),
            max_active: counters.len(),
            sharing: Sharing::Any,
            counter_ids: (0..counters.len() as u32).collect(),
        };
        self.0.iter().zip(0..).map(group).collect()
    }

    fn counter(&self, group: &Group, id: u32) -> Option<Counter> {
        let Set(_, unit, names) = self.0.get(group.id as usize)?;
        let (name, unit) = (names.get(id as usize)?.clone(), (*unit).to_owned());
        Some(Counter {
            id: (group.id, id),
            name,
            value_type: ValueType::U64,
            offset: 0,
            unit,
            is_ratio: false,
            range: None,
        })
    }
}

/// For `fips doctor`.
pub fn describe() -> String {
    open().map_or_else(
        |error| format!("counters  unknown: {}\n", printable(&error.cause)),
        |gpu| summary(&gpu, gpu.catalogue().as_ref(), ""),
    )
}

/// Metal's sets mean the same on every GPU, so no rules apply.
pub fn summary(_: &Gpu, catalogue: Option<&Catalogue>, _user_rules: &str) -> String {
    let sets: Vec<_> = catalogue.iter().flat_map(|all| all.groups()).map(|set| printable(&set.name)).collect();
    match sets[..] {
        [] => "counters  none, so only whole command buffers are timed\n".to_owned(),
        _ => format!("counters  Metal's sets: {}\n", sets.join(", ")),
    }
}
