// Far more samples than so smooth a shadow needs.
#define SAMPLES 96
in vec2 place;
out vec4 colour;

void main() {
    float light = 0.0;
    for (int i = 0; i < SAMPLES; i++) {
        float angle = 6.2832 * float(i) / float(SAMPLES);
        light += smoothstep(0.0, 0.9, length(place + 0.2 * vec2(cos(angle), sin(angle)) - 0.5));
    }
    colour = vec4(vec3(light / float(SAMPLES)), 1.0);
}
