#include "gp/batch/program.h"

#include <stdio.h>
#include <stdlib.h>

extern const char embedded_kernels_gp_batch_lanes_cl[], embedded_kernels_gp_kernel_phase_cl[],
    embedded_kernels_gp_kernel_covariance_cl[], embedded_kernels_gp_batch_product_cl[],
    embedded_kernels_gp_batch_factor_cl[], embedded_kernels_gp_batch_fill_cl[];

enum { GPU_GROUP = 256 };

size_t batch_group_size(const struct dev_info *info) {
    return info->path == DEV_PATH_CPU ? 1 : GPU_GROUP;
}

struct dev_program *batch_program(struct dev_device *device, const struct gp_kernel *kernel,
                                  const char *entry_points, struct error *err) {
    char *generated = gp_covariance_general_source(kernel, err), options[32];
    const char *sources[] = {embedded_kernels_gp_batch_lanes_cl,
                             embedded_kernels_gp_kernel_phase_cl,
                             embedded_kernels_gp_kernel_covariance_cl,
                             generated,
                             embedded_kernels_gp_batch_product_cl,
                             embedded_kernels_gp_batch_factor_cl,
                             embedded_kernels_gp_batch_fill_cl,
                             entry_points,
                             NULL};
    snprintf(options, sizeof options, "-DGROUP=%zu", batch_group_size(dev_describe(device)));
    struct dev_program *program = generated ? dev_program_get(device, sources, options, err) : NULL;
    free(generated);
    return program;
}
