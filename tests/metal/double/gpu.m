// The virtual GPU, outside the model. Each queue has a clock, which moves only by the cost of its work, so every run gives the same times.
#import "metal.h"

typedef struct { SampleBuffer *buffer; U index; uint64_t values[8]; } Write;

// No work starts before `idleUntil`, and none has ended after `latest`. Both count from the host clock's start.
static uint64_t idleUntil, latest;
// When the GPU's counter was last at zero.
static uint64_t counterStart;

static uint64_t Boot(void) { return (Has("weeks") ? 30 * 24 * 3600ull : 1) * 1000000000; }
// Like a real clock, it never reads the same twice.
uint64_t HostNow(void) { return IsModel() ? ModelNow() : Boot() + __atomic_add_fetch(&latest, 1000, __ATOMIC_RELAXED); }
void NoteIdleUntil(uint64_t host) { idleUntil = MAX(idleUntil, host - Boot()); }

// Intel's counter can start again after the GPU has been powered down.
void NoteGpuIdle(uint64_t host) {
    if (Has("restarts") && host - counterStart > 2500000000) counterStart = host - 1000000;
}

// Apple's ticks are host time, AMD's have another origin, and Intel's come 12 to a microsecond. One that drifts runs
// 0.1% fast for 1.3 s, and then true for as long.
uint64_t Ticks(uint64_t host) {
    const uint64_t turn = 1300000000;
    host -= counterStart;
    if (Has("drifts")) host += (host / (2 * turn) * turn + MIN(host % (2 * turn), turn)) / 1000;
    return Has("intel") ? host / 1000 * 12 + 7 : Has("amd") ? host + 123456789012 : host;
}

void Sample(BaseBuffer *buffer, SampleBuffer *samples, U index, uint64_t time, Fault fault) {
    if (!samples || index == NSUIntegerMax || fault == UNWRITTEN) return;
    Require(index < samples->count, "a sample index lies in its buffer");
    Require(!samples->writers[index], "no two samples in flight share a place");
    samples->writers[index] = buffer;
    Write write = {samples, index, {Ticks(fault == REVERSED ? 2 * buffer->start + 100000 - time : time + (fault == FAR_AWAY) * 1000000000)}};
    if (samples->width > 1) memcpy(write.values, samples->width == 6 ? buffer->queue->cycles : buffer->queue->statistics, samples->width * 8);
    if (fault == ZERO || fault == ERROR_VALUE || Has("zeros")) memset(write.values, fault == ERROR_VALUE ? 0xff : 0, sizeof write.values);
    [buffer->writes appendBytes:&write length:sizeof write];
}

void WriteSamples(BaseBuffer *buffer) {
    const Write *writes = [buffer->writes bytes];
    for (const Write *write = writes; write < writes + [buffer->writes length] / sizeof *write; write++) {
        U width = write->buffer->width;
        memcpy(write->buffer->values + write->index * width, write->values, width * sizeof(uint64_t));
        write->buffer->writers[write->index] = nil;
    }
}

// Two cycles pass in a nanosecond, a quarter of the fragment side's go to writing the target, and a fragment takes 10 ns.
void Count(Queue *queue, const Command *work) {
    uint64_t fragments = work->vertices ? work->back : 0;
    queue->cycles[0] += 2 * (work->front + work->back);
    queue->cycles[work->isTessellated ? 3 : 1] += 2 * work->front;
    queue->cycles[4] += fragments * 3 / 2, queue->cycles[5] += fragments / 2;
    queue->statistics[work->isTessellated ? 2 : 1] += work->vertices;
    queue->statistics[5] += fragments / 10, queue->statistics[7] += work->threads;
    queue->statistics[6] += 999;
}

// Runs commands one after another from `time`, and adds up their two sides.
static uint64_t RunCommands(BaseBuffer *buffer, Encoder *encoder, uint64_t time, Command *total) {
    Require(encoder->ended, "every encoder has ended before commit");
    const Command *commands = [encoder->commands bytes];
    for (const Command *command = commands; command < commands + [encoder->commands length] / sizeof *command; command++) {
        Sample(buffer, command->buffer, command->index, time, encoder->fault);
        if (!command->buffer) Count(buffer->queue, command);
        time += command->front + command->back;
        total->front += command->front, total->back += command->back;
    }
    for (Encoder *child in encoder->children) time = RunCommands(buffer, child, time, total);
    return time;
}

void Execute(BaseBuffer *buffer) {
    Queue *queue = buffer->queue;
    buffer->start = Boot() + MAX(queue->clock, idleUntil);
    uint64_t time = buffer->start + BUFFER_LEAD;
    for (Encoder *encoder in buffer->encoders) {
        Command total = {0};
        RunCommands(buffer, encoder, time, &total);
        BOOL renders = [encoder->pass class] == [MTLRenderPassDescriptor class];
        if (!total.front && !total.back && ([COLOR(encoder->pass) loadAction] == LOAD_CLEAR || [COLOR(encoder->pass) resolveTexture])) total.back = CLEAR_COST;
        if (!total.front && !total.back) continue;
        uint64_t edges[4] = {time, time + total.front + total.back};
        if (renders && Has("apple")) {
            edges[1] = edges[0] + total.front;
            edges[2] = edges[1] + STAGE_GAP;
            edges[3] = edges[2] + total.back;
        }
        SampleAttachment *attachment = SAMPLES(encoder->pass);
        // A pass with no vertex work leaves those two samples as they were.
        for (int i = renders && !total.front ? 2 : 0; attachment && i < 4; i++)
            Sample(buffer, attachment.sampleBuffer, attachment->index[i], edges[i], encoder->fault);
        time = MAX(edges[1], edges[3]) + PASS_GAP;
    }
    buffer->end = time;
    queue->clock = time - Boot();
    __atomic_store_n(&latest, MAX(latest, queue->clock), __ATOMIC_RELAXED);
}
