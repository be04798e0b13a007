in vec2 place;
out vec4 colour;
layout(std140) uniform Look { vec4 tint; };
uniform float phases[2];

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

vec4 never_called(vec4 v) {
    for (int i = 0; i < 99; i++)
        v = tan(v);
    return v;
}

void main() {
    vec4 seed = vec4(place, phases[0], phases[1]);
    colour = tint + 0.2 * ripple(seed) + 0.2 * foam(seed.wzyx);
#ifdef ICE
    colour += never_called(seed);
#endif
}
