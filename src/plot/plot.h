/* A picture of a model as SVG: a curve for one input, maps for two, slices and leave-one-out for more. It is
 * plain shapes and text, with no script, style sheet or link. Any thread. */
#pragma once

#include "model/predict.h"

struct plot_request {
    struct model *model;
    size_t output;
    const double *from, *to; /* d each; NaN takes the model's bounds, or else the data's range */

    /* These reach the device, and leave the reason for a failure in `error`. */
    bool (*predict)(void *context, struct model *model, const struct model_query *query,
                    struct model_prediction *out);
    bool (*leave_one_out)(void *context, struct model *model, struct gp_loo *out);
    void *context;
    struct error *error;
};

/* Bytes for free(). */
char *plot_model(const struct plot_request *request, size_t *size);
