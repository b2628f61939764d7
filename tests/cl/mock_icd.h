/* An OpenCL driver whose devices a test makes up. They hold memory and report times, but compute nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MOCK_MAX_DEVICES = 4, MOCK_NVIDIA = 0x10de, MOCK_INTEL = 0x8086 };

struct mock_device {
    const char *name;
    unsigned vendor, units, capability; /* NVIDIA's major compute capability */
    double fma, m8n8k4, m16n8k4;        /* flop/s; no FP64 without the first */
    bool is_busy;                       /* it gives no context */
};

/* The library's one exported variable, `mock`. */
struct mock {
    const char *platform;
    struct mock_device devices[MOCK_MAX_DEVICES]; /* up to the first without a name */
    bool is_noisy;                                /* nine launches in ten take up to ten times as long */
    size_t room;       /* if not 0, the first use of a larger buffer fails with CL_OUT_OF_RESOURCES... */
    bool fails_late;   /* ...from the next clFinish() */
    int launch_status; /* what launches return */
    bool has_crashed;  /* every command fails with CL_OUT_OF_RESOURCES */

    size_t builds, tensor_builds, mma_builds; /* so far; the last two of tile programs */
    size_t programs;                          /* not yet released */
};
