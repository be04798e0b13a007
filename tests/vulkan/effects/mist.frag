#version 450
layout(push_constant) uniform Placing { float size, depth; };
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 colour;

void main() {
    vec2 mist = place;
    for (int i = 60; i > 0; i--)
        mist = cos(mist.yx * 1.3 + place);
    colour = vec4(mix(place, mist, bvec2(size < 1.0)), depth, 1.0);
}
