/* Draws each fragment shader that is named as an argument into a strip of the screen, until it is ended. A name that ends in
   `+` is drawn once more, by a second program whose `quality` is 1.
   With FRAMES it draws that many, and prints their median time. With PIXELS it also writes each frame to that file. */
#include "common.h"

enum { SIDE = 96, MOST = 8, RAIN_EVERY = 300 };

static const char *const QUAD = "#version 330\nout vec2 place;\n"
                                "void main() { place = vec2(gl_VertexID & 1, gl_VertexID >> 1); gl_Position = vec4(2.0 * place - 1.0, 0.0, 1.0); }";

static GLuint load(const char *name, int quality) {
    char text[1 << 14] = "", *path = strndup(name, strcspn(name, "+"));
    int head = sprintf(text, "#version 330\n#define VARIANT %d\n", quality);
    FILE *file = fopen(path, "r");
    CHECK(file && fread(text + head, 1, sizeof text - head - 1, file));
    GLuint program = link_program(QUAD, text);
    glUseProgram(program);
    glUniform1i(glGetUniformLocation(program, "quality"), quality);
    glUniform1f(glGetUniformLocation(program, "gain"), 1.0);
    return program;
}

static int by_value(const void *a, const void *b) {
    return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

int main(int count, char **arguments) {
    static uint8_t pixels[4 * SIDE * SIDE];
    GLuint programs[MOST], block, strips = 0;
    int frames = getenv("FRAMES") ? atoi(getenv("FRAMES")) : 0;
    double *times = calloc(frames + 1, sizeof *times);
    FILE *out = getenv("PIXELS") ? fopen(getenv("PIXELS"), "w") : NULL;
    open_screen(SIDE, CORE);
    for (int i = 1; i < count; i++)
        for (int quality = 0; quality <= !!strchr(arguments[i], '+') && strips < MOST; quality++)
            programs[strips++] = load(arguments[i], quality);
    glGenBuffers(1, &block), glBindBufferBase(GL_UNIFORM_BUFFER, 0, block);

    for (int frame = 0; !frames || frame < frames; frame++) {
        double began = now_ms();
        float weather[4] = {0.01 * (frame % 100), frame % RAIN_EVERY == RAIN_EVERY - 1};
        glBufferData(GL_UNIFORM_BUFFER, sizeof weather, weather, GL_STREAM_DRAW);
        for (GLuint strip = 0; strip < strips; strip++) {
            glViewport(0, strip * SIDE / strips, SIDE, SIDE / strips);
            glUseProgram(programs[strip]), glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
        }
        glFinish();
        times[frames ? frame : 0] = now_ms() - began;
        if (out)
            glReadPixels(0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, pixels), CHECK(fwrite(pixels, sizeof pixels, 1, out));
        swap();
        CHECK(glGetError() == GL_NO_ERROR);
    }
    qsort(times, frames, sizeof *times, by_value);
    printf("%f\n", times[frames / 2]);
    return 0;
}
