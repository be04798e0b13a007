// Every kind of encoder and of work, and every way to a device.
#import "game.h"
#include <dlfcn.h>

#define SIZE(n) ((MTLSize){n, n + 1, n + 2})
#define ORIGIN(n) ((MTLOrigin){n, n + 1, n + 2})
// An encoder with one piece of work.
#define ALONE(make, ...) do { id encoder = make; __VA_ARGS__; [encoder endEncoding]; } while (0)
#define RENDER(pipeline, ...) ALONE([buffer renderCommandEncoderWithDescriptor:PassInto(Offscreen())], [encoder setRenderPipelineState:pipeline]; [encoder __VA_ARGS__])
#define COMPUTE(make, ...) ALONE(make, [encoder setComputePipelineState:blur]; __VA_ARGS__)
#define BLIT(...) ALONE([buffer blitCommandEncoder], [encoder __VA_ARGS__])
#define NEW(Class) [[Class new] autorelease]

GAME(every_call) {
    MTLRenderPipelineDescriptor *meshes = Describe(@"mesh", nil, Named(@"hud_fs")), *tiles = Describe(@"tile", nil, nil);
    meshes.meshFunction = Named(@"shadow_vs"), tiles.tileFunction = Named(@"hud_fs");
    id mesh = [device newRenderPipelineStateWithMeshDescriptor:meshes options:0 reflection:NULL error:NULL];
    id tile = [device newRenderPipelineStateWithTileDescriptor:tiles options:0 reflection:NULL error:NULL];
    id patches = [device newRenderPipelineStateWithDescriptor:Describe(@"patches", Named(@"patch_vs"), Named(@"hud_fs")) error:NULL];
    EACH_FRAME {
        id buffer = [queue commandBuffer];
        RENDER(sky, drawPrimitives:1 vertexStart:2 vertexCount:3 instanceCount:4);
        RENDER(sky, drawPrimitives:1 vertexStart:2 vertexCount:3 instanceCount:4 baseInstance:5);
        RENDER(sky, drawPrimitives:1 indirectBuffer:2 indirectBufferOffset:3);
        RENDER(sky, drawIndexedPrimitives:1 indexCount:2 indexType:3 indexBuffer:4 indexBufferOffset:5 instanceCount:6 baseVertex:7 baseInstance:8);
        RENDER(patches, drawIndexedPatches:1 patchStart:2 patchCount:3 patchIndexBuffer:4 patchIndexBufferOffset:5
               controlPointIndexBuffer:6 controlPointIndexBufferOffset:7 instanceCount:8 baseInstance:9);
        RENDER(mesh, drawMeshThreadgroups:SIZE(1) threadsPerObjectThreadgroup:SIZE(4) threadsPerMeshThreadgroup:SIZE(7));
        RENDER(tile, dispatchThreadsPerTile:SIZE(1));
        COMPUTE([buffer computeCommandEncoderWithDispatchType:1], Require([encoder dispatchType] == 1, "the dispatch type is kept");
                [encoder dispatchThreads:SIZE(1) threadsPerThreadgroup:SIZE(4)]);
        COMPUTE([buffer computeCommandEncoderWithDescriptor:NEW(MTLComputePassDescriptor)],
                [encoder dispatchThreadgroupsWithIndirectBuffer:1 indirectBufferOffset:2 threadsPerThreadgroup:SIZE(3)]);
        COMPUTE([buffer computeCommandEncoder], [encoder executeCommandsInBuffer:1 withRange:NSMakeRange(2, 3)]);
        BLIT(copyFromBuffer:1 sourceOffset:2 toBuffer:3 destinationOffset:4 size:5);
        BLIT(copyFromBuffer:1 sourceOffset:2 sourceBytesPerRow:3 sourceBytesPerImage:4 sourceSize:SIZE(5) toTexture:8
             destinationSlice:9 destinationLevel:10 destinationOrigin:ORIGIN(11) options:14);
        BLIT(copyFromTexture:1 toTexture:2);
        BLIT(synchronizeTexture:1 slice:2 level:3);
        BLIT(fillBuffer:1 range:NSMakeRange(2, 3) value:4);
        ALONE([buffer blitCommandEncoderWithDescriptor:NEW(MTLBlitPassDescriptor)], [encoder generateMipmapsForTexture:1]);
        ALONE([buffer blitCommandEncoder]);
        for (int described = 0; described < 2; described++) {
            ALONE(described ? [buffer resourceStateCommandEncoderWithDescriptor:NEW(MTLResourceStatePassDescriptor)] : [buffer resourceStateCommandEncoder],
                  [encoder updateTextureMapping:1 mode:2 region:(MTLRegion){ORIGIN(3), SIZE(6)} mipLevel:9 slice:10]);
            ALONE(described ? [buffer accelerationStructureCommandEncoderWithDescriptor:NEW(MTLAccelerationStructurePassDescriptor)] : [buffer accelerationStructureCommandEncoder],
                  [encoder buildAccelerationStructure:1 descriptor:2 scratchBuffer:3 scratchBufferOffset:4]);
        }
        MTLRenderPassDescriptor *clear = PassInto(Offscreen());
        [COLOR(clear) setLoadAction:LOAD_CLEAR];
        ALONE([buffer renderCommandEncoderWithDescriptor:clear]);
        Present(buffer);
    }
}

static void PlayOn(id found, int frames) {
    device = found;
    SetUp();
    EACH_FRAME { Present(StandardFrame(nil)); }
}

GAME(own_display_device) { PlayOn(CGDirectDisplayCopyCurrentMetalDevice(1), frames); }
GAME(own_listed_device) { PlayOn([MTLCopyAllDevices() objectAtIndex:0], frames); }

GAME(own_observed_device) {
    id observer;
    MTLCopyAllDevicesWithObserver(&observer, ^(id added, NSString *event) { PlayOn(added, frames); });
    PlugInDevice();
}

// Both a device and what it wraps, or derives from, are hooked before the frames that count.
GAME(two_devices) {
    PlayOn([layer preferredDevice], 1);
    game_own_observed_device(1);
    PlayOn(MTLCreateSystemDefaultDevice(), frames - 2);
}

// Apple's OpenGL is a user of Metal. GL_DRIVER names a library that stands in for it.
GAME(opengl_beside) {
    void (*within)(void (^)(void)) = dlsym(dlopen(getenv("GL_DRIVER"), RTLD_NOW), "Within");
    id theirs = [device newCommandQueue];
    EACH_FRAME {
        within(^{
            id buffer = [theirs commandBuffer];
            RenderPass(buffer, Offscreen(), sky, 50);
            [buffer commit];
        });
        Present(StandardFrame(nil));
    }
}
