// Metal 4's queue. Its command buffers and encoders are those of the older one, as fips hooks neither.
#import "metal.h"

@implementation CommitFeedback
- (id)error { return failed ? self : nil; }
- (double)GPUStartTime { return start; }
- (double)GPUEndTime { return end; }
@end

@implementation MTL4CommitOptions
- (void)addFeedbackHandler:(Handler)handler {
    [handlers = handlers ?: [NSMutableArray new] addObject:[NSValue valueWithPointer:Block_copy(handler)]];
}
- (void)dealloc { Require(!handlers, "options with a handler are committed"); [super dealloc]; }
@end

@implementation Queue4
- (id)device { return inner.device; }
- (id)newCommandBuffer {
    CommandBuffer *buffer = [CommandBuffer new];
    buffer->queue = [inner retain];
    return buffer;
}
- (void)commit:(id *)buffers count:(U)count { [self commit:buffers count:count options:nil]; }
- (void)commit:(id *)buffers count:(U)count options:(id)given {
    // A commit takes the handlers out of its options.
    MTL4CommitOptions *options = given;
    void *handlers = options ? options->handlers : nil, *first = [buffers[0] retain];
    if (options) options->handlers = nil;
    [buffers[count - 1] addCompletedHandler:^(id last) {
        CommitFeedback *feedback = [[CommitFeedback new] autorelease];
        feedback->start = ((BaseBuffer *)first)->start / 1e9, feedback->end = ((BaseBuffer *)last)->end / 1e9;
        feedback->failed = ((BaseBuffer *)last)->fails;
        RunHandlers(handlers, feedback, YES);
        [(id)handlers release], [(id)first release];
    }];
    for (U i = 0; i < count; i++) [buffers[i] commit];
}
- (void)signalDrawable:(id)drawable { Require(!((CAMetalDrawable *)drawable)->presented, "a drawable is signalled before it is presented"); }
@end
