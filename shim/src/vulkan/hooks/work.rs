//! The commands that give the GPU work. Unless they upload, their arguments are known by their sizes alone.

use ash::vk::{self, Handle};

use crate::loader::Address;
use crate::sink::contain;
use crate::vulkan::api::{cast, slice};
use crate::vulkan::memory::{to_buffer, to_image};
use crate::vulkan::recorder::{Recorder, Work};
use crate::wire::Builtin;

macro_rules! work_hook {
    ($name:ident $arguments:tt [] { $work:expr }) => {
        quick_hook!($name $arguments |recorder| recorder.try_add($work), count(recorder, $work, stringify!($name)));
    };
    ($name:ident $arguments:tt [] { $work:expr; $transfers:expr }) => {
        quick_hook!($name $arguments |recorder| false, {
            contain(|| recorder.note_transfers($transfers));
            count(recorder, $work, stringify!($name))
        });
    };
}

#[inline(never)]
fn count(recorder: &mut Recorder, work: Work, name: &'static str) {
    contain(|| recorder.add(work, name)).unwrap_or_else(|| recorder.end_run());
}

/// The start of `VkGeneratedCommandsInfoEXT`, which is newer than ash.
#[repr(C)]
struct GeneratedCommands {
    head: vk::BaseInStructure<'static>,
    stages: vk::ShaderStageFlags,
    execution_set: u64,
}

impl GeneratedCommands {
    /// With no set to pick from, they all use the program that is bound.
    fn work(&self) -> Work {
        match () {
            () if self.execution_set != 0 => Work::GENERATED,
            () if self.stages.contains(vk::ShaderStageFlags::COMPUTE) => Work::Dispatch,
            () if self.stages.contains(vk::ShaderStageFlags::RAYGEN_KHR) => Work::Trace,
            () => Work::Draw,
        }
    }
}

