// A model of a real queue, for the trait "model". The game, the shim, the GPU and the display share one virtual clock,
// which moves only when the game works or waits. The game must have one thread.
//
// Apple's driver is closed. So each behaviour names a document, the Asahi driver for the same GPUs, or a published
// trace. The sizes of the costs are guesses.
#define _GNU_SOURCE
#import "metal.h"
#include <sys/syscall.h>

enum {
    // Samples cost time. Each stage has to write its stamps, and a sample between draws drains the GPU first (Apple's
    // page on sampleCountersInBuffer:atSampleIndex:withBarrier:). The CPU has a descriptor to copy and validate.
    STAMP_COST = 4000, DRAIN_COST = 8000, CPU_SAMPLE_COST = 5000,
    // With "costly", the pipe also stands still after each sampled encoder.
    STALL = 150000,
    // Neighbouring compute or blit encoders are merged into one job (traces in gfx-rs/wgpu issue 2207, and timings in
    // gpuweb/gpuweb issue 2046). A sample needs a job of its own.
    JOB_COST = 15000,
    // The tiler's buffer holds the output of only so many vertex stages.
    MAX_PASSES_AHEAD = 3,
    REFRESH = 16666667,
    GOVERNOR_PERIOD = 100000000,
};

// Buffers overlap. Apple's GPUs have a queue each for vertex, fragment and compute jobs, which share the cores (Asahi's
// drivers/gpu/drm/asahi/queue). One pass's vertex stage so runs beside an earlier one's fragment stage, even of the last
// frame (a trace in playcanvas/engine issue 8350). Other GPUs get one pipe.
enum { VERTEX, FRAGMENT, COMPUTE, PIPES };

typedef struct Job {
    BaseBuffer *buffer;
    Pipeline *pipeline;
    // Nanoseconds at the full clock, with the cores to itself. A stall leaves them to the other pipes.
    double work, left;
    BOOL isStall, hasStarted, isDone;
    struct Job *after[2], *next;
    // The number of the drawable that it writes, plus one.
    U drawable;
    SampleBuffer *samples;
    U atStart, atEnd;
} Job;

// Jobs and drawables are reused once this many more have come.
enum { JOBS = 1 << 16, DRAWABLES = 16 };
static Job jobs[JOBS], *heads[PIPES], *tails[PIPES], *fragments[MAX_PASSES_AHEAD], *lastJob;
static U jobCount, fragmentCount, drawablesTaken, drawablesPresented, drawablesReady;
static struct { id texture; Job *last; double shown; } drawables[DRAWABLES];
// The game's time, and how far the GPU has been worked out. Zero until the model starts.
static double now, reached;
static double speed = 1, busy, governorBusy, governorTime;
static BOOL isApple, hasVsync, hasGovernor, isFree;
// Later than any real uptime, and the same in each run, since the shim takes its seed from the clock.
static const uint64_t BOOT = 400 * 24 * 3600 * 1000000000ull;

BOOL IsModel(void) { return now > 0; }
uint64_t ModelNow(void) { return BOOT + (uint64_t)now; }
uint64_t ModelBusy(void) { return busy; }

void StartModel(void) {
    if (now || !Has("model")) return;
    now = reached = governorTime = 1;
    isApple = Has("apple"), hasVsync = Has("vsync"), hasGovernor = Has("slows"), isFree = Has("free");
    NoteGpuIdle(ModelNow());
}

// With "slows", the clock is the lowest step at which the GPU would be at most 85% busy (apple,perf-tgt-utilization in
// Asahi's device trees).
static void Govern(void) {
    static const double STEPS[] = {0.31, 0.41, 0.56, 0.72, 0.88, 1};
    double load = speed * (busy - governorBusy) / (reached - governorTime);
    int step = 0;
    while (step < 5 && load / STEPS[step] > 0.85) step++;
    speed = STEPS[step], governorBusy = busy, governorTime = reached;
}

// When the display lets go of the texture that this drawable is to use. There are three (maximumDrawableCount), and
// under vsync one stays on screen until the next is shown.
static double Released(U drawable) {
    if (drawable < 3) return 0;
    U awaited = drawable - (hasVsync ? 2 : 3);
    return awaited < drawablesReady ? drawables[awaited % DRAWABLES].shown : INFINITY;
}

