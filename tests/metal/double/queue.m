// Queues and command buffers.
#import "metal.h"
#include <pthread.h>

static pthread_mutex_t flight = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t landed = PTHREAD_COND_INITIALIZER;
// Committed, and not yet handed to the driver's thread.
static NSMutableArray *waiting;

@implementation Queue
@synthesize device;
- (id)commandBuffer { return [self commandBufferWithDescriptor:nil]; }
- (id)commandBufferWithUnretainedReferences { return [self commandBufferWithDescriptor:nil]; }
- (id)commandBufferWithDescriptor:(id)descriptor {
    CommandBuffer *buffer = [[CommandBuffer new] autorelease];
    buffer->queue = [self retain];
    return buffer;
}
@end

void RunHandlers(NSMutableArray *handlers, id argument, BOOL call) {
    for (NSValue *value in handlers) {
        Handler handler = (Handler)[value pointerValue];
        if (call) handler(argument);
        Block_release(handler);
    }
    [handlers removeAllObjects];
}

void Complete(BaseBuffer *buffer) {
    WriteSamples(buffer);
    buffer->status = buffer->fails ? STATUS_ERROR : STATUS_COMPLETED;
    RunHandlers(buffer->completed, buffer, YES);
}

// Needs the lock.
static void Submit(void) {
    void *batch = waiting;
    waiting = nil;
    Later(^{
        for (BaseBuffer *buffer in (id)batch) RunHandlers(buffer->scheduled, buffer, YES);
        for (BaseBuffer *buffer in [(id)batch reverseObjectEnumerator]) Complete(buffer);
        pthread_mutex_lock(&flight);
        for (BaseBuffer *buffer in (id)batch) buffer->done = YES;
        pthread_cond_broadcast(&landed);
        pthread_mutex_unlock(&flight);
        [(id)batch release];
    });
}

@implementation BaseBuffer
- (id)init {
    encoders = [NSMutableArray new], scheduled = [NSMutableArray new], completed = [NSMutableArray new];
    writes = [NSMutableData new];
    return self;
}
- (void)add:(Handler)handler to:(NSMutableArray *)handlers {
    Require(!committed, "a handler is added before commit");
    [handlers addObject:[NSValue valueWithPointer:Block_copy(handler)]];
}
- (void)addScheduledHandler:(Handler)handler { [self add:handler to:scheduled]; }
- (void)addCompletedHandler:(Handler)handler { [self add:handler to:completed]; }
- (void)commit {
    Require(!committed, "a buffer is committed once");
    committed = YES;
    if (IsModel()) return ModelCommit(self), RunHandlers(scheduled, self, YES);
    pthread_mutex_lock(&flight);
    Execute(self);
    [waiting = waiting ?: [NSMutableArray new] addObject:self];
    if (!Has("lazy")) Submit();
    pthread_mutex_unlock(&flight);
}
- (void)waitUntilCompleted {
    if (IsModel()) return ModelWait(self);
    pthread_mutex_lock(&flight);
    if (waiting) Submit();
    while (!done) pthread_cond_wait(&landed, &flight);
    NoteIdleUntil(end + IDLE_AFTER_WAIT);
    pthread_mutex_unlock(&flight);
}
// As in Metal, these end in the drawable's own method, on another thread.
- (void)show:(id)drawable by:(void (^)(id))present {
    void *held = [drawable retain];
    [self addScheduledHandler:^(id buffer) { present(held); [(id)held release]; }];
}
- (void)presentDrawable:(id)drawable { [self show:drawable by:^(id held) { [held present]; }]; }
- (void)presentDrawable:(id)drawable atTime:(double)time { [self show:drawable by:^(id held) { [held presentAtTime:time]; }]; }
- (void)presentDrawable:(id)drawable afterMinimumDuration:(double)time {
    [self show:drawable by:^(id held) { [held presentAfterMinimumDuration:time]; }];
}
- (void)encodeWaitForEvent:(id)event value:(uint64_t)value {}
- (void)pushDebugGroup:(NSString *)name {}
- (void)popDebugGroup {}
- (U)status { return status; }
- (id)error { return nil; }
- (double)GPUStartTime { return status ? start / 1e9 : 0; }
- (double)GPUEndTime { return status ? end / 1e9 : 0; }
- (void)fail { fails = YES; }
- (void)dealloc {
    RunHandlers(scheduled, self, NO), RunHandlers(completed, self, NO);
    [queue release], [encoders release], [scheduled release], [completed release], [writes release];
    [super dealloc];
}
@end

@implementation CommandBuffer
- (id)open:(Class)kind pass:(PassDescriptor *)pass of:(Class)expected {
    Encoder *last = [encoders lastObject], *encoder = [[kind new] autorelease];
    Require(!committed && (!last || last->ended), "one encoder is open at a time, before commit");
    Require(!pass || [pass class] == expected, "the descriptor suits the encoder");
    Require(Has("apple") || ![SAMPLES(pass) sampleBuffer], "the device samples at stage boundaries");
    encoder->pass = [pass copy];
    [encoders addObject:encoder];
    return encoder;
}
#define ENCODER(name, Kind, Descriptor) \
    - (id)name##CommandEncoderWithDescriptor:(id)pass { return [self open:[Kind class] pass:pass of:[Descriptor class]]; }
#define PLAIN_ENCODER(name, Kind, Descriptor) \
    ENCODER(name, Kind, Descriptor) \
    - (id)name##CommandEncoder { return [self name##CommandEncoderWithDescriptor:nil]; }
ENCODER(render, RenderEncoder, MTLRenderPassDescriptor)
ENCODER(parallelRender, ParallelEncoder, MTLRenderPassDescriptor)
PLAIN_ENCODER(compute, ComputeEncoder, MTLComputePassDescriptor)
PLAIN_ENCODER(blit, BlitEncoder, MTLBlitPassDescriptor)
PLAIN_ENCODER(resourceState, ResourceStateEncoder, MTLResourceStatePassDescriptor)
PLAIN_ENCODER(accelerationStructure, AccelerationEncoder, MTLAccelerationStructurePassDescriptor)
- (id)computeCommandEncoderWithDispatchType:(U)type {
    PassDescriptor *pass = [[MTLComputePassDescriptor new] autorelease];
    pass.dispatchType = type;
    return [self computeCommandEncoderWithDescriptor:pass];
}
@end
