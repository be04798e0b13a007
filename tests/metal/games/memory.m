// A game that leaks a texture of 16 KiB in each frame.
#import "game.h"

GAME(leaks) {
    EACH_FRAME {
        [device newTextureWithDescriptor:[MTLTextureDescriptor texture2DDescriptorWithPixelFormat:70 width:64 height:64 mipmapped:NO]];
        id buffer = [queue commandBuffer];
        RenderPass(buffer, Offscreen(), sky, 1);
        Present(buffer);
    }
}
