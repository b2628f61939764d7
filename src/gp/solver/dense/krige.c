/* Exact predictions. With V = (L^-1 k)' for a chunk of points, variances come from its rows' norms and means
 * from its products with L^-1 Y. Means alone need no solve: they are k' (K^-1 Y). */
#include "base/util.h"
#include "gp/small.h"
#include "gp/solver/dense/dense.h"

#include <math.h>
#include <stdlib.h>

/* The most in one launch of slopes. A chunk's size sets the order of sums, so these are not measured. */
static const double GPU_SLOPE_FLOPS = 1.5e12, CPU_SLOPE_FLOPS = 2e9;

enum { FEW_POINTS = 16, MANY_DRAWS = 4096, DRAWN_AT_ONCE = 1 << 22 /* numbers */ };

struct chunk {
    struct dense *dense;
    const struct gp_kriging *kriging;
    size_t first, count;
    double *priors;
    struct dev_buffer *points;
    struct dev_matrix rows; /* k', then V */
};

static const double *point_of(const struct chunk *chunk, size_t i) {
    return chunk->kriging->x + (chunk->first + i) * chunk->dense->system->data->d;
}

/* `totals` is [strip][set][feature][8]; `by_feature` is room for one point's features. */
static void fold_slopes(const struct chunk *chunk, const double *totals, size_t sets, double *by_feature) {
    const struct gp_covariance *covariance = chunk->dense->system->covariance;
    const struct gp_kriging *kriging = chunk->kriging;
    size_t d = covariance->d, width = chunk->dense->system->width;
    for (size_t i = 0; i < chunk->count; i++) {
        for (size_t set = 0; set < sets; set++) {
            const double *octets = totals + (i / DEV_OCTET * sets + set) * covariance->features * DEV_OCTET;
            for (size_t f = 0; f < covariance->features; f++)
                by_feature[f] = octets[f * DEV_OCTET + i % DEV_OCTET];
            if (set < width) {
                double *out = kriging->weighted_gradient + (chunk->first + i) * d * width + set;
                gp_covariance_fold_features(covariance, point_of(chunk, i), by_feature, out, width);
            } else if (kriging->variance_gradient) {
                double *out = kriging->variance_gradient + (chunk->first + i) * d;
                gp_covariance_fold_features(covariance, point_of(chunk, i), by_feature, out, 1);
                for (size_t j = 0; j < d; j++)
                    out[j] =
                        gp_covariance_prior_slope(covariance, chunk->dense->values, point_of(chunk, i), j) -
                        2 * out[j];
            }
        }
    }
}

/* Bytes of the sums that the kernel `slopes` makes for each point. */
static size_t slope_bytes(const struct dense *dense, const struct dev_device *device) {
    return (dense->system->width + 1) * dense->system->covariance->features * dev_group_items(device) *
           sizeof(double);
}

static void add_gradients(struct chunk *chunk, struct dev_run *run) {
    struct dense *dense = chunk->dense;
    bool of_variance = chunk->kriging->variance_gradient != NULL;
    size_t features = dense->system->covariance->features, sets = dense->system->width + of_variance;
    size_t tasks = divide_up(chunk->count, DEV_OCTET) * sets;
    if (of_variance)
        dev_solve_transposed(run, &dense->factor, &chunk->rows);
    const struct dev_matrix *solved = dense_solved(dense, run);
    struct dev_buffer *sums =
        dev_alloc(run, round_up(chunk->count, DEV_OCTET) * slope_bytes(dense, run->device));
    dev_launch(run, dense->programs[DENSE_SLOPES], "slopes", dev_groups_for(run->device, tasks),
               dev_shape_argument(&chunk->rows), DEV_LONG(tasks), DEV_BUFFER(chunk->points),
               DEV_BUFFER(dense->points), DEV_INT(features), DEV_BUFFER(dense->packed),
               DEV_BUFFER(solved->buffer), DEV_INT(dense->system->width),
               DEV_BUFFER(of_variance ? chunk->rows.buffer : NULL), DEV_BUFFER(sums));
    double *totals = dev_host_doubles(run, (tasks * DEV_OCTET + 1) * features);
    if (dev_total(run, totals, sums, tasks * features, dev_group_items(run->device)) && totals)
        fold_slopes(chunk, totals, sets, totals + tasks * DEV_OCTET * features);
    free(totals);
    dev_free(sums);
    dev_account(run, 2 * dense_element_flops(dense->system->covariance) *
                         (double)(tasks * DEV_OCTET * chunk->rows.columns));
}

