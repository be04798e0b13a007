// A stand-in for Metal, on a virtual GPU clock. It ends the program on any misuse that Metal would.
//
// METAL_DOUBLE lists its traits, parted by commas:
//   apple, amd, intel   where it samples and which counter sets it has; with none of them it has no counters
//   wrappers            devices, queues, buffers and encoders are wrapped, as under validation
//   lazy                nothing is scheduled until the game waits, and then buffers complete in reverse order
//   zeros               every counter sample reads zero
//   weeks               the host clock starts 30 days from zero
//   vsync               nextDrawable waits for 5 ms; in the model, the display runs at 60 Hz
//   hidden              nextDrawable gives nil
//   model               work takes time, as on a real queue: see model.m. The rest need it.
//   costly, free        each sampled encoder stalls its pipe; stamps take no time
//   slows               the GPU's clock slows when the load is light
//   drifts, restarts    the rate of the GPU's counter wanders; the counter starts again from zero every few seconds
#import <Foundation/Foundation.h>
#include <unistd.h>

typedef NSUInteger U;
typedef struct { U width, height, depth; } MTLSize;
typedef struct { U x, y, z; } MTLOrigin;
typedef struct { MTLOrigin origin; MTLSize size; } MTLRegion;
typedef void (^Handler)(id);
typedef void (^Made)(id, NSError *);
typedef void (^MadeReflecting)(id, id, NSError *);

// The virtual GPU's fixed costs, in nanoseconds. A function costs what its library's source says: see library.m.
enum {
    BUFFER_LEAD = 20000, // before a command buffer's first pass
    PASS_GAP = 10000,    // after each pass
    STAGE_GAP = 5000,    // between the vertex and the fragment stage, where those are sampled
    CLEAR_COST = 30000,  // of a pass with no draw
    OPERATION_COST = 50000,
    IDLE_AFTER_WAIT = 1000000,
};
enum { LOAD_CLEAR = 2, TYPE_UINT = 33, STATUS_COMPLETED = 4, STATUS_ERROR = 5 };
typedef enum { SOUND, ZERO, ERROR_VALUE, REVERSED, UNWRITTEN, FAR_AWAY, FAULTS } Fault;

BOOL Has(const char *trait);
void Require(BOOL holds, const char *rule);
// Runs a block on the driver's own thread, after those given earlier.
void Later(void (^work)(void));
id Wrap(id object);
uint64_t HostNow(void);
uint64_t Ticks(uint64_t host);

id MTLCreateSystemDefaultDevice(void);
id CGDirectDisplayCopyCurrentMetalDevice(uint32_t display);
NSArray *MTLCopyAllDevices(void);
NSArray *MTLCopyAllDevicesWithObserver(id *observer, void (^handler)(id, NSString *));
// Gives the observer a device that has just been plugged in.
void PlugInDevice(void);

// GCC's runtime does not add the variables behind properties.
#define FIELDS(...) { @public __VA_ARGS__ }

@interface Bytes : NSData FIELDS(void *start; U count;)
+ (id)of:(const void *)bytes length:(U)length;
@end

@interface Labelled : NSObject FIELDS(NSString *label;)
@property(copy) NSString *label;
@end

@interface MTLTextureDescriptor : NSObject FIELDS(U width, height, usage, storageMode;)
@property U usage, storageMode;
+ (id)texture2DDescriptorWithPixelFormat:(U)format width:(U)width height:(U)height mipmapped:(BOOL)mipmapped;
@end

@interface Texture : NSObject FIELDS(U width, height;)
@property U width, height;
@end

@interface Attachment : NSObject FIELDS(id texture, resolveTexture; U loadAction, storeAction, pixelFormat;)
@property(retain) id texture, resolveTexture;
@property U loadAction, storeAction, pixelFormat;
- (void)setBlendingEnabled:(BOOL)enabled;
- (void)setDestinationRGBBlendFactor:(U)factor;
@end

