in vec2 place;
out vec4 colour;
#include "waves.glsl"

void main() {
    vec4 shallow = vec4(0.3, 0.5, 0.4, 1.0);
    colour = shallow + 0.1 * waves(place.xyxy);
}
