/* A library for lookups.c. With -DDRAWS it links GL; with -DFORWARDS it interposes localtime. */
#include "common.h"
#include <dlfcn.h>

void *find_default(const char *name) {
    /* Volatile, so that this is no tail call and the loader sees who asks. */
    void *volatile found = dlsym(RTLD_DEFAULT, name);
    return found;
}

#ifdef FORWARDS
struct tm *localtime(const time_t *time) {
    return ((__typeof__(&localtime))dlsym(RTLD_NEXT, "localtime"))(time);
}
#endif

#ifdef DRAWS
void draw_ten_frames(void) {
    open_screen(16, CORE);
    draw_frames(named_program("drawn"), 10);
}
#endif
