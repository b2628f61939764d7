#include "base/util.h"
#include "cl/internal.h"

#include <stdlib.h>

const char *const dev_path_names[DEV_PATH_COUNT] = {"auto", "tensor", "portable", "cpu"};

bool opencl_ok(cl_int status, const char *call, struct error *err) {
    if (status == CL_SUCCESS)
        return true;
    if (status == CL_OUT_OF_HOST_MEMORY || status == CL_MEM_OBJECT_ALLOCATION_FAILURE)
        return fail(err, ERROR_BUSY, "out_of_memory", NULL, "the OpenCL driver is out of memory in %s", call);
    return fail(err, ERROR_DEVICE, "device_fault", NULL, "%s failed with OpenCL error %d", call, status);
}

/* By default a GPU keeps some back for its driver, and a CPU leaves half to requests and other programs. */
static void set_budget(struct dev_info *info, size_t asked) {
    if (!info->is_gpu)
        info->memory = min_size(info->memory, host_memory());
    size_t usual = info->is_gpu ? info->memory / 100 * 92 : info->memory / 2;
    info->memory = asked ? min_size(asked, info->memory) : usual;
    info->max_buffer = min_size(info->max_buffer, info->memory);
}

static bool use_path(struct dev_device *device, enum dev_path path, struct error *err) {
    struct dev_info *info = &device->info;
    double unit_flops = !info->is_gpu
                            ? (path == DEV_PATH_CPU ? 8e9 * (double)max_size(device->vector_width, 1) : 5e9)
                            : (path == DEV_PATH_TENSOR ? 4e11 : 8e10);
    info->path = path;
    info->flops = unit_flops * (double)info->units;
    return tilings_open(device, err);
}

static bool choose_path(struct dev_device *device, enum dev_path asked, bool has_tensor_cores,
                        struct error *err) {
    bool is_gpu = device->info.is_gpu;
    if ((asked == DEV_PATH_TENSOR && !has_tensor_cores) || (asked == DEV_PATH_CPU && is_gpu))
        return fail(err, ERROR_DEVICE, "no_device", NULL, "the %s tile path needs %s, and the device is %s",
                    dev_path_names[asked],
                    asked == DEV_PATH_CPU ? "a CPU" : "an NVIDIA GPU of sm_90 or later", device->info.name);
    if (asked != DEV_PATH_AUTO)
        return use_path(device, asked, err);
    if (has_tensor_cores) {
        if (use_path(device, DEV_PATH_TENSOR, err))
            return true;
        tilings_close(device);
        snprintf(device->info.notice, sizeof device->info.notice,
                 "using the portable tile path, since the tensor one does not work on this GPU: %.200s",
                 err->message);
        *err = (struct error){0};
    }
    return use_path(device, is_gpu ? DEV_PATH_PORTABLE : DEV_PATH_CPU, err);
}

static bool connect_to(struct dev_device *device, struct error *err) {
    cl_int status;
    device->context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &status);
    if (!opencl_ok(status, "clCreateContext", err))
        return false;
    device->queue = clCreateCommandQueue(device->context, device->id, 0, &status);
    return opencl_ok(status, "clCreateCommandQueue", err) && staging_open(device, err);
}

struct dev_device *dev_open(const struct dev_options *options, struct error *err) {
    struct device_choice choice;
    if (!choose_device(options->device ? options->device : "auto", &choice, err))
        return NULL;
    struct dev_device *device = malloc(sizeof *device);
    if (!device) {
        (void)fail_memory(err);
        return NULL;
    }
    *device = (struct dev_device){
        .info = choice.info,
        .id = choice.id,
        .vector_width = choice.vector_width,
        .pool.lock = PTHREAD_MUTEX_INITIALIZER,
        .programs = {.lock = PTHREAD_MUTEX_INITIALIZER, .built = PTHREAD_COND_INITIALIZER},
    };
    if (!connect_to(device, err) || !choose_path(device, options->path, choice.has_tensor_cores, err)) {
        dev_close(device);
        return NULL;
    }
    pool_empty(device);
    set_budget(&device->info, options->memory);
    return device;
}

void dev_close(struct dev_device *device) {
    if (!device)
        return;
    tilings_close(device);
    staging_close(device);
    if (device->queue) {
        clFinish(device->queue);
        clReleaseCommandQueue(device->queue);
    }
    pool_empty(device);
    programs_clear(device);
    if (device->context)
        clReleaseContext(device->context);
    free(device);
}

const struct dev_info *dev_describe(const struct dev_device *device) {
    return &device->info;
}
