/* The scene of scripts/bench: scene FRAMES DRAWS SWITCHES PROGRAMS [BUFFERS].

   Each frame makes DRAWS small draws, and changes program SWITCHES times, in turn through PROGRAMS of them. Prints the
   mean frame time in milliseconds, leaving out the frames that first use a program, and then its memory in KiB.
   Each of the first BUFFERS draws has a buffer of 1 KiB that is made for it, and deleted when the frame ends. */
#include "../programs/common.h"
#include <malloc.h>

/* The heap in use, and the resident part of shared memory. The resident size of the whole process will not do: with
   10,000 programs, the driver moves it by 50 MB from one run to the next. */
static long memory(void) {
    struct mallinfo2 heap = mallinfo2();
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long shared = -1;
    while (fgets(line, sizeof line, status))
        sscanf(line, "RssShmem: %ld", &shared);
    CHECK(shared >= 0);
    return (heap.uordblks + heap.hblkhd) / 1024 + shared;
}

int main(int count, char **arguments) {
    CHECK(count == 5 || count == 6);
    static const char vertices[1024];
    int buffers = count == 6 ? atoi(arguments[5]) : 0;
    GLuint *made = calloc(buffers, sizeof *made);
    int frames = atoi(arguments[1]), draws = atoi(arguments[2]), switches = atoi(arguments[3]), programs = atoi(arguments[4]);
    GLuint *names = calloc(programs, sizeof *names);
    open_screen(256, CORE);
    GLuint shaders[] = {
        compile_shader(GL_VERTEX_SHADER, "#version 330\nvoid main() {\n"
                                         "  vec2 cell = vec2(gl_VertexID / 3 % 50, gl_VertexID / 150 % 40) / 25.0 - 1.0;\n"
                                         "  gl_Position = vec4(cell + 0.04 * vec2(gl_VertexID % 3 == 1, gl_VertexID % 3 == 2), 0, 1);\n}"),
        0};
    for (int i = 0; i < programs; i++) {
        char source[128];
        snprintf(source, sizeof source, "#version 330\nout vec4 colour;\nvoid main() { colour = vec4(%d.0 / 16384.0); }", i);
        names[i] = glCreateProgram();
        glAttachShader(names[i], shaders[0]);
        link_into(names[i], (GLuint[]){compile_shader(GL_FRAGMENT_SHADER, source), 0});
    }
    int warm_up = (programs + switches - 1) / switches, next = 0;
    double start = 0;
    for (int frame = -warm_up; frame < frames; frame++) {
        if (frame == 0)
            start = now_ms();
        glClear(GL_COLOR_BUFFER_BIT);
        for (int i = 0; i < draws; i++) {
            if (i % (draws / switches) == 0)
                glUseProgram(names[next++ % programs]);
            if (i < buffers) {
                glGenBuffers(1, made + i), glBindBuffer(GL_ARRAY_BUFFER, made[i]);
                glBufferData(GL_ARRAY_BUFFER, sizeof vertices, vertices, GL_STREAM_DRAW);
                glVertexAttribPointer(0, 2, GL_BYTE, 0, 0, NULL), glEnableVertexAttribArray(0);
            }
            glDrawArrays(GL_TRIANGLES, 3 * i, 3);
        }
        if (buffers)
            glDeleteBuffers(buffers, made);
        /* In place of the wait that a window's swap would make. */
        glFinish();
        swap();
    }
    double ms = (now_ms() - start) / frames;
    printf("%f\n%ld\n", ms, memory());
}
