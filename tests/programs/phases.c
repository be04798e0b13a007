/* Runs with hitches, pauses and changes of scene: phases SCENE. Each prints what it knows of itself, as "name<TAB>figure". */
#include "common.h"
#include <sys/wait.h>

static double last_shown, longest, played;
static int frames;

/* Returns the frame's length. The first is no play. */
static double show(void) {
    glFinish();
    swap();
    double now = now_ms(), length = now - last_shown;
    if (frames++ > 0)
        played += length, longest = length > longest ? length : longest;
    last_shown = now;
    return length;
}

static void hold_at_60(void) {
    double left = 1000.0 / 60 - (now_ms() - last_shown);
    usleep(left > 0 ? 1000 * left : 0);
}

static void say(const char *name, double figure) {
    printf("%s\t%f\n", name, figure);
}

/* Steady play, in which `upset` runs in frames 20, 50 and so on, 20 times. */
static void play_with(void (*upset)(int)) {
    open_screen(64, CORE);
    GLuint world = costly_program("world", 0, 200);
    for (int frame = 0; frame < 610; frame++) {
        draw_with(world);
        if (frame % 30 == 20)
            upset(frame / 30);
        show();
    }
    say("fps", 1e3 * (frames - 1) / played), say("longest", longest);
}

static void compile_effect(int number) {
    draw_with(costly_program("effect", 0, 100 + number));
}

static void compiles(void) {
    setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
    play_with(compile_effect);
}

static void stream_texture(int number) {
    static char pixels[4 * 256 * 256];
    GLuint texture;
    glGenTextures(1, &texture), glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 256, 256, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    usleep(300000);
}

static void streams(void) {
    play_with(stream_texture);
}

static void think(int number) {
    usleep(80000);
}

static void thinks(void) {
    play_with(think);
}

static void explodes(void) {
    open_screen(64, CORE);
    GLuint world = costly_program("world", 0, 200), explosion = costly_program("explosion", 0, 20000);
    for (int frame = 0; frame < 300; frame++) {
        draw_with(world);
        if (frame == 150)
            draw_with(explosion);
        show();
    }
    say("longest", longest);
}

static void pauses(void) {
    open_screen(64, CORE);
    GLuint world = costly_program("world", 0, 200);
    for (int frame = 0; frame < 600; frame++) {
        if (frame == 300)
            usleep(3000000), last_shown = now_ms();
        draw_with(world), show();
    }
    say("fps", 1e3 * (frames - 1) / played);
}

/* 45 slow frames after 6,000 fast ones. With `is_same` only a uniform changes, and fast frames follow. */
static void slow_level(int is_same) {
    open_screen(16, CORE);
    const char *vertex = "#version 330\nvoid main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }";
    GLuint sky = costly_program("sky", 0, 1), programs[2];
    for (int i = 0; i < 2; i++) {
        char source[256];
        snprintf(source, sizeof source,
                 "#version 330\n#define SHADER_NAME %s\nuniform int steps; out vec4 colour;\n"
                 "void main() { colour = gl_FragCoord; for (int i = 0; i < steps; i++) colour = sin(colour * %d.7 + colour.yzwx); }",
                 i ? "terrain" : "hud", i + 1);
        programs[i] = link_program(vertex, source);
    }
    double slow_ms = 0;
    for (int frame = 0; frame < (is_same ? 7045 : 6045); frame++) {
        int is_slow = frame >= 6000 && frame < 6045;
        GLuint program = programs[is_slow && !is_same];
        glUseProgram(program), glUniform1i(glGetUniformLocation(program, "steps"), is_slow ? 8000 : 2);
        for (int i = 0; i < 8; i++)
            draw_with(sky), draw_with(program);
        slow_ms += is_slow * (frame > 6000) * show();
    }
    say("slow_ms", slow_ms / 44), say("slow_pct", 100 * 45 * slow_ms / 44 / played);
}

static void slow_terrain(void) {
    slow_level(0);
}

static void slow_uniform(void) {
    slow_level(1);
}

static void levels(void) {
    open_screen(128, CORE);
    const char *names[] = {"menu", "terrain", "water"};
    for (int level = 0; level < 3; level++) {
        GLuint program = costly_program(names[level], 0, (int[]){2, 40, 2500}[level]);
        say(names[level], frames);
        for (int frame = 0; frame < (level < 2 ? 120 : 50); frame++)
            draw_with(program), glFinish(), hold_at_60(), show();
        usleep(600000);
    }
}

static void beside_a_launcher(void) {
    int is_launcher = fork() == 0;
    open_screen(is_launcher ? 16 : 128, CORE);
    GLuint program = costly_program(is_launcher ? "launcher" : "world", 0, is_launcher ? 1 : 60);
    double drawing = 0;
    for (int frame = 0; frame <= 120; frame++) {
        draw_with(program), glFinish();
        drawing += frame ? now_ms() - last_shown : 0;
        hold_at_60(), show();
    }
    if (!is_launcher)
        wait(NULL), say("world_ms", drawing / 120);
}

static void take_turns(void) {
    open_screen(64, CORE);
    GLuint programs[5];
    for (int i = 0; i < COUNT(programs); i++)
        programs[i] = costly_program("probe", 0, 1 + i);
    for (int frame = 0; frame < 200; frame++)
        glClear(GL_COLOR_BUFFER_BIT), draw_with(programs[frame % COUNT(programs)]), show();
}

/* It never presents, and waits twice in each frame. */
static void marks_frames(void) {
    open_screen(16, CORE);
    GLuint eye = named_program("eye");
    for (int frame = 0; frame < 40; frame++) {
        draw_with(eye), glFinish(), draw_with(eye), glFinish();
        glDebugMessageInsert(GL_DEBUG_SOURCE_THIRD_PARTY, GL_DEBUG_TYPE_MARKER, 0, GL_DEBUG_SEVERITY_NOTIFICATION, -1,
                             "vr-marker,frame_end,type,application");
    }
}

int main(int count, char **arguments) {
    Scenario all[] = {SCENARIO(compiles), SCENARIO(streams), SCENARIO(thinks), SCENARIO(explodes), SCENARIO(pauses),
                      SCENARIO(slow_terrain), SCENARIO(slow_uniform), SCENARIO(levels), SCENARIO(beside_a_launcher),
                      SCENARIO(take_turns), SCENARIO(marks_frames)};
    return run_scenario(all, COUNT(all), arguments);
}
