#version 450
layout(location = 0) out vec2 place;

void main() {
    place = vec2(gl_VertexIndex % 3 & 1, gl_VertexIndex % 3 >> 1);
    vec2 v = vec2(gl_VertexIndex / 3);
    for (int i = 0; i < 120; i++)
        v = sin(v * 1.7 + v.yx);
    gl_Position = vec4(v + 1e-4 * place, 0.0, 1.0);
}
