/* Draws 3 times in each of 5 frames: loading WINDOW-SYSTEM PROFILE WAY SWAP LIBRARY [LIBRARY-FOR-GL].

   WAY is "dlsym" or "proc" (GetProcAddress). Built with -DLINKED, it takes functions from what it was linked to. */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <GL/glx.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(99)))
#define IS(argument, text) (strcmp(argument, text) == 0)

static void *(*get_proc_address)(const char *);

#ifdef LINKED
#define WINDOW(name) name
#define GL(name) name
#else
static void *window_library, *gl_library;

static void *find(void *library, const char *name) {
    void *found = get_proc_address ? get_proc_address(name) : dlsym(library, name);
    CHECK(found);
    return found;
}
#define WINDOW(name) ((__typeof__(&name))find(window_library, #name))
#define GL(name) ((__typeof__(&name))find(gl_library, #name))
#endif

static const char *swap_name;
static Display *x_display;
static Window window;

static void open_window(Visual *visual) {
    XSetWindowAttributes attributes = {.colormap = XCreateColormap(x_display, DefaultRootWindow(x_display), visual, AllocNone)};
    window = XCreateWindow(x_display, DefaultRootWindow(x_display), 0, 0, 32, 32, 0, 24, InputOutput, visual, CWColormap, &attributes);
    XMapWindow(x_display, window);
}

#ifndef ONLY_EGL
static void open_glx(const char *profile) {
    int count, wanted[] = {GLX_DOUBLEBUFFER, True, GLX_RED_SIZE, 8, None};
    GLXFBConfig config = WINDOW(glXChooseFBConfig)(x_display, 0, wanted, &count)[0];
    open_window(WINDOW(glXGetVisualFromFBConfig)(x_display, config)->visual);
    int mask = IS(profile, "core") ? GLX_CONTEXT_CORE_PROFILE_BIT_ARB : GLX_CONTEXT_ES2_PROFILE_BIT_EXT;
    int list[] = {GLX_CONTEXT_MAJOR_VERSION_ARB, IS(profile, "es2") ? 2 : 3, GLX_CONTEXT_MINOR_VERSION_ARB, IS(profile, "core") ? 3 : 0,
                  GLX_CONTEXT_PROFILE_MASK_ARB, mask, None};
    PFNGLXCREATECONTEXTATTRIBSARBPROC create = (void *)WINDOW(glXGetProcAddressARB)((const GLubyte *)"glXCreateContextAttribsARB");
    GLXContext context = IS(profile, "compat") ? WINDOW(glXCreateNewContext)(x_display, config, GLX_RGBA_TYPE, NULL, True)
                                               : create(x_display, config, NULL, True, list);
    CHECK(IS(profile, "compat") ? WINDOW(glXMakeCurrent)(x_display, window, context)
                                : WINDOW(glXMakeContextCurrent)(x_display, window, window, context));
}

static void swap_glx(void) {
    if (IS(swap_name, "glXSwapBuffers"))
        WINDOW(glXSwapBuffers)(x_display, window);
    else
        ((PFNGLXCOPYSUBBUFFERMESAPROC)WINDOW(glXGetProcAddressARB)((const GLubyte *)swap_name))(x_display, window, 0, 0, 8, 8);
}
#endif

#ifndef ONLY_GLX
static EGLDisplay display;
static EGLSurface surface;

