/* A game that leaves awkward state set across its swaps, and reads all of it back. Its arguments choose the context:
   one of compat, core and es, and any of no-error, srgb, multisampled, shared and replaced. With front, it also
   reads the front buffer. */
#include "common.h"
/* Xlib has a type of this name too. */
#define Screen XScreen
#include "screen.h"

enum { MAX_VALUES = 1024, GRAB_NAMES = 8 };

static char **arguments;
static EGLConfig config;
static GLuint program, target, marks[GRAB_NAMES + 1];
static int is_es, is_modern;

static int has(const char *word) {
    for (char **given = arguments + 1; *given; given++)
        if (!strcmp(*given, word)) return 1;
    return 0;
}

static EGLContext make_context(EGLContext share) {
    EGLint list[] = {EGL_CONTEXT_MAJOR_VERSION, has("core") ? 3 : 2, EGL_CONTEXT_MINOR_VERSION, has("core") ? 3 : 0,
                     EGL_CONTEXT_OPENGL_NO_ERROR_KHR, has("no-error"), EGL_NONE};
    EGLContext context = eglCreateContext(screen.display, config, share, list);
    CHECK(context);
    return context;
}

static GLuint bound_buffer(GLenum kind, const void *data, int size) {
    GLuint buffer;
    glGenBuffers(1, &buffer), glBindBuffer(kind, buffer), glBufferData(kind, size, data, GL_STATIC_DRAW);
    return buffer;
}

static void prepare(void) {
    screen.context = make_context(has("shared") ? make_context(EGL_NO_CONTEXT) : EGL_NO_CONTEXT);
    use_screen(screen);
    is_modern = !strstr((const char *)glGetString(GL_VERSION), "ES 2");
    GLuint array, texture, sampler, attributes;
    if (has("core")) glGenVertexArrays(1, &array), glBindVertexArray(array);
    program = link_program("#version 100\nattribute vec4 at; varying vec2 place; void main() { gl_Position = at; place = at.xy; }",
                           "#version 100\n#define SHADER_NAME pattern\nprecision highp float; varying vec2 place;\n"
                           "void main() { gl_FragColor = vec4(0.6 + 0.4 * sin(9.0 * place), 1.0, 1.0); }");
    bound_buffer(GL_ARRAY_BUFFER, (GLfloat[]){-1, -1, 3, -1, -1, 3}, 24);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, NULL), glEnableVertexAttribArray(0);
    glGetIntegerv(GL_MAX_VERTEX_ATTRIBS, (GLint *)&attributes);
    glVertexAttribPointer(attributes - 1, 3, GL_SHORT, GL_TRUE, 8, (void *)4);
    bound_buffer(GL_ARRAY_BUFFER, NULL, 4);
    glActiveTexture(GL_TEXTURE31);
    glGenTextures(1, &texture), glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glGenFramebuffers(1, &target), glBindFramebuffer(GL_FRAMEBUFFER, target);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    if (is_modern) glGenSamplers(1, &sampler), glBindSampler(31, sampler);
    glActiveTexture(GL_TEXTURE2);
    glBlendFunc(GL_ZERO, GL_ONE), glDepthFunc(GL_NEVER), glCullFace(GL_FRONT_AND_BACK), glScissor(1, 2, 3, 4);
    glPixelStorei(GL_UNPACK_ALIGNMENT, 8), glPixelStorei(GL_UNPACK_ROW_LENGTH, 7), glPixelStorei(GL_UNPACK_SKIP_ROWS, 3);
    if (!is_es && has("srgb")) glEnable(GL_FRAMEBUFFER_SRGB);
    memset(marks, 0, sizeof marks);
    CHECK(glGetError() == GL_NO_ERROR);
}

static void be_awkward(int is_on) {
    GLenum switches[] = {GL_BLEND, GL_DEPTH_TEST, GL_CULL_FACE, GL_SCISSOR_TEST, GL_RASTERIZER_DISCARD};
    for (int i = 0; i < COUNT(switches) - !is_modern; i++) (is_on ? glEnable : glDisable)(switches[i]);
    if (is_on && is_modern) glDisablei(GL_BLEND, 1);
    glColorMask(!is_on, 1, !is_on, 1);
    glBindFramebuffer(GL_FRAMEBUFFER, is_on ? target : 0);
}

static void draw_pattern(void) {
    be_awkward(0);
    glViewport(0, 0, width, height);
    draw_with(program);
}

static void draw_frame(void) {
    draw_pattern();
    be_awkward(1);
    swap();
}

