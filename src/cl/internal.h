/* What the files of this layer share. Nothing outside it includes this. */
#pragma once

#include "cl/run.h"

#include <CL/cl.h>
#include <pthread.h>
#include <stdatomic.h>

enum { MAX_IDLE_BUFFERS = 96, MAX_PROGRAMS = 64, MAX_PENDING_READS = 8, MAX_TILINGS = 2 };

struct dev_buffer {
    struct dev_device *device;
    cl_mem memory;
    size_t bytes;
    atomic_size_t owners; /* each calls dev_free() */
};

struct buffer_pool {
    pthread_mutex_t lock;
    size_t used, peak, idle_bytes, idle_count;
    struct dev_buffer *idle[MAX_IDLE_BUFFERS]; /* oldest first */
    bool (*evict)(void *context);
    void *evict_context;
};

struct program_cache {
    pthread_mutex_t lock;
    pthread_cond_t built;
    size_t count;
    struct dev_program *programs[MAX_PROGRAMS]; /* least recently used first */
};

/* Page-locked host memory that small transfers pass through without blocking. Each wait empties it. */
struct staging {
    cl_mem memory;
    char *bytes;
    size_t used, read_count;
    struct pending_read {
        void *to;
        const void *from;
        size_t bytes;
    } reads[MAX_PENDING_READS];
};

/* One build of the blocked algorithms. */
struct dev_tiling {
    size_t edge;
    size_t up_to;  /* the largest matrix that it is chosen for */
    size_t groups; /* work-groups for each compute unit */
    size_t panel;  /* columns of tiles that are finished before the rest is updated with them */
    size_t widest; /* the most that update it at once: `panel` times a power of 2 */
    size_t band;   /* columns of tiles that an update works on side by side, for the cache's sake */
    size_t strip_groups, strip_panel; /* the same as `groups` and `panel`, for strips */
    size_t strip_rows;                /* up to this many vectors solve faster as strips than as tiles */
    const char *options;
    struct dev_program *program;
};

/* The counter that work-groups draw tasks from, and each row's progress. Both only grow, so no launch has to
 * reset them: the host keeps count of where each launch starts. */
struct task_board {
    struct dev_buffer *buffer;
    uint32_t tickets;
    uint64_t epoch;
};

struct dev_device {
    struct dev_info info;
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    size_t vector_width; /* doubles in a native vector */
    struct buffer_pool pool;
    struct program_cache programs;
    struct staging staging;
    struct task_board board;
    struct dev_tiling tilings[MAX_TILINGS];
    struct dev_program *elementwise;
};

/* True for CL_SUCCESS; otherwise fills `err`, naming `call`. */
bool opencl_ok(cl_int status, const char *call, struct error *err);

/* What choose_device() found out. */
struct device_choice {
    cl_device_id id;
    bool has_tensor_cores;
    size_t vector_width;
    struct dev_info info; /* `memory` is all of the device's; `path` and `flops` are not set */
};

bool choose_device(const char *wanted, struct device_choice *choice, struct error *err);
bool staging_open(struct dev_device *device, struct error *err);
void staging_close(struct dev_device *device);
void pool_empty(struct dev_device *device);
void programs_clear(struct dev_device *device);

/* Builds the programs for `device->info.path` and checks them against a known answer. */
bool tilings_open(struct dev_device *device, struct error *err);
void tilings_close(struct dev_device *device);
