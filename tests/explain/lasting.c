/* Results that outlive their frame, in every way that a game can keep them. Each way adds exactly 1 to a count in each
   frame, so one wrong, missing or doubled call shows. When the scene is ended, it prints each count that is wrong, and then
   how many are right. A GL error or a debug message ends it at once. */
#include <signal.h>

#include "common.h"

enum { SIDE = 16, SLOTS = 256 };

#define QUAD "void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }"
/* It gives 1, which the compiler cannot know, and its stand-in does not. */
#define ONE "uniform float zero;\nfloat one(float x) {\n  for (int i = 0; i < 100; i++) x = sin(x) + zero;\n  return x < 9.0 ? 1.0 : x;\n}\n"

static volatile sig_atomic_t is_over;
static int frames, right;

static void end(int number) {
    is_over = 1;
}

static void GLAPIENTRY on_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length, const char *text, const void *user) {
    if (source != GL_DEBUG_SOURCE_SHADER_COMPILER || frames)
        fail(text, "a debug message", 0);
}

static GLuint shader(GLenum stage, const char *body) {
    char text[2048];
    const char *version = (screen.flags & API) == ES3 ? "310 es" : "430";
    snprintf(text, sizeof text, "#version %s\n#define SHADER_NAME it\n%s", version, body);
    return compile_shader(stage, text);
}

static void use(const char *fragment) {
    glUseProgram(link_into(glCreateProgram(), (GLuint[]){shader(GL_VERTEX_SHADER, QUAD), shader(GL_FRAGMENT_SHADER, fragment), 0}));
}

static int bound(GLenum name) {
    GLint value;
    return glGetIntegerv(name, &value), value;
}

static int next_frame(void) {
    static int has_begun;
    if (has_begun++)
        glFinish(), swap(), frames++;
    CHECK(glGetError() == GL_NO_ERROR);
    return !is_over;
}

static void expect(const char *way, double count, double truth) {
    if (count == truth)
        right++;
    else
        printf("%s: %g instead of %g\n", way, count, truth);
}

typedef struct {
    GLuint texture, framebuffer;
} Target;

static Target target_of(GLuint texture) {
    Target target = {texture};
    glGenFramebuffers(1, &target.framebuffer), glBindFramebuffer(GL_FRAMEBUFFER, target.framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    return glClear(GL_COLOR_BUFFER_BIT), target;
}

static Target new_target(int side) {
    GLuint texture;
    glGenTextures(1, &texture), glBindTexture(GL_TEXTURE_2D, texture);
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_R32F, side, side);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST), glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    return target_of(texture);
}

static float pixel(Target target, int x, int y) {
    float value[4];
    glBindFramebuffer(GL_FRAMEBUFFER, target.framebuffer);
    return glReadPixels(x, y, 1, 1, GL_RGBA, GL_FLOAT, value), value[0];
}

static float count(Target target) {
    return pixel(target, SIDE - 1, SIDE - 1);
}

/* Draws `from` plus 1. */
static void step(Target from, Target to) {
    glBindTexture(GL_TEXTURE_2D, from.texture), glBindFramebuffer(GL_FRAMEBUFFER, to.framebuffer);
    draw();
    CHECK(bound(GL_DRAW_FRAMEBUFFER_BINDING) == to.framebuffer && bound(GL_READ_FRAMEBUFFER_BINDING) == to.framebuffer);
}

static void add(Target from, Target to) {
    glEnable(GL_BLEND), step(from, to), glDisable(GL_BLEND);
}

static void clear(Target target) {
    glBindFramebuffer(GL_FRAMEBUFFER, target.framebuffer), glClear(GL_COLOR_BUFFER_BIT);
}

