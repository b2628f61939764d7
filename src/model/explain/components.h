/* A series' mean as a trend plus a season for each period, in the data's units. Averaging the mean over one
 * period takes that season out; the shortest goes first, and the trend is what is left after the longest. */
#pragma once

#include "model/predict.h"

enum { MAX_SEASONS = 4 };

/* The arrays are on the heap. Start it as zeros, and clear it whether or not it could be made. */
struct components {
    size_t input; /* the time */
    size_t season_count;
    double periods[MAX_SEASONS]; /* those of the leading GP, shortest first */

    /* On a grid of `count` times, from `start` in steps of `step`: */
    size_t count;
    double start, step;
    double *trend, *seasons[MAX_SEASONS];
};

/* The grid covers [from, to]. Any other inputs are held at typical values. */
bool series_components(struct gp_call *call, struct model *model, size_t output, size_t input, double from,
                       double to, struct components *out);
/* One of the arrays at a time on the grid or between its points. */
double component_at(const struct components *components, const double *values, double time);
void components_clear(struct components *components);
