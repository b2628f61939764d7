#include "gp/solver/vecchia/inducing.h"

#include "cl/workers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAP_INPUTS = 3,
    /* With a few columns of Y these fill whole tiles on a CPU. */
    MOST_RANK = 472,
    MOST_MAP_RANK = 184,
    LEAST_RANK = 16,
    ROWS_FOR_EACH = 4,
    /* A gradient holds this many arrays, and two sparse matrices with about this many numbers for a row. */
    ARRAYS = 3,
    SPARSE_NUMBERS = 2 * 64,
    MEMORY_SHARE = 3, /* of the device's, at most one part in this many */
};

/* The most rows x rank^2, which a factorisation's time follows. A map gets a part of it. */
static const double CPU_WORK = 3e10, GPU_WORK = 1e12, MAP_SHARE = 0.1;

/* The inducing values have this share of their variance as noise, which bounds the condition of L. */
static const double INDUCING_NOISE = 1e-8;

/* How far a point lies from its row, towards the mean of its rows. */
static const double PULL = 0.5;

bool vecchia_has_many_inputs(const struct gp_kernel *kernel, size_t d) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    size_t seen[MAP_INPUTS], count = 0;
    for (size_t l = gp_kernel_leaves(kernel, leaves); l-- > 0;) {
        for (size_t i = 0; i < gp_leaf_width(leaves[l], d); i++) {
            size_t input = gp_leaf_input(leaves[l], i), at = 0;
            while (at < count && seen[at] != input)
                at++;
            if (at == MAP_INPUTS)
                return true;
            seen[at] = input;
            count += at == count;
        }
    }
    return false;
}

/* Near rows hide far ones only in a few dimensions, and under a kernel of finite smoothness. */
static bool calls_for_inducing(const struct gp_kernel *kernel, size_t d) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    for (size_t l = gp_kernel_leaves(kernel, leaves); l-- > 0;) {
        if (leaves[l]->type == GP_RBF || leaves[l]->type == GP_RATIONAL_QUADRATIC)
            return true;
    }
    return vecchia_has_many_inputs(kernel, d);
}

size_t vecchia_stored_room(const struct dev_device *device, size_t n) {
    const struct dev_info *info = dev_describe(device);
    size_t numbers = min_size(info->memory / MEMORY_SHARE, 2 * info->max_buffer) / sizeof(double) / n;
    return (max_size(numbers, SPARSE_NUMBERS) - SPARSE_NUMBERS) / ARRAYS;
}

size_t vecchia_inducing_count(const struct dev_device *device, const struct gp_kernel *kernel, size_t n,
                              size_t d, size_t width) {
    if (!calls_for_inducing(kernel, d))
        return 0;
    const struct dev_info *info = dev_describe(device);
    bool many = vecchia_has_many_inputs(kernel, d);
    double work = (info->is_gpu ? GPU_WORK : CPU_WORK) * (many ? 1 : MAP_SHARE);
    double room = (double)vecchia_stored_room(device, n) - (double)round_up(width, VECCHIA_STRIP);
    size_t rank = min_size(n / ROWS_FOR_EACH, (size_t)fmax(fmin(sqrt(work / (double)n), room), 0));
    rank = min_size(rank, many ? MOST_RANK : MOST_MAP_RANK);
    return rank < LEAST_RANK ? 0 : rank - rank % VECCHIA_STRIP;
}

struct choosing {
    const struct vecchia_inducing *inducing;
    const struct gp_covariance *covariance;
    const struct vecchia_tree *tree;
    const double *table;
    size_t stride;
};

static const double *row_at(const struct choosing *choosing, size_t position) {
    return choosing->table + (size_t)vecchia_tree_row(choosing->tree, position) * choosing->stride;
}

/* Each point stands for a run of the tree's positions, and lies between one of those rows and their mean.
 * Among many inputs a row is far from all others, and a point nearer the middle explains more of them. */
static bool place_points(void *context, size_t first, size_t last) {
    const struct choosing *choosing = context;
    const struct gp_covariance *covariance = choosing->covariance;
    size_t n = choosing->tree->count, rank = choosing->inducing->rank, features = covariance->features;
    for (size_t j = first; j < last; j++) {
        size_t from = j * n / rank, to = (j + 1) * n / rank;
        const double *middle = row_at(choosing, (from + to) / 2);
        double *point =
            memcpy(choosing->inducing->features + j * features, middle, features * sizeof *middle);
        for (size_t position = from; position < to; position++) {
            for (size_t f = 0; f < features; f++)
                point[f] += PULL / (double)(to - from) * (row_at(choosing, position)[f] - middle[f]);
        }
        for (const struct gp_leaf_layout *leaf = covariance->leaves;
             leaf < covariance->leaves + covariance->leaf_count; leaf++) {
            for (size_t i = 0; i < leaf->features; i++) {
                if (gp_leaf_reads_category(leaf->leaf, i))
                    point[leaf->first_feature + i] = middle[leaf->first_feature + i];
            }
        }
    }
    return true;
}

