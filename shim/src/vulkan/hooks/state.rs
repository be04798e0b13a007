//! All other commands. They mean nothing to fips, but a command buffer's copy must get them too.
//!
//! One that returns a result is left out, since it cannot be made twice. A device that has one gets no copies.

use ash::vk;

use crate::loader::Address;
use crate::vulkan::api::cast;
use crate::vulkan::recorder::Recorder;

macro_rules! state_hook {
    ($name:ident $arguments:tt [] {}) => {
        quick_hook!($name $arguments |recorder| true, ());
    };
}

table! { super::inputs::END, state_hook;
    vkCmdEndConditionalRenderingEXT | vkCmdEndShaderInstrumentationARM() => {}
    vkCmdBeginConditionalRendering2EXT | vkCmdBeginConditionalRenderingEXT | vkCmdBeginCustomResolveEXT
        | vkCmdBeginPerTileExecutionQCOM | vkCmdBeginVideoCodingKHR | vkCmdBindDescriptorBufferEmbeddedSamplers2EXT
        | vkCmdBindDescriptorSets2 | vkCmdBindDescriptorSets2KHR | vkCmdBindIndexBuffer3KHR | vkCmdBindResourceHeapEXT
        | vkCmdBindSamplerHeapEXT | vkCmdBindTileMemoryQCOM | vkCmdControlVideoCodingKHR | vkCmdEndPerTileExecutionQCOM
        | vkCmdEndVideoCodingKHR | vkCmdPushConstants2 | vkCmdPushConstants2KHR | vkCmdPushDataEXT
        | vkCmdPushDescriptorSet2 | vkCmdPushDescriptorSet2KHR | vkCmdPushDescriptorSetWithTemplate2
        | vkCmdPushDescriptorSetWithTemplate2KHR | vkCmdRefreshObjectsKHR | vkCmdSetBlendConstants
        | vkCmdSetCheckpointNV | vkCmdSetComputeOccupancyPriorityNV | vkCmdSetDepthBias2EXT
        | vkCmdSetDescriptorBufferOffsets2EXT | vkCmdSetDispatchParametersARM | vkCmdSetRenderingAttachmentLocations
        | vkCmdSetRenderingAttachmentLocationsKHR | vkCmdSetRenderingInputAttachmentIndices
        | vkCmdSetRenderingInputAttachmentIndicesKHR | vkCmdSetSampleLocationsEXT | vkCmdWriteMarkerToMemoryAMD
        (a: Address) => {}
    vkCmdSetExtraPrimitiveOverestimationSizeEXT | vkCmdSetLineWidth(a: f32) => {}
    vkCmdSetAlphaToCoverageEnableEXT | vkCmdSetAlphaToOneEnableEXT | vkCmdSetAttachmentFeedbackLoopEnableEXT
        | vkCmdSetConservativeRasterizationModeEXT | vkCmdSetCoverageModulationModeNV
        | vkCmdSetCoverageModulationTableEnableNV | vkCmdSetCoverageReductionModeNV | vkCmdSetCoverageToColorEnableNV
        | vkCmdSetCoverageToColorLocationNV | vkCmdSetCullMode | vkCmdSetCullModeEXT | vkCmdSetDepthBiasEnable
        | vkCmdSetDepthBiasEnableEXT | vkCmdSetDepthBoundsTestEnable | vkCmdSetDepthBoundsTestEnableEXT
        | vkCmdSetDepthClampEnableEXT | vkCmdSetDepthClipEnableEXT | vkCmdSetDepthClipNegativeOneToOneEXT
        | vkCmdSetDepthCompareOp | vkCmdSetDepthCompareOpEXT | vkCmdSetDepthTestEnable | vkCmdSetDepthTestEnableEXT
        | vkCmdSetDepthWriteEnable | vkCmdSetDepthWriteEnableEXT | vkCmdSetDeviceMask | vkCmdSetDeviceMaskKHR
        | vkCmdSetDiscardRectangleEnableEXT | vkCmdSetDiscardRectangleModeEXT | vkCmdSetFrontFace | vkCmdSetFrontFaceEXT
        | vkCmdSetLineRasterizationModeEXT | vkCmdSetLineStippleEnableEXT | vkCmdSetLogicOpEXT
        | vkCmdSetLogicOpEnableEXT | vkCmdSetPatchControlPointsEXT | vkCmdSetPolygonModeEXT
        | vkCmdSetPrimitiveRestartEnable | vkCmdSetPrimitiveRestartEnableEXT | vkCmdSetPrimitiveRestartIndexEXT
        | vkCmdSetPrimitiveTopology | vkCmdSetPrimitiveTopologyEXT | vkCmdSetProvokingVertexModeEXT
        | vkCmdSetRasterizationSamplesEXT | vkCmdSetRasterizationStreamEXT | vkCmdSetRasterizerDiscardEnable
        | vkCmdSetRasterizerDiscardEnableEXT | vkCmdSetRayTracingPipelineStackSizeKHR
        | vkCmdSetRepresentativeFragmentTestEnableNV | vkCmdSetSampleLocationsEnableEXT
        | vkCmdSetShadingRateImageEnableNV | vkCmdSetStencilTestEnable | vkCmdSetStencilTestEnableEXT
        | vkCmdSetTessellationDomainOriginEXT | vkCmdSetViewportWScalingEnableNV(a: u32) => {}
    vkCmdBeginShaderInstrumentationARM | vkCmdCopyGpaSessionResultsAMD(a: u64) => {}
    vkCmdSetFragmentShadingRateKHR(a: Address, b: Address) => {}
    vkCmdSetDepthBounds(a: f32, b: f32) => {}
    vkCmdBindDescriptorBuffersEXT | vkCmdSetColorWriteEnableEXT | vkCmdSetCoverageModulationTableNV
        | vkCmdSetDepthClampRangeEXT | vkCmdSetFragmentShadingRateEnumNV | vkCmdSetSampleMaskEXT
        | vkCmdSetScissorWithCount | vkCmdSetScissorWithCountEXT | vkCmdSetViewportWithCount
        | vkCmdSetViewportWithCountEXT(a: u32, b: Address) => {}
    vkCmdSetLineStipple | vkCmdSetLineStippleEXT | vkCmdSetLineStippleKHR | vkCmdSetStencilCompareMask
        | vkCmdSetStencilReference | vkCmdSetStencilWriteMask(a: u32, b: u32) => {}
    vkCmdUpdatePipelineIndirectBufferNV(a: u32, b: u64) => {}
    vkCmdSetEvent2 | vkCmdSetEvent2KHR(a: u64, b: Address) => {}
    vkCmdBindInvocationMaskHUAWEI | vkCmdBindShadingRateImageNV | vkCmdEndGpaSampleAMD | vkCmdResetEvent | vkCmdSetEvent
        (a: u64, b: u32) => {}
    vkCmdResetEvent2 | vkCmdResetEvent2KHR(a: u64, b: u64) => {}
    vkCmdSetDepthBias(a: f32, b: f32, c: f32) => {}
    vkCmdBeginTransformFeedback2EXT | vkCmdBindTransformFeedbackBuffers2EXT | vkCmdBindVertexBuffers3KHR
        | vkCmdEndTransformFeedback2EXT | vkCmdSetCoarseSampleOrderNV | vkCmdSetColorBlendAdvancedEXT
        | vkCmdSetColorBlendEnableEXT | vkCmdSetColorBlendEquationEXT | vkCmdSetColorWriteMaskEXT
        | vkCmdSetDiscardRectangleEXT | vkCmdSetExclusiveScissorEnableNV | vkCmdSetExclusiveScissorNV | vkCmdSetScissor
        | vkCmdSetViewport | vkCmdSetViewportShadingRatePaletteNV | vkCmdSetViewportSwizzleNV
        | vkCmdSetViewportWScalingNV(a: u32, b: u32, c: Address) => {}
    vkCmdBindDescriptorBufferEmbeddedSamplersEXT | vkCmdBindPipelineShaderGroupNV | vkCmdWriteTimestamp
        (a: u32, b: u64, c: u32) => {}
    vkCmdResetQueryPool(a: u64, b: u32, c: u32) => {}
    vkCmdBindIndexBuffer | vkCmdWriteTimestamp2 | vkCmdWriteTimestamp2KHR(a: u64, b: u64, c: u32) => {}
    vkCmdSetVertexInputEXT(a: u32, b: Address, c: u32, d: Address) => {}
    vkCmdBeginTransformFeedbackEXT | vkCmdBindVertexBuffers | vkCmdEndTransformFeedbackEXT
        (a: u32, b: u32, c: Address, d: Address) => {}
    vkCmdWriteBufferMarkerAMD(a: u32, b: u64, c: u64, d: u32) => {}
    vkCmdBindIndexBuffer2 | vkCmdBindIndexBuffer2KHR | vkCmdWriteBufferMarker2AMD(a: u64, b: u64, c: u64, d: u32) => {}
    vkCmdWriteAccelerationStructuresPropertiesKHR | vkCmdWriteAccelerationStructuresPropertiesNV
        | vkCmdWriteMicromapsPropertiesEXT(a: u32, b: Address, c: u32, d: u64, e: u32) => {}
    vkCmdBindTransformFeedbackBuffersEXT(a: u32, b: u32, c: Address, d: Address, e: Address) => {}
    vkCmdSetStencilOp | vkCmdSetStencilOpEXT(a: u32, b: u32, c: u32, d: u32, e: u32) => {}
    vkCmdBindVertexBuffers2 | vkCmdBindVertexBuffers2EXT
        (a: u32, b: u32, c: Address, d: Address, e: Address, f: Address) => {}
    vkCmdSetDescriptorBufferOffsetsEXT(a: u32, b: u64, c: u32, d: u32, e: Address, f: Address) => {}
    vkCmdCopyQueryPoolResultsToMemoryKHR(a: u64, b: u32, c: u32, d: Address, e: u32, f: u32) => {}
    vkCmdCopyQueryPoolResults(a: u64, b: u32, c: u32, d: u64, e: u64, f: u64, g: u32) => {}
}
