/* A device that is ready for the operations of matrix.h. */
#pragma once

#include "cl/choose.h"

/* Opens the fastest device that works, and checks its tile path against a known answer. Block signals first:
 * PoCL starts threads and replaces handlers. */
struct dev_device *linalg_open(const struct dev_options *options, struct error *err);
/* NULL is fine. */
void linalg_close(struct dev_device *device);

/* What linalg_open() does with each device that it tries. */
dev_opener linalg_open_candidate;
