/* A Vulkan device, and the objects that the scene makes on it. Settings are arguments of the form name=N. */
#define VK_USE_PLATFORM_XLIB_KHR
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define S(name) .sType = VK_STRUCTURE_TYPE_##name
#define CHECK(call) check(call, #call)
#define EXTENSION(gpu, name) ((PFN_##name)vkGetDeviceProcAddr((gpu)->device, #name))

enum { FORMAT = VK_FORMAT_R8G8B8A8_UNORM, BUFFER_BYTES = 1 << 20 };

static char **arguments;

static int setting(const char *name, int value) {
    size_t length = strlen(name);
    for (char **word = arguments + 1; *word; word++)
        if (strncmp(*word, name, length) == 0 && (!(*word)[length] || (*word)[length] == '='))
            value = (*word)[length] ? atoi(*word + length + 1) : 1;
    return value;
}

static void check(VkResult result, const char *call) {
    if (result < 0) {
        fprintf(stderr, "scene: %s gave %d\n", call, result);
        exit(3);
    }
}

struct buffer {
    VkBuffer buffer;
    VkDeviceMemory memory;
    void *mapped;
};

struct gpu {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    uint32_t size, view_mask;
    VkImage image;
    VkDeviceMemory image_memory;
    VkImageView view;
    VkRenderPass pass;
    VkFramebuffer framebuffer;
    struct buffer particles, pixels;
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool set_pool;
    VkDescriptorSet set;
    VkPipelineLayout layout;
};

/* Newer than Debian 12's headers. */
struct one_feature {
    VkStructureType type;
    void *next;
    VkBool32 enabled, unused;
};

static int has_addresses(void) { return setting("rays", 0) || setting("generated", 0); }

