/* Increasing maps from a result y to the z that a GP models, which has a variance of 1 over the trials. Any
 * thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A logarithm that stretches one end of the range [low, high], and goes on straight beyond the range. */
struct warp {
    double low, high;
    /* How far beyond that end the logarithm's pole lies: positive below `low`, negative above `high`; 0 is a
     * straight line. */
    double pole;
    double centre, scale;
};

/* Of n results in ascending order. `reach` is the pole's distance, in units of the median's from that end. */
struct warp warp_for(const double *sorted, size_t n, double reach);

double warp_forward(const struct warp *warp, double y);
double warp_inverse(const struct warp *warp, double z);
/* log(dz/dy), within the range. */
double warp_log_slope(const struct warp *warp, double y);
