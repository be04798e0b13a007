// Usage: game NAME FRAMES. Prints how many drawables were presented.
#import "game.h"
#include <dlfcn.h>

id device, queue, layer, library, shadow, sky, hud, blur;

id Named(NSString *name) { return [[library newFunctionWithName:name] autorelease]; }

id Describe(NSString *label, id vertex, id fragment) {
    MTLRenderPipelineDescriptor *descriptor = [[MTLRenderPipelineDescriptor new] autorelease];
    descriptor.label = label, descriptor.vertexFunction = vertex, descriptor.fragmentFunction = fragment;
    return descriptor;
}

static id NewPipeline(NSString *label, NSString *vertex, NSString *fragment) {
    return [device newRenderPipelineStateWithDescriptor:Describe(label, Named(vertex), Named(fragment)) error:NULL];
}

void SetUp(void) {
    NSString *source = @"shadow_vs=600000 shadow_fs=100000 sky_vs=100000 sky_fs=2000000 hud_vs=50000 hud_fs=150000 "
                        "blur=1000000 patch_vs=300000 tiny=1000";
    queue = [device newCommandQueue];
    library = [device newLibraryWithSource:source options:nil error:NULL];
    shadow = NewPipeline(@"shadow", @"shadow_vs", @"shadow_fs");
    sky = NewPipeline(@"sky", @"sky_vs", @"sky_fs");
    hud = NewPipeline(nil, @"hud_vs", @"hud_fs");
    blur = [device newComputePipelineStateWithFunction:Named(@"blur") error:NULL];
}

id PassInto(id texture) {
    MTLRenderPassDescriptor *pass = [[MTLRenderPassDescriptor new] autorelease];
    [COLOR(pass) setTexture:texture];
    return pass;
}

id Offscreen(void) {
    Texture *texture = [[Texture new] autorelease];
    texture.width = texture.height = 512;
    return texture;
}

void Draw(id encoder, id pipeline, int count) {
    [encoder setRenderPipelineState:pipeline];
    while (count--) [encoder drawPrimitives:3 vertexStart:0 vertexCount:36];
}

id RenderPass(id buffer, id texture, id pipeline, int count) {
    MTLRenderPassDescriptor *pass = PassInto(texture);
    id encoder = [buffer renderCommandEncoderWithDescriptor:pass];
    Require(![SAMPLES(pass) sampleBuffer], "the game's descriptor is left alone");
    Draw(encoder, pipeline, count);
    [encoder endEncoding];
    return encoder;
}

id ComputePass(id buffer, id pipeline) {
    id encoder = [buffer computeCommandEncoder];
    [encoder setComputePipelineState:pipeline];
    [encoder dispatchThreadgroups:(MTLSize){10, 1, 1} threadsPerThreadgroup:(MTLSize){64, 1, 1}];
    [encoder endEncoding];
    return encoder;
}

void Present(id buffer) {
    [buffer presentDrawable:[layer nextDrawable]];
    [buffer commit];
    [buffer waitUntilCompleted];
}

id StandardFrame(id drawable) {
    id first = [queue commandBufferWithUnretainedReferences];
    RenderPass(first, Offscreen(), shadow, 2);
    ComputePass(first, blur);
    [first commit];
    id second = [queue commandBuffer];
    RenderPass(second, [drawable texture], sky, 1);
    RenderPass(second, [drawable texture], hud, 3);
    return second;
}

int main(int count, char **arguments) {
    @autoreleasepool {
        char symbol[64];
        Require(count == 3, "usage: game NAME FRAMES");
        snprintf(symbol, sizeof symbol, "game_%s", arguments[1]);
        void (*game)(int) = dlsym(RTLD_DEFAULT, symbol);
        Require(game != NULL, "there is a game of that name");
        layer = [CAMetalLayer new];
        if (strncmp(arguments[1], "own_", 4)) device = MTLCreateSystemDefaultDevice(), SetUp();
        game(atoi(arguments[2]));
        printf("%lu presents\n", ((CAMetalLayer *)layer)->presents);
    }
}