static void targets(void) {
    enum { ZERO, PASS, EVEN, ODD, COPY, BLIT, CHAIN, VIEWED, BUFFER, SCISSOR, MASK, STENCIL, TARGETS };
    Target all[TARGETS], late = new_target(SLOTS), window = {0};
    for (int i = 0; i < TARGETS; i++)
        all[i] = new_target(SIDE);
    GLuint stencil, buffer, view = all[VIEWED].texture;
    glGenRenderbuffers(1, &stencil), glBindRenderbuffer(GL_RENDERBUFFER, stencil);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_DEPTH24_STENCIL8, SIDE, SIDE);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_DEPTH_STENCIL_ATTACHMENT, GL_RENDERBUFFER, stencil);
    glClear(GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT), glStencilOp(GL_KEEP, GL_KEEP, GL_INCR_WRAP);
    glGenBuffers(1, &buffer), glBindBuffer(GL_COPY_WRITE_BUFFER, buffer);
    glBufferData(GL_COPY_WRITE_BUFFER, 16 * SIDE * SIDE, NULL, GL_STREAM_COPY);
    glGenTextures(1, &view);
    ((screen.flags & API) == ES3 ? (PFNGLTEXTUREVIEWPROC)eglGetProcAddress("glTextureViewOES") : glTextureView)(view, GL_TEXTURE_2D, all[VIEWED].texture, GL_R32F, 0, 1, 0, 1);
    Target viewed = target_of(view);
    use("precision highp float; uniform highp sampler2D old; out vec4 colour;\n" ONE
        "void main() { colour = texelFetch(old, ivec2(gl_FragCoord.xy) % 16, 0) + one(gl_FragCoord.x); }");
    glBlendFunc(GL_ONE, GL_ONE), glScissor(0, 0, 2, 2);

    int read_back = 0, shown = 0, program = bound(GL_CURRENT_PROGRAM);
    while (next_frame()) {
        glViewport(0, 0, SIDE, SIDE);
        step(all[EVEN + frames % 2], all[ODD - frames % 2]);

        clear(all[PASS]), step(all[COPY], all[PASS]), glCopyTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 0, 0, SIDE, SIDE);

        clear(all[PASS]), step(all[BLIT], all[PASS]), glBindFramebuffer(GL_DRAW_FRAMEBUFFER, all[BLIT].framebuffer);
        glBlitFramebuffer(0, 0, SIDE, SIDE, 0, 0, SIDE, SIDE, GL_COLOR_BUFFER_BIT, GL_NEAREST);

        clear(all[PASS]), step(all[ZERO], all[PASS]), add(all[PASS], all[CHAIN]);

        step(all[VIEWED], all[PASS]), clear(viewed), step(all[PASS], viewed);

        clear(all[PASS]), step(all[BUFFER], all[PASS]);
        glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer), glReadPixels(0, 0, SIDE, SIDE, GL_RED, GL_FLOAT, 0), glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
        glBindBuffer(GL_PIXEL_UNPACK_BUFFER, buffer), glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, SIDE, SIDE, GL_RED, GL_FLOAT, 0);
        glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);

        glEnable(GL_SCISSOR_TEST), clear(all[SCISSOR]), glDisable(GL_SCISSOR_TEST), add(all[ZERO], all[SCISSOR]);

        glColorMask(0, 1, 1, 1), clear(all[MASK]), glColorMask(1, 1, 1, 1), add(all[ZERO], all[MASK]);

        glEnable(GL_STENCIL_TEST), step(all[ZERO], all[STENCIL]), glDisable(GL_STENCIL_TEST);

        clear(all[PASS]), step(all[ZERO], all[PASS]), read_back += count(all[PASS]) == 1;

        /* A screenshot, which nothing announces. */
        uint8_t shot[4] = {255};
        clear(window), glEnable(GL_DEPTH_TEST), glClear(GL_DEPTH_BUFFER_BIT), step(all[ZERO], window), glDisable(GL_DEPTH_TEST);
        if (frames > 100 && frames % 7 == 0)
            glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, shot);
        shown += shot[0] == 255;

        /* Nothing reads this until the end. */
        glViewport(frames % SLOTS, frames / SLOTS % SLOTS, 1, 1), step(all[ZERO], late);
        CHECK(bound(GL_CURRENT_PROGRAM) == program && bound(GL_RENDERBUFFER_BINDING) == stencil && !glIsEnabled(GL_SCISSOR_TEST));
    }

    expect("swap", count(all[EVEN + frames % 2]), frames);
    expect("copy", count(all[COPY]), frames);
    expect("blit", count(all[BLIT]), frames);
    expect("second pass", count(all[CHAIN]), 2 * frames);
    expect("view", count(all[VIEWED]), 2 * frames);
    expect("pixel buffer", count(all[BUFFER]), frames);
    expect("scissored clear", count(all[SCISSOR]), frames);
    expect("masked clear", count(all[MASK]), frames);
    expect("read-back", read_back, frames);
    expect("screenshot", shown, frames);
    int slots = frames < SLOTS * SLOTS ? frames : SLOTS * SLOTS, ones = 0;
    for (int slot = 0; slot < slots; slot++)
        ones += pixel(late, slot % SLOTS, slot / SLOTS) == 1;
    expect("late read", ones, slots);
    glViewport(0, 0, SIDE, SIDE), clear(all[STENCIL]);
    glEnable(GL_STENCIL_TEST), glStencilFunc(GL_EQUAL, frames % 256, 255), step(all[ZERO], all[STENCIL]);
    expect("stencil", count(all[STENCIL]), 1);
}

