/* Sets whose Gaussian fit a few stray rows have bent. For the device's holder. */
#pragma once

#include "model/search/noise/trial.h"

/* Searches again without those rows, and gives the members that it finds Student's t. A set that turns out to
 * have no strays stays as it is. */
bool discount_strays(struct noise_trial **trials, size_t count);
