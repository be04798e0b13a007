// Encoders, which only list their commands.
#import "metal.h"

@implementation Encoder
- (id)init { commands = [NSMutableData new]; children = [NSMutableArray new]; return self; }
- (void)add:(Command)command {
    Require(!ended, "nothing is encoded after endEncoding");
    [commands appendBytes:&command length:sizeof command];
}
- (void)endEncoding { Require(!ended, "an encoder ends once"); ended = YES; }
- (void)pushDebugGroup:(NSString *)name {}
- (void)popDebugGroup {}
- (U)dispatchType { return pass.dispatchType; }
- (void)setRenderPipelineState:(id)state { pipeline = state; }
- (void)setComputePipelineState:(id)state { pipeline = state; }
- (id)renderCommandEncoder {
    Encoder *child = [[RenderEncoder new] autorelease];
    @synchronized(self) { [children addObject:child]; }
    return child;
}
- (void)sampleCountersInBuffer:(SampleBuffer *)buffer atSampleIndex:(U)index withBarrier:(BOOL)barrier {
    Class kind = [self class];
    Require(Has("amd") || Has("intel"), "the device samples inside encoders");
    Require(kind == [RenderEncoder class] || kind == [ComputeEncoder class] || kind == [BlitEncoder class], "this encoder samples");
    Require(barrier, "a sample has a barrier, or it may come before earlier work has finished");
    [self add:(Command){.buffer = buffer, .index = index}];
}
- (void)spoil:(U)chosen { fault = chosen; }
- (void)dealloc { [pass release]; [commands release]; [children release]; [super dealloc]; }
@end

static BOOL CountsFromOne(const U *values, U count) {
    for (U i = 0; i < count; i++)
        if (values[i] != i + 1) return NO;
    return YES;
}

#define SIZE(s) s.width, s.height, s.depth
#define ORIGIN(o) o.x, o.y, o.z
#define IN_ORDER(...) CountsFromOne((U[]){__VA_ARGS__}, sizeof((U[]){__VA_ARGS__}) / sizeof(U))
#define TIMES(count) (pipeline->isPerVertex ? (count) : 1)
#define DRAW(count) {pipeline->front * TIMES(count), pipeline->back * TIMES(count), count, 0, pipeline->isTessellated}
#define DISPATCH(count) {.back = pipeline->back, .threads = count}
#define OPERATE {.back = OPERATION_COST}
#define WORK(kind, signature, check) - (void)signature { Require(check, "arguments arrive intact"); [self add:(Command)kind]; }
@implementation Encoder (Work)
#include "work.h"
@end

@implementation RenderEncoder @end
@implementation ParallelEncoder @end
@implementation ComputeEncoder @end
@implementation BlitEncoder @end
@implementation ResourceStateEncoder @end
@implementation AccelerationEncoder @end
