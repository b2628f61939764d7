#include "model/explain/inputs.h"

#include "base/halton.h"
#include "base/sort.h"
#include "base/util.h"

#include <math.h>
#include <stdlib.h>

static size_t count_distinct(const struct margin *margin) {
    size_t count = margin->count > 0;
    for (size_t i = 1; i < margin->count; i++)
        count += margin->sorted[i] != margin->sorted[i - 1];
    return count;
}

/* By the Kolmogorov-Smirnov test, at 1%. */
static bool looks_uniform(const struct margin *margin) {
    static const double CRITICAL_VALUE = 1.63;
    double n = (double)margin->count, worst = 0;
    if (2 * count_distinct(margin) <= margin->count + 2)
        return false;
    double low = margin->sorted[0], width = margin->sorted[margin->count - 1] - low;
    for (size_t i = 0; i < margin->count; i++)
        worst = fmax(worst, fabs((margin->sorted[i] - low) / width - (double)i / (n - 1)));
    return worst * sqrt(n) < CRITICAL_VALUE;
}

/* Turns m shares, a row apart, into values of the input. */
static void spread_like(const struct model *model, size_t input, const double *bounds, double *shares,
                        size_t m) {
    double room[MARGIN_VALUES] = {0};
    struct margin margin = margin_measure(&model->rows.data, input, room);
    bool uniform = !columns_is_category(&model->columns, input) && (bounds || looks_uniform(&margin));
    double low = bounds ? bounds[2 * input] : room[0],
           high = bounds ? bounds[2 * input + 1] : room[max_size(margin.count, 1) - 1];
    for (double *x = shares; m-- > 0; x += model->columns.d)
        *x = uniform ? low + *x * (high - low) : room[(size_t)(*x * (double)margin.count)];
}

void inputs_draw(const struct model *model, size_t m, size_t sets, double *const *points) {
    const double *bounds = model_outline(model).bounds;
    for (size_t j = 0, d = model->columns.d; j < d; j++) {
        for (size_t set = 0; set < sets; set++) {
            halton_coordinate(j * sets + set, 0, 0, m, points[set] + j, d);
            spread_like(model, j, bounds, points[set] + j, m);
        }
    }
}

static double commonest(const struct margin *margin) {
    size_t best = 0, longest = 0;
    for (size_t start = 0, end = 0; start < margin->count; start = end) {
        while (end < margin->count && margin->sorted[end] == margin->sorted[start])
            end++;
        best = end - start > longest ? start : best;
        longest = max_size(longest, end - start);
    }
    return margin->sorted[best];
}

void inputs_typical(const struct model *model, double *point) {
    for (size_t j = 0; j < model->columns.d; j++) {
        double room[MARGIN_VALUES] = {0};
        struct margin margin = margin_measure(&model->rows.data, j, room);
        point[j] = columns_is_category(&model->columns, j) ? commonest(&margin) : room[margin.count / 2];
    }
}

/* Most of the steps between the leading rows' values are the same. */
static bool is_evenly_spaced(struct margin margin) {
    static const double ROUNDING = 0.02, SHARE = 0.8;
    size_t steps = margin.count - 1, alike = 0;
    for (size_t i = 0; i < steps; i++)
        margin.sorted[i] = margin.sorted[i + 1] - margin.sorted[i];
    sort_doubles(margin.sorted, steps);
    for (size_t i = 0; i < steps; i++)
        alike += fabs(margin.sorted[i] - margin.sorted[steps / 2]) < ROUNDING * margin.sorted[steps / 2];
    return (double)alike >= SHARE * (double)steps;
}

bool inputs_find_time(const struct model *model, size_t *input) {
    static const double DISTINCT_SHARE = 0.9;
    const struct columns *columns = &model->columns;
    struct gp_data leading = model->rows.data;
    leading.n = min_size(leading.n, MARGIN_VALUES);
    for (*input = 0; *input < columns->d; ++*input) {
        bool is_date = columns->dates && columns->dates[*input];
        if (!is_date && (columns->d > 1 || columns_is_category(columns, 0)))
            continue;
        double room[MARGIN_VALUES];
        struct margin margin = margin_measure(&leading, *input, room);
        if (margin.count > 1 && (is_date ? columns->d == 1 || (double)count_distinct(&margin) >=
                                                                  DISTINCT_SHARE * (double)margin.count
                                         : is_evenly_spaced(margin)))
            return true;
    }
    return false;
}
