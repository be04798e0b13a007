/* Gives the layer as little as a program can: Vulkan 1.0, no application info, no extension and no feature, through a
 * loader that it opens itself. Each round makes an instance and a device, fills a buffer and prints what that holds.
 *
 *   bare LOADER ENDING...
 *
 * Each ending is a round: tidy, unload (closes the loader too), orphan (destroys the instance, and not its device),
 * or fork (a child does a tidy round).
 */
#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#define INFO(type, tag, ...) &(type){.sType = VK_STRUCTURE_TYPE_##tag, __VA_ARGS__}
#define CALL(name, ...) ((PFN_##name)find(instance, #name))(__VA_ARGS__)
#define MUST(name, ...) if (CALL(name, __VA_ARGS__) < 0) fputs(#name " failed\n", stderr), exit(3)

static PFN_vkGetInstanceProcAddr find;

static void play_round(uint32_t value, int destroys_device) {
    VkInstance instance = NULL;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkMemoryRequirements needs;
    VkCommandPool pool;
    VkCommandBuffer commands[2] = {NULL};
    uint32_t *filled;
    MUST(vkCreateInstance, INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO), NULL, &instance);
    MUST(vkEnumeratePhysicalDevices, instance, &(uint32_t){1}, &physical);
    VkDeviceQueueCreateInfo *queues = INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &(float){1});
    MUST(vkCreateDevice, physical, INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = queues), NULL, &device);
    CALL(vkGetDeviceQueue, device, 0, 0, &queue);
    MUST(vkCreateBuffer, device, INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO, .size = 4, .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT), NULL, &buffer);
    CALL(vkGetBufferMemoryRequirements, device, buffer, &needs);
    MUST(vkAllocateMemory, device, INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = needs.size), NULL, &memory);
    MUST(vkBindBufferMemory, device, buffer, memory, 0);
    MUST(vkMapMemory, device, memory, 0, 4, 0, (void **)&filled);
    MUST(vkCreateCommandPool, device, INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO), NULL, &pool);
    MUST(vkAllocateCommandBuffers, device, INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1), commands);
    MUST(vkBeginCommandBuffer, commands[0], INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO));
    CALL(vkCmdFillBuffer, commands[0], buffer, 0, 4, value);
    MUST(vkEndCommandBuffer, commands[0]);
    /* A batch may be empty, and then its pointers mean nothing. */
    VkSubmitInfo batches[] = {*INFO(VkSubmitInfo, SUBMIT_INFO, .pCommandBuffers = (void *)1),
                              *INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = commands)};
    MUST(vkQueueSubmit, queue, 2, batches, VK_NULL_HANDLE);
    MUST(vkDeviceWaitIdle, device);
    printf("%u\n", *filled), fflush(stdout);

    /* Any null handle may be destroyed. */
    CALL(vkDestroyPipeline, device, VK_NULL_HANDLE, NULL);
    CALL(vkDestroyCommandPool, device, VK_NULL_HANDLE, NULL);
    CALL(vkDestroyDevice, NULL, NULL);
    if (destroys_device) {
        CALL(vkFreeCommandBuffers, device, pool, 2, commands);
        CALL(vkDestroyCommandPool, device, pool, NULL);
        CALL(vkDestroyBuffer, device, buffer, NULL);
        CALL(vkFreeMemory, device, memory, NULL);
        CALL(vkDestroyDevice, device, NULL);
    }
    CALL(vkDestroyInstance, instance, NULL);
}

int main(int count, char **words) {
    void *loader = NULL;
    for (int round = 2; round < count; round++) {
        if (!loader) loader = dlopen(words[1], RTLD_NOW);
        if (!loader) return fputs(dlerror(), stderr), 3;
        find = (PFN_vkGetInstanceProcAddr)dlsym(loader, "vkGetInstanceProcAddr");
        int status = 0;
        if (strcmp(words[round], "fork") != 0) play_round(round, strcmp(words[round], "orphan") != 0);
        else if (fork() == 0) play_round(round, 1), exit(0);
        else if (wait(&status) < 0 || status != 0) return 4;
        if (strcmp(words[round], "unload") == 0) dlclose(loader), loader = NULL;
    }
    return 0;
}
