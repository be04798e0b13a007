#define ROUNDS 40
