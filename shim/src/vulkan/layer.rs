//! The layer's side of the loader's interface: how it is found, and how it finds the next layer.

use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::{Arc, Mutex, Weak};

use ash::vk;

use super::api::{InstanceCommands, SetLoaderData, cast, chain, dispatch_key, slice, text};
use super::device::{DEVICES, Device, MAX_HOOKS, Meter};
use super::kept::Kept;
use super::opening::{Instance, Opening};
use super::table::Table;
use super::{engines, hooks};
use crate::sink::{contain, lock};

const INTERFACE_VERSION: u32 = 2;
/// What a structure of the loader's holds.
const NEXT_LAYER: u32 = 0;
const LOADER_DATA_CALLBACK: u32 = 1;
const FEATURE_QUERIES: [&CStr; 2] = [c"vkGetPhysicalDeviceFeatures2KHR", c"vkGetPhysicalDeviceFeatures2"];
const MEMORY_QUERIES: [&CStr; 2] =
    [c"vkGetPhysicalDeviceMemoryProperties2KHR", c"vkGetPhysicalDeviceMemoryProperties2"];

static INSTANCES: Table<Instance, 64> = Table::new();

#[repr(C)]
struct Negotiation {
    kind: u32,
    next: *mut c_void,
    version: u32,
    find_in_instance: vk::PFN_vkGetInstanceProcAddr,
    find_in_device: vk::PFN_vkGetDeviceProcAddr,
    find_in_physical_device: vk::PFN_vkVoidFunction,
}

/// The start of each structure that the loader puts into a creation's chain.
#[repr(C)]
struct LoaderInfo {
    kind: vk::StructureType,
    next: *const c_void,
    holds: u32,
    value: *const c_void,
}

/// An instance's links have another function in the place of the last.
#[repr(C)]
struct LayerLink {
    next: *const Self,
    find_in_instance: vk::PFN_vkGetInstanceProcAddr,
    find_in_device: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// The manifest names it. An export called `vk…` would be found by a game that has no loader, or has the layer off.
#[cfg_attr(preload, unsafe(no_mangle))]
unsafe extern "system" fn fips_negotiate_layer(negotiation: &mut Negotiation) -> vk::Result {
    if negotiation.version < INTERFACE_VERSION {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    }
    *negotiation = Negotiation {
        version: INTERFACE_VERSION,
        find_in_instance,
        find_in_device,
        find_in_physical_device: None,
        ..*negotiation
    };
    vk::Result::SUCCESS
}

unsafe fn loader_info(next: *const c_void, kind: vk::StructureType, holds: u32) -> Option<*mut LoaderInfo> {
    let is_wanted = |link: &*mut LoaderInfo| {
        // SAFETY: the tag is read first, and gives the type.
        unsafe { (**link).kind == kind && (**link).holds == holds }
    };
    // SAFETY: the loader has passed the chain.
    unsafe { chain(next) }.map(|link| std::ptr::from_ref(link).cast_mut().cast()).find(is_wanted)
}

/// Each layer takes the first link, and leaves the rest for those below it. They take theirs too, so the function that
/// is returned, which leaves them, comes before each call downwards.
unsafe fn take_link<'a>(next: *const c_void, kind: vk::StructureType) -> Option<(&'a LayerLink, impl Fn())> {
    // SAFETY: the loader means this structure to be written to, and it lasts for the whole creation.
    unsafe {
        let info = loader_info(next, kind, NEXT_LAYER)?;
        let link = (*info).value.cast::<LayerLink>().as_ref()?;
        Some((link, move || (*info).value = link.next.cast()))
    }
}

