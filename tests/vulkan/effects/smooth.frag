#version 450
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 colour;
layout(binding = 2) uniform sampler2D current;
layout(binding = 3) uniform sampler2D depth;
layout(binding = 4) uniform sampler2D history;

vec4 around(vec2 at) {
    vec4 sum = vec4(0);
    for (int i = 0; i < 9; i++)
        sum += texture(current, at + vec2(i % 3 - 1, i / 3 - 1) / 64.0);
    return sum / 9.0;
}

// Alpha never fades, so a frame that was drawn wrong shows in all later ones.
void main() {
    vec4 now = 0.5 * (texture(current, place) + around(place)), before = texture(history, place);
    colour = vec4(mix(before.rgb, now.rgb, 0.1), before.a + now.r + texture(depth, place).r);
}
