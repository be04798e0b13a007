//! Every encoder method that costs GPU time, one to a line. A test checks the lines against Metal's bindings.

use objc2_foundation::NSRange as Range;
use objc2_metal::{MTLOrigin as Origin, MTLRegion as Region, MTLSize as Size};

use super::encoder::{self, Kind};
use super::swizzle::Hooks;
use crate::wire::{self, Builtin};

/// An integer, enum or pointer of 64 bits, which is only passed on.
type W = usize;

/// Each line has a selector and its arguments, then an operation class unless the bound pipeline does the work.
macro_rules! encoder_hooks {
    ($($selector:literal ($($type:ty),*) $($operation:ident)?;)* $(+ $extra:expr)?) => {
        hooks![
            $(encoder_hooks!(@call $selector [$($operation)?] [] $($type,)*),)*
            $($extra,)?
            hook!("pushDebugGroup:", |this, real, name: Id| {
                encoder::push_group(this, name);
                real(name)
            }),
            hook!("popDebugGroup", |this, real| {
                encoder::pop_group(this);
                real()
            }),
            hook!("endEncoding", |this, real| {
                encoder::end(this);
                real()
            }),
            hook!(always "dealloc", |this, real| {
                encoder::forget(this);
                real()
            }),
        ]
    };
    // Each step names one argument; hygiene keeps the names apart.
    (@call $selector:literal $operation:tt [$($named:tt)*] $type:ty, $($rest:tt)*) => {
        encoder_hooks!(@call $selector $operation [$($named)* argument: $type,] $($rest)*)
    };
    (@call $selector:literal [$($operation:ident)?] [$($argument:ident: $type:ty,)*]) => {
        hook!($selector, |this, real $(, $argument: $type)*| {
            encoder::call(this, $selector, None $(.or(Some(Builtin::$operation)))?);
            real($($argument),*)
        })
    };
}

pub fn hooks_of(kind: Kind) -> &'static Hooks {
    match kind {
        Kind::Render => &RENDER,
        Kind::ParallelRender => &PARALLEL_RENDER,
        Kind::Compute => &COMPUTE,
        Kind::Blit => &BLIT,
        Kind::ResourceState => &RESOURCE_STATE,
        Kind::AccelerationStructure => &ACCELERATION_STRUCTURE,
    }
}

// An indirect command buffer may bind pipelines of its own, even on the GPU, so its work has no known program.
static RENDER: Hooks = encoder_hooks! {
    "drawPrimitives:vertexStart:vertexCount:" (W, W, W);
    "drawPrimitives:vertexStart:vertexCount:instanceCount:" (W, W, W, W);
    "drawPrimitives:vertexStart:vertexCount:instanceCount:baseInstance:" (W, W, W, W, W);
    "drawPrimitives:indirectBuffer:indirectBufferOffset:" (W, W, W);
    "drawIndexedPrimitives:indexCount:indexType:indexBuffer:indexBufferOffset:" (W, W, W, W, W);
    "drawIndexedPrimitives:indexCount:indexType:indexBuffer:indexBufferOffset:instanceCount:" (W, W, W, W, W, W);
    "drawIndexedPrimitives:indexCount:indexType:indexBuffer:indexBufferOffset:instanceCount:baseVertex:baseInstance:" (W, W, W, W, W, W, W, W);
    "drawIndexedPrimitives:indexType:indexBuffer:indexBufferOffset:indirectBuffer:indirectBufferOffset:" (W, W, W, W, W, W);
    "drawPatches:patchStart:patchCount:patchIndexBuffer:patchIndexBufferOffset:instanceCount:baseInstance:" (W, W, W, W, W, W, W);
    "drawPatches:patchIndexBuffer:patchIndexBufferOffset:indirectBuffer:indirectBufferOffset:" (W, W, W, W, W);
    "drawIndexedPatches:patchStart:patchCount:patchIndexBuffer:patchIndexBufferOffset:controlPointIndexBuffer:controlPointIndexBufferOffset:instanceCount:baseInstance:" (W, W, W, W, W, W, W, W, W);
    "drawIndexedPatches:patchIndexBuffer:patchIndexBufferOffset:controlPointIndexBuffer:controlPointIndexBufferOffset:indirectBuffer:indirectBufferOffset:" (W, W, W, W, W, W, W);
    "drawMeshThreadgroups:threadsPerObjectThreadgroup:threadsPerMeshThreadgroup:" (Size, Size, Size);
    "drawMeshThreads:threadsPerObjectThreadgroup:threadsPerMeshThreadgroup:" (Size, Size, Size);
    "drawMeshThreadgroupsWithIndirectBuffer:indirectBufferOffset:threadsPerObjectThreadgroup:threadsPerMeshThreadgroup:" (W, W, Size, Size);
    "dispatchThreadsPerTile:" (Size);
    "executeCommandsInBuffer:withRange:" (W, Range) Unattributed;
    "executeCommandsInBuffer:indirectBuffer:indirectBufferOffset:" (W, W, W) Unattributed;
    + hook!("setRenderPipelineState:", |this, real, state: Id| {
        encoder::bind(this, state, wire::Kind::Graphics);
        real(state)
    })
};

static PARALLEL_RENDER: Hooks = encoder_hooks! {
    + hook!("renderCommandEncoder", |this, real| -> Id {
        let child = real();
        encoder::begin_child(this, child, &RENDER);
        child
    })
};