/* A simulation in an image, in a range of a buffer and in a counter. */
static void stores(void) {
    Target image = new_target(SIDE);
    GLuint buffers[2];
    float *zeros = calloc(1024, sizeof *zeros);
    glGenBuffers(2, buffers);
    glBindBufferRange(GL_SHADER_STORAGE_BUFFER, 2, buffers[0], 1024, 1024), glBufferData(GL_SHADER_STORAGE_BUFFER, 4096, zeros, GL_DYNAMIC_COPY);
    glBindBufferBase(GL_ATOMIC_COUNTER_BUFFER, 0, buffers[1]), glBufferData(GL_ATOMIC_COUNTER_BUFFER, 4, zeros, GL_DYNAMIC_COPY);
    glBindImageTexture(1, image.texture, 0, GL_FALSE, 0, GL_READ_WRITE, GL_R32F);
    const char *text = "layout(local_size_x = 16, local_size_y = 16) in; layout(binding = 0) uniform atomic_uint calls;\n"
                       "layout(r32f, binding = 1) uniform highp image2D field; layout(std430, binding = 2) buffer Sums { float sums[]; };\n" ONE
                       "void main() { ivec2 at = ivec2(gl_LocalInvocationID); float more = one(float(at.x));\n"
                       "  imageStore(field, at, imageLoad(field, at) + more); sums[gl_LocalInvocationIndex] += more;\n"
                       "  if (at == ivec2(0)) atomicCounterIncrement(calls); }";
    glUseProgram(link_into(glCreateProgram(), (GLuint[]){shader(GL_COMPUTE_SHADER, text), 0}));
    for (glBindFramebuffer(GL_FRAMEBUFFER, 0); next_frame();) {
        glDispatchCompute(1, 1, 1), glMemoryBarrier(GL_ALL_BARRIER_BITS);
        CHECK(bound(GL_SHADER_STORAGE_BUFFER_BINDING) == buffers[0] && bound(GL_TEXTURE_BINDING_2D) == image.texture);
        CHECK(bound(GL_COPY_READ_BUFFER_BINDING) == 0 && bound(GL_COPY_WRITE_BUFFER_BINDING) == 0);
    }
    expect("image", count(image), frames);
    expect("buffer", *(float *)glMapBufferRange(GL_SHADER_STORAGE_BUFFER, 1024, 4, GL_MAP_READ_BIT), frames);
    expect("counter", *(GLuint *)glMapBufferRange(GL_ATOMIC_COUNTER_BUFFER, 0, 4, GL_MAP_READ_BIT), frames);
}