unsafe extern "system" fn find_in_instance(instance: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller passes a C string, and null or a live instance. It casts the result by its name.
    unsafe {
        let own = match CStr::from_ptr(name).to_bytes() {
            b"vkGetInstanceProcAddr" => find_in_instance as *const (),
            b"vkGetDeviceProcAddr" => find_in_device as *const (),
            b"vkCreateInstance" => create_instance as *const (),
            b"vkDestroyInstance" => destroy_instance as *const (),
            b"vkCreateDevice" => create_device as *const (),
            _ => {
                let known = INSTANCES.get(dispatch_key(instance))?;
                let next = (known.find_next)(instance, name)?;
                if known.get_features.is_some() && FEATURE_QUERIES.contains(&CStr::from_ptr(name)) {
                    return std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(get_features as *const ());
                }
                let hook =
                    hooks::find(CStr::from_ptr(name)).filter(|hook| known.call.is_some() && hook.is_of_instance());
                return hook.map_or(Some(next), |hook| hook.function());
            }
        };
        std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(own)
    }
}

unsafe extern "system" fn find_in_device(handle: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: as above.
    unsafe {
        if CStr::from_ptr(name) == c"vkGetDeviceProcAddr" {
            return std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(find_in_device as *const ());
        }
        let device = Device::of(handle)?;
        let next = (device.find_next)(handle, name)?;
        hooks::find_for(device, CStr::from_ptr(name)).map_or(Some(next), |hook| hook.function())
    }
}

/// The manifest offers `VK_EXT_frame_boundary`, so its feature is there whatever the driver says.
unsafe extern "system" fn get_features(physical: vk::PhysicalDevice, features: *mut vk::PhysicalDeviceFeatures2) {
    // SAFETY: the game's call is valid, and passes a chain that is there to be written to. A tag gives a link's type.
    unsafe {
        let Some(next) = INSTANCES.get(dispatch_key(physical)).and_then(|instance| instance.get_features) else {
            return;
        };
        cast::<vk::PFN_vkGetPhysicalDeviceFeatures2>(next)(physical, features);
        let mut link = (*features).p_next.cast::<vk::BaseOutStructure>();
        while !link.is_null() {
            if (*link).s_type == vk::StructureType::PHYSICAL_DEVICE_FRAME_BOUNDARY_FEATURES_EXT {
                (*link.cast::<vk::PhysicalDeviceFrameBoundaryFeaturesEXT>()).frame_boundary = vk::TRUE;
            }
            link = (*link).p_next;
        }
    }
}

/// A layer above this one is handed the game's calls first, so what it draws looks like the game's.
unsafe fn warn_of_overlays(meter: &Meter, below: &LayerLink) {
    // SAFETY: the loader's links last for the whole creation.
    let links = std::iter::successors(Some(below), |link| unsafe { link.next.as_ref() });
    for name in engines::overlays_besides(&Vec::from_iter(links.map(|link| link.find_in_instance as usize))) {
        meter.gpu.timeline.sink.warn(&format!(
            "{name} is loaded, and not below fips's layer, so what it draws or presents counts as the game's; turn it off"
        ));
    }
}

unsafe extern "system" fn create_instance(
    info: &vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    made: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: the loader passes the game's valid call, with its own structures in the chain.
    unsafe {
        let link = take_link(info.p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO);
        let find_next = link.map(|(link, leave_rest)| (leave_rest(), link.find_in_instance).1);
        let create = find_next.and_then(|find| find(vk::Instance::null(), c"vkCreateInstance".as_ptr()));
        let Some((find_next, create)) = find_next.zip(create) else { return vk::Result::ERROR_INITIALIZATION_FAILED };
        let result = cast::<vk::PFN_vkCreateInstance>(create)(info, allocator, made);
        if result != vk::Result::SUCCESS {
            return result;
        }
        let (handle, application) = (*made, info.p_application_info.as_ref().copied().unwrap_or_default());
        let mut extensions = slice(info.pp_enabled_extension_names, info.enabled_extension_count).iter();
        let has_properties_2 =
            extensions.any(|&name| CStr::from_ptr(name) == vk::KHR_GET_PHYSICAL_DEVICE_PROPERTIES2_NAME);
        let engine = text(application.p_engine_name);
        let is_measured = !engines::is_passed_through(&text(application.p_application_name), &engine);
        let call = InstanceCommands::load(|name| find_next(handle, name.as_ptr())).filter(|_| is_measured);
        let (version, devices) = (application.api_version, Mutex::default());
        // Asked later, the loader would answer with the top of the chain, which is this layer.
        let [get_features, get_memory] = [FEATURE_QUERIES, MEMORY_QUERIES].map(|names| {
            names[usize::from(!has_properties_2)..].iter().find_map(|name| find_next(handle, name.as_ptr()))
        });
        let instance =
            Instance { handle, find_next, get_features, get_memory, call, engine, version, has_properties_2, devices };
        INSTANCES.replace(dispatch_key(handle), instance);
        result
    }
}

