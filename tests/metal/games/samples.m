// Games that make sampling hard.
#import "game.h"

static id NewSampleBuffer(void) {
    MTLCounterSampleBufferDescriptor *descriptor = [[MTLCounterSampleBufferDescriptor new] autorelease];
    descriptor.counterSet = [[device counterSets] lastObject], descriptor.storageMode = 0, descriptor.sampleCount = 4;
    return [device newCounterSampleBufferWithDescriptor:descriptor error:NULL];
}

GAME(holds_every_sample_buffer) {
    while (NewSampleBuffer()) continue;
    EACH_FRAME { Present(StandardFrame(nil)); }
}

// Fips must have left room for 24 more of the device's 32.
GAME(many_passes) {
    id tiny = [device newComputePipelineStateWithFunction:Named(@"tiny") error:NULL];
    EACH_FRAME {
        id buffer = [queue commandBuffer];
        for (int pass = 0; pass < 4096; pass++) ComputePass(buffer, tiny);
        for (int pass = 0; pass < 10; pass++) ComputePass(buffer, blur);
        Present(buffer);
    }
    for (int i = 0; i < 24; i++) Require(NewSampleBuffer() != nil, "the game can still make sample buffers");
}

// Prints the length of its own sky pass.
GAME(samples_its_own_pass) {
    id samples = NewSampleBuffer();
    EACH_FRAME {
        id buffer = [queue commandBuffer];
        MTLRenderPassDescriptor *pass = PassInto(Offscreen());
        SampleAttachment *attachment = SAMPLES(pass);
        attachment.sampleBuffer = samples, attachment.startOfVertexSampleIndex = 0, attachment.endOfFragmentSampleIndex = 1;
        id encoder = [buffer renderCommandEncoderWithDescriptor:pass];
        Draw(encoder, sky, 1);
        [encoder endEncoding];
        ComputePass(buffer, blur);
        Present(buffer);
        const uint64_t *times = [[samples resolveCounterRange:NSMakeRange(0, 2)] bytes];
        printf("%lu ns\n", times[1] - times[0]);
    }
}

// The second half of the frames has each fault in turn. By then the places for samples are in use for the second time,
// so one that is left unwritten holds a stale time.
GAME(bad_samples) {
    EACH_FRAME {
        id buffer = [queue commandBuffer];
        ComputePass(buffer, blur);
        [RenderPass(buffer, Offscreen(), sky, 1) spoil:frame < frames / 2 ? SOUND : 1 + frame % (FAULTS - 1)];
        Present(buffer);
    }
}

GAME(fails_every_other_frame) {
    EACH_FRAME {
        id buffer = [queue commandBuffer];
        ComputePass(buffer, blur);
        if (frame % 2) [buffer fail];
        Present(buffer);
    }
}

GAME(waits_for_an_event) {
    EACH_FRAME {
        id buffer = [queue commandBuffer];
        [buffer encodeWaitForEvent:nil value:1];
        ComputePass(buffer, blur);
        Present(buffer);
    }
}

GAME(one_pipeline_to_a_buffer) {
    EACH_FRAME {
        id first = [queue commandBuffer], second = [queue commandBuffer];
        ComputePass(first, blur);
        [first commit];
        RenderPass(second, Offscreen(), sky, 2);
        Present(second);
    }
}

// Its second pass has no draw, as one that resolves a target.
GAME(only_stores) {
    EACH_FRAME {
        id buffer = [queue commandBuffer];
        RenderPass(buffer, Offscreen(), sky, 1);
        MTLRenderPassDescriptor *pass = PassInto(Offscreen());
        [COLOR(pass) setResolveTexture:Offscreen()];
        [[buffer renderCommandEncoderWithDescriptor:pass] endEncoding];
        Present(buffer);
    }
}
