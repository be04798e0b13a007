/* The least that a profiler can cost scene.c: a library that only passes its two calls on. */
#define _GNU_SOURCE
#include <dlfcn.h>

static void (*draw)(unsigned, int, int), (*use)(unsigned);

__attribute__((constructor)) static void find(void) {
    draw = dlsym(RTLD_NEXT, "glDrawArrays");
    use = dlsym(RTLD_NEXT, "glUseProgram");
}

void glDrawArrays(unsigned mode, int first, int count) {
    draw(mode, first, count);
}

void glUseProgram(unsigned program) {
    use(program);
}
