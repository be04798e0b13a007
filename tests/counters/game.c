/* Usage: game BEHAVIOURS FRAMES LABEL:STAGES...
   Draws once a frame for each argument. STAGES are letters of "vtegfc". It prints what it saw of the driver, which
   must be the same with and without fips. */
#include "common.h"

enum { GPU_DISJOINT = 0x8FBB };

static const struct {
    char letter;
    GLenum type;
    const char *body;
} shaders[] = {
    {'v', GL_VERTEX_SHADER, "void main() { gl_Position = vec4(gl_VertexID % 3 == 1, gl_VertexID % 3 == 2, 0, 1); }"},
    {'t', GL_TESS_CONTROL_SHADER, "layout(vertices = 3) out; void main() { gl_TessLevelInner[0] = 1; }"},
    {'e', GL_TESS_EVALUATION_SHADER, "layout(triangles) in; void main() { gl_Position = vec4(gl_TessCoord, 1); }"},
    {'g', GL_GEOMETRY_SHADER, "layout(triangles) in; layout(points, max_vertices = 1) out; void main() { EmitVertex(); }"},
    {'f', GL_FRAGMENT_SHADER, "out vec4 colour; void main() { colour = vec4(1); }"},
    {'c', GL_COMPUTE_SHADER, "layout(local_size_x = 1) in; void main() {}"},
};
static int messages;

static void count_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length, const GLchar *text, const void *user) {
    messages += type == GL_DEBUG_TYPE_ERROR;
}

static GLuint program_for(const char *argument) {
    const char *stages = strchr(argument, ':');
    GLuint list[COUNT(shaders) + 1] = {0}, *next = list;
    for (int i = 0; i < COUNT(shaders); i++)
        if (strchr(stages, shaders[i].letter)) {
            char source[512];
            snprintf(source, sizeof source, "#version 430\n#define SHADER_NAME %.*s\n%s\n", (int)(stages - argument), argument, shaders[i].body);
            *next++ = compile_shader(shaders[i].type, source);
        }
    return link_into(glCreateProgram(), list);
}

/* Has a monitor of its own from frame 20 to frame 30, and before that names one that it never made. */
static void use_amd_monitor(int frame, int is_before_draws) {
    static GLuint monitor;
    GLuint group, counter;
    GLint count;
    if (frame == 10 && is_before_draws)
        EXT(glBeginPerfMonitorAMD)(1);
    if (frame == 20 && is_before_draws) {
        EXT(glGetPerfMonitorGroupsAMD)(&count, 1, &group);
        EXT(glGetPerfMonitorCountersAMD)(group, &count, &count, 1, &counter);
        EXT(glGenPerfMonitorsAMD)(1, &monitor);
        EXT(glSelectPerfMonitorCountersAMD)(monitor, GL_TRUE, group, 1, &counter);
        EXT(glBeginPerfMonitorAMD)(monitor);
    }
    if (frame == 29 && !is_before_draws) {
        EXT(glEndPerfMonitorAMD)(monitor);
        EXT(glDeletePerfMonitorsAMD)(1, &monitor);
    }
}

/* The same with a query of the first kind, whose result it prints. */
static void use_intel_query(int frame, int is_before_draws) {
    static GLuint query;
    GLuint kind, written, result[256] = {0};
    if (frame == 20 && is_before_draws) {
        EXT(glGetFirstPerfQueryIdINTEL)(&kind);
        EXT(glCreatePerfQueryINTEL)(kind, &query);
        EXT(glBeginPerfQueryINTEL)(query);
    }
    if (frame == 29 && !is_before_draws) {
        EXT(glEndPerfQueryINTEL)(query);
        glFinish();
        EXT(glGetPerfQueryDataINTEL)(query, GL_PERFQUERY_DONOT_FLUSH_INTEL, sizeof result, result, &written);
        EXT(glDeletePerfQueryINTEL)(query);
        printf("game: query %u gave %u bytes, %08x\n", query, written, hash_bytes(result, written));
    }
}

/* Leaves errors for later in two frames of three. Only the first is kept. */
static void make_errors(int frame, int is_before_draws) {
    if (frame % 3 != 2 && is_before_draws)
        glEnable(0);
    if (frame % 3 == 1 && !is_before_draws)
        EXT(glDeletePerfMonitorsAMD)(1, &(GLuint){60000});
}

static void watch_disjoint(int frame, int is_before_draws) {
    GLint is_disjoint;
    glGetIntegerv(GPU_DISJOINT, &is_disjoint);
    if (is_disjoint)
        printf("game: disjoint in frame %d\n", frame);
}

static void do_nothing(int frame, int is_before_draws) {}

int main(int count, char **arguments) {
    const char *behaviours = arguments[1];
    void (*act)(int, int) = strstr(behaviours, "amd-monitor")   ? use_amd_monitor
                            : strstr(behaviours, "intel-query") ? use_intel_query
                            : strstr(behaviours, "errors")      ? make_errors
                            : strstr(behaviours, "disjoint")    ? watch_disjoint
                                                                : do_nothing;
    int frames = atoi(arguments[2]), draws = count - 3, errors = 0;
    GLuint programs[64];
    /* A hang fails the test. */
    alarm(60);
    open_screen(16, (act == watch_disjoint ? ES3 : CORE) | (strstr(behaviours, "no-debug") ? 0 : DEBUG));
    glDebugMessageCallback(count_message, NULL);
    glEnable(GL_DEBUG_OUTPUT);
    double start = now_ms();
    for (int i = 0; i < draws; i++)
        programs[i] = program_for(arguments[3 + i]);
    if (strstr(behaviours, "times-compiles"))
        printf("compile_micros %.0f\n", 1e3 * (now_ms() - start));
    if (strstr(behaviours, "multiview"))
        EXT(glFramebufferTextureMultiviewOVR)(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, 1, 0, 0, 2);
    for (int frame = 0; frame < frames; frame++) {
        if (frame == 20 && strstr(behaviours, "recreates")) {
            open_screen(16, CORE);
            for (int i = 0; i < draws; i++)
                programs[i] = program_for(arguments[3 + i]);
        }
        act(frame, 1);
        for (int i = 0; i < draws; i++) {
            const char *stages = strchr(arguments[3 + i], ':');
            glUseProgram(programs[i]);
            if (strchr(stages, 'c'))
                glDispatchCompute(i + 1, 1, 1);
            else
                glDrawArrays(strchr(stages, 'e') ? GL_PATCHES : GL_TRIANGLES, i, 3);
        }
        act(frame, 0);
        if (strstr(behaviours, "finishes"))
            glFinish();
        if (!strstr(behaviours, "never-presents"))
            swap();
        for (GLenum error; (error = glGetError()); errors++)
            printf("game: error %#x in frame %d\n", error, frame);
    }
    printf("game: %d errors, %d messages\n", errors, messages);
}
