/* Scenes that are each limited by one thing, and scenes whose results must not be touched. They run until they are ended.
   With FRAMES they draw that many. With HASHES they print each frame's pixels. With FPS they sleep to keep that rate.
   A GL error or a debug message ends them. */
#include "common.h"

enum { SIDE = 256 };

static const char *const QUAD = "#version 430\nout vec2 place; uniform float size = 1.0;\n"
                                "void main() { place = vec2(gl_VertexID & 1, gl_VertexID >> 1 & 1);\n"
                                "  gl_Position = vec4(2.0 * size * place - 1.0, 0.0, 1.0); }";

static void GLAPIENTRY on_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length, const char *text, const void *user) {
    fail(text, "a debug message", 0);
}

static GLuint named(const char *name, const char *vertex, const char *body) {
    static char source[1 << 16];
    snprintf(source, sizeof source, "#version 430\n#define SHADER_NAME %s\n%s", name, body);
    return link_program(vertex, source);
}

static GLuint plain(const char *name, const char *vertex) {
    return named(name, vertex, "in vec2 place; out vec4 colour; void main() { colour = vec4(place, 0.5, 0.01); }");
}

static void quads(GLuint program, int count) {
    glUseProgram(program);
    glDrawArraysInstanced(GL_TRIANGLE_STRIP, 0, 4, count);
}

static GLuint texture(GLenum format, int side) {
    GLuint name;
    uint32_t *noise = malloc(4 * side * side);
    for (int i = 0; i < side * side; i++)
        noise[i] = rand() * 2654435761u;
    glGenTextures(1, &name);
    glBindTexture(GL_TEXTURE_2D, name);
    glTexStorage2D(GL_TEXTURE_2D, 1, format, side, side);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, side, side, GL_RGBA, GL_UNSIGNED_BYTE, noise);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    free(noise);
    return name;
}

/* Ends the last frame, and says whether to draw another. */
static int next_frame(void) {
    static int frame;
    static double due;
    if (frame++) {
        glFinish();
        if (getenv("HASHES"))
            printf("%08x\n", hash_pixels()), fflush(stdout);
        swap();
        CHECK(glGetError() == GL_NO_ERROR);
    }
    if (getenv("FPS")) {
        double left = (due += 1e3 / atof(getenv("FPS"))) - now_ms();
        left > 0 ? usleep(1e3 * left) : (due -= left);
    }
    if (getenv("FRAMES") && frame > atoi(getenv("FRAMES")))
        return 0;
    glClear(GL_COLOR_BUFFER_BIT);
    return 1;
}

static void geometry(void) {
    GLuint mesh = plain("it", "#version 430\nout vec2 place;\nvoid main() { place = vec2(gl_VertexID % 3 & 1, gl_VertexID % 3 >> 1);\n"
                              "  vec2 v = vec2(gl_VertexID / 3);\n  for (int i = 0; i < 120; i++) v = sin(v * 1.7 + v.yx);\n"
                              "  gl_Position = vec4(v + 1e-4 * place, 0.0, 1.0); }");
    while (next_frame())
        glUseProgram(mesh), glDrawArrays(GL_TRIANGLES, 0, 15000);
}

/* Its block has thousands of members, which take long to list. */
static void fill(void) {
    GLuint smoke = named("it", QUAD, "in vec2 place; out vec4 colour; struct Light { vec4 a, b, c, d; };\n"
                                     "layout(std140) uniform Lights { Light lights[1000]; };\n"
                                     "void main() { colour = vec4(place, 0.5, 0.01); }");
    glEnable(GL_BLEND), glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    while (next_frame())
        quads(smoke, 30);
}

static void textures(void) {
    GLuint blur = named("it", QUAD, "in vec2 place; out vec4 colour; uniform sampler2D noise;\nvoid main() { colour = vec4(0);\n"
                                    "  for (int i = 1; i <= 12; i++) colour += 0.08 * texture(noise, place * float(37 * i)); }");
    texture(GL_RGBA8, 1024);
    while (next_frame())
        quads(blur, 1);
}

static void draw_calls(void) {
    GLuint sprite = plain("it", QUAD);
    GLint size = glGetUniformLocation(sprite, "size");
    while (next_frame())
        for (int i = 0; i < 1500; i++)
            glProgramUniform1f(sprite, size, 1e-4 * (1 + i % 7)), quads(sprite, 1);
}

/* Its fragment shader is the file that a variable names, after a header. Its pixels depend on an array and on a block. */
static GLuint load_water(const char *variable) {
    char text[1 << 15] = "";
    GLuint buffer;
    CHECK(fread(text, 1, sizeof text - 1, fopen(getenv(variable), "r")));
    GLuint program = named("it", QUAD, text);
    glProgramUniform1fv(program, glGetUniformLocation(program, "phases"), 2, (float[]){0.3, 0.9});
    glUniformBlockBinding(program, glGetUniformBlockIndex(program, "Look"), 3);
    glGenBuffers(1, &buffer);
    glBindBufferBase(GL_UNIFORM_BUFFER, 3, buffer);
    glBufferData(GL_UNIFORM_BUFFER, 16, (float[]){0.4, 0.5, 0.6, 1.0}, GL_STATIC_DRAW);
    return program;
}

static void math(void) {
    GLuint water = load_water("WATER");
    while (next_frame())
        quads(water, 1);
}

