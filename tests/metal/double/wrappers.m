// Validation wrappers: for each class, another with the same methods, which passes every call on.
#import "metal.h"
#include <objc/message.h>

@interface Wrapper : NSObject FIELDS(id inner;) @end
@implementation Wrapper
- (void)dealloc { [inner release]; [super dealloc]; }
@end

// More words than any method takes, so one function passes on every signature's registers and stack.
#define WORDS(X) X(a) X(b) X(c) X(d) X(e) X(f) X(g) X(h) X(i) X(j) X(k) X(l) X(m) X(n) X(o) X(p) X(q) X(r) X(s) X(t)
#define PARAMETER(name) , U name
#define ARGUMENT(name) , name

static id Forward(Wrapper *self, SEL selector, double real WORDS(PARAMETER)) {
    id (*method)(id, SEL, double WORDS(PARAMETER)) = (void *)objc_msg_lookup(self->inner, selector);
    id result = method(self->inner, selector, real WORDS(ARGUMENT));
    const char *name = sel_getName(selector);
    if (strstr(name, "newCommandQueue")) return [Wrap([result autorelease]) retain];
    return strstr(name, "commandBuffer") || strstr(name, "CommandEncoder") || !strcmp(name, "device") ? Wrap(result) : result;
}

static double ForwardTime(Wrapper *self, SEL selector) {
    return ((double (*)(id, SEL))objc_msg_lookup(self->inner, selector))(self->inner, selector);
}

static Class WrapperClass(Class wrapped) {
    char name[64];
    snprintf(name, sizeof name, "MTLDebug%s", class_getName(wrapped));
    Class class = objc_lookUpClass(name);
    if (class) return class;
    class = objc_allocateClassPair([Wrapper class], name, 0);
    objc_registerClassPair(class);
    for (; wrapped != [NSObject class]; wrapped = class_getSuperclass(wrapped)) {
        unsigned count;
        Method *methods = class_copyMethodList(wrapped, &count);
        for (unsigned i = 0; i < count; i++) {
            SEL selector = method_getName(methods[i]);
            const char *types = method_getTypeEncoding(methods[i]);
            if (!class_respondsToSelector([Wrapper class], selector))
                class_addMethod(class, selector, types[0] == 'd' ? (IMP)ForwardTime : (IMP)Forward, types);
        }
        free(methods);
    }
    return class;
}

id Wrap(id object) {
    if (!Has("wrappers")) return object;
    static Wrapper *device;
    BOOL isDevice = [object isKindOfClass:[Device class]];
    if (isDevice && device) return device;
    Wrapper *wrapper;
    @synchronized([Wrapper class]) { wrapper = [WrapperClass([object class]) new]; }
    wrapper->inner = [object retain];
    return isDevice ? device = wrapper : [wrapper autorelease];
}