static void open_egl(const char *profile) {
    PFNEGLGETPLATFORMDISPLAYEXTPROC get = (void *)WINDOW(eglGetProcAddress)("eglGetPlatformDisplayEXT");
    int is_es = profile[0] == 'e', count;
    display = x_display ? get(EGL_PLATFORM_X11_EXT, x_display, NULL) : get(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    CHECK(WINDOW(eglInitialize)(display, NULL, NULL) && WINDOW(eglBindAPI)(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API));
    EGLint wanted[] = {EGL_SURFACE_TYPE, x_display ? EGL_WINDOW_BIT : EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
                       is_es ? EGL_OPENGL_ES2_BIT : EGL_OPENGL_BIT, EGL_RED_SIZE, 8, EGL_NONE};
    EGLint list[] = {IS(profile, "compat") ? EGL_NONE : EGL_CONTEXT_MAJOR_VERSION, IS(profile, "es2") ? 2 : 3,
                     is_es ? EGL_NONE : EGL_CONTEXT_MINOR_VERSION, 3, EGL_NONE};
    EGLConfig config;
    CHECK(WINDOW(eglChooseConfig)(display, wanted, &config, 1, &count) && count);
    if (x_display)
        open_window(DefaultVisual(x_display, 0));
    surface = x_display ? WINDOW(eglCreateWindowSurface)(display, config, window, NULL)
                        : WINDOW(eglCreatePbufferSurface)(display, config, (EGLint[]){EGL_WIDTH, 32, EGL_HEIGHT, 32, EGL_NONE});
    CHECK(WINDOW(eglMakeCurrent)(display, surface, surface, WINDOW(eglCreateContext)(display, config, NULL, list)));
}

static void swap_egl(void) {
    if (IS(swap_name, "eglSwapBuffers"))
        CHECK(WINDOW(eglSwapBuffers)(display, surface));
    else
        CHECK(((PFNEGLSWAPBUFFERSWITHDAMAGEKHRPROC)WINDOW(eglGetProcAddress)(swap_name))(display, surface, (EGLint[]){0, 0, 8, 8}, 1));
}
#endif

static void use_program(const char *profile) {
    int is_core = IS(profile, "core");
    const char *version = is_core ? "#version 150\n" : profile[0] == 'e' ? "#version 100\n" : "#version 110\n";
    const char *sources[][2] = {{version, "#define SHADER_NAME loaded\nvoid main() { gl_Position = vec4(0.0); }"}, {version, "void main() {}"}};
    GLuint program = GL(glCreateProgram)(), array;
    for (int i = 0; i < 2; i++) {
        GLuint shader = GL(glCreateShader)(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        GL(glShaderSource)(shader, 2, sources[i], NULL);
        GL(glCompileShader)(shader);
        GL(glAttachShader)(program, shader);
    }
    GL(glLinkProgram)(program);
    GL(glUseProgram)(program);
    if (is_core) {
        GL(glGenVertexArrays)(1, &array);
        GL(glBindVertexArray)(array);
    }
}

int main(int count, char **arguments) {
    int is_glx = IS(arguments[1], "glx");
    void (*swap)(void) = NULL;
    swap_name = arguments[4];
#ifndef LINKED
    /* SDL loads GL, unloads it, and loads it again. */
    for (int round = 0; round < 6; round++) {
        CHECK(window_library = dlopen(arguments[5], RTLD_NOW));
        CHECK(dlsym(window_library, is_glx ? "glXSwapBuffers" : "eglSwapBuffers"));
        if (round < 5)
            dlclose(window_library);
    }
    CHECK(gl_library = dlopen(arguments[count - 1], RTLD_NOW));
    if (IS(arguments[3], "proc"))
        CHECK(get_proc_address = dlsym(window_library, is_glx ? "glXGetProcAddress" : "eglGetProcAddress"));
#endif
    (void)get_proc_address, (void)count;
    if (!IS(arguments[1], "egl-headless"))
        CHECK(x_display = XOpenDisplay(NULL));
#ifndef ONLY_EGL
    if (is_glx)
        open_glx(arguments[2]), swap = swap_glx;
#endif
#ifndef ONLY_GLX
    if (!is_glx)
        open_egl(arguments[2]), swap = swap_egl;
#endif
    use_program(arguments[2]);
    for (int frame = 0; frame < 5; frame++) {
        GL(glClear)(GL_COLOR_BUFFER_BIT);
        for (int draw = 0; draw < 3; draw++)
            GL(glDrawArrays)(GL_TRIANGLES, 0, 3);
        swap();
    }
    CHECK(GL(glGetError)() == GL_NO_ERROR);
    /* With its context still current, as many games do. */
    if (is_glx)
        XCloseDisplay(x_display);
    return 0;
}