/* Prints the part of a frame that EDITED saves. The two take turns, as a machine's speed moves from second to second. */
static void saving(void) {
    GLuint programs[] = {load_water("WATER"), load_water("EDITED")};
    while (next_frame()) {
        double times[2];
        for (int side = 0; side < 2; side++) {
            double began = now_ms();
            quads(programs[side], 1), glFinish();
            times[side] = now_ms() - began;
        }
        printf("%f\n", 1 - times[1] / times[0]);
    }
}

/* Appends a file of the folder that SHADERS names, with its includes pasted in. */
static char *paste(char *text, const char *name) {
    char line[256], included[64];
    snprintf(line, sizeof line, "%s/%s", getenv("SHADERS"), name);
    FILE *file = fopen(line, "r");
    CHECK(file);
    while (fgets(line, sizeof line, file))
        sscanf(line, "#include \"%63[^\"]", included) == 1 ? paste(text, included) : strcat(text, line);
    fclose(file);
    return text;
}

/* Two programs that share an include. */
static void coast(void) {
    static char texts[2][1 << 12];
    GLuint sea = named("sea", QUAD, paste(texts[0], "sea.frag")), lake = named("lake", QUAD, paste(texts[1], "lake.frag"));
    while (next_frame())
        quads(sea, 1), quads(lake, 1);
}

static void capped(void) {
    GLuint water = load_water("WATER");
    glProgramUniform1f(water, glGetUniformLocation(water, "size"), 0.25);
    /* It spins, as the CPU's clock stands still in a sleep. */
    for (double due = now_ms() + 8; next_frame(); due = now_ms() + 8)
        for (quads(water, 1), glFinish(); now_ms() < due;)
            ;
}

/* A trail that is never cleared, and a count of samples. A changed frame would leave its mark in every later one. */
static void kept(void) {
    GLuint trail = named("trail", QUAD, "in vec2 place; out vec4 colour; void main() { colour = vec4(sin(9.0 * place) * 0.001 + 0.002, 0, 0); }");
    GLuint show = named("show", QUAD, "in vec2 place; out vec4 colour; uniform sampler2D trail; void main() { colour = fract(texture(trail, place)); }");
    GLuint framebuffer, query, samples;
    glGenFramebuffers(1, &framebuffer), glGenQueries(1, &query);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, texture(GL_RGBA32F, SIDE), 0);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    glBlendFunc(GL_ONE, GL_ONE);
    while (next_frame()) {
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer), glEnable(GL_BLEND), quads(trail, 4), glDisable(GL_BLEND);
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
        glBeginQuery(GL_SAMPLES_PASSED, query), quads(show, 1), glEndQuery(GL_SAMPLES_PASSED);
        glGetQueryObjectuiv(query, GL_QUERY_RESULT, &samples);
        CHECK(samples == SIDE * SIDE);
    }
}

/* Temporal anti-aliasing: a jittered scene is blended into a history, which the neighbours of each pixel clamp. Each frame's
   pixels depend on all frames before it. */
static void temporal(void) {
    enum { SCENE = 2 };
    GLuint water = load_water("WATER"), textures[3], framebuffers[3];
    GLuint resolve = named("resolve", QUAD, "in vec2 place; out vec4 colour; layout(binding = 0) uniform sampler2D scene;\n"
                                            "layout(binding = 1) uniform sampler2D history;\nvoid main() { vec4 low = vec4(9), high = -low;\n"
                                            "  for (int i = 0; i < 9; i++) { vec4 near = texture(scene, place + vec2(i % 3 - 1, i / 3 - 1) / 256.0);\n"
                                            "    low = min(low, near), high = max(high, near); }\n"
                                            "  colour = mix(clamp(texture(history, place + 0.001), low, high), texture(scene, place), 0.05); }");
    glGenFramebuffers(3, framebuffers);
    for (int i = 0; i < 3; i++) {
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[i]);
        glFramebufferTexture(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, textures[i] = texture(GL_RGBA16F, SIDE), 0);
    }
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    for (int frame = 0; next_frame(); frame++) {
        static uint32_t history[SIDE * SIDE * 2];
        uint32_t sum = 0;
        glProgramUniform1f(water, glGetUniformLocation(water, "size"), 1 + frame % 8 / 2048.0);
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[SCENE]), quads(water, 1);
        glBindTextureUnit(0, textures[SCENE]), glBindTextureUnit(1, textures[frame % 2]);
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[!(frame % 2)]), quads(resolve, 1);
        glReadPixels(0, 0, SIDE, SIDE, GL_RGBA, GL_HALF_FLOAT, history), glBindFramebuffer(GL_FRAMEBUFFER, 0);
        for (int i = 0; i < COUNT(history); i++)
            sum = (sum ^ history[i]) * 16777619;
        printf("%08x\n", sum), fflush(stdout);
    }
}

int main(int count, char **arguments) {
    const Scenario scenarios[] = {SCENARIO(geometry), SCENARIO(fill),   SCENARIO(textures), SCENARIO(draw_calls),
                                  SCENARIO(math),     SCENARIO(saving), SCENARIO(capped),   SCENARIO(kept),
                                  SCENARIO(coast),    SCENARIO(temporal)};
    open_screen(SIDE, CORE | DEBUG);
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS), glDebugMessageCallback(on_message, NULL);
    return run_scenario(scenarios, COUNT(scenarios), arguments);
}
