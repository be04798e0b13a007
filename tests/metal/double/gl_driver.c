// Stands in for the library that turns OpenGL into Metal, which is known by its name on the stack.
void Within(void (^work)(void)) { work(); }
