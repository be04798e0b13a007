// Ways to commit and present. Most draw the standard frame.
#import "game.h"
#include <pthread.h>

// The game waits only every third frame, so with a lazy driver three frames complete in reverse.
static void Pace(id buffer, int frame, int frames) {
    if (frame % 3 == 2 || frame == frames - 1) [buffer waitUntilCompleted];
}

GAME(standard) {
    EACH_FRAME {
        id drawable = [layer nextDrawable], buffer = StandardFrame(drawable);
        if (frame % 3 == 0) [buffer presentDrawable:drawable];
        if (frame % 3 == 1) [buffer presentDrawable:drawable atTime:0.25];
        if (frame % 3 == 2) [buffer presentDrawable:drawable afterMinimumDuration:0.25];
        [buffer commit];
        Pace(buffer, frame, frames);
    }
}

GAME(presents_from_handler) {
    EACH_FRAME {
        void *drawable = [[layer nextDrawable] retain];
        id buffer = StandardFrame(drawable);
        [buffer addScheduledHandler:^(id scheduled) {
            if (frame % 3 == 0) [(id)drawable present];
            if (frame % 3 == 1) [(id)drawable presentAtTime:0.25];
            if (frame % 3 == 2) [(id)drawable presentAfterMinimumDuration:0.25];
            [(id)drawable release];
        }];
        [buffer commit];
        Pace(buffer, frame, frames);
    }
}

// It asks the update for its drawable each time that it needs it, and presents from a handler.
GAME(on_a_display_link) {
    EACH_FRAME {
        CAMetalDisplayLinkUpdate *update = [[CAMetalDisplayLinkUpdate new] autorelease];
        update.drawable = [layer takeDrawable];
        id buffer = StandardFrame(update.drawable);
        void *drawable = [update.drawable retain];
        [buffer addScheduledHandler:^(id scheduled) { [[(id)drawable autorelease] present]; }];
        [buffer commit];
        if (Has("lazy")) Require(update.drawable == drawable, "an update keeps its drawable");
        Pace(buffer, frame, frames);
    }
}

// Its drawables come by no method that fips knows.
GAME(is_handed_drawables) {
    EACH_FRAME {
        id drawable = [layer takeDrawable], buffer = StandardFrame(drawable);
        [buffer commit];
        [drawable present];
        [buffer waitUntilCompleted];
    }
}

GAME(abandons_buffers) {
    EACH_FRAME {
        @autoreleasepool {
            id abandoned = [queue commandBuffer];
            for (int pass = 0; pass < 200; pass++) RenderPass(abandoned, Offscreen(), sky, 1);
            [abandoned presentDrawable:[layer nextDrawable]];
            Draw([abandoned renderCommandEncoderWithDescriptor:PassInto(Offscreen())], sky, 1);
        }
        Present(StandardFrame(nil));
    }
}

GAME(never_presents) {
    EACH_FRAME {
        id buffer = [queue commandBuffer];
        ComputePass(buffer, blur);
        [buffer commit];
        [buffer waitUntilCompleted];
    }
}

GAME(loads_and_seldom_blurs) {
    EACH_FRAME {
        id buffer = [queue commandBuffer];
        if (frame == 0) RenderPass(buffer, Offscreen(), shadow, 100);
        if (frame % 40 == 30) ComputePass(buffer, blur);
        RenderPass(buffer, Offscreen(), sky, 1);
        Present(buffer);
    }
}

// For a lazy driver, which never runs the last frame.
GAME(leaves_a_frame_in_flight) {
    game_standard(frames - 1);
    id buffer = StandardFrame(nil);
    [buffer presentDrawable:[layer nextDrawable]];
    [buffer commit];
}

// Each frame is encoded before the one before it is committed.
GAME(encodes_ahead) {
    id next = nil;
    for (int frame = -1; frame < frames; frame++) @autoreleasepool {
        id current = [next autorelease];
        RenderPass(next = [[queue commandBuffer] retain], Offscreen(), sky, 1);
        if (current) Present(current);
    }
}

enum { THREADS = 4 };
static pthread_barrier_t turn;
static id committed[THREADS];
static int threadFrames;

// Thread N has its own queue, and dispatches blur N + 1 times in each frame.
static void *Worker(void *argument) {
    // GCC's runtime and GNUstep set up a class at its first use, and crash if threads do so at once.
    static pthread_mutex_t firstUse = PTHREAD_MUTEX_INITIALIZER;
    BOOL isFirstFrame = YES;
    pthread_mutex_lock(&firstUse);
    GSRegisterCurrentThread();
    int number = (intptr_t)argument, frames = threadFrames;
    id own = number % 2 ? [device newCommandQueueWithMaxCommandBufferCount:8] : [device newCommandQueueWithDescriptor:nil];
    [[NSAutoreleasePool new] drain];
    pthread_mutex_unlock(&firstUse);
    EACH_FRAME {
        pthread_barrier_wait(&turn);
        if (isFirstFrame) pthread_mutex_lock(&firstUse);
        id buffer = committed[number] = [[own commandBufferWithDescriptor:nil] retain];
        for (int pass = 0; pass <= number; pass++) ComputePass(buffer, blur);
        [buffer commit];
        if (isFirstFrame) pthread_mutex_unlock(&firstUse);
        isFirstFrame = NO;
        pthread_barrier_wait(&turn);
    }
    return NULL;
}

GAME(threads) {
    pthread_t threads[THREADS];
    threadFrames = frames;
    pthread_barrier_init(&turn, NULL, THREADS + 1);
    for (intptr_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, Worker, (void *)i);
    EACH_FRAME {
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        for (int i = 0; i < THREADS; i++) [[committed[i] autorelease] waitUntilCompleted];
        id buffer = [queue commandBuffer];
        RenderPass(buffer, Offscreen(), sky, 1);
        Present(buffer);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

// Leaves out shared pages, such as those of the ring, which has a fixed size.
static long PrivateKilobytes(int process) {
    char path[64];
    long resident, shared;
    snprintf(path, sizeof path, "/proc/%d/statm", process);
    FILE *file = fopen(path, "r");
    Require(fscanf(file, "%*d %ld %ld", &resident, &shared) == 2, "statm can be read");
    fclose(file);
    return (resident - shared) * getpagesize() / 1024;
}

// Makes and drops a little of everything in each frame. After each tenth of the run it prints the number of frames,
// its own memory and its parent's.
GAME(churns) {
    EACH_FRAME {
        id own = [[device newCommandQueue] autorelease], buffer = [own commandBuffer];
        id values = [[MTLFunctionConstantValues new] autorelease];
        id made = [[device newLibraryWithSource:@"main0=1000" options:nil error:NULL] autorelease];
        [values setConstantValue:&(uint32_t){1} type:TYPE_UINT atIndex:0];
        id function = [[made newFunctionWithName:@"main0" constantValues:values error:NULL] autorelease];
        [buffer pushDebugGroup:[NSString stringWithFormat:@"frame %d", frame]];
        ComputePass(buffer, [[device newComputePipelineStateWithFunction:function error:NULL] autorelease]);
        [buffer commit];
        RenderPass([queue commandBuffer], Offscreen(), sky, 1);
        Present(StandardFrame(nil));
        if ((frame + 1) % (frames / 10) == 0) printf("%d\t%ld\t%ld\n", frame + 1, PrivateKilobytes(getpid()), PrivateKilobytes(getppid()));
    }
}
