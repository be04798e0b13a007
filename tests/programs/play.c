/* Scenes that are hard to sample, or whose frames are not one swap each: play SCENE FRAMES.

   With TRUTH set, each pass is finished and timed, and the scene prints "label<TAB>milliseconds a frame" for its play.
   LARGE makes the passes long beside the cost of that finish. */
#include "common.h"
#include <pthread.h>

enum { LEVEL, HUD, BAKE, MENU, PROGRAMS };
static struct {
    const char *label;
    int steps;
    GLuint name;
    double total_ms;
} programs[] = {{"level", 48}, {"hud", 12}, {"bake", 1200}, {"menu", 4}};
static int frames, frame, wants_truth;

#define EACH_FRAME for (frame = 0; frame < frames; frame++)

static void pass(int program, int draws) {
    if (draws == 0)
        return;
    double start = now_ms();
    push(program == HUD || program == MENU ? "interface" : "world");
    for (int i = 0; i < draws; i++)
        draw_with(programs[program].name);
    glPopDebugGroup();
    if (wants_truth) {
        glFinish();
        programs[program].total_ms += frame > 0 ? now_ms() - start : 0;
    }
}

static void show(void) {
    glFinish();
    swap();
}

static void steady(void) {
    EACH_FRAME pass(LEVEL, 1), pass(HUD, 2), show();
}

static void menu_then_level(void) {
    EACH_FRAME {
        int is_menu = frame < frames / 2;
        pass(MENU, is_menu), pass(LEVEL, is_menu ? 0 : 3), pass(HUD, !is_menu), show();
    }
}

static void rare(void) {
    EACH_FRAME pass(LEVEL, 1), pass(HUD, 1), pass(BAKE, frame % 80 == 70 ? 2 : 0), show();
}

static void bursts(void) {
    EACH_FRAME pass(LEVEL, 1), pass(HUD, frame % 25 == 20 ? 100 : 1), show();
}

/* Bakes at the start, and again for a second level. */
static void loads(void) {
    EACH_FRAME pass(LEVEL, 1), pass(HUD, frame ? 1 : 1000), pass(BAKE, frame == frames / 2 ? 4 : 0), show();
}

/* A tenth of the frames have 3 vertices, and the rest 30. */
static void grows(void) {
    glUseProgram(programs[MENU].name);
    EACH_FRAME glDrawArraysInstanced(GL_TRIANGLES, 0, 3, frame <= frames / 10 ? 1 : 10), show();
}

static void wait_in_each_frame(int is_limiter) {
    EACH_FRAME {
        double start = now_ms();
        pass(LEVEL, 1), pass(HUD, 1 + frame % 3), glFinish();
        double left = 1000.0 / 47 - (is_limiter ? now_ms() - start : 0);
        usleep(left > 0 ? 1000 * left : 0);
        show();
    }
}

static void limited(void) {
    wait_in_each_frame(1);
}

static void sleeps(void) {
    wait_in_each_frame(0);
}

static void hangs_on_the_gpu(void) {
    steady();
    pass(BAKE, 5000), show();
}

static void pauses_and_hangs(void) {
    steady();
    usleep(1500000);
    steady();
    pass(LEVEL, 1), glFinish(), pause();
}

static void three_windows(int with_contexts) {
    Screen windows[] = {screen, open_shared_screen(16, CORE, screen.context), open_shared_screen(16, CORE, screen.context)};
    EACH_FRAME for (int i = 0; i < COUNT(windows); i++) {
        if (!with_contexts)
            windows[i].context = windows[0].context;
        use_screen(windows[i]);
        pass(i ? HUD : LEVEL, 1), show();
    }
}

static void windows(void) {
    three_windows(0);
}

static void contexts(void) {
    three_windows(1);
}

static void *run_tool(void *unused) {
    open_screen(32, CORE);
    GLuint tool = costly_program("tool", 0, 1000);
    for (int i = 0; i < 6; i++)
        draw_with(tool), show(), usleep(60000);
    return NULL;
}

static void slow_tool_window(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, run_tool, NULL);
    int shown = 0;
    for (; pthread_tryjoin_np(thread, NULL) != 0; shown++)
        pass(LEVEL, 1), show();
    printf("%d\n", shown);
}

static void reads_back(void) {
    EACH_FRAME pass(LEVEL, 1), glFlush(), pass(HUD, 1), hash_pixels();
}

static void finishes_while_loading(void) {
    EACH_FRAME pass(MENU, 1), glFinish();
    steady();
}

int main(int count, char **arguments) {
    frames = atoi(arguments[2]), wants_truth = getenv("TRUTH") != NULL;
    open_screen(getenv("LARGE") ? 112 : 64, CORE);
    glEnable(GL_BLEND);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    for (int i = 0; i < PROGRAMS; i++) {
        programs[i].name = costly_program(programs[i].label, 0, programs[i].steps);
        /* The driver compiles at a first draw, and that is no part of the truth. */
        if (wants_truth)
            draw_with(programs[i].name);
    }
    Scenario all[] = {SCENARIO(steady), SCENARIO(menu_then_level), SCENARIO(rare), SCENARIO(bursts), SCENARIO(loads),
                      SCENARIO(grows), SCENARIO(limited), SCENARIO(sleeps), SCENARIO(hangs_on_the_gpu),
                      SCENARIO(pauses_and_hangs), SCENARIO(windows), SCENARIO(contexts), SCENARIO(slow_tool_window),
                      SCENARIO(reads_back), SCENARIO(finishes_while_loading)};
    int status = run_scenario(all, COUNT(all), arguments);
    for (int i = 0; i < PROGRAMS; i++)
        if (programs[i].total_ms > 0)
            printf("%s\t%f\n", programs[i].label, programs[i].total_ms / (frames - 1));
    return status;
}
