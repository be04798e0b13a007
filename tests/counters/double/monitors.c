/* Both counter extensions, with the limits of the real drivers. */
#include "double.h"

enum { MAX_COUNTERS = 256, MAX_MONITORS = 1 << 13, FRAMES_LATE = 4 };

typedef struct {
    GLuint group, id;
    /* For AMD the most that can be active, and for Intel the size of a result. */
    int group_limit, offset;
    GLuint64 most;
    char group_name[64], name[128], type[32];
} Counter;

typedef struct {
    bool exists, is_unread, selected[MAX_COUNTERS];
    int draws[MAX_DRAWS], frame, finishes;
    GLuint intel_group;
} Monitor;

bool has_amd, has_intel;
static Counter counters[MAX_COUNTERS];
static Monitor monitors[MAX_MONITORS], *active;
static int counter_count, created, begun, refused, names_read;
/* The set that Intel's one stream is counting. */
static GLuint stream;

#define EACH(counter) for (Counter *counter = counters; counter < counters + counter_count; counter++)
#define IS(counter, kind) (strcmp((counter)->type, kind) == 0)

static Counter *nth_of(GLuint group, int place) {
    EACH(counter) if (counter->group == group && place-- == 0) return counter;
    return NULL;
}

static int size_of(GLuint group) {
    int size = 0;
    EACH(counter) size += counter->group == group;
    return size;
}

static Counter *find(GLuint group, GLuint id) {
    EACH(counter) if (counter->group == group && counter->id == id) return counter;
    fault("a counter that does not exist was named");
}

void load_catalogue(void) {
    FILE *file = fopen(setting("DOUBLE_CATALOGUE"), "r");
    char line[512];
    if (!file || !fgets(line, sizeof line, file))
        return;
    /* Intel's drivers offer both. */
    has_amd = true, has_intel = strncmp(line, "query_id", 8) == 0;
    for (Counter *c = counters; fgets(line, sizeof line, file); c++, counter_count++) {
        int used;
        sscanf(line, "%u\t%63[^\t]\t%d\t%u\t%127[^\t]%n", &c->group, c->group_name, &c->group_limit, &c->id, c->name, &used);
        if (has_intel)
            sscanf(line + used, "%d %*d %*s %31s %lu", &c->offset, c->type, &c->most), c->id = size_of(c->group) + 1;
        else
            sscanf(line + used, "%31s", c->type);
    }
    fclose(file);
}

void monitor_draw(int draw) {
    if (active)
        active->draws[draw]++;
}

void report_monitors(void) {
    printf("monitors_created %d\nmonitors_begun %d\nmonitors_refused %d\nnames_read %d\n", created, begun, refused, names_read);
}

static double total(const Monitor *monitor, const char *name) {
    double sum = 0;
    for (int draw = 0; draw < MAX_DRAWS; draw++)
        sum += monitor->draws[draw] ? monitor->draws[draw] * draw_value(draw, name) : 0;
    return sum;
}

/* Returns its size. */
static int write_value(const Monitor *monitor, const Counter *counter, char *place) {
    double sum = total(monitor, counter->name);
    if (IS(counter, "FLOAT") || IS(counter, "PERCENTAGE_AMD")) {
        float share = 100 * sum / total(monitor, has_intel ? "GPU Core Clocks" : "GPU Time Elapsed");
        return memcpy(place, &share, 4), 4;
    }
    if (IS(counter, "UNSIGNED_INT"))
        return memcpy(place, &(uint32_t){(uint64_t)sum}, 4), 4;
    return memcpy(place, &(uint64_t){sum}, 8), 8;
}

static bool is_ready(const Monitor *monitor) {
    return !quirk("never-ready") && (frame >= monitor->frame + FRAMES_LATE || finishes > monitor->finishes);
}

static GLuint create(void) {
    GLuint name = 1;
    while (monitors[name].exists)
        if (++name == MAX_MONITORS)
            fault("monitors are not reused");
    monitors[name] = (Monitor){.exists = true};
    return created++, name;
}

static Monitor *named(GLuint name) {
    if (name < MAX_MONITORS && monitors[name].exists)
        return &monitors[name];
    return raise_error(GL_INVALID_VALUE), NULL;
}

