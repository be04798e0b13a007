/* Scenarios that print all that a game can see of GL. What they print must not change under fips. Each runs for enough
   frames to be probed. */
#include "common.h"

enum { FRAMES = 6 };

static void print_errors(void) {
    for (GLenum error; (error = glGetError());)
        printf("error %#x\n", error);
}

static void print_integer(GLenum name) {
    GLint value = -1;
    glGetIntegerv(name, &value);
    printf("%#x = %d\n", name, value);
}

static void GLAPIENTRY print_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length, const char *text, const void *user) {
    if (type != GL_DEBUG_TYPE_PERFORMANCE && severity != GL_DEBUG_SEVERITY_NOTIFICATION)
        printf("message: %s\n", text);
}

/* With blending on, a draw that reached the screen twice would show. */
static GLuint open_blended(int flags) {
    open_screen(32, flags);
    glEnable(GL_BLEND);
    glBlendFunc(GL_CONSTANT_COLOR, GL_ONE);
    glBlendColor(0.05, 0.05, 0.05, 0.05);
    glClear(GL_COLOR_BUFFER_BIT);
    return costly_program("observed", 1, 2);
}

static void end_frame(void) {
    printf("pixels %08x\n", hash_pixels());
    swap();
    print_errors();
}

static void pixels_in(int flags) {
    GLuint program = open_blended(flags);
    for (int frame = 0; frame < FRAMES; frame++) {
        draw_with(program);
        draw();
        printf("discard %d\n", glIsEnabled(GL_RASTERIZER_DISCARD));
        glEnable(GL_RASTERIZER_DISCARD);
        draw();
        printf("discard %d\n", glIsEnabled(GL_RASTERIZER_DISCARD));
        glDisable(GL_RASTERIZER_DISCARD);
        print_integer(GL_CURRENT_PROGRAM);
        end_frame();
    }
}

static void pixels(void) {
    int kinds[] = {COMPAT, CORE, ES3, CORE | NO_ERROR};
    for (int i = 0; i < COUNT(kinds); i++)
        pixels_in(kinds[i]);
}

/* Only what ES 2 and GL 2.1 have, so that it also runs with the driver's version turned down. */
static void old_versions(void) {
    for (int is_es = 0; is_es < 2; is_es++) {
        open_screen(32, is_es ? ES2 : COMPAT);
        GLuint program = link_program("attribute vec4 at; void main() { gl_Position = at; }", "void main() { gl_FragColor = vec4(0.5); }");
        GLuint framebuffer, texture;
        glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, (GLfloat[]){-1, -1, 1, -1, 0, 1});
        glEnableVertexAttribArray(0);
        glGenTextures(1, &texture);
        glBindTexture(GL_TEXTURE_2D, texture);
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
        glGenFramebuffers(1, &framebuffer);
        for (int frame = 0; frame < FRAMES; frame++) {
            glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
            glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
            draw_with(program);
            glBindFramebuffer(GL_FRAMEBUFFER, 0);
            glClear(GL_COLOR_BUFFER_BIT);
            draw();
            end_frame();
        }
    }
}

static void errors_and_messages(void) {
    GLuint program = open_blended(CORE | DEBUG);
    glDebugMessageCallback(print_message, NULL);
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
    for (int frame = 0; frame < FRAMES; frame++) {
        glEnable(0x1234);
        draw_with(program);
        swap();
        print_errors();
        glDrawArrays(GL_TRIANGLES, 0, -1);
        glUseProgram(999), glLinkProgram(999), glCompileShader(999), glObjectLabel(GL_PROGRAM, 999, -1, "none");
        glBindFramebuffer(GL_FRAMEBUFFER, 999), glBindProgramPipeline(999), glPopDebugGroup();
        glBegin(GL_POINTS), glNewList(1, GL_COMPILE), glCallList(1);
        draw();
        glEndQuery(GL_TIME_ELAPSED), glEndQuery(GL_VERTEX_SHADER_INVOCATIONS);
        printf("reporting %d\n", glIsEnabled(GL_DEBUG_OUTPUT));
        end_frame();
    }
}

