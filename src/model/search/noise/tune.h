/* Learning a likelihood's own parameters with the cavities held, which needs no solver. Any thread. */
#pragma once

#include "gp/inference/sites.h"

/* Start it as zeros but for `spec`, `data` and `cavities`. */
struct tuning {
    struct gp_spec spec; /* borrowed: only its likelihood, the steering of that, and its levels count */
    const struct gp_data *data;
    const struct gp_moments *cavities;

    double values[GP_MAX_LIKELIHOOD_PARAMETERS]; /* in, as a start, where 0 is the usual; and out */
    double log_likelihood;                       /* the bound on that of the rows, each given its cavity */
    struct gp_sites *sites;                      /* settled there; the caller's to close in any case */
};

/* For Student's t and the heteroscedastic likelihood. It stops at the start if the bound there is under
 * `hopeless`. False means out of memory. */
bool tune_likelihood(struct tuning *tuning, double hopeless);

/* So many rows tell how uneven the noise is. */
enum { UNEVEN_ROWS = 2000 };

/* The numbers of up to UNEVEN_ROWS of n rows, one from each stretch of them, on the heap. */
size_t *rows_for_uneven_noise(size_t n, size_t *count);
