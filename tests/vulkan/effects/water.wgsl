// As water.frag, with its functions on the same lines.

@group(0) @binding(0) var<storage, read> wind: array<f32>;


fn ripple(seed: vec4f) -> vec4f {
    var v = seed;
    for (var i = 0; i < 36; i++) { v = sin(v * 1.7 + v.yzwx); }
    return v;
}

fn foam(seed: vec4f) -> vec4f {
    var v = seed;
    for (var i = 0; i < 12; i++) { v = cos(v * 1.3 + v.wxyz); }
    return v;
}

@fragment
fn main(@location(0) place: vec2f) -> @location(0) vec4f {
    let seed = vec4f(place, wind[1], 0.9);
    return 0.5 + 0.2 * ripple(seed) + 0.2 * foam(seed.wzyx);
}
