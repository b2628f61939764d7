/* The Vecchia program, and how its work is sized for a device. */
#include "cl/workers.h"
#include "gp/solver/vecchia/state.h"
#include "linalg/matrix.h"

#include <stdlib.h>

extern const char embedded_kernels_gp_kernel_covariance_cl[], embedded_kernels_gp_solver_vecchia_strips_cl[],
    embedded_kernels_gp_solver_vecchia_set_cl[], embedded_kernels_gp_solver_vecchia_likelihood_cl[],
    embedded_kernels_gp_solver_vecchia_krige_cl[];

void vecchia_choose_team(const struct dev_device *device, size_t *team, size_t *lanes) {
    bool vectors = dev_describe(device)->path == DEV_PATH_CPU;
    *team = vectors ? 1 : 64;
    *lanes = vectors ? VECCHIA_STRIP : 1;
}

struct dev_program *vecchia_program(struct dev_device *device, const struct gp_kernel *kernel,
                                    struct error *err) {
    char *generated = gp_covariance_source(kernel, err);
    if (!generated)
        return NULL;
    const char *sources[] = {embedded_kernels_gp_solver_vecchia_strips_cl,
                             embedded_kernels_gp_kernel_covariance_cl,
                             generated,
                             embedded_kernels_gp_solver_vecchia_set_cl,
                             embedded_kernels_gp_solver_vecchia_likelihood_cl,
                             embedded_kernels_gp_solver_vecchia_krige_cl,
                             NULL};
    size_t team, lanes;
    vecchia_choose_team(device, &team, &lanes);
    /* Left to itself NVIDIA's compiler takes so many registers that only half the groups run at once. */
    const char *limit = dev_describe(device)->path == DEV_PATH_TENSOR ? "-cl-nv-maxrregcount=128" : "";
    char options[192];
    snprintf(options, sizeof options,
             "-DTEAM=%zu -DWIDE_TEAM=%zu -DLANES=%zu -DCORNER=%d -DSET_NEIGHBORS=%d -DSET_ROWS=%d "
             "-DSET_HEAD=%d %s",
             team, dev_group_items(device), lanes, VECCHIA_CORNER, VECCHIA_SET_NEIGHBORS, VECCHIA_SET_ROWS,
             VECCHIA_SET_HEAD, limit);
    struct dev_program *program = dev_program_get(device, sources, options, err);
    free(generated);
    return program;
}

size_t vecchia_set_room(const struct vecchia *vecchia, size_t size, size_t sides) {
    size_t columns = round_up(size, VECCHIA_STRIP);
    size_t height = vecchia->system->covariance->features + 2 + columns + round_up(sides, VECCHIA_STRIP);
    return columns * height + VECCHIA_CORNER;
}

double vecchia_set_flops(const struct dev_device *device, size_t features, size_t size, size_t sides) {
    double slowness = dev_describe(device)->is_gpu ? 12 : 2; /* than the nominal rate, that of large tiles */
    return slowness * (double)(size * size) * ((double)size / 3 + (double)(sides + 40 + 2 * features));
}

size_t vecchia_groups(const struct dev_device *device, size_t room, size_t most) {
    const struct dev_info *info = dev_describe(device);
    /* The number decides the order of the sums, so it must not depend on the memory that is free. */
    size_t bytes = min_size(min_size(info->memory / 8, info->max_buffer), (size_t)1 << 30);
    size_t groups = min_size(info->units * 8, info->is_gpu ? SIZE_MAX : 512);
    return max_size(min_size(min_size(groups, most), bytes / (room * sizeof(double))), 1);
}

struct dev_buffer *vecchia_upload(struct dev_run *run, const void *from, size_t bytes) {
    enum { PIECE = 16 << 20 };
    struct dev_buffer *buffer = dev_alloc(run, bytes);
    for (size_t done = 0; dev_ok(run) && done < bytes; done += PIECE) {
        size_t piece = min_size(PIECE, bytes - done);
        dev_write(run, buffer, done, (const char *)from + done, piece);
        dev_account_seconds(run, 5e-10 * (double)piece);
    }
    return buffer;
}

void vecchia_rows_clear(struct vecchia_rows *rows) {
    dev_free(rows->buffer);
    rows->buffer = NULL;
    vecchia_tree_clear(&rows->tree);
}
