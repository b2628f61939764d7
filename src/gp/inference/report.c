#include "gp/inference/report.h"

#include "base/util.h"

#include <math.h>
#include <string.h>

enum { ONE_CLASS, SEPARATED, NO_EVENTS, UNSETTLED };
static const char *const CODES[] = {"one_class", "separated_classes", "all_zero", "inference_not_converged"};

/* Whether one input, or past the last of them the fitted function, puts each class on a side of its own. */
static bool separates(const struct gp_sites *sites, size_t input) {
    const struct gp_data *data = sites->data;
    double low[2] = {INFINITY, INFINITY}, high[2] = {-INFINITY, -INFINITY};
    for (size_t i = 0; i < data->n; i++) {
        double value = input < data->d ? data->x[i * data->d + input]
                                       : gp_site_joined(sites->sites[i], sites->cavities[i]).mean;
        low[data->y[i] > 0] = fmin(low[data->y[i] > 0], value);
        high[data->y[i] > 0] = fmax(high[data->y[i] > 0], value);
    }
    return low[1] > high[0] || low[0] > high[1];
}

static void warn_of_classes(const struct gp_sites *sites, bool constant, struct warnings *warnings) {
    bool separated = false;
    for (size_t input = 0; !constant && input <= sites->data->d; input++)
        separated = separated || separates(sites, input);
    if (constant)
        warnings_add(warnings, CODES[ONE_CLASS],
                     "every row is of one class, so the probability of the other comes from the prior alone");
    if (separated)
        warnings_add(warnings, CODES[SEPARATED],
                     "the classes are perfectly separated, so how near the probabilities come to 0 and 1 "
                     "depends on the prior");
}

void gp_sites_warn(const struct gp_sites *sites, struct warnings *warnings) {
    static const double NOTICEABLE = 0.1, NOTICEABLE_A_ROW = 1e-5; /* nats */
    const struct gp_data *data = sites->data;
    double range[2];
    gp_column_range(data->y, data->n, 1, range);
    enum gp_support support = gp_support_of(sites->spec->likelihood);
    if (support == GP_BINARY)
        warn_of_classes(sites, range[0] == range[1], warnings);
    if (support == GP_COUNTS && range[1] == 0)
        warnings_add(
            warnings, CODES[NO_EVENTS],
            "every count is 0, so the data say only that the rate is small; how small comes from the "
            "prior");
    if (sites->unsettled > NOTICEABLE + NOTICEABLE_A_ROW * (double)data->n)
        warnings_add(
            warnings, CODES[UNSETTLED],
            "the approximate inference did not settle at these parameters, so predictions are rough");
}

bool gp_is_sites_warning(const struct warning *warning) {
    for (size_t i = 0; i < COUNT_OF(CODES); i++) {
        if (strcmp(warning->code, CODES[i]) == 0)
            return true;
    }
    return false;
}
