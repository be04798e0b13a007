/* Scenes that make and free GPU memory. */
#include "common.h"
#include <dlfcn.h>

#define APART __attribute__((noinline))

static char pixels[1 << 20];
static volatile int calls;
static long held;

/* Ends a frame, and prints what is then held and what the frame has uploaded. */
static void step(long change, long uploaded) {
    CHECK(glGetError() == GL_NO_ERROR);
    printf("%ld %ld\n", held += change, uploaded);
    swap();
}

/* What the driver says of the levels of the bound texture. */
static long levels_of(GLenum target) {
    const GLenum channels[] = {GL_TEXTURE_RED_SIZE, GL_TEXTURE_GREEN_SIZE, GL_TEXTURE_BLUE_SIZE, GL_TEXTURE_ALPHA_SIZE,
                               GL_TEXTURE_DEPTH_SIZE, GL_TEXTURE_STENCIL_SIZE};
    const GLenum sides[] = {GL_TEXTURE_WIDTH, GL_TEXTURE_HEIGHT, GL_TEXTURE_DEPTH, GL_TEXTURE_SAMPLES};
    long bytes = 0;
    for (int level = 0, value; level < (target == GL_TEXTURE_2D_MULTISAMPLE ? 1 : 10); level++) {
        long bits = 0;
        for (int i = 0; i < COUNT(channels); i++) glGetTexLevelParameteriv(target, level, channels[i], &value), bits += value;
        for (int i = 0; i < COUNT(sides); i++) glGetTexLevelParameteriv(target, level, sides[i], &value), bits *= i == 3 && !value ? 1 : value;
        glGetTexLevelParameteriv(target, level, GL_TEXTURE_COMPRESSED, &value);
        if (value) glGetTexLevelParameteriv(target, level, GL_TEXTURE_COMPRESSED_IMAGE_SIZE, &value);
        bytes += value ? value : bits / 8;
    }
    return bytes;
}

static GLuint texture(GLenum target) {
    GLuint name;
    return glGenTextures(1, &name), glBindTexture(target, name), name;
}

static GLuint buffer(GLenum target, long bytes, const void *data) {
    GLuint name;
    return glGenBuffers(1, &name), glBindBuffer(target, name), glBufferData(target, bytes, data, GL_STREAM_DRAW), calls++, name;
}

static GLuint framebuffer(void) {
    GLuint name;
    return glGenFramebuffers(1, &name), glBindFramebuffer(GL_FRAMEBUFFER, name), name;
}

static void square(int side, const void *data) {
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, side, side, 0, GL_RGBA, GL_UNSIGNED_BYTE, data), calls++;
}

