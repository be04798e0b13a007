#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Air { float wind[]; };

float gust(float v) {
    for (int i = 0; i < 100; i++)
        v = sin(v * 1.7 + 0.3);
    return v;
}

void main() {
    uint at = gl_GlobalInvocationID.x;
    wind[at] += 0.01 * gust(wind[at] + float(at));
}
