/* EGL, and as much of GL as the test program and fips need, apart from queries and monitors. */
#include "double.h"
#include <EGL/egl.h>
#include <time.h>
#include <unistd.h>

enum { GPU_DISJOINT = 0x8FBB, MAX_OBJECTS = 256 };

int frame, finishes;
bool is_discarding, is_scissored_out, is_lost;
static char *renderer, *devices[8];
static bool is_es, is_reporting, is_disjoint;
static EGLContext current;
static GLenum first_error;
static GLDEBUGPROC callback;
static GLuint used_program, object_count;
static const char *extensions[8];
static int extension_count;

/* A shader, or a program if it has no type. */
static struct {
    GLenum type;
    char *source;
    GLuint attached[8];
    int attached_count;
} objects[MAX_OBJECTS];

void raise_error(GLenum error) {
    if (!first_error)
        first_error = error;
    if (is_reporting && callback)
        callback(GL_DEBUG_SOURCE_API, GL_DEBUG_TYPE_ERROR, error, GL_DEBUG_SEVERITY_HIGH, 5, "error", NULL);
}

GLenum glGetError(void) {
    GLenum error = first_error;
    first_error = GL_NO_ERROR;
    return error;
}

void glDebugMessageCallback(GLDEBUGPROC function, const void *user) { callback = function; }

static bool *switch_of(GLenum name) {
    static bool other;
    if (name == GL_SCISSOR_TEST)
        return &is_scissored_out;
    if (name == 0)
        raise_error(GL_INVALID_ENUM);
    return name == GL_DEBUG_OUTPUT ? &is_reporting : name == GL_RASTERIZER_DISCARD ? &is_discarding : &other;
}

void glEnable(GLenum name) { *switch_of(name) = true; }
void glDisable(GLenum name) { *switch_of(name) = false; }
GLboolean glIsEnabled(GLenum name) { return *switch_of(name); }

static double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

/* Mesa's glthread links on its own thread, and any question waits for that (src/mesa/main/glthread.c). */
static double linked_at;

void glLinkProgram(GLuint name) {
    if (quirk("links-in-background"))
        linked_at = (linked_at > now_ms() ? linked_at : now_ms()) + 20;
}

static void await_links(void) {
    if (linked_at && linked_at > now_ms())
        usleep(1e3 * (linked_at - now_ms()));
}

const GLubyte *glGetString(GLenum name) {
    if (is_lost)
        return NULL;
    const char *version = is_es ? "OpenGL ES 3.2 double" : "4.6 double";
    return (const GLubyte *)(name == GL_RENDERER ? renderer ?: setting("DOUBLE_RENDERER") : name == GL_VERSION ? version : "test");
}

const GLubyte *glGetStringi(GLenum name, GLuint index) { return (const GLubyte *)extensions[index]; }

void glGetIntegerv(GLenum name, GLint *value) {
    *value = name == GL_NUM_EXTENSIONS ? extension_count : name == GL_CURRENT_PROGRAM ? used_program : 0;
    if (name == GPU_DISJOINT)
        *value = is_disjoint, is_disjoint = false;
    if (name == GL_POLYGON_MODE)
        value[0] = value[1] = GL_FILL;
    if (name == GL_VIEWPORT)
        memset(value, 0, 4 * sizeof *value);
}

GLuint glCreateShader(GLenum type) { return objects[++object_count].type = type, object_count; }
GLuint glCreateProgram(void) { return ++object_count; }
GLboolean glIsShader(GLuint name) { return await_links(), name <= object_count && objects[name].type; }
GLboolean glIsProgram(GLuint name) { return await_links(), name && name <= object_count && !objects[name].type; }
void glAttachShader(GLuint name, GLuint shader) { objects[name].attached[objects[name].attached_count++] = shader; }
void glUseProgram(GLuint name) { used_program = name; }

void glShaderSource(GLuint name, GLsizei count, const GLchar *const *texts, const GLint *lengths) {
    objects[name].source = strdup(texts[0]);
}

void glGetShaderSource(GLuint name, GLsizei size, GLsizei *length, GLchar *source) {
    *length = snprintf(source, size, "%s", objects[name].source);
}

void glGetShaderiv(GLuint name, GLenum what, GLint *value) {
    *value = what == GL_SHADER_TYPE            ? objects[name].type
             : what == GL_SHADER_SOURCE_LENGTH ? strlen(objects[name].source) + 1
                                               : what == GL_COMPILE_STATUS;
}

void glGetProgramiv(GLuint name, GLenum what, GLint *value) {
    await_links();
    *value = what == GL_ATTACHED_SHADERS ? objects[name].attached_count : what == GL_LINK_STATUS;
}

void glGetAttachedShaders(GLuint name, GLsizei most, GLsizei *count, GLuint *shaders) {
    memcpy(shaders, objects[name].attached, (*count = objects[name].attached_count) * sizeof *shaders);
}

