//! What each command is to a replay, and how to copy what it points to.

use ash::vk::{self, Handle};

use super::log::Arguments;
use crate::vulkan::api::slice;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// It lasts until something else is set, and does nothing by itself.
    State,
    Scissors,
    PushConstants,
    BindPipeline,
    BindObjects,
    Draw,
    Dispatch,
    BeginPass,
    BeginRendering,
    NextSubpass,
    EndPass,
    /// It is part of a pass, and affects nothing but that pass's drawing.
    OfPass,
    BeginQuery,
    EndQuery,
    /// It must run only as often as the game has said.
    Once,
    /// A command buffer that has it is not replayed.
    Unknown,
}

pub type Keep = unsafe fn(&mut Arguments) -> Option<()>;

#[derive(Clone, Copy)]
pub struct Rule {
    pub name: &'static str,
    pub kind: Kind,
    /// A command that has a pointer needs one.
    pub keep: Option<Keep>,
}

impl Rule {
    pub fn of(name: &'static str) -> Self {
        let verb = name.trim_start_matches("vkCmd").trim_end_matches("KHR").trim_end_matches("EXT");
        Self { name, kind: kind_of(verb), keep: keep_of(verb) }
    }
}

fn kind_of(verb: &str) -> Kind {
    match verb {
        "SetScissor" | "SetScissorWithCount" => Kind::Scissors,
        "PushConstants" | "PushConstants2" => Kind::PushConstants,
        "BindPipeline" => Kind::BindPipeline,
        "BindShaders" => Kind::BindObjects,
        "Dispatch" | "DispatchIndirect" | "DispatchBase" => Kind::Dispatch,
        "BeginRenderPass" | "BeginRenderPass2" => Kind::BeginPass,
        "BeginRendering" => Kind::BeginRendering,
        "NextSubpass" | "NextSubpass2" => Kind::NextSubpass,
        "EndRenderPass" | "EndRenderPass2" | "EndRendering" => Kind::EndPass,
        "ClearAttachments" | "BeginConditionalRendering" | "EndConditionalRendering" => Kind::OfPass,
        "SetRenderingAttachmentLocations" | "SetRenderingInputAttachmentIndices" => Kind::OfPass,
        "BeginQuery" | "BeginQueryIndexed" => Kind::BeginQuery,
        "EndQuery" | "EndQueryIndexed" => Kind::EndQuery,
        "SetEvent" | "SetEvent2" | "SetCheckpointNV" | "WriteBufferMarkerAMD" | "WriteBufferMarker2AMD" => Kind::Once,
        "SetDeviceMask" => Kind::Once,
        // What one vendor's commands mean for a second run of a pass is not known.
        _ if verb.ends_with(|last: char| last.is_ascii_uppercase()) && !verb.starts_with("Draw") => Kind::Unknown,
        _ if ["Set", "Bind", "Push"].iter().any(|start| verb.starts_with(start)) => Kind::State,
        _ if verb.starts_with("Draw") => Kind::Draw,
        _ => Kind::Once,
    }
}