static void shapes(void) {
    GLuint first = texture(GL_TEXTURE_2D), name;
    square(64, pixels), step(64 * 64 * 4, 64 * 64 * 4);
    glGenerateMipmap(GL_TEXTURE_2D), step(levels_of(GL_TEXTURE_2D) - held, 0);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 10, 3, GL_RG, GL_FLOAT, pixels), step(0, 10 * 3 * 8);
    glDeleteTextures(1, &first), step(-held, 0);
    texture(GL_TEXTURE_2D), glTexParameteri(GL_TEXTURE_2D, GL_GENERATE_MIPMAP, 1), glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAX_LEVEL, 2);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 100, 30, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels), step(levels_of(GL_TEXTURE_2D), 12000);
    texture(GL_TEXTURE_2D), glCopyTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 0, 0, 8, 8, 0), step(256, 0);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA16F, 9, 9, 0, GL_RGBA, GL_FLOAT, NULL), step(9 * 9 * 8 - 256, 0);
    glTexImage2D(GL_PROXY_TEXTURE_2D, 0, GL_RGBA8, 512, 512, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL), step(0, 0);
    texture(GL_TEXTURE_2D), glCompressedTexImage2D(GL_TEXTURE_2D, 0, GL_COMPRESSED_RED_RGTC1, 32, 32, 0, 512, pixels), step(512, 512);
    texture(GL_TEXTURE_2D), glTexStorage2D(GL_TEXTURE_2D, 6, GL_COMPRESSED_RGBA_S3TC_DXT5_EXT, 50, 18), step(levels_of(GL_TEXTURE_2D), 0);
    texture(GL_TEXTURE_1D_ARRAY), glTexStorage2D(GL_TEXTURE_1D_ARRAY, 4, GL_R16, 32, 7), step(levels_of(GL_TEXTURE_1D_ARRAY), 0);
    texture(GL_TEXTURE_2D_ARRAY), glTexStorage3D(GL_TEXTURE_2D_ARRAY, 3, GL_RG32F, 16, 8, 5), step(levels_of(GL_TEXTURE_2D_ARRAY), 0);
    texture(GL_TEXTURE_3D), glTexImage3D(GL_TEXTURE_3D, 0, GL_R8, 16, 8, 32, 0, GL_RED, GL_UNSIGNED_BYTE, pixels), glGenerateMipmap(GL_TEXTURE_3D);
    step(levels_of(GL_TEXTURE_3D), 16 * 8 * 32);
    texture(GL_TEXTURE_CUBE_MAP);
    for (int face = 0; face < 6; face++) glTexImage2D(GL_TEXTURE_CUBE_MAP_POSITIVE_X + face, 0, GL_RGBA8, 16, 16, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glGenerateMipmap(GL_TEXTURE_CUBE_MAP), step(6 * levels_of(GL_TEXTURE_CUBE_MAP_POSITIVE_X), 0);
    glCreateTextures(GL_TEXTURE_CUBE_MAP, 1, &name), glTextureStorage2D(name, 2, GL_DEPTH24_STENCIL8, 8, 8), step(6 * (256 + 64), 0);
    texture(GL_TEXTURE_2D_MULTISAMPLE), glTexImage2DMultisample(GL_TEXTURE_2D_MULTISAMPLE, 4, GL_RGBA8, 20, 10, 1);
    step(levels_of(GL_TEXTURE_2D_MULTISAMPLE), 0);
    glBindTexture(GL_TEXTURE_2D, 0), square(4, NULL), step(64, 0);
}

/* Each gives storage to a texture that has some, so that taking it for another shows. */
static void bindings(void) {
    GLuint first = texture(GL_TEXTURE_2D), list = glGenLists(1);
    square(8, NULL), glActiveTexture(GL_TEXTURE3);
    GLuint second = texture(GL_TEXTURE_2D);
    square(16, NULL), glActiveTexture(GL_TEXTURE0), square(32, NULL), step(1024 + 4096, 0);
    glPushAttrib(GL_TEXTURE_BIT), glBindTexture(GL_TEXTURE_2D, second), glPopAttrib(), square(8, NULL), step(256 - 4096, 0);
    glBindTextureUnit(0, second), square(32, NULL), step(4096 - 1024, 0);
    glNewList(list, GL_COMPILE), glBindTexture(GL_TEXTURE_2D, first), glEndList(), square(16, NULL), step(1024 - 4096, 0);
    glCallList(list), square(4, NULL), step(64 - 256, 0);
    buffer(GL_ARRAY_BUFFER, 100, NULL), glPushClientAttrib(GL_CLIENT_VERTEX_ARRAY_BIT), buffer(GL_ARRAY_BUFFER, 1000, NULL), glPopClientAttrib();
    glBufferData(GL_ARRAY_BUFFER, 200, NULL, GL_STATIC_DRAW), step(1200, 0);
}

