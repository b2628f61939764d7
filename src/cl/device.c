#include "base/util.h"
#include "cl/internal.h"
#include "cl/open.h"

#include <stdlib.h>

const char *const dev_path_names[DEV_PATH_COUNT] = {
    [DEV_PATH_AUTO] = "auto",
    [DEV_PATH_TENSOR] = "tensor",
    [DEV_PATH_PORTABLE] = "portable",
    [DEV_PATH_CPU] = "cpu",
};

static bool connect_to(struct dev_device *device, struct error *err) {
    cl_int status;
    device->context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &status);
    if (!opencl_ok(status, "clCreateContext", err))
        return false;
    device->queue = clCreateCommandQueue(device->context, device->id, 0, &status);
    if (status == CL_SUCCESS)
        device->side_queue =
            clCreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, &status);
    if (!opencl_ok(status, "clCreateCommandQueue", err))
        return false;
    device->probe = clCreateBuffer(device->context, CL_MEM_READ_WRITE, sizeof(cl_uint), NULL, &status);
    if (!opencl_ok(status, "clCreateBuffer", err))
        return false;
    struct dev_run run = {.device = device};
    if (!device_works(&run)) { /* That also gives the probe its memory, while there is some. */
        *err = run.error;
        return false;
    }
    return staging_open(device, err);
}

struct dev_device *dev_open(const struct dev_candidate *candidate, const struct dev_setup *setup,
                            struct error *err) {
    struct dev_device *device = malloc(sizeof *device);
    if (!device) {
        (void)fail_memory(err);
        return NULL;
    }
    *device = (struct dev_device){
        .info = {.is_gpu = candidate->is_gpu,
                 .path = setup->path,
                 .units = candidate->units,
                 .memory = candidate->is_gpu ? candidate->memory : min_size(candidate->memory, host_memory()),
                 .max_buffer = candidate->max_buffer,
                 .flops = setup->flops},
        .is_pocl = candidate->is_pocl,
        .options = setup->options ? setup->options : "",
        .owner = setup->owner,
        .id = candidate->id,
        .launching = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
        .pool.lock = PTHREAD_MUTEX_INITIALIZER,
        .programs = {.lock = PTHREAD_MUTEX_INITIALIZER, .built = PTHREAD_COND_INITIALIZER},
    };
    snprintf(device->info.name, sizeof device->info.name, "%s", candidate->name);
    if (connect_to(device, err))
        return device;
    dev_close(device);
    return NULL;
}

/* By default a GPU keeps some back for its driver, and a CPU leaves half to requests and other programs. */
void dev_publish(struct dev_device *device, size_t budget, const char *notice) {
    struct dev_info *info = &device->info;
    size_t usual = info->is_gpu ? info->memory / 100 * 92 : info->memory / 2;
    pool_empty(device);
    info->memory = budget ? min_size(budget, info->memory) : usual;
    info->max_buffer = min_size(info->max_buffer, info->memory);
    snprintf(info->notice, sizeof info->notice, "%s", notice);
}

void dev_close(struct dev_device *device) {
    if (!device)
        return;
    staging_close(device);
    if (device->queue) {
        clFinish(device->queue);
        clReleaseCommandQueue(device->queue);
    }
    if (device->side_queue)
        clReleaseCommandQueue(device->side_queue);
    pool_empty(device);
    programs_clear(device);
    if (device->probe)
        clReleaseMemObject(device->probe);
    if (device->context)
        clReleaseContext(device->context);
    free(device);
}

const struct dev_info *dev_describe(const struct dev_device *device) {
    return &device->info;
}

void *dev_owner(const struct dev_device *device) {
    return device->owner;
}
