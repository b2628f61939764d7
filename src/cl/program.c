/* Building programs, caching them by their text, and launching their kernels. */
#include "base/util.h"
#include "cl/internal.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_KERNELS = 16, MAX_NAME = 64 };

extern const char embedded_kernels_common_cl[];

struct kernel {
    char name[MAX_NAME];
    cl_kernel handle;
    size_t group_size;
};

struct dev_program {
    atomic_size_t references;
    bool building; /* this and `error` are guarded by the cache's lock */
    struct error error;
    char *source, *options;
    enum dev_path path;
    cl_program handle;
    size_t kernel_count;
    struct kernel kernels[MAX_KERNELS];
};

void dev_program_release(struct dev_program *program) {
    if (!program || atomic_fetch_sub(&program->references, 1) > 1)
        return;
    for (size_t i = 0; i < program->kernel_count; i++)
        clReleaseKernel(program->kernels[i].handle);
    if (program->handle)
        clReleaseProgram(program->handle);
    free(program->source);
    free(program->options);
    free(program);
}

static struct dev_program *new_program(enum dev_path path, const char *const *sources, const char *options) {
    struct dev_program *program = calloc(1, sizeof *program);
    if (!program)
        return NULL;
    size_t length = 0;
    for (const char *const *part = sources; *part; part++)
        length += strlen(*part);
    *program = (struct dev_program){.references = 1,
                                    .building = true,
                                    .source = malloc(length + 1),
                                    .options = strdup(options),
                                    .path = path};
    if (!program->source || !program->options) {
        dev_program_release(program);
        return NULL;
    }
    for (char *end = program->source; *sources; sources++)
        end = stpcpy(end, *sources);
    return program;
}

static bool matches(const struct dev_program *program, enum dev_path path, const char *const *sources,
                    const char *options) {
    const char *text = program->source;
    for (; *sources; sources++) {
        size_t length = strlen(*sources);
        if (strncmp(text, *sources, length) != 0)
            return false;
        text += length;
    }
    return *text == '\0' && program->path == path && strcmp(program->options, options) == 0;
}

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
    char options[1024];
    snprintf(options, sizeof options,
             "-cl-std=CL1.2 -w %s -DPATH_TENSOR=%d -DPATH_PORTABLE=%d -DPATH_CPU=%d %s",
             device->info.is_gpu ? "" : "-cl-kernel-arg-info", program->path == DEV_PATH_TENSOR,
             program->path == DEV_PATH_PORTABLE, program->path == DEV_PATH_CPU, program->options);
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
             opencl_ok(clGetKernelInfo(handles[i], CL_KERNEL_FUNCTION_NAME, MAX_NAME, kernel->name, NULL),
                       "clGetKernelInfo", err) &&
             opencl_ok(clGetKernelWorkGroupInfo(handles[i], device->id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                                sizeof sizes, sizes, NULL),
                       "clGetKernelWorkGroupInfo", err);
        kernel->group_size = sizes[0];
    }
    return ok;
}

static cl_int enqueue(cl_command_queue queue, const struct kernel *kernel, size_t groups) {
    size_t items = groups * kernel->group_size;
    return clEnqueueNDRangeKernel(queue, kernel->handle, 1, NULL, &items, &kernel->group_size, 0, NULL, NULL);
}

static cl_int zero_arguments(cl_kernel handle) {
    static const cl_int4 zeros;
    cl_uint count = 0;
    cl_int status = clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    for (cl_uint i = 0; i < count && status == CL_SUCCESS; i++) {
        char type[MAX_NAME] = "";
        clGetKernelArgInfo(handle, i, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL);
        size_t size = strchr(type, '*')      ? sizeof(cl_mem)
                      : strstr(type, "int4") ? sizeof(cl_int4)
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
            status = enqueue(queue, &program->kernels[i], 1);
    }
    if (queue) {
        clFinish(queue);
        clReleaseCommandQueue(queue);
    }
    return opencl_ok(status, "a kernel's first launch", err);
}

/* With the lock held. The cache's reference passes to the caller. */
static struct dev_program *take(struct program_cache *cache, size_t index) {
    struct dev_program *program = cache->programs[index];
    for (cache->count--; index < cache->count; index++)
        cache->programs[index] = cache->programs[index + 1];
    return program;
}

/* With the lock held. `*fresh` says that the caller is the one to build it. */
static struct dev_program *find_or_add(struct dev_device *device, const char *const *sources,
                                       const char *options, bool *fresh) {
    struct program_cache *cache = &device->programs;
    struct dev_program *program = NULL;
    for (size_t i = cache->count; i-- > 0 && !program;) {
        if (cache->programs[i]->error.kind == ERROR_NONE &&
            matches(cache->programs[i], device->info.path, sources, options))
            program = take(cache, i);
    }
    *fresh = !program;
    if (!program && !(program = new_program(device->info.path, sources, options)))
        return NULL;
    if (cache->count == MAX_PROGRAMS)
        dev_program_release(take(cache, 0));
    cache->programs[cache->count++] = program;
    atomic_fetch_add(&program->references, 1);
    return program;
}

struct dev_program *dev_program_get(struct dev_device *device, const char *const *sources,
                                    const char *options, struct error *err) {
    struct program_cache *cache = &device->programs;
    bool fresh;
    pthread_mutex_lock(&cache->lock);
    struct dev_program *program = find_or_add(device, sources, options ? options : "", &fresh);
    if (program && fresh) {
        struct error error = {0};
        pthread_mutex_unlock(&cache->lock);
        if (compile(device, program, &error) && create_kernels(device, program, &error) &&
            !device->info.is_gpu)
            warm_up(device, program, &error);
        pthread_mutex_lock(&cache->lock);
        program->error = error;
        program->building = false;
        pthread_cond_broadcast(&cache->built);
    }
    while (program && program->building)
        pthread_cond_wait(&cache->built, &cache->lock);
    pthread_mutex_unlock(&cache->lock);
    if (program && program->error.kind == ERROR_NONE)
        return program;
    if (program)
        *err = program->error;
    else
        (void)fail_memory(err);
    dev_program_release(program);
    return NULL;
}

void programs_clear(struct dev_device *device) {
    while (device->programs.count)
        dev_program_release(take(&device->programs, 0));
}

void dev_launch_list(struct dev_run *run, struct dev_program *program, const char *name, size_t groups,
                     const struct dev_argument *arguments, size_t count) {
    if (!dev_ok(run) || groups == 0)
        return;
    const struct kernel *kernel = program->kernels, *end = kernel + program->kernel_count;
    while (kernel < end && strcmp(kernel->name, name) != 0)
        kernel++;
    cl_int status = kernel < end ? CL_SUCCESS : CL_INVALID_KERNEL_NAME;
    for (cl_uint i = 0; i < count && status == CL_SUCCESS; i++) {
        const struct dev_argument *argument = &arguments[i];
        if (argument->size)
            status = clSetKernelArg(kernel->handle, i, argument->size, argument->ints);
        else
            status = clSetKernelArg(kernel->handle, i, sizeof(cl_mem),
                                    argument->buffer ? &argument->buffer->memory : NULL);
    }
    opencl_ok(status == CL_SUCCESS ? enqueue(run->device->queue, kernel, groups) : status, name, &run->error);
}
