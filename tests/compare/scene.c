/* A small game for the regression gate: five unlabelled programs, drawn with no display.
 *
 *   scene [frames=N] [size=PIXELS] [sky|terrain|water|bloom|hud|fog=N]... [water_draws=N] [edit=N] [truth=N]
 *         [all=PCT] [path=N] [extra=N [from=FRAME] [until=FRAME] [period=N]] [cpu_ms=N] [thread=1] [crash|fail=FRAME]
 *
 * A program's setting is the length of its shader's loop, so changing it edits the source. 0 leaves the program out.
 * edit=N changes a comment in the water's shader, and so its id but not its cost. Of two settings, the last holds.
 * truth=N draws no frames: it prints how much slower the water is with a loop of N, in percent, by the CPU's clock.
 * all=PCT scales every loop, and path=N puts a comment with a path into every shader.
 * extra=N gives the water a uniform that lengthens its loop by N: in those frames, or in one frame in each period.
 * everywhere=PCT scales every loop through a uniform, and so edits nothing. compiles=N builds a new shader every N frames.
 * cpu_ms=N works for so long in each frame, and thread=1 keeps another thread busy.
 * crash=FRAME aborts there, and fail=FRAME exits with 1.
 */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct pass {
    const char *name;
    int steps;
    const char *step;
    GLuint program;
};

static struct pass passes[] = {
    {"sky", 25, "v = v * 0.5 + cos(v.yzwx * sky) * 0.25;", 0},
    {"terrain", 60, "v = fract(v.wxyz * 1.7 + sin(v) * terrain);", 0},
    {"water", 100, "v = sin(v.yzwx * 1.3 + water) + v * 0.125;", 0},
    {"bloom", 50, "v = exp2(-abs(v.zwxy)) * bloom + sqrt(abs(v));", 0},
    {"hud", 4, "v = mix(v.yxwz, v * v, hud);", 0},
    {"fog", 0, "vec4 depth = log2(abs(v) + 2.0);\n        v = depth.wzyx / (depth + fog);", 0},
};
enum { PASSES = sizeof passes / sizeof *passes, WATER = 2 };

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "scene: cannot %s\n", what);
        exit(3);
    }
}

static int setting(char **argv, const char *name, int value) {
    size_t length = strlen(name);
    for (argv++; *argv; argv++)
        if (strncmp(*argv, name, length) == 0 && (*argv)[length] == '=') value = atoi(*argv + length + 1);
    return value;
}

static void attach(GLuint program, GLenum stage, const char *source) {
    GLuint shader = glCreateShader(stage);
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
}

static GLuint build(char **argv, const struct pass *pass, int steps) {
    int is_water = pass == &passes[WATER], everywhere = setting(argv, "everywhere", 0);
    int has_extra = everywhere || (is_water && setting(argv, "extra", -1) >= 0);
    char fragment[1024], path[64] = "";
    if (setting(argv, "path", 0)) snprintf(path, sizeof path, "// /build/%d/%s.frag\n", setting(argv, "path", 0), pass->name);
    snprintf(fragment, sizeof fragment,
             "#version 300 es\n%sprecision highp float;\nuniform float %s;\n%sout vec4 colour;\n\nvoid main() {\n"
             "    vec4 v = gl_FragCoord.xyxy * vec4(0.01, 0.02, 0.03, 0.04);\n"
             "    for (int i = 0; i < %d%s; i++) {\n        %s\n    }\n    colour = v; // edit %d\n}\n",
             path, pass->name, has_extra ? "uniform int extra;\n" : "", steps, has_extra ? " + extra" : "", pass->step,
             is_water ? setting(argv, "edit", 0) : 0);
    GLuint program = glCreateProgram();
    attach(program, GL_VERTEX_SHADER,
           "#version 300 es\n\nvoid main() {\n"
           "    gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);\n}\n");
    attach(program, GL_FRAGMENT_SHADER, fragment);
    glLinkProgram(program);
    GLint linked = 0;
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    require(linked, "link a program");
    glUseProgram(program);
    glUniform1f(glGetUniformLocation(program, pass->name), 0.4f);
    if (everywhere) glUniform1i(glGetUniformLocation(program, "extra"), steps * (everywhere - 100) / 100);
    return program;
}