static bool breaks_a_limit(const Monitor *monitor) {
    const Counter *shader_block = NULL;
    EACH(counter) if (monitor->selected[counter - counters]) {
        int in_group = 0;
        EACH(other) in_group += monitor->selected[other - counters] && other->group == counter->group;
        if (!has_intel && in_group > counter->group_limit)
            return true;
        if (strncmp(counter->group_name, "SQ", 2) == 0) {
            if (shader_block && shader_block->group != counter->group)
                return true;
            shader_block = counter;
        }
        if (strcmp(counter->name, setting("DOUBLE_REFUSES")) == 0)
            return true;
    }
    for (int name = 1; has_intel && name <= created; name++)
        if (monitors[name].is_unread && monitor->intel_group != stream)
            return true;
    return quirk("stream-is-taken") && frame >= 20;
}

static void begin(GLuint name) {
    Monitor *monitor = named(name);
    if (!monitor)
        return;
    if (active)
        fault("two monitors were active at once");
    if (monitor->is_unread && !is_ready(monitor))
        fault("a monitor was begun again before its result was ready");
    if (breaks_a_limit(monitor))
        return refused++, raise_error(GL_INVALID_OPERATION);
    memset(monitor->draws, 0, sizeof monitor->draws);
    active = monitor, stream = monitor->intel_group, begun++;
}

static void end(GLuint name) {
    if (!active || named(name) != active)
        return raise_error(GL_INVALID_OPERATION);
    active->is_unread = true, active->frame = frame, active->finishes = finishes;
    active = NULL;
    time_monitor();
}

static void delete(GLuint name) {
    Monitor *monitor = named(name);
    if (monitor && has_intel && monitor->is_unread && !is_ready(monitor))
        fault("deleting a query waited for it");
    if (monitor)
        *monitor = (Monitor){0};
}

static Monitor *to_read(GLuint name) {
    Monitor *monitor = named(name);
    if (monitor && monitor->frame == frame && monitor->finishes == finishes)
        fault("a monitor was polled before its frame was presented");
    return monitor;
}

void glGetPerfMonitorGroupsAMD(GLint *count, GLsizei size, GLuint *groups) {
    if (has_intel)
        fault("the AMD extension was used where there is Intel's");
    *count = 0;
    EACH(counter) if (counter == nth_of(counter->group, 0) && (*count)++ < size) *groups++ = counter->group;
}

void glGetPerfMonitorCountersAMD(GLuint group, GLint *count, GLint *max_active, GLsizei size, GLuint *ids) {
    *count = size_of(group), *max_active = nth_of(group, 0)->group_limit;
    for (int i = 0; i < size && i < *count; i++)
        ids[i] = nth_of(group, i)->id;
}

void glGetPerfMonitorGroupStringAMD(GLuint group, GLsizei size, GLsizei *length, GLchar *name) {
    *length = snprintf(name, size, "%s", nth_of(group, 0)->group_name);
}

void glGetPerfMonitorCounterStringAMD(GLuint group, GLuint id, GLsizei size, GLsizei *length, GLchar *name) {
    names_read++, *length = snprintf(name, size, "%s", find(group, id)->name);
}

void glGetPerfMonitorCounterInfoAMD(GLuint group, GLuint id, GLenum what, void *data) {
    const Counter *counter = find(group, id);
    GLenum type = IS(counter, "UNSIGNED_INT")     ? GL_UNSIGNED_INT
                  : IS(counter, "FLOAT")          ? GL_FLOAT
                  : IS(counter, "PERCENTAGE_AMD") ? GL_PERCENTAGE_AMD
                                                  : GL_UNSIGNED_INT64_AMD;
    if (what == GL_COUNTER_TYPE_AMD)
        memcpy(data, &type, 4);
    else if (type == GL_UNSIGNED_INT)
        memcpy(data, (uint32_t[]){0, UINT32_MAX}, 8);
    else if (type == GL_UNSIGNED_INT64_AMD)
        memcpy(data, (uint64_t[]){0, UINT64_MAX}, 16);
    else
        memcpy(data, (float[]){0, 100}, 8);
}

void glGenPerfMonitorsAMD(GLsizei count, GLuint *names) {
    while (count--)
        *names++ = create();
}

void glDeletePerfMonitorsAMD(GLsizei count, GLuint *names) {
    while (count--)
        delete(*names++);
}

