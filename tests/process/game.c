/* Games that start and end in awkward ways. Each draws with one program, "drawn", once a frame. */
#include "common.h"
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

static void frames(int count) {
    static GLuint program;
    if (!program) {
        open_screen(16, CORE);
        program = named_program("drawn");
    }
    draw_frames(program, count);
}

static void ten_frames(void) { frames(10); }

static _Atomic int signals;
static void count_signal(int number) { signals++; }

/* Plays until it is asked to end, and then takes three seconds to save. */
static void saves(void) {
    signal(SIGINT, count_signal), signal(SIGTERM, count_signal), signal(SIGHUP, count_signal);
    frames(1), puts("running"), fflush(stdout);
    while (!signals)
        frames(1), usleep(2000);
    for (double end = now_ms() + 3000; now_ms() < end;)
        usleep(10000);
    printf("saved after %d signals\n", signals);
}

static void saves_as_a_daemon(void) { CHECK(daemon(1, 1) == 0), saves(); }
/* As a browser does, it draws in a helper, which it starts again if that dies. */
static void draws_in_a_helper(void) {
    for (sigaction(SIGTERM, &(struct sigaction){.sa_handler = count_signal}, NULL); !signals;) {
        pid_t helper = fork();
        if (helper == 0)
            signal(SIGTERM, SIG_DFL), frames(1 << 30);
        if (waitpid(helper, NULL, 0) == helper)
            puts("the helper died");
        else
            kill(helper, SIGKILL), puts("ended in order");
    }
}

static void becomes_a_daemon(void) { CHECK(daemon(0, 0) == 0), usleep(300000), frames(10); }

/* These take something from the process before its first context. Some load the driver first, as it needs the same. */
static void clears_its_environment(void) { open_display(), clearenv(), frames(10); }
static void changes_folder(void) { CHECK(chdir("/proc") == 0), frames(10); }
static void masks_every_permission(void) { umask(0777), frames(10); }

static void closes_every_descriptor(void) {
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        close(descriptor);
    frames(10);
}

static void limit_to_nothing(int resource) {
    open_display();
    CHECK(setrlimit(resource, &(struct rlimit){0, 0}) == 0);
    frames(10);
}

static void may_open_no_file(void) { limit_to_nothing(RLIMIT_NOFILE); }
static void may_write_no_file(void) { limit_to_nothing(RLIMIT_FSIZE); }

static void changes_root(void) {
    CHECK(unshare(CLONE_NEWUSER) == 0);
    open_display();
    CHECK(chroot("/usr/include") == 0 && chdir("/") == 0);
    frames(10);
}

/* Only root can become another user. Anyone else gets as near as they can. The launcher must still follow it once its
   parent has gone, and see it end. */
static void changes_user_and_forks(void) {
    CHECK((getuid() == 0 ? setuid(65534) : unshare(CLONE_NEWUSER)) == 0 && daemon(0, 0) == 0);
    frames(5), sleep(1), frames(5);
}

static void visit(const char *library, const char *function) {
    void *handle = dlopen(library, RTLD_NOW);
    CHECK(handle && dlsym(handle, function));
    dlclose(handle);
}

static void uses_vulkan(void) { visit("libvulkan.so.1", "vkGetInstanceProcAddr"); }
static void uses_osmesa(void) { visit("libOSMesa.so.8", "OSMesaCreateContext"); }
static void fails_to_start(void) { exit(4); }

static void crash(void) {
    CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    raise(SIGSEGV);
}

static void crashes(void) { frames(3), crash(); }
static void crashes_at_once(void) { open_screen(16, CORE), crash(); }
static void crashes_as_a_daemon(void) { CHECK(daemon(1, 1) == 0), crashes(); }
static void is_killed(void) { frames(3), raise(SIGKILL); }

/* Each child is reaped by another call, and the last two with no place for their status. */
static void has_seven_crashing_children(void) {
    for (int way = 0; way < 7; way++) {
        int status = 0;
        siginfo_t info = {0};
        pid_t child = fork();
        if (child == 0) crashes_at_once();
        if (way == 0) CHECK(wait(&status) == child);
        if (way == 1) CHECK(waitpid(child, &status, 0) == child);
        if (way == 2) CHECK(wait3(&status, 0, NULL) == child);
        if (way == 3) CHECK(wait4(child, &status, 0, NULL) == child);
        if (way == 4) CHECK(waitid(P_PID, child, &info, WEXITED) == 0);
        if (way == 5) CHECK(wait(NULL) == child);
        if (way == 6) CHECK(waitid(P_PID, child, NULL, WEXITED) == 0);
        printf("%d ", status | info.si_status);
    }
    CHECK(wait(NULL) == -1 && errno == ECHILD);
}

static void *wait_for_ever(void *unused) { return wait(NULL), NULL; }

static void cancels_a_thread_that_waits(void) {
    pthread_t thread;
    void *result;
    pid_t child = fork();
    if (child == 0) pause();
    CHECK(pthread_create(&thread, NULL, wait_for_ever, NULL) == 0 && pthread_cancel(thread) == 0);
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    CHECK(kill(child, SIGKILL) == 0 && wait(NULL) == child);
    frames(10);
}

static void idles(void) {
    puts("running"), fflush(stdout);
    pause();
}

int main(int count, char **arguments) {
    Scenario scenarios[] = {
        SCENARIO(ten_frames), SCENARIO(saves), SCENARIO(draws_in_a_helper), SCENARIO(saves_as_a_daemon), SCENARIO(becomes_a_daemon),
        SCENARIO(clears_its_environment), SCENARIO(changes_folder), SCENARIO(masks_every_permission),
        SCENARIO(closes_every_descriptor), SCENARIO(may_open_no_file), SCENARIO(may_write_no_file), SCENARIO(changes_root),
        SCENARIO(changes_user_and_forks), SCENARIO(uses_vulkan), SCENARIO(uses_osmesa), SCENARIO(fails_to_start), SCENARIO(idles),
        SCENARIO(crash), SCENARIO(crashes), SCENARIO(crashes_at_once), SCENARIO(crashes_as_a_daemon), SCENARIO(is_killed),
        SCENARIO(has_seven_crashing_children), SCENARIO(cancels_a_thread_that_waits),
    };
    return run_scenario(scenarios, COUNT(scenarios), arguments);
}
