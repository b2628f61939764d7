/* Covariances and draws, by sequential simulation along a chain of sets (chain.h). With e the points' errors
 * about their means, and U the sets' conditionals, U e = z + (U V) w: z is standard normal, and w is the
 * error of the inducing values. The sites have no error, so each point's follows from those of earlier
 * points. */
#include "cl/workers.h"
#include "gp/small.h"
#include "gp/solver/vecchia/chain.h"

#include <stdlib.h>
#include <string.h>

/* Up to this many points, draws come from a factor of their covariance. */
enum { FEW_POINTS = 256, NUMBERS_AT_ONCE = 1 << 22 };

/* Points have no noise, so close ones make a set singular. Its diagonal is raised by the first of these
 * shares that works. */
static const double BOOSTS[] = {1e-12, 1e-10, 1e-8, 1e-6};

struct joint {
    const struct vecchia *vecchia;
    const struct gp_kriging *kriging;
    struct vecchia_chain chain;
    struct vecchia_rows rows; /* the sites, then the points */
    size_t first_point;       /* in `rows` */

    double *covariance; /* m x m, or NULL */
    /* For each point, what it owes to each of `loadings` standard normals behind w, then `draws` errors. */
    size_t loadings, draws, width;
    double *errors;
    struct dev_matrix inducing_errors; /* w for each of those columns: width x rank */
};

/* Returns the points as a table, on the heap. Their own noise takes back all but a trace of the nugget. */
static double *join_rows(struct joint *joint, struct dev_run *run) {
    const struct vecchia *vecchia = joint->vecchia;
    const struct vecchia_rows *sites = &vecchia->sites->rows;
    const struct gp_covariance *covariance = vecchia->system->covariance;
    size_t m = joint->kriging->m, first = joint->first_point, stride = vecchia->stride,
           row = stride * sizeof(double);
    double *table = dev_host_doubles(run, m * stride);
    for (size_t i = 0; table && i < m; i++) {
        gp_covariance_features(covariance, joint->kriging->x + i * covariance->d, table + i * stride, 1);
        table[i * stride + covariance->features] = 1e-200 - sites->nugget * (1 - 0x1p-52);
    }
    struct dev_buffer *points = vecchia_upload(run, table, m * row);
    joint->rows = *sites;
    joint->rows.table = dev_alloc(run, (first + m) * row);
    dev_copy(run, joint->rows.table, 0, sites->table, 0, first * row);
    dev_copy(run, joint->rows.table, first * row, points, 0, m * row);
    if (sites->rank > 0) {
        struct vecchia_array basis = vecchia_array_new(run, m, sites->span);
        vecchia_inducing_basis(&vecchia->stored.inducing, &vecchia->context, run, points, stride, basis);
        row = sites->span * sizeof(double);
        joint->rows.array = dev_alloc(run, (first + m) * row);
        dev_copy(run, joint->rows.array, 0, sites->array, 0, first * row);
        dev_copy(run, joint->rows.array, first * row, basis.buffer, 0, m * row);
        vecchia_array_free(&basis);
    }
    dev_free(points);
    return table;
}

/* w = L^-T times standard normals, for the factor L of the inducing values' precision. */
static void draw_inducing_errors(struct joint *joint, struct dev_run *run) {
    size_t rank = joint->rows.rank;
    double *normals = dev_host_doubles(run, joint->width * rank);
    for (size_t k = 0; normals && k < joint->width && dev_ok(run); k++) {
        if (k < joint->loadings)
            normals[k * rank + k] = 1;
        else
            gp_draw_normals(joint->kriging->random, run, normals + k * rank, rank);
    }
    struct dev_matrix standard = vecchia_matrix(run, normals, joint->width, rank);
    struct dev_matrix root = dev_invert(run, &joint->vecchia->stored.precision);
    joint->inducing_errors = dev_matrix_new(run, standard.tiling, DEV_FULL, joint->width, rank);
    dev_multiply(run, &joint->inducing_errors, &standard, &root);
    dev_matrix_free(&standard);
    dev_matrix_free(&root);
    free(normals);
}

