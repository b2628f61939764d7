/* Transfers, waits and steps. */
#include "base/util.h"
#include "cl/internal.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

static const size_t STAGING_BYTES = 4 << 20;
/* A GPU idles as each step drains, so its steps are longer. A CPU is often slower than its measured rate. */
static const double GPU_STEP_SECONDS = 0.03, CPU_STEP_SECONDS = 0.015;
static const double POLL_SECONDS = 3e-4;

static bool open_one(struct dev_device *device, struct staging *staging, struct error *err) {
    cl_int status;
    staging->memory = clCreateBuffer(device->context, CL_MEM_ALLOC_HOST_PTR, STAGING_BYTES, NULL, &status);
    if (!opencl_ok(status, "clCreateBuffer", err))
        return false;
    staging->bytes = clEnqueueMapBuffer(device->queue, staging->memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                        0, STAGING_BYTES, 0, NULL, NULL, &status);
    return opencl_ok(status, "clEnqueueMapBuffer", err);
}

bool staging_open(struct dev_device *device, struct error *err) {
    bool ok = true;
    for (size_t turn = 0; ok && turn < turn_count(device); turn++)
        ok = open_one(device, &device->stagings[turn], err);
    return ok;
}

void staging_close(struct dev_device *device) {
    for (struct staging *staging = device->stagings; staging < device->stagings + MAX_TURNS; staging++) {
        if (staging->bytes)
            clEnqueueUnmapMemObject(device->queue, staging->memory, staging->bytes, 0, NULL, NULL);
        if (staging->memory)
            clReleaseMemObject(staging->memory);
    }
}

/* NULL when there is no room, and the transfer has to block. */
static void *stage(struct staging *staging, size_t bytes) {
    if (bytes > STAGING_BYTES - staging->used)
        return NULL;
    void *room = staging->bytes + staging->used;
    staging->used += round_up(bytes, 256);
    return room;
}

/* For what is queued so far, whatever others queue meanwhile. A CPU driver's wait sleeps, and waking up takes
 * as long as a small prediction, so it polls at first. */
static cl_int await_marker(cl_command_queue queue) {
    cl_event marker;
    if (clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker) != CL_SUCCESS)
        return clFinish(queue);
    clFlush(queue);
    cl_int state = CL_QUEUED;
    for (double end = clock_seconds() + POLL_SECONDS; state > CL_COMPLETE && clock_seconds() < end;
         sched_yield())
        clGetEventInfo(marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    cl_int status = clWaitForEvents(1, &marker);
    clReleaseEvent(marker);
    return status;
}

static cl_int await_queue(const struct dev_run *run) {
    cl_command_queue queue = run->device->queue;
    if (run->shared)
        return await_marker(queue);
    if (!run->device->info.is_gpu)
        await_marker(queue);
    return clFinish(queue);
}

bool dev_wait(struct dev_run *run) {
    if (run->shared && !run->has_turn)
        return dev_ok(run);
    struct staging *staging = &run->device->stagings[run->turn];
    cl_int status = await_queue(run);
    if (dev_ok(run) && opencl_ok(status, "clFinish", &run->error)) {
        for (size_t i = 0; i < staging->read_count; i++)
            memcpy(staging->reads[i].to, staging->reads[i].from, staging->reads[i].bytes);
    }
    staging->used = staging->read_count = 0;
    turn_release(run);
    return dev_ok(run);
}

static double *or_fail(struct dev_run *run, double *values) {
    if (!values)
        (void)fail_memory(&run->error);
    return values;
}

double *dev_host_doubles(struct dev_run *run, size_t count) {
    return dev_ok(run) ? or_fail(run, new_doubles(count)) : NULL;
}

double *dev_host_room(struct dev_run *run, size_t count) {
    if (!dev_ok(run))
        return NULL;
    return or_fail(
        run, on_huge_pages(reallocarray(NULL, max_size(count, 1), sizeof(double)), count * sizeof(double)));
}

static double step_seconds(const struct dev_device *device) {
    return device->info.is_gpu ? GPU_STEP_SECONDS : CPU_STEP_SECONDS;
}

