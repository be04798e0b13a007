//! The commands that fips itself calls, and ways to read what the game passes.

use std::ffi::{CStr, c_char, c_void};

use ash::vk::{self, Handle, TaggedStructure};

/// ash's own tables fill their gaps with functions that panic.
macro_rules! commands {
    ($table:ident { $($field:ident: $type:ident,)* }) => {
        pub struct $table {
            $(pub $field: vk::$type,)*
        }

        impl $table {
            /// `None` if one is missing.
            pub fn load(find: impl Fn(&CStr) -> vk::PFN_vkVoidFunction) -> Option<Self> {
                let find = |name: &str| find(CStr::from_bytes_with_nul(name.strip_prefix("PFN_")?.as_bytes()).ok()?);
                // SAFETY: each function is found by the name of its type.
                Some(Self { $($field: unsafe { cast(find(concat!(stringify!($type), "\0"))?) },)* })
            }
        }
    };
}

commands!(InstanceCommands {
    properties: PFN_vkGetPhysicalDeviceProperties,
    features: PFN_vkGetPhysicalDeviceFeatures,
    families: PFN_vkGetPhysicalDeviceQueueFamilyProperties,
    memory: PFN_vkGetPhysicalDeviceMemoryProperties,
    formats: PFN_vkGetPhysicalDeviceFormatProperties,
    extensions: PFN_vkEnumerateDeviceExtensionProperties,
});

commands!(Commands {
    create_query_pool: PFN_vkCreateQueryPool,
    destroy_query_pool: PFN_vkDestroyQueryPool,
    create_event: PFN_vkCreateEvent,
    destroy_event: PFN_vkDestroyEvent,
    set_event_now: PFN_vkSetEvent,
    create_semaphore: PFN_vkCreateSemaphore,
    destroy_semaphore: PFN_vkDestroySemaphore,
    create_fence: PFN_vkCreateFence,
    destroy_fence: PFN_vkDestroyFence,
    reset_fences: PFN_vkResetFences,
    fence_status: PFN_vkGetFenceStatus,
    wait_for_fences: PFN_vkWaitForFences,
    create_buffer: PFN_vkCreateBuffer,
    destroy_buffer: PFN_vkDestroyBuffer,
    buffer_needs: PFN_vkGetBufferMemoryRequirements,
    image_needs: PFN_vkGetImageMemoryRequirements,
    allocate_memory: PFN_vkAllocateMemory,
    free_memory: PFN_vkFreeMemory,
    bind_memory: PFN_vkBindBufferMemory,
    map_memory: PFN_vkMapMemory,
    create_command_pool: PFN_vkCreateCommandPool,
    destroy_command_pool: PFN_vkDestroyCommandPool,
    reset_command_pool: PFN_vkResetCommandPool,
    allocate_command_buffers: PFN_vkAllocateCommandBuffers,
    free_command_buffers: PFN_vkFreeCommandBuffers,
    begin_command_buffer: PFN_vkBeginCommandBuffer,
    end_command_buffer: PFN_vkEndCommandBuffer,
    submit: PFN_vkQueueSubmit,
    write_timestamp: PFN_vkCmdWriteTimestamp,
    begin_query: PFN_vkCmdBeginQuery,
    end_query: PFN_vkCmdEndQuery,
    reset_queries: PFN_vkCmdResetQueryPool,
    copy_results: PFN_vkCmdCopyQueryPoolResults,
    copy_to_image: PFN_vkCmdCopyBufferToImage,
    set_event: PFN_vkCmdSetEvent,
    wait_events: PFN_vkCmdWaitEvents,
    barrier: PFN_vkCmdPipelineBarrier,
});

commands!(ExtraCommands {
    create_image: PFN_vkCreateImage,
    destroy_image: PFN_vkDestroyImage,
    image_needs: PFN_vkGetImageMemoryRequirements,
    bind_image: PFN_vkBindImageMemory,
    create_view: PFN_vkCreateImageView,
    destroy_view: PFN_vkDestroyImageView,
    create_framebuffer: PFN_vkCreateFramebuffer,
    destroy_framebuffer: PFN_vkDestroyFramebuffer,
    create_module: PFN_vkCreateShaderModule,
    destroy_module: PFN_vkDestroyShaderModule,
    create_graphics: PFN_vkCreateGraphicsPipelines,
    create_compute: PFN_vkCreateComputePipelines,
    destroy_pipeline: PFN_vkDestroyPipeline,
    bind_pipeline: PFN_vkCmdBindPipeline,
    clear_attachments: PFN_vkCmdClearAttachments,
    copy_image: PFN_vkCmdCopyImage,
    resolve_image: PFN_vkCmdResolveImage,
    blit_image: PFN_vkCmdBlitImage,
    copy_to_buffer: PFN_vkCmdCopyImageToBuffer,
});