static void buffers(void) {
    GLuint name = buffer(GL_ARRAY_BUFFER, 5000, pixels), array, other;
    step(5000, 5000);
    glBufferData(GL_ARRAY_BUFFER, 5000, NULL, GL_STREAM_DRAW), glBufferSubData(GL_ARRAY_BUFFER, 8, 70, pixels), step(0, 70);
    glMapBufferRange(GL_ARRAY_BUFFER, 0, 300, GL_MAP_WRITE_BIT | GL_MAP_UNSYNCHRONIZED_BIT), glUnmapBuffer(GL_ARRAY_BUFFER), step(0, 300);
    glMapNamedBufferRange(name, 0, 300, GL_MAP_WRITE_BIT | GL_MAP_FLUSH_EXPLICIT_BIT), glFlushMappedNamedBufferRange(name, 0, 20);
    glUnmapNamedBuffer(name), step(0, 20);
    GLuint many[100];
    for (int i = 0; i < COUNT(many); i++) many[i] = buffer(GL_COPY_WRITE_BUFFER, 9, NULL);
    for (int i = 0; i < 3 * COUNT(many); i++) glNamedBufferSubData(many[i % COUNT(many)], 0, 7, pixels);
    glDeleteBuffers(30, many), step(70 * 9, 300 * 7);
    glDeleteBuffers(70, many + 30), step(-70 * 9, 0);
    glCreateBuffers(1, &other), glNamedBufferStorage(other, 4096, NULL, 0), step(4096, 0);
    buffer(GL_PIXEL_UNPACK_BUFFER, 1024, pixels), texture(GL_TEXTURE_2D), square(8, (void *)16), glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    step(1024 + 256, 1024);

    glGenVertexArrays(1, &array), glBindVertexArray(array), glVertexAttribPointer(2, 4, GL_FLOAT, 0, 0, NULL);
    GLuint elements = buffer(GL_ELEMENT_ARRAY_BUFFER, 60, NULL);
    glBindVertexArray(0), buffer(GL_ELEMENT_ARRAY_BUFFER, 6, NULL), glBindVertexArray(array);
    glBufferData(GL_ELEMENT_ARRAY_BUFFER, 600, NULL, GL_STATIC_DRAW), step(606, 0);
    glDeleteBuffers(1, &elements), step(-600, 0);
    glBindVertexArray(0), glDeleteBuffers(1, &name), step(0, 0);
    glDeleteVertexArrays(1, &array), step(-5000, 0);
    GLuint view = texture(GL_TEXTURE_BUFFER);
    glTexBuffer(GL_TEXTURE_BUFFER, GL_R8, other), glDeleteBuffers(1, &other), step(0, 0);
    glDeleteTextures(1, &view), step(-4096, 0);
}

static void attachments(void) {
    GLuint colour = texture(GL_TEXTURE_2D), target = framebuffer(), depth, views[2];
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, 32, 32), glGenTextures(2, views);
    glTextureView(views[0], GL_TEXTURE_2D, colour, GL_R32F, 0, 1, 0, 1), glTextureView(views[1], GL_TEXTURE_2D, views[0], GL_R32UI, 0, 1, 0, 1);
    step(4096, 0);
    glDeleteTextures(1, &colour), glDeleteTextures(1, views), step(0, 0);
    glGenRenderbuffers(1, &depth), glBindRenderbuffer(GL_RENDERBUFFER, depth);
    glRenderbufferStorageMultisample(GL_RENDERBUFFER, 4, GL_DEPTH24_STENCIL8, 32, 32), step(16384, 0);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_DEPTH24_STENCIL8, 32, 32), step(4096 - 16384, 0);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, views[1], 0);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_DEPTH_STENCIL_ATTACHMENT, GL_RENDERBUFFER, depth);
    glBindFramebuffer(GL_FRAMEBUFFER, 0), glDeleteTextures(1, views + 1), glDeleteRenderbuffers(1, &depth), step(0, 0);
    glNamedFramebufferRenderbuffer(target, GL_DEPTH_ATTACHMENT, GL_RENDERBUFFER, 0), step(0, 0);
    glNamedFramebufferRenderbuffer(target, GL_STENCIL_ATTACHMENT, GL_RENDERBUFFER, 0), step(-4096, 0);
    glDeleteFramebuffers(1, &target), step(-4096, 0);
    colour = texture(GL_TEXTURE_2D), square(8, NULL), framebuffer(), glFramebufferTexture(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, colour, 0), step(256, 0);
    glDeleteTextures(1, &colour), glBindFramebuffer(GL_FRAMEBUFFER, 0), step(-256, 0);
}

