/* The migration from format version 1. It turns bytes into bytes, and so depends on no struct of today's. */
#pragma once

#include "base/codec.h"

struct version_1_shape {
    size_t d, p;
    uint32_t method;
};

/* Writes the `size` bytes that follow a version 1 file's rows as the fields that model_load() reads. */
void version_1_migrate(const char *bytes, size_t size, struct version_1_shape shape, struct codec *out);
