// Every way to make a pipeline, and pipelines that differ only in ways that their names do not show.
#import "game.h"
#include <semaphore.h>

static sem_t arrived;
static id made;
static Made const keep = ^(id object, NSError *error) { made = [object retain]; sem_post(&arrived); };
static MadeReflecting const keepReflecting = ^(id object, id reflection, NSError *error) {
    Require([reflection isEqual:@"reflection"], "the reflection arrives");
    keep(object, error);
};
#define AWAIT(call) (call, sem_wait(&arrived), made)

static void Show(NSArray *pipelines, int frames) {
    EACH_FRAME {
        id buffer = [queue commandBuffer];
        for (id pipeline in pipelines)
            [pipeline isKindOfClass:[ComputePipeline class]] ? ComputePass(buffer, pipeline) : RenderPass(buffer, Offscreen(), pipeline, 1);
        Present(buffer);
    }
}

// The Nth call gives a function called wayN, which costs N tenths of a millisecond.
static id Next(void) {
    static int count;
    NSString *name = [NSString stringWithFormat:@"way%d", ++count];
    return [[device newLibraryWithSource:[NSString stringWithFormat:@"%@=%d00000", name, count] options:nil error:NULL] newFunctionWithName:name];
}

static id With(NSString *stage) {
    id descriptor = Describe(nil, nil, nil);
    [descriptor setValue:Next() forKey:[stage stringByAppendingString:@"Function"]];
    return descriptor;
}

#define WITH_OPTIONS(name, from) \
    [all addObject:[device new##name:from options:1 reflection:NULL error:NULL]]; \
    [all addObject:AWAIT([device new##name:from options:1 completionHandler:keepReflecting])];
#define PLAIN(name, from) \
    [all addObject:[device new##name:from error:NULL]]; \
    [all addObject:AWAIT([device new##name:from completionHandler:keep])];

GAME(every_factory) {
    NSMutableArray *all = [NSMutableArray array];
    PLAIN(RenderPipelineStateWithDescriptor, With(@"vertex"))
    WITH_OPTIONS(RenderPipelineStateWithDescriptor, With(@"vertex"))
    WITH_OPTIONS(RenderPipelineStateWithTileDescriptor, With(@"tile"))
    WITH_OPTIONS(RenderPipelineStateWithMeshDescriptor, With(@"mesh"))
    PLAIN(ComputePipelineStateWithFunction, Next())
    WITH_OPTIONS(ComputePipelineStateWithFunction, Next())
    WITH_OPTIONS(ComputePipelineStateWithDescriptor, With(@"compute"))
    [all addObject:[[device newRenderPipelineStateWithDescriptor:With(@"vertex") error:NULL] newRenderPipelineStateWithAdditionalBinaryFunctions:nil error:NULL]];
    [all addObject:[[device newComputePipelineStateWithFunction:Next() error:NULL] newComputePipelineStateWithAdditionalBinaryFunctions:nil error:NULL]];
    Pipeline *unseen = [ComputePipeline new];
    unseen.label = @"way17", unseen->back = 1700000;
    [all addObject:unseen];
    NSError *error = nil;
    Require(![device newRenderPipelineStateWithDescriptor:Describe(nil, nil, nil) error:&error] && error, "the game gets its error");
    Require(!AWAIT([device newRenderPipelineStateWithDescriptor:Describe(nil, nil, nil) completionHandler:keep]), "and its nil");
    Show(all, frames);
}

// Eleven shaders, all called main0, and a twelfth pipeline that repeats the first.
GAME(same_names) {
    NSMutableArray *functions = [NSMutableArray array], *all = [NSMutableArray array];
    MTLCompileOptions *options = [MTLCompileOptions new];
    options.preprocessorMacros = [NSDictionary dictionaryWithObject:@"1" forKey:@"FOG"];
    id first = [device newLibraryWithSource:@"main0=100000" options:nil error:NULL];
    id libraries[] = {
        first,
        AWAIT([device newLibraryWithSource:@"main0=200000" options:nil completionHandler:keep]),
        [device newLibraryWithSource:@"main0=100000" options:options error:NULL],
        [device newLibraryWithData:[Bytes of:"main0=300000" length:13] error:NULL],
        [device newLibraryWithData:[Bytes of:"main0=400000" length:13] error:NULL],
        [device newLibraryWithFile:[NSString stringWithFormat:@"/%d/game.metallib", getpid()] error:NULL],
        [device newDefaultLibrary],
        [device newLibraryWithSource:@"main0=100000" options:nil error:NULL],
    };
    for (U i = 0; i < sizeof libraries / sizeof *libraries; i++) [functions addObject:[libraries[i] newFunctionWithName:@"main0"]];
    MTLFunctionDescriptor *descriptor = [MTLFunctionDescriptor new];
    id values = [MTLFunctionConstantValues new];
    descriptor.name = @"main0";
    [values setConstantValue:&(uint32_t){5} type:TYPE_UINT atIndex:0];
    [functions addObject:[first newFunctionWithName:@"main0" constantValues:values error:NULL]];
    [values setConstantValues:(uint32_t[]){6, 1} type:TYPE_UINT withRange:NSMakeRange(0, 2)];
    [functions addObject:AWAIT([first newFunctionWithName:@"main0" constantValues:values completionHandler:keep])];
    [values setConstantValue:&(uint32_t){7} type:TYPE_UINT withName:@"rounds"];
    descriptor.constantValues = values;
    [functions addObject:[first newFunctionWithDescriptor:descriptor error:NULL]];
    [values setConstantValue:&(uint32_t){8} type:TYPE_UINT withName:@"rounds"];
    descriptor.constantValues = values;
    [functions addObject:AWAIT([first newFunctionWithDescriptor:descriptor completionHandler:keep])];
    for (id function in functions) [all addObject:[device newComputePipelineStateWithFunction:function error:NULL]];
    Show(all, frames);
}

// Two pipelines take turns at one address.
GAME(reuses_addresses) {
    EACH_FRAME {
        id pipeline = [device newComputePipelineStateWithFunction:Named(frame % 2 ? @"tiny" : @"blur") error:NULL];
        id buffer = [queue commandBuffer];
        ComputePass(buffer, pipeline);
        Present(buffer);
        [pipeline release];
    }
}
