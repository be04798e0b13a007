/* A Vulkan scene of known cost: four graphics pipelines in one pass, a dispatch and a readback. It prints a hash of its results.
 *
 *   scene [frames=N] [size=PIXELS] [water=WAVES] [draws=N] [pipelines=N] [SWITCH]...
 *
 * Recording: reused, simultaneous (each frame is submitted twice in one batch), unflagged (recorded in each frame without
 *   saying so), ahead (a frame before its submit), secondary, threads (which record the secondaries).
 * Passes: dynamic, suspend (across two command buffers), multiview, labels, queries (the game's own statistics).
 * Inputs, given to every stage before any pipeline is bound: push (constants), uniforms (a descriptor set).
 * Pipelines: libraries, unnamed, and one more of mesh, rays or objects.
 * Submits: second (vkQueueSubmit2), masks (a device group's), window, remake=N (the swapchain, every so many frames).
 * boundary, marker: every second submit ends a frame, by VK_EXT_frame_boundary or by a label.
 * midway: other work is submitted while the first frame is half recorded.
 * twin: a second device draws each frame too.
 * If PLUGIN is set, that library's main draws ten frames of OpenGL halfway through.
 * Endings: crash=FRAME, abandon (exits with its device alive), mistake (one invalid call), memory (prints its own in KB).
 * truth: a second device, which fips passes through, draws each pipeline alone after each frame. Prints "name<TAB>ms" each time.
 */
#include "pipelines.h"
#include "window.h"
#include <dlfcn.h>
#include <pthread.h>
#include <time.h>

enum { GRAPHICS = 4, PARTS = GRAPHICS + 1, ALL = -1, NOTHING = -2, SETS = 2 };
static const char *NAMES[PARTS] = {"sky", "water", "bloom", "grass", "particles"};

struct scene {
    struct gpu gpu;
    VkPipeline pipelines[PARTS], extra;
    uint64_t object;
    VkStridedDeviceAddressRegionKHR ray_table;
    VkQueryPool statistics;
    VkFence fence;
    /* The first has the primaries, and each other one pipeline's secondaries. */
    VkCommandPool pools[1 + GRAPHICS];
    VkCommandBuffer primaries[SETS][2], secondaries[SETS][GRAPHICS], spare;
};

static int is_dynamic(void) { return setting("dynamic", 0) || setting("suspend", 0); }
static int has_secondaries(void) { return setting("secondary", 0) || setting("threads", 0); }
static int is_reused(void) { return setting("reused", 0) || setting("simultaneous", 0); }

static VkCommandBuffer new_buffer(struct scene *scene, int pool) {
    VkCommandBuffer made;
    VkCommandBufferAllocateInfo info = {S(COMMAND_BUFFER_ALLOCATE_INFO), NULL, scene->pools[pool], pool > 0, 1};
    CHECK(vkAllocateCommandBuffers(scene->gpu.device, &info, &made));
    return made;
}

