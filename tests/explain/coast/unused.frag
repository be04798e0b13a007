out vec4 tone;

void main() {
    tone = vec4(gl_FragCoord.xy / 256.0, 0.0, 1.0);
}
