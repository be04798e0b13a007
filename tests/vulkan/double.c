/* A driver that is lavapipe, but for what no machine here has. DOUBLE says what it poses as:
 * desktop (a GPU), tiler, untimed (no timestamps), lost (its device is lost in the game's 11th submit),
 * refusing (it lists pipeline statistics, but makes no device with them), clockless (its own clock cannot be calibrated),
 * overflowing (it counts more types of memory than there can be, which makes fips panic in its first submit),
 * counting (it prints a line for each reset of queries), flushing (a barrier after a dispatch is slow),
 * nvk (so is a timestamp there, and a pool of statistics cannot mix draws with dispatches), or display (of 30 Hz).
 * All have a command that no registry lists. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <vulkan/vulkan.h>

static VkInstance instance;
static PFN_vkGetDeviceProcAddr find_in_device;
static VkDevice the_device;

static void *lavapipe(const char *name) { return dlsym(dlopen("libvulkan_lvp.so", RTLD_NOW), name); }
#define REAL(name) ((PFN_##name)((PFN_vkGetInstanceProcAddr)lavapipe("vk_icdGetInstanceProcAddr"))(instance, #name))

#define NEXT(name) ((PFN_##name)find_in_device(the_device, #name))

static int is(const char *name) { return strcmp(getenv("DOUBLE"), name) == 0; }

static void properties(VkPhysicalDevice device, VkPhysicalDeviceProperties *found) {
    REAL(vkGetPhysicalDeviceProperties)(device, found);
    strcpy(found->deviceName, "a double");
    found->deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, found->vendorID = is("tiler") ? 0x13b5 : 0x1002;
}

static void families(VkPhysicalDevice device, uint32_t *count, VkQueueFamilyProperties *found) {
    REAL(vkGetPhysicalDeviceQueueFamilyProperties)(device, count, found);
    if (found && is("untimed")) found->timestampValidBits = 0;
}

static void memory(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties *found) {
    REAL(vkGetPhysicalDeviceMemoryProperties)(device, found);
    if (is("overflowing")) found->memoryTypeCount = VK_MAX_MEMORY_TYPES + 1;
}

static VkResult time_domains(VkPhysicalDevice device, uint32_t *count, VkTimeDomainEXT *found) {
    if (!is("clockless")) return REAL(vkGetPhysicalDeviceCalibrateableTimeDomainsEXT)(device, count, found);
    if (found) *found = VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT;
    return *count = 1, VK_SUCCESS;
}

static VkResult create_device(VkPhysicalDevice device, const VkDeviceCreateInfo *info, const VkAllocationCallbacks *allocator, VkDevice *made) {
    for (const VkPhysicalDeviceFeatures2 *link = info->pNext; link && is("refusing"); link = link->pNext)
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2 && link->features.pipelineStatisticsQuery)
            return VK_ERROR_FEATURE_NOT_PRESENT;
    return REAL(vkCreateDevice)(device, info, allocator, made);
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence) {
    static int submits;
    return is("lost") && count > 0 && ++submits > 10 ? VK_ERROR_DEVICE_LOST : NEXT(vkQueueSubmit)(queue, count, batches, fence);
}

static void reset_queries(VkCommandBuffer buffer, VkQueryPool pool, uint32_t first, uint32_t count) {
    fputs("the double has reset queries\n", stderr);
    NEXT(vkCmdResetQueryPool)(buffer, pool, first, count);
}

/* The command buffer whose last work was a dispatch. Repeating that is the double's way to be slow. */
static VkCommandBuffer dispatched;

static void dispatch(VkCommandBuffer buffer, uint32_t x, uint32_t y, uint32_t z) { NEXT(vkCmdDispatch)(dispatched = buffer, x, y, z); }

static void stall(VkCommandBuffer buffer) {
    if (buffer != dispatched) return;
    /* Lavapipe takes the timestamps that came before only at a barrier. */
    NEXT(vkCmdPipelineBarrier)(buffer, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 0, NULL);
    for (int i = 0; i < 30; i++) NEXT(vkCmdDispatch)(buffer, 16, 1, 1);
    dispatched = NULL;
}

static VkResult end_buffer(VkCommandBuffer buffer) { return dispatched = NULL, NEXT(vkEndCommandBuffer)(buffer); }

static void barrier(VkCommandBuffer buffer, const VkDependencyInfo *info) { NEXT(vkCmdPipelineBarrier2)(buffer, info), stall(buffer); }

