//! Opens a device for measuring: asks for what fips needs beside the game's own wishes, and announces it.

use std::ffi::{CStr, c_char};
use std::ptr::{self, null};
use std::sync::{Arc, Mutex, Weak};

use ash::vk;

use super::api::{Commands, InstanceCommands, SetLoaderData, Vk, cast, chain, created, extension, listed, slice};
use super::clock::Clock;
use super::device::{Device, Meter};
use super::drivers::{Driver, vendor_name};
use super::gpu::{Family, Gpu};
use super::kept::owned::Maker;
use super::kept::{Features, Kept};
use super::memory::{Budgets, Memory};
use super::overlay::Overlay;
use crate::core::plan;
use crate::core::submit::timeline::Timeline;
use crate::wire::settings::{Every, StageMethod};
use crate::wire::{ContextInfo, Method, Record};

const STALLS: &str = "on a GPU, counting invocations in a timed frame stalls it at each span, so programs with short \
    spans read high; for truer times, use --every auto or --stages off";

pub struct Instance {
    pub handle: vk::Instance,
    pub find_next: vk::PFN_vkGetInstanceProcAddr,
    pub get_features: vk::PFN_vkVoidFunction,
    pub get_memory: vk::PFN_vkVoidFunction,
    /// `None` for an instance that is only passed through.
    pub call: Option<InstanceCommands>,
    pub engine: String,
    pub version: u32,
    /// The extension that reads the GPU's clock depends on this one, or on Vulkan 1.1.
    pub has_properties_2: bool,
    pub devices: Mutex<Vec<Weak<Device>>>,
}

impl Instance {
    /// # Safety
    /// The device is one of this instance's.
    unsafe fn has_extension(&self, physical: vk::PhysicalDevice, version: u32, name: &CStr) -> bool {
        let call =
            self.call.as_ref().filter(|_| self.has_properties_2 || version.min(self.version) >= vk::API_VERSION_1_1);
        let Some(call) = call else { return false };
        // SAFETY: as the caller promises.
        let all = listed(|count, list| _ = unsafe { (call.extensions)(physical, null(), count, list) });
        all.iter().any(|each| each.extension_name_as_c_str() == Ok(name))
    }

    /// # Safety
    /// As above.
    unsafe fn can_read_clock(&self, physical: vk::PhysicalDevice, version: u32) -> Option<bool> {
        // SAFETY: as the caller promises. The function is found by its name, and its extension is there.
        unsafe {
            self.has_extension(physical, version, vk::EXT_CALIBRATED_TIMESTAMPS_NAME).then_some(())?;
            let domains: vk::PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR =
                cast((self.find_next)(self.handle, c"vkGetPhysicalDeviceCalibrateableTimeDomainsEXT".as_ptr())?);
            Some(listed(|count, list| _ = domains(physical, count, list)).contains(&vk::TimeDomainKHR::DEVICE))
        }
    }

    /// # Safety
    /// As above.
    unsafe fn budgets(&self, physical: vk::PhysicalDevice, version: u32) -> Option<Budgets> {
        // SAFETY: as the caller promises. The function was found by its name.
        unsafe {
            self.has_extension(physical, version, vk::EXT_MEMORY_BUDGET_NAME).then_some(())?;
            Some((physical, cast(self.get_memory?)))
        }
    }
}

pub struct Opening {
    timeline: &'static Timeline,
    engine: String,
    physical: vk::PhysicalDevice,
    surface_limits: vk::PFN_vkVoidFunction,
    properties: vk::PhysicalDeviceProperties,
    memory: vk::PhysicalDeviceMemoryProperties,
    budgets: Option<Budgets>,
    driver: Driver,
    families: Vec<Family>,
    has_statistics: bool,
    can_calibrate: bool,
    is_group: bool,
    features: Features,
    formats: vk::PFN_vkGetPhysicalDeviceFormatProperties,
}

/// The last of the loader's structures, if the game's features come straight after it.
///
/// The game's own memory may be read-only, and a structure that fips does not know cannot be copied. So only there can
/// a copy of the features take their place.
unsafe fn link_to_features<'a>(info: &'a vk::DeviceCreateInfo) -> Option<&'a vk::BaseInStructure<'a>> {
    let is_loaders = |link: &&vk::BaseInStructure| link.s_type == vk::StructureType::LOADER_DEVICE_CREATE_INFO;
    // SAFETY: the loader has passed the chain.
    let (last, next) =
        unsafe { chain(info.p_next).take_while(is_loaders).last().map(|last| (last, last.p_next.as_ref()))? };
    (next?.s_type == vk::StructureType::PHYSICAL_DEVICE_FEATURES_2).then_some(last)
}

