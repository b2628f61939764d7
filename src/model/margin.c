#include "model/margin.h"

#include "base/sort.h"
#include "base/util.h"

#include <math.h>
#include <stdlib.h>

/* Takes one value from each of MARGIN_VALUES stretches of the rows, at a place that moves by the golden
 * ratio, so that it cannot beat against a grid or a season. */
struct margin margin_measure(const struct gp_data *data, size_t input, double *room) {
    static const double GOLDEN_SHARE = 0.6180339887498949;
    struct margin margin = {0, room};
    size_t observed = 0, seen = 0, next = 0;
    for (size_t i = 0; i < data->n; i++)
        observed += !isnan(data->x[i * data->d + input]);
    size_t stride = max_size(divide_up(observed, MARGIN_VALUES), 1);
    for (size_t i = 0; i < data->n; i++) {
        double value = data->x[i * data->d + input];
        if (!isnan(value) && seen++ == next) {
            room[margin.count++] = value;
            next = margin.count * stride +
                   (size_t)(fmod(GOLDEN_SHARE * (double)margin.count, 1) * (double)stride);
        }
    }
    sort_doubles(room, margin.count);
    return margin;
}

/* How many values lie below `value`, or with `inclusive`, not above it. */
static size_t rank_of(const struct margin *margin, double value, bool inclusive) {
    size_t low = 0, high = margin->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (margin->sorted[middle] < value || (inclusive && margin->sorted[middle] == value))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

double margin_share(const struct margin *margin, double value) {
    return (double)(rank_of(margin, value, false) + rank_of(margin, value, true) + 1) / 2 /
           (double)(margin->count + 1);
}
