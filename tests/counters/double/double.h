/* A stand-in for libEGL.so.1 and its driver. It draws nothing: a draw's cost and counter values come from a script.
   It raises the GL errors that the real drivers raise, and ends the process where they would block or corrupt memory.

   The environment sets it up:
     DOUBLE_RENDERER
     DOUBLE_CATALOGUE  the counters; its header says which extension offers them
     DOUBLE_DRAWS      a line for each draw: nanoseconds, then NAME=VALUE for each counter, parted by tabs. A draw
                       names its line by its first vertex, and a dispatch by its width less one. A percentage is
                       scripted as cycles.
     DOUBLE_DEVICES    the renderers of its EGL devices, parted by semicolons
     DOUBLE_REFUSES    a counter with which no monitor begins
     DOUBLE_QUIRKS     words that change its behaviour; see the calls of quirk()

   Its GPU is either clock.c, which is exact and never behind, or queue.c, a model of a real one. */
#pragma once
#define _GNU_SOURCE
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glext.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(hidden)
enum { MAX_DRAWS = 64 };

/* Presents so far. */
extern int frame;
/* Rises with each glFinish, after which all earlier work is ready. */
extern int finishes;
/* Whether draws make no fragments, and whether they keep all their vertex work even so. */
extern bool is_discarding, is_scissored_out;
/* After a reset, as KHR_robustness has it: calls do nothing and give 0, but every query is ready. */
extern bool is_lost;

bool quirk(const char *word);
const char *setting(const char *name);
void raise_error(GLenum error);
_Noreturn void fault(const char *what);

void load_script(void);
uint64_t draw_nanos(int draw);
/* Nonsense for a counter that the script does not name, so that reading the wrong one shows. */
double draw_value(int draw, const char *counter);

void load_catalogue(void);
extern bool has_amd, has_intel;
void monitor_draw(int draw);
void report_monitors(void);

void start_clock(void);
void time_draw(int draw, int vertices);
void time_dispatch(int draw);
void time_monitor(void);
void submit(void);
void present(void);
void wait_for_gpu(void);
void report_clock(void);
#pragma GCC visibility pop
