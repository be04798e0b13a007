/* Frames that are late, or slow, for reasons on the CPU. Build it with -g. */
#include "common.h"
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#define APART __attribute__((noinline))
/* For this much of the thread's own CPU time. */
#define WORK(ms) for (double end = cpu_ms() + (ms); cpu_ms() < end;) for (int i = 0; i < 50000; i++) state += i

static pthread_mutex_t assets = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned state, is_held;
static int disk[2];
static GLuint world;

APART static double cpu_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static void begin(void) {
    open_screen(16, CORE);
    world = named_program("world");
}

APART void frame(void) {
    draw_with(world), glFinish(), swap(), state++;
}

APART void usual_frames(int count) {
    while (count--)
        usleep(1500), frame();
}

APART void mark(void) { WORK(3); }
APART void sweep(void) { WORK(3); }
APART void compact(void) { WORK(3); }
APART void collect_garbage(void) {
    for (int round = 0; round < 9; round++)
        mark(), sweep(), compact();
}

APART void *load_assets(void *unused) {
    pthread_setname_np(pthread_self(), "loader");
    pthread_mutex_lock(&assets), is_held = 1, usleep(80000), pthread_mutex_unlock(&assets);
    return NULL;
}

APART void wait_for_assets(void) {
    pthread_t thread;
    for (is_held = 0, pthread_create(&thread, NULL, load_assets, NULL); !is_held;)
        usleep(50);
    pthread_mutex_lock(&assets), pthread_mutex_unlock(&assets), pthread_join(thread, NULL), state++;
}

static void *slow_disk(void *unused) {
    return usleep(80000), state += write(disk[1], "", 1), NULL;
}

APART void read_save(void) {
    pthread_t thread;
    CHECK(pipe(disk) == 0 && pthread_create(&thread, NULL, slow_disk, NULL) == 0);
    state += read(disk[0], &(char){0}, 1);
}

APART void nap(void) { usleep(80000), state++; }

APART void spawn_effect(void) {
    char source[40000];
    int length = sprintf(source, "#version 330\nin vec4 seed;\nout vec4 colour;\nvoid main() { colour = seed * %f;\n", now_ms());
    for (int line = 0; line < 500; line++)
        length += sprintf(source + length, "colour = sin(colour * %d.5 + colour.yzwx);\n", line);
    strcpy(source + length, "}\n");
    link_into(glCreateProgram(), (GLuint[]){costly_shader(GL_VERTEX_SHADER, "effect", 0), compile_shader(GL_FRAGMENT_SHADER, source), 0});
    state++;
}

static float pixels[1024 * 1024 * 4];

APART void stream_terrain(void) {
    for (int level = 0; level < 8; level++)
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 1024, 1024, 0, GL_RGBA, GL_FLOAT, pixels);
    state++;
}

APART void take_photo(void) {
    for (int copy = 0; copy < 16; copy++)
        glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_FLOAT, pixels);
    state++;
}

/* Four other processes share this thread's core for 80 ms. */
APART void lose_core(void) {
    cpu_set_t all, one = {0};
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_getaffinity(0, sizeof all, &all) == 0 && sched_setaffinity(0, sizeof one, &one) == 0);
    double end = now_ms() + 80;
    for (int other = 0; other < 4; other++)
        if (fork() == 0) {
            while (now_ms() < end)
                state++;
            _exit(0);
        }
    while (now_ms() < end)
        sched_yield();
    CHECK(sched_setaffinity(0, sizeof all, &all) == 0);
}

/* Every 40th frame is late, for each reason in turn. */
static void take_turns(void (**reasons)(void), int count, int rounds) {
    begin();
    for (int hitch = 0; hitch < rounds * count; hitch++)
        usual_frames(39), reasons[hitch % count](), frame();
    usual_frames(40);
}

static void late(void) { take_turns((void (*[])(void)){collect_garbage, wait_for_assets, read_save, nap}, 4, 4); }
static void late_once(void) { take_turns((void (*[])(void)){collect_garbage, wait_for_assets, read_save, nap}, 4, 1); }
static void late_in_driver(void) { take_turns((void (*[])(void)){spawn_effect, stream_terrain, take_photo, lose_core}, 4, 3); }

APART void run_script(void) { WORK(9); }
APART void animate(void) { WORK(3); }

static void script(void) {
    begin();
    for (int count = 0; count < 800; count++)
        run_script(), animate(), frame();
}

APART void draw_sprites(void) {
    for (int sprite = 0; sprite < 3000; sprite++)
        glViewport(sprite % 16, sprite / 16 % 16, 1, 1), draw_with(world);
}

static void draws(void) {
    begin();
    for (int count = 0; count < 300; count++)
        draw_sprites(), frame();
}

/* The libraries have one function each, at the same offset, and so get the same address in turn. */
#define VISIT(name, variable) \
    APART void name(void) { \
        void *library = dlopen(getenv(variable), RTLD_NOW); \
        CHECK(library); \
        for (double end = cpu_ms() + 60; cpu_ms() < end; frame()) \
            (*(void (**)(void))dlsym(library, "entry"))(); \
        dlclose(library), usleep(15000), state++; \
    }
VISIT(visit_desert, "DESERT")
VISIT(visit_forest, "FOREST")

static void swaps_libraries(void) {
    begin();
    for (int round = 0; round < 8; round++)
        visit_desert(), visit_forest();
}

int main(int count, char **arguments) {
    const Scenario scenarios[] = {SCENARIO(late), SCENARIO(late_once), SCENARIO(late_in_driver), SCENARIO(script), SCENARIO(draws),
                                  SCENARIO(swaps_libraries)};
    return run_scenario(scenarios, COUNT(scenarios), arguments);
}
