/* Draws with the fragment shaders in the files that it is given, and prints the colour of each. The first covers the
   screen twice in the group "opaque", and each of the rest covers half of it there and once more in "glass".
   With OWN_GROUPS, each draws only in a group that is called as its file is. */
#include "common.h"

static GLuint load(const char *path) {
    static char text[1 << 16];
    FILE *file = fopen(path, "r");
    CHECK(file);
    text[fread(text, 1, sizeof text - 1, file)] = 0;
    fclose(file);
    char vertex[256];
    snprintf(vertex, sizeof vertex,
             "%.*s\nvoid main() { gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0); }\n",
             (int)strcspn(text, "\n"), text);
    return link_program(vertex, text);
}

static void draw_in(const char *group, GLuint program, int width) {
    push(group);
    glScissor(0, 0, width, screen.size);
    draw_with(program);
    glPopDebugGroup();
}

int main(int count, char **paths) {
    open_screen(64, getenv("ES") ? ES3 : CORE);
    glEnable(GL_SCISSOR_TEST);
    GLuint programs[16];
    CHECK(count <= COUNT(programs));
    for (int i = 1; i < count; i++) {
        uint8_t pixel[4];
        draw_in(getenv("OWN_GROUPS") ? paths[i] : "opaque", programs[i] = load(paths[i]), 64);
        glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
        printf("%d\n", pixel[0] | pixel[1] << 8);
    }
    for (int frame = 0; frame < 20; frame++) {
        swap();
        for (int i = 1; i < count; i++) {
            if (getenv("OWN_GROUPS")) {
                draw_in(paths[i], programs[i], 64);
                continue;
            }
            draw_in("opaque", programs[i], i == 1 ? 64 : 32);
            draw_in(i == 1 ? "opaque" : "glass", programs[i], i == 1 ? 64 : 32);
        }
    }
    swap();
}
