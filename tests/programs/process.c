/* Scenarios about the game's process. Each draws with one program, "drawn", once a frame. */
#include "common.h"
#include <locale.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>

static GLuint program;

static void frames(int count) {
    if (!program) {
        open_screen(16, CORE);
        program = named_program("drawn");
    }
    draw_frames(program, count);
}

static void ten_frames(void) { frames(10); }
static void exits_with_7(void) { frames(100), exit(7); }
static void exits_at_once(void) { frames(100), _exit(7); }
static void aborts(void) { frames(100), abort(); }
static void is_killed(void) { frames(100), raise(SIGKILL); }
static void draws_nothing(void) { open_screen(16, CORE); }

static void five_more(void) { frames(5); }
static void draws_in_atexit(void) { frames(5), atexit(five_more); }

static void say(const char *line) {
    puts(line);
    fflush(stdout);
}

static void endless(void) {
    frames(1), say("running");
    for (;;)
        frames(1), usleep(500);
}

static void hangs(void) {
    signal(SIGINT, SIG_IGN), signal(SIGTERM, SIG_IGN);
    frames(100), say("running");
    for (;;)
        pause();
}

/* Draws as many frames as each line of its input asks for. */
static void on_request(void) {
    for (int count; scanf("%d", &count) == 1;)
        frames(count), say("done");
}

static void forks(void) {
    frames(10);
    if (fork() == 0)
        exit(0);
    if (vfork() == 0)
        execl("/bin/true", "true", NULL), _exit(1);
    while (wait(NULL) > 0) {}
    frames(10);
}

static void execs(void) {
    frames(10);
    execl("/proc/self/exe", "process", "ten_frames", NULL);
}

static void closes_descriptors(void) {
    frames(10);
    for (int descriptor = 3; descriptor < 1024; descriptor++)
        close(descriptor);
    usleep(200000);
    frames(10);
}

static sigjmp_buf recovery;
static void recover(int signal) { siglongjmp(recovery, 1); }
static void announce(int signal) { printf("caught %d\n", signal); }

static void handles_signals(void) {
    frames(5);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigset_t blocked;
        sigaction(number, NULL, &action), sigprocmask(SIG_BLOCK, NULL, &blocked);
        printf("%d: %s%s\n", number, action.sa_handler == SIG_DFL ? "default" : action.sa_handler == SIG_IGN ? "ignored" : "handled",
               sigismember(&blocked, number) ? ", blocked" : "");
    }
    signal(SIGSEGV, recover), signal(SIGPWR, announce), signal(SIGUSR1, announce);
    if (!sigsetjmp(recovery, 1))
        *(volatile int *)8 = 0;
    raise(SIGPWR), raise(SIGUSR1);
    frames(5);
}

static void uses_decimal_commas(void) {
    CHECK(setlocale(LC_ALL, ""));
    frames(10);
    printf("%.1f\n", 1.5);
}

static void scribbles_on_the_ring(void) {
    frames(50);
    /* Longer than the launcher sleeps, here and in all the rounds below. */
    sleep(1);
    char line[512];
    unsigned long start, end, found = 0;
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
        if (strstr(line, ".ring") && sscanf(line, "%lx-%lx", &start, &end) == 2)
            for (found = start; found < end; found++)
                *(char *)found = rand();
    CHECK(found);
    for (int round = 0; round < 5; round++)
        usleep(250000), frames(10);
}

/* Past the limits on source length, nesting and the number of scopes. */
static void passes_limits(void) {
    frames(1);
    size_t length = 3 << 20;
    char *source = malloc(length + 1), name[64];
    memset(source, ' ', length), source[length] = 0;
    const char *code = "#version 330\n#define SHADER_NAME huge\nvoid main() { gl_Position = vec4(0); }\n";
    memcpy(source, code, strlen(code));
    draw_frames(link_program(source, "#version 330\nvoid main() {}"), 1);
    memset(source, 'n', 1000), source[1000] = 0;
    for (int depth = 0; depth < 1000; depth++)
        push(depth ? "deeper" : source);
    draw();
    for (int depth = 0; depth < 1000; depth++)
        glPopDebugGroup();
    for (int scope = 0; scope < 5000; scope++) {
        snprintf(name, sizeof name, "%c%c%c", 'a' + scope % 26, 'a' + scope / 26 % 26, 'a' + scope / 676);
        push(name), glDrawArrays(GL_POINTS, 0, 0), glPopDebugGroup();
    }
    frames(1);
}

/* After a quiet while, three rings' worth of shader sources, in less time than the launcher may sleep. */
static void loads_many_shaders(void) {
    enum { LENGTH = 128 << 10 };
    static char source[LENGTH];
    frames(1);
    usleep(300000);
    for (int i = 0; i < 192; i++) {
        snprintf(source, LENGTH, "#version 330\nvoid main() {} // %*d", LENGTH - 64, i);
        compile_shader(GL_FRAGMENT_SHADER, source);
        usleep(3000);
    }
    frames(1);
}

static void many_small_draws(void) {
    frames(1);
    for (int frame = 0; frame < 3; frame++) {
        for (int i = 0; i < 10000; i++)
            glDrawArrays(GL_POINTS, 3, 1);
        swap();
    }
}

int main(int count, char **arguments) {
    Scenario scenarios[] = {
        SCENARIO(ten_frames), SCENARIO(exits_with_7), SCENARIO(exits_at_once), SCENARIO(aborts), SCENARIO(is_killed),
        SCENARIO(draws_nothing), SCENARIO(draws_in_atexit), SCENARIO(endless), SCENARIO(hangs), SCENARIO(on_request),
        SCENARIO(forks), SCENARIO(execs), SCENARIO(closes_descriptors), SCENARIO(handles_signals),
        SCENARIO(uses_decimal_commas), SCENARIO(scribbles_on_the_ring), SCENARIO(passes_limits), SCENARIO(many_small_draws),
        SCENARIO(loads_many_shaders),
    };
    return run_scenario(scenarios, COUNT(scenarios), arguments);
}
