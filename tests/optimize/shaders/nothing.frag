// Fixes fit it, but each saves next to nothing or draws another picture.
uniform float gain;
in vec2 place;
out vec4 colour;

void main() {
    vec2 point = place;
    for (int i = 0; i < 70; i++)
        point = sin(2.2 * point.yx + place);
    if (point.x > 2.0)
        discard;
    colour = vec4(gain * abs(point), 0.0, 1.0);
}
