/* Preloaded into a command of turns.c: a clock that stands still while that command is stopped. Neither the game nor a
   profiler then takes a stop for a slow frame. */
#include "turns.h"
#include <dlfcn.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/time.h>

#ifdef __x86_64__
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

static int (*real_clock)(clockid_t, struct timespec *);
static long (*real_syscall)(long, ...);
static _Atomic int64_t *stopped;

/* Another library's constructor may ask for the time first. */
__attribute__((constructor)) static void prepare(void) {
    if (!real_clock) {
        stopped = map_stopped(getenv(STOPPED_VARIABLE));
        /* Not dlsym, which the profilers replace. */
        real_syscall = dlvsym(RTLD_NEXT, "syscall", FIRST_GLIBC);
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

/* The kernel's clock has gone on, so to it a deadline by this one is past, and a thread that waits for one would spin. */
long syscall(long number, ...) {
    long argument[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        argument[i] = va_arg(list, long);
    va_end(list);
    prepare();
    struct timespec deadline;
    if (number == SYS_futex && ((int)argument[1] & ~FUTEX_PRIVATE_FLAG) == FUTEX_WAIT_BITSET && argument[3]) {
        deadline = *(struct timespec *)argument[3];
        int64_t nanoseconds = deadline.tv_nsec + *stopped;
        deadline = (struct timespec){deadline.tv_sec + nanoseconds / SECOND, nanoseconds % SECOND};
        argument[3] = (long)&deadline;
    }
    return real_syscall(number, argument[0], argument[1], argument[2], argument[3], argument[4], argument[5]);
}
