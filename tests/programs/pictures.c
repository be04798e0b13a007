/* Scenes of known coverage, on each kind of target. "water" covers 30% of it in two runs of draws, and "rock" 10%.
   They print all that reading a target could disturb. */
#include "common.h"

enum { SIDE = 200, FRAMES = 30 };

static GLuint ground, water, rock;

static GLuint flat(const char *name, const char *type, const char *colour) {
    char vertex[512], fragment[512];
    int api = screen.flags & API;
    const char *head = api == ES2 ? "100\nprecision highp float;\n#define in attribute" : api == ES3 ? "300 es\nprecision highp float;" : "330";
    snprintf(vertex, sizeof vertex,
             "#version %s\n#define SHADER_NAME %s\nin vec2 corner; uniform vec4 box; uniform float depth;\n"
             "void main() { gl_Position = vec4(2.0 * mix(box.xy, box.zw, corner) - 1.0, depth, 1.0); }", head, name);
    if (api == ES2)
        snprintf(fragment, sizeof fragment, "#version 100\nvoid main() { gl_FragColor = vec4(%s); }", colour);
    else
        snprintf(fragment, sizeof fragment, "#version %s\nout highp %s colour; void main() { colour = %s(%s); }", head, type, type, colour);
    return link_program(vertex, fragment);
}

static void GLAPIENTRY print_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length, const char *text, const void *user) {
    printf("message: %s\n", text);
}

static void open_scene(int flags, const char *type) {
    GLuint buffer;
    open_screen(SIDE, flags);
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, 32, (float[]){0, 0, 1, 0, 0, 1, 1, 1}, GL_STATIC_DRAW);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, NULL);
    glEnableVertexAttribArray(0);
    ground = flat("ground", type, "0, 1, 0, 1"), water = flat("water", type, "0, 0, 9, 1"), rock = flat("rock", type, "1, 1, 1, 1");
    if (flags & DEBUG)
        glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS), glDebugMessageCallback(print_message, NULL);
}

static void box(GLuint program, float left, float bottom, float right, float top, float depth) {
    glUseProgram(program);
    glUniform4f(glGetUniformLocation(program, "box"), left, bottom, right, top);
    glUniform1f(glGetUniformLocation(program, "depth"), depth);
    glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
}

static GLuint target(GLenum format, GLenum point, int samples) {
    GLuint framebuffer, image;
    glGenFramebuffers(1, &framebuffer);
    glGenRenderbuffers(1, &image);
    glBindRenderbuffer(GL_RENDERBUFFER, image);
    glRenderbufferStorageMultisample(GL_RENDERBUFFER, samples, format, SIDE, SIDE / 2);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, point, GL_RENDERBUFFER, image);
    if (point == GL_DEPTH_ATTACHMENT)
        glDrawBuffers(1, (GLenum[]){GL_NONE}), glEnable(GL_DEPTH_TEST);
    CHECK(glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE);
    return framebuffer;
}

static void play(GLuint framebuffer) {
    const GLenum state[] = {GL_PACK_ALIGNMENT, GL_FRAMEBUFFER_BINDING, GL_RENDERBUFFER_BINDING, GL_SCISSOR_TEST, GL_CURRENT_PROGRAM,
                            GL_PACK_ROW_LENGTH, GL_PIXEL_PACK_BUFFER_BINDING, GL_READ_FRAMEBUFFER_BINDING, GL_READ_BUFFER};
    int is_old = (screen.flags & API) == ES2, height = framebuffer ? SIDE / 2 : SIDE;
    GLuint pack;
    glGenBuffers(1, &pack);
    glEnable(GL_SCISSOR_TEST);
    for (int frame = 0; frame < FRAMES; frame++) {
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
        glPixelStorei(GL_PACK_ALIGNMENT, 8);
        if (!is_old) {
            glBindBuffer(GL_PIXEL_PACK_BUFFER, pack), glPixelStorei(GL_PACK_ROW_LENGTH, 4096), glReadBuffer(GL_NONE);
            glBindFramebuffer(GL_READ_FRAMEBUFFER, 0);
        }
        if (!(screen.flags & NO_ERROR))
            glEnable(0);
        glViewport(0, 0, SIDE, height), glScissor(0, 0, SIDE, height);
        glClear(GL_DEPTH_BUFFER_BIT);
        box(ground, 0, 0, 1, 1, 0.8);
        box(water, 0, 0, 0.5, 0.4, 0.2);
        box(rock, 0, 0.8, 0.5, 1, -0.5);
        /* Neither of these says how large the target is. */
        glViewport(0, 0, SIDE, height * 2 / 5), glScissor(0, 0, SIDE * 3 / 4, height);
        box(water, 0.5, 0, 1, 1, 0.4);
        glScissor(0, 0, 1, 1);
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
        for (int i = 0; i < (is_old ? 5 : COUNT(state)); i++) {
            GLint value;
            glGetIntegerv(state[i], &value);
            printf("%d ", value);
        }
        if (!is_old)
            glBindBuffer(GL_PIXEL_PACK_BUFFER, 0), glPixelStorei(GL_PACK_ROW_LENGTH, 0), glReadBuffer(GL_BACK);
        GLenum first = glGetError();
        printf("errors %#x %#x, pixels %08x\n", first, glGetError(), framebuffer ? 0 : hash_pixels());
        swap();
    }
}

static void window(void) { open_scene(CORE | DEBUG, "vec4"), play(0); }
static void window_es2(void) { open_scene(ES2, "vec4"), play(0); }
static void floats(void) { open_scene(CORE | NO_ERROR, "vec4"), play(target(GL_RGBA16F, GL_COLOR_ATTACHMENT0, 0)); }
static void integers(void) { open_scene(ES3 | DEBUG, "uvec4"), play(target(GL_RGBA16UI, GL_COLOR_ATTACHMENT0, 0)); }
static void depth(void) { open_scene(COMPAT | DEBUG, "vec4"), play(target(GL_DEPTH_COMPONENT24, GL_DEPTH_ATTACHMENT, 0)); }
static void samples(void) { open_scene(CORE | DEBUG, "vec4"), play(target(GL_R11F_G11F_B10F, GL_COLOR_ATTACHMENT0, 4)); }
static void samples_es3(void) { open_scene(ES3 | DEBUG, "vec4"), play(target(GL_RGB10_A2, GL_COLOR_ATTACHMENT0, 4)); }
static void depth_samples(void) { open_scene(CORE | DEBUG, "vec4"), play(target(GL_DEPTH24_STENCIL8, GL_DEPTH_ATTACHMENT, 4)); }

int main(int count, char **arguments) {
    const Scenario scenarios[] = {SCENARIO(window), SCENARIO(window_es2), SCENARIO(floats), SCENARIO(integers),
                                  SCENARIO(depth), SCENARIO(samples), SCENARIO(samples_es3), SCENARIO(depth_samples)};
    return run_scenario(scenarios, COUNT(scenarios), arguments);
}
