// Links the shaders that it is given, and prints all that the driver says. It shares no code with fips.
// Usage: messages gl|gles FILE...      Each file is named as in a report.
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <stdio.h>
#include <string.h>

static void say(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length, const char *text, const void *data) {
    (void)source, (void)type, (void)id, (void)severity, (void)data;
    printf("%.*s\n", length, text);
}

int main(int count, char **words) {
    static const struct { const char *name; GLenum type; } stages[] = {
        {".vertex", GL_VERTEX_SHADER},     {".tess_control", GL_TESS_CONTROL_SHADER}, {".tess_eval", GL_TESS_EVALUATION_SHADER},
        {".geometry", GL_GEOMETRY_SHADER}, {".fragment", GL_FRAGMENT_SHADER},         {".compute", GL_COMPUTE_SHADER},
    };
    static char code[1 << 20];
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    eglInitialize(display, NULL, NULL);
    int is_es = !strcmp(words[1], "gles");
    eglBindAPI(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
    EGLint wanted[] = {EGL_CONTEXT_MAJOR_VERSION, 2, EGL_CONTEXT_OPENGL_DEBUG, EGL_TRUE, EGL_NONE};
    if (!eglMakeCurrent(display, NULL, NULL, eglCreateContext(display, EGL_NO_CONFIG_KHR, NULL, wanted)))
        return 2;
    printf("%s\n", glGetString(GL_RENDERER));
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
    glDebugMessageCallback(say, NULL);
    GLuint program = glCreateProgram();
    for (int word = 2; word < count; word++) {
        FILE *file = fopen(words[word], "r");
        GLint length = fread(code, 1, sizeof code, file), stage = 0;
        while (!strstr(words[word], stages[stage].name))
            stage++;
        GLuint shader = glCreateShader(stages[stage].type);
        glShaderSource(shader, 1, &(const char *){code}, &length);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    GLint is_linked;
    glLinkProgram(program);
    glGetProgramiv(program, GL_LINK_STATUS, &is_linked);
    return !is_linked;
}
