/* Measuring how fast a device multiplies and adds in FP64. */
#pragma once

#include "cl/find.h"

/* Fills in `device->rates`: from the cache, or else by opening the device and timing kernels/cl/rate.cl. */
bool dev_measure(struct dev_candidate *device, struct error *err);
