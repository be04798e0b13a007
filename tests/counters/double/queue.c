/* A model of a real GPU's queue, on a virtual clock that the whole process reads. It knows what each draw took, and prints
   that at exit. Paths are those of Mesa's src/ folder.

     DOUBLE_DEPTH    by how many frames the GPU may be behind
     DOUBLE_REFRESH  the display's rate, for vsync */
#include "double.h"
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Times are in nanoseconds. */
enum {
    CLOCK_READ = 25,
    QUERY_CALL = 300,
    SUBMIT_CALL = 20000,
    BATCH_START = 5000,
    STAMP = 2000,
    /* iris stalls at each edge of a statistics query (gallium/drivers/iris/iris_query.c). */
    STATISTICS_STALL = 5000,
    /* radeonsi waits for idle at the end of a monitor (gallium/drivers/radeonsi/si_perfcounter.c). */
    MONITOR_STALL = 15000,
    /* iris submits a full batch inside the next draw (gallium/drivers/iris/iris_batch.c). */
    BATCH_BYTES = 128 << 10,
    DRAW_BYTES = 600,
    QUERY_BYTES = 48,
    MAX_QUERIES = 1 << 14,
    MAX_COMMANDS = 1 << 12,
    MAX_DEPTH = 4,
};

typedef struct {
    enum { WORK, TIMESTAMP, BEGIN, END } kind;
    /* A line of the script, or -1 for work that is not the game's; or else a query. */
    int subject;
    uint64_t nanos, invocations;
} Command;

typedef struct {
    Command commands[MAX_COMMANDS];
    int count, bytes;
} Batch;

static struct {
    GLenum target;
    uint64_t value, ready_at;
} queries[MAX_QUERIES];
static GLuint query_count, active[8];

static Batch render, compute;
static uint64_t now, gpu_free, gpu_busy, invocations, blocked, truth[MAX_DRAWS];
/* When each of the latest frames gives its buffer back. */
static uint64_t released[MAX_DEPTH], buffer_due;
static double speed = 1;
static int depth;
static bool has_compute_batch, waits_in_draw, scales_clock, polls_block;

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_MONOTONIC || !now)
        return syscall(SYS_clock_gettime, clock, time);
    now += CLOCK_READ;
    return *time = (struct timespec){now / 1000000000, now % 1000000000}, 0;
}

int usleep(useconds_t micros) { return now += 1000ull * micros, 0; }

void start_clock(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    now = time.tv_sec * 1000000000ull + time.tv_nsec;
    depth = atoi(setting("DOUBLE_DEPTH"));
    has_compute_batch = quirk("compute-batch"), waits_in_draw = quirk("waits-in-draw");
    scales_clock = quirk("scales-clock"), polls_block = quirk("polls-block");
}

static void wait_until(uint64_t time) { now = time > now ? time : now; }

/* From 0 to 1, and the same in every run. */
static double noise(uint32_t seed) {
    seed = (seed ^ seed >> 15) * 2246822519u, seed = (seed ^ seed >> 13) * 3266489917u;
    return (seed ^ seed >> 16) / 4294967296.0;
}

/* The GPU starts on a batch only once it has been submitted. */
static void run(Batch *batch) {
    if (batch->count == 0)
        return;
    now += SUBMIT_CALL;
    gpu_free = (gpu_free > now ? gpu_free : now) + BATCH_START;
    for (Command *command = batch->commands; command < batch->commands + batch->count; command++) {
        uint64_t nanos = command->nanos / speed;
        gpu_free += nanos, gpu_busy += nanos, invocations += command->invocations;
        if (command->kind == WORK) {
            if (command->subject >= 0 && frame > 0)
                truth[command->subject] += nanos;
            continue;
        }
        /* An elapsed query pauses between submissions, as radeonsi's does (gallium/drivers/radeonsi/si_query.c). */
        uint64_t *value = &queries[command->subject].value;
        uint64_t reading = queries[command->subject].target == GL_TIME_ELAPSED ? gpu_busy : invocations;
        *value = command->kind == TIMESTAMP ? gpu_free : command->kind == BEGIN ? reading : reading - *value;
        if (command->kind != BEGIN)
            queries[command->subject].ready_at = gpu_free;
    }
    batch->count = batch->bytes = 0;
}

void submit(void) { run(&render), run(&compute); }

static void add(Batch *batch, Command command, int bytes) {
    if (command.kind == WORK && batch->bytes + bytes > BATCH_BYTES)
        run(batch);
    if (batch->count == MAX_COMMANDS)
        fault("a batch has nothing but queries");
    batch->commands[batch->count++] = command, batch->bytes += bytes;
}

