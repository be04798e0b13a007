/* The double's settings, and its script of draws. */
#include "double.h"
#include <unistd.h>

static char *draws[MAX_DRAWS];

const char *setting(const char *name) {
    return getenv(name) ? getenv(name) : "";
}

bool quirk(const char *word) {
    return strstr(setting("DOUBLE_QUIRKS"), word);
}

void fault(const char *what) {
    fprintf(stderr, "double: %s, in frame %d\n", what, frame);
    _exit(97);
}

void load_script(void) {
    FILE *file = fopen(setting("DOUBLE_DRAWS"), "r");
    size_t size;
    for (int i = 0; file && i < MAX_DRAWS && getline(&draws[i], &size, file) > 0;)
        i++;
    if (file)
        fclose(file);
}

uint64_t draw_nanos(int draw) {
    if (draw >= MAX_DRAWS || !draws[draw])
        fault("a draw is not in the script");
    return atoll(draws[draw]);
}

double draw_value(int draw, const char *counter) {
    char key[256];
    int length = snprintf(key, sizeof key, "\t%s=", counter);
    const char *found = strstr(draws[draw], key);
    if (found)
        return atof(found + length);
    return strcmp(counter, "GPU Time Elapsed") == 0 ? draw_nanos(draw) : 1e9 * length + 7e9 * draw;
}
