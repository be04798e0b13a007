/* The GPU's clock, and the queries that read it. Work starts when it is issued and takes its scripted time. */
#include "double.h"
#include <time.h>

enum { MAX_QUERIES = 1 << 14, MILLISECOND = 1000000 };

static struct {
    uint64_t value;
    int frame, finishes;
} queries[MAX_QUERIES];
static GLuint query_count, elapsed_query, vertex_query, other_query;

/* Times count from the start, in the CPU's nanoseconds. */
static uint64_t start, busy_until, origin, mask;
static double rate;
static bool has_drawn_since_stamp;
static int clock_reads, wraps_in_a_draw;

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    uint64_t since = time.tv_sec * 1000000000ull + time.tv_nsec - start, latest = 200 * MILLISECOND;
    /* However slow the machine is, the clock does not wrap before its frame. */
    if (mask == (1ull << 36) - 1 && busy_until < mask - origin - 1000 && since > latest)
        start += since - latest, since = latest;
    return since;
}

static uint64_t on_gpu_clock(uint64_t time) { return (origin + (uint64_t)(time * rate)) & mask; }

void start_clock(void) {
    start = now();
    rate = quirk("fast-clock") ? 1.001 : 1;
    mask = quirk("36-bits") ? (1ull << 36) - 1 : UINT64_MAX;
    origin = quirk("36-bits") ? mask - 300 * MILLISECOND : 1ull << 60;
}

void wait_for_gpu(void) {
    for (uint64_t time; (time = now()) < busy_until;)
        nanosleep(&(struct timespec){0, (busy_until - time) % 1000000000}, NULL);
}

static void catch_up(void) {
    if (busy_until < now())
        busy_until = now();
    /* One frame starts just before the clock wraps. */
    if (quirk("36-bits") && frame == 10 && busy_until < mask - origin - 1000)
        busy_until = mask - origin - 1000;
}

void time_draw(int draw, int vertices) {
    if (is_lost || (is_discarding && quirk("skips-discarded-draws")))
        return;
    /* With rasterization off, RDNA3 compiles a vertex shader without its varyings. */
    uint64_t nanos = draw_nanos(draw) / (is_discarding && quirk("drops-varyings") ? 40 : is_discarding || is_scissored_out ? 4 : 1);
    wraps_in_a_draw += on_gpu_clock(busy_until + nanos) < on_gpu_clock(busy_until);
    busy_until += nanos;
    has_drawn_since_stamp = true;
    queries[elapsed_query].value += nanos;
    queries[vertex_query].value += vertices;
}

void time_dispatch(int draw) { time_draw(draw, 0); }
void time_monitor(void) {}
void submit(void) {}
void present(void) { wait_for_gpu(); }

void glGenQueries(GLsizei count, GLuint *names) {
    if (query_count + count >= MAX_QUERIES)
        fault("queries are not reused");
    while (count--)
        *names++ = ++query_count;
}

static void issue(GLuint name) { queries[name].frame = frame, queries[name].finishes = finishes; }
static bool is_ready(GLuint name) { return frame > queries[name].frame + 1 || finishes > queries[name].finishes; }

static GLuint *active_on(GLenum target) {
    return target == GL_TIME_ELAPSED ? &elapsed_query : target == GL_VERTEX_SHADER_INVOCATIONS ? &vertex_query : &other_query;
}

void glBeginQuery(GLenum target, GLuint name) {
    if (target == GL_TIME_ELAPSED)
        catch_up();
    if (quirk("multiview") || (target != GL_TIME_ELAPSED && quirk("no-statistics")))
        fault("a query was begun that would have changed the draw");
    queries[*active_on(target) = name].value = 0;
    issue(name);
}

void glEndQuery(GLenum target) { *active_on(target) = 0; }

void glQueryCounter(GLuint name, GLenum target) {
    static int last_spoilt_frame;
    if (quirk("no-timestamps") || quirk("multiview"))
        fault("a timestamp was asked of a clock that cannot give one");
    if (!has_drawn_since_stamp)
        catch_up();
    queries[name].value = on_gpu_clock(busy_until);
    if (quirk("runs-backwards") && has_drawn_since_stamp && frame % 10 == 5 && frame != last_spoilt_frame)
        queries[name].value -= 2 * MILLISECOND, last_spoilt_frame = frame;
    has_drawn_since_stamp = false;
    issue(name);
}

void glGetQueryiv(GLenum target, GLenum what, GLint *value) {
    *value = target == GL_TIMESTAMP && quirk("no-timestamps") ? 0 : __builtin_popcountll(mask);
}

void glGetQueryObjectui64v(GLuint name, GLenum what, GLuint64 *value) {
    if (is_lost) {
        *value = what == GL_QUERY_RESULT_AVAILABLE;
        return;
    }
    if (what == GL_QUERY_RESULT && !is_ready(name))
        fault("a query was waited for");
    *value = what == GL_QUERY_RESULT ? queries[name].value : is_ready(name);
}

void glGetQueryObjectuiv(GLuint name, GLenum what, GLuint *value) {
    GLuint64 wide;
    glGetQueryObjectui64v(name, what, &wide);
    *value = wide;
}

void glGetInteger64v(GLenum name, GLint64 *value) { clock_reads++, *value = on_gpu_clock(now()); }

void report_clock(void) {
    printf("blocking_calls %d\nwraps_in_a_draw %d\nseconds %d\n", finishes + clock_reads, wraps_in_a_draw, (int)(now() / 1e9));
}
