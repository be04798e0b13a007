/* Draws with scissor state that differs between viewports, and prints that state and its pixels after each frame. */
#include "common.h"

int main(void) {
    open_screen(32, CORE);
    GLuint program = costly_program("scissored", 4, 4);
    glEnable(GL_BLEND);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    glClear(GL_COLOR_BUFFER_BIT);
    for (int frame = 0; frame < 40; frame++) {
        (frame % 3 ? glEnable : glDisable)(GL_SCISSOR_TEST);
        glScissor(frame % 8, 0, 16, 20);
        glScissorIndexed(2, 1, 2, 3, frame), glEnablei(GL_SCISSOR_TEST, 2), glDisablei(GL_SCISSOR_TEST, 3);
        draw_with(program);
        for (int index = 0; index < 4; index++) {
            GLint box[4];
            glGetIntegeri_v(GL_SCISSOR_BOX, index, box);
            printf("%d %08x ", glIsEnabledi(GL_SCISSOR_TEST, index), hash_bytes(box, sizeof box));
        }
        printf("%08x %x\n", hash_pixels(), glGetError());
        swap();
    }
}
