//! A GPU: what it can sample, its sample buffers and its clock.

use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use objc2::rc::Retained;
use objc2::runtime::{AnyClass, ProtocolObject};
use objc2::{Message, msg_send};
use objc2_foundation::NSString;
use objc2_metal::*;

use super::objects::{Id, Table, address, text, typed};
use super::pool::Pool;
use super::sets::Set;
use crate::core::calibration::{Calibration, Pair};
use crate::core::submit::encoders::attribute::{Finished, Wanted, attribute};
use crate::core::submit::encoders::samples::Samples;
use crate::core::submit::times::BufferTimes;
use crate::counters::{glob, name_matches};
use crate::sink::{Sink, lock};
use crate::wire::memory::{Class, Event, Object, Site, Space};
use crate::wire::settings::StageMethod;
use crate::wire::{ContextInfo, ContextKey, CounterInfo, CounterKey, FrameKey, Method, Nanos, Record};

pub struct Device {
    raw: Retained<ProtocolObject<dyn MTLDevice>>,
    pub context: ContextKey,
    pub points: Points,
    pub timestamps: Option<Pool>,
    /// The other sets that are offered and of use in this run.
    pub counters: Vec<Pool>,
    pub wanted: Wanted,
    calibration: Mutex<Option<Calibration>>,
    /// The names of the sets that can be read.
    sets: Vec<String>,
    /// The clock that the launcher has been told of.
    clock: Mutex<Option<Method>>,
    space: Space,
    /// The last frame in which its memory was read.
    memory_frame: AtomicU64,
}

/// Where the GPU can take samples. Asking for one anywhere else ends the game.
#[derive(Clone, Copy, Debug)]
pub struct Points {
    pub stage: bool,
    pub draw: bool,
    pub dispatch: bool,
    pub blit: bool,
}

/// Far above those of the GL back end, which count from 0.
const FIRST_COUNTER_KEY: u32 = 1 << 31;

/// Devices are kept for good, so their addresses are never reused.
static DEVICES: Table<&'static Device> = Table::new();

impl Device {
    pub fn of(raw: &ProtocolObject<dyn MTLDevice>, sink: &Sink) -> &'static Self {
        static ADDING: Mutex<()> = Mutex::new(());
        let _adding = lock(&ADDING);
        DEVICES.get(address(raw)).unwrap_or_else(|| {
            let device = &*Box::leak(Box::new(Self::new(raw, sink)));
            DEVICES.insert(address(raw), device);
            device
        })
    }

    fn new(raw: &ProtocolObject<dyn MTLDevice>, sink: &Sink) -> Self {
        let settings = &sink.settings;
        let stages = matches!(settings.stages, StageMethod::Auto | StageMethod::Counters);
        let mut wanted = Wanted { per_draw: settings.per_draw, stages, counters: Vec::new() };
        let points = Points::of(raw);
        let is_inside = points.draw || points.dispatch || points.blit;
        let (mut timestamps, mut counters, mut names) = (None, Vec::new(), Vec::new());
        // Some Intel drivers release this array once too often, so it is fetched once and never released.
        let offered = std::mem::ManuallyDrop::new(raw.counterSets());
        let offered = offered.iter().flat_map(|sets| (0..sets.count()).map(|index| sets.objectAtIndex(index)));
        for source in offered {
            let Some(set) = Set::ALL.into_iter().find(|&set| text(names_in(set).0) == text(&source.name())) else {
                continue;
            };
            if !(is_inside || points.stage && set == Set::Timestamp) {
                continue;
            }
            let has = offer_counters(&source, set, sink, &mut wanted);
            names.push(text(&source.name()));
            if set == Set::Timestamp {
                timestamps = Some(Pool::new(raw.retain(), source, set, has));
            } else if stages || wanted.counters.iter().any(|entry| entry.0 == set.layout().id) {
                counters.push(Pool::new(raw.retain(), source, set, has));
            }
        }
        let calibration = Mutex::new(timestamps.is_some().then(|| Calibration::new(read_clocks(raw))));
        let context = sink.next_context();
        let (clock, space, memory_frame) = (Mutex::default(), sink.next_space(), AtomicU64::new(u64::MAX));
        Self {
            raw: raw.retain(),
            context,
            points,
            timestamps,
            counters,
            wanted,
            calibration,
            sets: names,
            clock,
            space,
            memory_frame,
        }
    }

    /// Tells the launcher of the device as a queue comes into use. Its clock is the best that any of its queues has.
    pub fn announce(&self, sink: &Sink, queue_takes_samples: bool) {
        let has_samples = queue_takes_samples && self.timestamps.is_some();
        let clock = if has_samples { Method::Timestamp } else { Method::CommandBuffer };
        let mut told = lock(&self.clock);
        if told.is_some_and(|told| told == clock || told == Method::Timestamp) {
            return;
        }
        *told = Some(clock);
        let sets = &self.sets;
        let renderer = text(&self.raw.name());
        sink.log(format_args!("Metal device {renderer}: {:?}, counter sets {sets:?}", self.points));
        sink.send(&Record::Context(ContextInfo {
            key: self.context,
            api: "metal".into(),
            binding: "metal".into(),
            vendor: renderer.split(' ').next().unwrap_or_default().into(),
            version: system_version().unwrap_or_default(),
            renderer,
            clock,
            counters: (!sets.is_empty()).then(|| format!("MTLCounterSampleBuffer ({})", sets.join(", "))),
        }));
        if sink.settings.clock.is_some_and(|clock| clock != Method::Timestamp) {
            sink.warn("--clock does not apply to Metal, which has only timestamps; leave it out");
        }
        if sink.settings.stages == StageMethod::Probe {
            sink.warn("Metal has no stage probe, so its programs get no stage figures; use --stages auto");
        }
    }

    /// Tells the launcher what the device holds, once in each frame.
    pub fn note_memory(&self, sink: &Sink, frame: FrameKey) {
        if self.memory_frame.swap(frame.0, Relaxed) != frame.0 {
            let (used, budget) = (self.raw.currentAllocatedSize() as u64, self.raw.recommendedMaxWorkingSetSize());
            let object = Object { space: self.space, class: Class::Device, name: 1 };
            sink.note(&Event::Sized { object, site: Site::default(), bytes: used, is_filled: false });
            sink.note(&Event::Driver { used, budget });
        }
    }

    /// Works out a buffer's times. If its samples do not fit it, the clocks may have parted, and are read again.
    pub fn attribute(&self, mut buffer: Finished) -> BufferTimes {
        let has_samples =
            buffer.passes.iter().any(|pass| matches!(pass.samples, Samples::Whole(_) | Samples::Edges { .. }));
        let Some(end) = buffer.interval.filter(|_| has_samples).map(|interval| interval.end) else {
            return attribute(&buffer, &self.wanted);
        };
        let mut held = lock(&self.calibration);
        let Some(calibration) = held.as_mut() else { return attribute(&buffer, &self.wanted) };
        let mut attempt = |calibration: &mut Calibration, reads: bool| {
            if reads {
                calibration.add(read_clocks(&self.raw));
            }
            buffer.calibration = Some(*calibration);
            attribute(&buffer, &self.wanted)
        };
        let is_stale = !calibration.reaches(end);
        let mut times = attempt(calibration, is_stale);
        if times.has_strays && !is_stale && calibration.is_in_doubt(end) {
            times = attempt(calibration, true);
            if times.has_strays {
                calibration.note_read_in_vain();
            }
        }
        times
    }
}

