/* A library for `causes swaps_libraries`, whose one function has the name that LEVEL gives. */
static volatile unsigned state;

__attribute__((noinline)) void LEVEL(void) {
    for (int i = 0; i < 2000000; i++)
        state += i;
}

void (*entry)(void) = LEVEL;
