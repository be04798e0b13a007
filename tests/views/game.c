/* Small games whose limits, hitches and names are known. */
#include "common.h"

/* Drivers keep compiled shaders on disk, so this one is new in every run. Returns the milliseconds that it took. */
static double compile_a_long_shader(void) {
    static char source[1 << 18];
    char *end = source + sprintf(source, "#version 330\nin vec4 seed; out vec4 colour;\nvoid main() { vec4 v = seed + %f;\n", now_ms());
    for (int line = 0; line < 1500; line++)
        end += sprintf(end, "v = sin(v * %d.5 + v.yzwx);\n", line);
    strcpy(end, "colour = v; }\n");
    double start = now_ms();
    link_into(glCreateProgram(), (GLuint[]){costly_shader(GL_VERTEX_SHADER, "late", 0), compile_shader(GL_FRAGMENT_SHADER, source), 0});
    return now_ms() - start;
}

/* Frame 30 compiles, frame 50 sleeps, and in frame 70 one program draws 60 times. */
static void hitches(void) {
    open_screen(128, CORE);
    GLuint sky = costly_program("sky", 0, 2), water = costly_program("water", 0, 24), bloom = costly_program("bloom", 0, 8);
    for (int frame = 0; frame < 90; frame++) {
        if (frame == 30)
            printf("%f\n", compile_a_long_shader());
        if (frame == 50)
            usleep(300000);
        push("scene");
        draw_with(sky);
        push("sea");
        for (int i = 0; i < (frame == 70 ? 60 : 1); i++)
            draw_with(water);
        glPopDebugGroup();
        glPopDebugGroup();
        push("post");
        draw_with(bloom);
        draw();
        glPopDebugGroup();
        swap();
    }
}

static void heavy(void) {
    open_screen(256, CORE);
    draw_frames(costly_program("heavy", 0, 100), 20);
}

static void sleepy(void) {
    open_screen(16, CORE);
    GLuint light = named_program("light");
    for (int frame = 0; frame < 20; frame++) {
        usleep(frame % 2 ? 40000 : 50000);
        draw_frames(light, 1);
    }
}

/* Every name and source holds $TEXT. $STEPS sets the cost, so that two runs can differ. */
static void hostile(void) {
    open_screen(64, CORE);
    char source[1024], *text = getenv("TEXT");
    snprintf(source, sizeof source, "#version 330\nin vec4 seed; out vec4 colour; /* %s */\n"
             "void main() { colour = seed; for (int i = 0; i < %s; i++) colour = sin(colour.yzwx); }\n", text, getenv("STEPS"));
    GLuint program = link_into(glCreateProgram(), (GLuint[]){costly_shader(GL_VERTEX_SHADER, "v", 0), compile_shader(GL_FRAGMENT_SHADER, source), 0});
    glObjectLabel(GL_PROGRAM, program, -1, text);
    for (int frame = 0; frame < 60; frame++) {
        push(text);
        glUseProgram(program);
        for (int i = 0; i < (frame == 40 ? 60 : 1); i++)
            draw();
        glPopDebugGroup();
        swap();
        usleep(getenv("SLOWLY") ? 50000 : 0);
    }
}

/* Prints 100 numbered lines, and draws until it is ended or there is a file named "crash". */
static void chatty(void) {
    open_screen(128, CORE);
    GLuint water = costly_program("water", 0, 100), ants = named_program("ants");
    for (int frame = 0; frame < 20000; frame++) {
        if (frame < 100)
            fprintf(frame % 2 ? stderr : stdout, "game line %d.\n", frame);
        if (access("crash", F_OK) == 0)
            abort();
        push("scene");
        push("sea");
        draw_with(water);
        glPopDebugGroup();
        draw_with(ants);
        draw();
        glPopDebugGroup();
        swap();
        usleep(10000);
    }
}

