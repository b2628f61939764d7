/* Finding cycles in a series, evenly spaced or not, from the peaks of its periodogram. Any thread. */
#pragma once

#include "base/error.h"

/* The rows may come in any order, and times may repeat. */
struct gp_series {
    size_t n;
    const double *t, *y;
    size_t t_stride, y_stride;
};

struct gp_period {
    double period;
    double share;    /* of y's variance about a straight line, roughly, that a sine of this period explains */
    double strength; /* its power over the typical power near it; noise alone reaches about log(n) */
};

/* Writes up to `most` periods, and sets `count`. They are by turns the strongest and the most powerful of
 * those left, since a slow drift has power without strength, and a series of few cycles the reverse. Each is
 * at most two thirds of the span, and at least twice the gap that a tenth of the gaps are within. The time
 * taken is about that of sorting the rows. */
bool gp_find_periods(const struct gp_series *series, struct gp_period *periods, size_t most, size_t *count,
                     struct error *err);
