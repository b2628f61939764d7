/* Finding the devices, and picking one. */
#include "base/util.h"
#include "cl/internal.h"

#include <CL/cl_ext.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64, NVIDIA_VENDOR = 0x10de };

static const char NVIDIA_CURE[] = "an NVIDIA driver is present, but OpenCL does not list its GPU. Install "
                                  "nvidia-opencl-icd; in a container, "
                                  "write libnvidia-opencl.so.1 to /etc/OpenCL/vendors/nvidia.icd or set "
                                  "OCL_ICD_VENDORS (OCL_ICD_FILENAMES for "
                                  "CUDA's loader) to that name";

struct device_list {
    size_t count;
    cl_device_id ids[MAX_DEVICES];
};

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

static bool has_doubles(cl_device_id id) {
    return property(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
}

static bool is_gpu(cl_device_id id) {
    return !(property(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU);
}

static bool nvidia_is_hidden(const struct device_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        if (is_gpu(list->ids[i]))
            return false;
    }
    return access("/dev/nvidiactl", F_OK) == 0 || access("/proc/driver/nvidia/version", F_OK) == 0;
}

static bool find_devices(struct device_list *list, struct error *err) {
    setenv("POCL_SIGFPE_HANDLER", "0", 0); /* Its handler would hide the host's divisions by zero. */
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    list->count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS)
        count = 0;
    for (size_t i = 0; i < min_size(count, MAX_PLATFORMS) && list->count < MAX_DEVICES; i++) {
        cl_uint found = 0, room = MAX_DEVICES - list->count;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, list->ids + list->count, &found) ==
            CL_SUCCESS)
            list->count += min_size(found, room);
    }
    if (list->count > 0)
        return true;
    return fail(err, ERROR_DEVICE, "no_device", NULL,
                "no OpenCL device was found. To run on the CPU, install pocl-opencl-icd%s; for a GPU, %s",
                count ? " and give it a cache directory that it can write to (POCL_CACHE_DIR)" : "",
                nvidia_is_hidden(list) ? NVIDIA_CURE
                                       : "install its maker's OpenCL driver, such as nvidia-opencl-icd");
}

static void describe(cl_device_id id, struct device_choice *choice) {
    *choice =
        (struct device_choice){.id = id, .vector_width = property(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE)};
    struct dev_info *info = &choice->info;
    char name[1024] = "";
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof name, name, NULL);
    snprintf(info->name, sizeof info->name, "%.127s", name);
    info->is_gpu = is_gpu(id);
    info->units = max_size(property(id, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
    info->memory = property(id, CL_DEVICE_GLOBAL_MEM_SIZE);
    info->max_buffer = property(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    if (info->is_gpu && property(id, CL_DEVICE_VENDOR_ID) == NVIDIA_VENDOR) {
        choice->has_tensor_cores = property(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= 9;
        info->max_buffer = info->memory; /* The driver reports a quarter of this, but does not enforce it. */
    }
}

static bool is_better(cl_device_id a, cl_device_id b) {
    if (is_gpu(a) != is_gpu(b))
        return is_gpu(a);
    return property(a, CL_DEVICE_MAX_COMPUTE_UNITS) > property(b, CL_DEVICE_MAX_COMPUTE_UNITS);
}

static cl_device_id best_device(const struct device_list *list, const char *wanted) {
    cl_device_id best = NULL;
    for (size_t i = 0; i < list->count; i++) {
        cl_device_id id = list->ids[i];
        char index[24];
        snprintf(index, sizeof index, "%zu", i);
        bool matches = strcmp(wanted, "auto") == 0 || strcmp(wanted, is_gpu(id) ? "gpu" : "cpu") == 0 ||
                       strcmp(wanted, index) == 0;
        if (matches && has_doubles(id) && (!best || is_better(id, best)))
            best = id;
    }
    return best;
}

bool choose_device(const char *wanted, struct device_choice *choice, struct error *err) {
    struct device_list list;
    if (!find_devices(&list, err))
        return false;
    cl_device_id best = best_device(&list, wanted);
    if (!best) {
        const char *cure = "--list-devices shows what there is; the package pocl-opencl-icd provides the CPU";
        return fail(err, ERROR_DEVICE, "no_device", NULL, "no OpenCL device with FP64 matches \"%.32s\": %s",
                    wanted, nvidia_is_hidden(&list) && strcmp(wanted, "gpu") == 0 ? NVIDIA_CURE : cure);
    }
    describe(best, choice);
    if (nvidia_is_hidden(&list) && strcmp(wanted, "auto") == 0)
        snprintf(choice->info.notice, sizeof choice->info.notice, "running on the CPU: %s", NVIDIA_CURE);
    return true;
}

bool dev_list(FILE *out, struct error *err) {
    struct device_list list;
    if (!find_devices(&list, err))
        return false;
    for (size_t i = 0; i < list.count; i++) {
        struct device_choice choice;
        describe(list.ids[i], &choice);
        const char *note = !has_doubles(choice.id)                   ? " (no FP64: unusable)"
                           : choice.id == best_device(&list, "auto") ? " (default)"
                                                                     : "";
        fprintf(out, "%zu  %s  %s, %zu compute units, %.1f GiB%s\n", i, choice.info.is_gpu ? "gpu" : "cpu",
                choice.info.name, choice.info.units, (double)choice.info.memory / (1 << 30), note);
    }
    if (nvidia_is_hidden(&list))
        fprintf(out, "Note: %s\n", NVIDIA_CURE);
    return true;
}
