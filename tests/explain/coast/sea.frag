in vec2 place;
out vec4 colour;
#include "waves.glsl"

void main() {
    vec4 deep = vec4(0.1, 0.2, 0.5, 1.0);
    colour = deep + 0.2 * waves(vec4(place, 0.3, 0.9));
}