static void ShowDrawables(void) {
    static double last;
    for (; drawablesReady < drawablesPresented; drawablesReady++) {
        Job *job = drawables[drawablesReady % DRAWABLES].last;
        if (job && !job->isDone) return;
        last = hasVsync ? (double)((uint64_t)MAX(reached, last + 1) / REFRESH + 1) * REFRESH : reached;
        drawables[drawablesReady % DRAWABLES].shown = last;
    }
}

static void Stamp(Job *job, U index) { Sample(job->buffer, job->samples, index, BOOT + (uint64_t)reached, SOUND); }

// GPUStartTime and GPUEndTime run from a buffer's first job to its last, and so hold all the waiting between.
static void Begin(Job *job) {
    job->hasStarted = YES;
    job->buffer->start = job->buffer->start ?: BOOT + (uint64_t)reached;
    Stamp(job, job->atStart);
}

static void End(Job *job) {
    BaseBuffer *buffer = job->buffer;
    Stamp(job, job->atEnd);
    job->isDone = YES;
    ShowDrawables();
    if (--buffer->jobsLeft) return;
    buffer->end = BOOT + (uint64_t)reached;
    // Its handlers read the clock.
    double games = now;
    now = reached;
    Complete(buffer);
    now = games, buffer->done = YES;
    [buffer release];
}

// Runs the GPU until something starts or ends, or until `limit`. Jobs that run at once get equal parts of the cores.
static void Step(double limit) {
    Job *running[PIPES];
    int count = 0, sharing = 0;
    for (int pipe = 0; pipe < PIPES; pipe++) {
        Job *job = heads[pipe];
        if (!job || (job->after[0] && !job->after[0]->isDone) || (job->after[1] && !job->after[1]->isDone)) continue;
        double released = job->drawable ? Released(job->drawable - 1) : 0;
        if (released > reached) {
            limit = MIN(limit, released);
            continue;
        }
        if (!job->hasStarted) Begin(job);
        running[count++] = job, sharing += !job->isStall;
    }
    Require(count || limit < INFINITY, "what the game waits for will happen");
    if (hasGovernor) limit = MIN(limit, governorTime + GOVERNOR_PERIOD);
    double length = limit - reached;
    for (int i = 0; i < count; i++) length = MIN(length, running[i]->left * (running[i]->isStall ? 1 : sharing / speed));
    for (int i = 0; i < count; i++) {
        Job *job = running[i];
        job->left -= job->isStall ? length : length * speed / sharing;
        if (job->pipeline && job->work) job->pipeline->truth += length / sharing;
    }
    busy += sharing ? length : 0;
    reached = length == limit - reached ? limit : reached + length;
    if (hasGovernor && reached >= governorTime + GOVERNOR_PERIOD) Govern();
    for (int pipe = 0; pipe < PIPES; pipe++) {
        Job *job = heads[pipe];
        if (job && job->hasStarted && job->left < 0.01) heads[pipe] = job->next, End(job);
    }
}

static void RunUntil(double moment) {
    while (reached < moment) Step(moment);
    now = MAX(now, reached);
}

void Spend(uint64_t nanos) { RunUntil(now + nanos); }

// The GPU is behind by as many frames as the game lets it be.
void ModelWait(BaseBuffer *buffer) {
    RunUntil(now);
    while (!buffer->done) Step(INFINITY);
    now = reached;
}

// Vsync hides the waiting. nextDrawable blocks until one is free (Apple's page on it). Here it returns half a refresh
// before the display lets go, so the rest of the wait falls inside a command buffer.
void ModelTakeDrawable(id texture) {
    RunUntil(now);
    while (Released(drawablesTaken) == INFINITY) Step(INFINITY);
    RunUntil(Released(drawablesTaken) - (hasVsync ? REFRESH / 2 : 0));
    drawables[drawablesTaken++ % DRAWABLES].texture = texture;
}

void ModelPresent(void) {
    drawables[drawablesPresented++ % DRAWABLES].last = lastJob;
    ShowDrawables();
}

static Job *Add(BaseBuffer *buffer, int pipe, double work, Job *after) {
    Job *job = &jobs[jobCount++ % JOBS];
    Require(!job->buffer || job->isDone, "the model has room for the jobs in flight");
    *job = (Job){buffer, .work = work, .left = work, .after = {after}};
    if (!isApple) pipe = 0;
    if (heads[pipe]) tails[pipe]->next = job; else heads[pipe] = job;
    buffer->jobsLeft++;
    return tails[pipe] = lastJob = job;
}

