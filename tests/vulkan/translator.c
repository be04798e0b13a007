/* Records, submits, caches and presents as DXVK and vkd3d-proton do. Each behaviour names the file and the function of
 * theirs that it stands for, as of August 2026. It prints a hash of its pixels.
 *
 *   translator dxvk|vkd3d [frames=N] [dispatches=N] [waves=N] [SWITCH]...
 *
 * Both: libraries (as DXVK links its pipelines, src/dxvk/dxvk_graphics.cpp); window,
 *   with vsync and limit=FPS; flood=N (that many large modules come first); tomorrow (loads a command that is
 *   newer than fips); gamescope (the instance has that compositor's name).
 * dxvk: markers, fence (each present has one).
 * vkd3d: keep, again=FRAME, suspend=TIMES, generated (with set, the GPU picks pipelines), and identifiers or binaries, which are cached
 *   in the file that CACHE names. anew (each allocator is destroyed instead of being reset).
 */
#include "pipelines.h"
#include "window.h"
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { ALLOCATORS = 3, LISTS = 3, LATENCY = 3 };

static struct gpu the_gpu, *const gpu = &the_gpu;
static struct window window;
static VkPipeline sky, water, particles, sparks;
static VkCommandPool pools[ALLOCATORS];
static VkCommandBuffer lists[ALLOCATORS][LISTS], bundle, spare;
static VkFence done;
static int is_dxvk, frames;

/* The start of the structures that are newer than Debian 12's headers. */
struct head {
    VkStructureType type;
    const void *next;
};
typedef VkResult (*PFN_make)(VkDevice, const void *, const void *, void *);
#define MAKE(name, ...) CHECK(((PFN_make)vkGetDeviceProcAddr(gpu->device, #name))(gpu->device, __VA_ARGS__))

/* Both make all of a game's shaders while it loads, used or not (each one's README.md). fips is stopped meanwhile, as it is
 * on a busy machine. The last one is kept. */
static VkShaderModule flood(int count) {
    enum { PADDING = 7500, SOURCE = 3, SOURCE_EXTENSION = 4 };
    static uint32_t words[1 << 15];
    VkShaderModuleCreateInfo code = read_code("comp");
    size_t length = code.codeSize / 4, at = 5;
    while ((code.pCode[at] & 0xffff) != SOURCE) at += code.pCode[at] >> 16;
    memcpy(words, code.pCode, 4 * at), memcpy(words + at + 1 + PADDING, code.pCode + at, 4 * (length - at));
    words[at] = (PADDING + 1) << 16 | SOURCE_EXTENSION;
    code.pCode = words, code.codeSize += 4 * (PADDING + 1);
    VkShaderModule module = VK_NULL_HANDLE;
    kill(getppid(), SIGSTOP);
    for (int i = 0; i < count; i++) {
        vkDestroyShaderModule(gpu->device, module, NULL);
        sprintf((char *)(words + at + 1), "%0*d", 4 * PADDING - 1, i);
        CHECK(vkCreateShaderModule(gpu->device, &code, NULL, &module));
    }
    kill(getppid(), SIGCONT);
    return module;
}

struct binary_key {
    struct head head;
    uint32_t size;
    uint8_t bytes[32];
};

static struct {
    VkShaderModuleIdentifierEXT identifier;
    struct binary_key key;
    size_t size;
    char binary[1 << 16];
} cache = {{S(SHADER_MODULE_IDENTIFIER_EXT)}, {{1000483003}}, sizeof cache.binary};

/* vkd3d-proton saves a module's identifier in place of its code (libs/vkd3d/cache.c), and in the next run makes the pipeline
 * from that alone (state.c, vkd3d_setup_shader_stage). Neither translator uses binaries yet: those follow Vulkan's
 * specification, "Pipeline Binaries". */
