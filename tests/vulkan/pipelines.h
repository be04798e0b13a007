/* The scene's pipelines. Their SPIR-V is read from scene.ENDING.spv in the current folder. */
#include "gpu.h"

static VkShaderModuleCreateInfo read_code(const char *ending) {
    static uint32_t words[2][1 << 14];
    static int turn;
    char path[32];
    snprintf(path, sizeof path, "scene.%s.spv", ending);
    FILE *file = fopen(path, "rb");
    check(file ? VK_SUCCESS : VK_ERROR_UNKNOWN, path);
    turn = !turn;
    VkShaderModuleCreateInfo code = {S(SHADER_MODULE_CREATE_INFO), .codeSize = fread(words[turn], 1, sizeof *words, file), .pCode = words[turn]};
    fclose(file);
    return code;
}

static const VkSpecializationMapEntry ENTRIES[] = {{0, 0, sizeof(int)}, {1, sizeof(int), sizeof(int)}};

static VkPipelineShaderStageCreateInfo make_stage(struct gpu *gpu, VkShaderStageFlagBits stage, const char *ending, const VkSpecializationInfo *constants) {
    VkPipelineShaderStageCreateInfo made = {S(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = stage, .pName = "main", .pSpecializationInfo = constants};
    VkShaderModuleCreateInfo code = read_code(ending);
    CHECK(vkCreateShaderModule(gpu->device, &code, NULL, &made.module));
    return made;
}

static void name_object(struct gpu *gpu, VkObjectType type, uint64_t handle, const char *name) {
    VkDebugUtilsObjectNameInfoEXT info = {S(DEBUG_UTILS_OBJECT_NAME_INFO_EXT), NULL, type, handle, name};
    if (name && !setting("unnamed", 0)) CHECK(EXTENSION(gpu, vkSetDebugUtilsObjectNameEXT)(gpu->device, &info));
}

/* `first` is the ending of its first stage. With `libraries`, it is linked from two, which are never destroyed. */
static VkPipeline make_graphics(struct gpu *gpu, const char *name, const char *first, int steps, int waves) {
    VkSpecializationInfo constants = {2, ENTRIES, 2 * sizeof(int), (int[]){steps, waves}};
    int is_mesh = strcmp(first, "mesh") == 0, is_dynamic = setting("dynamic", 0) || setting("suspend", 0);
    VkPipelineShaderStageCreateInfo stages[] = {make_stage(gpu, is_mesh ? VK_SHADER_STAGE_MESH_BIT_EXT : VK_SHADER_STAGE_VERTEX_BIT, first, &constants),
                                                make_stage(gpu, VK_SHADER_STAGE_FRAGMENT_BIT, "frag", &constants)};
    VkPipelineRenderingCreateInfo rendering = {S(PIPELINE_RENDERING_CREATE_INFO), NULL, gpu->view_mask, 1, &(VkFormat){(VkFormat)FORMAT}};
    /* With blending, no draw hides an earlier one, so the driver can drop none. */
    VkPipelineColorBlendAttachmentState blend = {1, VK_BLEND_FACTOR_SRC_ALPHA, VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA, .colorWriteMask = 15};
    VkGraphicsPipelineCreateInfo info = {
        S(GRAPHICS_PIPELINE_CREATE_INFO), is_dynamic ? &rendering : NULL, 0, 2, stages,
        &(VkPipelineVertexInputStateCreateInfo){S(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO)},
        &(VkPipelineInputAssemblyStateCreateInfo){S(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO), .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST}, NULL,
        &(VkPipelineViewportStateCreateInfo){S(PIPELINE_VIEWPORT_STATE_CREATE_INFO), NULL, 0, 1, &(VkViewport){0, 0, gpu->size, gpu->size, 0, 1},
                                             1, &(VkRect2D){{0, 0}, {gpu->size, gpu->size}}},
        &(VkPipelineRasterizationStateCreateInfo){S(PIPELINE_RASTERIZATION_STATE_CREATE_INFO), .lineWidth = 1},
        &(VkPipelineMultisampleStateCreateInfo){S(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO), .rasterizationSamples = 1}, NULL,
        &(VkPipelineColorBlendStateCreateInfo){S(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO), .attachmentCount = 1, .pAttachments = &blend},
        .layout = gpu->layout, .renderPass = is_dynamic ? VK_NULL_HANDLE : gpu->pass};
    VkPipeline made, parts[2] = {VK_NULL_HANDLE};
    VkPipelineLibraryCreateInfoKHR linked = {S(PIPELINE_LIBRARY_CREATE_INFO_KHR), NULL, 2, parts};
    for (int i = 0; i < 2 && setting("libraries", 0); i++) {
        /* The code goes in the stage itself, as DXVK's does. */
        VkShaderModuleCreateInfo code = read_code(i ? "frag" : first);
        VkPipelineShaderStageCreateInfo stage = stages[i];
        stage.pNext = &code, stage.module = VK_NULL_HANDLE;
        VkGraphicsPipelineLibraryCreateInfoEXT state = {S(GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT), (void *)info.pNext, i ? 12 : 3};
        VkGraphicsPipelineCreateInfo part = info;
        part.pNext = &state, part.flags = VK_PIPELINE_CREATE_LIBRARY_BIT_KHR, part.stageCount = 1, part.pStages = &stage;
        CHECK(vkCreateGraphicsPipelines(gpu->device, VK_NULL_HANDLE, 1, &part, NULL, &parts[i]));
    }
    if (parts[0]) info = (VkGraphicsPipelineCreateInfo){S(GRAPHICS_PIPELINE_CREATE_INFO), &linked, .layout = gpu->layout};
    CHECK(vkCreateGraphicsPipelines(gpu->device, VK_NULL_HANDLE, 1, &info, NULL, &made));
    for (int i = 0; i < 2; i++) vkDestroyShaderModule(gpu->device, stages[i].module, NULL);
    name_object(gpu, VK_OBJECT_TYPE_PIPELINE, (uint64_t)made, name);
    return made;
}

/* It is known by its module's name alone. */
static VkPipeline make_compute(struct gpu *gpu, const char *name, int waves) {
    VkSpecializationInfo constants = {2, ENTRIES, 2 * sizeof(int), (int[]){0, waves}};
    VkComputePipelineCreateInfo info = {S(COMPUTE_PIPELINE_CREATE_INFO), .stage = make_stage(gpu, VK_SHADER_STAGE_COMPUTE_BIT, "comp", &constants),
                                        .layout = gpu->layout};
    VkPipeline made;
    name_object(gpu, VK_OBJECT_TYPE_SHADER_MODULE, (uint64_t)info.stage.module, name);
    CHECK(vkCreateComputePipelines(gpu->device, VK_NULL_HANDLE, 1, &info, NULL, &made));
    vkDestroyShaderModule(gpu->device, info.stage.module, NULL);
    return made;
}

/* VkShaderCreateInfoEXT, which is newer than Debian 12's headers. */
struct shader_info {
    VkStructureType type;
    const void *next;
    uint32_t flags, stage, next_stage, code_type;
    size_t code_size;
    const void *code;
    const char *name;
    uint32_t set_layout_count;
    const VkDescriptorSetLayout *set_layouts;
    uint32_t range_count;
    const void *ranges, *constants;
};
typedef VkResult (*PFN_vkCreateShadersEXT)(VkDevice, uint32_t, const struct shader_info *, const void *, uint64_t *);
typedef void (*PFN_vkCmdBindShadersEXT)(VkCommandBuffer, uint32_t, const VkShaderStageFlagBits *, const uint64_t *);

static uint64_t make_shader_object(struct gpu *gpu, const char *name) {
    VkShaderModuleCreateInfo code = read_code("comp");
    struct shader_info info = {1000482002, NULL, 0, VK_SHADER_STAGE_COMPUTE_BIT, 0, 1, code.codeSize, code.pCode, "main", 1, &gpu->set_layout};
    uint64_t made;
    CHECK(EXTENSION(gpu, vkCreateShadersEXT)(gpu->device, 1, &info, NULL, &made));
    name_object(gpu, 1000482000, made, name);
    return made;
}

static VkPipeline make_rays(struct gpu *gpu, const char *name, VkStridedDeviceAddressRegionKHR *table) {
    VkPipelineShaderStageCreateInfo stage = make_stage(gpu, VK_SHADER_STAGE_RAYGEN_BIT_KHR, "rgen", NULL);
    VkRayTracingShaderGroupCreateInfoKHR group = {S(RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR), NULL, 0, 0, ~0u, ~0u, ~0u};
    VkRayTracingPipelineCreateInfoKHR info = {S(RAY_TRACING_PIPELINE_CREATE_INFO_KHR), NULL, 0, 1, &stage, 1, &group, 1, .layout = gpu->layout};
    VkPipeline made;
    CHECK(EXTENSION(gpu, vkCreateRayTracingPipelinesKHR)(gpu->device, VK_NULL_HANDLE, VK_NULL_HANDLE, 1, &info, NULL, &made));
    struct buffer handles = make_buffer(gpu, VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
    CHECK(EXTENSION(gpu, vkGetRayTracingShaderGroupHandlesKHR)(gpu->device, made, 0, 1, 32, handles.mapped));
    VkBufferDeviceAddressInfo address = {S(BUFFER_DEVICE_ADDRESS_INFO), NULL, handles.buffer};
    *table = (VkStridedDeviceAddressRegionKHR){vkGetBufferDeviceAddress(gpu->device, &address), 32, 32};
    name_object(gpu, VK_OBJECT_TYPE_PIPELINE, (uint64_t)made, name);
    return made;
}
