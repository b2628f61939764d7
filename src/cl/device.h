/* What to ask of a device, and what is known about an open one. linalg/device.h opens it. */
#pragma once

#include "base/error.h"

#include <stdio.h>

/* The kind of code that a device's programs are built as. Kernels see PATH_TENSOR, PATH_PORTABLE and PATH_CPU
 * as 0 or 1. */
enum dev_path {
    DEV_PATH_AUTO,     /* in options only: the fastest that works */
    DEV_PATH_TENSOR,   /* work-groups that use the instructions and local memory of NVIDIA's sm_90 */
    DEV_PATH_PORTABLE, /* work-groups that share local memory, for any GPU */
    DEV_PATH_CPU,      /* one work-item in a group, working on vectors */
    DEV_PATH_COUNT
};

extern const char *const dev_path_names[DEV_PATH_COUNT]; /* "auto", "tensor", "portable", "cpu" */

struct dev_options {
    const char *device; /* "auto", "gpu", "cpu" or an index from dev_list(); NULL is "auto" */
    enum dev_path path;
    size_t memory; /* the budget in bytes; 0 takes most of the device's */
};

enum { DEV_NOTICE_BYTES = 960 };

struct dev_info {
    char name[128];
    bool is_gpu;
    enum dev_path path;
    size_t units;      /* compute units */
    size_t memory;     /* the budget */
    size_t max_buffer; /* the largest single buffer, at most the budget */
    /* The rate of large matrix products, from a measurement. It is for sizing steps and estimating times, and
     * no result may depend on it. */
    double flops;
    char notice[DEV_NOTICE_BYTES]; /* something the operator should read at start-up, or empty */
};

struct dev_device;

/* Any thread. */
const struct dev_info *dev_describe(const struct dev_device *device);
size_t dev_memory_used(struct dev_device *device);
size_t dev_memory_peak(struct dev_device *device);

/* Prints one line for each device, with its index and its measured rate. */
bool dev_list(FILE *out, struct error *err);