static void print_current_queries(const GLenum *targets, const GLuint *names, int count) {
    for (int i = 0; i < count; i++) {
        GLint current = -1;
        glGetQueryiv(targets[i], GL_CURRENT_QUERY, &current);
        printf("%#x: %s\n", targets[i], current == 0 ? "none" : current == (GLint)names[i] ? "mine" : "foreign");
    }
}

static void own_queries(void) {
    GLuint program = open_blended(CORE), names[4];
    GLenum targets[] = {GL_TIME_ELAPSED, GL_SAMPLES_PASSED, GL_PRIMITIVES_GENERATED, GL_VERTEX_SHADER_INVOCATIONS};
    glGenQueries(4, names);
    for (int frame = 0; frame < FRAMES; frame++) {
        for (int i = 0; i < 4; i++) {
            GLuint64 result = 0;
            draw_with(program);
            print_current_queries(targets, names, 4);
            glBeginQuery(targets[i], names[i]);
            draw();
            print_current_queries(targets, names, 4);
            glEndQuery(targets[i]);
            draw();
            glGetQueryObjectui64v(names[i], GL_QUERY_RESULT, &result);
            printf("result %d\n", i == 0 ? 0 : (int)result);
        }
        end_frame();
    }
}

static void ungenerated_query_names(void) {
    GLuint program = open_blended(COMPAT), samples;
    for (GLuint frame = 0; frame < FRAMES; frame++) {
        draw_with(program);
        int known = 0;
        for (GLuint name = 1; name < 600 && frame % 2; name++)
            known += glIsQuery(name);
        GLuint name = 1 + 64 * frame;
        glBeginQuery(GL_SAMPLES_PASSED, name);
        draw();
        glEndQuery(GL_SAMPLES_PASSED);
        glGetQueryObjectuiv(name, GL_QUERY_RESULT, &samples);
        printf("%d known, %u samples\n", known, samples);
        glDeleteQueries(1, (GLuint[]){name + 1});
        end_frame();
    }
}

static GLuint patterned_buffer(GLenum target) {
    GLuint buffer, words[64];
    memset(words, 0x11, sizeof words);
    glGenBuffers(1, &buffer);
    glBindBuffer(target, buffer);
    glBufferData(target, sizeof words, words, GL_DYNAMIC_COPY);
    return buffer;
}

static void print_buffer(GLenum target) {
    GLuint words[64];
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    glGetBufferSubData(target, 0, sizeof words, words);
    printf("buffer %08x\n", hash_bytes(words, sizeof words));
}

static void query_buffer(void) {
    GLuint program = open_blended(CORE);
    printf("name %u\n", patterned_buffer(GL_QUERY_BUFFER));
    for (int frame = 0; frame < FRAMES; frame++) {
        draw_with(program);
        end_frame();
        print_integer(GL_QUERY_BUFFER_BINDING);
        print_buffer(GL_QUERY_BUFFER);
    }
}

/* Draws that must never be repeated. */
static void side_effects(void) {
    open_blended(COMPAT);
    const char *fragment = "#version 430\nout vec4 c;\nvoid main() { c = vec4(1); }";
    GLuint storing = link_program("#version 430\n#define SHADER_NAME storing\nlayout(binding = 0) buffer B { uint n; };\n"
                                  "void main() { n += 1u; gl_Position = vec4(0); }", fragment);
    GLuint capturing = glCreateProgram(), hits[64];
    glTransformFeedbackVaryings(capturing, 1, (const char *[]){"seed"}, GL_INTERLEAVED_ATTRIBS);
    link_into(capturing, (GLuint[]){costly_shader(GL_VERTEX_SHADER, "capturing", 0), costly_shader(GL_FRAGMENT_SHADER, "capturing", 0), 0});
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, patterned_buffer(GL_SHADER_STORAGE_BUFFER));
    glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, patterned_buffer(GL_TRANSFORM_FEEDBACK_BUFFER));
    for (int frame = 0; frame < FRAMES; frame++) {
        glUseProgram(storing);
        glDrawArrays(GL_POINTS, 0, 1);
        print_buffer(GL_SHADER_STORAGE_BUFFER);
        glUseProgram(capturing);
        glBeginTransformFeedback(GL_TRIANGLES);
        draw();
        glEndTransformFeedback();
        print_buffer(GL_TRANSFORM_FEEDBACK_BUFFER);
        glUseProgram(0);
        glVertexPointer(2, GL_FLOAT, 0, (GLfloat[]){-1, -1, 1, -1, 0, 1});
        glEnableClientState(GL_VERTEX_ARRAY);
        glFeedbackBuffer(COUNT(hits), GL_2D, (GLfloat *)hits);
        glRenderMode(GL_FEEDBACK);
        draw();
        printf("feedback %d\n", glRenderMode(GL_RENDER));
        glDisableClientState(GL_VERTEX_ARRAY);
        end_frame();
    }
}

