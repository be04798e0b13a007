//! Copies what the game passes, with all that it points to. A structure that is not listed here cannot be copied.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null;

use ash::vk::{self, TaggedStructure};

use crate::vulkan::api::chain;

/// In words. Most command buffers are small, so blocks begin at the first size and double up to the second.
const BLOCK: [usize; 2] = [128, 8_192];

/// Nothing in it moves until it is dropped.
#[derive(Default)]
pub struct Arena(Vec<Vec<u64>>);

pub trait Deep: Copy {
    /// Turns its pointers to copies in the arena.
    ///
    /// # Safety
    /// This and the arena's functions take what the game has passed.
    unsafe fn deepen(&mut self, _: &mut Arena) -> Option<()> {
        Some(())
    }
}

impl Arena {
    /// Points `first` to a copy, or to null if there is nothing to copy. The result lasts as long as the arena.
    pub unsafe fn shallow<'a, T: Copy>(&mut self, first: &mut *const T, count: usize) -> &'a mut [T] {
        const { assert!(align_of::<T>() <= 8) };
        if first.is_null() || count == 0 {
            *first = null();
            return &mut [];
        }
        // One more, as a 32-bit process may not align words to their size.
        let words = (count * size_of::<T>()).div_ceil(8) + 1;
        if self.0.last().is_none_or(|block| block.capacity() - block.len() < words) {
            let usual = self.0.last().map_or(BLOCK[0], |block| (2 * block.capacity()).min(BLOCK[1]));
            self.0.push(Vec::with_capacity(words.max(usual)));
        }
        let block = self.0.last_mut().expect("there is a block");
        let start = block.len();
        block.resize(start + words, 0);
        // SAFETY: as the caller promises, and the block has room.
        unsafe {
            let place = block.as_mut_ptr().add(start).cast::<u8>();
            let copy = place.add(place.align_offset(8)).cast::<T>();
            copy.cast::<u8>().copy_from_nonoverlapping(first.cast(), count * size_of::<T>());
            *first = copy;
            std::slice::from_raw_parts_mut(copy, count)
        }
    }

    pub unsafe fn keep<'a, T: Deep>(&mut self, first: &mut *const T, count: usize) -> Option<&'a mut [T]> {
        // SAFETY: as the caller promises.
        unsafe {
            let items = self.shallow(first, count);
            items.iter_mut().try_for_each(|item| item.deepen(self)).map(|()| items)
        }
    }

    pub unsafe fn bytes(&mut self, first: &mut *const c_void, count: usize) {
        let mut bytes = first.cast::<u8>();
        // SAFETY: as the caller promises.
        unsafe { self.shallow(&mut bytes, count) };
        *first = bytes.cast();
    }

    pub unsafe fn text(&mut self, text: &mut *const c_char) {
        // SAFETY: as the caller promises.
        unsafe { self.shallow(text, if text.is_null() { 0 } else { CStr::from_ptr(*text).count_bytes() + 1 }) };
    }

    /// For a `pNext`.
    pub unsafe fn chain(&mut self, next: &mut *const c_void) -> Option<()> {
        // SAFETY: as the caller promises.
        unsafe {
            let link = chain(*next).find(|link| !LEFT_OUT.contains(&link.s_type));
            *next = link.map_or(Some(null()), |link| keep_link(self, link))?;
        }
        Some(())
    }
}

/// These change no result, or are put back by whoever makes a pipeline again.
const LEFT_OUT: [vk::StructureType; 7] = [
    vk::PipelineCreationFeedbackCreateInfo::STRUCTURE_TYPE,
    vk::DebugUtilsObjectNameInfoEXT::STRUCTURE_TYPE,
    vk::ShaderModuleValidationCacheCreateInfoEXT::STRUCTURE_TYPE,
    vk::ShaderModuleCreateInfo::STRUCTURE_TYPE,
    vk::PipelineShaderStageModuleIdentifierCreateInfoEXT::STRUCTURE_TYPE,
    vk::PipelineLibraryCreateInfoKHR::STRUCTURE_TYPE,
    vk::PipelineRenderingCreateInfo::STRUCTURE_TYPE,
];