static COMPUTE: Hooks = encoder_hooks! {
    "dispatchThreadgroups:threadsPerThreadgroup:" (Size, Size);
    "dispatchThreadgroupsWithIndirectBuffer:indirectBufferOffset:threadsPerThreadgroup:" (W, W, Size);
    "dispatchThreads:threadsPerThreadgroup:" (Size, Size);
    "executeCommandsInBuffer:withRange:" (W, Range) Unattributed;
    "executeCommandsInBuffer:indirectBuffer:indirectBufferOffset:" (W, W, W) Unattributed;
    + hook!("setComputePipelineState:", |this, real, state: Id| {
        encoder::bind(this, state, wire::Kind::Compute);
        real(state)
    })
};

static BLIT: Hooks = encoder_hooks! {
    "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:" (W, W, W, W, W) BufferCopy;
    "copyFromBuffer:sourceOffset:sourceBytesPerRow:sourceBytesPerImage:sourceSize:toTexture:destinationSlice:destinationLevel:destinationOrigin:" (W, W, W, W, Size, W, W, W, Origin) TextureUpload;
    "copyFromBuffer:sourceOffset:sourceBytesPerRow:sourceBytesPerImage:sourceSize:toTexture:destinationSlice:destinationLevel:destinationOrigin:options:" (W, W, W, W, Size, W, W, W, Origin, W) TextureUpload;
    "copyFromTexture:toTexture:" (W, W) TextureCopy;
    "copyFromTexture:sourceSlice:sourceLevel:toTexture:destinationSlice:destinationLevel:sliceCount:levelCount:" (W, W, W, W, W, W, W, W) TextureCopy;
    "copyFromTexture:sourceSlice:sourceLevel:sourceOrigin:sourceSize:toTexture:destinationSlice:destinationLevel:destinationOrigin:" (W, W, W, Origin, Size, W, W, W, Origin) TextureCopy;
    "copyFromTexture:sourceSlice:sourceLevel:sourceOrigin:sourceSize:toBuffer:destinationOffset:destinationBytesPerRow:destinationBytesPerImage:" (W, W, W, Origin, Size, W, W, W, W) TextureReadback;
    "copyFromTexture:sourceSlice:sourceLevel:sourceOrigin:sourceSize:toBuffer:destinationOffset:destinationBytesPerRow:destinationBytesPerImage:options:" (W, W, W, Origin, Size, W, W, W, W, W) TextureReadback;
    "copyFromTensor:sourceOrigin:sourceDimensions:toTensor:destinationOrigin:destinationDimensions:" (W, W, W, W, W, W) BufferCopy;
    "copyIndirectCommandBuffer:sourceRange:destination:destinationIndex:" (W, Range, W, W) BufferCopy;
    "fillBuffer:range:value:" (W, Range, u8) BufferClear;
    "resetCommandsInBuffer:withRange:" (W, Range) BufferClear;
    "generateMipmapsForTexture:" (W) MipmapGeneration;
    "synchronizeTexture:slice:level:" (W, W, W) TextureReadback;
    "synchronizeResource:" (W) Blit;
    "optimizeContentsForGPUAccess:" (W) Blit;
    "optimizeContentsForGPUAccess:slice:level:" (W, W, W) Blit;
    "optimizeContentsForCPUAccess:" (W) Blit;
    "optimizeContentsForCPUAccess:slice:level:" (W, W, W) Blit;
    "optimizeIndirectCommandBuffer:withRange:" (W, Range) Blit;
};

static RESOURCE_STATE: Hooks = encoder_hooks! {
    "updateTextureMapping:mode:region:mipLevel:slice:" (W, W, Region, W, W) TextureMapping;
    "updateTextureMapping:mode:indirectBuffer:indirectBufferOffset:" (W, W, W, W) TextureMapping;
    "updateTextureMappings:mode:regions:mipLevels:slices:numRegions:" (W, W, W, W, W, W) TextureMapping;
    "moveTextureMappingsFromTexture:sourceSlice:sourceLevel:sourceOrigin:sourceSize:toTexture:destinationSlice:destinationLevel:destinationOrigin:" (W, W, W, Origin, Size, W, W, W, Origin) TextureMapping;
};

static ACCELERATION_STRUCTURE: Hooks = encoder_hooks! {
    "buildAccelerationStructure:descriptor:scratchBuffer:scratchBufferOffset:" (W, W, W, W) AccelerationStructure;
    "refitAccelerationStructure:descriptor:destination:scratchBuffer:scratchBufferOffset:" (W, W, W, W, W) AccelerationStructure;
    "refitAccelerationStructure:descriptor:destination:scratchBuffer:scratchBufferOffset:options:" (W, W, W, W, W, W) AccelerationStructure;
    "copyAccelerationStructure:toAccelerationStructure:" (W, W) AccelerationStructure;
    "copyAndCompactAccelerationStructure:toAccelerationStructure:" (W, W) AccelerationStructure;
    "writeCompactedAccelerationStructureSize:toBuffer:offset:" (W, W, W) AccelerationStructure;
    "writeCompactedAccelerationStructureSize:toBuffer:offset:sizeDataType:" (W, W, W, W) AccelerationStructure;
};
