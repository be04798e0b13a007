#version 450
layout(constant_id = 1) const int WAVES = 0;
layout(location = 0) in vec4 tint;
layout(location = 0) out vec4 colour;

vec4 ripple(vec4 v) {
    return sin(v.yzwx * 1.3 + 0.4) + v * 0.125;
}

void main() {
    vec4 v = tint + gl_FragCoord.xyxy * 0.01;
    for (int i = 0; i < WAVES; i++) v = ripple(v);
    colour = vec4(fract(v.xyz), 0.5);
}