static Job *AddStage(BaseBuffer *buffer, Encoder *encoder, int pipe, double work, Job *after) {
    SampleAttachment *attachment = SAMPLES(encoder->pass);
    Job *job = Add(buffer, pipe, work + (attachment.sampleBuffer && !isFree ? STAMP_COST : 0), after);
    job->pipeline = encoder->pipeline;
    if ((job->samples = attachment.sampleBuffer)) {
        job->atStart = attachment->index[pipe == FRAGMENT ? 2 : 0], job->atEnd = attachment->index[pipe == FRAGMENT ? 3 : 1];
    }
    return job;
}

static U DrawableOf(Encoder *encoder) {
    id texture = [COLOR(encoder->pass) texture];
    return texture && drawablesTaken && drawables[(drawablesTaken - 1) % DRAWABLES].texture == texture ? drawablesTaken : 0;
}

// Returns whether it has samples.
static BOOL AddInOrder(BaseBuffer *buffer, Encoder *encoder) {
    const Command *commands = [encoder->commands bytes];
    BOOL isSampled = NO;
    for (const Command *command = commands; command < commands + [encoder->commands length] / sizeof *command; command++) {
        BOOL drains = command->buffer && command > commands && !command[-1].buffer;
        Job *job = Add(buffer, 0, command->front + command->back + (drains && !isFree ? DRAIN_COST : 0), NULL);
        job->pipeline = encoder->pipeline, job->drawable = DrawableOf(encoder);
        job->samples = command->buffer, job->atStart = NSUIntegerMax, job->atEnd = command->index;
        if (!command->buffer) Count(buffer->queue, command);
        isSampled |= command->buffer != nil;
    }
    return isSampled;
}

void ModelCommit(BaseBuffer *buffer) {
    Job *previous = NULL, *dispatch = NULL;
    Class mergesWith = Nil;
    for (Encoder *encoder in buffer->encoders) {
        const Command *commands = [encoder->commands bytes];
        U count = [encoder->commands length] / sizeof *commands;
        if ([SAMPLES(encoder->pass) sampleBuffer] || (count && commands->buffer)) now += CPU_SAMPLE_COST;
    }
    RunUntil(now);
    if (!heads[VERTEX] && !heads[FRAGMENT] && !heads[COMPUTE]) NoteGpuIdle(ModelNow());
    [buffer retain];
    for (Encoder *encoder in buffer->encoders) {
        Command total = {0};
        const Command *commands = [encoder->commands bytes];
        for (U i = 0; i < [encoder->commands length] / sizeof *commands; i++) total.front += commands[i].front, total.back += commands[i].back;
        BOOL isSampled = [SAMPLES(encoder->pass) sampleBuffer] != nil, renders = [encoder class] == [RenderEncoder class];
        if (!isApple) {
            isSampled = AddInOrder(buffer, encoder);
        } else if (renders) {
            // It may read what the last dispatch wrote.
            Job **oldest = &fragments[fragmentCount++ % MAX_PASSES_AHEAD];
            Job *vertices = AddStage(buffer, encoder, VERTEX, total.front + JOB_COST, dispatch);
            vertices->after[1] = *oldest;
            previous = *oldest = AddStage(buffer, encoder, FRAGMENT, (total.back ?: CLEAR_COST) + JOB_COST, vertices);
            previous->drawable = DrawableOf(encoder);
        } else {
            BOOL merges = !isSampled && mergesWith == [encoder class];
            previous = dispatch = AddStage(buffer, encoder, COMPUTE, total.back + (merges ? 0 : JOB_COST), previous);
        }
        mergesWith = isSampled ? Nil : [encoder class];
        if (isSampled && Has("costly")) {
            (previous = Add(buffer, renders ? FRAGMENT : COMPUTE, STALL, NULL))->isStall = YES;
            if (!renders) dispatch = previous;
        }
    }
    if (!buffer->jobsLeft) Add(buffer, FRAGMENT, 1000, NULL);
}

// A loop that watches the clock must see it move.
int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_MONOTONIC || !IsModel()) return syscall(SYS_clock_gettime, clock, time);
    now += 50;
    *time = (struct timespec){ModelNow() / 1000000000, ModelNow() % 1000000000};
    return 0;
}
