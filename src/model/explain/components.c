#include "model/explain/components.h"

#include "base/sort.h"
#include "base/util.h"
#include "model/explain/inputs.h"
#include "model/explain/sobol.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_POINTS = 2000, MOST_NUMBERS = 1 << 19, POINTS_IN_CYCLE = 48, FEWEST_IN_CYCLE = 4 };

static bool reads_input(const struct gp_kernel *leaf, size_t input, size_t d) {
    return gp_leaf_width(leaf, d) == 1 && gp_leaf_input(leaf, 0) == input;
}

static void find_periods(const struct model *model, size_t output, double shortest, double longest,
                         struct components *out) {
    static const double ALIKE = 0.01;
    struct model_outline outline = model_output_outline(model, output);
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    const double *values = outline.leading_values;
    for (size_t l = 0, count = gp_kernel_leaves(&outline.leading->kernel, leaves); l < count; l++) {
        double period = leaves[l]->type == GP_PERIODIC ? values[1 + leaves[l]->scale_count] : 0;
        bool is_new =
            reads_input(leaves[l], out->input, model->columns.d) && period >= shortest && period <= longest;
        for (size_t s = 0; s < out->season_count; s++)
            is_new &= fabs(period / out->periods[s] - 1) > ALIKE;
        if (is_new && out->season_count < MAX_SEASONS)
            out->periods[out->season_count++] = period;
        values += gp_leaf_parameter_count(leaves[l]);
    }
    sort_doubles(out->periods, out->season_count);
}

static double interpolate(const double *values, size_t count, double place) {
    place = fmin(fmax(place, 0), (double)(count - 1));
    size_t below = min_size((size_t)place, count - 2);
    return values[below] + (place - (double)below) * (values[below + 1] - values[below]);
}

double component_at(const struct components *components, const double *values, double time) {
    return interpolate(values, components->count, (time - components->start) / components->step);
}

/* Moves a season from the trend into its own array. The grid's ends, which lie outside what is shown, are
 * left. */
static void take_season(struct components *c, size_t season, double *integral) {
    double half = c->periods[season] / c->step / 2, level = c->trend[0];
    integral[0] = 0;
    for (size_t i = 1; i < c->count; i++)
        integral[i] = integral[i - 1] + (c->trend[i - 1] + c->trend[i]) / 2 - level;
    for (size_t i = (size_t)ceil(half); (double)i + half <= (double)(c->count - 1); i++) {
        double average = level + (interpolate(integral, c->count, (double)i + half) -
                                  interpolate(integral, c->count, (double)i - half)) /
                                     (2 * half);
        c->seasons[season][i] = c->trend[i] - average;
        c->trend[i] = average;
    }
}

static void lay_grid(struct components *c, double from, double to, size_t most) {
    double margin = 0;
    for (size_t s = 0; s < c->season_count; s++)
        margin += c->periods[s] / 2;
    double span = to - from + 2 * margin,
           wanted = c->season_count ? POINTS_IN_CYCLE * span / c->periods[0] : 0;
    c->count = (size_t)fmax(fmin(wanted, (double)most), LEAST_POINTS);
    c->step = span / (double)(c->count - 1 - 2 * MAX_SEASONS * (c->season_count > 0));
    c->start = from - margin - (c->season_count ? MAX_SEASONS * c->step : 0);
}

bool series_components(struct gp_call *call, struct model *model, size_t output, size_t input, double from,
                       double to, struct components *out) {
    struct dev_run *run = &call->run;
    size_t d = model->columns.d, most = max_size(MOST_NUMBERS / d, LEAST_POINTS);
    *out = (struct components){.input = input};
    find_periods(model, output, FEWEST_IN_CYCLE * (to - from) / (double)most, 2 * (to - from), out);
    lay_grid(out, from, to, most);
    out->trend = dev_host_room(run, out->count);
    for (size_t s = 0; s < out->season_count; s++)
        out->seasons[s] = dev_host_doubles(run, out->count);
    double *x = dev_host_room(run, out->count * d);
    if (!x)
        return false;
    inputs_typical(model, x);
    for (size_t i = 0; i < out->count; i++) {
        memmove(x + i * d, x, d * sizeof *x);
        x[i * d + input] = out->start + (double)i * out->step;
    }
    bool ok = quick_means(call, model, output, x, out->count, out->trend);
    for (size_t s = 0; ok && s < out->season_count; s++)
        take_season(out, s, x);
    free(x);
    return ok;
}

void components_clear(struct components *components) {
    free(components->trend);
    for (size_t s = 0; s < MAX_SEASONS; s++)
        free(components->seasons[s]);
    *components = (struct components){0};
}
