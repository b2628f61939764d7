/* How one input is spread over the rows. Any thread. */
#pragma once

#include "gp/spec.h"

enum { MARGIN_VALUES = 2000 };

struct margin {
    size_t count;
    double *sorted; /* at most MARGIN_VALUES of the values that are not missing, evenly through the rows */
};

/* `room` is for the values: MARGIN_VALUES of them, or one for each row if that is fewer. */
struct margin margin_measure(const struct gp_data *data, size_t input, double *room);

/* The share of the values that lie below `value`, with ties counted as half; never 0 or 1. */
double margin_share(const struct margin *margin, double value);
