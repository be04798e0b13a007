// Games that use Metal 4's queues.
#import "game.h"

// Each frame has two commits. The second has options that the game keeps, with a handler in every other frame.
GAME(metal_4) {
    Queue4 *modern = [device newMTL4CommandQueue];
    MTL4CommitOptions *options = [MTL4CommitOptions new];
    static int heard;
    EACH_FRAME {
        id drawable = [layer nextDrawable], buffers[3];
        for (int i = 0; i < 3; i++) buffers[i] = [[modern newCommandBuffer] autorelease];
        RenderPass(buffers[0], Offscreen(), shadow, 2);
        ComputePass(buffers[1], blur);
        RenderPass(buffers[2], [drawable texture], sky, 1);
        [modern commit:buffers count:2];
        if (frame % 2) [options addFeedbackHandler:^(id feedback) { heard++; }];
        if (getenv("FAILS") && frame % 2) [buffers[2] fail];
        [modern commit:buffers + 2 count:1 options:options];
        [modern signalDrawable:drawable];
        for (int i = 0; i < 3; i++) [buffers[i] waitUntilCompleted];
        // It is presented after the next frame's work has been committed.
        static id late;
        [[late autorelease] present];
        late = [drawable retain];
    }
    printf("%d handlers ran\n", heard);
}

GAME(metal_3_and_4) {
    Queue4 *modern = [device newMTL4CommandQueue];
    EACH_FRAME {
        id buffer = [[modern newCommandBuffer] autorelease];
        ComputePass(buffer, blur);
        [modern commit:&buffer count:1];
        [buffer waitUntilCompleted];
        Present(StandardFrame(nil));
    }
}
