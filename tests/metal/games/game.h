// What the games share. Each game is a function, which main.m runs by its name.
#import "../double/metal.h"

#define GAME(name) void game_##name(int frames)
#define EACH_FRAME for (int frame = 0; frame < frames; frame++) @autoreleasepool
#define ONE ((MTLSize){1, 1, 1})

extern id device, queue, layer, library;
// By default a draw costs, on the vertex and fragment side: shadow 0.6 and 0.1 ms, sky 0.1 and 2 ms, hud 0.05 and 0.15 ms.
// A dispatch of blur costs 1 ms.
extern id shadow, sky, hud, blur;

// Makes the above on `device`, which main.m has set unless the game's name starts with "own_".
void SetUp(void);
id Named(NSString *name);
id Describe(NSString *label, id vertex, id fragment);
id PassInto(id texture);
id Offscreen(void);
void Draw(id encoder, id pipeline, int count);
// A whole encoder with one pipeline. It is returned ended.
id RenderPass(id buffer, id texture, id pipeline, int count);
id ComputePass(id buffer, id pipeline);
// Presents a new drawable, commits and waits.
void Present(id buffer);
// Shadows and blur in one buffer, then sky and hud, into `drawable`, in the one that is returned uncommitted.
id StandardFrame(id drawable);