void glFramebufferTextureMultiviewOVR(GLenum target, GLenum point, GLuint texture, GLint level, GLint first, GLsizei views) {}
void glDrawArrays(GLenum mode, GLint first, GLsizei count) { time_draw(first, count), monitor_draw(first); }
void glDispatchCompute(GLuint x, GLuint y, GLuint z) { time_dispatch(x - 1), monitor_draw(x - 1); }
void glFlush(void) { submit(); }
void glFinish(void) { wait_for_gpu(), finishes++; }

EGLDisplay eglGetPlatformDisplayEXT(EGLenum platform, void *native, const EGLint *list) { return renderer = native, &frame; }
const char *eglQueryDeviceStringEXT(void *device, EGLint name) { return ""; }
EGLBoolean eglInitialize(EGLDisplay display, EGLint *major, EGLint *minor) { return EGL_TRUE; }
const char *eglQueryString(EGLDisplay display, EGLint name) { return "test"; }
EGLBoolean eglBindAPI(EGLenum api) { return is_es = api == EGL_OPENGL_ES_API, EGL_TRUE; }
EGLSurface eglCreatePbufferSurface(EGLDisplay display, EGLConfig config, const EGLint *list) { return &frame; }
EGLContext eglGetCurrentContext(void) { return current; }

EGLBoolean eglQueryDevicesEXT(EGLint most, void **found, EGLint *count) {
    char *names = strdup(setting("DOUBLE_DEVICES"));
    for (*count = 0; (devices[*count] = strtok(*count ? NULL : names, ";")); ++*count)
        found[*count] = devices[*count];
    return EGL_TRUE;
}

EGLBoolean eglChooseConfig(EGLDisplay display, const EGLint *list, EGLConfig *configs, EGLint most, EGLint *count) {
    return *configs = &frame, *count = 1;
}

EGLContext eglCreateContext(EGLDisplay display, EGLConfig config, EGLContext share, const EGLint *list) {
    if (current)
        return object_count = 0, memset(objects, 0, sizeof objects), malloc(1);
    load_script(), load_catalogue(), start_clock();
    if (has_amd)
        extensions[extension_count++] = "GL_AMD_performance_monitor";
    if (has_intel)
        extensions[extension_count++] = "GL_INTEL_performance_query";
    if (is_es)
        extensions[extension_count++] = "GL_EXT_disjoint_timer_query";
    return &frame;
}

EGLBoolean eglMakeCurrent(EGLDisplay display, EGLSurface draw, EGLSurface read, EGLContext context) {
    return is_lost = false, current = context, EGL_TRUE;
}

EGLBoolean eglSwapBuffers(EGLDisplay display, EGLSurface surface) {
    present();
    is_disjoint |= ++frame == 10 && quirk("disjoint");
    is_lost |= frame == 10 && quirk("resets");
    return EGL_TRUE;
}

__attribute__((destructor)) static void report(void) {
    if (frame > 0)
        report_monitors(), report_clock();
}

#define F(name) {#name, (void (*)(void))name}

static const struct {
    const char *name;
    void (*address)(void);
} functions[] = {
    F(eglGetPlatformDisplayEXT), F(eglQueryDevicesEXT), F(eglQueryDeviceStringEXT), F(eglInitialize), F(eglQueryString), F(eglBindAPI),
    F(eglChooseConfig), F(eglCreatePbufferSurface), F(eglCreateContext), F(eglMakeCurrent), F(eglSwapBuffers),

    F(glGetError), F(glEnable), F(glDisable), F(glIsEnabled), F(glGetString), F(glGetStringi), F(glGetIntegerv),
    F(glIsShader), F(glIsProgram), F(glGetShaderSource), F(glGetShaderiv), F(glGetProgramiv), F(glGetAttachedShaders),
    F(glFinish), F(glFlush), F(glFramebufferTextureMultiviewOVR),

    F(glGenQueries), F(glBeginQuery), F(glEndQuery), F(glQueryCounter), F(glGetQueryiv), F(glGetQueryObjectuiv),
    F(glGetQueryObjectui64v), F(glGetInteger64v),

    F(glGetPerfMonitorGroupsAMD), F(glGetPerfMonitorCountersAMD), F(glGetPerfMonitorGroupStringAMD),
    F(glGetPerfMonitorCounterStringAMD), F(glGetPerfMonitorCounterInfoAMD), F(glGenPerfMonitorsAMD),
    F(glDeletePerfMonitorsAMD), F(glSelectPerfMonitorCountersAMD), F(glBeginPerfMonitorAMD), F(glEndPerfMonitorAMD),
    F(glGetPerfMonitorCounterDataAMD),

    F(glGetFirstPerfQueryIdINTEL), F(glGetNextPerfQueryIdINTEL), F(glGetPerfQueryInfoINTEL),
    F(glGetPerfCounterInfoINTEL), F(glCreatePerfQueryINTEL), F(glDeletePerfQueryINTEL), F(glBeginPerfQueryINTEL),
    F(glEndPerfQueryINTEL), F(glGetPerfQueryDataINTEL),
};

void (*eglGetProcAddress(const char *name))(void) {
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        size_t length = strlen(functions[i].name);
        if (strncmp(name, functions[i].name, length) == 0 && (!name[length] || strcmp(name + length, "EXT") == 0))
            return functions[i].address;
    }
    return NULL;
}
