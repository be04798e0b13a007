//! The commands that give the GPU work. fips only counts them, so their arguments are known by their sizes alone.

use ash::vk;

use crate::loader::Address;
use crate::sink::contain;
use crate::vulkan::api::cast;
use crate::vulkan::device::Device;
use crate::vulkan::recorder::{Recorder, Work};
use crate::wire::Builtin;

/// A call that only adds to its run ends in a jump. All else is in a function of its own, so that none of it costs here.
macro_rules! work_hook {
    ($name:ident ($($argument:ident: $type:ty),*) [] { $work:expr }) => {
        #[expect(non_snake_case)]
        #[allow(clippy::too_many_arguments)]
        unsafe extern "system" fn $name(buffer: vk::CommandBuffer $(, $argument: $type)*) {
            type Next = unsafe extern "system" fn(vk::CommandBuffer $(, $type)*);
            const INDEX: usize = FIRST + Row::$name as usize;

            #[cold]
            #[inline(never)]
            unsafe extern "system" fn begin_run(buffer: vk::CommandBuffer $(, $argument: $type)*) {
                // SAFETY: as below.
                unsafe {
                    if let Some(next) = count(buffer, $work, stringify!($name), INDEX) {
                        cast::<Next>(next)(buffer $(, $argument)*);
                    }
                }
            }

            // SAFETY: the game is recording into it, and the slot holds the next layer's function of this name.
            unsafe {
                if let Some(recorder) = Recorder::of(buffer)
                    && let Some(next) = recorder.device.next[INDEX]
                    && recorder.try_add($work)
                {
                    return cast::<Next>(next)(buffer $(, $argument)*);
                }
                begin_run(buffer $(, $argument)*)
            }
        }
    };
}

/// Returns the next layer's function.
#[inline(never)]
unsafe fn count(buffer: vk::CommandBuffer, work: Work, name: &'static str, index: usize) -> vk::PFN_vkVoidFunction {
    // SAFETY: the game is recording into it.
    unsafe {
        let Some(recorder) = Recorder::of(buffer) else { return Device::of(buffer)?.next[index] };
        contain(|| recorder.begin_run(work, name)).unwrap_or_else(|| recorder.end_run());
        recorder.device.next[index]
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
    vkCmdDrawMeshTasksNV(a: u32, b: u32) => { Work::Draw }

    vkCmdDispatch(a: u32, b: u32, c: u32) => { Work::Dispatch }
    vkCmdDispatchIndirect(a: u64, b: u64) => { Work::Dispatch }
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
    vkCmdCopyBuffer(a: u64, b: u64, c: u32, d: Address) => { Work::Operation(Builtin::BufferCopy) }
    vkCmdCopyBuffer2 | vkCmdCopyBuffer2KHR(a: Address) => { Work::Operation(Builtin::BufferCopy) }
    vkCmdCopyMemoryIndirectNV(a: u64, b: u32, c: u32) => { Work::Operation(Builtin::BufferCopy) }
    vkCmdDecompressMemoryNV(a: u32, b: Address) => { Work::Operation(Builtin::BufferCopy) }
    vkCmdDecompressMemoryIndirectCountNV(a: u64, b: u64, c: u32) => { Work::Operation(Builtin::BufferCopy) }
    vkCmdUpdateBuffer(a: u64, b: u64, c: u64, d: Address) => { Work::Operation(Builtin::BufferUpload) }
    vkCmdFillBuffer(a: u64, b: u64, c: u64, d: u32) => { Work::Operation(Builtin::BufferClear) }
    vkCmdCopyImage(a: u64, b: u32, c: u64, d: u32, e: u32, f: Address) => { Work::Operation(Builtin::TextureCopy) }
    vkCmdCopyImage2 | vkCmdCopyImage2KHR(a: Address) => { Work::Operation(Builtin::TextureCopy) }
    vkCmdCopyBufferToImage(a: u64, b: u64, c: u32, d: u32, e: Address) => { Work::Operation(Builtin::TextureUpload) }
    vkCmdCopyBufferToImage2 | vkCmdCopyBufferToImage2KHR(a: Address) => { Work::Operation(Builtin::TextureUpload) }
    vkCmdCopyMemoryToImageIndirectNV
        (a: u64, b: u32, c: u32, d: u64, e: u32, f: Address) => { Work::Operation(Builtin::TextureUpload) }
    vkCmdCopyImageToBuffer(a: u64, b: u32, c: u64, d: u32, e: Address) => { Work::Operation(Builtin::TextureReadback) }
    vkCmdCopyImageToBuffer2 | vkCmdCopyImageToBuffer2KHR(a: Address) => { Work::Operation(Builtin::TextureReadback) }
    vkCmdCopyAccelerationStructureNV(a: u64, b: u64, c: u32) => { Work::Operation(Builtin::AccelerationStructure) }
    vkCmdCopyAccelerationStructureKHR | vkCmdCopyAccelerationStructureToMemoryKHR
        | vkCmdCopyMemoryToAccelerationStructureKHR | vkCmdCopyMicromapEXT | vkCmdCopyMicromapToMemoryEXT
        | vkCmdCopyMemoryToMicromapEXT(a: Address) => { Work::Operation(Builtin::AccelerationStructure) }
    vkCmdBuildAccelerationStructureNV
        (a: Address, b: u64, c: u64, d: u32, e: u64, f: u64, g: u64,
         h: u64) => { Work::Operation(Builtin::AccelerationStructure) }
    vkCmdBuildAccelerationStructuresKHR
        (a: u32, b: Address, c: Address) => { Work::Operation(Builtin::AccelerationStructure) }
    vkCmdBuildAccelerationStructuresIndirectKHR
        (a: u32, b: Address, c: Address, d: Address, e: Address) => { Work::Operation(Builtin::AccelerationStructure) }
    vkCmdBuildMicromapsEXT(a: u32, b: Address) => { Work::Operation(Builtin::AccelerationStructure) }
    vkCmdExecuteGeneratedCommandsNV | vkCmdExecuteGeneratedCommandsEXT
        (a: u32, b: Address) => { Work::Operation(Builtin::Unattributed) }
    vkCmdPreprocessGeneratedCommandsNV | vkCmdCuLaunchKernelNVX | vkCmdDecodeVideoKHR | vkCmdEncodeVideoKHR
        (a: Address) => { Work::Operation(Builtin::Unattributed) }
    vkCmdSubpassShadingHUAWEI() => { Work::Operation(Builtin::Unattributed) }
    vkCmdOpticalFlowExecuteNV(a: u64, b: Address) => { Work::Operation(Builtin::Unattributed) }
}
