// It rains in one frame of 300.
layout(std140) uniform Weather { float time; float rain; } weather;
in vec2 place;
out vec4 colour;

float ripples(vec2 at) {
    float height = 0.0;
    for (int i = 80; i > 0; i--)
        height += sin(40.0 * length(at - 0.01 * float(i)) + height) / float(i);
    return height;
}

void main() {
    colour = vec4(place, weather.time, 1.0);
    colour.r += weather.rain * ripples(place);
}
