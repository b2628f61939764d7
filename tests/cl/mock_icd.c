#include "mock_icd.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>

struct mock mock = {.platform = "Mock"};

static const cl_icd_dispatch dispatch;

/* Every handle is one of these. A program is its own kernel, and its own event. */
struct object {
    const cl_icd_dispatch *dispatch;
    const struct mock_device *device;
    double item_seconds; /* of a round of the timed kernel */
    double seconds;      /* of the last launch */
    int rounds;
    size_t size;
    char *bytes; /* a buffer's, or a program's source */
};

static struct object platform = {.dispatch = &dispatch}, devices[MOCK_MAX_DEVICES];
static cl_int pending; /* for the next clFinish() */

#define OBJECT(handle) ((struct object *)(handle))
#define ANSWER(type, value) answer(&(type){value}, sizeof(type), size, to, length)
#define TEXT(text) answer(text, strlen(text) + 1, size, to, length)

static cl_int answer(const void *value, size_t bytes, size_t size, void *to, size_t *length) {
    if (length)
        *length = bytes;
    if (to && size < bytes)
        return CL_INVALID_VALUE;
    if (to)
        memcpy(to, value, bytes);
    return CL_SUCCESS;
}

static void *new_object(const void *parent, size_t size, cl_int *status) {
    struct object *object = malloc(sizeof *object);
    if (!object)
        abort();
    *object = (struct object){&dispatch, OBJECT(parent)->device, .size = size, .bytes = calloc(size + 1, 1)};
    if (status)
        *status = CL_SUCCESS;
    return object;
}

static cl_int release(void *handle) {
    free(OBJECT(handle)->bytes);
    free(handle);
    return CL_SUCCESS;
}

