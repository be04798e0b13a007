/* A game whose plugin is opened with RTLD_DEEPBIND. -DPLUGIN builds that, and -DDEPENDENCY a library that it links. */
#include "common.h"
#include <dlfcn.h>

void draw_in_dependency(GLuint program);

#if defined DEPENDENCY
void draw_in_dependency(GLuint program) { draw_with(program); }

#elif defined PLUGIN
const char *whose(void) { return "the plugin's"; }

/* It has the name of a hooked function, and must still be the one that is called. */
void glFinish(void) { puts("the plugin's own glFinish"); }

static void (*volatile stored)(GLenum, GLint, GLsizei) = glDrawArrays;

void plugin_frame(int frame) {
    static GLuint linked, in_dependency, looked_up;
    if (frame == 0) {
        linked = costly_program("linked", 0, 200), in_dependency = named_program("dependency"), looked_up = named_program("looked_up");
        printf("%s function\n", whose());
        glFinish();
        printf("beside it: %s\n", dlopen("libbeside.so", RTLD_NOW) ? "found" : dlerror());
    }
    draw_with(linked), stored(GL_TRIANGLES, 0, 3);
    draw_in_dependency(in_dependency);
    glUseProgram(looked_up);
    EXT(glDrawArraysInstanced)(GL_TRIANGLES, 0, 3, 1);
    ((__typeof__(&glDrawArrays))dlsym(dlopen("libGL.so.1", RTLD_NOW), "glDrawArrays"))(GL_TRIANGLES, 0, 3);
}

#else
const char *whose(void) { return "the game's"; }

int main(int count, char **arguments) {
    printf("missing: %s\n", dlopen("libmissing.so", RTLD_NOW | RTLD_DEEPBIND) ? "found" : dlerror());
    void *plugin = dlopen("libplugin.so", RTLD_LAZY | RTLD_DEEPBIND);
    CHECK(plugin);
    void (*plugin_frame)(int) = dlsym(plugin, "plugin_frame");
    CHECK(plugin_frame && !dlerror());
    open_screen(128, CORE);
    GLuint hud = named_program("hud");
    for (int frame = 0; frame < 20; frame++)
        draw_with(hud), plugin_frame(frame), swap();
    printf("pixels %x\n", hash_pixels());
    char line[512];
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
        if (strstr(line, "libplugin.so"))
            printf("%.5s\n", strchr(line, ' '));
    dlclose(plugin);
    printf("unloaded: %s\n", dlopen("libplugin.so", RTLD_LAZY | RTLD_NOLOAD) ? "no" : "yes");
}
#endif
