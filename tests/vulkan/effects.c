/* Scenes for experiments. They run until they are ended, or for frames=N, and read scene.NAME.spv from the current folder.
   The plain one draws "it" calls=N times. The lasting one has wind that adds to a buffer, "it" in a pass that clears and in one
   that loads, and temporal anti-aliasing. Each frame's hash depends on all frames before it. */
#include <time.h>

#include "pipelines.h"

enum { COLOUR, DEPTH, SMOOTH, HISTORY, NOISE, IMAGES };
enum { FIRST, SECOND, RESOLVE, PASSES };

#define ALL VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
#define ANY (VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT)
#define LAYOUT(name) VK_IMAGE_LAYOUT_##name##_OPTIMAL
#define USAGE(name) VK_IMAGE_USAGE_##name##_BIT
#define CALL(name, ...) EXTENSION(&gpu, name)(buffer, __VA_ARGS__)

static const VkFormat FORMATS[] = {VK_FORMAT_R16G16B16A16_SFLOAT, VK_FORMAT_D32_SFLOAT, VK_FORMAT_R32G32B32A32_SFLOAT,
                                   VK_FORMAT_R32G32B32A32_SFLOAT, VK_FORMAT_R8G8B8A8_UNORM};
/* For each pass: its colour, whether it loads, and the layouts of its colour and its depth before and after it. */
static const struct pass { int colour, loads; VkImageLayout layouts[2][2]; } PLAYS[] = {
    {COLOUR, 0, {{0, LAYOUT(COLOR_ATTACHMENT)}, {0, LAYOUT(DEPTH_STENCIL_READ_ONLY)}}},
    {COLOUR, 1, {{LAYOUT(COLOR_ATTACHMENT), LAYOUT(SHADER_READ_ONLY)}, {LAYOUT(DEPTH_STENCIL_READ_ONLY), LAYOUT(SHADER_READ_ONLY)}}},
    {SMOOTH, 0, {{0, LAYOUT(TRANSFER_SRC)}}}};
static const VkImageLayout DURING[] = {LAYOUT(COLOR_ATTACHMENT), LAYOUT(DEPTH_STENCIL_ATTACHMENT)};
static const VkPushConstantRange PUSHED = {VK_SHADER_STAGE_ALL, 0, 8};

struct program { VkPipeline pipeline; uint64_t objects[2]; int has_depth; };

static struct gpu gpu;
static VkImage images[IMAGES];
static VkImageView views[IMAGES];
static VkRenderPass passes[PASSES];
static VkFramebuffer framebuffers[PASSES];
static VkCommandPool pool;
static struct program it, ground, smooth, wind;
static int is_lasting, is_dynamic, has_objects;

