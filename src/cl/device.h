/* Choosing and opening an OpenCL device. */
#pragma once

#include "base/error.h"

#include <stdio.h>

enum dev_path { DEV_PATH_AUTO, DEV_PATH_TENSOR, DEV_PATH_PORTABLE, DEV_PATH_CPU, DEV_PATH_COUNT };

extern const char *const dev_path_names[DEV_PATH_COUNT]; /* "auto", "tensor", "portable", "cpu" */

struct dev_options {
    const char *device; /* "auto", "gpu", "cpu" or an index from dev_list(); NULL is "auto" */
    enum dev_path path;
    size_t memory; /* the budget in bytes; 0 takes most of the device's */
};

struct dev_info {
    char name[128];
    bool is_gpu;
    enum dev_path path;
    size_t units;      /* compute units */
    size_t memory;     /* the budget */
    size_t max_buffer; /* the largest single buffer, at most the budget */
    double flops;      /* a nominal rate, for sizing steps */
    char notice[320];  /* something the operator should read at start-up, or empty */
};

struct dev_device;

/* Opens the device and checks its tile path against a known answer. Block signals first: PoCL starts
 * threads and replaces handlers. */
struct dev_device *dev_open(const struct dev_options *options, struct error *err);
void dev_close(struct dev_device *device);

/* Any thread. */
const struct dev_info *dev_describe(const struct dev_device *device);
size_t dev_memory_used(struct dev_device *device);
size_t dev_memory_peak(struct dev_device *device);

/* Prints one line for each device, with its index. */
bool dev_list(FILE *out, struct error *err);