static void open_scene(struct scene *scene, const char *engine) {
    struct gpu *gpu = &scene->gpu;
    open_gpu(gpu, engine);
    const int costs[GRAPHICS][2] = {{0, 15}, {0, setting("water", 120)}, {0, 60}, {40, 0}};
    for (int i = 0; i < GRAPHICS; i++) scene->pipelines[i] = make_graphics(gpu, NAMES[i], "vert", costs[i][0], costs[i][1]);
    scene->pipelines[GRAPHICS] = make_compute(gpu, NAMES[GRAPHICS], 30);
    if (setting("mesh", 0)) scene->extra = make_graphics(gpu, "extra", "mesh", 0, 5);
    if (setting("rays", 0)) scene->extra = make_rays(gpu, "extra", &scene->ray_table);
    if (setting("objects", 0)) scene->object = make_shader_object(gpu, "extra");
    VkCommandPoolCreateInfo pool = {S(COMMAND_POOL_CREATE_INFO), .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    for (int i = 0; i <= GRAPHICS; i++) CHECK(vkCreateCommandPool(gpu->device, &pool, NULL, &scene->pools[i]));
    for (int set = 0; set < SETS; set++) {
        for (int i = 0; i < 2; i++) scene->primaries[set][i] = new_buffer(scene, 0);
        for (int i = 0; i < GRAPHICS; i++) scene->secondaries[set][i] = new_buffer(scene, 1 + i);
    }
    scene->spare = new_buffer(scene, 0);
    CHECK(vkCreateFence(gpu->device, &(VkFenceCreateInfo){S(FENCE_CREATE_INFO)}, NULL, &scene->fence));
    VkQueryPoolCreateInfo queries = {S(QUERY_POOL_CREATE_INFO), NULL, 0, VK_QUERY_TYPE_PIPELINE_STATISTICS, 1,
                                     VK_QUERY_PIPELINE_STATISTIC_VERTEX_SHADER_INVOCATIONS_BIT};
    if (setting("queries", 0)) CHECK(vkCreateQueryPool(gpu->device, &queries, NULL, &scene->statistics));
}

static void close_scene(struct scene *scene) {
    VkDevice device = scene->gpu.device;
    for (int i = 0; i < PARTS; i++) vkDestroyPipeline(device, scene->pipelines[i], NULL), vkDestroyCommandPool(device, scene->pools[i], NULL);
    vkDestroyPipeline(device, scene->extra, NULL);
    vkDestroyQueryPool(device, scene->statistics, NULL);
    vkDestroyFence(device, scene->fence, NULL);
    close_gpu(&scene->gpu);
}

static void begin(VkCommandBuffer buffer, const VkCommandBufferInheritanceInfo *inherited) {
    VkCommandBufferUsageFlags flags = setting("simultaneous", 0) ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
                                      : is_reused() || setting("unflagged", 0) ? 0 : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
    flags |= inherited ? VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT : 0;
    CHECK(vkBeginCommandBuffer(buffer, &(VkCommandBufferBeginInfo){S(COMMAND_BUFFER_BEGIN_INFO), NULL, flags, inherited}));
}

static void give_inputs(struct gpu *gpu, VkCommandBuffer buffer) {
    if (setting("push", 0)) vkCmdPushConstants(buffer, gpu->layout, VK_SHADER_STAGE_ALL, 0, 4, &(float){1});
    for (VkPipelineBindPoint point = 0; point <= VK_PIPELINE_BIND_POINT_COMPUTE && setting("uniforms", 0); point++)
        vkCmdBindDescriptorSets(buffer, point, gpu->layout, 0, 1, &gpu->set, 0, NULL);
}

/* With no name, it ends one. */
static void label(struct scene *scene, VkCommandBuffer buffer, const char *name) {
    if (!setting("labels", 0)) return;
    if (name) EXTENSION(&scene->gpu, vkCmdBeginDebugUtilsLabelEXT)(buffer, &(VkDebugUtilsLabelEXT){S(DEBUG_UTILS_LABEL_EXT), NULL, name});
    else EXTENSION(&scene->gpu, vkCmdEndDebugUtilsLabelEXT)(buffer);
}

static void use_many_pipelines(struct scene *scene, int count);

static void draw(struct scene *scene, VkCommandBuffer buffer, int index) {
    int is_queried = scene->statistics && index == 1;
    uint32_t size = scene->gpu.size;
    if (index == 1) label(scene, buffer, "sea");
    if (is_queried) vkCmdBeginQuery(buffer, scene->statistics, 0, 0);
    vkCmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, scene->pipelines[index]);
    for (int left = index == 0 ? setting("draws", 2) : 1; left > 0; left--) vkCmdDraw(buffer, index == 3 ? size * size / 4 * 3 : 3, 1, 0, 0);
    static int was_interrupted;
    if (index == 2 && setting("midway", 0) && !was_interrupted++) use_many_pipelines(scene, 1);
    if (is_queried) vkCmdEndQuery(buffer, scene->statistics, 0);
    if (index == 1) label(scene, buffer, NULL);
}

struct job {
    struct scene *scene;
    int set, index;
};