static VkImageSubresourceRange range_of(int image) {
    return (VkImageSubresourceRange){image == DEPTH ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
}

static void turn(VkCommandBuffer buffer, int image, VkImageLayout from, VkImageLayout to) {
    VkImageMemoryBarrier change = {S(IMAGE_MEMORY_BARRIER), NULL, ANY, ANY, from, to, ~0u, ~0u, images[image], range_of(image)};
    vkCmdPipelineBarrier(buffer, ALL, ALL, 0, 1, &(VkMemoryBarrier){S(MEMORY_BARRIER), NULL, ANY, ANY}, 0, NULL, 1, &change);
}

static void make_images(void) {
    VkImageUsageFlags usages[] = {USAGE(COLOR_ATTACHMENT), USAGE(DEPTH_STENCIL_ATTACHMENT), USAGE(COLOR_ATTACHMENT) | USAGE(TRANSFER_SRC),
                                  USAGE(TRANSFER_DST), USAGE(TRANSFER_DST)};
    for (int i = 0; i < IMAGES; i++) {
        uint32_t side = i == NOISE ? 512 : gpu.size;
        VkImageCreateInfo image = {S(IMAGE_CREATE_INFO), NULL, 0, VK_IMAGE_TYPE_2D, FORMATS[i], {side, side, 1}, 1, 1, 1, .usage = usages[i] | USAGE(SAMPLED)};
        VkMemoryRequirements needs;
        CHECK(vkCreateImage(gpu.device, &image, NULL, &images[i]));
        vkGetImageMemoryRequirements(gpu.device, images[i], &needs);
        CHECK(vkBindImageMemory(gpu.device, images[i], allocate(&gpu, needs, 0), 0));
        VkImageViewCreateInfo view = {S(IMAGE_VIEW_CREATE_INFO), NULL, 0, images[i], VK_IMAGE_VIEW_TYPE_2D, FORMATS[i], .subresourceRange = range_of(i)};
        CHECK(vkCreateImageView(gpu.device, &view, NULL, &views[i]));
    }
}

static void make_pass(int index) {
    struct pass play = PLAYS[index];
    uint32_t count = index == RESOLVE ? 1 : 2;
    VkAttachmentDescription attachments[2];
    for (int i = 0; i < 2; i++)
        attachments[i] = (VkAttachmentDescription){0, FORMATS[i ? DEPTH : play.colour], 1, play.loads ? VK_ATTACHMENT_LOAD_OP_LOAD : VK_ATTACHMENT_LOAD_OP_CLEAR,
                                                   .initialLayout = play.layouts[i][0], play.layouts[i][1]};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1, &(VkAttachmentReference){0, DURING[0]}, NULL,
                                    count == 2 ? &(VkAttachmentReference){1, DURING[1]} : NULL};
    VkPipelineStageFlags drawing = VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT;
    VkSubpassDependency around[] = {{~0u, 0, ALL, drawing, ANY, ANY}, {0, ~0u, drawing, ALL, ANY, ANY}};
    CHECK(vkCreateRenderPass(gpu.device, &(VkRenderPassCreateInfo){S(RENDER_PASS_CREATE_INFO), NULL, 0, count, attachments, 1, &subpass, 2, around}, NULL, &passes[index]));
    VkFramebufferCreateInfo framebuffer = {S(FRAMEBUFFER_CREATE_INFO), NULL, 0, passes[index], count, (VkImageView[]){views[play.colour], views[DEPTH]}, gpu.size, gpu.size, 1};
    CHECK(vkCreateFramebuffer(gpu.device, &framebuffer, NULL, &framebuffers[index]));
}

static VkPipelineLayout make_layout(void) {
    VkPipelineLayout made;
    CHECK(vkCreatePipelineLayout(gpu.device, &(VkPipelineLayoutCreateInfo){S(PIPELINE_LAYOUT_CREATE_INFO), NULL, 0, 1, &gpu.set_layout, 1, &PUSHED}, NULL, &made));
    return made;
}

