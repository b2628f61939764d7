/* Compiling a program. */
#include "base/util.h"
#include "cl/cache.h"
#include "cl/internal.h"

#include <stdlib.h>
#include <string.h>

extern const char embedded_kernels_common_cl[];

static bool report_build_log(struct dev_device *device, cl_program handle, struct error *err) {
    size_t size = 0;
    clGetProgramBuildInfo(handle, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        clGetProgramBuildInfo(handle, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    error_set(err, ERROR_DEVICE, "device_fault", NULL, "an OpenCL program failed to build: %s",
              log ? log : "");
    free(log);
    return false;
}

static bool compile(struct dev_device *device, struct dev_program *program, struct error *err) {
    const char *parts[] = {embedded_kernels_common_cl, program->source};
    cl_int status;
    program->handle = clCreateProgramWithSource(device->context, COUNT_OF(parts), parts, NULL, &status);
    if (!opencl_ok(status, "clCreateProgramWithSource", err))
        return false;
    enum dev_path path = device->info.path;
    char options[2048];
    snprintf(options, sizeof options,
             "-cl-std=CL1.2 -w %s -DPATH_TENSOR=%d -DPATH_PORTABLE=%d -DPATH_CPU=%d %s %s",
             device->info.is_gpu ? "" : "-cl-kernel-arg-info", path == DEV_PATH_TENSOR,
             path == DEV_PATH_PORTABLE, path == DEV_PATH_CPU, device->options, program->options);
    status = clBuildProgram(program->handle, 1, &device->id, options, NULL, NULL);
    return status == CL_BUILD_PROGRAM_FAILURE ? report_build_log(device, program->handle, err)
                                              : opencl_ok(status, "clBuildProgram", err);
}

static bool create_kernels(struct dev_device *device, struct dev_program *program, struct error *err) {
    cl_kernel handles[MAX_KERNELS];
    cl_uint count = 0;
    if (!opencl_ok(clCreateKernelsInProgram(program->handle, MAX_KERNELS, handles, &count),
                   "clCreateKernelsInProgram", err))
        return false;
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        struct kernel *kernel = &program->kernels[program->kernel_count++];
        size_t sizes[3] = {0};
        kernel->handle = handles[i];
        ok = ok &&
             opencl_ok(
                 clGetKernelInfo(handles[i], CL_KERNEL_FUNCTION_NAME, MAX_KERNEL_NAME, kernel->name, NULL),
                 "clGetKernelInfo", err) &&
             opencl_ok(clGetKernelWorkGroupInfo(handles[i], device->id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                                sizeof sizes, sizes, NULL),
                       "clGetKernelWorkGroupInfo", err);
        kernel->group_size = sizes[0];
    }
    return ok;
}

static cl_int zero_arguments(cl_kernel handle) {
    static const cl_int4 zeros;
    cl_uint count = 0;
    cl_int status = clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    for (cl_uint i = 0; i < count && status == CL_SUCCESS; i++) {
        char type[MAX_KERNEL_NAME] = "";
        clGetKernelArgInfo(handle, i, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL);
        size_t size = strchr(type, '*')      ? sizeof(cl_mem)
                      : strstr(type, "int4") ? sizeof(cl_int4)
                      : strstr(type, "int2") ? sizeof(cl_int2)
                      : strstr(type, "int")  ? sizeof(cl_int)
                                             : sizeof(cl_long);
        status = clSetKernelArg(handle, i, size, &zeros);
    }
    return status;
}

/* PoCL generates a kernel's machine code at its first launch. Have that happen here, on a queue of its own.
 */
static bool warm_up(struct dev_device *device, const struct dev_program *program, struct error *err) {
    cl_int status;
    cl_command_queue queue = clCreateCommandQueue(device->context, device->id, 0, &status);
    for (size_t i = 0; i < program->kernel_count && status == CL_SUCCESS; i++) {
        if ((status = zero_arguments(program->kernels[i].handle)) == CL_SUCCESS)
            status = kernel_enqueue(queue, &program->kernels[i], 1, NULL);
    }
    if (queue) {
        clFinish(queue);
        clReleaseCommandQueue(queue);
    }
    return opencl_ok(status, "a kernel's first launch", err);
}

/* FNV-1a. */
static uint64_t hash_text(uint64_t hash, const char *text) {
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

/* PoCL 3.1 never unloads a kernel's machine code, even after its program is released, and ends the process
 * when no more can be mapped. A program that it has loaded before takes no more. */
static bool admit(struct program_cache *cache, const struct dev_program *program, struct error *err) {
    uint64_t hash = hash_text(hash_text(0xcbf29ce484222325, program->options), program->source);
    pthread_mutex_lock(&cache->lock);
    size_t place = 0;
    while (place < cache->loaded_count && cache->loaded[place] != hash)
        place++;
    if (place == cache->loaded_count && place < MAX_POCL_PROGRAMS)
        cache->loaded[cache->loaded_count++] = hash;
    pthread_mutex_unlock(&cache->lock);
    return place < MAX_POCL_PROGRAMS ||
           fail(
               err, ERROR_NO_ROOM, "too_many_programs", NULL,
               "this needs a new program, and PoCL cannot unload the %d that it has compiled. Kernels of the "
               "shapes used so far still work; restart the daemon for others",
               MAX_POCL_PROGRAMS);
}

/* PoCL's compiler ends the process when it cannot write a file, so the room is checked first. */
bool program_build(struct dev_device *device, struct dev_program *program, struct error *err) {
    struct program_cache *cache = &device->programs;
    size_t builds = atomic_fetch_add(&cache->builds, 1) + 1;
    bool ok = (!device->is_pocl || (cache_check_pocl_room(builds, err) && admit(cache, program, err))) &&
              compile(device, program, err) && create_kernels(device, program, err) &&
              (device->info.is_gpu || warm_up(device, program, err));
    atomic_fetch_sub(&cache->builds, 1);
    return ok;
}