/* Of every name that GL answers to. */
static void read_state(uint32_t hashes[0x10000]) {
    static GLint values[MAX_VALUES];
    for (GLenum name = 0; name < 0x10000; name++) {
        memset(values, 0, 16 * sizeof *values);
        /* llvmpipe crashes when asked which device it is. */
        if (name != GL_TIMESTAMP && (name < GL_NUM_DEVICE_UUIDS_EXT || name > GL_DEVICE_NODE_MASK_EXT)) glGetIntegerv(name, values);
        hashes[name] = hash_bytes(values, 16 * sizeof *values);
    }
    GLint *next = values, attributes;
    GLenum of_attribute[] = {GL_VERTEX_ATTRIB_ARRAY_ENABLED, GL_VERTEX_ATTRIB_ARRAY_SIZE, GL_VERTEX_ATTRIB_ARRAY_TYPE, GL_VERTEX_ATTRIB_ARRAY_STRIDE,
                             GL_VERTEX_ATTRIB_ARRAY_NORMALIZED, GL_VERTEX_ATTRIB_ARRAY_BUFFER_BINDING};
    glGetIntegerv(GL_MAX_VERTEX_ATTRIBS, &attributes);
    for (int index = 0; index < attributes; index++) {
        void *pointer;
        for (int i = 0; i < COUNT(of_attribute); i++) glGetVertexAttribiv(index, of_attribute[i], next++);
        glGetVertexAttribPointerv(index, GL_VERTEX_ATTRIB_ARRAY_POINTER, &pointer), *next++ = (intptr_t)pointer;
    }
    for (int unit = 0; unit < 32; unit++)
        glActiveTexture(GL_TEXTURE0 + unit), glGetIntegerv(GL_TEXTURE_BINDING_2D, next++), glGetIntegerv(GL_SAMPLER_BINDING, next++);
    glActiveTexture(GL_TEXTURE2);
    for (int i = 0; i < 2 && is_modern; i++) *next++ = glIsEnabledi(GL_BLEND, i);
    hashes[0] = hash_bytes(values, (next - values) * sizeof *values);
    while (glGetError()) {}
}

static void print_changes(const char *when, const uint32_t *before) {
    static uint32_t after[0x10000];
    printf("error %s: %#x\n", when, glGetError());
    read_state(after);
    for (GLenum name = 0; name < 0x10000; name++)
        if (before[name] != after[name]) printf("%#x changed %s\n", name, when);
}

static uint32_t hash_window(void) {
    uint32_t *pixels = calloc(width * height, 4);
    glReadPixels(0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    uint32_t hash = hash_bytes(pixels, 4 * width * height);
    return free(pixels), hash;
}

/* As old games do, it uses texture names that it never generated. */
static void grab_names(void) {
    glPixelStorei(GL_UNPACK_SKIP_ROWS, 0);
    for (GLuint name = 2; name <= GRAB_NAMES; name++) {
        glBindTexture(GL_TEXTURE_2D, name);
        if (marks[name]) {
            GLuint found[64 * 64] = {0};
            glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, found);
            CHECK(found[0] == marks[name]);
        }
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 1, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, (marks[name] = 0xff000000 + name, &marks[name]));
    }
    glPixelStorei(GL_UNPACK_SKIP_ROWS, 3);
}

static void inspect(void) {
    static uint32_t before[0x10000];
    GLuint query, samples;
    if (has("compat")) grab_names();
    draw_pattern();
    printf("drawn %08x\n", hash_window());
    be_awkward(1);
    GLuint unpack = is_modern ? bound_buffer(GL_PIXEL_UNPACK_BUFFER, NULL, 4) : 0;
    read_state(before);
    if (!has("no-error")) glEnable(0x1234);
    swap();
    print_changes("in the swap", before);
    glDeleteBuffers(1, &unpack);

    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    read_state(before);
    printf("kept %08x\n", hash_window());
    print_changes("in the read", before);

    draw_frame();
    if (has("front") && getenv("HAS_OVERLAY")) {
        GLuint under_panel[2];
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
        for (int i = 0; i < 2; i++)
            glReadBuffer(i ? GL_BACK : GL_FRONT), glReadPixels(width - 9, 9, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &under_panel[i]);
        CHECK(under_panel[0] == under_panel[1]);
    }
    if (!is_es) {
        glGenQueries(1, &query), glBeginQuery(GL_SAMPLES_PASSED, query);
        draw_frame(), draw_frame();
        glEndQuery(GL_SAMPLES_PASSED), glGetQueryObjectuiv(query, GL_QUERY_RESULT, &samples);
        printf("%u samples\n", samples);
    }
}

static void resized(void) {
    if (!has("replaced")) return;
    eglDestroyContext(screen.display, screen.context);
    prepare();
}

int main(int count, char **given) {
    arguments = given, is_es = has("es");
    open_window();
    screen.display = eglGetDisplay(display);
    CHECK(eglInitialize(screen.display, NULL, NULL) && eglBindAPI(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API));
    EGLint wanted[] = {EGL_RED_SIZE, 8, EGL_DEPTH_SIZE, 16, EGL_SAMPLES, has("multisampled") ? 4 : 0, EGL_RENDERABLE_TYPE,
                       is_es ? EGL_OPENGL_ES2_BIT : EGL_OPENGL_BIT, EGL_NONE};
    CHECK(eglChooseConfig(screen.display, wanted, &config, 1, &count) && count == 1);
    EGLint space[] = {EGL_GL_COLORSPACE, has("srgb") ? EGL_GL_COLORSPACE_SRGB : EGL_GL_COLORSPACE_LINEAR, EGL_NONE};
    CHECK(screen.surface = eglCreateWindowSurface(screen.display, config, window, space));
    prepare();
    run_course(inspect);
    return 0;
}
