#version 450
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 colour;
layout(binding = 0) readonly buffer Air { float wind[]; };

vec4 ripple(vec4 v) {
    for (int i = 0; i < 36; i++)
        v = sin(v * 1.7 + v.yzwx);
    return v;
}

vec4 foam(vec4 v) {
    for (int i = 0; i < 12; i++)
        v = cos(v * 1.3 + v.wxyz);
    return v;
}

void main() {
    vec4 seed = vec4(place, wind[1], 0.9);
    colour = 0.5 + 0.2 * ripple(seed) + 0.2 * foam(seed.wzyx);
}
