/* The curve averages means over many points. Its band comes from joint draws of the function at a few of
 * them. */
#include "model/explain/effects.h"

#include "base/sort.h"
#include "model/explain/inputs.h"
#include "model/explain/sobol.h"

#include <stdlib.h>
#include <string.h>

enum { MEAN_POINTS = 256, BAND_POINTS = 16, DRAWS = 400, TAIL_DRAWS = DRAWS / 40 };

/* `each` points of the inputs' distribution, once for every value. */
static double *cross(struct dev_run *run, const struct model *model, size_t input,
                     const struct effect *effect, size_t each) {
    size_t d = model->columns.d;
    double *x = dev_host_room(run, effect->count * each * d);
    if (!x)
        return NULL;
    inputs_draw(model, each, 1, &x);
    for (size_t v = 0; v < effect->count; v++) {
        double *points = memmove(x + v * each * d, x, each * d * sizeof *x);
        for (size_t i = 0; i < each; i++)
            points[i * d + input] = effect->values[v];
    }
    return x;
}

/* Averages each of `count` runs of `each` values that lie `stride` apart, and centres the averages. */
static void centred_averages(const double *values, size_t stride, size_t count, size_t each, double *out) {
    double overall = 0;
    for (size_t v = 0; v < count; v++) {
        out[v] = 0;
        for (size_t i = 0; i < each; i++)
            out[v] += values[(v * each + i) * stride] / (double)each;
        overall += out[v] / (double)count;
    }
    for (size_t v = 0; v < count; v++)
        out[v] -= overall;
}

static void set_band(struct effect *effect, const struct model_prediction *drawn, size_t output, size_t p,
                     size_t each) {
    double centre[EFFECT_VALUES], one[EFFECT_VALUES], departures[EFFECT_VALUES][DRAWS];
    centred_averages(drawn->mean + output, p, effect->count, each, centre);
    for (size_t s = 0; s < DRAWS; s++) {
        centred_averages(drawn->samples + s * effect->count * each * p + output, p, effect->count, each, one);
        for (size_t v = 0; v < effect->count; v++)
            departures[v][s] = one[v] - centre[v];
    }
    for (size_t v = 0; v < effect->count; v++) {
        sort_doubles(departures[v], DRAWS);
        effect->lower[v] = effect->mean[v] + departures[v][TAIL_DRAWS];
        effect->upper[v] = effect->mean[v] + departures[v][DRAWS - 1 - TAIL_DRAWS];
    }
    effect->has_band = true;
}

static bool add_band(struct gp_call *call, struct model *model, size_t output, size_t input,
                     struct effect *effect) {
    size_t each = model->columns.d == 1 ? 1 : BAND_POINTS;
    struct model_prediction drawn = {0};
    double *x = cross(&call->run, model, input, effect, each);
    if (x &&
        model_predict(call, model, &(struct model_query){.m = effect->count * each, .x = x, .samples = DRAWS},
                      &drawn))
        set_band(effect, &drawn, output, model->columns.p, each);
    error_forgive(&call->run.error);
    model_prediction_clear(&drawn);
    free(x);
    return dev_ok(&call->run);
}

bool main_effect(struct gp_call *call, struct model *model, size_t output, size_t input,
                 struct effect *effect) {
    size_t each = model->columns.d == 1 ? 1 : MEAN_POINTS, m = effect->count * each;
    double *x = cross(&call->run, model, input, effect, each), *means = dev_host_room(&call->run, m);
    bool ok = means && quick_means(call, model, output, x, m, means);
    if (ok)
        centred_averages(means, 1, effect->count, each, effect->mean);
    free(x);
    free(means);
    return ok && add_band(call, model, output, input, effect);
}
