/* Makes a texture for its caller, as SDL does. */
#include <GL/gl.h>

GLuint create_texture(void) {
    GLuint name;
    glGenTextures(1, &name), glBindTexture(GL_TEXTURE_2D, name);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, 0);
    return name;
}