static void add_multiple(double *restrict to, double by, const double *restrict from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] += by * from[i];
}

/* Settles the point at place `last` of a set. Its `coefficients` lie `height` apart, and `shift` is its row
 * of (U V) w, or NULL. */
static void settle_point(const struct joint *joint, struct dev_run *run, const int32_t *members, size_t last,
                         const double *coefficients, size_t height, const double *shift) {
    size_t m = joint->kriging->m, width = joint->width, point = (size_t)members[last] - joint->first_point;
    double deviation = 1 / coefficients[last * height], *own = joint->errors + point * width;
    double *row = joint->covariance ? joint->covariance + point * m : NULL, variance = deviation * deviation;
    if (joint->draws > 0)
        random_normals(joint->kriging->random, own + joint->loadings, joint->draws);
    for (size_t i = 0; i < width; i++)
        own[i] = deviation * (own[i] + (shift ? shift[i] : 0));
    size_t first = last;
    while (first > 0 && (size_t)members[first - 1] >= joint->first_point)
        first--;
    for (size_t k = first; k < last; k++) {
        size_t other = (size_t)members[k] - joint->first_point;
        add_multiple(own, -deviation * coefficients[k * height], joint->errors + other * width, width);
        if (row)
            add_multiple(row, -deviation * coefficients[k * height], joint->covariance + other * m, m);
    }
    for (size_t k = first; row && k < last; k++)
        variance -= deviation * coefficients[k * height] * row[(size_t)members[k] - joint->first_point];
    for (size_t j = 0; row && j < m; j++)
        joint->covariance[j * m + point] = j == point ? variance : row[j];
    dev_account(run, dev_host_flops(run, (double)((last - first + 30) * (width + (row ? m : 0) + 4))));
}

static struct dev_buffer *factor_sets(const struct joint *joint, struct dev_run *run,
                                      const struct vecchia_pattern *pattern) {
    for (size_t attempt = 0; attempt < COUNT_OF(BOOSTS); attempt++) {
        double log_determinant;
        struct dev_buffer *blocks = vecchia_sparse_factor(&joint->vecchia->context, run, pattern,
                                                          &joint->rows, BOOSTS[attempt], &log_determinant);
        if (!dev_ok(run) || isfinite(log_determinant))
            return blocks;
        dev_free(blocks);
    }
    error_set(
        &run->error, ERROR_UNCOMPUTABLE, "not_positive_definite", "x",
        "the covariance of a point's neighbours is not positive definite; fit with some noise_variance");
    return NULL;
}

/* (U V) w, on the heap. */
static double *find_shifts(const struct joint *joint, struct dev_run *run,
                           const struct vecchia_pattern *pattern, const struct dev_buffer *blocks) {
    const struct vecchia_context *context = &joint->vecchia->context;
    struct vecchia_array basis = {
        .buffer = joint->rows.array, .columns = joint->rows.rank, .span = joint->rows.span};
    struct vecchia_array whitened = vecchia_sparse_times(context, run, pattern, blocks, basis);
    struct vecchia_array product = vecchia_array_new(run, whitened.rows, joint->width);
    double *shifts = dev_host_room(run, product.rows * product.columns);
    vecchia_array_times(context, run, product, whitened, &joint->inducing_errors);
    vecchia_array_read(run, shifts, product, 0, product.rows);
    vecchia_array_free(&whitened);
    vecchia_array_free(&product);
    return shifts;
}