static VkPipeline make_cached(VkShaderModule module) {
    VkSpecializationInfo constants = {2, ENTRIES, 2 * sizeof(int), (int[]){0, setting("waves", 30)}};
    VkComputePipelineCreateInfo info = {S(COMPUTE_PIPELINE_CREATE_INFO), .layout = gpu->layout};
    info.stage = (VkPipelineShaderStageCreateInfo){S(PIPELINE_SHADER_STAGE_CREATE_INFO), NULL, 0, VK_SHADER_STAGE_COMPUTE_BIT, module, "main", &constants};
    FILE *file = getenv("CACHE") ? fopen(getenv("CACHE"), "rb") : NULL;
    int is_cached = file && fread(&cache, sizeof cache, 1, file) == 1, has_binaries = setting("binaries", 0);
    uint64_t binary;
    struct { struct head head; uint32_t count; uint64_t *handles; } made = {{1000483009}, 1, &binary}, given = {{1000483002}, 1, &binary};
    struct { struct head head; uint64_t flags; } capture = {{1000470005}, 1u << 31};
    struct { struct head head; void *saved; VkPipeline pipeline; void *description; } source = {{1000483001}};
    VkPipelineShaderStageModuleIdentifierCreateInfoEXT identified = {S(PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT), NULL,
                                                                     cache.identifier.identifierSize, cache.identifier.identifier};
    if (is_cached && has_binaries) {
        struct { size_t size; void *bytes; } data = {cache.size, cache.binary};
        struct { uint32_t count; void *keys, *data; } saved = {1, &cache.key, &data};
        source.saved = &saved;
        MAKE(vkCreatePipelineBinariesKHR, &source, NULL, &made);
        info.pNext = &given;
    } else if (is_cached) {
        info.stage.pNext = &identified, info.flags = VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT;
    } else if (!module) {
        info.stage.module = make_stage(gpu, VK_SHADER_STAGE_COMPUTE_BIT, "comp", NULL).module;
        info.pNext = has_binaries ? &capture : NULL;
    }
    VkPipeline pipeline;
    check(-abs(vkCreateComputePipelines(gpu->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline)), "vkCreateComputePipelines");
    name_object(gpu, VK_OBJECT_TYPE_PIPELINE, (uint64_t)pipeline, "particles");
    if (is_cached || !getenv("CACHE")) return pipeline;

    if (has_binaries) {
        source.pipeline = pipeline;
        MAKE(vkCreatePipelineBinariesKHR, &source, NULL, &made);
        VkResult (*get)(VkDevice, void *, void *, size_t *, void *) = (void *)vkGetDeviceProcAddr(gpu->device, "vkGetPipelineBinaryDataKHR");
        CHECK(get(gpu->device, &(struct { struct head head; uint64_t binary; }){{1000483006}, binary}, &cache.key, &cache.size, cache.binary));
    } else {
        EXTENSION(gpu, vkGetShaderModuleIdentifierEXT)(gpu->device, info.stage.module, &cache.identifier);
    }
    file = fopen(getenv("CACHE"), "wb");
    fwrite(&cache, sizeof cache, 1, file), fclose(file);
    return pipeline;
}

/* VkGeneratedCommandsInfoEXT */
static struct {
    struct head head;
    VkShaderStageFlags stages;
    uint64_t set, layout, commands, commands_size, scratch, scratch_size;
    uint32_t most_sequences;
    uint64_t count;
    uint32_t most_draws;
} generated;