static void *record_secondary(void *given) {
    struct job *job = given;
    struct gpu *gpu = &job->scene->gpu;
    VkRenderingFlags half = !setting("suspend", 0) ? 0 : job->index < 2 ? VK_RENDERING_SUSPENDING_BIT : VK_RENDERING_RESUMING_BIT;
    VkCommandBufferInheritanceRenderingInfo rendering = {S(COMMAND_BUFFER_INHERITANCE_RENDERING_INFO), NULL, half, gpu->view_mask, 1,
                                                         &(VkFormat){(VkFormat)FORMAT}, .rasterizationSamples = 1};
    VkCommandBufferInheritanceInfo inherited = {S(COMMAND_BUFFER_INHERITANCE_INFO), is_dynamic() ? &rendering : NULL, is_dynamic() ? VK_NULL_HANDLE : gpu->pass};
    VkCommandBuffer buffer = job->scene->secondaries[job->set][job->index];
    begin(buffer, &inherited);
    draw(job->scene, buffer, job->index);
    CHECK(vkEndCommandBuffer(buffer));
    return NULL;
}

static void begin_pass(struct gpu *gpu, VkCommandBuffer buffer, VkRenderingFlags flags) {
    VkRect2D area = {{0, 0}, {gpu->size, gpu->size}};
    VkRenderingAttachmentInfo colour = {S(RENDERING_ATTACHMENT_INFO), NULL, gpu->view, VK_IMAGE_LAYOUT_GENERAL, .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR};
    VkRenderingInfo rendering = {S(RENDERING_INFO), NULL, flags | has_secondaries(), area, 1, gpu->view_mask, 1, &colour};
    VkRenderPassBeginInfo pass = {S(RENDER_PASS_BEGIN_INFO), NULL, gpu->pass, gpu->framebuffer, area, 1, &colour.clearValue};
    if (is_dynamic()) vkCmdBeginRendering(buffer, &rendering);
    else vkCmdBeginRenderPass(buffer, &pass, has_secondaries());
}

static void barrier(struct gpu *gpu, VkCommandBuffer buffer, VkImageLayout from) {
    const VkAccessFlags any = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    VkImageMemoryBarrier image = {S(IMAGE_MEMORY_BARRIER), NULL, any, any, from, VK_IMAGE_LAYOUT_GENERAL, .image = gpu->image,
                                  .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 2}};
    vkCmdPipelineBarrier(buffer, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1,
                         &(VkMemoryBarrier){S(MEMORY_BARRIER), NULL, any, any}, 0, NULL, 1, &image);
}

static void dispatch(struct scene *scene, VkCommandBuffer buffer, VkPipelineBindPoint point, VkPipeline pipeline) {
    struct gpu *gpu = &scene->gpu;
    VkStridedDeviceAddressRegionKHR none = {0};
    barrier(gpu, buffer, VK_IMAGE_LAYOUT_GENERAL);
    if (pipeline) vkCmdBindPipeline(buffer, point, pipeline);
    else EXTENSION(gpu, vkCmdBindShadersEXT)(buffer, 1, &(VkShaderStageFlagBits){VK_SHADER_STAGE_COMPUTE_BIT}, &scene->object);
    vkCmdBindDescriptorSets(buffer, point, gpu->layout, 0, 1, &gpu->set, 0, NULL);
    if (point == VK_PIPELINE_BIND_POINT_COMPUTE) vkCmdDispatch(buffer, gpu->size * gpu->size / 64, 1, 1);
    else EXTENSION(gpu, vkCmdTraceRaysKHR)(buffer, &scene->ray_table, &none, &none, &none, 64, 1, 1);
}