static void fill_covariance(const struct chunk *chunk, struct dev_run *run, struct dev_matrix *covariance,
                            double jitter) {
    dense_fill(chunk->dense, run, covariance, chunk->points, chunk->points, jitter, NULL, 0);
    dev_subtract_product(run, covariance, &chunk->rows, &chunk->rows);
}

/* A posterior covariance is often singular, and its rounding errors are as large as the prior's. */
static void factor_covariance(const struct chunk *chunk, struct dev_run *run, struct dev_factor *factor) {
    double *pivots = dev_host_doubles(run, chunk->count), prior = 1e-200;
    for (size_t i = 0; pivots && i < chunk->count; i++)
        prior = fmax(prior, chunk->priors[i]);
    factor->refine = true;
    bool sound = false;
    for (int power = -13; !sound && power <= -5 && pivots; power += 2) {
        fill_covariance(chunk, run, &factor->lower, prior * pow(10, power));
        dev_cholesky(run, factor);
        sound = dev_read(run, pivots, factor->pivots, 0, chunk->count * sizeof(double));
        for (size_t i = 0; i < chunk->count; i++)
            sound &= dense_pivot_is_sound(pivots[i], prior);
    }
    free(pivots);
    if (!sound && dev_ok(run))
        error_set(
            &run->error, ERROR_UNCOMPUTABLE, "not_positive_definite", "samples",
            "the posterior covariance is too ill-conditioned to draw from; fit with a larger noise_variance");
}

/* Each draw z of standard normals becomes L z, a bounded number at a time. */
static void correlate_on_device(const struct gp_kriging *kriging, struct dev_run *run,
                                const struct dev_matrix *lower) {
    size_t m = kriging->m, edge = dev_tile_edge(lower->tiling);
    size_t most = round_up(DRAWN_AT_ONCE / round_up(m, edge) + 1, edge);
    for (size_t first = 0; first < kriging->draws && dev_ok(run); first += most) {
        size_t count = min_size(most, kriging->draws - first);
        struct dev_matrix normals = dev_matrix_new(run, lower->tiling, DEV_FULL, count, m);
        struct dev_matrix draws = dev_matrix_new(run, lower->tiling, DEV_FULL, count, m);
        dev_import(run, &normals, kriging->drawn + first * m, false);
        dev_multiply(run, &draws, &normals, lower);
        dev_export(run, kriging->drawn + first * m, &draws, false);
        dev_matrix_free(&normals);
        dev_matrix_free(&draws);
    }
}

/* The same for so few points that a tile would be mostly padding. */
static void correlate_on_host(const struct gp_kriging *kriging, struct dev_run *run,
                              const struct dev_matrix *lower) {
    double factor[FEW_POINTS * FEW_POINTS];
    size_t m = kriging->m;
    bool ok = dev_export(run, factor, lower, false);
    for (double *draw = kriging->drawn; ok && draw < kriging->drawn + kriging->draws * m; draw += m) {
        for (size_t i = m; i-- > 0;)
            draw[i] = small_dot(factor + i * m, draw, i + 1);
        ok = dev_account(run, dev_host_flops(run, (double)(m * m)));
    }
}

static void add_joint(const struct chunk *chunk, struct dev_run *run) {
    const struct gp_kriging *kriging = chunk->kriging;
    const struct dev_tiling *tiling = chunk->rows.tiling;
    struct dev_factor factor = dev_factor_new(run, tiling, chunk->count);
    if (kriging->covariance) {
        fill_covariance(chunk, run, &factor.lower, 0);
        dev_export(run, kriging->covariance, &factor.lower, false);
    }
    if (kriging->draws) {
        factor_covariance(chunk, run, &factor);
        if (chunk->count <= FEW_POINTS && kriging->draws > MANY_DRAWS)
            correlate_on_host(kriging, run, &factor.lower);
        else
            correlate_on_device(kriging, run, &factor.lower);
    }
    dev_factor_free(&factor);
}

static bool is_joint(const struct gp_kriging *kriging) {
    return kriging->covariance || kriging->draws;
}

static bool needs_solve(const struct gp_kriging *kriging) {
    return kriging->variance || kriging->variance_gradient || is_joint(kriging);
}

