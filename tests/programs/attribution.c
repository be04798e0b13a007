/* Scenarios whose calls must each be charged to the right row. */
#include "common.h"
#include <pthread.h>

static GLuint buffer_with(GLenum target, const void *data, size_t size) {
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(target, buffer);
    glBufferData(target, size, data, GL_STATIC_DRAW);
    return buffer;
}

static GLuint compute_program(void) {
    const char *source = "#version 430\n#define SHADER_NAME compute\nlayout(local_size_x = 8) in;\n"
                         "layout(binding = 0) buffer Out { uint total; };\nvoid main() { atomicAdd(total, 1u); }";
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer_with(GL_SHADER_STORAGE_BUFFER, (GLuint[]){0}, 4));
    return link_into(glCreateProgram(), (GLuint[]){compile_shader(GL_COMPUTE_SHADER, source), 0});
}

/* Prints each call's name as it makes it. */
#define CALL(name, ...) (puts(#name), EXT(name)(__VA_ARGS__))

static void entry_points(void) {
    open_screen(16, COMPAT);
    GLuint program = glCreateProgram(), feedback, compute = compute_program();
    glTransformFeedbackVaryings(program, 1, (const char *[]){"seed"}, GL_INTERLEAVED_ATTRIBS);
    link_into(program, (GLuint[]){costly_shader(GL_VERTEX_SHADER, "drawn", 0), costly_shader(GL_FRAGMENT_SHADER, "drawn", 0), 0});
    buffer_with(GL_ELEMENT_ARRAY_BUFFER, (GLuint[]){0, 1, 2}, 12);
    GLuint commands = buffer_with(GL_DRAW_INDIRECT_BUFFER, (GLuint[]){3, 1, 0, 0, 0, 1, 1, 1}, 32);
    glBindBuffer(GL_PARAMETER_BUFFER, commands);
    glBindBuffer(GL_DISPATCH_INDIRECT_BUFFER, commands);
    glGenTransformFeedbacks(1, &feedback);
    glBindTransformFeedback(GL_TRANSFORM_FEEDBACK, feedback);
    glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, buffer_with(GL_TRANSFORM_FEEDBACK_BUFFER, NULL, 256));
    const GLenum T = GL_TRIANGLES, U = GL_UNSIGNED_INT;
    const GLint zero[] = {0}, three[] = {3};
    const void *const start[] = {NULL};
    glUseProgram(program);
    swap();
    glBeginTransformFeedback(T);
    CALL(glDrawArrays, T, 0, 3);
    glEndTransformFeedback();
    CALL(glDrawArraysEXT, T, 0, 3);
    CALL(glDrawArraysInstanced, T, 0, 3, 2);
    CALL(glDrawArraysInstancedARB, T, 0, 3, 2);
    CALL(glDrawArraysInstancedBaseInstance, T, 0, 3, 2, 1);
    CALL(glDrawArraysIndirect, T, NULL);
    CALL(glDrawElements, T, 3, U, NULL);
    CALL(glDrawElementsBaseVertex, T, 3, U, NULL, 1);
    CALL(glDrawElementsInstanced, T, 3, U, NULL, 2);
    CALL(glDrawElementsInstancedEXT, T, 3, U, NULL, 2);
    CALL(glDrawElementsInstancedBaseVertex, T, 3, U, NULL, 2, 1);
    CALL(glDrawElementsInstancedBaseInstance, T, 3, U, NULL, 2, 1);
    CALL(glDrawElementsInstancedBaseVertexBaseInstance, T, 3, U, NULL, 2, 1, 1);
    CALL(glDrawElementsIndirect, T, U, NULL);
    CALL(glDrawRangeElements, T, 0, 2, 3, U, NULL);
    CALL(glDrawRangeElementsBaseVertex, T, 0, 2, 3, U, NULL, 1);
    CALL(glMultiDrawArrays, T, zero, three, 1);
    CALL(glMultiDrawElements, T, three, U, start, 1);
    CALL(glMultiDrawElementsBaseVertex, T, three, U, start, 1, zero);
    CALL(glMultiDrawArraysIndirect, T, NULL, 1, 0);
    CALL(glMultiDrawElementsIndirect, T, U, NULL, 1, 0);
    CALL(glMultiDrawArraysIndirectCountARB, T, NULL, 4, 1, 0);
    CALL(glMultiDrawElementsIndirectCountARB, T, U, NULL, 4, 1, 0);
    CALL(glMultiModeDrawArraysIBM, &T, zero, three, 1, 0);
    CALL(glDrawTransformFeedback, T, feedback);
    CALL(glDrawTransformFeedbackInstanced, T, feedback, 2);
    CALL(glDrawTransformFeedbackStream, T, feedback, 0);
    CALL(glDrawTransformFeedbackStreamInstanced, T, feedback, 0, 2);
    CALL(glRectf, 0, 0, 1, 1);
    CALL(glBegin, GL_POINTS);
    glVertex2f(0, 0);
    glEnd();
    glUseProgram(compute);
    CALL(glDispatchCompute, 1, 1, 1);
    CALL(glDispatchComputeIndirect, 20);
    swap();
    CHECK(glGetError() == GL_NO_ERROR);
}