double dev_step_flops(const struct dev_device *device) {
    return step_seconds(device) * device->info.flops;
}

/* Launches that fill little of a GPU, and work on the host, take longer than their flops say. */
static double seconds_in_step(struct dev_run *run) {
    double now = clock_seconds();
    if (run->step_began == 0)
        run->step_began = now;
    return fmax(run->queued_flops / run->device->info.flops, now - run->step_began);
}

static bool is_wanted(const struct dev_run *run) {
    return (!run->shared || run->rank < run->shared->failed) && (!run->pause || run->pause(run->context));
}

bool dev_account(struct dev_run *run, double flops) {
    run->queued_flops += flops;
    if ((!run->pause && !run->shared) || seconds_in_step(run) < step_seconds(run->device) / 2)
        return dev_ok(run);
    run->queued_flops = 0;
    bool ok = (run->has_turn ? dev_wait(run) : dev_ok(run)) &&
              (is_wanted(run) ||
               fail(&run->error, ERROR_CANCELLED, "cancelled", NULL, "the request was cancelled"));
    run->step_began = clock_seconds();
    return ok;
}

void dev_write(struct dev_run *run, struct dev_buffer *to, size_t offset, const void *from, size_t bytes) {
    if (bytes == 0 || !dev_claim(run))
        return;
    void *staged = stage(&run->device->stagings[run->turn], bytes);
    enqueue_ok(run,
               clEnqueueWriteBuffer(run->device->queue, to->memory, !staged, offset, bytes,
                                    staged ? memcpy(staged, from, bytes) : from, 0, NULL, NULL),
               "clEnqueueWriteBuffer");
}

struct dev_buffer *dev_upload(struct dev_run *run, const void *from, size_t bytes) {
    struct dev_buffer *buffer = dev_alloc(run, bytes);
    dev_write(run, buffer, 0, from, bytes);
    return buffer;
}

struct dev_buffer *dev_upload_scratch(struct dev_run *run, const void *from, size_t bytes) {
    struct dev_buffer *buffer = dev_scratch(run, bytes);
    dev_write(run, buffer, 0, from, bytes);
    return buffer;
}

void dev_read_later(struct dev_run *run, void *to, const struct dev_buffer *from, size_t offset,
                    size_t bytes) {
    if (bytes == 0 || !dev_claim(run))
        return;
    struct staging *staging = &run->device->stagings[run->turn];
    void *staged = staging->read_count < MAX_PENDING_READS ? stage(staging, bytes) : NULL;
    enqueue_ok(run,
               clEnqueueReadBuffer(run->device->queue, from->memory, !staged, offset, bytes,
                                   staged ? staged : to, 0, NULL, NULL),
               "clEnqueueReadBuffer");
    if (staged)
        staging->reads[staging->read_count++] = (struct pending_read){to, staged, bytes};
}

bool dev_read(struct dev_run *run, void *to, const struct dev_buffer *from, size_t offset, size_t bytes) {
    dev_read_later(run, to, from, offset, bytes);
    return dev_wait(run);
}

void dev_fill(struct dev_run *run, struct dev_buffer *to, size_t offset, uint8_t byte, size_t bytes) {
    uint32_t pattern = 0x01010101U * byte;
    size_t width = (offset | bytes) % sizeof pattern ? 1 : sizeof pattern;
    if (bytes && dev_claim(run))
        enqueue_ok(run,
                   clEnqueueFillBuffer(run->device->queue, to->memory, &pattern, width, offset, bytes, 0,
                                       NULL, NULL),
                   "clEnqueueFillBuffer");
}

void dev_copy(struct dev_run *run, struct dev_buffer *to, size_t to_offset, const struct dev_buffer *from,
              size_t from_offset, size_t bytes) {
    if (bytes && dev_claim(run))
        enqueue_ok(run,
                   clEnqueueCopyBuffer(run->device->queue, from->memory, to->memory, from_offset, to_offset,
                                       bytes, 0, NULL, NULL),
                   "clEnqueueCopyBuffer");
}
