/* What the test programs share: a headless context, shaders of chosen cost, and a hash of the pixels. */
#pragma once
#define _GNU_SOURCE
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <GL/glext.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __FILE__, __LINE__))
#define COUNT(array) (int)(sizeof(array) / sizeof *(array))
/* An extension function that libOpenGL does not export. */
#define EXT(name) ((__typeof__(&name))eglGetProcAddress(#name))

static inline void fail(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    _exit(99);
}

static inline double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

enum { COMPAT = 0, CORE = 1, ES2 = 2, ES3 = 3, API = 3, DEBUG = 4, NO_ERROR = 8 };

typedef struct {
    EGLDisplay display;
    EGLSurface surface;
    EGLContext context;
    int size, flags;
} Screen;

/* The one that is current on this thread. */
static __thread Screen screen;

static inline EGLDisplay open_display(void) {
    PFNEGLGETPLATFORMDISPLAYEXTPROC get = (void *)eglGetProcAddress("eglGetPlatformDisplayEXT");
    PFNEGLQUERYDEVICESEXTPROC list = (void *)eglGetProcAddress("eglQueryDevicesEXT");
    EGLDeviceEXT devices[16];
    EGLint count = 0;
    /* NVIDIA's driver is reached through its devices. */
    if (access("/dev/nvidiactl", F_OK) == 0 && !getenv("LIBGL_ALWAYS_SOFTWARE") && list(16, devices, &count))
        for (int i = 0; i < count; i++) {
            EGLDisplay display = get(EGL_PLATFORM_DEVICE_EXT, devices[i], NULL);
            if (eglInitialize(display, NULL, NULL) && strstr(eglQueryString(display, EGL_VENDOR), "NVIDIA"))
                return display;
        }
    EGLDisplay display = get(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    CHECK(eglInitialize(display, NULL, NULL));
    return display;
}

static inline void use_screen(Screen chosen) {
    screen = chosen;
    CHECK(eglMakeCurrent(screen.display, screen.surface, screen.surface, screen.context));
}

static inline Screen open_shared_screen(int size, int flags, EGLContext share) {
    int api = flags & API, is_es = api >= ES2, n = 0;
    EGLDisplay display = open_display();
    CHECK(eglBindAPI(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API));
    EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, is_es ? EGL_OPENGL_ES2_BIT : EGL_OPENGL_BIT,
                       EGL_RED_SIZE, 8, EGL_DEPTH_SIZE, 16, EGL_NONE};
    EGLint sides[] = {EGL_WIDTH, size, EGL_HEIGHT, size, EGL_NONE}, list[16], count;
    EGLConfig config;
    CHECK(eglChooseConfig(display, wanted, &config, 1, &count) && count == 1);
    if (api != COMPAT)
        list[n++] = EGL_CONTEXT_MAJOR_VERSION, list[n++] = api == ES2 ? 2 : 3;
    if (api == CORE)
        list[n++] = EGL_CONTEXT_MINOR_VERSION, list[n++] = 3;
    if (flags & DEBUG)
        list[n++] = EGL_CONTEXT_OPENGL_DEBUG, list[n++] = EGL_TRUE;
    if (flags & NO_ERROR)
        list[n++] = EGL_CONTEXT_OPENGL_NO_ERROR_KHR, list[n++] = EGL_TRUE;
    list[n] = EGL_NONE;
    Screen made = {display, eglCreatePbufferSurface(display, config, sides), eglCreateContext(display, config, share, list), size, flags};
    CHECK(made.surface && made.context);
    use_screen(made);
    if (api == CORE) {
        GLuint array;
        glGenVertexArrays(1, &array);
        glBindVertexArray(array);
    }
    return made;
}

static inline Screen open_screen(int size, int flags) {
    return open_shared_screen(size, flags, EGL_NO_CONTEXT);
}

static inline void swap(void) {
    CHECK(eglSwapBuffers(screen.display, screen.surface));
}