static void settle_sets(const struct joint *joint, struct dev_run *run, struct vecchia_pattern pattern,
                        const int32_t *sets) {
    size_t height = vecchia_height(&pattern), ints = VECCHIA_SET_HEAD + pattern.size,
           each = pattern.size * height;
    pattern.sets = dev_upload(run, sets, pattern.count * ints * sizeof *sets);
    struct dev_buffer *blocks = factor_sets(joint, run, &pattern);
    double *shifts = joint->rows.rank ? find_shifts(joint, run, &pattern, blocks) : NULL;
    double *coefficients = dev_host_room(run, pattern.count * each);
    dev_read(run, coefficients, blocks, 0, pattern.count * each * sizeof *coefficients);
    for (size_t s = 0; coefficients && s < pattern.count && dev_ok(run); s++, sets += ints) {
        size_t neighbors = (size_t)sets[VECCHIA_SET_NEIGHBORS];
        for (size_t t = 0; neighbors + t < (size_t)sets[VECCHIA_SET_ROWS]; t++)
            settle_point(joint, run, sets + VECCHIA_SET_HEAD, neighbors + t, coefficients + s * each + t,
                         height, shifts ? shifts + (s * height + t) * joint->width : NULL);
    }
    free(coefficients);
    free(shifts);
    dev_free(blocks);
    dev_free(pattern.sets);
}

/* Packs the chain's sets from place `first` on, as many as make a batch, settles them, and says where it
 * stopped. They are packed in place, since no set grows. */
static size_t settle_batch(const struct joint *joint, struct dev_run *run, size_t first, size_t places) {
    struct vecchia_pattern pattern = {0};
    size_t end = first;
    for (; end < places &&
           pattern.count * vecchia_height(&pattern) * (pattern.size + joint->rows.span + joint->width) <
               NUMBERS_AT_ONCE;
         end++) {
        const int32_t *set = vecchia_chain_set(&joint->chain, end);
        if (set[VECCHIA_SET_ROWS] == 0)
            continue;
        pattern.count++;
        pattern.size = max_size(pattern.size, (size_t)set[VECCHIA_SET_ROWS]);
        pattern.targets =
            max_size(pattern.targets, (size_t)(set[VECCHIA_SET_ROWS] - set[VECCHIA_SET_NEIGHBORS]));
    }
    int32_t *sets = vecchia_chain_set(&joint->chain, first), *to = sets;
    for (size_t place = first; place < end; place++) {
        const int32_t *set = vecchia_chain_set(&joint->chain, place);
        if (set[VECCHIA_SET_ROWS] == 0)
            continue;
        memmove(to, set, (VECCHIA_SET_HEAD + (size_t)set[VECCHIA_SET_ROWS]) * sizeof *set);
        to += VECCHIA_SET_HEAD + pattern.size;
    }
    if (pattern.count > 0)
        settle_sets(joint, run, pattern, sets);
    return end;
}

static void simulate(struct joint *joint, struct dev_run *run) {
    size_t m = joint->kriging->m;
    double *table = join_rows(joint, run);
    bool ok = vecchia_chain_plan(&joint->chain, joint->vecchia, run, table, m);
    free(table);
    if (ok && joint->rows.rank > 0)
        draw_inducing_errors(joint, run);
    joint->errors = dev_host_doubles(run, m * joint->width + 1);
    for (size_t block = 0; block < joint->chain.plan.count && dev_ok(run); block += VECCHIA_CHAIN_BLOCKS) {
        size_t places = vecchia_chain_find(&joint->chain, run, block);
        for (size_t place = 0; place < places && dev_ok(run);)
            place = settle_batch(joint, run, place, places);
    }
    vecchia_chain_clear(&joint->chain);
    dev_matrix_free(&joint->inducing_errors);
    dev_free(joint->rows.table);
    dev_free(joint->rows.array);
}

/* The covariance gains the product of the loadings with themselves. */
static void add_loadings(const struct joint *joint, struct dev_run *run) {
    size_t m = joint->kriging->m, rank = joint->loadings, band = min_size(NUMBERS_AT_ONCE / m + 1, m);
    double *loadings = dev_host_room(run, m * rank), *product = dev_host_room(run, band * m);
    for (size_t i = 0; loadings && i < m; i++)
        memcpy(loadings + i * rank, joint->errors + i * joint->width, rank * sizeof *loadings);
    struct dev_matrix all = vecchia_matrix(run, loadings, m, rank);
    for (size_t first = 0; first < m && dev_ok(run); first += band) {
        struct dev_matrix rows =
            vecchia_matrix(run, loadings + first * rank, min_size(band, m - first), rank);
        struct dev_matrix part = dev_matrix_new(run, all.tiling, DEV_FULL, rows.rows, m);
        dev_multiply(run, &part, &rows, &all);
        if (dev_export(run, product, &part, false))
            add_multiple(joint->covariance + first * m, 1, product, rows.rows * m);
        dev_matrix_free(&rows);
        dev_matrix_free(&part);
    }
    dev_matrix_free(&all);
    free(loadings);
    free(product);
}