@interface SampleAttachment : NSObject FIELDS(id sampleBuffer; U index[4];)
@property(retain) id sampleBuffer;
- (void)setStartOfVertexSampleIndex:(U)i;
- (void)setEndOfFragmentSampleIndex:(U)i;
@end

// An array of attachments that has only its first.
@interface Slots : NSObject FIELDS(id first;)
- (id)objectAtIndexedSubscript:(U)index;
@end

@interface PassDescriptor : NSObject FIELDS(Slots *sampleBufferAttachments, *colorAttachments; id depthAttachment; U dispatchType;)
@property(readonly) Slots *sampleBufferAttachments, *colorAttachments;
@property(readonly) id depthAttachment;
@property U dispatchType;
@end
#define COLOR(pass) [[pass colorAttachments] objectAtIndexedSubscript:0]
#define SAMPLES(pass) [[pass sampleBufferAttachments] objectAtIndexedSubscript:0]
@interface MTLRenderPassDescriptor : PassDescriptor @end
@interface MTLComputePassDescriptor : PassDescriptor @end
@interface MTLBlitPassDescriptor : PassDescriptor @end
@interface MTLResourceStatePassDescriptor : PassDescriptor @end
@interface MTLAccelerationStructurePassDescriptor : PassDescriptor @end

@interface MTLRenderPipelineDescriptor : Labelled FIELDS(id vertexFunction, fragmentFunction, tileFunction, objectFunction, meshFunction, computeFunction; Slots *colorAttachments;)
@property(retain) id vertexFunction, fragmentFunction, tileFunction, objectFunction, meshFunction, computeFunction;
@property(readonly) Slots *colorAttachments;
@end

@interface MTLCompileOptions : NSObject FIELDS(NSDictionary *preprocessorMacros;)
@property(copy) NSDictionary *preprocessorMacros;
@end

@interface MTLFunctionConstantValues : NSObject FIELDS(uint32_t first;)
- (void)setConstantValue:(const void *)value type:(U)type atIndex:(U)index;
- (void)setConstantValues:(const void *)values type:(U)type withRange:(NSRange)range;
- (void)setConstantValue:(const void *)value type:(U)type withName:(NSString *)name;
@end

@interface MTLFunctionDescriptor : NSObject FIELDS(NSString *name; id constantValues;)
@property(copy) NSString *name;
@property(copy) id constantValues;
@end

@interface Function : NSObject FIELDS(NSString *name; U patchType; uint64_t cost; BOOL isPerVertex;)
@property(copy) NSString *name;
@property U patchType;
@end

@interface Library : NSObject FIELDS(NSString *source;)
- (id)newFunctionWithName:(NSString *)name;
- (id)newFunctionWithName:(NSString *)name constantValues:(id)values error:(NSError **)error;
- (void)newFunctionWithName:(NSString *)name constantValues:(id)values completionHandler:(Made)handler;
- (id)newFunctionWithDescriptor:(id)descriptor error:(NSError **)error;
- (void)newFunctionWithDescriptor:(id)descriptor completionHandler:(Made)handler;
@end

@interface Pipeline : Labelled FIELDS(uint64_t front, back; BOOL isPerVertex, isTessellated; double truth;)
- (id)newRenderPipelineStateWithAdditionalBinaryFunctions:(id)functions error:(NSError **)error;
- (id)newComputePipelineStateWithAdditionalBinaryFunctions:(id)functions error:(NSError **)error;
@end
@interface RenderPipeline : Pipeline @end
@interface ComputePipeline : Pipeline @end

// A counter set, or with no counters a counter.
@interface CounterSet : NSObject FIELDS(NSString *name; NSArray *counters; U width;)
@property(readonly) NSString *name;
@property(readonly) NSArray *counters;
@end

@interface MTLCounterSampleBufferDescriptor : NSObject FIELDS(id counterSet; U storageMode, sampleCount;)
@property(retain) id counterSet;
@property U storageMode, sampleCount;
@end

@interface SampleBuffer : NSObject FIELDS(U width, count; uint64_t *values; id *writers;)
- (NSData *)resolveCounterRange:(NSRange)range;
@end

