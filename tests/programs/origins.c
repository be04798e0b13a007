/* Programs whose text is not all in what the game hands to glShaderSource. */
#include "common.h"

/* Two programs that differ only in the text that they include. */
static void includes(void) {
    const char *source = "#version 330\n#extension GL_ARB_shading_language_include : require\n#include \"look.glsl\"\n"
                         "out vec4 colour;\nvoid main() { colour = look(); }\n";
    const char *looks[] = {"#include \"/lib/shared.glsl\"\nvec4 look() { return vec4(RIPPLE); }", "vec4 look() { return vec4(0.75); }"};
    GLuint programs[2];
    open_screen(32, CORE);
    EXT(glNamedStringARB)(GL_SHADER_INCLUDE_ARB, -1, "/lib/shared.glsl", -1, "#define RIPPLE 0.25\n");
    for (int i = 0; i < 2; i++) {
        GLuint fragment = glCreateShader(GL_FRAGMENT_SHADER);
        glShaderSource(fragment, 1, &source, NULL);
        EXT(glNamedStringARB)(GL_SHADER_INCLUDE_ARB, -1, "/fx/look.glsl", -1, looks[i]);
        EXT(glCompileShaderIncludeARB)(fragment, 1, (const char *[]){"/fx"}, NULL);
        GLuint vertex = compile_shader(GL_VERTEX_SHADER, "#version 330\nvoid main() { gl_Position = vec4(0); }");
        programs[i] = link_into(glCreateProgram(), (GLuint[]){vertex, fragment, 0});
    }
    draw_frames(programs[0], 3);
    draw_frames(programs[1], 5);
    CHECK(glGetError() == GL_NO_ERROR);
}

/* Loads its program from the file that BINARY names, or else builds it and saves it there. */
static void caches(void) {
    static struct { GLenum format; char bytes[1 << 20]; } binary;
    FILE *file = fopen(getenv("BINARY"), "r");
    GLuint program;
    GLint length;
    open_screen(64, CORE);
    if (file) {
        program = glCreateProgram();
        length = fread(&binary, 1, sizeof binary, file) - sizeof binary.format;
        glProgramBinary(program, binary.format, binary.bytes, length);
    } else {
        program = costly_program("water", 0, 20);
        glGetProgramBinary(program, sizeof binary.bytes, &length, &binary.format, binary.bytes);
        CHECK(length > 0 && fwrite(&binary, sizeof binary.format + length, 1, file = fopen(getenv("BINARY"), "w")));
    }
    fclose(file);
    draw_frames(program, 30);
    CHECK(glGetError() == GL_NO_ERROR);
}

int main(int count, char **arguments) {
    const Scenario scenarios[] = {SCENARIO(includes), SCENARIO(caches)};
    return run_scenario(scenarios, COUNT(scenarios), arguments);
}
