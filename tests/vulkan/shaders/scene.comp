#version 450
layout(local_size_x = 64) in;
layout(constant_id = 1) const int WAVES = 0;
layout(binding = 0) buffer Particles { vec4 particles[]; };

void main() {
    vec4 v = vec4(gl_GlobalInvocationID.x, 0.1, 0.2, 0.3);
    for (int i = 0; i < WAVES; i++) v = sin(v.yzwx * 1.3) + v * 0.125;
    particles[gl_GlobalInvocationID.x] = v;
}
