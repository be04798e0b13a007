/* Starts its arguments, as the static stub of an AppImage does. With -DLIBRARY, it is a library whose constructor clears
   the environment. */
#include <stdlib.h>
#include <unistd.h>

#ifdef LIBRARY
__attribute__((constructor)) static void start(void) {
    unsetenv("LD_PRELOAD");
    clearenv();
}
#else
int main(int count, char **arguments) {
    execv(arguments[1], arguments + 1);
    return 127;
}
#endif
