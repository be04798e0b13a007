#version 450
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 colour;
layout(binding = 1) uniform sampler2D noise;

void main() {
    colour = vec4(0);
    for (int i = 1; i <= 12; i++)
        colour += 0.08 * texture(noise, place * float(37 * i));
}
