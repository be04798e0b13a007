/* Scenes that make and free memory, each frame of which ends in a marker. They print the driver's own sizes.
 *
 *   ways            every way to bind and upload; each frame prints what is allocated, and what it has uploaded
 *   labels          make_label makes an image in each of 200 frames, and prints the size of one; with `mended` it is
 *                   freed, and with `allocator` it is made as by Vulkan Memory Allocator
 */
#include "gpu.h"

static struct gpu gpu;
static VkCommandBuffer commands;
static VkDeviceSize held;

struct image {
    VkImage image;
    VkMemoryRequirements needs;
    VkDeviceMemory memory;
};

static void name(VkObjectType type, void *object, const char *text) {
    VkDebugUtilsObjectNameInfoEXT info = {S(DEBUG_UTILS_OBJECT_NAME_INFO_EXT), NULL, type, (uint64_t)object, text};
    CHECK(EXTENSION(&gpu, vkSetDebugUtilsObjectNameEXT)(gpu.device, &info));
}

#define IMAGE(format, side, levels, layers) \
    &(VkImageCreateInfo){S(IMAGE_CREATE_INFO), NULL, 0, VK_IMAGE_TYPE_2D, (VkFormat)format, {side, side, 1}, levels, layers, 1, \
                         .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT}

static struct image make_image(const VkImageCreateInfo *info) {
    struct image made = {0};
    CHECK(vkCreateImage(gpu.device, info, NULL, &made.image));
    vkGetImageMemoryRequirements(gpu.device, made.image, &made.needs);
    return made;
}

__attribute__((noinline)) static void vmaCreateImage(const VkImageCreateInfo *info, VkImage *made) {
    CHECK(vkCreateImage(gpu.device, info, NULL, made));
}

static struct image make_label(void) {
    struct image made;
    if (setting("allocator", 0)) vmaCreateImage(IMAGE(FORMAT, 64, 1, 1), &made.image);
    else CHECK(vkCreateImage(gpu.device, IMAGE(FORMAT, 64, 1, 1), NULL, &made.image));
    vkGetImageMemoryRequirements(gpu.device, made.image, &made.needs);
    CHECK(vkBindImageMemory(gpu.device, made.image, made.memory = allocate(&gpu, made.needs, 0), 0));
    return made;
}

static void begin(void) {
    CHECK(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){S(COMMAND_BUFFER_BEGIN_INFO)}));
}

static void submit(void) {
    CHECK(vkQueueSubmit(gpu.queue, 1, &(VkSubmitInfo){S(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &commands}, NULL));
    CHECK(vkQueueWaitIdle(gpu.queue));
    EXTENSION(&gpu, vkQueueInsertDebugUtilsLabelEXT)(gpu.queue, &(VkDebugUtilsLabelEXT){S(DEBUG_UTILS_LABEL_EXT), NULL, "vr-marker,frame_end"});
}

static void step(int64_t change, long uploaded) {
    printf("%lu %ld\n", held += change, uploaded);
    submit();
}

static void fill(struct buffer buffer) {
    begin(), vkCmdFillBuffer(commands, buffer.buffer, 0, 4, 0), CHECK(vkEndCommandBuffer(commands));
}

static void ways(struct buffer staging) {
    struct image sky = make_image(IMAGE(FORMAT, 100, 5, 3)), alias = make_image(IMAGE(FORMAT, 16, 1, 1));
    struct image grass = make_image(IMAGE(VK_FORMAT_BC1_RGB_UNORM_BLOCK, 64, 1, 1)), gone = make_label();
    step(BUFFER_BYTES + gone.needs.size, 0);
    VkDeviceMemory block = allocate(&gpu, (VkMemoryRequirements){4 << 20, 0, sky.needs.memoryTypeBits}, 0);
    step(4 << 20, 0);
    VkBindImageMemoryInfo binds[] = {{S(BIND_IMAGE_MEMORY_INFO), NULL, sky.image, block, 0}, {S(BIND_IMAGE_MEMORY_INFO), NULL, alias.image, block, 65536},
                                     {S(BIND_IMAGE_MEMORY_INFO), NULL, grass.image, block, 1 << 20}};
    CHECK(vkBindImageMemory2(gpu.device, 3, binds));
    name(VK_OBJECT_TYPE_IMAGE, sky.image, "sky"), name(VK_OBJECT_TYPE_IMAGE, alias.image, "alias"), name(VK_OBJECT_TYPE_IMAGE, grass.image, "grass");
    name(VK_OBJECT_TYPE_DEVICE_MEMORY, block, "block");
    VkBuffer mesh;
    VkBufferCreateInfo info = {S(BUFFER_CREATE_INFO), .size = 65536, .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    CHECK(vkCreateBuffer(gpu.device, &info, NULL, &mesh));
    CHECK(vkBindBufferMemory(gpu.device, mesh, block, 2 << 20));
    step(0, 0);
    vkFreeMemory(gpu.device, gone.memory, NULL), step(-gone.needs.size, 0);
    vkDestroyImage(gpu.device, gone.image, NULL), step(0, 0);

    begin();
    VkImageMemoryBarrier barrier = {S(IMAGE_MEMORY_BARRIER), .newLayout = VK_IMAGE_LAYOUT_GENERAL, .image = grass.image,
                                    .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 1, &barrier);
    VkBufferImageCopy part = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = {32, 16, 1}};
    vkCmdCopyBufferToImage(commands, staging.buffer, grass.image, VK_IMAGE_LAYOUT_GENERAL, 1, &part);
    vkCmdCopyBuffer(commands, staging.buffer, mesh, 2, (VkBufferCopy[]){{0, 0, 1000}, {0, 2000, 24}});
    vkCmdUpdateBuffer(commands, mesh, 4096, 16, (uint32_t[4]){0});
    /* A readback is no upload. */
    vkCmdCopyBuffer(commands, mesh, staging.buffer, 1, &(VkBufferCopy){8192, 8192, 512});
    CHECK(vkEndCommandBuffer(commands));
    for (int frame = 0; frame < 10; frame++) step(0, 8 * 4 * 8 + 1024 + 16);
    fprintf(stderr, "sizes: %lu %lu\n", sky.needs.size, grass.needs.size);
}

int main(int count, char **words) {
    arguments = words;
    open_device(&gpu, NULL);
    VkCommandPool pool;
    CHECK(vkCreateCommandPool(gpu.device, &(VkCommandPoolCreateInfo){S(COMMAND_POOL_CREATE_INFO), NULL, VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT}, NULL, &pool));
    CHECK(vkAllocateCommandBuffers(gpu.device, &(VkCommandBufferAllocateInfo){S(COMMAND_BUFFER_ALLOCATE_INFO), NULL, pool, 0, 1}, &commands));
    struct buffer staging = make_buffer(&gpu, VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    fill(staging);
    if (setting("ways", 0)) ways(staging);
    for (int frame = 0; frame < 200 * setting("labels", 0); frame++) {
        struct image label = make_label();
        if (setting("mended", 0)) vkDestroyImage(gpu.device, label.image, NULL), vkFreeMemory(gpu.device, label.memory, NULL);
        if (frame == 0) printf("%lu\n", label.needs.size);
        submit();
    }
}
