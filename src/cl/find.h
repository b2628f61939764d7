/* The devices that the installed OpenCL drivers offer. */
#pragma once

#include "cl/device.h"

/* Ways to multiply and add in FP64. The last two are NVIDIA's mma.sync shapes. */
enum dev_instruction { DEV_FMA, DEV_MMA_M8N8K4, DEV_MMA_M16N8K4, DEV_INSTRUCTION_COUNT };

/* A device that is not open yet. */
struct dev_candidate {
    void *id;     /* its cl_device_id */
    size_t index; /* among all the devices */
    char name[128], driver[64];
    bool is_gpu, is_nvidia, is_pocl;
    size_t units, memory, max_buffer;
    bool has[DEV_INSTRUCTION_COUNT];     /* none, without FP64 */
    bool fits_tensor_path;               /* it has the instructions and the local memory */
    double rates[DEV_INSTRUCTION_COUNT]; /* flop/s, once measured; 0 for what it lacks */
};

enum { DEV_MAX_CANDIDATES = 64 };

struct dev_candidates {
    size_t count;
    struct dev_candidate items[DEV_MAX_CANDIDATES];
};

/* Fails when there is none. Block signals first: PoCL starts threads and replaces handlers. */
bool dev_find(struct dev_candidates *all, struct error *err);

/* What to do when the kernel has NVIDIA's driver and none of `all` is NVIDIA's; otherwise NULL. */
const char *dev_nvidia_advice(const struct dev_candidates *all);
