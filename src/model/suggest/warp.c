#include "model/suggest/warp.h"

#include <math.h>

/* Of the range; a median that is nearer to its end, as with ties, counts as this far. */
static const double NEAREST_MEDIAN = 1e-9;

/* From the pole. */
static double distance(const struct warp *warp, double y) {
    return warp->pole > 0 ? y - warp->low + warp->pole : warp->high - y - warp->pole;
}

static double bend(const struct warp *warp, double y) {
    if (warp->pole == 0)
        return y - warp->low;
    double inside = fmin(fmax(y, warp->low), warp->high), gap = distance(warp, inside);
    return copysign(1, warp->pole) * log(gap / fabs(warp->pole)) + (y - inside) / gap;
}

/* The median distance from one end, of the results that are not at it. */
static double typical_gap(const double *sorted, size_t n, bool from_below) {
    size_t tied = 0;
    while (tied + 1 < n && (from_below ? sorted[tied] == sorted[0] : sorted[n - 1 - tied] == sorted[n - 1]))
        tied++;
    size_t middle = (tied + n - 1) / 2;
    double gap = from_below ? sorted[middle] - sorted[0] : sorted[n - 1] - sorted[n - 1 - middle];
    return fmax(gap, NEAREST_MEDIAN * (sorted[n - 1] - sorted[0]));
}

struct warp warp_for(const double *sorted, size_t n, double reach) {
    struct warp warp = {.low = sorted[0],
                        .high = sorted[n - 1],
                        .pole = reach * typical_gap(sorted, n, reach > 0),
                        .scale = 1};
    double range = bend(&warp, warp.high) - bend(&warp, warp.low), squares = 0;
    if (!(range > 0))
        return warp;
    for (size_t i = 0; i < n; i++)
        warp.centre += bend(&warp, sorted[i]) / (double)n;
    for (size_t i = 0; i < n; i++) {
        double share = (bend(&warp, sorted[i]) - warp.centre) / range;
        squares += share * share;
    }
    warp.scale = range * sqrt(squares / (double)n);
    return warp;
}

double warp_forward(const struct warp *warp, double y) {
    return (bend(warp, y) - warp->centre) / warp->scale;
}

double warp_inverse(const struct warp *warp, double z) {
    double bent = z * warp->scale + warp->centre;
    if (warp->pole == 0)
        return bent + warp->low;
    double inside = fmin(fmax(bent, bend(warp, warp->low)), bend(warp, warp->high));
    double y =
        (warp->pole > 0 ? warp->low : warp->high) + warp->pole * expm1(copysign(1, warp->pole) * inside);
    return y + (bent - inside) * distance(warp, y);
}

double warp_log_slope(const struct warp *warp, double y) {
    return -log(warp->scale) - (warp->pole == 0 ? 0 : log(distance(warp, y)));
}
