// OpenGL through CGL.
#import "game.h"
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>

static void DrawFrames(struct CGLContext *context, int frames) {
    for (int frame = 0; frame < frames; frame++) {
        glClear(GL_COLOR_BUFFER_BIT);
        glRectf(-1, -1, 1, 1), glRectf(-1, -1, 0, 0);
        CGLUnlockContext(context);
        GLint open;
        glGetQueryiv(GL_TIME_ELAPSED, GL_CURRENT_QUERY, &open);
        Require(!open && !glGetError(), "fips leaves no query open and no error");
        CGLFlushDrawable(context);
    }
}

// Three contexts at one address, each drawing the number of frames given. Each ends while it is current.
GAME(own_opengl) {
    for (int round = 0; round < 3; round++) {
        struct CGLContext *context;
        CGLCreateContext(NULL, NULL, &context);
        CGLSetCurrentContext(context);
        DrawFrames(context, frames / 2);
        CGLRetainContext(context), CGLReleaseContext(context);
        DrawFrames(context, frames - frames / 2);
        round == 1 ? CGLReleaseContext(context) : (void)CGLDestroyContext(context);
    }
}