impl Points {
    fn of(device: &ProtocolObject<dyn MTLDevice>) -> Self {
        let has = |point| device.supportsCounterSampling(point);
        Self {
            stage: has(MTLCounterSamplingPoint::AtStageBoundary),
            draw: has(MTLCounterSamplingPoint::AtDrawBoundary),
            dispatch: has(MTLCounterSamplingPoint::AtDispatchBoundary),
            blit: has(MTLCounterSamplingPoint::AtBlitBoundary),
        }
    }
}

/// Metal's drivers come with the system, and have no version of their own.
fn system_version() -> Option<String> {
    // SAFETY: these are Foundation's methods, and each returns an object that the autorelease pool keeps.
    unsafe {
        let process: Id = msg_send![AnyClass::get(c"NSProcessInfo")?, processInfo];
        typed(msg_send![process, operatingSystemVersionString]).map(text)
    }
}

fn read_clocks(device: &ProtocolObject<dyn MTLDevice>) -> Pair {
    let (mut host, mut ticks) = (0, 0);
    // SAFETY: both are valid places for the results.
    unsafe { device.sampleTimestamps_gpuTimestamp(NonNull::from(&mut host), NonNull::from(&mut ticks)) };
    Pair { host: Nanos(host), ticks }
}

/// Defines the counters of a set that the user asked for. Returns which indices in a sample hold a counter.
fn offer_counters(source: &ProtocolObject<dyn MTLCounterSet>, set: Set, sink: &Sink, wanted: &mut Wanted) -> Vec<bool> {
    let counters = source.counters();
    let offered: Vec<_> = (0..counters.count()).map(|index| text(&counters.objectAtIndex(index).name())).collect();
    let group = text(&source.name());
    let offer = |(index, name): (usize, &NSString)| {
        let name = text(name);
        let Some(number) = offered.iter().position(|offered| *offered == name) else { return false };
        let names_it = |pattern: &String| {
            name_matches(pattern, &group, &name)
                || pattern.strip_suffix(&format!("/#{number}")).is_some_and(|within| glob(within, &group))
        };
        if sink.settings.counters.iter().any(names_it) {
            let key = CounterKey(FIRST_COUNTER_KEY + (set as usize * 8 + index) as u32);
            let info = CounterInfo { key, group: group.clone(), name, unit: set.unit().into(), is_ratio: false };
            sink.send(&Record::Counter(info));
            wanted.counters.push((set.layout().id, index, key));
        }
        true
    };
    names_in(set).1.into_iter().enumerate().map(offer).collect()
}

/// Metal's name for a set, and for each value in one of its samples.
fn names_in(set: Set) -> (&'static NSString, Vec<&'static NSString>) {
    // SAFETY: Metal defines these constants, and never changes them.
    unsafe {
        match set {
            Set::Timestamp => (MTLCommonCounterSetTimestamp, vec![MTLCommonCounterTimestamp]),
            Set::StageUtilization => (
                MTLCommonCounterSetStageUtilization,
                vec![
                    MTLCommonCounterTotalCycles,
                    MTLCommonCounterVertexCycles,
                    MTLCommonCounterTessellationCycles,
                    MTLCommonCounterPostTessellationVertexCycles,
                    MTLCommonCounterFragmentCycles,
                    MTLCommonCounterRenderTargetWriteCycles,
                ],
            ),
            Set::Statistic => (
                MTLCommonCounterSetStatistic,
                vec![
                    MTLCommonCounterTessellationInputPatches,
                    MTLCommonCounterVertexInvocations,
                    MTLCommonCounterPostTessellationVertexInvocations,
                    MTLCommonCounterClipperInvocations,
                    MTLCommonCounterClipperPrimitivesOut,
                    MTLCommonCounterFragmentInvocations,
                    MTLCommonCounterFragmentsPassed,
                    MTLCommonCounterComputeKernelInvocations,
                ],
            ),
        }
    }
}
