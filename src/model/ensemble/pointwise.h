/* The results that each point has by itself: moments, tails and gradients. */
#pragma once

#include "model/ensemble/part.h"

/* Writes them to `tails->out` for answered parts. */
bool record_points(struct dev_run *run, const struct tails *tails, const struct part *parts, size_t count);
