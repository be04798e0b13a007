/* A scene of known cost: known_cost FRAMES [SLEEP_MS].

   Frame 0 sizes the work. After it, odd frames draw a twin of each program alone, finished, and timed by the CPU's
   clock; even frames draw the programs as a game would. Prints "label<TAB>mean true ms<TAB>vertices a frame". */
#include "common.h"

static struct {
    const char *label;
    int vertex_steps, fragment_steps;
    double target_ms;
    GLuint program, twin;
    int amount;
    double total_ms;
} loads[] = {
    {.label = "vertex-bound", .vertex_steps = 64, .target_ms = 6},
    {.label = "fragment-heavy", .fragment_steps = 64, .target_ms = 12},
    {.label = "fragment-light", .fragment_steps = 16, .target_ms = 4},
    {.label = "cheap", .fragment_steps = 1, .target_ms = 0.3},
};

enum { SIZE = 128, VERTICES_PER_UNIT = 300, ROWS_PER_UNIT = 4 };

/* Returns the number of vertices. */
static int draw_load(int load, GLuint program) {
    int amount = loads[load].amount, rows = amount * ROWS_PER_UNIT, layers = (rows + SIZE - 1) / SIZE;
    glUseProgram(program);
    if (loads[load].vertex_steps) {
        glDrawArrays(GL_TRIANGLES, 3, amount * VERTICES_PER_UNIT);
        return amount * VERTICES_PER_UNIT;
    }
    glScissor(0, 0, SIZE, rows / layers);
    glDrawArraysInstanced(GL_TRIANGLES, 0, 3, layers);
    return 3 * layers;
}

static double time_alone(int load, GLuint program) {
    glFinish();
    double start = now_ms();
    draw_load(load, program);
    glFinish();
    return now_ms() - start;
}

static void size_load(int load) {
    for (loads[load].amount = 1;; loads[load].amount *= 2) {
        double first = time_alone(load, loads[load].twin), second = time_alone(load, loads[load].twin);
        double ms = first < second ? first : second;
        if (ms >= loads[load].target_ms / 2 || loads[load].amount >= 1 << 20) {
            double scale = loads[load].target_ms / ms;
            loads[load].amount = loads[load].amount * (scale > 2 ? 2 : scale) + 1;
            return;
        }
    }
}

int main(int count, char **arguments) {
    int frames = atoi(arguments[1]), sleep_ms = count > 2 ? atoi(arguments[2]) : 0, vertices[COUNT(loads)];
    open_screen(SIZE, CORE);
    glEnable(GL_BLEND);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    glEnable(GL_SCISSOR_TEST);
    for (int i = 0; i < COUNT(loads); i++) {
        char twin[64];
        snprintf(twin, sizeof twin, "twin of %s", loads[i].label);
        loads[i].program = costly_program(loads[i].label, loads[i].vertex_steps, loads[i].fragment_steps);
        loads[i].twin = costly_program(twin, loads[i].vertex_steps, loads[i].fragment_steps);
        size_load(i);
        time_alone(i, loads[i].program);
    }
    swap();
    for (int frame = 0; frame < frames; frame++) {
        for (int i = 0; i < COUNT(loads); i++)
            loads[i].total_ms += time_alone(i, loads[i].twin);
        swap();
        for (int i = 0; i < COUNT(loads); i++) {
            vertices[i] = draw_load(i, loads[i].program);
            if (sleep_ms) {
                /* Both inside a program's run of draws, and at its end. */
                usleep(sleep_ms * 1000);
                glDrawArrays(GL_TRIANGLES, 3, 3);
                usleep(sleep_ms * 1000);
            }
        }
        glFinish();
        swap();
    }
    for (int i = 0; i < COUNT(loads); i++)
        printf("%s\t%f\t%d\n", loads[i].label, loads[i].total_ms / frames, vertices[i]);
}
