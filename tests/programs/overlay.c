/* A second preload that hooks the swap by export, dlsym and GetProcAddress, as Steam's overlay does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static unsigned (*real_swap)(void *, void *);
static void *(*real_get_proc_address)(const char *);
static int swaps;

static void *next_dlsym(void *handle, const char *name) {
    void *(*libc)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
    void *(*next)(void *, const char *) = libc(RTLD_NEXT, "dlsym");
    void *volatile found = next(handle, name);
    return found;
}

static unsigned counting_swap(void *display, void *surface) {
    swaps++;
    return real_swap(display, surface);
}

static void *hooked_get_proc_address(const char *name) {
    void *found = real_get_proc_address(name);
    return strcmp(name, "eglSwapBuffers") || found == counting_swap ? found : (real_swap = found, counting_swap);
}

unsigned eglSwapBuffers(void *display, void *surface) {
    real_swap = next_dlsym(RTLD_NEXT, "eglSwapBuffers");
    return counting_swap(display, surface);
}

void *dlsym(void *handle, const char *name) {
    void *found = next_dlsym(handle, name);
    if (found && handle != RTLD_NEXT && strcmp(name, "eglSwapBuffers") == 0)
        return real_swap = found, counting_swap;
    if (found && handle != RTLD_NEXT && strcmp(name, "eglGetProcAddress") == 0)
        return real_get_proc_address = found, hooked_get_proc_address;
    return found;
}

__attribute__((destructor)) static void report(void) {
    if (swaps)
        printf("overlay saw %d swaps\n", swaps);
}