static void contexts(void) {
    Screen first = screen, loader = open_shared_screen(16, COMPAT, first.context);
    GLuint shared = texture(GL_TEXTURE_2D), kept;
    square(16, NULL), kept = texture(GL_TEXTURE_2D), square(8, NULL);
    framebuffer(), glFramebufferTexture(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, kept, 0), glBindTexture(GL_TEXTURE_2D, 0);
    Screen apart = open_screen(16, COMPAT);
    glBindTexture(GL_TEXTURE_2D, shared), square(32, NULL), use_screen(first), step(1024 + 256 + 4096, 0);
    glDeleteTextures(1, &kept), step(0, 0);
    eglDestroyContext(first.display, loader.context), step(-256, 0);
    eglDestroyContext(first.display, apart.context), step(-4096, 0);
    glDeleteTextures(1, &shared), step(-1024, 0);
}

/* Every way to make, share and free storage. */
static void ways(void) {
    open_screen(16, COMPAT);
    shapes(), buffers(), attachments(), contexts(), bindings();
}

APART static GLuint make_label(void) {
    GLuint name = texture(GL_TEXTURE_2D);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 64, 64, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL), calls++; /* The label's line. */
    return name;
}

APART static void make_particles(void) {
    GLuint names[3];
    glGenBuffers(3, names);
    for (int i = 0; i < 3; i++) glBindBuffer(GL_ARRAY_BUFFER, names[i]), glBufferData(GL_ARRAY_BUFFER, 512, pixels, GL_STREAM_DRAW);
    glDeleteBuffers(3, names);
}

/* 200 frames, each with a label of 16 KiB and three buffers of particles. */
static void play(int leaks) {
    open_screen(16, CORE);
    GLuint program = named_program("world");
    texture(GL_TEXTURE_2D), square(512, pixels), glObjectLabel(GL_TEXTURE, 1, -1, "=sky");
    for (int frame = 0; frame < 200; frame++) {
        GLuint label = make_label();
        make_particles(), draw_with(program);
        if (!leaks) glDeleteTextures(1, &label);
        swap();
    }
}

static void leak(void) { play(1); }
static void mended(void) { play(0); }

static const char *library_path;
static GLuint (*create_texture)(void);
APART static void load_trees(void) { calls += create_texture(); }
APART static void load_rocks(void) { calls -= create_texture(); }

static void library(void) {
    open_screen(16, CORE);
    CHECK(create_texture = dlsym(dlopen(library_path, RTLD_NOW), "create_texture"));
    for (int frame = 0; frame < 10; frame++) load_trees(), load_rocks(), load_trees(), swap();
}

/* A million buffers, 300,000 of them alive at once. Slow frames follow, in which fips can catch up. */
static void million(void) {
    enum { ALIVE = 300000 };
    static GLuint names[ALIVE];
    open_screen(16, CORE);
    GLuint program = named_program("world");
    for (int i = 0; i < 1000000; i++) glDeleteBuffers(1, names + i % ALIVE), names[i % ALIVE] = buffer(GL_ARRAY_BUFFER, 16, NULL);
    for (int frame = 0; frame < 300; frame++) draw_frames(program, 1), usleep(10000);
}

int main(int count, char **arguments) {
    const Scenario scenarios[] = {SCENARIO(ways), SCENARIO(leak), SCENARIO(mended), SCENARIO(library), SCENARIO(million)};
    library_path = arguments[count - 1];
    return run_scenario(scenarios, COUNT(scenarios), arguments);
}
