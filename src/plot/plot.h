/* Pictures of a model as SVG: plain shapes and text, with no script, style sheet or link. Any thread. */
#pragma once

#include "model/predict.h"

enum plot_view {
    VIEW_FIT,        /* the data and the model: curves, maps, or slices and leave-one-out */
    VIEW_EFFECTS,    /* each input's share and main effect */
    VIEW_COMPONENTS, /* a series' trend, seasons and the rest */
    VIEW_CHECKS,     /* held-out predictions against observations */
    VIEWS
};

extern const char *const plot_view_names[VIEWS];

/* Work that needs the device. It may be run more than once. */
typedef bool device_work(struct gp_call *call, void *argument);

struct plot_request {
    struct model *model; /* without groups */
    const char *group;   /* the label of the group that it is, or NULL */
    enum plot_view view;
    size_t output;
    const double *from, *to; /* d each; NaN takes the model's bounds, or else the data's range */

    /* These reach the device, and leave the reason for a failure in `error`. */
    bool (*predict)(void *context, struct model *model, const struct model_query *query,
                    struct model_prediction *out);
    bool (*analyse)(void *context, struct model *model, device_work *work, void *argument);
    void *context;
    struct error *error;
};

/* Bytes for free(). */
char *plot_model(const struct plot_request *request, size_t *size);
