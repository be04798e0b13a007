// Both pictures are worked out, and `quality` picks one.
uniform int quality;
uniform float gain;
in vec2 place;
out vec4 colour;

void main() {
    vec2 fine = place;
    for (int i = 60; i > 0; i--)
        fine = cos(fine.yx * 1.3 + place);
    colour = vec4(quality == 1 ? fine : place, 0.5 * gain, 1.0);
#if VARIANT
    colour.b = 0.0;
#endif
}