/* One call of each class. */
static void operations(void) {
    static GLubyte pixels[16 * 16 * 4];
    GLuint texture, framebuffer;
    open_screen(16, COMPAT);
    glClear(GL_COLOR_BUFFER_BIT);
    buffer_with(GL_ARRAY_BUFFER, pixels, 64);
    glCopyBufferSubData(GL_ARRAY_BUFFER, GL_ARRAY_BUFFER, 0, 32, 16);
    glClearBufferData(GL_ARRAY_BUFFER, GL_R8, GL_RED, GL_UNSIGNED_BYTE, NULL);
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 16, 16, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    glCopyTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 0, 0, 8, 8);
    glClearTexImage(texture, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    glGenerateMipmap(GL_TEXTURE_2D);
    glReadPixels(0, 0, 8, 8, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    glDrawPixels(8, 8, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    glCopyPixels(0, 0, 8, 8, GL_COLOR);
    glBitmap(8, 8, 0, 0, 0, 0, pixels);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    glBlitFramebuffer(0, 0, 8, 8, 0, 0, 8, 8, GL_COLOR_BUFFER_BIT, GL_NEAREST);
    CHECK(glGetError() == GL_NO_ERROR);
    glAccum(GL_LOAD, 1);
    swap();
}

/* Each frame: 3 draws with "kept", 1 with "other", 1 with the fixed function. */
static void refused_binds(void) {
    open_screen(16, COMPAT);
    GLuint kept = glCreateProgram(), other = named_program("other"), unlinked = glCreateProgram();
    glTransformFeedbackVaryings(kept, 1, (const char *[]){"seed"}, GL_INTERLEAVED_ATTRIBS);
    link_into(kept, (GLuint[]){costly_shader(GL_VERTEX_SHADER, "kept", 0), costly_shader(GL_FRAGMENT_SHADER, "kept", 0), 0});
    glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, buffer_with(GL_TRANSFORM_FEEDBACK_BUFFER, NULL, 256));
    for (int frame = 0; frame < 10; frame++) {
        draw_with(other);
        glUseProgram(kept);
        draw_with(unlinked);
        draw_with(12345);
        glBeginTransformFeedback(GL_TRIANGLES);
        draw_with(other);
        glEndTransformFeedback();
        draw_with(0);
        swap();
    }
}

/* One name is "first" for 2 draws, then "second" for 6: through a failed link, and after being deleted. */
static void relinking(void) {
    open_screen(16, CORE);
    GLuint program = named_program("first");
    draw_frames(program, 2);
    link_into(program, (GLuint[]){costly_shader(GL_VERTEX_SHADER, "second", 0), costly_shader(GL_FRAGMENT_SHADER, "second", 0), 0});
    for (int step = 0; step < 6; step++) {
        if (step == 2) {
            glAttachShader(program, compile_shader(GL_VERTEX_SHADER, "#version 330\nvoid no_main() {}"));
            glLinkProgram(program);
        }
        if (step == 4)
            glDeleteProgram(program);
        draw();
        swap();
    }
    /* Another name for the same shaders. */
    draw_frames(named_program("first"), 1);
}

/* Each frame: 1 draw with "red", 2 with "blue" and 1 with "whole", which overrides the pipeline. */
static void pipelines(void) {
    open_screen(16, CORE);
    const char *vertex = "#version 410\nout gl_PerVertex { vec4 gl_Position; };\nvoid main() { gl_Position = vec4(0); }";
    const char *red = "#version 410\n#define SHADER_NAME red\nout vec4 c;\nvoid main() { c = vec4(1, 0, 0, 1); }";
    const char *blue = "#version 410\n#define SHADER_NAME blue\nout vec4 c;\nvoid main() { c = vec4(0, 0, 1, 1); }";
    GLuint pipeline, whole = named_program("whole");
    GLuint fragments[] = {glCreateShaderProgramv(GL_FRAGMENT_SHADER, 1, &red), glCreateShaderProgramv(GL_FRAGMENT_SHADER, 1, &blue)};
    glGenProgramPipelines(1, &pipeline);
    glUseProgramStages(pipeline, GL_VERTEX_SHADER_BIT, glCreateShaderProgramv(GL_VERTEX_SHADER, 1, &vertex));
    glBindProgramPipeline(pipeline);
    for (int frame = 0; frame < 10; frame++) {
        glUseProgramStages(pipeline, GL_FRAGMENT_SHADER_BIT, fragments[0]);
        draw_with(0);
        glUseProgramStages(pipeline, GL_FRAGMENT_SHADER_BIT, fragments[1]);
        draw();
        draw_with(whole);
        draw_with(0);
        swap();
    }
    CHECK(glGetError() == GL_NO_ERROR);
}

/* Each frame: 1 draw with an ARB shader object, 2 and 1 with two assembly programs, and 1 with the fixed function. */
static void old_shaders(void) {
    open_screen(16, COMPAT);
    const char *source = "#define SHADER_NAME object\nvoid main() { gl_FragColor = vec4(1.0); }";
    const char *texts[] = {"!!ARBfp1.0\nMOV result.color, 1.0;\nEND", "!!ARBfp1.0\nMOV result.color, 0.5;\nEND"};
    GLhandleARB shader = glCreateShaderObjectARB(GL_FRAGMENT_SHADER_ARB), object = glCreateProgramObjectARB();
    glShaderSourceARB(shader, 1, &source, NULL);
    glCompileShaderARB(shader);
    glAttachObjectARB(object, shader);
    glLinkProgramARB(object);
    for (int i = 0; i < 2; i++) {
        glBindProgramARB(GL_FRAGMENT_PROGRAM_ARB, i + 1);
        glProgramStringARB(GL_FRAGMENT_PROGRAM_ARB, GL_PROGRAM_FORMAT_ASCII_ARB, strlen(texts[i]), texts[i]);
    }
    for (int frame = 0; frame < 10; frame++) {
        glUseProgramObjectARB(object);
        draw();
        glUseProgramObjectARB(0);
        glPushAttrib(GL_ENABLE_BIT);
        glEnable(GL_FRAGMENT_PROGRAM_ARB);
        for (int i = 0; i < 3; i++) {
            glBindProgramARB(GL_FRAGMENT_PROGRAM_ARB, 1 + i % 2);
            draw();
        }
        glPopAttrib();
        draw();
        swap();
    }
    CHECK(glGetError() == GL_NO_ERROR);
}

static size_t read_file(const char *path, void *bytes, size_t most) {
    FILE *file = fopen(path, "rb");
    size_t length = file ? fread(bytes, 1, most, file) : 0;
    if (file)
        fclose(file);
    return length;
}

/* Two specialisations of vert.spv and frag.spv, drawn once and twice. */
static void spirv(void) {
    static uint32_t words[4096];
    open_screen(16, CORE);
    for (GLuint value = 1; value <= 2; value++) {
        GLuint shaders[] = {glCreateShader(GL_VERTEX_SHADER), glCreateShader(GL_FRAGMENT_SHADER), 0}, index = 0;
        for (int i = 0; i < 2; i++) {
            size_t length = read_file(i ? "frag.spv" : "vert.spv", words, sizeof words);
            glShaderBinary(1, &shaders[i], GL_SHADER_BINARY_FORMAT_SPIR_V, words, length);
            EXT(glSpecializeShaderARB)(shaders[i], "main", i, &index, &value);
        }
        draw_frames(link_into(glCreateProgram(), shaders), value);
    }
    CHECK(glGetError() == GL_NO_ERROR);
}

/* Loads program.bin, which it first builds and saves if there is none. */
static void binary(void) {
    static struct { GLenum format; char bytes[1 << 16]; } saved;
    open_screen(16, CORE);
    GLint length = (GLint)read_file("program.bin", &saved, sizeof saved) - 4, linked;
    if (length < 0) {
        GLuint built = link_program("#version 330\n#define SHADER_NAME cached\nuniform vec4 sunDirection;\nvoid main() { gl_Position = sunDirection; }",
                                    "#version 330\nvoid main() {}");
        glGetProgramBinary(built, sizeof saved.bytes, &length, &saved.format, saved.bytes);
        FILE *file = fopen("program.bin", "wb");
        CHECK(length > 0 && fwrite(&saved, 4 + length, 1, file) && fclose(file) == 0);
    }
    GLuint program = glCreateProgram();
    glProgramBinary(program, saved.format, saved.bytes, length);
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    CHECK(linked);
    draw_frames(program, 3);
}

/* Each frame calls: twice a list that binds "listed"; once a list that binds two programs, and leaves "last" for 1
   draw; and, inside glBegin, a list of vertices. */
static void display_lists(void) {
    open_screen(16, COMPAT);
    GLuint listed = named_program("listed"), last = named_program("last"), lists = glGenLists(4);
    for (int i = 0; i < 4; i++) {
        glNewList(lists + i, GL_COMPILE);
        if (i == 0)
            glUseProgram(listed), glRectf(0, 0, 1, 1);
        if (i == 1)
            glCallList(lists);
        if (i == 2)
            glCallList(lists), glUseProgram(last), glRectf(0, 0, 1, 1);
        if (i == 3)
            glVertex2f(0, 0);
        glEndList();
    }
    glListBase(lists);
    for (int frame = 0; frame < 50; frame++) {
        glUseProgram(0);
        glBegin(GL_POINTS);
        glCallList(lists + 3);
        glEnd();
        glCallList(lists);
        glCallLists(1, GL_UNSIGNED_BYTE, (GLubyte[]){1});
        glCallList(lists + 2);
        draw();
        swap();
    }
    CHECK(glGetError() == GL_NO_ERROR);
}

static void labels(void) {
    open_screen(16, CORE);
    GLuint programs[] = {costly_program("unused", 0, 1), costly_program("unused", 0, 2), costly_program("unused", 0, 3)};
    char long_label[250];
    memset(long_label, 'x', sizeof long_label);
    glObjectLabel(GL_PROGRAM, programs[0], -1, "=cmd|'/c calc'!A1,\"b\"\n\033[31m");
    glObjectLabel(GL_PROGRAM, programs[1], sizeof long_label, long_label);
    draw_with(programs[2]);
    glObjectLabel(GL_PROGRAM, programs[2], 4, "late label");
    for (int i = 0; i < 3; i++)
        draw_frames(programs[i], 1);
}

/* 4 dispatches of 16 invocations, and no swap. */
static void compute_only(void) {
    open_screen(16, CORE);
    glUseProgram(compute_program());
    for (int i = 0; i < 4; i++)
        glDispatchCompute(2, 1, 1);
}

/* Two unshared contexts take turns, with one program name meaning "a" (1 draw a frame) and "b" (2). */
static void two_contexts(void) {
    Screen a = open_screen(16, CORE);
    GLuint name = named_program("a");
    Screen b = open_screen(16, ES3);
    CHECK(named_program("b") == name);
    /* As long as a slow compile. */
    usleep(60000);
    for (int frame = 0; frame < 10; frame++) {
        use_screen(a);
        draw_frames(name, 1);
        use_screen(b);
        draw_with(name);
        draw_frames(name, 1);
    }
}

static void *present_on_thread(void *name) {
    open_screen(16, CORE);
    draw_frames(named_program(name), 50);
    CHECK(glGetError() == GL_NO_ERROR);
    return NULL;
}

static void threads(void) {
    pthread_t threads[4];
    char *names[] = {"t0", "t1", "t2", "t3"};
    open_display();
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, present_on_thread, names[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

/* In each of 40 frames, a shared context that never presents draws once with a program that the other linked. */
static void helper_context(void) {
    Screen window = open_screen(16, CORE);
    GLuint shown = named_program("shown"), offscreen = named_program("offscreen");
    Screen helper = open_shared_screen(16, CORE, window.context);
    for (int frame = 0; frame < 40; frame++) {
        use_screen(helper);
        draw_with(offscreen);
        use_screen(window);
        draw_frames(shown, 1);
    }
}

/* 5 contexts, one after another, each with 3 frames. */
static void recreated_contexts(void) {
    for (int round = 0; round < 5; round++) {
        open_screen(16, CORE);
        GLuint program = named_program("again");
        glClear(GL_COLOR_BUFFER_BIT);
        glFinish();
        draw_frames(program, 3);
        if (round % 2)
            CHECK(eglDestroyContext(screen.display, screen.context));
        CHECK(eglMakeCurrent(screen.display, NULL, NULL, NULL));
        CHECK(round % 2 ? eglTerminate(screen.display) : eglDestroyContext(screen.display, screen.context));
        /* With no context, these do nothing. */
        glClear(GL_COLOR_BUFFER_BIT);
        eglSwapBuffers(screen.display, screen.surface);
    }
}

/* world/{opaque, water}, then a depth pass and the window with no markers. */
static void scopes(void) {
    open_screen(64, CORE);
    GLuint opaque = costly_program("opaque", 0, 8), water = costly_program("water", 0, 32), plain = named_program("plain"), target, depth;
    glGenRenderbuffers(1, &depth);
    glBindRenderbuffer(GL_RENDERBUFFER, depth);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_DEPTH_COMPONENT16, 128, 32);
    glGenFramebuffers(1, &target);
    glBindFramebuffer(GL_FRAMEBUFFER, target);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_RENDERBUFFER, depth);
    for (int frame = 0; frame < 20; frame++) {
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
        push("world");
        push("opaque"), draw_with(opaque), glPopDebugGroup();
        push("water"), draw_with(water), draw(), glPopDebugGroup();
        glPopDebugGroup();
        draw_with(plain);
        glBindFramebuffer(GL_FRAMEBUFFER, target);
        draw();
        swap();
    }
    CHECK(glGetError() == GL_NO_ERROR);
}

/* A name that changes every frame; then a pop too many; then a pop too few. */
static void careless_scopes(void) {
    open_screen(16, CORE);
    GLuint program = named_program("drawn");
    for (int frame = 0; frame < 6000; frame++) {
        char name[32];
        snprintf(name, sizeof name, "frame %d", frame);
        push(frame < 5900 ? name : "leak");
        draw_with(program);
        for (int pops = frame < 5800 ? 1 : frame < 5900 ? 2 : 0; pops > 0; pops--)
            glPopDebugGroup();
        swap();
    }
}

int main(int count, char **arguments) {
    Scenario scenarios[] = {
        SCENARIO(entry_points), SCENARIO(operations), SCENARIO(refused_binds), SCENARIO(relinking), SCENARIO(pipelines),
        SCENARIO(old_shaders), SCENARIO(spirv), SCENARIO(binary), SCENARIO(display_lists), SCENARIO(labels),
        SCENARIO(compute_only), SCENARIO(two_contexts), SCENARIO(threads), SCENARIO(helper_context),
        SCENARIO(recreated_contexts), SCENARIO(scopes), SCENARIO(careless_scopes),
    };
    return run_scenario(scenarios, COUNT(scenarios), arguments);
}
