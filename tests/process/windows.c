/* A Windows program, for scripts/check-wine. Each of its 50 frames has a clear, 3 draws of "world" and 2 of "hud". */
#include <windows.h>
#include <GL/gl.h>
#include <GL/glext.h>
#include <stdio.h>

#define CALL(type, name) ((type)(void *)wglGetProcAddress(#name))

static GLuint named_program(const char *name) {
    char text[256];
    const char *source = text;
    snprintf(text, sizeof text, "#version 120\n#define SHADER_NAME %s\nvoid main() { gl_FragColor = sin(gl_FragCoord); }\n", name);
    GLuint shader = CALL(PFNGLCREATESHADERPROC, glCreateShader)(GL_FRAGMENT_SHADER);
    GLuint program = CALL(PFNGLCREATEPROGRAMPROC, glCreateProgram)();
    CALL(PFNGLSHADERSOURCEPROC, glShaderSource)(shader, 1, &source, NULL);
    CALL(PFNGLCOMPILESHADERPROC, glCompileShader)(shader);
    CALL(PFNGLATTACHSHADERPROC, glAttachShader)(program, shader);
    CALL(PFNGLLINKPROGRAMPROC, glLinkProgram)(program);
    return program;
}

int main(void) {
    HWND window = CreateWindowA("STATIC", "game", WS_POPUP | WS_VISIBLE, 0, 0, 128, 128, NULL, NULL, NULL, NULL);
    HDC device = GetDC(window);
    PIXELFORMATDESCRIPTOR format = {sizeof format, 1, PFD_DRAW_TO_WINDOW | PFD_SUPPORT_OPENGL | PFD_DOUBLEBUFFER, PFD_TYPE_RGBA, 24};
    if (!SetPixelFormat(device, ChoosePixelFormat(device, &format), &format) || !wglMakeCurrent(device, wglCreateContext(device)))
        return 1;
    static const float corners[] = {-1, -1, 3, -1, -1, 3};
    glVertexPointer(2, GL_FLOAT, 0, corners);
    glEnableClientState(GL_VERTEX_ARRAY);
    GLuint world = named_program("world"), hud = named_program("hud");
    for (int frame = 0; frame < 50; frame++) {
        glClear(GL_COLOR_BUFFER_BIT);
        for (int draw = 0; draw < 5; draw++) {
            CALL(PFNGLUSEPROGRAMPROC, glUseProgram)(draw < 3 ? world : hud);
            glDrawArrays(GL_TRIANGLES, 0, 3);
        }
        SwapBuffers(device);
    }
    return glGetError() != GL_NO_ERROR;
}