/* Work differs from frame to frame by a tenth either way, and drifts by as much. */
static uint64_t cost_of(int draw) {
    return draw_nanos(draw) * (0.9 + 0.2 * noise(frame * MAX_DRAWS + draw)) * (0.9 + abs(frame % 800 - 400) / 2000.0);
}

void time_draw(int draw, int vertices) {
    /* On X11, Mesa may wait for a buffer when it is first drawn to (gallium/frontends/dri/loader_dri3_helper.c). */
    wait_until(buffer_due);
    bool is_repeat = is_discarding || is_scissored_out;
    add(&render, (Command){WORK, is_repeat ? -1 : draw, cost_of(draw) / (is_repeat ? 4 : 1), vertices}, DRAW_BYTES);
}

/* iris has a batch for compute, which its timers are not in (gallium/drivers/iris/iris_draw.c). */
void time_dispatch(int draw) { add(has_compute_batch ? &compute : &render, (Command){WORK, draw, cost_of(draw), 64}, DRAW_BYTES); }

void time_monitor(void) { add(&render, (Command){WORK, -1, MONITOR_STALL}, QUERY_BYTES); }

void wait_for_gpu(void) { submit(), wait_until(gpu_free); }

/* i915 lowers the clock while the GPU is less than 85% busy, and raises it above 95% (Linux, intel_rps.c). */
static void scale_clock(void) {
    static uint64_t since, busy_then;
    double load = (double)(gpu_busy - busy_then) / (now - since);
    speed *= !since ? 1 : load < 0.85 ? 0.97 : load > 0.95 ? 1.1 : 1;
    speed = speed > 1 ? 1 : speed, since = now, busy_then = gpu_busy;
}

/* A swap waits for an earlier frame (gallium/frontends/dri/dri_drawable.c), and under vsync for that one to be shown. */
void present(void) {
    static uint64_t shown;
    submit();
    uint64_t period = *setting("DOUBLE_REFRESH") ? 1e9 / atof(setting("DOUBLE_REFRESH")) : 1;
    shown = ((gpu_free > shown ? gpu_free : shown) / period + 1) * period;
    released[frame % MAX_DEPTH] = shown + 60000 * noise(~frame);
    buffer_due = released[(frame + MAX_DEPTH - depth) % MAX_DEPTH];
    if (!waits_in_draw)
        wait_until(buffer_due);
    if (scales_clock && frame % 8 == 0)
        scale_clock();
}

void glGenQueries(GLsizei count, GLuint *names) {
    if (query_count + count >= MAX_QUERIES)
        fault("queries are not reused");
    while (count--)
        *names++ = ++query_count;
}

static void add_query(int kind, GLenum target, GLuint name) {
    now += QUERY_CALL;
    queries[name].target = target, queries[name].ready_at = UINT64_MAX;
    /* So iris finishes these out of order. */
    Batch *batch = has_compute_batch && target == GL_COMPUTE_SHADER_INVOCATIONS ? &compute : &render;
    add(batch, (Command){kind, name, target == GL_TIMESTAMP || target == GL_TIME_ELAPSED ? STAMP : STATISTICS_STALL}, QUERY_BYTES);
}

static GLuint *active_on(GLenum target) { return &active[target == GL_TIME_ELAPSED ? 0 : 1 + target % 7]; }

void glBeginQuery(GLenum target, GLuint name) { add_query(BEGIN, target, *active_on(target) = name); }
void glEndQuery(GLenum target) { add_query(END, target, *active_on(target)); }
void glQueryCounter(GLuint name, GLenum target) { add_query(TIMESTAMP, target, name); }
void glGetQueryiv(GLenum target, GLenum what, GLint *value) { *value = 64; }
void glGetInteger64v(GLenum name, GLint64 *value) { *value = now; }

void glGetQueryObjectui64v(GLuint name, GLenum what, GLuint64 *value) {
    now += QUERY_CALL;
    if (queries[name].ready_at == UINT64_MAX)
        submit();
    /* panfrost waits even when it is asked not to (gallium/drivers/panfrost/pan_context.c). */
    if (polls_block && queries[name].ready_at > now)
        blocked += queries[name].ready_at - now, now = queries[name].ready_at;
    if (what == GL_QUERY_RESULT && queries[name].ready_at > now)
        fault("a query was waited for");
    *value = what == GL_QUERY_RESULT ? queries[name].value : queries[name].ready_at <= now;
}

void glGetQueryObjectuiv(GLuint name, GLenum what, GLuint *value) {
    GLuint64 wide;
    glGetQueryObjectui64v(name, what, &wide);
    *value = wide;
}

void report_clock(void) {
    for (int draw = 0; draw < MAX_DRAWS && truth[draw]; draw++)
        printf("draw_%d_nanos %lu\n", draw, truth[draw] / (frame - 1));
    printf("blocked_nanos %lu\n", blocked);
}
