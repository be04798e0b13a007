/* A window, and a course that watches the X server's picture of it while the overlay is hidden, shown and moved.

   The game always draws the same frame, so what the screen shows with no panel is the truth for every other moment. */
#include <X11/Xlib.h>
#include <X11/Xutil.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { EDGE = 0x6e7687, BACKGROUND = 0x101218, MAX_WAIT_SECONDS = 60 };

static Display *display;
static Window window;
static int width = 320, height = 200;

/* The game's. */
static void draw_frame(void);
static void resized(void);

static void stop(const char *why) {
    fprintf(stderr, "screen: %s\n", why);
    exit(3);
}

static void open_window(void) {
    if (!(display = XOpenDisplay(NULL))) stop("no display");
    window = XCreateSimpleWindow(display, DefaultRootWindow(display), 0, 0, width, height, 0, 0, 0);
    XMapWindow(display, window);
    XSync(display, False);
}

struct shot {
    XImage *image;
    /* The panel's edges, from first to last. All are 0 if it is not there. */
    int left, top, right, bottom;
};

static unsigned long pixel(struct shot *shot, int x, int y) { return XGetPixel(shot->image, x, y) & 0xffffff; }

/* Draws until the panel is in the bottom right corner, or is gone, and the game's frame has reached every corner. */
static struct shot wait_for_panel(int is_wanted) {
    for (time_t start = time(NULL); time(NULL) - start < MAX_WAIT_SECONDS; usleep(5000)) {
        draw_frame();
        struct shot shot = {XGetImage(display, window, 0, 0, width, height, AllPlanes, ZPixmap)};
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++)
                if (pixel(&shot, x, y) == EDGE) {
                    if (!shot.right) shot.left = x, shot.top = y;
                    shot.right = x, shot.bottom = y;
                }
        int is_in_corner = shot.right >= width - 6 && shot.bottom >= height - 6;
        if (pixel(&shot, 0, 0) && pixel(&shot, width - 1, height - 1) && (is_wanted ? is_in_corner : !shot.right)) return shot;
        XDestroyImage(shot.image);
    }
    stop(is_wanted ? "the panel never came" : "the panel never went");
    abort();
}

/* Presses the letter with Ctrl and Alt, and says so if the window gets it. */
static void press(char letter) {
    char command[32];
    XEvent event;
    XSelectInput(display, window, KeyPressMask), XSetInputFocus(display, window, RevertToParent, CurrentTime), XSync(display, False);
    snprintf(command, sizeof command, "xdotool key ctrl+alt+%c", letter);
    if (system(command)) stop("xdotool failed");
    XSync(display, False);
    while (XCheckWindowEvent(display, window, KeyPressMask, &event))
        if (XLookupKeysym(&event.xkey, 0) == (KeySym)letter) printf("pressed %c\n", letter);
}

static void toggle_panel(int has_overlay) {
    if (getenv("USES_KEYS")) press('o');
    else if (has_overlay) kill(getppid(), SIGUSR2);
}

/* Prints the same with no fips as with HAS_OVERLAY set under it, and calls `inspect` at each size. */
static void run_course(void (*inspect)(void)) {
    int has_overlay = getenv("HAS_OVERLAY") != NULL;
    for (int round = 0; round < 2; round++) {
        struct shot shown = wait_for_panel(has_overlay);
        inspect();
        if (getenv("USES_KEYS") && round == 0) press('p');
        toggle_panel(has_overlay);
        struct shot hidden = wait_for_panel(0);
        uint32_t hash = 0;
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++) {
                int is_inside = has_overlay && x >= shown.left && x <= shown.right && y >= shown.top && y <= shown.bottom;
                if (!is_inside && pixel(&shown, x, y) != pixel(&hidden, x, y)) stop("a pixel outside the panel has changed");
                hash = 31 * hash + pixel(&hidden, x, y);
            }
        printf("screen %dx%d %08x\n", width, height, hash);
        if (has_overlay && (pixel(&shown, shown.left + 1, shown.top + 1) != BACKGROUND || shown.right - shown.left < 150)) stop("the panel looks wrong");
        toggle_panel(has_overlay);
        wait_for_panel(has_overlay);
        XResizeWindow(display, window, width += 90, height += 50);
        XSync(display, False);
        resized();
    }
}