/* A frame is two primaries. `only` is a part, ALL or NOTHING. scripts/bench counts its instructions. */
__attribute__((noinline)) static void record(struct scene *scene, int set, int only) {
    struct gpu *gpu = &scene->gpu;
    struct job jobs[GRAPHICS];
    pthread_t threads[GRAPHICS];
    for (int i = 0; i < GRAPHICS && has_secondaries(); i++) {
        jobs[i] = (struct job){scene, set, i};
        if (setting("threads", 0)) pthread_create(&threads[i], NULL, record_secondary, &jobs[i]);
        else record_secondary(&jobs[i]);
    }
    for (int i = 0; i < GRAPHICS && setting("threads", 0); i++) pthread_join(threads[i], NULL);

    VkCommandBuffer buffer = scene->primaries[set][0], second = scene->primaries[set][1];
    int suspends = setting("suspend", 0);
    begin(buffer, NULL);
    begin(second, NULL);
    give_inputs(gpu, buffer);
    give_inputs(gpu, second);
    label(scene, buffer, "world");
    if (scene->statistics) vkCmdResetQueryPool(buffer, scene->statistics, 0, 1);
    barrier(gpu, buffer, VK_IMAGE_LAYOUT_UNDEFINED);
    begin_pass(gpu, buffer, suspends ? VK_RENDERING_SUSPENDING_BIT : 0);
    for (int i = 0; i < GRAPHICS; i++) {
        if (i == 2 && suspends) vkCmdEndRendering(buffer), begin_pass(gpu, buffer = second, VK_RENDERING_RESUMING_BIT);
        if (only != ALL && only != i) continue;
        if (has_secondaries()) vkCmdExecuteCommands(buffer, 1, &scene->secondaries[set][i]);
        else draw(scene, buffer, i);
    }
    if (setting("mesh", 0)) {
        vkCmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, scene->extra);
        EXTENSION(gpu, vkCmdDrawMeshTasksEXT)(buffer, 1, 1, 1);
    }
    if (is_dynamic()) vkCmdEndRendering(buffer);
    else vkCmdEndRenderPass(buffer);

    if (only == ALL || only == GRAPHICS) dispatch(scene, second, VK_PIPELINE_BIND_POINT_COMPUTE, scene->pipelines[GRAPHICS]);
    if (scene->object) dispatch(scene, second, VK_PIPELINE_BIND_POINT_COMPUTE, VK_NULL_HANDLE);
    if (setting("rays", 0)) dispatch(scene, second, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, scene->extra);
    label(scene, second, NULL);
    barrier(gpu, second, VK_IMAGE_LAYOUT_GENERAL);
    VkBufferImageCopy region = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = {gpu->size, gpu->size, 1}};
    vkCmdCopyImageToBuffer(second, gpu->image, VK_IMAGE_LAYOUT_GENERAL, gpu->pixels.buffer, 1, &region);
    for (int i = 0; i < 2; i++) CHECK(vkEndCommandBuffer(scene->primaries[set][i]));
}

static void submit(struct scene *scene, const VkCommandBuffer *buffers, uint32_t count) {
    VkCommandBufferSubmitInfo infos[4];
    for (uint32_t i = 0; i < count; i++) infos[i] = (VkCommandBufferSubmitInfo){S(COMMAND_BUFFER_SUBMIT_INFO), NULL, buffers[i]};
    VkDeviceGroupSubmitInfo masks = {S(DEVICE_GROUP_SUBMIT_INFO), .commandBufferCount = count, .pCommandBufferDeviceMasks = (uint32_t[]){1, 1, 1, 1}};
    VkSubmitInfo first = {S(SUBMIT_INFO), setting("masks", 0) ? &masks : NULL, .commandBufferCount = count, .pCommandBuffers = buffers};
    /* The headers are older than VkFrameBoundaryEXT. */
    static int submits;
    int ends_frame = ++submits % 2 == 0;
    struct { VkBaseInStructure head; VkFlags flags; uint64_t rest[8]; } boundary = {{1000375001}, ends_frame};
    if (setting("boundary", 0)) first.pNext = &boundary;
    VkSubmitInfo2 second = {S(SUBMIT_INFO_2), .commandBufferInfoCount = count, .pCommandBufferInfos = infos};
    if (setting("second", 0)) {
        CHECK(vkQueueSubmit2(scene->gpu.queue, 1, &second, VK_NULL_HANDLE));
        CHECK(vkQueueWaitIdle(scene->gpu.queue));
        return;
    }
    CHECK(vkQueueSubmit(scene->gpu.queue, 1, &first, scene->fence));
    CHECK(vkWaitForFences(scene->gpu.device, 1, &scene->fence, 1, UINT64_MAX));
    CHECK(vkResetFences(scene->gpu.device, 1, &scene->fence));
    VkDebugUtilsLabelEXT marker = {S(DEBUG_UTILS_LABEL_EXT), NULL, "vr-marker,frame_end,type,application"};
    if (setting("marker", 0) && ends_frame) EXTENSION(&scene->gpu, vkQueueInsertDebugUtilsLabelEXT)(scene->gpu.queue, &marker);
}