macro_rules! without_pointers {
    ($($type:ty),*) => { $(impl Deep for $type {})* };
}

/// Each structure has a `pNext`, and then these pointers, each with its count.
macro_rules! with_pointers {
    (@count $it:ident 1) => { 1 };
    (@count $it:ident $count:ident) => { $it.$count as usize };
    ($($name:ident { $($field:ident[$count:tt])* })*) => {$(
        impl Deep for vk::$name<'_> {
            unsafe fn deepen(&mut self, arena: &mut Arena) -> Option<()> {
                // SAFETY: as the caller promises.
                unsafe {
                    $(arena.keep(&mut self.$field, with_pointers!(@count self $count))?;)*
                    arena.chain(&mut *(&raw mut self.p_next).cast())
                }
            }
        }
    )*};
}

/// Those that may be in a chain. The ones after the semicolon are copied by hand.
macro_rules! links {
    ($($name:ident $pointers:tt)*; $($other:ident)*) => {
        with_pointers!($($name $pointers)*);

        unsafe fn keep_link(arena: &mut Arena, link: &vk::BaseInStructure) -> Option<*const c_void> {
            unsafe fn keep_as<T: Deep>(arena: &mut Arena, link: &vk::BaseInStructure) -> Option<*const c_void> {
                let mut link = std::ptr::from_ref(link).cast::<T>();
                // SAFETY: its tag is that of the type.
                unsafe { arena.keep(&mut link, 1) }.map(|_| link.cast())
            }
            // SAFETY: as the caller promises.
            unsafe {
                match link.s_type {
                    $(vk::$name::STRUCTURE_TYPE => keep_as::<vk::$name>(arena, link),)*
                    $(vk::$other::STRUCTURE_TYPE => keep_as::<vk::$other>(arena, link),)*
                    _ => None,
                }
            }
        }
    };
}

without_pointers! {
    u8, u32, u64, vk::Rect2D, vk::Viewport, vk::ClearValue, vk::ImageView, vk::DescriptorSet, vk::DescriptorSetLayout,
    vk::BufferView, vk::DescriptorImageInfo, vk::DescriptorBufferInfo, vk::AccelerationStructureKHR, vk::SampleLocationEXT,
    vk::DynamicState, vk::PushConstantRange, vk::SpecializationMapEntry, vk::VertexInputBindingDescription,
    vk::VertexInputAttributeDescription, vk::VertexInputBindingDivisorDescriptionKHR
}

with_pointers! {
    MemoryBarrier {} BufferMemoryBarrier {} ImageMemoryBarrier {} BufferMemoryBarrier2 {} ImageMemoryBarrier2 {}
    DependencyInfo {
        p_memory_barriers[memory_barrier_count] p_buffer_memory_barriers[buffer_memory_barrier_count]
        p_image_memory_barriers[image_memory_barrier_count]
    }
    BufferCopy2 {} ImageCopy2 {} BufferImageCopy2 {} ImageBlit2 {} ImageResolve2 {}
    CopyBufferInfo2 { p_regions[region_count] } CopyImageInfo2 { p_regions[region_count] }
    CopyBufferToImageInfo2 { p_regions[region_count] } CopyImageToBufferInfo2 { p_regions[region_count] }
    BlitImageInfo2 { p_regions[region_count] } ResolveImageInfo2 { p_regions[region_count] }
    CopyAccelerationStructureInfoKHR {}
    RenderPassBeginInfo { p_clear_values[clear_value_count] } SubpassBeginInfo {} SubpassEndInfo {}
    RenderingAttachmentInfo {}
    RenderingInfo { p_color_attachments[color_attachment_count] p_depth_attachment[1] p_stencil_attachment[1] }
    ConditionalRenderingBeginInfoEXT {} DepthBiasInfoEXT {} DescriptorBufferBindingInfoEXT {}
    VertexInputBindingDescription2EXT {} VertexInputAttributeDescription2EXT {}
    BindDescriptorSetsInfoKHR { p_descriptor_sets[descriptor_set_count] p_dynamic_offsets[dynamic_offset_count] }
    PushDescriptorSetInfoKHR { p_descriptor_writes[descriptor_write_count] }
    PipelineVertexInputStateCreateInfo {
        p_vertex_binding_descriptions[vertex_binding_description_count]
        p_vertex_attribute_descriptions[vertex_attribute_description_count]
    }
    PipelineInputAssemblyStateCreateInfo {} PipelineTessellationStateCreateInfo {} PipelineRasterizationStateCreateInfo {}
    PipelineDepthStencilStateCreateInfo {} PipelineDynamicStateCreateInfo { p_dynamic_states[dynamic_state_count] }
}

