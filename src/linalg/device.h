/* A device that is ready for the operations of matrix.h. */
#pragma once

#include "cl/device.h"

/* Opens the device and checks its tile path against a known answer. Block signals first: PoCL starts
 * threads and replaces handlers. */
struct dev_device *linalg_open(const struct dev_options *options, struct error *err);
void linalg_close(struct dev_device *device);
