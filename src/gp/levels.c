#include "gp/levels.h"

#include "gp/kernel/angles.h"

bool gp_admit_levels(struct gp_spec *spec, const struct gp_data *data) {
    for (size_t j = 0; spec->levels && j < data->d; j++) {
        double range[2];
        gp_column_range(data->x + j, data->n, data->d, range);
        if (spec->levels[j] > 0 && range[1] >= (double)spec->levels[j] && range[1] < UINT32_MAX)
            spec->levels[j] = (size_t)range[1] + 1;
    }
    bool changed = false;
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    for (size_t l = gp_kernel_leaves(&spec->kernel, leaves); spec->levels && l-- > 0;) {
        struct gp_kernel *leaf = (struct gp_kernel *)leaves[l];
        size_t levels = spec->levels[gp_leaf_input(leaf, 0)];
        if (gp_leaf_metric(leaf) == GP_LEVEL_TABLE && gp_angle_count(levels) > leaf->angle_count &&
            (leaf->angle_count == 0 || (!leaf->angles[0].fixed && levels <= GP_MAX_CORRELATED_LEVELS))) {
            leaf->angle_count = 0;
            changed = true;
        }
    }
    return changed;
}
