/* A driver that is lavapipe, but for what no machine here has. DOUBLE says what it poses as:
 * desktop (a GPU), tiler, untimed (no timestamps), lost (its device is lost in the game's 11th submit),
 * refusing (it lists pipeline statistics, but makes no device with them), clockless (its own clock cannot be calibrated),
 * or overflowing (it counts more types of memory than there can be, which makes fips panic in its first submit). */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

static VkInstance instance;
static PFN_vkGetDeviceProcAddr find_in_device;
static PFN_vkQueueSubmit real_submit;

static void *lavapipe(const char *name) { return dlsym(dlopen("libvulkan_lvp.so", RTLD_NOW), name); }
#define REAL(name) ((PFN_##name)((PFN_vkGetInstanceProcAddr)lavapipe("vk_icdGetInstanceProcAddr"))(instance, #name))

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
    return is("lost") && count > 0 && ++submits > 10 ? VK_ERROR_DEVICE_LOST : real_submit(queue, count, batches, fence);
}

static PFN_vkVoidFunction find(VkDevice device, const char *name) {
    if (is("clockless") && strcmp(name, "vkGetCalibratedTimestampsEXT") == 0) return abort;
    if (strcmp(name, "vkQueueSubmit") != 0) return find_in_device(device, name);
    real_submit = (PFN_vkQueueSubmit)find_in_device(device, name);
    return (PFN_vkVoidFunction)submit;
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
