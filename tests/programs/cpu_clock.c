/* Preloaded into fips: gives the profiled program a clock that other work on the machine cannot move. It counts the
   process's CPU time, and the sleeps that it asks for. The launcher keeps the real clock.

   With SLOWER=N, all work seems to take N times as long, so what fips does for some seconds is over sooner. The clock then
   also starts an hour ahead, as the validation layer gives the kernel deadlines from it, which must not have passed. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const int64_t SECOND = 1000000000;
/* What is added to the CPU time. Zero in the launcher. */
static _Atomic int64_t offset;
static int slower = 1;

static int64_t read_clock(clockid_t clock) {
    struct timespec time;
    syscall(SYS_clock_gettime, clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

__attribute__((constructor)) static void start(void) {
    if (!getenv("FIPS_SESSION"))
        return;
    offset = read_clock(CLOCK_MONOTONIC) - read_clock(CLOCK_PROCESS_CPUTIME_ID);
    if (getenv("SLOWER"))
        slower = atoi(getenv("SLOWER")), offset += 3600 * SECOND;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_MONOTONIC || !offset)
        return syscall(SYS_clock_gettime, clock, time);
    int64_t now = offset + slower * read_clock(CLOCK_PROCESS_CPUTIME_ID);
    *time = (struct timespec){now / SECOND, now % SECOND};
    return 0;
}

int usleep(useconds_t micros) {
    if (offset)
        offset += micros * 1000ll;
    return nanosleep(&(struct timespec){micros / 1000000, micros % 1000000 * 1000}, NULL);
}
