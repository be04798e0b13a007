/* A game with two frames in flight, whose presents wait for semaphores, and whose images can only be drawn to. */
#include "../vulkan/gpu.h"
#include "screen.h"

enum { MAX_IMAGES = 8, IN_FLIGHT = 2 };

static struct gpu gpu;
static VkSurfaceKHR surface;
static VkSwapchainKHR swapchain;
static VkFormat format;
static uint32_t image_count, frame;
static struct {
    VkImageView view;
    VkFramebuffer framebuffer;
    VkSemaphore drawn;
} images[MAX_IMAGES];
static struct {
    VkCommandBuffer commands;
    VkSemaphore acquired;
    VkFence done;
} flights[IN_FLIGHT];

static void destroy_images(void) {
    for (int i = 0; i < IN_FLIGHT; i++) CHECK(vkWaitForFences(gpu.device, 1, &flights[i].done, 1, UINT64_MAX));
    for (uint32_t i = 0; i < image_count; i++)
        vkDestroyFramebuffer(gpu.device, images[i].framebuffer, NULL), vkDestroyImageView(gpu.device, images[i].view, NULL);
}

static void resized(void) {
    destroy_images();
    VkSurfaceCapabilitiesKHR limits;
    VkImage made[MAX_IMAGES];
    CHECK(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu.physical, surface, &limits));
    VkSwapchainCreateInfoKHR info = {S(SWAPCHAIN_CREATE_INFO_KHR), NULL, 0, surface, limits.minImageCount + 1, format,
                                     .imageExtent = limits.currentExtent, 1, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT, .preTransform = 1,
                                     .compositeAlpha = 1, VK_PRESENT_MODE_FIFO_KHR, .oldSwapchain = swapchain};
    CHECK(vkCreateSwapchainKHR(gpu.device, &info, NULL, &swapchain));
    vkDestroySwapchainKHR(gpu.device, info.oldSwapchain, NULL);
    CHECK(vkGetSwapchainImagesKHR(gpu.device, swapchain, &image_count, NULL));
    CHECK(vkGetSwapchainImagesKHR(gpu.device, swapchain, &image_count, made));
    for (uint32_t i = 0; i < image_count; i++) {
        VkImageViewCreateInfo view = {S(IMAGE_VIEW_CREATE_INFO), NULL, 0, made[i], VK_IMAGE_VIEW_TYPE_2D, format,
                                      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
        CHECK(vkCreateImageView(gpu.device, &view, NULL, &images[i].view));
        VkFramebufferCreateInfo framebuffer = {S(FRAMEBUFFER_CREATE_INFO), NULL, 0, gpu.pass, 1, &images[i].view, width, height, 1};
        CHECK(vkCreateFramebuffer(gpu.device, &framebuffer, NULL, &images[i].framebuffer));
    }
}

static void draw_frame(void) {
    __auto_type flight = &flights[frame++ % IN_FLIGHT];
    uint32_t index;
    CHECK(vkWaitForFences(gpu.device, 1, &flight->done, 1, UINT64_MAX));
    CHECK(vkResetFences(gpu.device, 1, &flight->done));
    CHECK(vkAcquireNextImageKHR(gpu.device, swapchain, UINT64_MAX, flight->acquired, VK_NULL_HANDLE, &index));
    CHECK(vkBeginCommandBuffer(flight->commands, &(VkCommandBufferBeginInfo){S(COMMAND_BUFFER_BEGIN_INFO)}));
    VkRenderPassBeginInfo pass = {S(RENDER_PASS_BEGIN_INFO), NULL, gpu.pass, images[index].framebuffer, {.extent = {width, height}},
                                  1, &(VkClearValue){{{0.2, 0.5, 1, 1}}}};
    vkCmdBeginRenderPass(flight->commands, &pass, VK_SUBPASS_CONTENTS_INLINE);
    vkCmdClearAttachments(flight->commands, 1, &(VkClearAttachment){VK_IMAGE_ASPECT_COLOR_BIT, 0, {{{1, 1, 0, 1}}}},
                          1, &(VkClearRect){{{40, 30}, {width - 80, height - 60}}, 0, 1});
    vkCmdEndRenderPass(flight->commands);
    CHECK(vkEndCommandBuffer(flight->commands));
    VkSubmitInfo batch = {S(SUBMIT_INFO), NULL, 1, &flight->acquired, &(VkPipelineStageFlags){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT},
                          1, &flight->commands, 1, &images[index].drawn};
    CHECK(vkQueueSubmit(gpu.queue, 1, &batch, flight->done));
    CHECK(vkQueuePresentKHR(gpu.queue, &(VkPresentInfoKHR){S(PRESENT_INFO_KHR), NULL, 1, &images[index].drawn, 1, &swapchain, &index}));
}

