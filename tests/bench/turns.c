/* turns CLOCK COMMAND...: runs shell commands in short turns, one at a time, until all have ended.

   A shared machine's speed drifts by tens of percent within seconds. Commands that take turns meet the same drift, so
   the ratio of their times is steady. A command is stopped with all its children, and CLOCK, the library built from
   turns_clock.c, hides those stops from it. */
#include "turns.h"
#include <signal.h>
#include <sys/wait.h>

enum { MAX_COMMANDS = 16, TURN_MICROSECONDS = 50000, SETTLE_MICROSECONDS = 1000 };

static struct {
    pid_t group;
    _Atomic int64_t *stopped;
    int64_t since;
} commands[MAX_COMMANDS];

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* Ctrl-C does not reach the commands' own process groups, and stopped ones would stay for good. */
static void end_all(int number) {
    for (int i = 0; i < MAX_COMMANDS; i++)
        if (commands[i].group > 0)
            kill(-commands[i].group, SIGKILL);
    _exit(128 + number);
}

static void start(int place, const char *command) {
    char name[32], *path;
    snprintf(name, sizeof name, "stopped-%d", place);
    commands[place].stopped = map_stopped(name);
    *commands[place].stopped = 0;
    path = realpath(name, NULL);
    pid_t child = fork();
    if (child == 0) {
        setpgid(0, 0);
        setenv(STOPPED_VARIABLE, path, 1);
        execlp("bash", "bash", "-c", command, NULL);
    }
    if (child <= 0) {
        perror("cannot start bash");
        exit(1);
    }
    setpgid(child, child);
    commands[place].group = child;
}

/* Continues the processes that have children, such as a profiler, but not the game below them. */
static void continue_parents(pid_t process) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", process, process);
    FILE *children = fopen(path, "r");
    if (!children)
        return;
    int is_parent = 0;
    for (pid_t child; fscanf(children, "%d", &child) == 1; is_parent = 1)
        continue_parents(child);
    fclose(children);
    if (is_parent)
        kill(process, SIGCONT);
}

/* Stopping and continuing wake every thread, even one that only sleeps. Eight of those would cost a game 2%, which no
   user pays, so they go back to sleep before the game goes on. */
static void resume(int place) {
    int64_t before = *commands[place].stopped - commands[place].since;
    *commands[place].stopped = before + now() + 1000 * SETTLE_MICROSECONDS;
    continue_parents(commands[place].group);
    usleep(SETTLE_MICROSECONDS);
    *commands[place].stopped = before + now();
    kill(-commands[place].group, SIGCONT);
}

int main(int count, char **arguments) {
    int left = count -= 2, failures = 0, status;
    if (count < 1 || count > MAX_COMMANDS) {
        fprintf(stderr, "turns: give the clock library, and from 1 to %d commands\n", MAX_COMMANDS);
        return 1;
    }
    setenv("LD_PRELOAD", arguments[1], 1);
    signal(SIGINT, end_all);
    signal(SIGTERM, end_all);
    for (int i = 0; left > 0; i = (i + 1) % count) {
        if (commands[i].group < 0)
            continue;
        if (commands[i].group == 0)
            start(i, arguments[i + 2]);
        else
            resume(i);
        usleep(TURN_MICROSECONDS);
        commands[i].since = now();
        kill(-commands[i].group, SIGSTOP);
        if (waitpid(commands[i].group, &status, WNOHANG) > 0) {
            kill(-commands[i].group, SIGCONT);
            commands[i].group = -1, left--, failures += status != 0;
        }
    }
    return failures > 0;
}
