/* Where most of some numbers lie, whatever a few wild ones do. Any thread. */
#pragma once

#include "gp/spec.h"

struct gp_bulk {
    double median;
    double deviation; /* the standard deviation, if they are normal; 0 only when nearly all are equal */
};

/* Of n > 0 values; of very many, it takes a sample. */
bool gp_measure_bulk(struct gp_bulk *bulk, const double *values, size_t n, struct error *err);

/* About the variance of the latent function, for one output, without trusting any few rows. */
double gp_latent_spread(const struct gp_spec *spec, const struct gp_data *data);

/* Sorted values from evenly spread places among the n that lie `stride` apart, on the heap; NULL is out of
 * memory. Sets `count`, which is n unless that is large. */
double *gp_sorted_sample(const double *values, size_t n, size_t stride, size_t *count);
