// Devices, counter sets and sample buffers, layers and drawables.
#import "metal.h"

#define COUNTER(name) NSString *const MTLCommonCounter##name = @#name;
NSString *const MTLCommonCounterSetTimestamp = @"timestamp";
NSString *const MTLCommonCounterSetStageUtilization = @"stageutilization";
NSString *const MTLCommonCounterSetStatistic = @"statistic";
NSString *const MTLCommonCounterTimestamp = @"GPUTimestamp";
#define CYCLES(X) X(TotalCycles) X(VertexCycles) X(TessellationCycles) X(PostTessellationVertexCycles) X(FragmentCycles) X(RenderTargetWriteCycles)
// No set has to hold every counter. This one lacks FragmentsPassed, whose place holds rubbish.
#define STATISTICS(X) X(TessellationInputPatches) X(VertexInvocations) X(PostTessellationVertexInvocations) X(ClipperInvocations) \
    X(ClipperPrimitivesOut) X(FragmentInvocations) X(ComputeKernelInvocations)
CYCLES(COUNTER) STATISTICS(COUNTER) COUNTER(FragmentsPassed)

@implementation CounterSet
@synthesize name, counters;
@end

static id Set(NSString *name, U width, NSString **names) {
    CounterSet *set = [[CounterSet new] autorelease];
    NSMutableArray *counters = [NSMutableArray new];
    while (names && *names) [counters addObject:Set(*names++, 0, NULL)];
    set->name = name, set->width = width, set->counters = counters;
    return set;
}

static int liveSampleBuffers;

@implementation SampleBuffer
- (NSData *)resolveCounterRange:(NSRange)range {
    Require(NSMaxRange(range) <= count, "a resolved range lies in its sample buffer");
    return [Bytes of:values + range.location * width length:range.length * width * sizeof *values];
}
- (void)dealloc {
    for (U i = 0; i < count; i++) Require(!writers[i], "a sample buffer outlives the command buffers that write to it");
    __sync_fetch_and_sub(&liveSampleBuffers, 1);
    free(values), free(writers);
    [super dealloc];
}
@end

static U textureBytes;

@implementation Device
@synthesize name;
- (id)newCommandQueue { return [self newCommandQueueWithMaxCommandBufferCount:64]; }
- (id)newCommandQueueWithMaxCommandBufferCount:(U)count { return [self newCommandQueueWithDescriptor:nil]; }
- (id)newCommandQueueWithDescriptor:(id)descriptor {
    StartModel();
    Queue *queue = [Queue new];
    queue.device = self;
    queue->cycles[0] = queue->cycles[1] = queue->statistics[1] = 1ull << 40;
    return queue;
}
- (id)newMTL4CommandQueue { Queue4 *queue = [Queue4 new]; queue->inner = [self newCommandQueue]; return queue; }
- (id)newTextureWithDescriptor:(MTLTextureDescriptor *)descriptor {
    Texture *texture = [Texture new];
    texture.width = descriptor->width, texture.height = descriptor->height;
    __sync_fetch_and_add(&textureBytes, 4 * descriptor->width * descriptor->height);
    return texture;
}
- (U)currentAllocatedSize { return textureBytes; }
- (uint64_t)recommendedMaxWorkingSetSize { return 1ull << 32; }
- (BOOL)supportsCounterSampling:(U)point { return point == 0 ? Has("apple") : point != 3 && (Has("amd") || Has("intel")); }
- (NSArray *)counterSets {
#define NAME(name) MTLCommonCounter##name,
    id time = Set(MTLCommonCounterSetTimestamp, 1, (NSString *[]){MTLCommonCounterTimestamp, nil});
    if (!Has("amd")) return Has("apple") || Has("intel") ? [NSArray arrayWithObject:time] : nil;
    id cycles = Set(MTLCommonCounterSetStageUtilization, 6, (NSString *[]){CYCLES(NAME) nil});
    return [NSArray arrayWithObjects:Set(MTLCommonCounterSetStatistic, 8, (NSString *[]){STATISTICS(NAME) nil}), time, cycles, nil];
}
- (id)newCounterSampleBufferWithDescriptor:(MTLCounterSampleBufferDescriptor *)descriptor error:(NSError **)error {
    U width = ((CounterSet *)descriptor.counterSet)->width, count = descriptor.sampleCount;
    Require(descriptor.storageMode == 0, "a sample buffer that the CPU resolves has shared storage");
    if (width * count * sizeof(uint64_t) > 32768 || liveSampleBuffers >= 32) {
        if (error) *error = [NSError errorWithDomain:@"MTLCounterErrorDomain" code:0 userInfo:nil];
        return nil;
    }
    __sync_fetch_and_add(&liveSampleBuffers, 1);
    SampleBuffer *buffer = [SampleBuffer new];
    buffer->width = width, buffer->count = count;
    buffer->values = calloc(width * count, sizeof(uint64_t)), buffer->writers = calloc(count, sizeof(id));
    return buffer;
}
- (void)sampleTimestamps:(uint64_t *)host gpuTimestamp:(uint64_t *)ticks { *ticks = Ticks(*host = HostNow()); }
@end