@interface Device : NSObject FIELDS(NSString *name;)
@property(copy) NSString *name;
- (id)newCommandQueue;
- (id)newCommandQueueWithMaxCommandBufferCount:(U)count;
- (id)newCommandQueueWithDescriptor:(id)descriptor;
- (id)newMTL4CommandQueue;
- (id)newTextureWithDescriptor:(MTLTextureDescriptor *)descriptor;
- (NSArray *)counterSets;
- (BOOL)supportsCounterSampling:(U)point;
- (id)newCounterSampleBufferWithDescriptor:(id)descriptor error:(NSError **)error;
@end

#define PIPELINE_FACTORIES(X) X(RenderPipelineStateWithDescriptor) X(RenderPipelineStateWithTileDescriptor) \
    X(RenderPipelineStateWithMeshDescriptor) X(ComputePipelineStateWithFunction) X(ComputePipelineStateWithDescriptor)
#define DECLARE_FACTORY(name) \
    - (id)new##name:(id)from error:(NSError **)error; \
    - (id)new##name:(id)from options:(U)options reflection:(id *)reflection error:(NSError **)error; \
    - (void)new##name:(id)from completionHandler:(Made)handler; \
    - (void)new##name:(id)from options:(U)options completionHandler:(MadeReflecting)handler;

@interface Device (Shaders)
- (id)newLibraryWithSource:(NSString *)source options:(id)options error:(NSError **)error;
- (void)newLibraryWithSource:(NSString *)source options:(id)options completionHandler:(Made)handler;
- (id)newLibraryWithData:(NSData *)data error:(NSError **)error;
- (id)newLibraryWithFile:(NSString *)path error:(NSError **)error;
- (id)newDefaultLibrary;
PIPELINE_FACTORIES(DECLARE_FACTORY)
@end

@interface Queue : NSObject FIELDS(id device; uint64_t clock, cycles[6], statistics[8];)
@property(assign) id device;
- (id)commandBuffer;
- (id)commandBufferWithUnretainedReferences;
- (id)commandBufferWithDescriptor:(id)descriptor;
@end

// Work, or with a buffer a counter sample.
typedef struct { uint64_t front, back, vertices, threads; BOOL isTessellated; SampleBuffer *buffer; U index; } Command;

@interface Encoder : Labelled FIELDS(PassDescriptor *pass; NSMutableData *commands; NSMutableArray *children; Pipeline *pipeline; BOOL ended; Fault fault;)
- (void)endEncoding;
- (void)pushDebugGroup:(NSString *)name;
- (void)popDebugGroup;
- (U)dispatchType;
- (void)setRenderPipelineState:(id)state;
- (void)setComputePipelineState:(id)state;
- (id)renderCommandEncoder;
- (void)sampleCountersInBuffer:(id)buffer atSampleIndex:(U)index withBarrier:(BOOL)barrier;
// Not Metal's: makes this encoder's counter samples false.
- (void)spoil:(U)fault;
@end

// Each line of work.h has the kind of work, a signature, and what its arguments must be.
#define WORK(kind, signature, check) - (void)signature;
@interface Encoder (Work)
#include "work.h"
@end
#undef WORK
@interface RenderEncoder : Encoder @end
@interface ParallelEncoder : Encoder @end
@interface ComputeEncoder : Encoder @end
@interface BlitEncoder : Encoder @end
@interface ResourceStateEncoder : Encoder @end
@interface AccelerationEncoder : Encoder @end

// As in Metal, the class that games see inherits `commit`.
@interface BaseBuffer : Labelled FIELDS(Queue *queue; NSMutableArray *encoders, *scheduled, *completed; NSMutableData *writes; uint64_t start, end; U status, jobsLeft; BOOL fails, committed, done;)
- (void)commit;
- (void)addScheduledHandler:(Handler)handler;
- (void)addCompletedHandler:(Handler)handler;
- (void)waitUntilCompleted;
- (void)presentDrawable:(id)drawable;
- (void)presentDrawable:(id)drawable atTime:(double)time;
- (void)presentDrawable:(id)drawable afterMinimumDuration:(double)time;
- (void)encodeWaitForEvent:(id)event value:(uint64_t)value;
- (void)pushDebugGroup:(NSString *)name;
- (void)popDebugGroup;
- (U)status;
- (double)GPUStartTime;
- (double)GPUEndTime;
// Not Metal's: makes it end in an error.
- (void)fail;
@end