static void make_inputs(void) {
    int sampled[] = {0, NOISE, COLOUR, DEPTH, HISTORY};
    VkDescriptorSetLayoutBinding bindings[5] = {{0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_ALL}};
    for (int i = 1; i < 5; i++) bindings[i] = (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, 1, VK_SHADER_STAGE_ALL};
    CHECK(vkCreateDescriptorSetLayout(gpu.device, &(VkDescriptorSetLayoutCreateInfo){S(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), NULL, 0, 5, bindings}, NULL, &gpu.set_layout));
    VkDescriptorPoolSize sizes[] = {{bindings[0].descriptorType, 1}, {bindings[1].descriptorType, 4}};
    CHECK(vkCreateDescriptorPool(gpu.device, &(VkDescriptorPoolCreateInfo){S(DESCRIPTOR_POOL_CREATE_INFO), NULL, 0, 1, 2, sizes}, NULL, &gpu.set_pool));
    CHECK(vkAllocateDescriptorSets(gpu.device, &(VkDescriptorSetAllocateInfo){S(DESCRIPTOR_SET_ALLOCATE_INFO), NULL, gpu.set_pool, 1, &gpu.set_layout}, &gpu.set));
    gpu.particles = make_buffer(&gpu, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    gpu.pixels = make_buffer(&gpu, VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT);
    for (int i = 0; i < 5; i++) {
        VkSampler sampler;
        CHECK(vkCreateSampler(gpu.device, &(VkSamplerCreateInfo){S(SAMPLER_CREATE_INFO), NULL, 0, i == 1, i == 1}, NULL, &sampler));
        VkWriteDescriptorSet write = {S(WRITE_DESCRIPTOR_SET), NULL, gpu.set, i, 0, 1, bindings[i].descriptorType,
                                      &(VkDescriptorImageInfo){sampler, views[sampled[i]], LAYOUT(SHADER_READ_ONLY)},
                                      &(VkDescriptorBufferInfo){gpu.particles.buffer, 0, VK_WHOLE_SIZE}};
        vkUpdateDescriptorSets(gpu.device, 1, &write, 0, NULL);
    }
    gpu.layout = make_layout();
}

/* All that it is made of is destroyed straight away. With no vertex shader, it is for compute. */
static struct program make_program(const char *name, const char *vertex, const char *last, int pass) {
    struct program made = {.has_depth = pass != RESOLVE};
    const char *files[] = {last, vertex};
    VkShaderStageFlagBits kinds[] = {vertex ? VK_SHADER_STAGE_FRAGMENT_BIT : VK_SHADER_STAGE_COMPUTE_BIT, VK_SHADER_STAGE_VERTEX_BIT};
    VkPipelineShaderStageCreateInfo stages[2] = {0};
    for (int i = 0; i < (vertex ? 2 : 1); i++) {
        stages[i] = make_stage(&gpu, kinds[i], files[i], NULL);
        VkShaderModuleCreateInfo code = read_code(files[i]);
        struct shader_info info = {1000482002, NULL, 0, kinds[i], i ? kinds[0] : 0, 1, code.codeSize, code.pCode, "main", 1, &gpu.set_layout, 1, &PUSHED};
        if (has_objects) CHECK(EXTENSION(&gpu, vkCreateShadersEXT)(gpu.device, 1, &info, NULL, &made.objects[i]));
    }
    VkPipelineLayout layout = make_layout();
    VkPipeline parts[2] = {VK_NULL_HANDLE};
    VkPipelineRenderingCreateInfo rendering = {S(PIPELINE_RENDERING_CREATE_INFO), NULL, 0, 1, &FORMATS[PLAYS[pass].colour], made.has_depth ? FORMATS[DEPTH] : 0};
    VkPipelineColorBlendAttachmentState blend = {made.has_depth, VK_BLEND_FACTOR_ONE, VK_BLEND_FACTOR_ONE, .colorWriteMask = 15};
    VkGraphicsPipelineCreateInfo info = {
        S(GRAPHICS_PIPELINE_CREATE_INFO), is_dynamic ? &rendering : NULL, 0, 2, stages,
        &(VkPipelineVertexInputStateCreateInfo){S(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO)},
        &(VkPipelineInputAssemblyStateCreateInfo){S(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO), .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST}, NULL,
        &(VkPipelineViewportStateCreateInfo){S(PIPELINE_VIEWPORT_STATE_CREATE_INFO), NULL, 0, 1, &(VkViewport){0, 0, gpu.size, gpu.size, 0, 1},
                                             1, &(VkRect2D){{0, 0}, {gpu.size, gpu.size}}},
        &(VkPipelineRasterizationStateCreateInfo){S(PIPELINE_RASTERIZATION_STATE_CREATE_INFO), .lineWidth = 1},
        &(VkPipelineMultisampleStateCreateInfo){S(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO), .rasterizationSamples = 1},
        &(VkPipelineDepthStencilStateCreateInfo){S(PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO), NULL, 0, is_lasting && made.has_depth, 1, VK_COMPARE_OP_LESS},
        &(VkPipelineColorBlendStateCreateInfo){S(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO), .attachmentCount = 1, .pAttachments = &blend},
        &(VkPipelineDynamicStateCreateInfo){S(PIPELINE_DYNAMIC_STATE_CREATE_INFO), NULL, 0, is_dynamic, &(VkDynamicState){VK_DYNAMIC_STATE_SCISSOR}},
        layout, is_dynamic ? VK_NULL_HANDLE : passes[pass]};
    for (int i = 0; i < 2 && vertex && setting("libraries", 0); i++) {
        VkGraphicsPipelineLibraryCreateInfoEXT state = {S(GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT), (void *)info.pNext, i ? 3 : 12};
        VkGraphicsPipelineCreateInfo part = info;
        part.pNext = &state, part.flags = VK_PIPELINE_CREATE_LIBRARY_BIT_KHR, part.stageCount = 1, part.pStages = &stages[i];
        CHECK(vkCreateGraphicsPipelines(gpu.device, VK_NULL_HANDLE, 1, &part, NULL, &parts[i]));
    }
    VkPipelineLibraryCreateInfoKHR linked = {S(PIPELINE_LIBRARY_CREATE_INFO_KHR), NULL, 2, parts};
    if (parts[0]) info = (VkGraphicsPipelineCreateInfo){S(GRAPHICS_PIPELINE_CREATE_INFO), &linked, .layout = layout};
    VkComputePipelineCreateInfo compute = {S(COMPUTE_PIPELINE_CREATE_INFO), NULL, 0, stages[0], layout};
    if (vertex) CHECK(vkCreateGraphicsPipelines(gpu.device, VK_NULL_HANDLE, 1, &info, NULL, &made.pipeline));
    else CHECK(vkCreateComputePipelines(gpu.device, VK_NULL_HANDLE, 1, &compute, NULL, &made.pipeline));
    for (int i = 0; i < 2; i++) vkDestroyShaderModule(gpu.device, stages[i].module, NULL);
    vkDestroyPipelineLayout(gpu.device, layout, NULL);
    name_object(&gpu, has_objects ? 1000482000 : VK_OBJECT_TYPE_PIPELINE, has_objects ? made.objects[0] : (uint64_t)made.pipeline, name);
    return made;
}

static void use(VkCommandBuffer buffer, struct program program) {
    if (!has_objects) return vkCmdBindPipeline(buffer, program.pipeline == wind.pipeline, program.pipeline);
    if (!program.objects[1]) return CALL(vkCmdBindShadersEXT, 1, &(VkShaderStageFlagBits){VK_SHADER_STAGE_COMPUTE_BIT}, program.objects);
    CALL(vkCmdBindShadersEXT, 2, ((VkShaderStageFlagBits[]){VK_SHADER_STAGE_FRAGMENT_BIT, VK_SHADER_STAGE_VERTEX_BIT}), program.objects);
    vkCmdSetDepthTestEnable(buffer, is_lasting && program.has_depth);
    CALL(vkCmdSetColorBlendEnableEXT, 0, 1, &(VkBool32){program.has_depth});
}

static void place(VkCommandBuffer buffer, float size, float depth) {
    vkCmdPushConstants(buffer, gpu.layout, VK_SHADER_STAGE_ALL, 0, 8, (float[]){size, depth});
}

/* The first draw of a pass relies on this, and later ones change it. */
static void set_up(VkCommandBuffer buffer, int pass) {
    VkRect2D all = {{0, 0}, {gpu.size, gpu.size}};
    vkCmdBindDescriptorSets(buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, gpu.layout, 0, 1, &gpu.set, 0, NULL);
    use(buffer, pass == RESOLVE ? smooth : is_lasting && pass == FIRST ? ground : it);
    place(buffer, pass == RESOLVE || !is_lasting ? setting("tiny", 0) ? 1e-4 : 1 : pass == FIRST ? 0.5 : 0.25, pass == FIRST ? 0.4 : 0.3);
    if (is_dynamic && !has_objects) vkCmdSetScissor(buffer, 0, 1, &all);
    if (!has_objects) return;
    vkCmdSetViewportWithCount(buffer, 1, &(VkViewport){0, 0, gpu.size, gpu.size, 0, 1}), vkCmdSetScissorWithCount(buffer, 1, &all);
    vkCmdSetPrimitiveTopology(buffer, VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST), vkCmdSetPrimitiveRestartEnable(buffer, 0);
    vkCmdSetRasterizerDiscardEnable(buffer, 0), vkCmdSetCullMode(buffer, 0), vkCmdSetFrontFace(buffer, 0), vkCmdSetDepthBiasEnable(buffer, 0);
    vkCmdSetDepthWriteEnable(buffer, 1), vkCmdSetDepthCompareOp(buffer, VK_COMPARE_OP_LESS), vkCmdSetStencilTestEnable(buffer, 0);
    CALL(vkCmdSetVertexInputEXT, 0, NULL, 0, NULL), CALL(vkCmdSetPolygonModeEXT, 0), CALL(vkCmdSetAlphaToCoverageEnableEXT, 0);
    CALL(vkCmdSetRasterizationSamplesEXT, 1), CALL(vkCmdSetSampleMaskEXT, 1, &(VkSampleMask){1});
    CALL(vkCmdSetColorWriteMaskEXT, 0, 1, &(VkColorComponentFlags){15});
    CALL(vkCmdSetColorBlendEquationEXT, 0, 1, (&(VkColorBlendEquationEXT){VK_BLEND_FACTOR_ONE, VK_BLEND_FACTOR_ONE}));
}

static void draw(VkCommandBuffer buffer, int pass) {
    for (int calls = setting("calls", 1), vertices = setting("vertices", 6), instances = setting("instances", 1); calls--;)
        vkCmdDraw(buffer, vertices, instances, 0, 0);
    if (!is_lasting || pass == RESOLVE) return;
    use(buffer, it), place(buffer, pass == FIRST ? 1 : 0.75, pass == FIRST ? 0.6 : 0.5);
    vkCmdDraw(buffer, 6, 1, 0, 0);
}

static VkCommandBuffer begin(const VkCommandBufferInheritanceInfo *inherited) {
    VkCommandBuffer made;
    CHECK(vkAllocateCommandBuffers(gpu.device, &(VkCommandBufferAllocateInfo){S(COMMAND_BUFFER_ALLOCATE_INFO), NULL, pool, inherited != NULL, 1}, &made));
    uint32_t flags = (setting("reused", 0) ? 0 : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT) | (inherited ? VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT : 0);
    CHECK(vkBeginCommandBuffer(made, &(VkCommandBufferBeginInfo){S(COMMAND_BUFFER_BEGIN_INFO), NULL, flags, inherited}));
    return made;
}

/* A frame's primaries, and its secondaries. */
static VkCommandBuffer recorded[2][8];
static uint32_t counts[2];

static void end(VkCommandBuffer buffer, int is_secondary) {
    CHECK(vkEndCommandBuffer(buffer));
    recorded[is_secondary][counts[is_secondary]++] = buffer;
}

/* With `suspend`, it goes on in another command buffer, which is returned. */
static VkCommandBuffer play(VkCommandBuffer buffer, int pass) {
    struct pass it = PLAYS[pass];
    int count = pass == RESOLVE ? 1 : 2, is_secondary = setting("secondary", 0), used[] = {it.colour, DEPTH};
    VkRect2D area = {{0, 0}, {gpu.size, gpu.size}};
    VkClearValue clears[] = {{.color = {{0}}}, {.depthStencil = {1}}};
    VkRenderingAttachmentInfo attachments[2];
    for (int i = 0; i < count && is_dynamic; i++) {
        turn(buffer, used[i], it.layouts[i][0], DURING[i]);
        attachments[i] = (VkRenderingAttachmentInfo){S(RENDERING_ATTACHMENT_INFO), NULL, views[used[i]], DURING[i], .clearValue = clears[i],
                                                     .loadOp = it.loads ? VK_ATTACHMENT_LOAD_OP_LOAD : VK_ATTACHMENT_LOAD_OP_CLEAR};
    }
    VkRenderingInfo rendering = {S(RENDERING_INFO), NULL, is_secondary, area, 1, 0, 1, attachments, count == 2 ? attachments + 1 : NULL};
    if (setting("suspend", 0)) {
        rendering.flags = VK_RENDERING_SUSPENDING_BIT;
        vkCmdBeginRendering(buffer, &rendering), vkCmdEndRendering(buffer), end(buffer, 0);
        buffer = begin(NULL), rendering.flags = is_secondary | VK_RENDERING_RESUMING_BIT;
    }
    if (!is_secondary) set_up(buffer, pass);
    if (is_dynamic) vkCmdBeginRendering(buffer, &rendering);
    else vkCmdBeginRenderPass(buffer, &(VkRenderPassBeginInfo){S(RENDER_PASS_BEGIN_INFO), NULL, passes[pass], framebuffers[pass], area, count, clears}, is_secondary);
    if (is_secondary) {
        VkCommandBufferInheritanceRenderingInfo formats = {S(COMMAND_BUFFER_INHERITANCE_RENDERING_INFO), NULL, rendering.flags & ~1u, 0, 1, &FORMATS[it.colour],
                                                           count == 2 ? FORMATS[DEPTH] : 0, 0, 1};
        VkCommandBuffer inner = begin(&(VkCommandBufferInheritanceInfo){S(COMMAND_BUFFER_INHERITANCE_INFO), &formats, is_dynamic ? VK_NULL_HANDLE : passes[pass]});
        set_up(inner, pass), draw(inner, pass), end(inner, 1);
        vkCmdExecuteCommands(buffer, 1, &inner);
    } else draw(buffer, pass);
    is_dynamic ? vkCmdEndRendering(buffer) : vkCmdEndRenderPass(buffer);
    for (int i = 0; i < count && is_dynamic; i++) turn(buffer, used[i], DURING[i], it.layouts[i][1]);
    return buffer;
}

static void record(VkQueryPool queries) {
    VkImageSubresourceLayers layer = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
    VkExtent3D extent = {gpu.size, gpu.size, 1};
    VkCommandBuffer buffer = begin(NULL);
    if (!is_lasting) return end(play(buffer, FIRST), 0);
    vkCmdBindDescriptorSets(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, gpu.layout, 0, 1, &gpu.set, 0, NULL);
    use(buffer, wind), vkCmdDispatch(buffer, gpu.size * gpu.size / 256, 1, 1);
    turn(buffer, NOISE, LAYOUT(SHADER_READ_ONLY), LAYOUT(SHADER_READ_ONLY));
    buffer = play(play(buffer, FIRST), SECOND);
    if (queries) vkCmdResetQueryPool(buffer, queries, 0, 1), vkCmdBeginQuery(buffer, queries, 0, 0);
    buffer = play(buffer, RESOLVE);
    if (queries) vkCmdEndQuery(buffer, queries, 0);
    turn(buffer, HISTORY, LAYOUT(SHADER_READ_ONLY), LAYOUT(TRANSFER_DST));
    vkCmdCopyImage(buffer, images[SMOOTH], LAYOUT(TRANSFER_SRC), images[HISTORY], LAYOUT(TRANSFER_DST), 1, &(VkImageCopy){layer, {0}, layer, {0}, extent});
    for (int i = 0; i <= setting("racing", 0); i++)
        vkCmdCopyImageToBuffer(buffer, images[SMOOTH], LAYOUT(TRANSFER_SRC), gpu.pixels.buffer, 1, &(VkBufferImageCopy){0, 0, 0, layer, {0}, extent});
    turn(buffer, HISTORY, LAYOUT(TRANSFER_DST), LAYOUT(SHADER_READ_ONLY));
    end(buffer, 0);
}

static void submit(int keeps) {
    CHECK(vkQueueSubmit(gpu.queue, 1, &(VkSubmitInfo){S(SUBMIT_INFO), .commandBufferCount = counts[0], recorded[0]}, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(gpu.queue));
    for (int i = 0; i < 2 && !keeps; counts[i++] = 0)
        if (counts[i]) vkFreeCommandBuffers(gpu.device, pool, counts[i], recorded[i]);
}

static void load(void) {
    for (int i = 0; i < BUFFER_BYTES / 4; i++) ((uint32_t *)gpu.pixels.mapped)[i] = i * i * 2654435761u;
    VkCommandBuffer buffer = begin(NULL);
    for (int image = HISTORY; image <= NOISE; image++) {
        VkImageSubresourceRange range = range_of(image);
        turn(buffer, image, 0, LAYOUT(TRANSFER_DST));
        if (image == HISTORY) vkCmdClearColorImage(buffer, images[image], LAYOUT(TRANSFER_DST), &(VkClearColorValue){{0}}, 1, &range);
        else vkCmdCopyBufferToImage(buffer, gpu.pixels.buffer, images[image], LAYOUT(TRANSFER_DST), 1, &(VkBufferImageCopy){0, 0, 0, {1, 0, 0, 1}, {0}, {512, 512, 1}});
        turn(buffer, image, LAYOUT(TRANSFER_DST), LAYOUT(SHADER_READ_ONLY));
    }
    end(buffer, 0), submit(0);
}

static uint32_t hash(uint32_t sum, const uint32_t *words, int count) {
    while (count--) sum = (sum ^ *words++) * 16777619;
    return sum;
}

static double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

int main(int count, char **words) {
    arguments = words;
    is_lasting = setting("lasting", 0), has_objects = setting("objects", 0);
    is_dynamic = setting("dynamic", 0) || setting("suspend", 0) || has_objects;
    gpu.size = setting("size", is_lasting ? 64 : 256);
    open_device(&gpu, "effects");
    CHECK(vkCreateCommandPool(gpu.device, &(VkCommandPoolCreateInfo){S(COMMAND_POOL_CREATE_INFO)}, NULL, &pool));
    make_images(), make_inputs(), load();
    for (int pass = 0; pass < PASSES; pass++) make_pass(pass);
    wind = make_program("wind", NULL, "wind", FIRST), it = make_program("it", "vertex", "fragment", FIRST);
    ground = make_program("ground", "quad", "plain", FIRST), smooth = make_program("smooth", "quad", "smooth", RESOLVE);
    VkQueryPool queries = VK_NULL_HANDLE;
    VkQueryPoolCreateInfo counting = {S(QUERY_POOL_CREATE_INFO), NULL, 0, VK_QUERY_TYPE_PIPELINE_STATISTICS, 1, VK_QUERY_PIPELINE_STATISTIC_VERTEX_SHADER_INVOCATIONS_BIT};
    if (setting("queries", 0)) CHECK(vkCreateQueryPool(gpu.device, &counting, NULL, &queries));
    /* With `saving`, it prints the part of a frame that the edited shader saves. The two take turns, as a machine's speed moves. */
    struct program sides[] = {it, setting("saving", 0) ? make_program("edited", "vertex", "edited", FIRST) : it};
    double took[2];
    for (int frame = 0; frame != setting("frames", -1); frame++) {
        it = sides[frame % 2], took[frame % 2] = -cpu_seconds();
        if (!counts[0]) record(queries);
        submit(setting("reused", 0));
        took[frame % 2] += cpu_seconds();
        uint32_t vertices = 0, pixels = gpu.size * gpu.size;
        if (queries) CHECK(vkGetQueryPoolResults(gpu.device, queries, 0, 1, 4, &vertices, 4, VK_QUERY_RESULT_WAIT_BIT));
        if (is_lasting) printf("%08x\n", hash(hash(vertices, gpu.pixels.mapped, 4 * pixels), gpu.particles.mapped, pixels)), fflush(stdout);
        if (setting("saving", 0) && frame % 2) printf("%f\n", 1 - took[1] / took[0]);
    }
}
