// What Apple's Objective-C runtime has and GCC's lacks, and the double's own plumbing.
#define object_getClass inline_object_getClass
#import "metal.h"
#undef object_getClass
#include <pthread.h>

Class object_getClass(id object) { return inline_object_getClass(object); }
id objc_retain(id object) { return [object retain]; }
void objc_release(id object) { [object release]; }
id objc_autorelease(id object) { return [object autorelease]; }
id objc_retainAutoreleasedReturnValue(id object) { return [object retain]; }
void *objc_autoreleasePoolPush(void) { return [NSAutoreleasePool new]; }
void objc_autoreleasePoolPop(void *pool) { [(id)pool release]; }

BOOL Has(const char *trait) { return strstr(getenv("METAL_DOUBLE") ?: "", trait) != NULL; }

void Require(BOOL holds, const char *rule) {
    if (!holds) {
        fprintf(stderr, "Metal double: failed assertion: %s\n", rule);
        abort();
    }
}

typedef struct Job { void (^work)(void); struct Job *next; } Job;
static Job *first, **last = &first;
static pthread_mutex_t jobs = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t added = PTHREAD_COND_INITIALIZER;

static void *RunJobs(void *unused) {
    GSRegisterCurrentThread();
    for (;;) {
        pthread_mutex_lock(&jobs);
        while (!first) pthread_cond_wait(&added, &jobs);
        Job *job = first;
        if (!(first = job->next)) last = &first;
        pthread_mutex_unlock(&jobs);
        @autoreleasepool { job->work(); }
        Block_release(job->work);
        free(job);
    }
}

static void StartThread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, RunJobs, NULL);
}

void Later(void (^work)(void)) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, StartThread);
    Job *job = calloc(1, sizeof *job);
    job->work = Block_copy(work);
    pthread_mutex_lock(&jobs);
    *last = job;
    last = &job->next;
    pthread_cond_signal(&added);
    pthread_mutex_unlock(&jobs);
}

// GNUstep's own NSData has a method type that objc2 cannot parse.
@implementation Bytes
+ (id)of:(const void *)bytes length:(U)length {
    Bytes *data = NSAllocateObject(self, 0, NULL);
    data->start = memcpy(malloc(length), bytes, data->count = length);
    return [data autorelease];
}
- (const void *)bytes { return start; }
- (U)length { return count; }
- (void)dealloc { free(start); [super dealloc]; }
@end

@implementation Labelled
@synthesize label;
- (void)dealloc { [label release]; [super dealloc]; }
@end