unsafe extern "system" fn destroy_instance(handle: vk::Instance, allocator: *const vk::AllocationCallbacks) {
    // SAFETY: the game is destroying it, so nothing else uses it.
    unsafe {
        let Some(instance) = INSTANCES.remove(dispatch_key(handle)) else { return };
        // Some games leave a device behind. The loader then unloads its driver, and may give its key to another.
        for device in lock(&instance.devices).iter().filter_map(Weak::upgrade) {
            device.meter.iter().flat_map(|meter| &meter.kept).for_each(Kept::abandon);
            hooks::forget_device(device);
        }
        if let Some(destroy) = (instance.find_next)(handle, c"vkDestroyInstance".as_ptr()) {
            cast::<vk::PFN_vkDestroyInstance>(destroy)(handle, allocator);
        }
    }
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    made: *mut vk::Device,
) -> vk::Result {
    const LOADER: vk::StructureType = vk::StructureType::LOADER_DEVICE_CREATE_INFO;
    // SAFETY: as in `create_instance`.
    let create = || unsafe {
        let (instance, (link, leave_rest)) = (INSTANCES.get(dispatch_key(physical))?, take_link(info.p_next, LOADER)?);
        // Some layers need the real instance here.
        let create = (link.find_in_instance)(instance.handle, c"vkCreateDevice".as_ptr())?;
        let find_next = link.find_in_device?;
        let set_loader_data = loader_info(info.p_next, LOADER, LOADER_DATA_CALLBACK)
            .and_then(|info| std::mem::transmute::<*const c_void, Option<SetLoaderData>>((*info).value));
        let mut opening = contain(|| Opening::new(instance, physical, info)).flatten();
        let create = |info: &vk::DeviceCreateInfo| {
            leave_rest();
            cast::<vk::PFN_vkCreateDevice>(create)(physical, info, allocator, made)
        };
        let result = opening.as_mut().map_or_else(|| create(info), |opening| opening.create(info, create));
        if result != vk::Result::SUCCESS {
            return Some(result);
        }
        let (handle, mut next) = (*made, [None; MAX_HOOKS]);
        for (slot, hook) in next.iter_mut().zip(hooks::all()) {
            let name = CString::new(hook.name).ok()?;
            let of_instance = || (instance.find_next)(instance.handle, name.as_ptr());
            *slot = find_next(handle, name.as_ptr()).or_else(|| hook.is_of_instance().then(of_instance).flatten());
        }
        let find = |name: &CStr| find_next(handle, name.as_ptr());
        let meter = contain(|| opening?.finish(handle, find, set_loader_data?)).flatten();
        let device = Arc::new(Device { key: dispatch_key(handle), next, find_next, meter });
        device.measure(|meter| warn_of_overlays(meter, link));
        let mut devices = lock(&instance.devices);
        devices.retain(|device| device.strong_count() > 0);
        devices.push(Arc::downgrade(&device));
        DEVICES.replace(device.key, device);
        Some(result)
    };
    create().unwrap_or(vk::Result::ERROR_INITIALIZATION_FAILED)
}
