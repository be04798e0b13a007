// Libraries, functions and pipelines.
//
// A function costs the nanoseconds that follow "NAME=" in its library's source, for each call. One with no such line
// costs by its number of vertices. Either cost is multiplied by the function's first constant, if it has one.
#import "metal.h"

@implementation MTLFunctionConstantValues
- (void)setConstantValue:(const void *)value type:(U)type atIndex:(U)index { first = *(const uint32_t *)value; }
- (void)setConstantValues:(const void *)values type:(U)type withRange:(NSRange)range { first = *(const uint32_t *)values; }
- (void)setConstantValue:(const void *)value type:(U)type withName:(NSString *)name { first = *(const uint32_t *)value; }
- (id)copyWithZone:(NSZone *)zone {
    MTLFunctionConstantValues *copy = [[self class] new];
    copy->first = first;
    return copy;
}
@end

@implementation Function
@synthesize name, patchType;
- (void)dealloc { [name release]; [super dealloc]; }
@end

// Hands over an object that was made with `new`.
static void Deliver(id object, Made handler) {
    void *held = object;
    Later(^{ handler(held, nil); [(id)held release]; });
}

@implementation Library
+ (id)newWith:(NSString *)text { Library *library = [self new]; library->source = [text copy]; return library; }
- (id)newFunctionWithName:(NSString *)name { return [self newFunctionWithName:name constantValues:nil error:NULL]; }
- (id)newFunctionWithName:(NSString *)name constantValues:(MTLFunctionConstantValues *)values error:(NSError **)error {
    if (!strstr([source UTF8String], [name UTF8String])) return nil;
    Function *function = [Function new];
    const char *line = strstr([source UTF8String], [[name stringByAppendingString:@"="] UTF8String]);
    function.name = name;
    function.patchType = [name hasPrefix:@"patch"];
    function->isPerVertex = !line;
    function->cost = (line ? atol(strchr(line, '=') + 1) : 1) * (values ? values->first : 1);
    return function;
}
- (void)newFunctionWithName:(NSString *)name constantValues:(id)values completionHandler:(Made)handler {
    Deliver([self newFunctionWithName:name constantValues:values error:NULL], handler);
}
- (id)newFunctionWithDescriptor:(MTLFunctionDescriptor *)descriptor error:(NSError **)error {
    return [self newFunctionWithName:descriptor.name constantValues:descriptor.constantValues error:error];
}
- (void)newFunctionWithDescriptor:(id)descriptor completionHandler:(Made)handler {
    Deliver([self newFunctionWithDescriptor:descriptor error:NULL], handler);
}
- (void)dealloc { [source release]; [super dealloc]; }
@end

@implementation Pipeline
- (id)derive {
    Pipeline *derived = [[self class] new];
    derived->front = front, derived->back = back;
    return derived;
}
- (id)newRenderPipelineStateWithAdditionalBinaryFunctions:(id)functions error:(NSError **)error { return [self derive]; }
- (id)newComputePipelineStateWithAdditionalBinaryFunctions:(id)functions error:(NSError **)error { return [self derive]; }
@end
@implementation RenderPipeline @end
@implementation ComputePipeline @end

static id NewPipeline(id from, NSError **error) {
    MTLRenderPipelineDescriptor *given = [from isKindOfClass:[Function class]] ? nil : from;
    Function *kernel = given ? given.computeFunction : from;
    Function *front = given.vertexFunction ?: given.meshFunction;
    Function *back = kernel ?: given.fragmentFunction ?: given.tileFunction;
    if (!front && !back) {
        if (error) *error = [NSError errorWithDomain:@"MTLLibraryErrorDomain" code:3 userInfo:nil];
        return nil;
    }
    Pipeline *pipeline = [kernel ? [ComputePipeline class] : [RenderPipeline class] new];
    pipeline.label = given.label;
    pipeline->front = front ? front->cost : 0, pipeline->back = back ? back->cost : 0;
    pipeline->isPerVertex = (front ?: back)->isPerVertex;
    pipeline->isTessellated = front.patchType != 0;
    return pipeline;
}

#define DEFINE_FACTORY(name) \
    - (id)new##name:(id)from error:(NSError **)error { return [self new##name:from options:0 reflection:NULL error:error]; } \
    - (id)new##name:(id)from options:(U)options reflection:(id *)reflection error:(NSError **)error { return NewPipeline(from, error); } \
    - (void)new##name:(id)from completionHandler:(Made)handler { Deliver(NewPipeline(from, NULL), handler); } \
    - (void)new##name:(id)from options:(U)options completionHandler:(MadeReflecting)handler { \
        Deliver(NewPipeline(from, NULL), ^(id state, NSError *error) { handler(state, @"reflection", error); }); \
    }

@implementation Device (Shaders)
- (id)newLibraryWithSource:(NSString *)source options:(id)options error:(NSError **)error { return [Library newWith:source]; }
- (void)newLibraryWithSource:(NSString *)source options:(id)options completionHandler:(Made)handler {
    Deliver([Library newWith:source], handler);
}
- (id)newLibraryWithData:(NSData *)data error:(NSError **)error { return [Library newWith:[NSString stringWithUTF8String:[data bytes]]]; }
- (id)newLibraryWithFile:(NSString *)path error:(NSError **)error { return [Library newWith:@"main0=100000"]; }
- (id)newDefaultLibrary { return [Library newWith:@"main0=100000"]; }
PIPELINE_FACTORIES(DEFINE_FACTORY)
@end