links! {
    MemoryBarrier2 {} ExternalMemoryAcquireUnmodifiedEXT {}
    SampleLocationsInfoEXT { p_sample_locations[sample_locations_count] }
    RenderPassAttachmentBeginInfo { p_attachments[attachment_count] }
    RenderingFragmentShadingRateAttachmentInfoKHR {}
    RenderingAttachmentLocationInfoKHR { p_color_attachment_locations[color_attachment_count] }
    RenderingInputAttachmentIndexInfoKHR {
        p_color_attachment_input_indices[color_attachment_count] p_depth_input_attachment_index[1]
        p_stencil_input_attachment_index[1]
    }
    WriteDescriptorSetAccelerationStructureKHR { p_acceleration_structures[acceleration_structure_count] }
    DescriptorBufferBindingPushDescriptorBufferHandleEXT {} DepthBiasRepresentationInfoEXT {}
    GraphicsPipelineLibraryCreateInfoEXT {} PipelineRobustnessCreateInfoEXT {}
    PipelineShaderStageRequiredSubgroupSizeCreateInfo {} PipelineFragmentShadingRateStateCreateInfoKHR {}
    PipelineVertexInputDivisorStateCreateInfoKHR { p_vertex_binding_divisors[vertex_binding_divisor_count] }
    PipelineTessellationDomainOriginStateCreateInfo {} PipelineViewportDepthClipControlCreateInfoEXT {}
    PipelineRasterizationDepthClipStateCreateInfoEXT {} PipelineRasterizationStateStreamCreateInfoEXT {}
    PipelineRasterizationConservativeStateCreateInfoEXT {} PipelineRasterizationLineStateCreateInfoKHR {}
    PipelineRasterizationProvokingVertexStateCreateInfoEXT {} PipelineRasterizationStateRasterizationOrderAMD {}
    PipelineColorBlendAdvancedStateCreateInfoEXT {};
    PipelineCreateFlags2CreateInfoKHR
}

/// A copy is compiled whatever that takes, and has no parent.
pub const NOT_FOR_COPIES: vk::PipelineCreateFlags = vk::PipelineCreateFlags::from_raw(
    vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED.as_raw() | vk::PipelineCreateFlags::DERIVATIVE.as_raw(),
);

impl Deep for vk::PipelineCreateFlags2CreateInfoKHR<'_> {
    unsafe fn deepen(&mut self, arena: &mut Arena) -> Option<()> {
        self.flags &= !vk::PipelineCreateFlags2KHR::from_raw(NOT_FOR_COPIES.as_raw().into());
        // SAFETY: as the caller promises.
        unsafe { arena.chain(&mut self.p_next) }
    }
}

impl Deep for vk::SpecializationInfo<'_> {
    unsafe fn deepen(&mut self, arena: &mut Arena) -> Option<()> {
        // SAFETY: as the caller promises.
        unsafe {
            arena.bytes(&mut self.p_data, self.data_size);
            arena.keep(&mut self.p_map_entries, self.map_entry_count as usize).map(drop)
        }
    }
}

impl Deep for vk::PipelineShaderStageCreateInfo<'_> {
    unsafe fn deepen(&mut self, arena: &mut Arena) -> Option<()> {
        // SAFETY: as the caller promises.
        unsafe {
            arena.text(&mut self.p_name);
            arena.keep(&mut self.p_specialization_info, 1)?;
            arena.chain(&mut self.p_next)
        }
    }
}