// A second GPU has a class of its own, which calls into the first one's.
@interface ExternalDevice : Device @end
@implementation ExternalDevice
- (id)newCommandQueue { return [super newCommandQueue]; }
@end

static id BuiltInDevice(void) {
    static Device *device;
    if (!device) (device = [Device new]).name = @"Double GPU";
    return device;
}

static id PublicDevice(void) {
    static id device;
    return device = device ?: [Wrap(BuiltInDevice()) retain];
}

static void (^deviceObserver)(id, NSString *);

id MTLCreateSystemDefaultDevice(void) { return [PublicDevice() retain]; }
id CGDirectDisplayCopyCurrentMetalDevice(uint32_t display) { return [PublicDevice() retain]; }
NSArray *MTLCopyAllDevices(void) { return [[NSArray alloc] initWithObjects:PublicDevice(), nil]; }
NSArray *MTLCopyAllDevicesWithObserver(id *observer, void (^handler)(id, NSString *)) {
    deviceObserver = Block_copy(handler);
    *observer = [NSObject new];
    return [NSArray new];
}

void PlugInDevice(void) {
    Device *device = [ExternalDevice new];
    device.name = @"External GPU";
    deviceObserver(device, @"MTLDeviceWasAdded");
}

@implementation CAMetalDrawable
@synthesize layer, texture, drawableID;
- (void)present {
    Require(!presented, "a drawable is presented once");
    presented = YES;
    if (IsModel()) ModelPresent();
    __sync_fetch_and_add(&((CAMetalLayer *)layer)->presents, 1);
}
- (void)presentAtTime:(double)time { Require(time == 0.25, "the time arrives intact"); [self present]; }
- (void)presentAfterMinimumDuration:(double)time { [self presentAtTime:time]; }
- (void)dealloc { [layer release]; [texture release]; [super dealloc]; }
@end

@implementation CAMetalLayer
@synthesize device;
// It is never wrapped, and comes from no function that could be interposed.
- (id)preferredDevice { return BuiltInDevice(); }
- (void)setDrawableSize:(CGSize)size {}
- (void)setDisplaySyncEnabled:(BOOL)enabled {}
- (id)nextDrawable { return Has("hidden") ? nil : [self takeDrawable]; }
- (id)takeDrawable {
    CAMetalDrawable *drawable = [[CAMetalDrawable new] autorelease];
    Texture **texture = (Texture **)&textures[drawables % 3];
    if (!*texture) *texture = [Texture new], (*texture).width = 1920, (*texture).height = 1080;
    if (IsModel()) ModelTakeDrawable(*texture);
    else if (Has("vsync")) usleep(5000);
    drawable.layer = self, drawable.texture = *texture, drawable.drawableID = drawables++;
    return drawable;
}
@end

@implementation CAMetalDisplayLinkUpdate
@synthesize drawable;
@end
