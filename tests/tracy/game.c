/* The games that Tracy watches. */
#include "common.h"

/* 80 frames. In frame 50, "sea" does far more work, and a renderbuffer of 1 MiB grows to 3. */
static void beach(void) {
    open_screen(64, CORE);
    GLuint sky = costly_program("sky", 0, 4), sea = costly_program("sea", 0, 24), text = named_program("text");
    GLuint buffer;
    glGenRenderbuffers(1, &buffer), glBindRenderbuffer(GL_RENDERBUFFER, buffer);
    for (int frame = 0; frame < 80; frame++) {
        if (frame % 50 == 0)
            glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, 512, frame ? 1536 : 512);
        push("world");
        draw_with(sky);
        push("water");
        for (int wave = 0; wave < (frame == 50 ? 200 : 1); wave++)
            draw_with(sea);
        glPopDebugGroup();
        glPopDebugGroup();
        draw_with(text);
        swap();
    }
}

/* 80 frames. */
static void hostile_names(void) {
    open_screen(16, CORE);
    GLuint program = named_program("plain");
    char controls[251] = {0};
    memset(controls, 1, sizeof controls - 1);
    glObjectLabel(GL_PROGRAM, program, -1, "%s%n\033[2J\n\xff");
    for (int frame = 0; frame < 80; frame++) {
        push(controls);
        draw_with(program);
        glPopDebugGroup();
        swap();
    }
}

/* Each frame has 400 kB of names, which repeat too far apart to compress. */
static void flood(void) {
    enum { CHAINS = 80, DEPTH = 4, LETTERS = 250 };
    static char names[CHAINS * DEPTH][LETTERS + 1];
    for (int i = 0; i < COUNT(names) * LETTERS; i++)
        names[i / LETTERS][i % LETTERS] = 'a' + rand() % 26;
    open_screen(16, CORE);
    GLuint program = named_program("drop");
    for (;;) {
        for (int chain = 0; chain < 5 * CHAINS; chain++) {
            for (int depth = 0; depth < DEPTH; depth++)
                push(names[chain % CHAINS * DEPTH + depth]);
            draw_with(program);
            for (int depth = 0; depth < DEPTH; depth++)
                glPopDebugGroup();
        }
        swap();
        usleep(20000);
    }
}

static void without_end(int pause_us) {
    open_screen(16, CORE);
    GLuint programs[] = {named_program("first"), named_program("second")};
    for (;;) {
        for (int i = 0; i < COUNT(programs); i++) {
            push(i ? "late" : "early");
            draw_with(programs[i]);
            glPopDebugGroup();
        }
        swap();
        if (pause_us)
            usleep(pause_us);
    }
}

static void paced(void) {
    without_end(5000);
}

/* For scripts/bench-tracy. */
static void endless(void) {
    without_end(0);
}

int main(int count, char **arguments) {
    const Scenario scenarios[] = {SCENARIO(beach), SCENARIO(hostile_names), SCENARIO(flood), SCENARIO(paced),
                                  SCENARIO(endless)};
    return run_scenario(scenarios, COUNT(scenarios), arguments);
}
