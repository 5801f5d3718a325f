// Asks a device which matrices its subgroups can multiply.
#include "device/matrix_shapes.h"

enum { PROPERTIES_TYPE = 1000506001, F16 = 0, F32 = 1, SUBGROUP_SCOPE = 3, MOST_OFFERS = 128 };

// VkCooperativeMatrixPropertiesKHR
typedef struct offer {
    uint32_t type;
    void *next;
    uint32_t m, n, k;
    uint32_t a, b, c, result; // their types
    VkBool32 saturates;
    uint32_t scope;
} offer;

typedef VkResult VKAPI_PTR list_offers(VkPhysicalDevice device, uint32_t *count, offer *offers);

int gr_vulkan_list_shapes(const gr_vulkan_instance *instance, VkPhysicalDevice device,
                          gr_vulkan_shape shapes[GR_VULKAN_MOST_SHAPES]) {
    list_offers *list = (list_offers *)instance->vk.GetInstanceProcAddr(
        instance->handle, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    offer offers[MOST_OFFERS];
    uint32_t offered = MOST_OFFERS;
    for (int i = 0; i < MOST_OFFERS; i++)
        offers[i] = (offer){.type = PROPERTIES_TYPE};
    if (!list || list(device, &offered, offers) < VK_SUCCESS)
        return 0;
    int count = 0;
    for (const offer *x = offers; x < offers + offered && count < GR_VULKAN_MOST_SHAPES; x++)
        if (x->a == F16 && x->b == F16 && x->c == F32 && x->result == F32 && !x->saturates &&
            x->scope == SUBGROUP_SCOPE)
            shapes[count++] = (gr_vulkan_shape){x->m, x->n, x->k};
    return count;
}