bool vecchia_inducing_choose(struct vecchia_inducing *inducing, const struct vecchia_context *context,
                             struct dev_run *run, size_t rank, const struct vecchia_tree *tree,
                             const double *table, size_t stride) {
    size_t features = context->covariance->features, numbers = rank * features;
    *inducing = (struct vecchia_inducing){.rank = rank, .features = dev_host_doubles(run, 2 * numbers)};
    struct choosing choosing = {inducing, context->covariance, tree, table, stride};
    if (!dev_spread(run, rank, 1e-8 * (double)(tree->count * features) / (double)rank, place_points,
                    &choosing))
        return false;
    vecchia_to_strips(inducing->features + numbers, inducing->features, rank, features, 1);
    inducing->table = dev_upload(run, inducing->features, numbers * sizeof(double));
    inducing->strips = dev_upload(run, inducing->features + numbers, numbers * sizeof(double));
    inducing->factor = dev_factor_new(run, vecchia_tiling(run->device), rank);
    inducing->factor.refine = true;
    return dev_ok(run);
}

void vecchia_inducing_clear(struct vecchia_inducing *inducing) {
    free(inducing->features);
    dev_free(inducing->table);
    dev_free(inducing->strips);
    dev_factor_free(&inducing->factor);
    *inducing = (struct vecchia_inducing){0};
}

/* Fills `array` with the covariances of its rows and the inducing points. Given `sums`, it adds to them the
 * derivatives of those covariances instead, weighted by `array`. */
static void cross_pass(const struct vecchia_inducing *inducing, const struct vecchia_context *context,
                       struct dev_run *run, const struct dev_buffer *table, size_t stride,
                       struct vecchia_array array, double *sums) {
    const struct gp_covariance *covariance = context->covariance;
    size_t slots = covariance->slots, room = context->team * context->lanes * slots;
    size_t groups = vecchia_groups(run->device, room, array.rows);
    double flops = (double)(inducing->rank * (250 * covariance->leaf_count + 15 * slots) * (sums ? 2 : 1));
    struct dev_buffer *spaces = sums ? dev_alloc(run, groups * room * sizeof(double)) : NULL;
    struct dev_buffer *totals = sums ? vecchia_zeros(run, groups * slots) : NULL;
    for (size_t first = 0, end; first < array.rows && dev_ok(run); first = end) {
        enum { FOR_SUMS = 3 }; /* the last arguments */
        end = min_size(array.rows, first + vecchia_step(run->device, flops, groups));
        const struct dev_argument arguments[] = {DEV_BUFFER(context->packed),
                                                 DEV_INT(covariance->features),
                                                 DEV_BUFFER(inducing->strips),
                                                 DEV_INT(inducing->rank),
                                                 DEV_BUFFER(table),
                                                 DEV_INT(stride),
                                                 DEV_INT(first),
                                                 DEV_INT(end),
                                                 DEV_BUFFER(array.buffer),
                                                 DEV_INT(array.span),
                                                 DEV_INT(slots),
                                                 DEV_BUFFER(spaces),
                                                 DEV_BUFFER(totals)};
        dev_launch_list(run, context->programs[VECCHIA_STORED],
                        sums ? "cross_derivatives" : "cross_covariances", groups, arguments,
                        COUNT_OF(arguments) - (sums ? 0 : FOR_SUMS));
        dev_account(run, (double)(end - first) * flops);
    }
    if (sums)
        vecchia_add_totals(run, totals, groups, slots, sums);
    dev_free(spaces);
    dev_free(totals);
}

