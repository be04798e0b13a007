// CGL on top of Mesa's EGL, so that the CGL hooks meet a real OpenGL driver. All contexts draw into one small surface.
#import "metal.h"
#include <EGL/egl.h>
#include <EGL/eglext.h>

// As in CGL, a new context may have the address of one that has gone.
static struct CGLContext { EGLContext context; unsigned references; } contexts[4];
static __thread struct CGLContext *current;
static EGLDisplay display;
static EGLConfig config;
static EGLSurface surface;

int CGLCreateContext(void *format, struct CGLContext *share, struct CGLContext **made) {
    eglBindAPI(EGL_OPENGL_API);
    if (!display) {
        display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
        Require(eglInitialize(display, NULL, NULL), "Mesa's EGL starts");
        eglChooseConfig(display, (EGLint[]){EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_NONE}, &config, 1, &(EGLint){0});
        surface = eglCreatePbufferSurface(display, config, (EGLint[]){EGL_WIDTH, 128, EGL_HEIGHT, 128, EGL_NONE});
    }
    for (*made = contexts; (*made)->references; ++*made) continue;
    **made = (struct CGLContext){eglCreateContext(display, config, share ? share->context : NULL, NULL), 1};
    return 0;
}

static int MakeCurrent(struct CGLContext *context) {
    current = context;
    return !eglMakeCurrent(display, context ? surface : NULL, context ? surface : NULL, context ? context->context : NULL);
}

int CGLSetCurrentContext(struct CGLContext *context) { return MakeCurrent(context); }
struct CGLContext *CGLGetCurrentContext(void) { return current; }
int CGLFlushDrawable(struct CGLContext *context) { return !eglSwapBuffers(display, surface); }
int CGLUnlockContext(struct CGLContext *context) { return 0; }
void CGLRetainContext(struct CGLContext *context) { context->references++; }
unsigned CGLGetContextRetainCount(struct CGLContext *context) { return context->references; }

static void Release(struct CGLContext *context) {
    if (--context->references) return;
    if (context == current) MakeCurrent(NULL);
    eglDestroyContext(display, context->context);
}

void CGLReleaseContext(struct CGLContext *context) { Release(context); }
int CGLDestroyContext(struct CGLContext *context) { return Release(context), 0; }
