/* For the model of a queue: queued_game FRAMES MICROSECONDS. It works for that long before each call, and prints how long
   it loaded, and its mean frame over the whole run and over the second half. */
#include "common.h"

enum { TERRAIN, SPRITES, TEXT, FOLIAGE, BLUR, POST, PROGRAMS };
static const char *labels[] = {"terrain", "sprites", "text", "foliage", "blur", "post"};
static GLuint programs[PROGRAMS];
static int micros;

static void calls(int program, int count) {
    glUseProgram(programs[program]);
    while (count--) {
        usleep(micros);
        if (program == BLUR)
            glDispatchCompute(program + 1, 1, 1);
        else
            glDrawArrays(GL_TRIANGLES, program, 3);
    }
}

/* Reads files for 30 ms while the driver links. Only for the last program does it wait to hear how that went. */
static void load(int program) {
    char source[64], *text = source;
    snprintf(source, sizeof source, "#define SHADER_NAME %s\nvoid main() {}", labels[program]);
    programs[program] = glCreateProgram();
    for (int i = 0; i < (program == BLUR ? 1 : 2); i++) {
        GLuint shader = glCreateShader(program == BLUR ? GL_COMPUTE_SHADER : i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 1, (const char **)&text, NULL);
        glCompileShader(shader);
        glAttachShader(programs[program], shader);
    }
    glLinkProgram(programs[program]);
    glObjectLabel(GL_PROGRAM, programs[program], -1, labels[program]);
    if (program == POST)
        glGetProgramiv(programs[program], GL_LINK_STATUS, &(GLint){0});
    usleep(30000);
}

int main(int count, char **arguments) {
    int frames = atoi(arguments[1]);
    micros = atoi(arguments[2]);
    open_screen(16, CORE);
    double start = now_ms(), half = 0;
    for (int program = 0; program < PROGRAMS; program++)
        load(program);
    printf("loading_nanos %.0f\n", 1e6 * (now_ms() - start));
    start = now_ms();
    for (int frame = 0; frame < frames; frame++) {
        half = frame == frames / 2 ? now_ms() : half;
        calls(TERRAIN, 40);
        for (int i = 0; i < 80; i++)
            calls(SPRITES, 1), calls(TEXT, 1);
        calls(FOLIAGE, 500), calls(BLUR, 1), calls(POST, 1);
        usleep(frame * 7 % 10 * 30);
        swap();
    }
    printf("frame_nanos %.0f\nsettled_nanos %.0f\n", 1e6 * (now_ms() - start) / frames, 2e6 * (now_ms() - half) / frames);
}