impl Opening {
    /// `None` outside a run, and for an instance that is passed through.
    ///
    /// # Safety
    /// This and `create` take the arguments of the game's call.
    pub unsafe fn new(instance: &Instance, physical: vk::PhysicalDevice, info: &vk::DeviceCreateInfo) -> Option<Self> {
        let (call, timeline) = (instance.call.as_ref()?, Timeline::get()?);
        let (mut properties, mut memory, mut features) = Default::default();
        // SAFETY: as the caller promises.
        unsafe {
            (call.properties)(physical, &mut properties);
            (call.memory)(physical, &mut memory);
            (call.features)(physical, &mut features);
            let (properties, features): (vk::PhysicalDeviceProperties, vk::PhysicalDeviceFeatures) =
                (properties, features);
            let driver = Driver::of(
                properties.vendor_id,
                properties.device_type,
                &device_name(&properties),
                properties.api_version,
            );
            let can_ask = extension::<vk::PhysicalDeviceFeatures2>(info.p_next).is_none_or(|asked| {
                asked.features.pipeline_statistics_query == vk::TRUE || link_to_features(info).is_some()
            });
            let wants_statistics = timeline.sink.settings.stages != StageMethod::Off && !driver.is_tiler;
            let has_statistics = wants_statistics && can_ask && features.pipeline_statistics_query == vk::TRUE;
            let asked = slice(info.p_queue_create_infos, info.queue_create_info_count);
            let family = |(index, properties): (u32, &vk::QueueFamilyProperties)| {
                let queues = asked.iter().filter(|each| each.queue_family_index == index).map(|each| each.queue_count);
                Family::of(properties, queues.sum())
            };
            let families =
                (0..).zip(&listed(|count, list| (call.families)(physical, count, list))).map(family).collect();
            let can_calibrate = instance.can_read_clock(physical, properties.api_version) == Some(true);
            let group = extension::<vk::DeviceGroupDeviceCreateInfo>(info.p_next);
            let (engine, is_group) =
                (instance.engine.clone(), group.is_some_and(|group| group.physical_device_count > 1));
            Some(Self {
                timeline,
                engine,
                physical,
                surface_limits: (instance.find_next)(
                    instance.handle,
                    c"vkGetPhysicalDeviceSurfaceCapabilitiesKHR".as_ptr(),
                ),
                properties,
                memory,
                budgets: instance.budgets(physical, properties.api_version),
                driver,
                families,
                has_statistics,
                can_calibrate,
                is_group,
                features: Features::of(info),
                formats: call.formats,
            })
        }
    }

    /// A driver or a layer may refuse what it has listed. The game then gets the device that it asked for.
    pub unsafe fn create(
        &mut self,
        game: &vk::DeviceCreateInfo,
        create: impl Fn(&vk::DeviceCreateInfo) -> vk::Result,
    ) -> vk::Result {
        const REFUSALS: [vk::Result; 2] =
            [vk::Result::ERROR_FEATURE_NOT_PRESENT, vk::Result::ERROR_EXTENSION_NOT_PRESENT];
        // SAFETY: as the caller promises.
        let result = unsafe { self.create_with_additions(game, &create) };
        if !REFUSALS.contains(&result) || !self.has_statistics && !self.can_calibrate {
            return result;
        }
        (self.has_statistics, self.can_calibrate) = (false, false);
        create(game)
    }

    unsafe fn create_with_additions(
        &self,
        game: &vk::DeviceCreateInfo,
        create: impl Fn(&vk::DeviceCreateInfo) -> vk::Result,
    ) -> vk::Result {
        // SAFETY: as the caller promises. The loader's structure is writable, and gets its own value back.
        unsafe {
            let mut names: Vec<*const c_char> =
                slice(game.pp_enabled_extension_names, game.enabled_extension_count).to_vec();
            if self.can_calibrate
                && names.iter().all(|&name| CStr::from_ptr(name) != vk::EXT_CALIBRATED_TIMESTAMPS_NAME)
            {
                names.push(vk::EXT_CALIBRATED_TIMESTAMPS_NAME.as_ptr());
            }
            let info = game.enabled_extension_names(&names);
            match (extension::<vk::PhysicalDeviceFeatures2>(game.p_next), link_to_features(game)) {
                (None, _) if self.has_statistics => {
                    let features = game.p_enabled_features.as_ref().copied().unwrap_or_default();
                    create(&info.enabled_features(&features.pipeline_statistics_query(true)))
                }
                (Some(asked), Some(link)) if self.has_statistics => {
                    let copy = asked.features(asked.features.pipeline_statistics_query(true));
                    let next = &raw mut (*ptr::from_ref(link).cast_mut()).p_next;
                    let original = next.replace((&raw const copy).cast());
                    let result = create(&info);
                    next.write(original);
                    result
                }
                _ => create(&info),
            }
        }
    }