/* llvmpipe draws these through stages of its own, which ignore GL_RASTERIZER_DISCARD. */
static void points_and_lines(void) {
    open_blended(COMPAT);
    glVertexPointer(2, GL_FLOAT, 0, (GLfloat[]){-0.8, -0.8, 0.8, -0.6, 0, 0.8});
    glEnableClientState(GL_VERTEX_ARRAY);
    glPointSize(5), glLineWidth(5);
    for (int frame = 0; frame < FRAMES; frame++) {
        for (int smooth = 0; smooth < 2; smooth++) {
            GLenum effects[] = {GL_POINT_SMOOTH, GL_LINE_SMOOTH, GL_POLYGON_SMOOTH, GL_POLYGON_STIPPLE};
            for (int i = 0; i < COUNT(effects); i++)
                (smooth ? glEnable : glDisable)(effects[i]);
            glClear(GL_COLOR_BUFFER_BIT);
            glDrawArrays(GL_POINTS, 0, 3), glDrawArrays(GL_LINE_LOOP, 0, 3), draw();
            glPolygonMode(GL_FRONT_AND_BACK, GL_LINE), draw(), glPolygonMode(GL_FRONT_AND_BACK, GL_FILL);
            printf("pixels %08x\n", hash_pixels());
        }
        end_frame();
    }
}

/* Lists that are run while compiled, that hold queries, and that hold half of a glBegin/glEnd pair. */
static void awkward_lists(void) {
    open_blended(COMPAT);
    GLuint queries[2], samples;
    glGenQueries(2, queries);
    glNewList(2, GL_COMPILE), glBegin(GL_TRIANGLES), glVertex2f(-1, -1), glEndList();
    glNewList(3, GL_COMPILE), glVertex2f(0, 1), glEnd(), glEndList();
    glNewList(4, GL_COMPILE);
    glBeginQuery(GL_TIME_ELAPSED, queries[0]), glBeginQuery(GL_SAMPLES_PASSED, queries[1]);
    glRectf(0, 0, 1, 1);
    glEndQuery(GL_TIME_ELAPSED), glEndQuery(GL_SAMPLES_PASSED);
    glEndList();
    for (int frame = 0; frame < FRAMES; frame++) {
        glRectf(-1, 0, 0, 1);
        glNewList(1, GL_COMPILE_AND_EXECUTE);
        glRectf(-1, -1, 0, 0);
        printf("pixels %08x\n", hash_pixels());
        glEndList();
        glCallList(1);
        glCallList(2), glVertex2f(1, -1), glCallList(3);
        glCallList(4);
        glGetQueryObjectuiv(queries[1], GL_QUERY_RESULT, &samples);
        printf("%u samples\n", samples);
        glBegin(GL_POINTS), glClear(GL_COLOR_BUFFER_BIT), glFlush(), glUseProgram(0), glEnd();
        end_frame();
    }
}

int main(int count, char **arguments) {
    Scenario scenarios[] = {
        SCENARIO(pixels), SCENARIO(old_versions), SCENARIO(errors_and_messages), SCENARIO(own_queries),
        SCENARIO(ungenerated_query_names), SCENARIO(query_buffer), SCENARIO(side_effects), SCENARIO(awkward_lists),
        SCENARIO(points_and_lines),
    };
    return run_scenario(scenarios, COUNT(scenarios), arguments);
}