static cl_int health(void) {
    return mock.has_crashed ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

/* NOLINTBEGIN(misc-unused-parameters): OpenCL fixes the signatures. */

static cl_int platform_info(cl_platform_id id, cl_platform_info name, size_t size, void *to, size_t *length) {
    const char *text = name == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd"
                       : name == CL_PLATFORM_VERSION  ? "OpenCL 1.2"
                       : name == CL_PLATFORM_NAME     ? mock.platform
                                                      : "MOCK";
    return TEXT(text);
}

static cl_int platform_ids(cl_uint room, cl_platform_id *ids, cl_uint *count) {
    if (ids)
        *ids = (cl_platform_id)&platform;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static cl_int device_ids(cl_platform_id id, cl_device_type type, cl_uint room, cl_device_id *ids,
                         cl_uint *count) {
    cl_uint found = 0;
    for (; found < MOCK_MAX_DEVICES && mock.devices[found].name; found++) {
        devices[found] = (struct object){.dispatch = &dispatch, .device = &mock.devices[found]};
        if (found < room)
            ids[found] = (cl_device_id)&devices[found];
    }
    if (count)
        *count = found;
    return found ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_int device_info(cl_device_id id, cl_device_info name, size_t size, void *to, size_t *length) {
    const struct mock_device *device = OBJECT(id)->device;
    switch (name) {
    case CL_DEVICE_NAME:
        return TEXT(device->name);
    case CL_DEVICE_TYPE:
        return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_VENDOR_ID:
        return ANSWER(cl_uint, device->vendor);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return ANSWER(cl_uint, device->units);
    case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV:
        return ANSWER(cl_uint, device->capability);
    case CL_DEVICE_DOUBLE_FP_CONFIG:
        return ANSWER(cl_device_fp_config, device->fma > 0 ? CL_FP_FMA : 0);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return ANSWER(cl_ulong, (cl_ulong)8 << 30);
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *ids,
                                 void (*notify)(const char *, const void *, size_t, void *), void *data,
                                 cl_int *status) {
    *status = CL_DEVICE_NOT_AVAILABLE;
    return OBJECT(*ids)->device->is_busy ? NULL : new_object(*ids, 0, status);
}

static cl_command_queue create_queue(cl_context context, cl_device_id id,
                                     cl_command_queue_properties properties, cl_int *status) {
    return new_object(context, 0, status);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
    return new_object(context, size, status);
}

static cl_program create_program(cl_context context, cl_uint count, const char **parts, const size_t *lengths,
                                 cl_int *status) {
    struct object *program = new_object(context, strlen(parts[count - 1]), status);
    memcpy(program->bytes, parts[count - 1], program->size);
    mock.programs++;
    return (cl_program)program;
}

/* A round of kernels/cl/rate.cl is 12 instructions. Those of mma.sync are shared by 32 work-items. */
static cl_int build(cl_program handle, cl_uint count, const cl_device_id *ids, const char *options,
                    void (*notify)(cl_program, void *), void *data) {
    struct object *program = OBJECT(handle);
    const struct mock_device *device = program->device;
    program->item_seconds = 12 * (strstr(options, "-DMMA_M16N8K4=1") ? 2.0 * 16 * 8 * 4 / 32 / device->m16n8k4
                                  : strstr(options, "-DMMA_M8N8K4=1") ? 2.0 * 8 * 8 * 4 / 32 / device->m8n8k4
                                                                      : 2 / device->fma);
    mock.builds++;
    if (strstr(program->bytes, "tile_gemm")) {
        mock.tensor_builds += strstr(program->bytes, "m16n8k4") != NULL;
        mock.mma_builds += strstr(program->bytes, "m8n8k4") != NULL;
    }
    return CL_SUCCESS;
}

static cl_int release_program(cl_program program) {
    mock.programs--;
    return release(program);
}

static cl_int create_kernels(cl_program program, cl_uint room, cl_kernel *kernels, cl_uint *count) {
    *kernels = (cl_kernel)program;
    *count = 1;
    return CL_SUCCESS;
}

static cl_int kernel_info(cl_kernel kernel, cl_kernel_info name, size_t size, void *to, size_t *length) {
    return TEXT("multiply_add");
}

static cl_int group_info(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info name, size_t size,
                         void *to, size_t *length) {
    return ANSWER(size_t, 256);
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    if (index == 0)
        memcpy(&OBJECT(kernel)->rounds, value, sizeof(int));
    return CL_SUCCESS;
}

#define EVENTS cl_uint waits, const cl_event *events, cl_event *event

static cl_int launch(cl_command_queue queue, cl_kernel handle, cl_uint axes, const size_t *offset,
                     const size_t *items, const size_t *group, EVENTS) {
    static unsigned launches;
    struct object *kernel = OBJECT(handle);
    kernel->seconds =
        kernel->item_seconds * kernel->rounds * (double)*items * (mock.is_noisy ? 10 - launches++ % 10 : 1);
    if (event)
        *event = (cl_event)kernel;
    return mock.launch_status;
}

static cl_int profile(cl_event event, cl_profiling_info name, size_t size, void *to, size_t *length) {
    return ANSWER(cl_ulong, name == CL_PROFILING_COMMAND_END ? (cl_ulong)(1e9 * OBJECT(event)->seconds) : 0);
}

static cl_int fill(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t width, size_t offset,
                   size_t size, EVENTS) {
    if (!mock.room || OBJECT(buffer)->size <= mock.room)
        return health();
    pending = mock.fails_late ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
    return mock.fails_late ? CL_SUCCESS : CL_OUT_OF_RESOURCES;
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                           const void *from, EVENTS) {
    memcpy(OBJECT(buffer)->bytes + offset, from, size);
    return health();
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                          void *to, EVENTS) {
    memcpy(to, OBJECT(buffer)->bytes + offset, size);
    return health();
}

static void *map(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags, size_t offset,
                 size_t size, EVENTS, cl_int *status) {
    *status = CL_SUCCESS;
    return OBJECT(buffer)->bytes + offset;
}

static cl_int unmap(cl_command_queue queue, cl_mem buffer, void *mapped, EVENTS) {
    return CL_SUCCESS;
}

static cl_int finish(cl_command_queue queue) {
    cl_int status = pending ? pending : health();
    pending = CL_SUCCESS;
    return status;
}

static cl_int wait_for_events(cl_uint count, const cl_event *events) {
    return CL_SUCCESS;
}

static cl_int keep(void *handle) {
    return CL_SUCCESS;
}

/* NOLINTEND(misc-unused-parameters) */

static const cl_icd_dispatch dispatch = {
    .clGetPlatformInfo = platform_info,
    .clGetDeviceIDs = device_ids,
    .clGetDeviceInfo = device_info,
    .clCreateContext = create_context,
    .clReleaseContext = (cl_int(*)(cl_context))release,
    .clCreateCommandQueue = create_queue,
    .clReleaseCommandQueue = (cl_int(*)(cl_command_queue))release,
    .clCreateBuffer = create_buffer,
    .clReleaseMemObject = (cl_int(*)(cl_mem))release,
    .clCreateProgramWithSource = create_program,
    .clBuildProgram = build,
    .clReleaseProgram = release_program,
    .clCreateKernelsInProgram = create_kernels,
    .clReleaseKernel = (cl_int(*)(cl_kernel))keep,
    .clGetKernelInfo = kernel_info,
    .clGetKernelWorkGroupInfo = group_info,
    .clSetKernelArg = set_argument,
    .clEnqueueNDRangeKernel = launch,
    .clWaitForEvents = wait_for_events,
    .clGetEventProfilingInfo = profile,
    .clReleaseEvent = (cl_int(*)(cl_event))keep,
    .clEnqueueFillBuffer = fill,
    .clEnqueueWriteBuffer = write_buffer,
    .clEnqueueReadBuffer = read_buffer,
    .clEnqueueMapBuffer = map,
    .clEnqueueUnmapMemObject = unmap,
    .clFinish = finish,
};

/* The loader's way in. */
void *clGetExtensionFunctionAddress(const char *name) {
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void *)platform_ids
           : strcmp(name, "clGetPlatformInfo") == 0    ? (void *)platform_info
                                                       : NULL;
}
