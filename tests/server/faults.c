/* Linked into gprd_faulty, where the linker sends the project's own calls to these wrappers. */
#include "faults.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define WRAP(name)                                                                                           \
    __typeof__(name) real_##name __asm__("__real_" #name);                                                   \
    __typeof__(name) wrap_##name __asm__("__wrap_" #name)

WRAP(malloc);
WRAP(calloc);
WRAP(realloc);
WRAP(strdup);
WRAP(clEnqueueNDRangeKernel);

static struct faults *faults;

__attribute__((constructor)) static void find_faults(void) {
    const char *path = getenv("FAULT_FILE");
    if (!path || !(faults = faults_map(path)))
        abort();
}

static bool fails(void) {
    if (atomic_fetch_sub(&faults->countdown, 1) != 1)
        return false;
    errno = ENOMEM;
    return true;
}

void *wrap_malloc(size_t size) {
    return fails() ? NULL : real_malloc(size);
}

void *wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : real_calloc(count, size);
}

void *wrap_realloc(void *old, size_t size) {
    return fails() ? NULL : real_realloc(old, size);
}

char *wrap_strdup(const char *text) {
    return fails() ? NULL : real_strdup(text);
}

/* In place of the C library's. */
int posix_fallocate(int fd, off_t offset, off_t len) {
    if (faults->disk_full)
        return ENOSPC;
    return fallocate(fd, 0, offset, len) == 0 ? 0 : errno;
}

cl_int wrap_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                                   const size_t *offset, const size_t *global, const size_t *local,
                                   cl_uint event_count, const cl_event *events, cl_event *event) {
    faults->hung += faults->launch == LAUNCH_HANGS;
    while (faults->launch == LAUNCH_HANGS)
        usleep(1000);
    if (faults->launch == LAUNCH_FAILS)
        return CL_INVALID_COMMAND_QUEUE; /* what NVIDIA's driver says after a kernel has crashed */
    if (faults->launch == LAUNCH_LACKS_RESOURCES)
        return CL_OUT_OF_RESOURCES;
    return real_clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local, event_count, events,
                                       event);
}
