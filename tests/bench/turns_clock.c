/* Preloaded into a command of turns.c: a clock that stands still while that command is stopped. Neither the game nor a
   profiler then takes a stop for a slow frame. */
#include "turns.h"
#include <dlfcn.h>
#include <sys/time.h>

static int (*real_clock)(clockid_t, struct timespec *);
static _Atomic int64_t *stopped;

/* Another library's constructor may ask for the time first. */
__attribute__((constructor)) static void prepare(void) {
    if (!real_clock) {
        stopped = map_stopped(getenv(STOPPED_VARIABLE));
        /* Not dlsym, which the profilers replace. */
        real_clock = dlvsym(RTLD_NEXT, "clock_gettime", "GLIBC_2.17");
    }
}

static int64_t running_time(clockid_t clock) {
    struct timespec time;
    int64_t before;
    do {
        before = *stopped;
        real_clock(clock, &time);
    } while (before != *stopped);
    return time.tv_sec * SECOND + time.tv_nsec - before;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    prepare();
    if (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_RAW)
        return real_clock(clock, time);
    int64_t nanoseconds = running_time(clock);
    *time = (struct timespec){nanoseconds / SECOND, nanoseconds % SECOND};
    return 0;
}

int gettimeofday(struct timeval *time, void *zone) {
    (void)zone;
    prepare();
    int64_t nanoseconds = running_time(CLOCK_REALTIME);
    *time = (struct timeval){nanoseconds / SECOND, nanoseconds % SECOND / 1000};
    return 0;
}