table! { 0, work_hook;
    vkCmdDraw(a: u32, b: u32, c: u32, d: u32) => { Work::Draw }
    vkCmdDrawIndexed(a: u32, b: u32, c: u32, d: u32, e: u32) => { Work::Draw }
    vkCmdDrawMultiEXT(a: u32, b: Address, c: u32, d: u32, e: u32) => { Work::Draw }
    vkCmdDrawMultiIndexedEXT(a: u32, b: Address, c: u32, d: u32, e: u32, f: Address) => { Work::Draw }
    vkCmdDrawIndirect | vkCmdDrawIndexedIndirect | vkCmdDrawMeshTasksIndirectNV | vkCmdDrawMeshTasksIndirectEXT
        (a: u64, b: u64, c: u32, d: u32) => { Work::Draw }
    vkCmdDrawClusterHUAWEI | vkCmdDrawMeshTasksEXT(a: u32, b: u32, c: u32) => { Work::Draw }
    vkCmdDrawClusterIndirectHUAWEI(a: u64, b: u64) => { Work::Draw }
    vkCmdDrawIndirectCount | vkCmdDrawIndirectCountKHR | vkCmdDrawIndirectCountAMD | vkCmdDrawIndexedIndirectCount
        | vkCmdDrawIndexedIndirectCountKHR | vkCmdDrawIndexedIndirectCountAMD | vkCmdDrawMeshTasksIndirectCountNV
        | vkCmdDrawMeshTasksIndirectCountEXT(a: u64, b: u64, c: u64, d: u64, e: u32, f: u32) => { Work::Draw }
    vkCmdDrawIndirectByteCountEXT(a: u32, b: u32, c: u64, d: u64, e: u32, f: u32) => { Work::Draw }
    vkCmdDrawIndirectByteCount2EXT(a: u32, b: u32, c: Address, d: u32, e: u32) => { Work::Draw }
    vkCmdDrawMeshTasksNV(a: u32, b: u32) => { Work::Draw }
    vkCmdDrawIndirect2KHR | vkCmdDrawIndexedIndirect2KHR | vkCmdDrawIndirectCount2KHR | vkCmdDrawIndexedIndirectCount2KHR
        | vkCmdDrawMeshTasksIndirect2EXT | vkCmdDrawMeshTasksIndirectCount2EXT(a: Address) => { Work::Draw }

    vkCmdDispatch(a: u32, b: u32, c: u32) => { Work::Dispatch }
    vkCmdDispatchIndirect(a: u64, b: u64) => { Work::Dispatch }
    vkCmdDispatchIndirect2KHR | vkCmdDispatchTileQCOM(a: Address) => { Work::Dispatch }
    vkCmdDispatchBase | vkCmdDispatchBaseKHR(a: u32, b: u32, c: u32, d: u32, e: u32, f: u32) => { Work::Dispatch }

    vkCmdTraceRaysKHR(a: Address, b: Address, c: Address, d: Address, e: u32, f: u32, g: u32) => { Work::Trace }
    vkCmdTraceRaysNV
        (a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64, i: u64, j: u64, k: u64, l: u32,
         m: u32, n: u32) => { Work::Trace }
    vkCmdTraceRaysIndirectKHR(a: Address, b: Address, c: Address, d: Address, e: u64) => { Work::Trace }
    vkCmdTraceRaysIndirect2KHR(a: u64) => { Work::Trace }

    vkCmdClearAttachments(a: u32, b: Address, c: u32, d: Address) => { Work::Operation(Builtin::Clear) }
    vkCmdClearColorImage | vkCmdClearDepthStencilImage
        (a: u64, b: u32, c: Address, d: u32, e: Address) => { Work::Operation(Builtin::TextureClear) }
    vkCmdBlitImage(a: u64, b: u32, c: u64, d: u32, e: u32, f: Address, g: u32) => { Work::Operation(Builtin::Blit) }
    vkCmdBlitImage2 | vkCmdBlitImage2KHR(a: Address) => { Work::Operation(Builtin::Blit) }
    vkCmdResolveImage(a: u64, b: u32, c: u64, d: u32, e: u32, f: Address) => { Work::Operation(Builtin::Resolve) }
    vkCmdResolveImage2 | vkCmdResolveImage2KHR(a: Address) => { Work::Operation(Builtin::Resolve) }
    vkCmdCopyBuffer(from: u64, to: u64, length: u32, parts: *const vk::BufferCopy) => {
        Work::Operation(Builtin::BufferCopy);
        [to_buffer(Some(from), to, slice(parts, length).iter().map(|part| part.size).sum())]
    }
    vkCmdCopyBuffer2 | vkCmdCopyBuffer2KHR(info: *const vk::CopyBufferInfo2) => {
        Work::Operation(Builtin::BufferCopy);
        slice((*info).p_regions, (*info).region_count).iter()
            .map(|part| to_buffer(Some((*info).src_buffer.as_raw()), (*info).dst_buffer.as_raw(), part.size))
    }
    vkCmdCopyMemoryKHR | vkCmdCopyMemoryIndirectKHR | vkCmdDecompressMemoryEXT
        | vkCmdCopyTensorARM(a: Address) => { Work::Operation(Builtin::BufferCopy) }
    vkCmdCopyMemoryIndirectNV(a: u64, b: u32, c: u32) => { Work::Operation(Builtin::BufferCopy) }
    vkCmdDecompressMemoryNV | vkCmdConvertCooperativeVectorMatrixNV
        (a: u32, b: Address) => { Work::Operation(Builtin::BufferCopy) }
    vkCmdDecompressMemoryIndirectCountNV(a: u64, b: u64, c: u32) => { Work::Operation(Builtin::BufferCopy) }
    vkCmdDecompressMemoryIndirectCountEXT(a: u64, b: u64, c: u64, d: u32, e: u32) => { Work::Operation(Builtin::BufferCopy) }
    vkCmdUpdateMemoryKHR(a: Address, b: u32, c: u64, d: Address) => { Work::Operation(Builtin::BufferUpload) }
    vkCmdUpdateBuffer(to: u64, b: u64, size: u64, d: Address) => { Work::Operation(Builtin::BufferUpload); [to_buffer(None, to, size)] }
    vkCmdFillMemoryKHR(a: Address, b: u32, c: u32) => { Work::Operation(Builtin::BufferClear) }
    vkCmdFillBuffer(a: u64, b: u64, c: u64, d: u32) => { Work::Operation(Builtin::BufferClear) }
    vkCmdCopyImage(a: u64, b: u32, c: u64, d: u32, e: u32, f: Address) => { Work::Operation(Builtin::TextureCopy) }
    vkCmdCopyImage2 | vkCmdCopyImage2KHR(a: Address) => { Work::Operation(Builtin::TextureCopy) }
    vkCmdCopyBufferToImage(from: u64, to: u64, c: u32, length: u32, parts: *const vk::BufferImageCopy) => {
        Work::Operation(Builtin::TextureUpload);
        slice(parts, length).iter().map(|part| to_image(Some(from), to, part.image_extent, part.image_subresource))
    }
    vkCmdCopyBufferToImage2 | vkCmdCopyBufferToImage2KHR(info: *const vk::CopyBufferToImageInfo2) => {
        Work::Operation(Builtin::TextureUpload);
        slice((*info).p_regions, (*info).region_count).iter().map(|part| {
            to_image(Some((*info).src_buffer.as_raw()), (*info).dst_image.as_raw(), part.image_extent, part.image_subresource)
        })
    }
    vkCmdCopyMemoryToImageKHR | vkCmdCopyMemoryToImageIndirectKHR
        (a: Address) => { Work::Operation(Builtin::TextureUpload) }
    vkCmdCopyMemoryToImageIndirectNV
        (a: u64, b: u32, c: u32, d: u64, e: u32, f: Address) => { Work::Operation(Builtin::TextureUpload) }
    vkCmdCopyImageToBuffer(a: u64, b: u32, c: u64, d: u32, e: Address) => { Work::Operation(Builtin::TextureReadback) }
    vkCmdCopyImageToBuffer2 | vkCmdCopyImageToBuffer2KHR | vkCmdCopyImageToMemoryKHR
        (a: Address) => { Work::Operation(Builtin::TextureReadback) }
    vkCmdCopyAccelerationStructureNV(a: u64, b: u64, c: u32) => { Work::Operation(Builtin::AccelerationStructure) }
    vkCmdCopyAccelerationStructureKHR | vkCmdCopyAccelerationStructureToMemoryKHR
        | vkCmdCopyMemoryToAccelerationStructureKHR | vkCmdCopyMicromapEXT | vkCmdCopyMicromapToMemoryEXT
        | vkCmdCopyMemoryToMicromapEXT | vkCmdBuildClusterAccelerationStructureIndirectNV
        | vkCmdBuildPartitionedAccelerationStructuresNV(a: Address) => { Work::Operation(Builtin::AccelerationStructure) }
    vkCmdBuildAccelerationStructureNV
        (a: Address, b: u64, c: u64, d: u32, e: u64, f: u64, g: u64,
         h: u64) => { Work::Operation(Builtin::AccelerationStructure) }
    vkCmdBuildAccelerationStructuresKHR
        (a: u32, b: Address, c: Address) => { Work::Operation(Builtin::AccelerationStructure) }
    vkCmdBuildAccelerationStructuresIndirectKHR
        (a: u32, b: Address, c: Address, d: Address, e: Address) => { Work::Operation(Builtin::AccelerationStructure) }
    vkCmdBuildMicromapsEXT(a: u32, b: Address) => { Work::Operation(Builtin::AccelerationStructure) }

    vkCmdPipelineBarrier
        (a: u32, b: u32, c: u32, d: u32, e: Address, f: u32, g: Address, h: u32, i: Address) => { Work::BARRIER }
    vkCmdPipelineBarrier2 | vkCmdPipelineBarrier2KHR(a: Address) => { Work::BARRIER }
    vkCmdWaitEvents
        (a: u32, b: Address, c: u32, d: u32, e: u32, f: Address, g: u32, h: Address, i: u32, j: Address) => { Work::BARRIER }
    vkCmdWaitEvents2 | vkCmdWaitEvents2KHR(a: u32, b: Address, c: Address) => { Work::BARRIER }

    vkCmdExecuteGeneratedCommandsEXT(a: u32, info: *const GeneratedCommands) => { (*info).work() }
    vkCmdExecuteGeneratedCommandsNV(a: u32, b: Address) => { Work::GENERATED }
    vkCmdPreprocessGeneratedCommandsEXT(a: Address, b: Address) => { Work::PREPROCESSING }
    vkCmdPreprocessGeneratedCommandsNV(a: Address) => { Work::PREPROCESSING }

    vkCmdCuLaunchKernelNVX | vkCmdCudaLaunchKernelNV | vkCmdDecodeVideoKHR | vkCmdEncodeVideoKHR
        (a: Address) => { Work::Operation(Builtin::Unattributed) }
    vkCmdDispatchGraphAMDX | vkCmdDispatchGraphIndirectAMDX(a: u64, b: u64, c: Address) => { Work::Operation(Builtin::Unattributed) }
    vkCmdDispatchGraphIndirectCountAMDX | vkCmdInitializeGraphScratchMemoryAMDX
        (a: u64, b: u64, c: u64) => { Work::Operation(Builtin::Unattributed) }
    vkCmdSubpassShadingHUAWEI() => { Work::Operation(Builtin::Unattributed) }
    vkCmdOpticalFlowExecuteNV | vkCmdDispatchDataGraphARM(a: u64, b: Address) => { Work::Operation(Builtin::Unattributed) }
}