void glSelectPerfMonitorCountersAMD(GLuint name, GLboolean enable, GLuint group, GLint count, GLuint *ids) {
    for (Monitor *monitor = named(name); monitor && count--;)
        monitor->selected[find(group, *ids++) - counters] = enable;
}

void glBeginPerfMonitorAMD(GLuint name) { begin(name); }
void glEndPerfMonitorAMD(GLuint name) { end(name); }

void glGetPerfMonitorCounterDataAMD(GLuint name, GLenum what, GLsizei size, GLuint *data, GLint *written) {
    Monitor *monitor = to_read(name);
    char result[16 * MAX_COUNTERS];
    if (!monitor)
        return;
    if (what == GL_PERFMON_RESULT_AVAILABLE_AMD)
        return (void)(*data = is_ready(monitor), *written = 4);
    if (!is_ready(monitor))
        fault("a monitor was waited for");
    *written = 0, monitor->is_unread = false;
    /* No order is promised. */
    for (int i = counter_count - 1; i >= 0; i--)
        if (monitor->selected[i]) {
            memcpy(result + *written, (GLuint[]){counters[i].group, counters[i].id}, 8);
            *written += 8 + write_value(monitor, &counters[i], result + *written + 8);
        }
    if (*written > size)
        fault("a result overran its buffer");
    memcpy(data, result, *written);
}

void glGetFirstPerfQueryIdINTEL(GLuint *id) {
    if (!(*id = counters[0].group))
        raise_error(GL_INVALID_OPERATION);
}

void glGetNextPerfQueryIdINTEL(GLuint id, GLuint *next) { *next = (nth_of(id, 0) + size_of(id))->group; }

void glGetPerfQueryInfoINTEL(GLuint id, GLuint room, GLchar *name, GLuint *size, GLuint *count, GLuint *instances, GLuint *caps) {
    snprintf(name, room, "%s", nth_of(id, 0)->group_name);
    *size = nth_of(id, 0)->group_limit, *count = size_of(id), *instances = 0, *caps = 0;
}

void glGetPerfCounterInfoINTEL(GLuint group, GLuint id, GLuint name_room, GLchar *name, GLuint room, GLchar *about,
                               GLuint *offset, GLuint *size, GLuint *kind, GLuint *type, GLuint64 *most) {
    const Counter *counter = find(group, id);
    snprintf(name, name_room, "%s", counter->name);
    snprintf(about, room, "%s", strcmp(counter->name, "GPU Core Clocks") == 0 ? "The clocks. Unit: cycles." : "");
    *offset = counter->offset, *size = IS(counter, "FLOAT") ? 4 : 8, *most = counter->most;
    *kind = GL_PERFQUERY_COUNTER_RAW_INTEL;
    *type = IS(counter, "FLOAT") ? GL_PERFQUERY_COUNTER_DATA_FLOAT_INTEL : GL_PERFQUERY_COUNTER_DATA_UINT64_INTEL;
}

void glCreatePerfQueryINTEL(GLuint group, GLuint *name) {
    Monitor *monitor = &monitors[*name = create()];
    monitor->intel_group = group;
    EACH(counter) monitor->selected[counter - counters] = counter->group == group;
}

void glDeletePerfQueryINTEL(GLuint name) { delete(name); }
void glBeginPerfQueryINTEL(GLuint name) { begin(name); }
void glEndPerfQueryINTEL(GLuint name) { end(name); }

void glGetPerfQueryDataINTEL(GLuint name, GLuint flags, GLsizei size, void *data, GLuint *written) {
    Monitor *monitor = to_read(name);
    *written = 0;
    if (flags != GL_PERFQUERY_DONOT_FLUSH_INTEL)
        fault("a query was flushed or waited for");
    if (!monitor || !is_ready(monitor))
        return;
    monitor->is_unread = false;
    if (quirk("reads-fail") && frame >= 20)
        return raise_error(GL_INVALID_OPERATION);
    if ((GLsizei)(*written = nth_of(monitor->intel_group, 0)->group_limit) > size)
        fault("a result overran its buffer");
    EACH(counter) if (counter->group == monitor->intel_group) write_value(monitor, counter, (char *)data + counter->offset);
}