static VkDeviceAddress indirect_buffer(const uint32_t *words, size_t bytes) {
    struct buffer made = make_buffer(gpu, VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
    memcpy(made.mapped, words, bytes);
    return vkGetBufferDeviceAddress(gpu->device, &(VkBufferDeviceAddressInfo){S(BUFFER_DEVICE_ADDRESS_INFO), NULL, made.buffer});
}

/* ExecuteIndirect names the bound pipeline, has no execution set, and is preprocessed first (libs/vkd3d/command.c,
 * vkCmdPreprocessGeneratedCommandsEXT and the call after it). */
static void prepare_generated(void) {
    enum { SET = 0, DRAW = 6, EXPLICIT_PREPROCESS = 1 };
    static struct { struct head head; VkPipeline pipeline; } named = {{1000572013}};
    const uint32_t stages = VK_SHADER_STAGE_VERTEX_BIT | VK_SHADER_STAGE_FRAGMENT_BIT, has_set = setting("set", 0), words[] = {0, 3, 1, 0, 0};
    struct { struct head head; int type; const void *data; uint32_t offset; } tokens[] = {{{1000572007}, SET, (uint32_t[]){0, stages}}, {{1000572007}, DRAW, NULL, 4}};
    struct { struct head head; VkFlags flags, stages; uint32_t stride; VkPipelineLayout layout; uint32_t count; void *tokens; } layout = {
        {1000572006}, EXPLICIT_PREPROCESS, stages, sizeof words, gpu->layout, 1 + has_set, tokens + !has_set};
    struct { struct head head; VkPipeline first; uint32_t most; } pipelines = {{1000572010}, water, 1};
    if (has_set) MAKE(vkCreateIndirectExecutionSetEXT, &(struct { struct head head; int type; void *info; }){{1000572003}, 0, &pipelines}, NULL, &generated.set);
    MAKE(vkCreateIndirectCommandsLayoutEXT, &layout, NULL, &generated.layout);
    named.pipeline = water, generated.head = (struct head){1000572004, has_set ? NULL : &named};
    generated.stages = stages, generated.most_sequences = 1;
    generated.commands = indirect_buffer(words, generated.commands_size = sizeof words);
    generated.scratch = indirect_buffer(words, 0), generated.scratch_size = BUFFER_BYTES;
}

static VkCommandPool make_pool(void) {
    VkCommandPool made;
    VkCommandPoolCreateInfo info = {S(COMMAND_POOL_CREATE_INFO), .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    CHECK(vkCreateCommandPool(gpu->device, &info, NULL, &made));
    return made;
}

static void allocate_lists(VkCommandPool pool, uint32_t count, VkCommandBuffer *made) {
    CHECK(vkAllocateCommandBuffers(gpu->device, &(VkCommandBufferAllocateInfo){S(COMMAND_BUFFER_ALLOCATE_INFO), NULL, pool, 0, count}, made));
}

/* Up to 3.0, vkd3d-proton frees an allocator's command buffers when that is reset (libs/vkd3d/command.c,
 * d3d12_command_allocator_Reset). Later ones keep them, as DXVK does (src/dxvk/dxvk_cmdlist.cpp, DxvkCommandPool). */
static void reset_allocator(int index) {
    if (pools[index] && setting("anew", 0)) vkDestroyCommandPool(gpu->device, pools[index], NULL), pools[index] = VK_NULL_HANDLE;
    int is_new = !pools[index], frees = !is_new && !is_dxvk && !setting("keep", 0);
    if (is_new) pools[index] = make_pool();
    if (frees) vkFreeCommandBuffers(gpu->device, pools[index], LISTS, lists[index]);
    if (!bundle) CHECK(vkResetCommandPool(gpu->device, pools[index], 0));
    if (is_new || frees) allocate_lists(pools[index], LISTS, lists[index]);
}

/* Only DXVK says that a command buffer runs once (libs/vkd3d/command.c, d3d12_command_list_begin_command_buffer). */
static void begin(VkCommandBuffer list) {
    CHECK(vkBeginCommandBuffer(list, &(VkCommandBufferBeginInfo){S(COMMAND_BUFFER_BEGIN_INFO), NULL, is_dxvk ? VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT : 0}));
}

static void barrier(VkCommandBuffer list, VkImageLayout from) {
    const VkFlags64 all = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT, any = VK_ACCESS_2_MEMORY_READ_BIT | VK_ACCESS_2_MEMORY_WRITE_BIT;
    VkImageMemoryBarrier2 image = {S(IMAGE_MEMORY_BARRIER_2), NULL, all, any, all, any, from, VK_IMAGE_LAYOUT_GENERAL, .image = gpu->image,
                                   .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 2}};
    vkCmdPipelineBarrier2(list, &(VkDependencyInfo){S(DEPENDENCY_INFO), .imageMemoryBarrierCount = 1, .pImageMemoryBarriers = &image});
}

/* With DXVK_DEBUG=markers a pass has a label with its number in the frame, which moves when another pass comes or goes
 * (src/dxvk/dxvk_context.cpp, m_renderPassIndex). Around it is an event that the game has left unnamed. */
static void label_pass(VkCommandBuffer list, int frame) {
    char name[64];
    snprintf(name, sizeof name, "Color pass %d (0: scene)", 1 + frame % 5);
    for (int i = 0; i < 2; i++)
        EXTENSION(gpu, vkCmdBeginDebugUtilsLabelEXT)(list, &(VkDebugUtilsLabelEXT){S(DEBUG_UTILS_LABEL_EXT), NULL, i ? name : NULL});
}

static void begin_pass(VkCommandBuffer list, VkRenderingFlags flags) {
    VkRenderingAttachmentInfo colour = {S(RENDERING_ATTACHMENT_INFO), NULL, gpu->view, VK_IMAGE_LAYOUT_GENERAL, .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR};
    vkCmdBeginRendering(list, &(VkRenderingInfo){S(RENDERING_INFO), NULL, flags, {{0, 0}, {gpu->size, gpu->size}}, 1, 0, 1, &colour});
}

static void dispatch(VkCommandBuffer list) {
    vkCmdBindDescriptorSets(list, VK_PIPELINE_BIND_POINT_COMPUTE, gpu->layout, 0, 1, &gpu->set, 0, NULL);
    for (int i = 0, count = setting("dispatches", 1); i < count; i++)
        vkCmdBindPipeline(list, VK_PIPELINE_BIND_POINT_COMPUTE, i % 2 ? sparks : particles), vkCmdDispatch(list, i ? 1 : 16, 1, 1);
}

/* On a tiler, vkd3d-proton suspends a list's last pass and resumes it in the next (libs/vkd3d/command.c, suspend_resume). */
static void record(int frame) {
    int suspends = setting("suspend", 0), has_markers = setting("markers", 0);
    reset_allocator(frame % ALLOCATORS);
    VkCommandBuffer *own = lists[frame % ALLOCATORS], list = own[0];
    void (*preprocess)(VkCommandBuffer, void *, VkCommandBuffer) = (void *)vkGetDeviceProcAddr(gpu->device, "vkCmdPreprocessGeneratedCommandsEXT");
    void (*execute)(VkCommandBuffer, VkBool32, void *) = (void *)vkGetDeviceProcAddr(gpu->device, "vkCmdExecuteGeneratedCommandsEXT");
    for (int i = 0; i < LISTS; i++) begin(own[i]);
    if (generated.layout) vkCmdBindPipeline(list, VK_PIPELINE_BIND_POINT_GRAPHICS, water), preprocess(list, &generated, list);
    barrier(list, VK_IMAGE_LAYOUT_UNDEFINED);
    if (has_markers) label_pass(list, frame);
    begin_pass(list, suspends ? VK_RENDERING_SUSPENDING_BIT : 0);
    vkCmdBindPipeline(list, VK_PIPELINE_BIND_POINT_GRAPHICS, sky);
    vkCmdDraw(list, 3, 1, 0, 0);
    if (suspends > 1) vkCmdEndRendering(list), begin_pass(list = own[1], VK_RENDERING_RESUMING_BIT | VK_RENDERING_SUSPENDING_BIT);
    vkCmdBindPipeline(list, VK_PIPELINE_BIND_POINT_GRAPHICS, water);
    if (generated.layout) execute(list, VK_TRUE, &generated);
    else vkCmdDraw(list, 3, 1, 0, 0);
    if (suspends) vkCmdEndRendering(list), begin_pass(list = own[2], VK_RENDERING_RESUMING_BIT);
    vkCmdEndRendering(list);
    for (int i = 0; i < 2 * has_markers; i++) EXTENSION(gpu, vkCmdEndDebugUtilsLabelEXT)(list);
    if (!bundle) dispatch(own[2]);
    barrier(own[2], VK_IMAGE_LAYOUT_GENERAL);
    VkBufferImageCopy region = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = {gpu->size, gpu->size, 1}};
    vkCmdCopyImageToBuffer(own[2], gpu->image, VK_IMAGE_LAYOUT_GENERAL, gpu->pixels.buffer, 1, &region);
    for (int i = 0; i < LISTS; i++) CHECK(vkEndCommandBuffer(own[i]));
}