static void run_frame(struct scene *scene, int set) {
    VkCommandBuffer *own = scene->primaries[set];
    submit(scene, (VkCommandBuffer[]){own[0], own[1], own[0], own[1]}, setting("simultaneous", 0) ? 4 : 2);
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
}

static double time_alone(struct scene *twin, int part) {
    record(twin, 0, part);
    double start = milliseconds();
    run_frame(twin, 0);
    return milliseconds() - start;
}

/* Each is made, used once and destroyed, so handles come back. */
static void use_many_pipelines(struct scene *scene, int count) {
    for (int i = 0; i < count; i++) {
        VkPipeline pipeline = make_compute(&scene->gpu, NULL, 1000 + i);
        CHECK(vkBeginCommandBuffer(scene->spare, &(VkCommandBufferBeginInfo){S(COMMAND_BUFFER_BEGIN_INFO)}));
        vkCmdBindPipeline(scene->spare, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
        vkCmdBindDescriptorSets(scene->spare, VK_PIPELINE_BIND_POINT_COMPUTE, scene->gpu.layout, 0, 1, &scene->gpu.set, 0, NULL);
        vkCmdDispatch(scene->spare, 1, 1, 1);
        CHECK(vkEndCommandBuffer(scene->spare));
        submit(scene, &scene->spare, 1);
        vkDestroyPipeline(scene->gpu.device, pipeline, NULL);
    }
}

static void print_results(struct scene *scene) {
    uint64_t hash = 0, invocations = 0;
    for (size_t i = 0; i < BUFFER_BYTES / sizeof(uint64_t); i++)
        hash = hash * 1000003 + ((uint64_t *)scene->gpu.pixels.mapped)[i] * 31 + ((uint64_t *)scene->gpu.particles.mapped)[i];
    if (scene->statistics)
        CHECK(vkGetQueryPoolResults(scene->gpu.device, scene->statistics, 0, 1, 8, &invocations, 8, VK_QUERY_RESULT_64_BIT));
    printf("results %016llx, invocations %llu\n", (unsigned long long)hash, (unsigned long long)invocations);
}

/* What it has of private and shared memory, without code. */
static void print_memory(void) {
    char line[128];
    long total = 0, size;
    for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
        if (sscanf(line, "RssAnon: %ld", &size) == 1 || sscanf(line, "RssShmem: %ld", &size) == 1) total += size;
    printf("%ld\n", total);
}

int main(int count, char **given) {
    (void)count, arguments = given;
    static struct scene scene, twin;
    struct window window = {0};
    int frames = setting("frames", 20), ahead = setting("ahead", 0), has_truth = setting("truth", 0);
    open_scene(&scene, "scene");
    if (has_truth || setting("twin", 0)) open_scene(&twin, has_truth ? "mesa zink" : "twin");
    if (setting("mistake", 0)) vkCmdSetLineWidth(scene.spare, 1);
    if (ahead) record(&scene, 0, ALL);
    for (int frame = 0; frame < frames; frame++) {
        if (frame == setting("crash", -1)) abort();
        if (frame == frames / 2 && getenv("PLUGIN"))
            ((int (*)(int, char **))dlsym(dlopen(getenv("PLUGIN"), RTLD_NOW), "main"))(2, (char *[]){"plugin", "ten_frames", NULL});
        if (setting("window", 0) && frame % setting("remake", frames) == 0) remake_swapchain(&scene.gpu, &window);
        if (frame < SETS || !is_reused()) record(&scene, (frame + ahead) % SETS, ALL);
        run_frame(&scene, frame % SETS);
        if (setting("twin", 0)) time_alone(&twin, ALL);
        if (window.surface) present(&scene.gpu, &window, scene.spare);
        double empty = has_truth ? time_alone(&twin, NOTHING) : 0;
        for (int i = 0; i < PARTS && has_truth; i++) printf("%s\t%f\n", NAMES[i], time_alone(&twin, i) - empty);
    }
    use_many_pipelines(&scene, setting("pipelines", 0));
    print_results(&scene);
    if (setting("memory", 0)) print_memory();
    if (!setting("abandon", 0) && !window.surface) close_scene(&scene);
    return 0;
}
