//! `VK_KHR_pipeline_binary`, which is newer than ash. A pipeline that is made from binaries need come with no code.

use std::collections::HashMap;
use std::ffi::c_void;

use ash::vk;

use super::api::{chain, slice};

const PIPELINE_BINARY_INFO: vk::StructureType = vk::StructureType::from_raw(1_000_483_002);

/// The start of `VkPipelineBinaryCreateInfoKHR`.
#[repr(C)]
pub struct CreateInfo {
    head: vk::BaseInStructure<'static>,
    saved: *const KeysAndData,
}

#[repr(C)]
struct KeysAndData {
    count: u32,
    keys: *const Key,
}

#[repr(C)]
struct Key {
    head: vk::BaseInStructure<'static>,
    length: u32,
    bytes: [u8; 32],
}

/// Both `VkPipelineBinaryInfoKHR` and `VkPipelineBinaryHandlesInfoKHR`.
#[repr(C)]
pub struct List {
    head: vk::BaseInStructure<'static>,
    count: u32,
    handles: *const u64,
}

/// The keys of those that the game has loaded.
#[derive(Default)]
pub struct Binaries(HashMap<u64, Vec<u8>>);

impl Binaries {
    /// # Safety
    /// This and `key_of` take what the game has passed.
    pub unsafe fn add(&mut self, info: &CreateInfo, made: &List) {
        // SAFETY: as the caller promises.
        let (keys, handles) = unsafe {
            (
                info.saved.as_ref().map_or(&[][..], |saved| slice(saved.keys, saved.count)),
                slice(made.handles, made.count),
            )
        };
        let bytes = |key: &Key| key.bytes.iter().take(key.length as usize).copied().collect();
        self.0.extend(handles.iter().copied().zip(keys.iter().map(bytes)));
    }

    pub fn remove(&mut self, handle: u64) {
        self.0.remove(&handle);
    }

    /// Takes a pipeline's chain. `None` unless it is made from binaries, and empty if a key is not known.
    pub unsafe fn key_of(&self, next: *const c_void) -> Option<Vec<u8>> {
        // SAFETY: as the caller promises, and the tag gives the type.
        let handles = unsafe {
            let list =
                &*std::ptr::from_ref(chain(next).find(|link| link.s_type == PIPELINE_BINARY_INFO)?).cast::<List>();
            Some(slice(list.handles, list.count)).filter(|handles| !handles.is_empty())?
        };
        let keys: Option<Vec<&[u8]>> = handles.iter().map(|handle| Some(&self.0.get(handle)?[..])).collect();
        Some(keys.unwrap_or_default().concat())
    }
}