bool vecchia_inducing_factor(struct vecchia_inducing *inducing, const struct vecchia_context *context,
                             struct dev_run *run) {
    size_t rank = inducing->rank;
    struct vecchia_array square = vecchia_array_new(run, rank, rank);
    double *covariance = dev_host_room(run, rank * rank);
    cross_pass(inducing, context, run, inducing->table, context->covariance->features, square, NULL);
    if (covariance && dev_read(run, covariance, square.buffer, 0, rank * rank * sizeof *covariance)) {
        /* At the origin of a linear kernel or a random walk there is no variance at all. */
        for (double *diagonal = covariance; diagonal < covariance + rank * rank; diagonal += rank + 1)
            *diagonal = *diagonal == 0 ? 1 : *diagonal * (1 + INDUCING_NOISE);
        dev_import(run, &inducing->factor.lower, covariance, false);
        dev_cholesky(run, &inducing->factor);
    }
    free(covariance);
    vecchia_array_free(&square);
    return dev_ok(run);
}

void vecchia_inducing_basis(const struct vecchia_inducing *inducing, const struct vecchia_context *context,
                            struct dev_run *run, const struct dev_buffer *table, size_t stride,
                            struct vecchia_array array) {
    cross_pass(inducing, context, run, table, stride, array, NULL);
    vecchia_array_solve(context, run, vecchia_array_leading(array, inducing->rank), &inducing->factor);
}

/* With D the derivative by V, that by k(X, Z) is D L^-1, and that by k(Z, Z) is -L^-T V'D L^-1 / 2. */
bool vecchia_inducing_differentiate(const struct vecchia_inducing *inducing,
                                    const struct vecchia_context *context, struct dev_run *run,
                                    const struct dev_buffer *table, size_t stride, struct vecchia_array basis,
                                    struct vecchia_array by_basis, double *sums) {
    size_t rank = inducing->rank;
    double *square = dev_host_room(run, rank * rank);
    by_basis.columns = basis.columns = rank;
    if (vecchia_array_gram(context, run, square, basis, by_basis, true)) {
        struct dev_matrix inverse = dev_invert(run, &inducing->factor);
        vecchia_array_times(context, run, by_basis, by_basis, &inverse);
        cross_pass(inducing, context, run, table, stride, by_basis, sums);
        struct dev_matrix inner = vecchia_matrix(run, square, rank, rank);
        struct dev_matrix half = dev_matrix_new(run, inner.tiling, DEV_FULL, rank, rank);
        dev_multiply(run, &half, &inverse, &inner);
        dev_multiply(run, &inner, &half, &inverse);
        bool ok = dev_export(run, square, &inner, false);
        for (size_t i = 0; ok && i < rank * rank; i++)
            square[i] *= i % (rank + 1) ? -0.5 : -0.5 * (1 + INDUCING_NOISE);
        struct vecchia_array weights = vecchia_array_upload(context, run, square, rank, rank);
        cross_pass(inducing, context, run, inducing->table, context->covariance->features, weights, sums);
        vecchia_array_free(&weights);
        dev_matrix_free(&half);
        dev_matrix_free(&inner);
        dev_matrix_free(&inverse);
    }
    free(square);
    return dev_ok(run);
}

double *vecchia_inverse_factor(struct dev_run *run, const struct dev_factor *factor) {
    double *inverse = dev_host_room(run, factor->lower.rows * factor->lower.rows);
    struct dev_matrix upper = dev_invert(run, factor);
    if (inverse)
        dev_export(run, inverse, &upper, true);
    dev_matrix_free(&upper);
    return inverse;
}

struct dev_buffer *vecchia_inducing_summary(const struct vecchia_inducing *inducing,
                                            const struct vecchia_context *context, struct dev_run *run,
                                            const struct dev_factor *precision, const double *means,
                                            size_t width) {
    size_t rank = inducing->rank, features = context->covariance->features;
    size_t numbers = rank * (features + 2 * rank + width);
    double *summary = dev_host_room(run, numbers), *square = vecchia_inverse_factor(run, &inducing->factor);
    struct dev_matrix upper = dev_invert(run, precision);
    struct dev_matrix covariance = dev_matrix_new(run, upper.tiling, DEV_LOWER, rank, rank);
    dev_multiply(run, &covariance, &upper, &upper);
    if (dev_ok(run) && summary && square) {
        vecchia_to_strips(summary, inducing->features, rank, features, 1);
        vecchia_to_strips(summary + rank * features, square, rank, rank, -1);
        dev_export(run, square, &covariance, false);
        vecchia_to_strips(summary + rank * (features + rank), square, rank, rank, -1);
        memcpy(summary + rank * (features + 2 * rank), means, width * rank * sizeof *means);
    }
    struct dev_buffer *buffer = dev_upload(run, summary, numbers * sizeof *summary);
    dev_matrix_free(&covariance);
    dev_matrix_free(&upper);
    free(square);
    free(summary);
    return buffer;
}