static void timestamp(VkCommandBuffer buffer, VkPipelineStageFlagBits stage, VkQueryPool pool, uint32_t query) {
    stall(buffer), NEXT(vkCmdWriteTimestamp)(buffer, stage, pool, query);
}

static VkResult create_queries(VkDevice device, const VkQueryPoolCreateInfo *info, const VkAllocationCallbacks *allocator, VkQueryPool *made) {
    const VkFlags compute = VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT;
    VkQueryPoolCreateInfo counted = *info;
    if (info->pipelineStatistics != compute) counted.pipelineStatistics &= ~compute;
    return NEXT(vkCreateQueryPool)(device, &counted, allocator, made);
}

/* A present is shown at the first refresh that comes after it, and after the one before it. Its id is its number. */
enum { REFRESH_NS = 1000000000 / 30 };
static int64_t shown[1024];
static int presents;
static VkFence present_fence;

static VkResult present(VkQueue queue, const VkPresentInfoKHR *info) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t next = ((now.tv_sec * 1000000000LL + now.tv_nsec) / REFRESH_NS + 1) * REFRESH_NS;
    shown[presents + 1] = next > shown[presents] ? next : shown[presents] + REFRESH_NS, presents++;
    const VkSwapchainPresentFenceInfoEXT *fence = info->pNext;
    present_fence = fence ? *fence->pFences : VK_NULL_HANDLE;
    VkPresentInfoKHR plain = *info;
    return plain.pNext = NULL, NEXT(vkQueuePresentKHR)(queue, &plain);
}

static VkResult wait_for_present(VkDevice device, VkSwapchainKHR swapchain, uint64_t id, uint64_t timeout) {
    return clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){shown[id] / 1000000000, shown[id] % 1000000000}, NULL);
}

static VkResult wait_for_fences(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all, uint64_t timeout) {
    if (*fences != present_fence) return NEXT(vkWaitForFences)(device, count, fences, all, timeout);
    return present_fence = VK_NULL_HANDLE, wait_for_present(device, VK_NULL_HANDLE, presents, timeout);
}

static PFN_vkVoidFunction find(VkDevice device, const char *name) {
    const struct { const char *kind, *name; void *function; } rows[] = {
        {"clockless", "vkGetCalibratedTimestampsEXT", abort}, {"lost", "vkQueueSubmit", submit},
        {"counting", "vkCmdResetQueryPool", reset_queries},   {getenv("DOUBLE"), "vkCmdDrawTomorrowEXT", abort},
        {"flushing", "vkCmdDispatch", dispatch},              {"flushing", "vkCmdPipelineBarrier2", barrier},
        {"nvk", "vkCmdDispatch", dispatch},                   {"nvk", "vkCmdWriteTimestamp", timestamp},
        {"nvk", "vkEndCommandBuffer", end_buffer},            {"nvk", "vkCreateQueryPool", create_queries},
        {"display", "vkQueuePresentKHR", present},            {"display", "vkWaitForPresentKHR", wait_for_present},
        {"display", "vkWaitForFences", wait_for_fences},
    };
    the_device = device;
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        if (is(rows[i].kind) && strcmp(name, rows[i].name) == 0) return (PFN_vkVoidFunction)rows[i].function;
    return find_in_device(device, name);
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    return ((VkResult(*)(uint32_t *))lavapipe(__func__))(version);
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance given, const char *name) {
    PFN_vkVoidFunction real = ((PFN_vkGetInstanceProcAddr)lavapipe(__func__))(instance = given, name);
    if (strcmp(name, "vkGetPhysicalDeviceProperties") == 0) return (PFN_vkVoidFunction)properties;
    if (strcmp(name, "vkGetPhysicalDeviceQueueFamilyProperties") == 0) return (PFN_vkVoidFunction)families;
    if (strcmp(name, "vkGetPhysicalDeviceMemoryProperties") == 0) return (PFN_vkVoidFunction)memory;
    if (strcmp(name, "vkGetPhysicalDeviceCalibrateableTimeDomainsEXT") == 0) return (PFN_vkVoidFunction)time_domains;
    if (strcmp(name, "vkCreateDevice") == 0) return (PFN_vkVoidFunction)create_device;
    if (strcmp(name, "vkGetDeviceProcAddr") == 0) return find_in_device = (PFN_vkGetDeviceProcAddr)real, (PFN_vkVoidFunction)find;
    return real;
}
