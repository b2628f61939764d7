/* How well a model predicts rows that it has not seen, beside the plain model. */
#pragma once

#include "model/predict.h"

enum { THIRDS = 3 };

struct score {
    size_t n;
    double rmse, coverage95;
    double from, to; /* the least and greatest prediction */
};

/* The arrays are on the heap. */
struct held_out {
    size_t count;
    size_t *rows;
    double *mean;
    double *lower, *upper; /* of the 95% interval; only a forecast has them */
    bool *covered;
    struct score overall, thirds[THIRDS]; /* the thirds are by predicted value */
};

/* Start it as zeros, and clear it whether or not it could be made. */
struct checks {
    bool is_forecast; /* of the last stretch, by a fit of the rows before it; otherwise leave-one-out */
    size_t time;      /* the input that orders a forecast's rows */
    struct held_out own, plain; /* the second is empty if the plain model cannot be fitted */
};

bool model_checks(struct gp_call *call, struct model *model, size_t output, struct checks *out);
void checks_clear(struct checks *checks);
