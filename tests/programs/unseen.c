/* Draws that go past every hook, as those of a library with its own copy of OpenGL would. */
#include "common.h"
#include <dlfcn.h>

int main(void) {
    open_screen(96, CORE);
    void *(*find)(const char *) = dlsym(dlopen("libGLdispatch.so.0", RTLD_NOW), "__glDispatchGetProcAddress");
    CHECK(find);
    PFNGLUSEPROGRAMPROC use_unseen = find("glUseProgram");
    __typeof__(&glDrawArrays) draw_unseen = find("glDrawArrays");
    GLuint light = costly_program("light", 0, 8), heavy = costly_program("heavy", 0, 400);
    glEnable(GL_BLEND);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    for (int frame = 0; frame < 30; frame++) {
        draw_with(light);
        use_unseen(heavy);
        draw_unseen(GL_TRIANGLES, 0, 3);
        glFinish();
        swap();
    }
}
