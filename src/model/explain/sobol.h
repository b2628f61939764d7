/* How much of the variation in a model's mean each input accounts for. */
#pragma once

#include "model/predict.h"

struct sobol_index {
    size_t input;
    double first_order; /* the share that it explains alone */
    double total;       /* and with its interactions */
};

/* Fills d indices for one output, largest total first. */
bool sobol_indices(struct gp_call *call, struct model *model, size_t output, struct sobol_index *indices);

/* One output's mean at m points, quickly: see `plug_in` in a query. */
bool quick_means(struct gp_call *call, struct model *model, size_t output, const double *x, size_t m,
                 double *means);