/* Direct3D 12 lets a game execute a closed list any number of times, and nothing marks it beforehand. */
static void record_bundle(void) {
    allocate_lists(pools[0], 1, &bundle);
    begin(bundle), dispatch(bundle);
    CHECK(vkEndCommandBuffer(bundle));
}

/* Both use the second form (src/dxvk/dxvk_cmdlist.cpp and libs/vkd3d/command.c, vkQueueSubmit2). */
static void submit(int frame) {
    VkCommandBufferSubmitInfo infos[LISTS + 1];
    for (int i = 0; i <= LISTS; i++) infos[i] = (VkCommandBufferSubmitInfo){S(COMMAND_BUFFER_SUBMIT_INFO), NULL, i < LISTS ? lists[frame % ALLOCATORS][i] : bundle};
    VkSubmitInfo2 batch = {S(SUBMIT_INFO_2), .commandBufferInfoCount = LISTS + !!bundle, .pCommandBufferInfos = infos};
    CHECK(vkQueueSubmit2(gpu->queue, 1, &batch, done));
    CHECK(vkWaitForFences(gpu->device, 1, &done, VK_TRUE, UINT64_MAX));
    CHECK(vkResetFences(gpu->device, 1, &done));
}

static sem_t presented, may_begin;

static void keep_to_limit(void) {
    static struct timespec due;
    if (!setting("limit", 0)) return;
    if (!due.tv_sec) clock_gettime(CLOCK_MONOTONIC, &due);
    due.tv_nsec += 1000000000 / setting("limit", 0);
    due.tv_sec += due.tv_nsec / 1000000000, due.tv_nsec %= 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}

