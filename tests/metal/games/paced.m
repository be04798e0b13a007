// Games for the model. Each prints its truth, as lines of a name, a tab and milliseconds per frame.
//
// CPU_MS is the game's own work in a frame, and BEHIND how many frames it lets the GPU be behind.
#import "game.h"

static double Setting(const char *name, double otherwise) { return getenv(name) ? atof(getenv(name)) : otherwise; }

// The same in each run.
static double Random(void) {
    static unsigned short state[3] = {1, 2, 3};
    return erand48(state);
}

// A pipeline whose cost wanders, and also changes from frame to frame, with no change in its calls.
typedef struct { const char *label; uint64_t front, back; Pipeline *pipeline; double level; } Varied;

static id Vary(Varied *varied) {
    if (!varied->pipeline) {
        NSString *source = [NSString stringWithFormat:@"%s=1 vs=1", varied->label], *label = [NSString stringWithUTF8String:varied->label];
        library = [device newLibraryWithSource:source options:nil error:NULL];
        varied->pipeline = varied->front ? [device newRenderPipelineStateWithDescriptor:Describe(label, Named(@"vs"), Named(label)) error:NULL]
                                         : [device newComputePipelineStateWithFunction:Named(label) error:NULL];
    }
    varied->level = 0.99 * varied->level + 0.01 * (Random() - 0.5);
    double factor = 1 + varied->level + 0.1 * (Random() - 0.5);
    varied->pipeline->front = varied->front * factor, varied->pipeline->back = varied->back * factor;
    return varied->pipeline;
}

// `draw` commits a frame, and returns its last buffer. The first frame is loading, and ends before the others begin.
static void Play(int frames, Varied *programs, id (^draw)(void)) {
    id flying[4] = {0};
    int behind = Setting("BEHIND", 3);
    uint64_t start = ModelNow(), halfway = 0, loading = 0;
    EACH_FRAME {
        if (frame == frames / 2) halfway = ModelNow();
        Spend(1e6 * Setting("CPU_MS", 1) * (0.95 + 0.1 * Random()));
        [flying[frame % 4] release];
        flying[frame % 4] = [draw() retain];
        if (frame >= behind) ModelWait(flying[(frame - behind) % 4]);
        if (frame > 0) continue;
        ModelWait(flying[0]);
        loading = ModelBusy();
        for (Varied *each = programs; each->label; each++) each->pipeline->truth = 0;
    }
    printf("frame\t%f\n", (ModelNow() - start) / 1e6 / frames);
    printf("settled frame\t%f\n", (ModelNow() - halfway) / 1e6 / (frames - frames / 2));
    for (int i = 0; i < 4; i++) ModelWait(flying[i]);
    printf("busy\t%f\n", (ModelBusy() - loading) / 1e6 / (frames - 1));
    for (Varied *each = programs; each->label; each++) printf("%s\t%f\n", each->label, each->pipeline->truth / 1e6 / (frames - 1));
}

enum { SHADOWS, WORLD, LIGHTS, BLOOM, HUD };
static Varied deferred[] = {
    {"shadows", 700000, 100000}, {"world", 800000, 2200000}, {"lights", 0, 1000000}, {"bloom", 20000, 500000}, {"hud", 50000, 400000}, {0},
};

// About 9 ms at the full clock. The next frame's shadows can run beside this one's bloom.
static void EncodeDeferred(id first, id second, id drawable) {
    for (int i = 0; i < 3; i++) RenderPass(first, Offscreen(), Vary(&deferred[SHADOWS]), 1);
    RenderPass(first, Offscreen(), Vary(&deferred[WORLD]), 1);
    ComputePass(first, Vary(&deferred[LIGHTS]));
    for (int i = 0; i < 4; i++) RenderPass(second, Offscreen(), Vary(&deferred[BLOOM]), 1);
    RenderPass(second, [drawable texture], Vary(&deferred[HUD]), 1);
}

GAME(deferred) {
    Play(frames, deferred, ^{
        id drawable = [layer nextDrawable], first = [queue commandBuffer], second = [queue commandBuffer];
        EncodeDeferred(first, second, drawable);
        [first commit];
        [second presentDrawable:drawable];
        [second commit];
        return second;
    });
}

GAME(deferred_on_metal_4) {
    Queue4 *modern = [device newMTL4CommandQueue];
    Play(frames, deferred, ^{
        id drawable = [layer nextDrawable], buffers[] = {[[modern newCommandBuffer] autorelease], [[modern newCommandBuffer] autorelease]};
        EncodeDeferred(buffers[0], buffers[1], drawable);
        [modern commit:buffers count:2];
        [modern signalDrawable:drawable];
        [drawable present];
        return buffers[1];
    });
}

GAME(many_small_dispatches) {
    static Varied programs[] = {{"particles", 0, 10000}, {"world", 100000, 3000000}, {0}};
    Play(frames, programs, ^{
        id drawable = [layer nextDrawable], buffer = [queue commandBuffer];
        for (int i = 0; i < 100; i++) ComputePass(buffer, Vary(&programs[0]));
        RenderPass(buffer, [drawable texture], Vary(&programs[1]), 1);
        [buffer presentDrawable:drawable];
        [buffer commit];
        return buffer;
    });
}