    pub fn finish(
        self,
        device: vk::Device,
        find: impl Fn(&CStr) -> vk::PFN_vkVoidFunction,
        set_loader_data: SetLoaderData,
    ) -> Option<Arc<Meter>> {
        let Self { timeline, properties, driver, .. } = self;
        let (sink, vk) =
            (timeline.sink, Vk { device, call: Commands::load(&find)?, set_loader_data, memory: self.memory });
        // SAFETY: the device has just been made.
        let new_event = || created(|made| unsafe { (vk.call.create_event)(device, &Default::default(), null(), made) });
        let event = if driver.needs_drain { Some(new_event()?) } else { None };
        // SAFETY: as above.
        event.into_iter().for_each(|event| _ = unsafe { (vk.call.set_event_now)(device, event) });
        let stalls = self.has_statistics && !driver.is_software;
        let counts_apart = stalls && sink.settings.every == Every::Auto;
        if stalls && !counts_apart {
            sink.warn(STALLS);
        }
        let (context, renderer) = (sink.next_context(), device_name(&properties));
        if let Some(asked) = sink.settings.clock.filter(|&asked| asked != Method::Timestamp) {
            sink.warn(&format!("Vulkan has no {} clock, so timestamp was used", asked.name()));
        }
        if sink.settings.stages == StageMethod::Counters {
            sink.warn("Vulkan has no counters for each stage, so --stages gives only invocations; try --stages probe");
        } else if sink.settings.stages == StageMethod::Probe && driver.is_tiler {
            sink.warn("the probe gives no stage times on a GPU that draws in tiles");
        }
        let version = [vk::api_version_major, vk::api_version_minor, vk::api_version_patch];
        let version = format!("Vulkan {}", version.map(|part| part(properties.api_version).to_string()).join("."));
        sink.log(format_args!("context {}: {renderer}, {version}, taken for {}", context.0, driver.name));
        sink.send(&Record::Context(ContextInfo {
            key: context,
            api: "vulkan".to_owned(),
            binding: if self.engine.is_empty() { "layer".to_owned() } else { self.engine.clone() },
            vendor: vendor_name(properties.vendor_id),
            renderer,
            version,
            clock: Method::Timestamp,
            counters: None,
        }));
        timeline.change(|frames| {
            frames.set_device(match () {
                () if driver.is_software => plan::Device::Software,
                () if counts_apart => plan::Device::GpuCountingApart,
                () => plan::Device::Gpu,
            })
        });
        // SAFETY: it is found by its own name.
        let read_clock =
            find(c"vkGetCalibratedTimestampsEXT").filter(|_| self.can_calibrate).map(|found| unsafe { cast(found) });
        let (clock, families) = (Mutex::new(Clock::new(properties.limits.timestamp_period)), self.families);
        let (pools, is_event_set) = (Gpu::new_pools(), false.into());
        let gpu = Gpu {
            vk,
            timeline,
            context,
            driver,
            memory: Memory::new(sink, self.budgets),
            families,
            has_statistics: self.has_statistics,
            counts_apart,
            clock,
            read_clock,
            event,
            is_event_set,
            pools,
        };
        let overlay = || Overlay::new(self.physical, self.surface_limits, find(c"vkGetSwapchainImagesKHR"));
        let maker =
            Kept::is_wanted(&sink.settings).then(|| Maker::new(device, (self.physical, self.formats), &find)).flatten();
        let kept = maker.map(|maker| Kept::new(maker, self.features, &sink.settings));
        kept.iter().for_each(|_| timeline.change(|frames| frames.allow_extras(sink)));
        Some(Meter::new(gpu, self.engine, self.is_group, sink.settings.overlay.then(overlay).flatten(), kept))
    }
}

fn device_name(properties: &vk::PhysicalDeviceProperties) -> String {
    properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
}