static void draw_few(const struct joint *joint, struct dev_run *run, const double *scales) {
    const struct gp_kriging *kriging = joint->kriging;
    size_t m = kriging->m;
    double *lower = dev_host_room(run, m * m);
    if (lower && !small_cholesky(memcpy(lower, joint->covariance, m * m * sizeof *lower), m, 0))
        error_set(
            &run->error, ERROR_UNCOMPUTABLE, "not_positive_definite", "samples",
            "the posterior covariance is too ill-conditioned to draw from; fit with a larger noise_variance");
    for (size_t k = 0;
         lower && k < kriging->draws && gp_draw_normals(kriging->random, run, kriging->drawn + k * m, m);
         k++) {
        double *draw = kriging->drawn + k * m;
        for (size_t i = m; i-- > 0;)
            draw[i] = scales[i] * small_dot(lower + i * m, draw, i + 1);
        dev_account(run, dev_host_flops(run, (double)(m * m)));
    }
    free(lower);
}

/* The chain gives the correlations. The variances are those that each point has by itself. */
static void finish_covariance(const struct joint *joint, struct dev_run *run) {
    const struct gp_kriging *kriging = joint->kriging;
    size_t m = kriging->m;
    if (joint->loadings > 0)
        add_loadings(joint, run);
    double *scales = dev_host_room(run, m);
    if (!scales)
        return;
    for (size_t i = 0; i < m; i++)
        scales[i] = sqrt(fmax(kriging->variance[i], 0) / joint->covariance[i * m + i]);
    if (kriging->draws > joint->draws)
        draw_few(joint, run, scales);
    for (size_t i = 0; i < m && dev_account(run, dev_host_flops(run, 4.0 * (double)i)); i++) {
        for (size_t j = 0; j <= i; j++)
            joint->covariance[j * m + i] = joint->covariance[i * m + j] *= scales[i] * scales[j];
    }
    free(scales);
}

bool vecchia_joint_needs_variance(const struct gp_kriging *kriging) {
    return kriging->covariance || (kriging->draws > 0 && kriging->m <= FEW_POINTS);
}

bool vecchia_krige_jointly(const struct vecchia *vecchia, struct dev_run *run,
                           const struct gp_kriging *kriging) {
    size_t m = kriging->m;
    struct joint joint = {.vecchia = vecchia,
                          .kriging = kriging,
                          .first_point = vecchia->sites->tree.count + vecchia->tail,
                          .draws = m > FEW_POINTS ? kriging->draws : 0};
    double *own = NULL;
    if (vecchia_joint_needs_variance(kriging)) {
        joint.covariance = kriging->covariance ? memset(kriging->covariance, 0, m * m * sizeof(double))
                                               : (own = dev_host_doubles(run, m * m));
        joint.loadings = vecchia->sites->rows.rank;
    }
    joint.width = joint.loadings + joint.draws;
    simulate(&joint, run);
    for (size_t i = 0;
         i < m && joint.draws > 0 && dev_account(run, dev_host_flops(run, 4.0 * (double)joint.draws)); i++) {
        for (size_t k = 0; k < joint.draws; k++)
            kriging->drawn[k * m + i] = joint.errors[i * joint.width + joint.loadings + k];
    }
    if (joint.covariance && dev_ok(run))
        finish_covariance(&joint, run);
    free(joint.errors);
    free(own);
    return dev_ok(run);
}