impl Deep for vk::PushConstantsInfoKHR<'_> {
    unsafe fn deepen(&mut self, arena: &mut Arena) -> Option<()> {
        // SAFETY: as the caller promises.
        unsafe {
            arena.bytes(&mut self.p_values, self.size as usize);
            arena.chain(&mut self.p_next)
        }
    }
}

/// The marker of the older extension has the same fields.
impl Deep for vk::DebugUtilsLabelEXT<'_> {
    unsafe fn deepen(&mut self, arena: &mut Arena) -> Option<()> {
        self.p_next = null();
        // SAFETY: as the caller promises.
        unsafe { arena.text(&mut self.p_label_name) };
        Some(())
    }
}

/// Only the list that its type names is sure to be there.
impl Deep for vk::WriteDescriptorSet<'_> {
    unsafe fn deepen(&mut self, arena: &mut Arena) -> Option<()> {
        use vk::DescriptorType as Type;
        let list = match self.descriptor_type {
            Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER | Type::SAMPLED_IMAGE => 0,
            Type::STORAGE_IMAGE | Type::INPUT_ATTACHMENT => 0,
            Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER => 1,
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => 2,
            Type::ACCELERATION_STRUCTURE_KHR => 3,
            _ => return None,
        };
        let counts = [0, 1, 2].map(|index| if index == list { self.descriptor_count as usize } else { 0 });
        // SAFETY: as the caller promises.
        unsafe {
            arena.keep(&mut self.p_image_info, counts[0])?;
            arena.keep(&mut self.p_buffer_info, counts[1])?;
            arena.keep(&mut self.p_texel_buffer_view, counts[2])?;
            arena.chain(&mut self.p_next)
        }
    }
}

impl Deep for vk::AccelerationStructureBuildGeometryInfoKHR<'_> {
    unsafe fn deepen(&mut self, arena: &mut Arena) -> Option<()> {
        // SAFETY: as the caller promises. Each kind of geometry begins as triangles do.
        unsafe {
            let geometries = arena.shallow(&mut self.p_geometries, self.geometry_count as usize);
            let is_plain = |each: &vk::AccelerationStructureGeometryKHR| {
                each.p_next.is_null() && each.geometry.triangles.p_next.is_null()
            };
            (self.pp_geometries.is_null() && self.p_next.is_null() && geometries.iter().all(is_plain)).then_some(())
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::vulkan::api::slice;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn copies_outlast_their_originals_and_later_copies(lists in prop::collection::vec((0..3_000usize, any::<u8>()), 0..40)) {
            let mut arena = Arena::default();
            // SAFETY: each list is alive while it is copied, and the arena while the copies are read.
            unsafe {
                let keep = |&(length, byte): &(usize, u8)| &*arena.shallow(&mut vec![byte; length].as_ptr(), length);
                for (copy, &(length, byte)) in Vec::from_iter(lists.iter().map(keep)).into_iter().zip(&lists) {
                    prop_assert_eq!(copy, vec![byte; length]);
                }
            }
        }
    }

    #[test]
    fn a_chain_is_copied_unless_it_has_an_unknown_link() {
        let (mut arena, mut views) = (Arena::default(), [vk::Handle::from_raw(7)]);
        let mut link = vk::RenderPassAttachmentBeginInfo::default().attachments(&views);
        let mut info = vk::RenderPassBeginInfo { p_next: (&raw const link).cast(), ..Default::default() };
        let mut other = info;
        // SAFETY: all of it is alive.
        unsafe {
            assert!(info.deepen(&mut arena).is_some());
            (&raw mut link.s_type).write_volatile(vk::StructureType::APPLICATION_INFO);
            assert!(other.deepen(&mut arena).is_none());
            (&raw mut views[0]).write_volatile(vk::ImageView::null());
            let copy = &*info.p_next.cast::<vk::RenderPassAttachmentBeginInfo>();
            assert_eq!(slice(copy.p_attachments, copy.attachment_count), [vk::Handle::from_raw(7)]);
        }
    }
}
