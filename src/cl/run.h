/* Buffers, programs and launches, on one in-order queue.
 *
 * One thread at a time holds the device; unless a function says otherwise, only the holder calls it.
 * Errors stick to the run: after the first, every call on it does nothing, so a sequence of calls needs
 * one check, of the dev_read() or dev_wait() that ends it. */
#pragma once

#include "cl/device.h"

#include <stdint.h>

struct dev_run {
    struct dev_device *device;
    /* Called between steps with the queue empty; may be NULL. It may let other runs use the device, on this
     * thread or another, before it returns. False cancels this run. */
    bool (*pause)(void *context);
    void *context;
    struct error error;
    double queued_flops; /* since the last pause */
    double step_began;   /* by clock_seconds(); 0 before the first dev_account() */
    bool has_turn;       /* from a command until the next wait */

    /* Of a task of dev_parallel(); otherwise zeros. */
    struct dev_sharing *shared;
    size_t rank, turn;
};

static inline bool dev_ok(const struct dev_run *run) {
    return run->error.kind == ERROR_NONE;
}

/* dev_ok(), once it is the run's turn at the device. Every command calls it. */
bool dev_claim(struct dev_run *run);
/* These enclose a launch and what the host keeps in step with launches, since the tasks of dev_parallel()
 * launch at once. They may nest. If the first fails, the second is not called. */
bool dev_begin_launch(struct dev_run *run);
void dev_end_launch(struct dev_run *run);

/* new_doubles() that fails the run when memory is out, and gives NULL once the run has failed. */
double *dev_host_doubles(struct dev_run *run, size_t count);
/* The same without the zeros, for large arrays that are written in full. */
double *dev_host_room(struct dev_run *run, size_t count);

/* Notes that work worth `flops` at the rate of dev_info was queued, and pauses once that, or the time that
 * has passed, adds up to a step. Split long work into launches of at most dev_step_flops(), and call this
 * after each. */
bool dev_account(struct dev_run *run, double flops);
double dev_step_flops(const struct dev_device *device);

#define DEV_HOST_FLOPS 2e9 /* a second, of plain C */

/* What `flops` of plain C on the host count as. */
static inline double dev_host_flops(const struct dev_run *run, double flops) {
    return flops * dev_describe(run->device)->flops / DEV_HOST_FLOPS;
}

/* Waits for everything queued. */
bool dev_wait(struct dev_run *run);

struct dev_buffer;

/* A buffer with undefined contents, from a pool, within the budget. Evicts caches to make room; fails with
 * ERROR_TOO_LARGE when it can never fit and with ERROR_BUSY when it cannot fit now. */
struct dev_buffer *dev_alloc(struct dev_run *run, size_t bytes);
/* The same for the moment of a launch, whose sizes vary: they are rounded up further, so that the pool has
 * one. */
struct dev_buffer *dev_scratch(struct dev_run *run, size_t bytes);
/* Any thread; NULL is fine; queued commands may still be using the buffer. */
void dev_free(struct dev_buffer *buffer);
/* Adds an owner, who calls dev_free() too. */
struct dev_buffer *dev_share(struct dev_buffer *buffer);
bool dev_is_shared(const struct dev_buffer *buffer);
/* At least the bytes that were asked for. */
size_t dev_capacity(const struct dev_buffer *buffer);

/* `evict` frees some buffers and returns true, or has none to free. dev_alloc() calls it. */
void dev_set_evictor(struct dev_device *device, bool (*evict)(void *context), void *context);

/* `from` may be reused as soon as dev_write() returns. */
void dev_write(struct dev_run *run, struct dev_buffer *to, size_t offset, const void *from, size_t bytes);
struct dev_buffer *dev_upload(struct dev_run *run, const void *from, size_t bytes);
struct dev_buffer *dev_upload_scratch(struct dev_run *run, const void *from, size_t bytes);
void dev_fill(struct dev_run *run, struct dev_buffer *to, size_t offset, uint8_t byte, size_t bytes);
void dev_copy(struct dev_run *run, struct dev_buffer *to, size_t to_offset, const struct dev_buffer *from,
              size_t from_offset, size_t bytes);
/* The bytes arrive by the end of the next dev_read() or dev_wait(), which must follow even after an error. */
void dev_read_later(struct dev_run *run, void *to, const struct dev_buffer *from, size_t offset,
                    size_t bytes);
/* Waits for the bytes. */
bool dev_read(struct dev_run *run, void *to, const struct dev_buffer *from, size_t offset, size_t bytes);

struct dev_program;

/* Builds kernels/common.cl followed by `sources` (ended by NULL), or finds the result in a bounded cache.
 * Any thread. Every kernel declares reqd_work_group_size(size, 1, 1), takes only global pointers, int, uint,
 * long, ulong, double, int2 and int4, and does nothing when all of them are zero: that is how it is warmed
 * up. */
struct dev_program *dev_program_get(struct dev_device *device, const char *const *sources,
                                    const char *options, struct error *err);
/* The same for the holder. While the program is compiled, the device goes to other runs. */
struct dev_program *dev_program_await(struct dev_run *run, const char *const *sources, const char *options);
/* Any thread; NULL is fine. */
void dev_program_release(struct dev_program *program);

struct dev_argument {
    size_t size; /* 0 for a buffer */
    union {
        const struct dev_buffer *buffer; /* may be NULL */
        int32_t ints[4];
        int64_t wide;
        double real;
    };
};

#define DEV_BUFFER(value) ((struct dev_argument){.buffer = (value)})
#define DEV_INT(value) ((struct dev_argument){.size = 4, .ints = {(int32_t)(value)}})
#define DEV_LONG(value) ((struct dev_argument){.size = 8, .wide = (int64_t)(value)})
#define DEV_INT2(x, y) ((struct dev_argument){.size = 8, .ints = {(int32_t)(x), (int32_t)(y)}})
#define DEV_DOUBLE(value) ((struct dev_argument){.size = 8, .real = (value)})

/* Queues `groups` work-groups of the named kernel. On a CPU keep groups x size under 65,535, past which PoCL
 * compiles the kernel again. */
#define dev_launch(run, program, kernel, groups, ...)                                                        \
    dev_launch_list(run, program, kernel, groups, (const struct dev_argument[]){__VA_ARGS__},                \
                    sizeof((const struct dev_argument[]){__VA_ARGS__}) / sizeof(struct dev_argument))

void dev_launch_list(struct dev_run *run, struct dev_program *program, const char *name, size_t groups,
                     const struct dev_argument *arguments, size_t count);
