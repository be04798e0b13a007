/* Scenes for runs in which few frames are timed. */
#include "common.h"
#include <sys/resource.h>

/* "always" in every frame, and "sometimes" in one of every `period`. */
static void periodic(int period) {
    open_screen(64, CORE);
    GLuint always = costly_program("always", 0, 16), sometimes = costly_program("sometimes", 0, 32);
    for (int frame = 0; frame < 2000; frame++) {
        if (frame % period == 0)
            draw_with(sometimes);
        draw_with(always);
        glFinish();
        swap();
    }
}

static void every_second(void) {
    periodic(2);
}

static void every_fourth(void) {
    periodic(4);
}

/* Binds, refused binds, draws and groups in a random order, until an _exit in the middle of a frame. Prints its own
   count for each program, and then for the group. */
static void switching(void) {
    enum { PROGRAMS = 12 };
    open_screen(8, COMPAT);
    GLuint names[PROGRAMS] = {0};
    char labels[PROGRAMS][16] = {"fixed-function"};
    int draws[PROGRAMS] = {0}, in_group = 0, group_draws = 0, current = 0;
    for (int i = 1; i < PROGRAMS; i++) {
        snprintf(labels[i], sizeof labels[i], "program-%02d", i);
        names[i] = named_program(labels[i]);
    }
    srand(1);
    for (int step = 0; step < 30000; step++) {
        int choice = step < 29990 ? rand() % 200 : 199;
        /* A stretch with more binds than fips notes before it adds them up. */
        if (step / 3000 == 5 && choice < 5)
            continue;
        if (choice == 0)
            swap();
        else if (choice < 3)
            (in_group ^= 1) ? push("group") : glPopDebugGroup();
        else if (choice < 5)
            glUseProgram(1000);
        else if (choice < 80)
            glUseProgram(names[current = rand() % PROGRAMS]);
        else
            draw(), draws[current]++, group_draws += in_group;
    }
    for (int i = 0; i < PROGRAMS; i++)
        printf("%s %d\n", labels[i], draws[i]);
    printf("group %d\n", group_draws);
    fflush(stdout);
    _exit(0);
}

/* Draws that each cost less than turning rasterization off does. */
static void small_draws(void) {
    open_screen(16, CORE);
    glUseProgram(named_program("small"));
    for (int frame = 0; frame < 12; frame++) {
        for (int i = 0; i < 2000; i++)
            draw();
        glFinish();
        swap();
    }
}

/* Prints its niceness, once fips has had time to change its own. */
static void niceness(void) {
    usleep(100000);
    printf("%d\n", getpriority(PRIO_PROCESS, 0));
}

int main(int count, char **arguments) {
    Scenario scenarios[] = {SCENARIO(every_second), SCENARIO(every_fourth), SCENARIO(switching), SCENARIO(small_draws), SCENARIO(niceness)};
    return run_scenario(scenarios, COUNT(scenarios), arguments);
}