/* Stores through a handle where the driver has them, and to a bound image elsewhere, as engines do. */
static void bindless(void) {
    Target image = new_target(SIDE);
    use("#extension GL_ARB_bindless_texture : enable\n#ifdef GL_ARB_bindless_texture\nlayout(bindless_image) uniform;\n#endif\n"
        "layout(r32f, location = 0) uniform image2D field;\n" ONE
        "void main() { ivec2 at = ivec2(gl_FragCoord.xy); imageStore(field, at, imageLoad(field, at) + one(gl_FragCoord.x)); }");
    int has_handles = 0;
    for (int i = 0; i < bound(GL_NUM_EXTENSIONS); i++)
        has_handles |= !strcmp((const char *)glGetStringi(GL_EXTENSIONS, i), "GL_ARB_bindless_texture");
    if (has_handles) {
        GLuint64 handle = EXT(glGetImageHandleARB)(image.texture, 0, GL_FALSE, 0, GL_R32F);
        EXT(glMakeImageHandleResidentARB)(handle, GL_READ_WRITE), EXT(glUniformHandleui64ARB)(0, handle);
    } else
        glBindImageTexture(0, image.texture, 0, GL_FALSE, 0, GL_READ_WRITE, GL_R32F);
    for (glBindFramebuffer(GL_FRAMEBUFFER, 0); next_frame();)
        draw(), glMemoryBarrier(GL_ALL_BARRIER_BITS);
    expect("bindless", count(image), frames);
}

/* Shadow maps for several views, in one call. */
static void layers(void) {
    GLuint array, framebuffer;
    glGenTextures(1, &array), glBindTexture(GL_TEXTURE_2D_ARRAY, array), glTexStorage3D(GL_TEXTURE_2D_ARRAY, 1, GL_R32F, SIDE, SIDE, 2);
    GLuint depths;
    glGenTextures(1, &depths), glBindTexture(GL_TEXTURE_2D_ARRAY, depths), glTexStorage3D(GL_TEXTURE_2D_ARRAY, 1, GL_DEPTH_COMPONENT24, SIDE, SIDE, 2);
    glGenFramebuffers(1, &framebuffer), glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, array, 0), glFramebufferTexture(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, depths, 0);
    glClear(GL_COLOR_BUFFER_BIT);
    const char *geometry = "layout(triangles, invocations = 2) in; layout(triangle_strip, max_vertices = 3) out;\n"
                           "void main() { for (int i = 0; i < 3; i++) { gl_Layer = gl_InvocationID; gl_Position = gl_in[i].gl_Position; EmitVertex(); } }";
    GLuint shaders[] = {shader(GL_VERTEX_SHADER, QUAD), shader(GL_GEOMETRY_SHADER, geometry),
                        shader(GL_FRAGMENT_SHADER, "out vec4 colour;\n" ONE "void main() { colour = vec4(one(gl_FragCoord.x)); }"), 0};
    glUseProgram(link_into(glCreateProgram(), shaders));
    for (glEnable(GL_DEPTH_TEST), glEnable(GL_BLEND), glBlendFunc(GL_ONE, GL_ONE); next_frame();)
        glClear(GL_DEPTH_BUFFER_BIT), draw();
    float counts[2][SIDE * SIDE];
    glGetTextureImage(array, 0, GL_RED, GL_FLOAT, sizeof counts, counts);
    expect("first layer", counts[0][0], frames);
    expect("second layer", counts[1][0], frames);
}

int main(int count, char **arguments) {
    const Scenario scenarios[] = {SCENARIO(targets), SCENARIO(stores), SCENARIO(bindless), SCENARIO(layers)};
    signal(SIGTERM, end);
    open_screen(SIDE, (getenv("ES") ? ES3 : CORE) | DEBUG);
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS), glDebugMessageCallback(on_message, NULL);
    int status = run_scenario(scenarios, COUNT(scenarios), arguments);
    printf("%d right\n", right);
    return status;
}