static inline GLuint compile_shader(GLenum stage, const char *source) {
    GLuint shader = glCreateShader(stage);
    GLint compiled;
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
    if (!compiled) {
        char log[1024];
        glGetShaderInfoLog(shader, sizeof log, NULL, log);
        fail(log, source, 0);
    }
    return shader;
}

/* Takes the shaders away again, as engines do. The list ends with 0. */
static inline GLuint link_into(GLuint program, const GLuint *shaders) {
    GLint linked;
    for (const GLuint *shader = shaders; *shader; shader++)
        glAttachShader(program, *shader);
    glLinkProgram(program);
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    CHECK(linked);
    for (const GLuint *shader = shaders; *shader; shader++) {
        glDetachShader(program, *shader);
        glDeleteShader(*shader);
    }
    return program;
}

static inline GLuint link_program(const char *vertex, const char *fragment) {
    return link_into(glCreateProgram(), (GLuint[]){compile_shader(GL_VERTEX_SHADER, vertex), compile_shader(GL_FRAGMENT_SHADER, fragment), 0});
}

/* A named shader that loops `steps` times. The first three vertices make a triangle over the whole screen; the rest
   cover nothing. */
static inline GLuint costly_shader(GLenum stage, const char *name, int steps) {
    char source[1024];
    snprintf(source, sizeof source,
             "#version %s\n#define SHADER_NAME %s\n"
             "vec4 work(vec4 v) { for (int i = 0; i < %d; i++) v = sin(v * 1.7 + v.yzwx); return v; }\n%s",
             (screen.flags & API) >= ES2 ? "300 es\nprecision highp float;" : "330", name, steps,
             stage == GL_VERTEX_SHADER
                 ? "out vec4 seed;\nvoid main() {\n"
                   "  vec2 corner = vec2(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0);\n"
                   "  seed = work(vec4(corner, float(gl_VertexID % 97), 0.4));\n"
                   "  gl_Position = vec4(gl_VertexID < 3 ? corner : (seed.xy + seed.zw) * 1e-6, 0.0, 1.0);\n}\n"
                 : "in vec4 seed;\nout vec4 colour;\nvoid main() { colour = work(seed) * 0.5 + 0.5; }\n");
    return compile_shader(stage, source);
}

static inline GLuint costly_program(const char *name, int vertex_steps, int fragment_steps) {
    GLuint shaders[] = {costly_shader(GL_VERTEX_SHADER, name, vertex_steps), costly_shader(GL_FRAGMENT_SHADER, name, fragment_steps), 0};
    return link_into(glCreateProgram(), shaders);
}

static inline GLuint named_program(const char *name) {
    return costly_program(name, 0, 1);
}

static inline void push(const char *name) {
    glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, name);
}

static inline void draw(void) {
    glDrawArrays(GL_TRIANGLES, 0, 3);
}

static inline void draw_with(GLuint program) {
    glUseProgram(program);
    draw();
}

static inline void draw_frames(GLuint program, int frames) {
    for (int frame = 0; frame < frames; frame++) {
        draw_with(program);
        swap();
    }
}

static inline uint32_t hash_bytes(const void *bytes, size_t length) {
    uint32_t hash = 2166136261u;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 16777619u;
    return hash;
}

static inline uint32_t hash_pixels(void) {
    size_t length = 4 * screen.size * screen.size;
    uint8_t *pixels = calloc(length, 1);
    glReadPixels(0, 0, screen.size, screen.size, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    uint32_t hash = hash_bytes(pixels, length);
    free(pixels);
    return hash;
}

typedef struct {
    const char *name;
    void (*run)(void);
} Scenario;

#define SCENARIO(function) {#function, function}

/* Runs the scenario that the first argument names. With no argument, lists them. */
static inline int run_scenario(const Scenario *scenarios, int count, char **arguments) {
    for (int i = 0; i < count; i++)
        if (!arguments[1])
            puts(scenarios[i].name);
        else if (strcmp(arguments[1], scenarios[i].name) == 0)
            return scenarios[i].run(), 0;
    return arguments[1] ? 98 : 0;
}
