// Games that name their work, or put several pipelines in one encoder.
#import "game.h"

static id Open(id buffer, NSString *label) {
    id encoder = [buffer renderCommandEncoderWithDescriptor:PassInto(Offscreen())];
    [encoder setLabel:label];
    return encoder;
}

GAME(shares_an_encoder) {
    EACH_FRAME {
        id buffer = [queue commandBuffer], encoder = Open(buffer, @"main");
        Draw(encoder, hud, 2), Draw(encoder, sky, 1), Draw(encoder, hud, 1);
        [encoder endEncoding];
        Present(buffer);
    }
}

GAME(scopes) {
    EACH_FRAME {
        id buffer = [queue commandBuffer];
        [buffer popDebugGroup];
        [buffer pushDebugGroup:@"world"];
        id encoder = Open(buffer, @"shadows");
        Draw(encoder, shadow, 2);
        [encoder popDebugGroup];
        [encoder endEncoding];
        encoder = Open(buffer, @"main");
        [encoder pushDebugGroup:@"outdoors"];
        [encoder pushDebugGroup:@"=sky()"];
        Draw(encoder, sky, 1);
        [encoder endEncoding];
        ComputePass(buffer, blur);
        [buffer popDebugGroup];
        RenderPass(buffer, [[layer nextDrawable] texture], hud, 3);
        for (int depth = 0; depth < 100; depth++) [buffer pushDebugGroup:@"never popped"];
        Present(buffer);
    }
}

GAME(parallel) {
    EACH_FRAME {
        id buffer = [queue commandBuffer], parent = [buffer parallelRenderCommandEncoderWithDescriptor:PassInto(Offscreen())];
        [parent setLabel:@"parallel"];
        id first = [parent renderCommandEncoder], second = [parent renderCommandEncoder];
        Draw(second, shadow, 2), Draw(first, shadow, 1), Draw(second, shadow, 1);
        [second endEncoding], [first endEncoding], [parent endEncoding];
        Present(buffer);
    }
}