@interface CommandBuffer : BaseBuffer
- (id)renderCommandEncoderWithDescriptor:(id)pass;
- (id)parallelRenderCommandEncoderWithDescriptor:(id)pass;
- (id)computeCommandEncoder;
- (id)computeCommandEncoderWithDispatchType:(U)type;
- (id)computeCommandEncoderWithDescriptor:(id)pass;
- (id)blitCommandEncoder;
- (id)blitCommandEncoderWithDescriptor:(id)pass;
- (id)resourceStateCommandEncoder;
- (id)resourceStateCommandEncoderWithDescriptor:(id)pass;
- (id)accelerationStructureCommandEncoder;
- (id)accelerationStructureCommandEncoderWithDescriptor:(id)pass;
@end

// Puts a buffer on its queue's clock, and later makes its samples visible.
void Execute(BaseBuffer *buffer);
void WriteSamples(BaseBuffer *buffer);
void NoteIdleUntil(uint64_t host);
void NoteGpuIdle(uint64_t host);
void Sample(BaseBuffer *buffer, SampleBuffer *samples, U index, uint64_t time, Fault fault);
void Count(Queue *queue, const Command *work);
void Complete(BaseBuffer *buffer);
// Calls the blocks in `handlers`, or only drops them.
void RunHandlers(NSMutableArray *handlers, id argument, BOOL call);

// The model starts with a process's first queue, which the launcher never makes.
void StartModel(void);
BOOL IsModel(void);
uint64_t ModelNow(void);
// For how long anything has run on the cores. A pipeline's `truth` is its part of that.
uint64_t ModelBusy(void);
// The game works for this long.
void Spend(uint64_t nanos);
void ModelCommit(BaseBuffer *buffer);
void ModelWait(BaseBuffer *buffer);
void ModelTakeDrawable(id texture);
void ModelPresent(void);

@interface CommitFeedback : NSObject FIELDS(double start, end; BOOL failed;) @end

@interface MTL4CommitOptions : NSObject FIELDS(NSMutableArray *handlers;)
- (void)addFeedbackHandler:(Handler)handler;
@end

@interface Queue4 : NSObject FIELDS(Queue *inner;)
// In Metal, this is the device's.
- (id)newCommandBuffer;
- (void)commit:(id *)buffers count:(U)count;
- (void)commit:(id *)buffers count:(U)count options:(id)options;
- (void)signalDrawable:(id)drawable;
@end

@interface CAMetalDrawable : NSObject FIELDS(id layer, texture; U drawableID; BOOL presented;)
@property(retain) id layer, texture;
@property U drawableID;
- (void)present;
- (void)presentAtTime:(double)time;
- (void)presentAfterMinimumDuration:(double)time;
@end

typedef struct CGSize { double width, height; } CGSize;
@interface CAMetalLayer : NSObject FIELDS(id device, textures[3]; U drawables, presents;)
@property(assign) id device;
- (id)preferredDevice;
- (id)nextDrawable;
// Not public: how a display link gets its drawables.
- (id)takeDrawable;
@end

@interface CAMetalDisplayLinkUpdate : NSObject FIELDS(id drawable;)
@property(assign) id drawable;
@end

struct CGLContext;
int CGLCreateContext(void *format, struct CGLContext *share, struct CGLContext **made);
int CGLSetCurrentContext(struct CGLContext *context);
int CGLFlushDrawable(struct CGLContext *context);
int CGLUnlockContext(struct CGLContext *context);
void CGLRetainContext(struct CGLContext *context);
void CGLReleaseContext(struct CGLContext *context);
int CGLDestroyContext(struct CGLContext *context);
