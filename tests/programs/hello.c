/* For builds that cannot be measured: static, setuid and 32-bit. */
#include <stdio.h>

int main(void) {
    puts("hello");
    return 3;
}