/// Arguments are numbered from the one after the command buffer.
fn keep_of(verb: &str) -> Option<Keep> {
    // SAFETY: the game is making a valid call of this name.
    unsafe {
        Some(match verb {
            "BindVertexBuffers" | "BindTransformFeedbackBuffers" | "BindVertexBuffers2" => |it| it.lists_of_words(2, 1),
            "BeginTransformFeedback" | "EndTransformFeedback" => |it| it.lists_of_words(2, 1),
            "BindDescriptorSets" => |it| it.layout(1)?.flat::<u64>(4, 3)?.flat::<u32>(6, 5).map(drop),
            "BindDescriptorSets2" => |it| it.with_layout::<vk::BindDescriptorSetsInfoKHR>(|info| info.layout),
            "BindDescriptorBuffers" => |it| it.deep::<vk::DescriptorBufferBindingInfoEXT>(1, 0).map(drop),
            "BindDescriptorBufferEmbeddedSamplers" => |it| it.layout(1).map(drop),
            "SetDescriptorBufferOffsets" => |it| it.layout(1)?.flat::<u32>(4, 3)?.flat::<u64>(5, 3).map(drop),
            "BindShaders" => |it| it.flat::<u32>(1, 0)?.flat::<u64>(2, 0).map(drop),
            "PushConstants" => |it| it.layout(0)?.flat::<u8>(4, 3).map(drop),
            "PushConstants2" => |it| it.with_layout::<vk::PushConstantsInfoKHR>(|info| info.layout),
            "PushDescriptorSet" => |it| it.layout(1)?.deep::<vk::WriteDescriptorSet>(4, 3).map(drop),
            "PushDescriptorSet2" => |it| it.with_layout::<vk::PushDescriptorSetInfoKHR>(|info| info.layout),
            "PushDescriptorSetWithTemplate" => |it| {
                let template = vk::DescriptorUpdateTemplate::from_raw(it.get(0));
                let bytes = it.template(template)?;
                it.layout(1)?.bytes(3, bytes)
            },

            "SetViewport" => |it| it.flat::<vk::Viewport>(2, 1).map(drop),
            "SetViewportWithCount" => |it| it.flat::<vk::Viewport>(1, 0).map(drop),
            "SetScissor" | "SetDiscardRectangle" => |it| it.flat::<vk::Rect2D>(2, 1).map(drop),
            "SetScissorWithCount" => |it| it.flat::<vk::Rect2D>(1, 0).map(drop),
            "SetBlendConstants" => |it| it.bytes(0, size_of::<[f32; 4]>()),
            "SetColorBlendEnable" | "SetColorWriteMask" => |it| it.flat::<u32>(2, 1).map(drop),
            "SetColorWriteEnable" => |it| it.flat::<u32>(1, 0).map(drop),
            "SetColorBlendEquation" => |it| it.flat::<vk::ColorBlendEquationEXT>(2, 1).map(drop),
            "SetColorBlendAdvanced" => |it| it.flat::<vk::ColorBlendAdvancedEXT>(2, 1).map(drop),
            "SetSampleMask" => |it| it.bytes(1, 4 * it.get::<u32>(0).div_ceil(32) as usize),
            "SetSampleLocations" => |it| it.one::<vk::SampleLocationsInfoEXT>(0).map(drop),
            "SetDepthBias2" => |it| it.one::<vk::DepthBiasInfoEXT>(0).map(drop),
            "SetFragmentShadingRate" => |it| it.bytes(0, 8).and(it.bytes(1, 8)),
            "SetVertexInput" => |it| {
                it.deep::<vk::VertexInputBindingDescription2EXT>(1, 0)?;
                it.deep::<vk::VertexInputAttributeDescription2EXT>(3, 2).map(drop)
            },
            "SetRenderingAttachmentLocations" => |it| it.one::<vk::RenderingAttachmentLocationInfoKHR>(0).map(drop),
            "SetRenderingInputAttachmentIndices" => {
                |it| it.one::<vk::RenderingInputAttachmentIndexInfoKHR>(0).map(drop)
            }

            // A replay holds its secondaries' commands itself.
            "BeginRenderPass" => |it| it.inline(1)?.one::<vk::RenderPassBeginInfo>(0).map(drop),
            "BeginRenderPass2" => |it| it.inline_subpass(1)?.one::<vk::RenderPassBeginInfo>(0).map(drop),
            "NextSubpass" => |it| it.inline(0).map(drop),
            "NextSubpass2" => |it| it.inline_subpass(0)?.one::<vk::SubpassEndInfo>(1).map(drop),
            "EndRenderPass2" => |it| it.one::<vk::SubpassEndInfo>(0).map(drop),
            "BeginRendering" => |it| {
                use vk::RenderingFlags as Flags;
                it.one::<vk::RenderingInfo>(0)?.flags &=
                    !(Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS | Flags::CONTENTS_INLINE_EXT);
                Some(())
            },
            "BeginConditionalRendering" => |it| it.one::<vk::ConditionalRenderingBeginInfoEXT>(0).map(drop),
            "ClearAttachments" => |it| it.flat::<vk::ClearAttachment>(1, 0)?.flat::<vk::ClearRect>(3, 2).map(drop),
            "DrawMulti" => |it| it.strided::<vk::MultiDrawInfoEXT>(1, 0, 4),
            "DrawMultiIndexed" => |it| it.strided::<vk::MultiDrawIndexedInfoEXT>(1, 0, 4).and(it.bytes(5, 4)),

            "PipelineBarrier" => |it| it.barriers(3),
            "WaitEvents" => |it| it.flat::<u64>(1, 0)?.barriers(4),
            "PipelineBarrier2" => |it| it.one::<vk::DependencyInfo>(0).map(drop),
            "SetEvent2" => |it| it.one::<vk::DependencyInfo>(1).map(drop),
            "WaitEvents2" => |it| it.flat::<u64>(1, 0)?.deep::<vk::DependencyInfo>(2, 0).map(drop),

            "CopyBuffer" => |it| it.flat::<vk::BufferCopy>(3, 2).map(drop),
            "CopyImage" => |it| it.flat::<vk::ImageCopy>(5, 4).map(drop),
            "BlitImage" => |it| it.flat::<vk::ImageBlit>(5, 4).map(drop),
            "ResolveImage" => |it| it.flat::<vk::ImageResolve>(5, 4).map(drop),
            "CopyBufferToImage" | "CopyImageToBuffer" => |it| it.flat::<vk::BufferImageCopy>(4, 3).map(drop),
            "CopyBuffer2" => |it| it.one::<vk::CopyBufferInfo2>(0).map(drop),
            "CopyImage2" => |it| it.one::<vk::CopyImageInfo2>(0).map(drop),
            "BlitImage2" => |it| it.one::<vk::BlitImageInfo2>(0).map(drop),
            "ResolveImage2" => |it| it.one::<vk::ResolveImageInfo2>(0).map(drop),
            "CopyBufferToImage2" => |it| it.one::<vk::CopyBufferToImageInfo2>(0).map(drop),
            "CopyImageToBuffer2" => |it| it.one::<vk::CopyImageToBufferInfo2>(0).map(drop),
            "UpdateBuffer" => |it| it.flat::<u8>(3, 2).map(drop),
            "ClearColorImage" => {
                |it| it.flat::<vk::ImageSubresourceRange>(4, 3)?.bytes(2, size_of::<vk::ClearColorValue>())
            }
            "ClearDepthStencilImage" => {
                |it| it.flat::<vk::ImageSubresourceRange>(4, 3)?.bytes(2, size_of::<vk::ClearDepthStencilValue>())
            }

            "BeginDebugUtilsLabel" | "InsertDebugUtilsLabel" | "DebugMarkerBegin" | "DebugMarkerInsert" => {
                |it| it.one::<vk::DebugUtilsLabelEXT>(0).map(drop)
            }
            // Its pointer is only a number.
            "SetCheckpointNV" => |_| Some(()),

            "TraceRays" | "TraceRaysIndirect" => {
                |it| (0..4).try_for_each(|table| it.bytes(table, size_of::<vk::StridedDeviceAddressRegionKHR>()))
            }
            "CopyAccelerationStructure" => |it| it.one::<vk::CopyAccelerationStructureInfoKHR>(0).map(drop),
            "WriteAccelerationStructuresProperties" => |it| it.flat::<u64>(1, 0).map(drop),
            "BuildAccelerationStructures" => |it| {
                type Ranges = *const vk::AccelerationStructureBuildRangeInfoKHR;
                it.deep::<vk::AccelerationStructureBuildGeometryInfoKHR>(1, 0)?.flat::<Ranges>(2, 0)?;
                let builds = slice::<vk::AccelerationStructureBuildGeometryInfoKHR>(it.get(1), it.get(0));
                for (index, build) in builds.iter().enumerate() {
                    let ranges = &mut *it.get::<*mut Ranges>(2).add(index);
                    it.arena().shallow(ranges, build.geometry_count as usize);
                }
                Some(())
            },
            _ => return None,
        })
    }
}