static void draw(GLuint program) {
    glUseProgram(program);
    glDrawArrays(GL_TRIANGLES, 0, 3);
}

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double seconds_to_draw(GLuint program) {
    double start = seconds(CLOCK_MONOTONIC);
    draw(program);
    glFinish();
    return seconds(CLOCK_MONOTONIC) - start;
}

static void *spin(void *unused) {
    for (volatile int turn = 0;; turn = !turn) continue;
    return unused;
}

/* What the settings make happen at the start of a frame. */
static void begin_frame(char **argv, int frame) {
    if (frame == setting(argv, "crash", -1)) abort();
    if (frame == setting(argv, "fail", -1)) exit(1);
    int extra = setting(argv, "extra", -1), period = setting(argv, "period", 1);
    if (extra >= 0) {
        int is_due = frame >= setting(argv, "from", 0) && frame < setting(argv, "until", frame + 1);
        glUseProgram(passes[WATER].program);
        glUniform1i(glGetUniformLocation(passes[WATER].program, "extra"), is_due && frame % period == period - 1 ? extra : 0);
    }
    int compiles = setting(argv, "compiles", 0);
    if (compiles && frame && frame % compiles == 0) draw(build(argv, &passes[PASSES - 1], frame));
    int work_ms = setting(argv, "cpu_ms", 0);
    if (work_ms)
        for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + work_ms / 1e3; seconds(CLOCK_THREAD_CPUTIME_ID) < end;) continue;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The two draws of a pair meet the same machine, and the median drops the pairs that were interrupted. */
static void print_slowdown(GLuint base, GLuint edited) {
    enum { PAIRS = 401 };
    static double ratios[PAIRS];
    for (int i = 0; i < PAIRS; i++) {
        double before = seconds_to_draw(base);
        ratios[i] = seconds_to_draw(edited) / before;
    }
    qsort(ratios, PAIRS, sizeof *ratios, ascending);
    printf("%.1f\n", (ratios[PAIRS / 2] - 1.0) * 100.0);
}

int main(int argc, char **argv) {
    (void)argc;
    if (setting(argv, "compiles", 0)) setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
    int size = setting(argv, "size", 48);
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
    require(eglInitialize(display, NULL, NULL), "open a surfaceless EGL display");
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT,
                             EGL_RED_SIZE,     8,               EGL_NONE};
    EGLConfig config;
    EGLint found = 0;
    require(eglChooseConfig(display, wanted, &config, 1, &found) && found, "find a config");
    const EGLint extent[] = {EGL_WIDTH, size, EGL_HEIGHT, size, EGL_NONE};
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
    EGLSurface surface = eglCreatePbufferSurface(display, config, extent);
    EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, version);
    require(eglMakeCurrent(display, surface, surface, context), "make a context current");

    /* With blending, no draw hides an earlier one, so the driver can drop none. */
    glEnable(GL_BLEND);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    for (int i = 0; i < PASSES; i++) {
        int steps = setting(argv, passes[i].name, passes[i].steps) * setting(argv, "all", 100) / 100;
        if (steps) passes[i].program = build(argv, &passes[i], steps);
    }
    pthread_t thread;
    if (setting(argv, "thread", 0)) require(pthread_create(&thread, NULL, spin, NULL) == 0, "start a thread");

    int truth = setting(argv, "truth", 0), water_draws = setting(argv, "water_draws", 1);
    if (truth) print_slowdown(passes[WATER].program, build(argv, &passes[WATER], truth));
    for (int frame = 0; !truth && frame < setting(argv, "frames", 120); frame++) {
        begin_frame(argv, frame);
        glClear(GL_COLOR_BUFFER_BIT);
        for (int i = 0; i < PASSES; i++)
            for (int draws = i == WATER ? water_draws : 1; passes[i].program && draws > 0; draws--)
                draw(passes[i].program);
        eglSwapBuffers(display, surface);
    }
    glFinish();
    eglTerminate(display);
    return 0;
}
