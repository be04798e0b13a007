#include "rounds.h"

vec4 waves(vec4 v) {
    for (int i = 0; i < ROUNDS; i++)
        v = sin(v * 1.7 + v.yzwx);
    return v;
}