/* A thread waits until each present is shown, applies the frame limit, and only then lets the game begin another frame
 * (src/dxvk/dxvk_presenter.cpp, Presenter::runFrameThread, and libs/vkd3d/swapchain.c, the wait thread). */
static void *pace(void *unused) {
    for (int id = 1; id <= frames; id++) {
        sem_wait(&presented);
        CHECK(EXTENSION(gpu, vkWaitForPresentKHR)(gpu->device, window.swapchain, id, UINT64_MAX));
        keep_to_limit();
        sem_post(&may_begin);
    }
    return unused;
}

/* DXVK waits for a present's fence before it acquires (src/dxvk/dxvk_presenter.cpp, Presenter::waitForSwapchainFence). */
static void show(void) {
    VkSwapchainPresentFenceInfoEXT fence = {S(SWAPCHAIN_PRESENT_FENCE_INFO_EXT), NULL, 1, &done};
    window.present_chain = setting("fence", 0) ? &fence : NULL;
    present(gpu, &window, spare);
    sem_post(&presented);
    if (!window.present_chain) return;
    CHECK(vkWaitForFences(gpu->device, 1, &done, VK_TRUE, UINT64_MAX));
    CHECK(vkResetFences(gpu->device, 1, &done));
}

int main(int count, char **given) {
    (void)count, arguments = given;
    is_dxvk = setting("dxvk", 0), frames = setting("frames", 20);
    open_gpu(gpu, is_dxvk ? "DXVK" : "vkd3d");
    if (setting("tomorrow", 0)) vkGetDeviceProcAddr(gpu->device, "vkCmdDrawTomorrowEXT");
    sky = make_graphics(gpu, "sky", "vert", 0, 15), water = make_graphics(gpu, "water", "vert", 0, 60);
    particles = make_cached(setting("flood", 0) ? flood(setting("flood", 0)) : VK_NULL_HANDLE);
    sparks = make_compute(gpu, "sparks", 0);
    if (setting("generated", 0)) prepare_generated();
    CHECK(vkCreateFence(gpu->device, &(VkFenceCreateInfo){S(FENCE_CREATE_INFO)}, NULL, &done));
    if (setting("window", 0)) remake_swapchain(gpu, &window), allocate_lists(make_pool(), 1, &spare);
    pthread_t pacer;
    int is_paced = setting("vsync", 0) && !setting("fence", 0);
    sem_init(&presented, 0, 0), sem_init(&may_begin, 0, LATENCY);
    if (is_paced) pthread_create(&pacer, NULL, pace, NULL);

    /* DXVK begins most command buffers before the present that comes ahead of their submit, as it submits on another thread
     * (src/dxvk/dxvk_queue.cpp). */
    if (is_dxvk) record(0);
    for (int frame = 0; frame < frames; frame++) {
        if (is_paced) sem_wait(&may_begin);
        if (frame == setting("again", -1)) record_bundle();
        record(frame + is_dxvk);
        submit(frame);
        if (window.surface) show();
    }
    if (is_paced) pthread_join(pacer, NULL);
    uint64_t hash = 0;
    for (size_t i = 0; i < 4 * gpu->size * gpu->size; i++) hash = hash * 1000003 + ((uint8_t *)gpu->pixels.mapped)[i];
    printf("pixels %016llx\n", (unsigned long long)hash);
    return 0;
}
