/* Launching kernels. */
#include "cl/internal.h"

#include <string.h>

cl_int kernel_enqueue(cl_command_queue queue, const struct kernel *kernel, size_t groups, cl_event *event) {
    size_t items = groups * kernel->group_size;
    return clEnqueueNDRangeKernel(queue, kernel->handle, 1, NULL, &items, &kernel->group_size, 0, NULL,
                                  event);
}

/* The named kernel with its arguments set, or NULL once the run has failed. */
static const struct kernel *prepare(struct dev_run *run, const struct dev_program *program, const char *name,
                                    const struct dev_argument *arguments, size_t count) {
    if (!dev_ok(run))
        return NULL;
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
    return enqueue_ok(run, status, name) ? kernel : NULL;
}

bool dev_begin_launch(struct dev_run *run) {
    return dev_claim(run) && pthread_mutex_lock(&run->device->launching) == 0;
}

void dev_end_launch(struct dev_run *run) {
    pthread_mutex_unlock(&run->device->launching);
}

void dev_launch_list(struct dev_run *run, struct dev_program *program, const char *name, size_t groups,
                     const struct dev_argument *arguments, size_t count) {
    if (groups == 0 || !dev_begin_launch(run))
        return;
    const struct kernel *kernel = prepare(run, program, name, arguments, count);
    if (kernel)
        enqueue_ok(run, kernel_enqueue(run->device->queue, kernel, groups, NULL), name);
    dev_end_launch(run);
}

static cl_int time_event(cl_event event, double *seconds) {
    cl_ulong start = 0, end = 0;
    cl_int status = clWaitForEvents(1, &event);
    if (status == CL_SUCCESS)
        status = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    if (status == CL_SUCCESS)
        status = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    *seconds = 1e-9 * (double)(end - start);
    return status;
}

double launch_timed(struct dev_run *run, struct dev_program *program, const char *name, size_t groups,
                    const struct dev_argument *arguments, size_t count) {
    const struct kernel *kernel = prepare(run, program, name, arguments, count);
    if (!kernel)
        return 0;
    cl_event event;
    double seconds = 0;
    cl_int status = kernel_enqueue(run->device->side_queue, kernel, groups, &event);
    if (status == CL_SUCCESS) {
        status = time_event(event, &seconds);
        clReleaseEvent(event);
    }
    opencl_ok(status, name, &run->error);
    return seconds;
}
