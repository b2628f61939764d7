/* What the files of this layer share. Nothing outside it includes this. */
#pragma once

#include "cl/run.h"

#include <CL/cl.h>
#include <pthread.h>
#include <stdatomic.h>

enum { MAX_IDLE_BUFFERS = 96, MAX_PROGRAMS = 64, MAX_PENDING_READS = 8 };
enum { MAX_TURNS = 3 };
enum { MAX_KERNELS = 16, MAX_KERNEL_NAME = 64 };
enum { MAX_POCL_PROGRAMS = 1024 };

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

struct kernel {
    char name[MAX_KERNEL_NAME];
    cl_kernel handle;
    size_t group_size;
};

struct dev_program {
    atomic_size_t references;
    bool building; /* this and `error` are guarded by the cache's lock */
    struct error error;
    char *source, *options;
    cl_program handle;
    size_t kernel_count;
    struct kernel kernels[MAX_KERNELS];
};

struct program_cache {
    pthread_mutex_t lock;
    pthread_cond_t built;
    size_t count;
    atomic_size_t builds;                       /* under way */
    struct dev_program *programs[MAX_PROGRAMS]; /* least recently used first */
    size_t loaded_count;
    uint64_t loaded[MAX_POCL_PROGRAMS]; /* a hash of each program that PoCL has loaded */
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

struct dev_device {
    struct dev_info info;
    bool is_pocl;
    const char *options; /* for every program */
    void *owner;
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    cl_command_queue side_queue; /* for timed launches and the first use of a buffer; always left empty */
    cl_mem probe; /* a word that is written and read back to see whether the device still works */
    struct buffer_pool pool;
    struct program_cache programs;
    struct staging stagings[MAX_TURNS]; /* a run that takes no turns has the first */
    pthread_mutex_t launching;          /* recursive */
};

/* What the tasks of one dev_parallel() share. */
struct dev_sharing {
    pthread_mutex_t lock;
    pthread_cond_t freed, ended; /* for the tasks, and for the holder */
    unsigned taken;              /* a bit for each turn */
    bool suspended;
    atomic_size_t failed; /* the least rank of a run that has; the holder's is 0 */
};

/* turn.c */
size_t turn_count(const struct dev_device *device);
void turn_release(struct dev_run *run);
/* For the holder. The first waits until no task has a turn. */
void turns_suspend(struct dev_sharing *sharing);
void turns_resume(struct dev_sharing *sharing);

/* status.c. Each is true for CL_SUCCESS, and otherwise fails, naming `call`. */
bool opencl_ok(cl_int status, const char *call, struct error *err);
/* For a command that the run tried to queue. */
bool enqueue_ok(struct dev_run *run, cl_int status, const char *call);
/* Fails the run as a fault unless a word can still go to the device and back. */
bool device_works(struct dev_run *run);

/* memory.c */
void pool_empty(struct dev_device *device);

/* queue.c */
bool staging_open(struct dev_device *device, struct error *err);
void staging_close(struct dev_device *device);

/* launch.c */
cl_int kernel_enqueue(cl_command_queue queue, const struct kernel *kernel, size_t groups, cl_event *event);
/* Runs a kernel on a queue of its own, and returns the seconds that it took by the driver's clock. */
double launch_timed(struct dev_run *run, struct dev_program *program, const char *name, size_t groups,
                    const struct dev_argument *arguments, size_t count);

/* build.c: from the source and options of `program` to kernels that are ready to launch. */
bool program_build(struct dev_device *device, struct dev_program *program, struct error *err);

/* program.c */
void programs_clear(struct dev_device *device);
