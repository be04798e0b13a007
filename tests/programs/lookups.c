/* Prints what the dynamic loader tells a program that links no GL: lookups PLUGIN GL-PLUGIN. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

static void show(const char *what, void *found) {
    printf("%s: %s, %s\n", what, found ? "found" : "null", dlerror() ? "error" : "no error");
}

#define SHOW(call) (dlerror(), show(#call, call))

int main(int count, char **arguments) {
    void *maths = dlopen("libm.so.6", RTLD_NOW), *self = dlopen(NULL, RTLD_NOW);
    SHOW(dlsym(maths, "cos"));
    SHOW(dlsym(maths, "missing"));
    SHOW(dlsym(maths, "glFlush"));
    SHOW(dlsym(self, "glFlush"));
    SHOW(dlsym(RTLD_DEFAULT, "eglGetDisplay"));
    SHOW(dlsym(RTLD_DEFAULT, "eglSwapBuffers"));
    SHOW(dlsym(RTLD_NEXT, "glXGetProcAddress"));
    SHOW(dlsym(RTLD_DEFAULT, "glob"));

    /* The plugin that this is linked to forwards it through RTLD_NEXT. */
    printf("year %d\n", localtime(&(time_t){86400 * 400})->tm_year);

    /* Found through this program's own run path. */
    void *plugin = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
    void *(*find_default)(const char *) = dlsym(plugin, "find_default");
    SHOW(find_default("find_default"));
    SHOW(find_default("glFlush"));

    void *drawing = dlopen(arguments[2], RTLD_NOW | RTLD_LOCAL);
    find_default = dlsym(drawing, "find_default");
    SHOW(find_default("glFlush"));
    SHOW(dlsym(RTLD_DEFAULT, "glFlush"));
    SHOW(dlsym(drawing, "glFlush"));
    void *(*get_proc_address)(const char *) = dlsym(drawing, "eglGetProcAddress");
    SHOW(get_proc_address("eglSwapBuffersRegion2NOK"));
    ((void (*)(void))dlsym(drawing, "draw_ten_frames"))();
    return 0;
}
