#version 450
layout(constant_id = 0) const int STEPS = 0;
layout(location = 0) out vec4 tint;

/* The first triangle covers the target, unless there are steps to take. All others cover nothing. */
void main() {
    vec4 v = vec4(gl_VertexIndex, 0.1, 0.2, 0.3);
    for (int i = 0; i < STEPS; i++) v = sin(v.yzwx * 1.3) + v * 0.125;
    tint = v;
    vec2 corner = vec2(gl_VertexIndex == 1 ? 3.0 : -1.0, gl_VertexIndex == 2 ? 3.0 : -1.0);
    gl_Position = vec4(STEPS == 0 ? corner : v.xy * 1e-6, 0.0, 1.0);
}
