#include "cl/find.h"

#include "base/util.h"

#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PLATFORMS = 16, MAX_TEXT = 1024, NVIDIA_VENDOR = 0x10de };

/* NVIDIA's major compute capabilities. The RTX 50 series has the instructions of Hopper, but only 99 KiB of
 * local memory where the tensor path takes 192. */
enum { AMPERE = 8, HOPPER = 9, RTX_50 = 12 };

/* An integer property of up to 64 bits, or 0 when the device does not have it. */
static uint64_t property(cl_device_id id, cl_device_info name) {
    union {
        uint64_t wide;
        uint32_t narrow;
    } value = {0};
    size_t size = 0;
    if (clGetDeviceInfo(id, name, sizeof value, &value, &size) != CL_SUCCESS)
        return 0;
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

/* Cut to fit `to`, which OpenCL would refuse to do. */
static void text_property(cl_device_id id, cl_device_info name, char *to, size_t size) {
    char text[MAX_TEXT] = "";
    clGetDeviceInfo(id, name, sizeof text, text, NULL);
    snprintf(to, size, "%.*s", (int)size - 1, text);
}

static struct dev_candidate describe(cl_platform_id platform, cl_device_id id, size_t index) {
    char platform_name[MAX_TEXT] = "";
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL);
    struct dev_candidate device = {
        .id = id,
        .index = index,
        .is_gpu = !(property(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU),
        .is_pocl = strcmp(platform_name, "Portable Computing Language") == 0,
        .units = max_size(property(id, CL_DEVICE_MAX_COMPUTE_UNITS), 1),
        .memory = property(id, CL_DEVICE_GLOBAL_MEM_SIZE),
        .max_buffer = property(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .has[DEV_FMA] = property(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
    };
    text_property(id, CL_DEVICE_NAME, device.name, sizeof device.name);
    text_property(id, CL_DRIVER_VERSION, device.driver, sizeof device.driver);
    device.is_nvidia = device.is_gpu && property(id, CL_DEVICE_VENDOR_ID) == NVIDIA_VENDOR;
    if (device.is_nvidia) {
        uint64_t capability = property(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV);
        device.fits_tensor_path = capability >= HOPPER && capability != RTX_50;
        device.has[DEV_MMA_M8N8K4] = capability >= AMPERE;
        device.has[DEV_MMA_M16N8K4] = device.fits_tensor_path;
        device.max_buffer =
            device.memory; /* The driver reports a quarter of this, but does not enforce it. */
    }
    return device;
}

static void add_devices(struct dev_candidates *all, cl_platform_id platform) {
    cl_device_id ids[DEV_MAX_CANDIDATES];
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, COUNT_OF(ids), ids, &count) != CL_SUCCESS)
        return;
    for (size_t i = 0; i < count && all->count < DEV_MAX_CANDIDATES; i++, all->count++)
        all->items[all->count] = describe(platform, ids[i], all->count);
}

const char *dev_nvidia_advice(const struct dev_candidates *all) {
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].is_nvidia)
            return NULL;
    }
    if (access("/dev/nvidiactl", F_OK) != 0 && access("/proc/driver/nvidia/version", F_OK) != 0)
        return NULL;
    return "an NVIDIA driver is present, but OpenCL does not list its GPU. Install nvidia-opencl-icd; in a "
           "container, write libnvidia-opencl.so.1 to /etc/OpenCL/vendors/nvidia.icd or set OCL_ICD_VENDORS "
           "(OCL_ICD_FILENAMES for CUDA's loader) to that name";
}

bool dev_find(struct dev_candidates *all, struct error *err) {
    setenv("POCL_SIGFPE_HANDLER", "0", 0); /* Its handler would hide the host's divisions by zero. */
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS)
        count = 0;
    all->count = 0;
    for (size_t i = 0; i < min_size(count, MAX_PLATFORMS); i++)
        add_devices(all, platforms[i]);
    if (all->count > 0)
        return true;
    const char *advice = dev_nvidia_advice(all);
    return fail(err, ERROR_DEVICE, "no_device", NULL,
                "no OpenCL device was found. To run on the CPU, install pocl-opencl-icd%s; for a GPU, %s",
                count ? " and give it a cache directory that it can write to (POCL_CACHE_DIR)" : "",
                advice ? advice : "install its maker's OpenCL driver, such as nvidia-opencl-icd");
}