commands!(ObjectCommands {
    create: PFN_vkCreateShadersEXT,
    destroy: PFN_vkDestroyShaderEXT,
    bind: PFN_vkCmdBindShadersEXT,
});

/// Makes a dispatchable object that a layer has created fit to be passed to other layers.
pub type SetLoaderData = unsafe extern "system" fn(vk::Device, *mut c_void) -> vk::Result;

/// A device, as the next layer presents it.
pub struct Vk {
    pub device: vk::Device,
    pub call: Commands,
    pub set_loader_data: SetLoaderData,
    pub memory: vk::PhysicalDeviceMemoryProperties,
}

impl Vk {
    pub fn memory_type(&self, needs: &vk::MemoryRequirements, flags: vk::MemoryPropertyFlags) -> Option<u32> {
        let mut types = (0..).zip(self.memory.memory_types_as_slice());
        let found =
            types.find(|(index, kind)| needs.memory_type_bits >> index & 1 == 1 && kind.property_flags.contains(flags));
        found.map(|(index, _)| index)
    }

    /// # Safety
    /// No other thread is using the pool.
    pub unsafe fn new_command_buffer(
        &self,
        pool: vk::CommandPool,
        level: vk::CommandBufferLevel,
    ) -> Option<vk::CommandBuffer> {
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).level(level).command_buffer_count(1);
        // SAFETY: as the caller promises.
        unsafe {
            let buffer = created(|buffer| (self.call.allocate_command_buffers)(self.device, &info, buffer))?;
            (self.set_loader_data)(self.device, buffer.as_raw() as usize as *mut _).result().ok().map(|()| buffer)
        }
    }
}

/// # Safety
/// `F` is the function's own type.
pub unsafe fn cast<F: Copy>(function: unsafe extern "system" fn()) -> F {
    const { assert!(size_of::<F>() == size_of::<usize>()) };
    // SAFETY: as the caller promises.
    unsafe { std::mem::transmute_copy(&function) }
}

/// Gives `create` the place for its result.
pub fn created<T: Default>(create: impl FnOnce(*mut T) -> vk::Result) -> Option<T> {
    let mut object = T::default();
    (create(&mut object) == vk::Result::SUCCESS).then_some(object)
}

/// Makes the two calls that give a list.
pub fn listed<T: Default + Clone>(list: impl Fn(*mut u32, *mut T)) -> Vec<T> {
    let mut count = 0;
    list(&mut count, std::ptr::null_mut());
    let mut items = vec![T::default(); count as usize];
    list(&mut count, items.as_mut_ptr());
    items.truncate(count as usize);
    items
}

/// The address of the loader's table, which a device shares with its queues and command buffers, and an instance with
/// its physical devices. It is 0 for a null handle, which may be destroyed or asked for functions.
///
/// # Safety
/// The handle is null, or dispatchable and alive.
#[inline]
pub unsafe fn dispatch_key(handle: impl Handle) -> u64 {
    // SAFETY: such a handle points to that address.
    unsafe { (handle.as_raw() as usize as *const usize).as_ref() }.map_or(0, |&key| key as u64)
}

/// # Safety
/// `first` is null, `count` is 0, or `first` points to `count` items that outlive the result.
pub unsafe fn slice<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: as the caller promises.
    if first.is_null() || count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}

/// # Safety
/// `text` is null or a C string.
pub unsafe fn text(text: *const c_char) -> String {
    // SAFETY: as the caller promises.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// # Safety
/// `next` is a structure's `pNext`.
pub unsafe fn chain<'a>(next: *const c_void) -> impl Iterator<Item = &'a vk::BaseInStructure<'a>> {
    // SAFETY: every structure in a chain begins like this one.
    unsafe { std::iter::successors(next.cast::<vk::BaseInStructure>().as_ref(), |link| link.p_next.as_ref()) }
}

/// # Safety
/// As for [`chain`].
pub unsafe fn extension<'a, T: TaggedStructure>(next: *const c_void) -> Option<&'a T> {
    // SAFETY: a structure's tag gives its type.
    unsafe { chain(next).find(|link| link.s_type == T::STRUCTURE_TYPE).map(|link| &*std::ptr::from_ref(link).cast()) }
}