/* Two writes with no barrier between them, which only the checks of synchronization can find. */
static void make_mistake(void) {
    VkBuffer buffer = make_buffer(&gpu, VK_BUFFER_USAGE_TRANSFER_DST_BIT).buffer;
    CHECK(vkBeginCommandBuffer(flights[0].commands, &(VkCommandBufferBeginInfo){S(COMMAND_BUFFER_BEGIN_INFO)}));
    for (int i = 0; i < 2; i++) vkCmdFillBuffer(flights[0].commands, buffer, 0, 4, i);
    exit(0);
}

static void inspect(void) {}

int main(int count, char **given) {
    (void)count, (void)open_gpu, (void)close_gpu, arguments = given;
    format = setting("srgb", 0) ? VK_FORMAT_B8G8R8A8_SRGB : VK_FORMAT_B8G8R8A8_UNORM;
    open_window();
    open_device(&gpu, "covered");
    CHECK(vkCreateXlibSurfaceKHR(gpu.instance, &(VkXlibSurfaceCreateInfoKHR){S(XLIB_SURFACE_CREATE_INFO_KHR), NULL, 0, display, window}, NULL, &surface));
    VkAttachmentDescription colour = {0, format, 1, VK_ATTACHMENT_LOAD_OP_CLEAR, .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                      .finalLayout = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1, &(VkAttachmentReference){0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL}};
    CHECK(vkCreateRenderPass(gpu.device, &(VkRenderPassCreateInfo){S(RENDER_PASS_CREATE_INFO), NULL, 0, 1, &colour, 1, &subpass}, NULL, &gpu.pass));
    VkCommandPool pool;
    VkSemaphoreCreateInfo semaphore = {S(SEMAPHORE_CREATE_INFO)};
    CHECK(vkCreateCommandPool(gpu.device, &(VkCommandPoolCreateInfo){S(COMMAND_POOL_CREATE_INFO), NULL, VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT}, NULL, &pool));
    for (int i = 0; i < MAX_IMAGES; i++) CHECK(vkCreateSemaphore(gpu.device, &semaphore, NULL, &images[i].drawn));
    for (int i = 0; i < IN_FLIGHT; i++) {
        CHECK(vkAllocateCommandBuffers(gpu.device, &(VkCommandBufferAllocateInfo){S(COMMAND_BUFFER_ALLOCATE_INFO), NULL, pool, 0, 1}, &flights[i].commands));
        CHECK(vkCreateSemaphore(gpu.device, &semaphore, NULL, &flights[i].acquired));
        CHECK(vkCreateFence(gpu.device, &(VkFenceCreateInfo){S(FENCE_CREATE_INFO), NULL, VK_FENCE_CREATE_SIGNALED_BIT}, NULL, &flights[i].done));
    }
    if (setting("mistake", 0)) make_mistake();
    resized();
    run_course(inspect);

    /* The validation layer names whatever is left when the device goes. */
    CHECK(vkDeviceWaitIdle(gpu.device));
    destroy_images();
    vkDestroySwapchainKHR(gpu.device, swapchain, NULL);
    for (int i = 0; i < MAX_IMAGES; i++) vkDestroySemaphore(gpu.device, images[i].drawn, NULL);
    for (int i = 0; i < IN_FLIGHT; i++) vkDestroySemaphore(gpu.device, flights[i].acquired, NULL), vkDestroyFence(gpu.device, flights[i].done, NULL);
    vkDestroyCommandPool(gpu.device, pool, NULL), vkDestroyRenderPass(gpu.device, gpu.pass, NULL);
    vkDestroyDevice(gpu.device, NULL);
    return 0;
}