static void open_device(struct gpu *gpu, const char *engine) {
    const char *of_instance[] = {"VK_EXT_debug_utils", "VK_KHR_surface", "VK_KHR_xlib_surface"}, *names[8];
    VkApplicationInfo application = {S(APPLICATION_INFO), .pApplicationName = setting("gamescope", 0) ? "gamescope" : NULL,
                                     .pEngineName = engine, .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo instance = {S(INSTANCE_CREATE_INFO), .pApplicationInfo = &application,
                                     .enabledExtensionCount = setting("window", 0) ? 3 : 1, .ppEnabledExtensionNames = of_instance};
    CHECK(vkCreateInstance(&instance, NULL, &gpu->instance));
    uint32_t count = 1;
    CHECK(vkEnumeratePhysicalDevices(gpu->instance, &count, &gpu->physical));

    VkPhysicalDeviceVulkan13Features three = {S(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES), .dynamicRendering = 1, .synchronization2 = 1, .maintenance4 = 1,
                                              .pipelineCreationCacheControl = 1};
    VkPhysicalDeviceVulkan12Features two = {S(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), &three, .bufferDeviceAddress = has_addresses()};
    VkPhysicalDeviceVulkan11Features one = {S(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES), &two, .multiview = 1};
    VkPhysicalDeviceFeatures2 features = {S(PHYSICAL_DEVICE_FEATURES_2), &one, {.pipelineStatisticsQuery = setting("queries", 0)}};
    VkPhysicalDeviceGraphicsPipelineLibraryFeaturesEXT libraries = {S(PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT), NULL, 1};
    VkPhysicalDeviceMeshShaderFeaturesEXT mesh = {S(PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT), .meshShader = 1};
    VkPhysicalDeviceRayTracingPipelineFeaturesKHR rays = {S(PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR), NULL, 1};
    VkPhysicalDeviceShaderModuleIdentifierFeaturesEXT identifiers = {S(PHYSICAL_DEVICE_SHADER_MODULE_IDENTIFIER_FEATURES_EXT), NULL, 1};
    struct one_feature objects = {1000482000, NULL, 1}, fifth = {1000470000, NULL, 1};
    struct one_feature generated = {1000572000, &fifth, 1}, binaries = {1000483000, &fifth, 1};
    count = 0;
    if (setting("window", 0)) names[count++] = "VK_KHR_swapchain";
    if (setting("boundary", 0)) names[count++] = "VK_EXT_frame_boundary";
    if (setting("libraries", 0))
        names[count++] = "VK_KHR_pipeline_library", names[count++] = "VK_EXT_graphics_pipeline_library", three.pNext = &libraries;
    if (setting("mesh", 0)) names[count++] = "VK_EXT_mesh_shader", three.pNext = &mesh;
    if (setting("objects", 0)) names[count++] = "VK_EXT_shader_object", three.pNext = &objects;
    if (setting("identifiers", 0)) names[count++] = "VK_EXT_shader_module_identifier", three.pNext = &identifiers;
    if (setting("generated", 0)) names[count++] = "VK_EXT_device_generated_commands", three.pNext = &generated;
    if (setting("binaries", 0)) names[count++] = "VK_KHR_pipeline_binary", three.pNext = &binaries;
    if (setting("generated", 0) || setting("binaries", 0)) names[count++] = "VK_KHR_maintenance5";
    if (setting("rays", 0)) {
        names[count++] = "VK_KHR_ray_tracing_pipeline", names[count++] = "VK_KHR_acceleration_structure";
        names[count++] = "VK_KHR_deferred_host_operations", three.pNext = &rays;
    }
    VkDeviceQueueCreateInfo queue = {S(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device = {S(DEVICE_CREATE_INFO), &features, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue,
                                 .enabledExtensionCount = count, .ppEnabledExtensionNames = names};
    CHECK(vkCreateDevice(gpu->physical, &device, NULL, &gpu->device));
    vkGetDeviceQueue(gpu->device, 0, 0, &gpu->queue);
}

static VkDeviceMemory allocate(struct gpu *gpu, VkMemoryRequirements needs, VkMemoryPropertyFlags flags) {
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(gpu->physical, &memory);
    VkMemoryAllocateFlagsInfo addressed = {S(MEMORY_ALLOCATE_FLAGS_INFO), .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {S(MEMORY_ALLOCATE_INFO), has_addresses() ? &addressed : NULL, needs.size, 0};
    while (!(needs.memoryTypeBits >> info.memoryTypeIndex & 1) || (memory.memoryTypes[info.memoryTypeIndex].propertyFlags & flags) != flags)
        info.memoryTypeIndex++;
    VkDeviceMemory made;
    CHECK(vkAllocateMemory(gpu->device, &info, NULL, &made));
    return made;
}

static struct buffer make_buffer(struct gpu *gpu, VkBufferUsageFlags usage) {
    struct buffer made;
    VkMemoryRequirements needs;
    CHECK(vkCreateBuffer(gpu->device, &(VkBufferCreateInfo){S(BUFFER_CREATE_INFO), .size = BUFFER_BYTES, .usage = usage}, NULL, &made.buffer));
    vkGetBufferMemoryRequirements(gpu->device, made.buffer, &needs);
    made.memory = allocate(gpu, needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    CHECK(vkBindBufferMemory(gpu->device, made.buffer, made.memory, 0));
    CHECK(vkMapMemory(gpu->device, made.memory, 0, VK_WHOLE_SIZE, 0, &made.mapped));
    memset(made.mapped, 0, BUFFER_BYTES);
    return made;
}

static void destroy_buffer(struct gpu *gpu, struct buffer buffer) {
    vkDestroyBuffer(gpu->device, buffer.buffer, NULL);
    vkFreeMemory(gpu->device, buffer.memory, NULL);
}

static void open_gpu(struct gpu *gpu, const char *engine) {
    open_device(gpu, engine);
    VkDevice device = gpu->device;
    gpu->size = setting("size", 32), gpu->view_mask = setting("multiview", 0) ? 3 : 0;
    VkImageCreateInfo image = {S(IMAGE_CREATE_INFO), .imageType = VK_IMAGE_TYPE_2D, .format = (VkFormat)FORMAT, .extent = {gpu->size, gpu->size, 1},
                               .mipLevels = 1, .arrayLayers = 2, .samples = 1,
                               .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
    CHECK(vkCreateImage(device, &image, NULL, &gpu->image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, gpu->image, &needs);
    CHECK(vkBindImageMemory(device, gpu->image, gpu->image_memory = allocate(gpu, needs, 0), 0));
    VkImageViewCreateInfo view = {S(IMAGE_VIEW_CREATE_INFO), .image = gpu->image, .viewType = VK_IMAGE_VIEW_TYPE_2D_ARRAY, .format = image.format,
                                  .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, gpu->view_mask ? 2 : 1}};
    CHECK(vkCreateImageView(device, &view, NULL, &gpu->view));

    VkAttachmentDescription attachment = {.format = image.format, .samples = 1, .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                          .initialLayout = VK_IMAGE_LAYOUT_GENERAL, .finalLayout = VK_IMAGE_LAYOUT_GENERAL};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1, .pColorAttachments = &(VkAttachmentReference){0, VK_IMAGE_LAYOUT_GENERAL}};
    VkRenderPassMultiviewCreateInfo views = {S(RENDER_PASS_MULTIVIEW_CREATE_INFO), .subpassCount = 1, .pViewMasks = &gpu->view_mask};
    VkRenderPassCreateInfo pass = {S(RENDER_PASS_CREATE_INFO), gpu->view_mask ? &views : NULL, 0, 1, &attachment, 1, &subpass};
    CHECK(vkCreateRenderPass(device, &pass, NULL, &gpu->pass));
    VkFramebufferCreateInfo framebuffer = {S(FRAMEBUFFER_CREATE_INFO), NULL, 0, gpu->pass, 1, &gpu->view, gpu->size, gpu->size, 1};
    CHECK(vkCreateFramebuffer(device, &framebuffer, NULL, &gpu->framebuffer));

    gpu->particles = make_buffer(gpu, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT);
    gpu->pixels = make_buffer(gpu, VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    /* No shader reads the second binding, or the push constants. */
    uint32_t count = setting("uniforms", 0) ? 2 : 1;
    VkDescriptorSetLayoutBinding bindings[] = {{0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_ALL},
                                               {1, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1, VK_SHADER_STAGE_ALL}};
    VkDescriptorSetLayoutCreateInfo set_layout = {S(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), NULL, 0, count, bindings};
    CHECK(vkCreateDescriptorSetLayout(device, &set_layout, NULL, &gpu->set_layout));
    VkDescriptorPoolCreateInfo pool = {S(DESCRIPTOR_POOL_CREATE_INFO), NULL, 0, 1, count,
                                       (VkDescriptorPoolSize[]){{bindings[0].descriptorType, 1}, {bindings[1].descriptorType, 1}}};
    CHECK(vkCreateDescriptorPool(device, &pool, NULL, &gpu->set_pool));
    VkDescriptorSetAllocateInfo set = {S(DESCRIPTOR_SET_ALLOCATE_INFO), NULL, gpu->set_pool, 1, &gpu->set_layout};
    CHECK(vkAllocateDescriptorSets(device, &set, &gpu->set));
    for (uint32_t i = 0; i < count; i++) {
        VkWriteDescriptorSet write = {S(WRITE_DESCRIPTOR_SET), NULL, gpu->set, i, 0, 1, bindings[i].descriptorType,
                                      .pBufferInfo = &(VkDescriptorBufferInfo){gpu->particles.buffer, 0, i ? 16 : VK_WHOLE_SIZE}};
        vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
    }
    VkPipelineLayoutCreateInfo layout = {S(PIPELINE_LAYOUT_CREATE_INFO), NULL, 0, 1, &gpu->set_layout,
                                         setting("push", 0), &(VkPushConstantRange){VK_SHADER_STAGE_ALL, 0, 4}};
    CHECK(vkCreatePipelineLayout(device, &layout, NULL, &gpu->layout));
}

static void close_gpu(struct gpu *gpu) {
    VkDevice device = gpu->device;
    vkDestroyPipelineLayout(device, gpu->layout, NULL);
    vkDestroyDescriptorPool(device, gpu->set_pool, NULL);
    vkDestroyDescriptorSetLayout(device, gpu->set_layout, NULL);
    destroy_buffer(gpu, gpu->particles);
    destroy_buffer(gpu, gpu->pixels);
    vkDestroyFramebuffer(device, gpu->framebuffer, NULL);
    vkDestroyRenderPass(device, gpu->pass, NULL);
    vkDestroyImageView(device, gpu->view, NULL);
    vkDestroyImage(device, gpu->image, NULL);
    vkFreeMemory(device, gpu->image_memory, NULL);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(gpu->instance, NULL);
}
