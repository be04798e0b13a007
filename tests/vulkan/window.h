/* A window whose images are presented with nothing drawn in them. */
#include <X11/Xlib.h>

struct window {
    VkSurfaceKHR surface;
    VkSwapchainKHR swapchain;
    VkImage images[8];
    VkFence acquired;
    const void *present_chain;
};

static void remake_swapchain(struct gpu *gpu, struct window *window) {
    if (!window->surface) {
        Display *display = XOpenDisplay(NULL);
        check(display ? VK_SUCCESS : VK_ERROR_UNKNOWN, "XOpenDisplay");
        VkXlibSurfaceCreateInfoKHR info = {S(XLIB_SURFACE_CREATE_INFO_KHR), .dpy = display,
                                           .window = XCreateSimpleWindow(display, DefaultRootWindow(display), 0, 0, 64, 64, 0, 0, 0)};
        XSync(display, False);
        CHECK(vkCreateXlibSurfaceKHR(gpu->instance, &info, NULL, &window->surface));
        CHECK(vkCreateFence(gpu->device, &(VkFenceCreateInfo){S(FENCE_CREATE_INFO)}, NULL, &window->acquired));
    }
    VkSurfaceCapabilitiesKHR limits;
    CHECK(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu->physical, window->surface, &limits));
    VkSwapchainCreateInfoKHR info = {S(SWAPCHAIN_CREATE_INFO_KHR), NULL, 0, window->surface, limits.minImageCount, VK_FORMAT_B8G8R8A8_UNORM,
                                     .imageExtent = limits.currentExtent, 1, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT, .preTransform = 1,
                                     .compositeAlpha = 1, setting("vsync", 0) ? VK_PRESENT_MODE_FIFO_KHR : VK_PRESENT_MODE_IMMEDIATE_KHR,
                                     .oldSwapchain = window->swapchain};
    CHECK(vkCreateSwapchainKHR(gpu->device, &info, NULL, &window->swapchain));
    vkDestroySwapchainKHR(gpu->device, info.oldSwapchain, NULL);
    uint32_t count;
    CHECK(vkGetSwapchainImagesKHR(gpu->device, window->swapchain, &count, NULL));
    CHECK(vkGetSwapchainImagesKHR(gpu->device, window->swapchain, &count, window->images));
}

/* `buffer` is free to be recorded. */
static void present(struct gpu *gpu, struct window *window, VkCommandBuffer buffer) {
    uint32_t index;
    CHECK(vkAcquireNextImageKHR(gpu->device, window->swapchain, UINT64_MAX, VK_NULL_HANDLE, window->acquired, &index));
    CHECK(vkWaitForFences(gpu->device, 1, &window->acquired, 1, UINT64_MAX));
    CHECK(vkResetFences(gpu->device, 1, &window->acquired));
    VkImageMemoryBarrier shown = {S(IMAGE_MEMORY_BARRIER), .newLayout = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR, .image = window->images[index],
                                  .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    CHECK(vkBeginCommandBuffer(buffer, &(VkCommandBufferBeginInfo){S(COMMAND_BUFFER_BEGIN_INFO)}));
    vkCmdPipelineBarrier(buffer, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &shown);
    CHECK(vkEndCommandBuffer(buffer));
    CHECK(vkQueueSubmit(gpu->queue, 1, &(VkSubmitInfo){S(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &buffer}, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(gpu->queue));
    CHECK(vkQueuePresentKHR(gpu->queue, &(VkPresentInfoKHR){S(PRESENT_INFO_KHR), window->present_chain, 0, NULL, 1, &window->swapchain, &index}));
}
