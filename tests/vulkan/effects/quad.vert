#version 450
layout(push_constant) uniform Placing { float size, depth; };
layout(location = 0) out vec2 place;

void main() {
    place = vec2(0x32 >> gl_VertexIndex & 1, 0x2c >> gl_VertexIndex & 1);
    gl_Position = vec4(2.0 * size * place - 1.0, depth, 1.0);
}
