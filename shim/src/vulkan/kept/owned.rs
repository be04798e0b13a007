//! Objects that are destroyed when their last user lets go of them.

use std::ffi::CStr;
use std::ptr::null;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use ash::vk::{self, Handle};

use crate::vulkan::api::{ExtraCommands, ObjectCommands};

/// Every function that destroys an object has this form.
pub type Destroy = unsafe extern "system" fn(vk::Device, u64, *const vk::AllocationCallbacks);

/// A device, for the threads and objects that outlast a call of the game's.
pub struct Maker {
    pub device: vk::Device,
    pub call: ExtraCommands,
    /// `None` on a device with no shader objects.
    pub objects: Option<ObjectCommands>,
    pub physical: (vk::PhysicalDevice, vk::PFN_vkGetPhysicalDeviceFormatProperties),
    pub is_gone: AtomicBool,
}

pub struct Owned {
    maker: Arc<Maker>,
    handle: u64,
    /// One of the game's gets this only once the game has destroyed it.
    ending: OnceLock<(Destroy, Option<vk::AllocationCallbacks<'static>>)>,
}

// SAFETY: the only pointer is that of the game's allocator, which any thread may call.
unsafe impl Send for Owned {}
// SAFETY: as above.
unsafe impl Sync for Owned {}

impl Maker {
    pub fn new(
        device: vk::Device,
        physical: (vk::PhysicalDevice, vk::PFN_vkGetPhysicalDeviceFormatProperties),
        find: impl Fn(&CStr) -> vk::PFN_vkVoidFunction,
    ) -> Option<Arc<Self>> {
        let (call, objects) = (ExtraCommands::load(&find)?, ObjectCommands::load(&find));
        Some(Arc::new(Self { device, call, objects, physical, is_gone: false.into() }))
    }

    /// Makes an object of fips's own.
    ///
    /// # Safety
    /// `info` is valid, and the two functions are for the same kind of object.
    pub unsafe fn make<I, H: Handle + Default>(
        self: &Arc<Self>,
        (create, destroy): (
            unsafe extern "system" fn(vk::Device, *const I, *const vk::AllocationCallbacks, *mut H) -> vk::Result,
            unsafe extern "system" fn(vk::Device, H, *const vk::AllocationCallbacks),
        ),
        info: &I,
    ) -> Option<Owned> {
        let mut handle = H::default();
        // SAFETY: as the caller promises.
        unsafe { create(self.device, info, null(), &mut handle) }.result().ok().map(|()| self.own(handle, destroy))
    }

    pub fn own<H: Handle>(
        self: &Arc<Self>,
        handle: H,
        destroy: unsafe extern "system" fn(vk::Device, H, *const vk::AllocationCallbacks),
    ) -> Owned {
        const { assert!(size_of::<H>() == size_of::<u64>()) };
        let owned = self.of_game(handle.as_raw());
        // SAFETY: a handle is passed as a number of that size.
        owned.destroy_with(unsafe { std::mem::transmute::<*const (), Destroy>(destroy as *const ()) }, None);
        owned
    }

    pub fn of_game(self: &Arc<Self>, handle: u64) -> Owned {
        Owned { maker: self.clone(), handle, ending: OnceLock::new() }
    }
}

impl Owned {
    pub fn get<H: Handle>(&self) -> H {
        H::from_raw(self.handle)
    }

    pub fn destroy_with(&self, destroy: Destroy, allocator: Option<vk::AllocationCallbacks<'static>>) {
        _ = self.ending.set((destroy, allocator));
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if let Some((destroy, allocator)) = self.ending.get().filter(|_| !self.maker.is_gone.load(Relaxed)) {
            // SAFETY: the device is alive, and whatever uses the object holds it.
            unsafe { destroy(self.maker.device, self.handle, allocator.as_ref().map_or(null(), std::ptr::from_ref)) };
        }
    }
}
