// Descriptors and textures, which only hold values.
#import "metal.h"

@implementation MTLTextureDescriptor
@synthesize usage, storageMode;
+ (id)texture2DDescriptorWithPixelFormat:(U)format width:(U)width height:(U)height mipmapped:(BOOL)mipmapped {
    MTLTextureDescriptor *descriptor = [[self new] autorelease];
    descriptor->width = width, descriptor->height = height;
    return descriptor;
}
@end

@implementation Texture
@synthesize width, height;
@end

@implementation Attachment
@synthesize texture, resolveTexture, loadAction, storeAction, pixelFormat;
- (void)setBlendingEnabled:(BOOL)enabled {}
- (void)setDestinationRGBBlendFactor:(U)factor {}
- (id)copyWithZone:(NSZone *)zone {
    Attachment *copy = [Attachment new];
    copy.texture = texture, copy.resolveTexture = resolveTexture, copy.loadAction = loadAction;
    return copy;
}
- (void)dealloc { [texture release]; [resolveTexture release]; [super dealloc]; }
@end

@implementation SampleAttachment
@synthesize sampleBuffer;
- (id)init { memset(index, 0xff, sizeof index); return self; }
- (void)setStartOfVertexSampleIndex:(U)i { index[0] = i; }
- (void)setEndOfVertexSampleIndex:(U)i { index[1] = i; }
- (void)setStartOfFragmentSampleIndex:(U)i { index[2] = i; }
- (void)setEndOfFragmentSampleIndex:(U)i { index[3] = i; }
- (void)setStartOfEncoderSampleIndex:(U)i { index[0] = i; }
- (void)setEndOfEncoderSampleIndex:(U)i { index[1] = i; }
- (id)copyWithZone:(NSZone *)zone {
    SampleAttachment *copy = [SampleAttachment new];
    copy.sampleBuffer = sampleBuffer;
    memcpy(copy->index, index, sizeof index);
    return copy;
}
- (void)dealloc { [sampleBuffer release]; [super dealloc]; }
@end

@implementation Slots
+ (id)newWith:(id)owned { Slots *slots = [self new]; slots->first = owned; return slots; }
- (id)objectAtIndexedSubscript:(U)index { Require(index == 0, "only the first attachment exists"); return first; }
- (void)dealloc { [first release]; [super dealloc]; }
@end

@implementation PassDescriptor
@synthesize sampleBufferAttachments, colorAttachments, depthAttachment, dispatchType;
- (id)init {
    sampleBufferAttachments = [Slots newWith:[SampleAttachment new]];
    colorAttachments = [Slots newWith:[Attachment new]];
    depthAttachment = [Attachment new];
    return self;
}
- (id)copyWithZone:(NSZone *)zone {
    PassDescriptor *copy = [[self class] alloc];
    copy->sampleBufferAttachments = [Slots newWith:[sampleBufferAttachments->first copy]];
    copy->colorAttachments = [Slots newWith:[colorAttachments->first copy]];
    copy->depthAttachment = [depthAttachment copy];
    copy->dispatchType = dispatchType;
    return copy;
}
- (void)dealloc { [sampleBufferAttachments release]; [colorAttachments release]; [depthAttachment release]; [super dealloc]; }
@end
@implementation MTLRenderPassDescriptor @end
@implementation MTLComputePassDescriptor @end
@implementation MTLBlitPassDescriptor @end
@implementation MTLResourceStatePassDescriptor @end
@implementation MTLAccelerationStructurePassDescriptor @end

// It also stands for the tile, mesh and compute descriptors.
@implementation MTLRenderPipelineDescriptor
@synthesize vertexFunction, fragmentFunction, tileFunction, objectFunction, meshFunction, computeFunction, colorAttachments;
- (id)init { colorAttachments = [Slots newWith:[Attachment new]]; return self; }
- (void)dealloc {
    self.vertexFunction = self.fragmentFunction = self.tileFunction = nil;
    self.objectFunction = self.meshFunction = self.computeFunction = nil;
    [colorAttachments release];
    [super dealloc];
}
@end

@implementation MTLCompileOptions
@synthesize preprocessorMacros;
@end

@implementation MTLFunctionDescriptor
@synthesize name, constantValues;
@end

@implementation MTLCounterSampleBufferDescriptor
@synthesize counterSet, storageMode, sampleCount;
- (id)init { storageMode = 2; return self; }
@end
