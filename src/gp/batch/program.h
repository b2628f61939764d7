/* Programs in which one work-group fills and factors each small covariance matrix. Any thread. */
#pragma once

#include "gp/batch/sets.h"

/* The work-items that share a matrix. */
size_t batch_group_size(const struct dev_info *info);

/* `entry_points` is the source that follows the covariance, the fill and the factorisation. */
struct dev_program *batch_program(struct dev_device *device, const struct gp_kernel *kernel,
                                  const char *entry_points, struct error *err);
