// As water.frag, with its functions on the same lines.

[[vk::binding(0)]] StructuredBuffer<float> wind;


float4 ripple(float4 v) {
    for (int i = 0; i < 36; i++)
        v = sin(v * 1.7 + v.yzwx);
    return v;
}

float4 foam(float4 v) {
    for (int i = 0; i < 12; i++)
        v = cos(v * 1.3 + v.wxyz);
    return v;
}

[shader("fragment")]
float4 main(float2 place : TEXCOORD0) : SV_Target {
    float4 seed = float4(place, wind[1], 0.9);
    return 0.5 + 0.2 * ripple(seed) + 0.2 * foam(seed.wzyx);
}