static void krige_chunk(struct chunk *chunk, struct dev_run *run) {
    struct dense *dense = chunk->dense;
    const struct gp_kriging *kriging = chunk->kriging;
    const struct dev_tiling *tiling = dense->factor.lower.tiling;
    enum dev_shape shape = is_joint(kriging)            ? DEV_FULL
                           : kriging->weighted_gradient ? DEV_STRIPS
                                                        : dev_shape_for(tiling, chunk->count);
    double *variance = kriging->variance ? kriging->variance + chunk->first : NULL;
    const struct dev_matrix *weights = needs_solve(kriging) ? &dense->whitened : dense_solved(dense, run);
    chunk->points = dense_upload_points(dense, run, point_of(chunk, 0), chunk->count);
    chunk->rows = dev_matrix_new(run, tiling, shape, chunk->count, dense->system->data->n);
    dense_fill(dense, run, &chunk->rows, chunk->points, dense->points, 0, NULL, 0);
    if (needs_solve(kriging))
        dev_solve(run, &dense->factor, &chunk->rows);
    /* The host's share, while the device is busy. */
    for (size_t draw = 0; draw < kriging->draws && dev_ok(run); draw++)
        gp_draw_normals(kriging->random, run, kriging->drawn + draw * chunk->count, chunk->count);
    if ((chunk->priors = dev_host_doubles(run, chunk->count)))
        gp_covariance_priors(dense->system->covariance, dense->values, point_of(chunk, 0), chunk->count,
                             chunk->priors);
    dev_project(run, &chunk->rows, weights, kriging->weighted + chunk->first * weights->rows, variance);
    for (size_t i = 0; variance && chunk->priors && i < chunk->count; i++)
        variance[i] = chunk->priors[i] - variance[i];
    if (is_joint(kriging))
        add_joint(chunk, run);
    else if (kriging->weighted_gradient)
        add_gradients(chunk, run);
    dev_matrix_free(&chunk->rows);
    dev_free(chunk->points);
    free(chunk->priors);
}

/* Enough points to keep the device busy, within a share of its memory; on a CPU, few enough to stay in cache.
 */
static size_t chunk_size(const struct dense *dense, const struct dev_device *device,
                         const struct gp_kriging *kriging) {
    const struct dev_info *info = dev_describe(device);
    size_t edge = dev_tile_edge(dense->factor.lower.tiling), n = round_up(dense->system->data->n, edge);
    size_t bytes = (n + dense->system->width + 2 * dense->system->covariance->features) * sizeof(double) +
                   (kriging->weighted_gradient ? slope_bytes(dense, device) : 0);
    size_t wanted =
        info->is_gpu ? ((size_t)2 << 30) / bytes : round_up((8 << 20) / bytes + 1, 4 * edge * info->units);
    size_t count = min_size(min_size(wanted, 1 << 17), info->memory / 8 / bytes);
    if (kriging->weighted_gradient) { /* The slopes of a chunk are one launch. */
        double flops =
            2 * dense_element_flops(dense->system->covariance) * (double)(n * (dense->system->width + 1));
        count = min_size(count, (size_t)((info->is_gpu ? GPU_SLOPE_FLOPS : CPU_SLOPE_FLOPS) / flops));
    }
    return count >= edge ? count / edge * edge : max_size(count / DEV_OCTET, 1) * DEV_OCTET;
}

bool dense_krige(struct gp_solver *solver, struct dev_run *run, const struct gp_kriging *kriging) {
    struct dense *dense = (struct dense *)solver;
    struct gp_kriging pointwise = *kriging;
    if (kriging->weighted_gradient && !dense_require(dense, run, DENSE_SLOPES))
        return false;
    dense_begin_reading(dense, run);
    if (is_joint(kriging)) {
        krige_chunk(&(struct chunk){.dense = dense, .kriging = kriging, .count = kriging->m}, run);
        if (!kriging->weighted_gradient)
            return dense_end_reading(dense, run);
        pointwise.covariance = NULL;
        pointwise.draws = 0;
    }
    size_t size = chunk_size(dense, run->device, &pointwise);
    for (size_t first = 0; first < kriging->m && dev_ok(run); first += size)
        krige_chunk(&(struct chunk){.dense = dense,
                                    .kriging = &pointwise,
                                    .first = first,
                                    .count = min_size(size, kriging->m - first)},
                    run);
    return dense_end_reading(dense, run);
}
