/* Points that fill the unit cube evenly: the Halton sequence, with each digit scrambled by a random linear
 * map. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* One coordinate, counted from 0, of points [first, first + count), written `stride` apart. Each is in (0,
 * 1). */
void halton_coordinate(size_t coordinate, uint64_t seed, size_t first, size_t count, double *out,
                       size_t stride);