static GLuint variant(const char *name, const char *define, int steps) {
    char source[8192], *end = source + sprintf(source, "#version 330\n#define SHADER_NAME %s\n#define %s\n#ifdef NEVER\n#define UNUSED_FOG\n#endif\n"
        "in vec4 seed; out vec4 colour;\nvec4 ripple(vec4 v) { for (int i = 0; i < %d; i++) v = sin(v * 1.7 + v.yzwx); return v; }\n"
        "void main() {\n  colour = ripple(seed);\n#ifdef USE_WIND\n  colour.x += 0.1;\n#endif\n", name, define, steps);
    for (int line = 0; line < 60; line++)
        end += sprintf(end, "  colour *= 0.99; // a line with a comment so long that no phone is wide enough to show all of it\n");
    strcpy(end, "}\n");
    return link_into(glCreateProgram(), (GLuint[]){costly_shader(GL_VERTEX_SHADER, name, 0), compile_shader(GL_FRAGMENT_SHADER, source), 0});
}

/* A menu until frame 200, a forest until 600, and a cave until 900. Each level loads for 0.4 s in its first frame. The
   forest sleeps in 25 frames, and in its frame 333 for far longer. Frame 470 draws the trees 30 times.
   "sky" runs in two scopes, and the upload in none. */
static void levels(void) {
    static char bytes[1 << 22];
    open_screen(64, CORE);
    GLuint menu = costly_program("menu", 0, 30), sky = costly_program("sky", 0, 6), rock = costly_program("rock", 0, 60), props[12], buffer;
    GLuint trees = variant("trees_with_a_name_that_is_far_too_long_for_the_terminal_to_show_whole", "USE_WIND 1", atoi(getenv("STEPS") ?: "90"));
    GLuint glows[] = {variant("glow_gaussian_across", "TAPS 5", 8), variant("glow_first_pass", "TAPS 1", 4)};
    for (int i = 0; i < COUNT(props); i++) {
        char name[32];
        sprintf(name, "prop_%d", i);
        props[i] = named_program(name);
    }
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    for (int frame = 0; frame < 900; frame++) {
        int is_forest = frame >= 200 && frame < 600;
        if (frame == 200 || frame == 600 || frame == 333 || (is_forest && frame % 15 == 10 && frame > 220))
            usleep(frame == 200 || frame == 600 ? 400000 : frame == 333 ? 200000 : 20000);
        glBufferData(GL_ARRAY_BUFFER, sizeof bytes, bytes, GL_STREAM_DRAW);
        if (frame < 200) {
            push("interface");
            draw_with(menu);
            glEnable(GL_RASTERIZER_DISCARD);
            for (int i = 0; i < (frame == 0 ? COUNT(props) : 0); i++)
                draw_with(props[i]);
            glDisable(GL_RASTERIZER_DISCARD);
        } else {
            push("world");
            draw_with(sky);
            push(is_forest ? "forest" : "cave");
            for (int i = 0; i < (frame == 470 ? 30 : 1); i++)
                draw_with(is_forest ? trees : rock);
            glPopDebugGroup();
            glPopDebugGroup();
            push("post");
            draw_with(sky);
            for (int i = 0; i < (is_forest ? COUNT(glows) : 0); i++)
                draw_with(glows[i]);
        }
        glPopDebugGroup();
        glFinish();
        swap();
    }
}

static void ten_thousand_programs(void) {
    static GLuint programs[10000];
    open_screen(4, CORE);
    for (int i = 0; i < COUNT(programs); i++) {
        char name[32];
        sprintf(name, "material_%d", i);
        programs[i] = named_program(name);
    }
    for (int frame = 0; frame < atoi(getenv("FRAMES") ?: "16"); frame++) {
        for (int i = 0; i < COUNT(programs); i++)
            draw_with(programs[i]);
        swap();
    }
}

static void many_frames(void) {
    open_screen(4, CORE);
    draw_frames(named_program("tiny"), 1 << 30);
}

int main(int count, char **arguments) {
    Scenario all[] = {SCENARIO(hitches), SCENARIO(heavy), SCENARIO(sleepy), SCENARIO(hostile), SCENARIO(chatty),
                      SCENARIO(levels), SCENARIO(ten_thousand_programs), SCENARIO(many_frames)};
    return run_scenario(all, COUNT(all), arguments);
}
