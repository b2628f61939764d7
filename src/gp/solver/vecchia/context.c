#include "gp/solver/vecchia/context.h"

#include "cl/workers.h"
#include "linalg/matrix.h"

#include <stdlib.h>

extern const char embedded_kernels_linalg_layout_cl[], embedded_kernels_gp_kernel_phase_cl[],
    embedded_kernels_gp_kernel_covariance_cl[], embedded_kernels_gp_solver_vecchia_strips_cl[],
    embedded_kernels_gp_solver_vecchia_set_cl[], embedded_kernels_gp_solver_vecchia_terms_cl[],
    embedded_kernels_gp_solver_vecchia_likelihood_cl[], embedded_kernels_gp_solver_vecchia_inducing_cl[],
    embedded_kernels_gp_solver_vecchia_krige_cl[], embedded_kernels_gp_solver_vecchia_arrays_cl[],
    embedded_kernels_gp_solver_vecchia_sparse_cl[], embedded_kernels_gp_solver_vecchia_product_cl[];

/* Doubles of a set's diagonal tile, and of the least that its pivots may be. */
enum { CORNER = VECCHIA_STRIP * (VECCHIA_STRIP + 1) };

static const char *const PARTS[VECCHIA_PROGRAMS][4] = {
    [VECCHIA_PLAIN] = {embedded_kernels_gp_solver_vecchia_inducing_cl,
                       embedded_kernels_gp_solver_vecchia_krige_cl,
                       embedded_kernels_gp_solver_vecchia_likelihood_cl},
    [VECCHIA_INDUCING] = {embedded_kernels_gp_solver_vecchia_inducing_cl,
                          embedded_kernels_gp_solver_vecchia_krige_cl},
    [VECCHIA_STORED] = {embedded_kernels_linalg_layout_cl, embedded_kernels_gp_solver_vecchia_arrays_cl,
                        embedded_kernels_gp_solver_vecchia_sparse_cl,
                        embedded_kernels_gp_solver_vecchia_product_cl},
};

static void choose_team(const struct dev_device *device, size_t *team, size_t *lanes) {
    bool vectors = dev_describe(device)->path == DEV_PATH_CPU;
    *team = vectors ? 1 : 64;
    *lanes = vectors ? VECCHIA_STRIP : 1;
}

struct dev_program *vecchia_build(struct dev_device *device, const struct gp_kernel *kernel,
                                  enum vecchia_program_type type, struct error *err) {
    char *generated = gp_covariance_source(kernel, err);
    if (!generated)
        return NULL;
    const char *sources[] = {embedded_kernels_gp_solver_vecchia_strips_cl,
                             embedded_kernels_gp_kernel_phase_cl,
                             embedded_kernels_gp_kernel_covariance_cl,
                             generated,
                             embedded_kernels_gp_solver_vecchia_set_cl,
                             embedded_kernels_gp_solver_vecchia_terms_cl,
                             PARTS[type][0],
                             PARTS[type][1],
                             PARTS[type][2],
                             PARTS[type][3],
                             NULL};
    size_t team, lanes;
    choose_team(device, &team, &lanes);
    /* Left to itself NVIDIA's compiler takes so many registers that only half the groups run at once. */
    const char *limit = dev_describe(device)->path == DEV_PATH_TENSOR ? "-cl-nv-maxrregcount=128" : "";
    char options[224];
    snprintf(options, sizeof options,
             "-DTEAM=%zu -DWIDE_TEAM=%zu -DLANES=%zu -DCORNER=%d -DSET_NEIGHBORS=%d -DSET_ROWS=%d "
             "-DSET_HEAD=%d -DINDUCING=%d -DPRODUCT_EDGE=%d %s",
             team, dev_group_items(device), lanes, CORNER, VECCHIA_SET_NEIGHBORS, VECCHIA_SET_ROWS,
             VECCHIA_SET_HEAD, type != VECCHIA_PLAIN, VECCHIA_PRODUCT_EDGE, limit);
    struct dev_program *program = dev_program_get(device, sources, options, err);
    free(generated);
    return program;
}

bool vecchia_context_open(struct vecchia_context *context, struct dev_run *run,
                          const struct gp_covariance *covariance) {
    *context =
        (struct vecchia_context){.covariance = covariance, .packed = gp_covariance_buffer(covariance, run)};
    choose_team(run->device, &context->team, &context->lanes);
    return dev_ok(run);
}

void vecchia_context_close(struct vecchia_context *context) {
    dev_free(context->packed);
    for (size_t i = 0; i < VECCHIA_PROGRAMS; i++)
        dev_program_release(context->programs[i]);
}

bool vecchia_require(struct vecchia_context *context, struct dev_run *run, enum vecchia_program_type type) {
    if (dev_ok(run) && !context->programs[type])
        context->programs[type] = vecchia_build(run->device, context->covariance->kernel, type, &run->error);
    return dev_ok(run);
}

size_t vecchia_set_room(const struct vecchia_context *context, size_t size, size_t sides, size_t rank) {
    size_t columns = round_up(size, VECCHIA_STRIP);
    size_t height = context->covariance->features + 2 + rank + columns + round_up(sides, VECCHIA_STRIP);
    return columns * height + CORNER;
}

double vecchia_set_flops(const struct dev_device *device, size_t features, size_t size, size_t sides) {
    double slowness = dev_describe(device)->is_gpu ? 12 : 2; /* than the nominal rate, that of large tiles */
    return slowness * (double)(size * size) * ((double)size / 3 + (double)(sides + 40 + 2 * features));
}

size_t vecchia_derivative_room(const struct vecchia_context *context, size_t size, size_t depth,
                               size_t slots) {
    return 2 * round_up(size, VECCHIA_STRIP) * depth + context->team * context->lanes * (slots + 1);
}

size_t vecchia_groups(const struct dev_device *device, size_t room, size_t most) {
    const struct dev_info *info = dev_describe(device);
    /* The number decides the order of the sums, so it must not depend on the memory that is free. */
    size_t bytes = min_size(min_size(info->memory / 8, info->max_buffer), (size_t)1 << 30);
    size_t groups = min_size(info->units * 8, info->is_gpu ? SIZE_MAX : 512);
    return max_size(min_size(min_size(groups, most), bytes / (room * sizeof(double))), 1);
}

size_t vecchia_step(const struct dev_device *device, double flops, size_t groups) {
    return round_up((size_t)(dev_step_flops(device) / flops) + 1, groups);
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

struct dev_buffer *vecchia_zeros(struct dev_run *run, size_t count) {
    enum { PIECE = 64 << 20, FLOPS_A_BYTE = 20 };
    size_t bytes = count * sizeof(double);
    struct dev_buffer *buffer = dev_alloc(run, bytes);
    for (size_t done = 0; dev_ok(run) && done < bytes; done += PIECE) {
        size_t piece = min_size(PIECE, bytes - done);
        dev_fill(run, buffer, done, 0, piece);
        dev_account(run, FLOPS_A_BYTE * (double)piece);
    }
    return buffer;
}

bool vecchia_add_totals(struct dev_run *run, const struct dev_buffer *totals, size_t groups, size_t count,
                        double *sums) {
    double *all = dev_host_room(run, groups * count);
    if (all && dev_read(run, all, totals, 0, groups * count * sizeof *all)) {
        for (size_t group = 0; group < groups; group++) {
            for (size_t i = 0; i < count; i++)
                sums[i] += all[group * count + i];
        }
    }
    free(all);
    return dev_ok(run);
}

void vecchia_to_strips(double *strips, const double *from, size_t rows, size_t columns, double scale) {
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < columns; j++)
            strips[vecchia_row_offset(i, columns) + VECCHIA_STRIP * j] = scale * from[i * columns + j];
    }
}

struct dev_buffer *vecchia_grow(struct dev_run *run, struct dev_buffer *old, size_t bytes, size_t more,
                                bool in_place) {
    enum { SPARE_DIVISOR = 32 };
    size_t size = bytes + more;
    if (in_place && size <= dev_capacity(old))
        return dev_share(old);
    struct dev_buffer *buffer = dev_alloc(run, size + size / SPARE_DIVISOR);
    dev_copy(run, buffer, 0, old, 0, bytes);
    return buffer;
}

struct dev_buffer *vecchia_slice(struct dev_run *run, const struct dev_buffer *from, size_t offset,
                                 size_t bytes) {
    struct dev_buffer *buffer = dev_alloc(run, bytes);
    dev_copy(run, buffer, 0, from, offset, bytes);
    return buffer;
}
