/* The full-scale approximation: K is V V' + R, for the basis V of the inducing points, and the conditionals
 * approximate only R, by R^-1 = U'U. With M = I + V' R^-1 V, Woodbury's identity gives
 *
 *     log|K| = log|R| + log|M|        K^-1 Y = R^-1 (Y - V B),  B = M^-1 V' R^-1 Y
 *
 * where B is the posterior mean of the inducing values, and M their precision. All of it comes from the Gram
 * matrix of U X, for X = [V Y]. V may have no columns. */
#include "cl/workers.h"
#include "gp/small.h"
#include "gp/solver/vecchia/state.h"

#include <stdlib.h>
#include <string.h>

void vecchia_stored_clear(struct vecchia_stored *stored) {
    vecchia_inducing_clear(&stored->inducing);
    vecchia_array_free(&stored->array);
    dev_free(stored->blocks);
    dev_factor_free(&stored->precision);
    free(stored->gram);
    free(stored->lower);
    free(stored->tree_lower);
    free(stored->means);
    *stored = (struct vecchia_stored){0};
}

/* All but the array's buffer. A thinned likelihood goes without inducing points, whose basis would cost a
 * pass over all rows. */
static void allocate(struct vecchia *vecchia, struct dev_run *run) {
    struct vecchia_stored *stored = &vecchia->stored;
    size_t rank = vecchia->sample ? 0 : vecchia->rank, width = vecchia->system->width;
    if (rank > 0) {
        vecchia_inducing_choose(&stored->inducing, &vecchia->context, run, rank, &vecchia->tree,
                                vecchia->table, vecchia->stride);
        stored->precision = dev_factor_new(run, vecchia_tiling(run->device), rank);
        stored->precision.refine = true;
        stored->lower = dev_host_room(run, rank * rank);
        stored->means = dev_host_room(run, width * rank);
    }
    stored->gram = dev_host_room(run, (rank + width) * (rank + width));
    vecchia->rows.rank = rank;
}

static bool take_array(struct vecchia *vecchia, struct dev_run *run, struct vecchia_array array) {
    vecchia->stored.array = array;
    vecchia->rows.array = array.buffer;
    vecchia->rows.span = array.span;
    if (!dev_ok(run))
        vecchia_stored_clear(&vecchia->stored);
    return dev_ok(run);
}

/* From rows of the table on the device. */
static void fill_rows(const struct vecchia *vecchia, struct dev_run *run, struct dev_buffer *table,
                      struct vecchia_array array) {
    const struct vecchia_stored *stored = &vecchia->stored;
    const struct vecchia_context *context = &vecchia->context;
    if (stored->inducing.rank > 0 && !stored->has_basis)
        vecchia_inducing_basis(&stored->inducing, context, run, table, vecchia->stride, array);
    vecchia_array_copy(context, run, array, stored->inducing.rank,
                       (struct vecchia_array){.buffer = table, .span = vecchia->stride},
                       context->covariance->features + 1);
}

static bool factor_inducing(struct vecchia *vecchia, struct dev_run *run) {
    struct vecchia_stored *stored = &vecchia->stored;
    return stored->inducing.rank == 0 || stored->has_basis ||
           vecchia_inducing_factor(&stored->inducing, &vecchia->context, run);
}

static bool fill_array(struct vecchia *vecchia, struct dev_run *run) {
    struct vecchia_stored *stored = &vecchia->stored;
    if (!stored->array.buffer) {
        allocate(vecchia, run);
        if (!take_array(vecchia, run,
                        vecchia_array_new(run, vecchia->system->data->n,
                                          vecchia->rows.rank + vecchia->system->width)))
            return false;
    }
    if (factor_inducing(vecchia, run))
        fill_rows(vecchia, run, vecchia->rows.table, stored->array);
    return stored->has_basis = dev_ok(run);
}

bool vecchia_stored_inherit(struct vecchia *vecchia, struct dev_run *run, const struct vecchia *older,
                            bool in_place) {
    struct vecchia_stored *stored = &vecchia->stored;
    const struct vecchia_stored *old = &older->stored;
    size_t kept = old->array.rows, added = vecchia->system->data->n - kept, columns = old->array.columns;
    size_t row = old->array.span * sizeof(double), table_row = vecchia->stride * sizeof(double),
           rank = vecchia->rank;
    allocate(vecchia, run);
    struct vecchia_array array = old->array;
    array.rows += added;
    array.buffer = vecchia_grow(run, old->array.buffer, kept * row, added * row, in_place);
    if (!take_array(vecchia, run, array) || !factor_inducing(vecchia, run))
        return false;
    struct vecchia_array more = vecchia_array_new(run, added, columns);
    struct dev_buffer *table = vecchia_slice(run, vecchia->rows.table, kept * table_row, added * table_row);
    fill_rows(vecchia, run, table, more);
    dev_copy(run, array.buffer, kept * row, more.buffer, 0, added * row);
    vecchia_array_free(&more);
    dev_free(table);

    stored->blocks = vecchia_grow(run, old->blocks,
                                  older->pattern.count * vecchia_block_bytes(&older->pattern), 0, in_place);
    stored->log_determinant = old->log_determinant;
    memcpy(stored->gram, old->gram, columns * columns * sizeof(double));
    if (rank > 0 && !(stored->tree_lower = duplicate(older->tail ? old->tree_lower : old->lower,
                                                     rank * rank * sizeof(double))))
        return fail_memory(&run->error);
    return stored->has_basis = dev_ok(run);
}

/* U times an array. */
static struct vecchia_array whiten(const struct vecchia *vecchia, struct dev_run *run,
                                   struct vecchia_array array) {
    return vecchia_sparse_times(&vecchia->context, run, &vecchia->pattern, vecchia->stored.blocks, array);
}

/* R^-1 times an array, by the conditionals of a leading part of the pattern. */
static struct vecchia_array solve_residual(const struct vecchia *vecchia, struct dev_run *run,
                                           const struct vecchia_pattern *pattern,
                                           struct vecchia_array array) {
    const struct dev_buffer *blocks = vecchia->stored.blocks;
    struct vecchia_array whitened = vecchia_sparse_times(&vecchia->context, run, pattern, blocks, array);
    struct vecchia_array solved = vecchia_array_new(run, array.rows, array.columns);
    vecchia_sparse_add(&vecchia->context, run, pattern, blocks, true, whitened, solved);
    vecchia_array_free(&whitened);
    return solved;
}

static struct vecchia_pattern without_tail(const struct vecchia *vecchia) {
    struct vecchia_pattern pattern = vecchia->pattern;
    pattern.count -= vecchia->tail;
    return pattern;
}

/* Factors M, from the Gram matrix of U X, and returns log|M|. */
static double factor_precision(struct vecchia_stored *stored, struct dev_run *run) {
    size_t rank = stored->inducing.rank;
    for (size_t i = 0; i < rank; i++) {
        memcpy(stored->lower + i * rank, stored->gram + i * stored->array.columns, rank * sizeof(double));
        stored->lower[i * rank + i] += 1;
    }
    dev_import(run, &stored->precision.lower, stored->lower, false);
    dev_cholesky(run, &stored->precision);
    dev_export(run, stored->lower, &stored->precision.lower, false);
    double sum = 0;
    for (size_t i = 0; i < rank; i++)
        sum += 2 * log(stored->lower[i * rank + i]);
    return sum;
}

static bool account_solve(struct dev_run *run, size_t rank, size_t width) {
    return dev_account(run, dev_host_flops(run, 2.0 * (double)(rank * (rank + width))));
}

/* Sets B and Y' K^-1 Y, from the rows of that Gram matrix that belong to Y. */
static void eliminate_inducing(const struct vecchia_stored *stored, struct dev_run *run, double *rows,
                               double *gram) {
    size_t rank = stored->inducing.rank, columns = stored->array.columns, width = columns - rank;
    for (size_t a = 0; a < width && account_solve(run, rank, width); a++) {
        double *row = rows + a * columns;
        small_solve(stored->lower, rank, row);
        for (size_t b = 0; b <= a; b++)
            gram[a * width + b] = gram[b * width + a] =
                row[rank + b] - small_dot(row, rows + b * columns, rank);
        if (rank > 0)
            small_solve_transposed(stored->lower, rank,
                                   memcpy(stored->means + a * rank, row, rank * sizeof *row));
    }
}

/* Returns the blocks of some sets, and adds them to the log determinant and the Gram matrix. */
static struct dev_buffer *add_sets(struct vecchia *vecchia, struct dev_run *run,
                                   const struct vecchia_pattern *part) {
    struct vecchia_stored *stored = &vecchia->stored;
    size_t numbers = stored->array.columns * stored->array.columns;
    double log_determinant;
    struct dev_buffer *blocks =
        vecchia_sparse_factor(&vecchia->context, run, part, &vecchia->rows, 0, &log_determinant);
    stored->log_determinant += log_determinant;
    if (!dev_ok(run) || !isfinite(log_determinant))
        return blocks;
    double *gram = dev_host_room(run, numbers);
    struct vecchia_array whitened = vecchia_sparse_times(&vecchia->context, run, part, blocks, stored->array);
    bool ok = vecchia_array_gram(&vecchia->context, run, gram, whitened, whitened, true) && gram;
    for (size_t i = 0; ok && i < numbers; i++)
        stored->gram[i] += gram[i];
    vecchia_array_free(&whitened);
    free(gram);
    return blocks;
}

static bool is_definite(const struct vecchia_stored *stored, const struct dev_run *run) {
    return dev_ok(run) && isfinite(stored->log_determinant);
}

static bool add_tree_sets(struct vecchia *vecchia, struct dev_run *run) {
    struct vecchia_stored *stored = &vecchia->stored;
    if (!fill_array(vecchia, run))
        return false;
    size_t rank = stored->inducing.rank;
    struct vecchia_pattern part = without_tail(vecchia);
    stored->log_determinant = 0;
    memset(stored->gram, 0, stored->array.columns * stored->array.columns * sizeof(double));
    dev_free(stored->blocks);
    stored->blocks = add_sets(vecchia, run, &part);
    if (is_definite(stored, run) && vecchia->tail > 0 && rank > 0) {
        factor_precision(stored, run);
        free(stored->tree_lower);
        if (!(stored->tree_lower = duplicate(stored->lower, rank * rank * sizeof(double))))
            return fail_memory(&run->error);
    }
    return is_definite(stored, run);
}

static bool add_tail_sets(struct vecchia *vecchia, struct dev_run *run) {
    struct vecchia_stored *stored = &vecchia->stored;
    struct vecchia_pattern part = vecchia->pattern;
    size_t first = max_size(vecchia->summed_sets, without_tail(vecchia).count),
           block = vecchia_block_bytes(&part);
    size_t set = (VECCHIA_SET_HEAD + part.size) * sizeof(int32_t);
    if ((part.count -= first) == 0)
        return true;
    part.sets = vecchia_slice(run, part.sets, first * set, part.count * set);
    part.weights = NULL;
    struct dev_buffer *more = add_sets(vecchia, run, &part), *old = stored->blocks;
    stored->blocks = vecchia_grow(run, old, first * block, part.count * block, true);
    dev_copy(run, stored->blocks, first * block, more, 0, part.count * block);
    dev_free(old);
    dev_free(more);
    dev_free(part.sets);
    return is_definite(stored, run);
}

static bool factor(struct vecchia *vecchia, struct dev_run *run, bool new_rows, struct gp_factored *out) {
    (void)new_rows;
    struct vecchia_stored *stored = &vecchia->stored;
    if ((vecchia->summed_sets == 0 && !add_tree_sets(vecchia, run)) || !add_tail_sets(vecchia, run))
        return dev_ok(run);
    size_t rank = stored->inducing.rank, columns = stored->array.columns;
    double *rows = duplicate(stored->gram + rank * columns, (columns - rank) * columns * sizeof(double));
    if (!rows)
        return fail_memory(&run->error);
    out->log_determinant = stored->log_determinant + (rank > 0 ? factor_precision(stored, run) : 0);
    eliminate_inducing(stored, run, rows, out->gram);
    out->definite = isfinite(out->log_determinant);
    free(rows);
    return dev_ok(run);
}

/* The matrix T for which X T' is V L^-T times `scale`, with M = L L', and then Y - V B. */
static double *eliminating_matrix(const struct vecchia_stored *stored, struct dev_run *run, double scale) {
    size_t rank = stored->inducing.rank, columns = stored->array.columns;
    double *matrix = dev_host_doubles(run, columns * columns);
    double *inverse = rank > 0 ? vecchia_inverse_factor(run, &stored->precision) : NULL;
    for (size_t i = 0; matrix && (inverse || rank == 0) && i < columns; i++) {
        matrix[i * columns + i] = 1;
        for (size_t j = 0; j < rank; j++)
            matrix[i * columns + j] =
                i < rank ? scale * inverse[i * rank + j] : -stored->means[(i - rank) * rank + j];
    }
    free(inverse);
    return matrix;
}

/* At fixed M and B, the objective is -(weight log|R| + trace(X' R^-1 X S)) / 2. This is that S. */
static struct dev_matrix mixing_matrix(const struct vecchia_stored *stored, struct dev_run *run,
                                       const struct gp_derivatives *wanted) {
    size_t rank = stored->inducing.rank, columns = stored->array.columns, terms = rank + wanted->rank;
    double *eliminating = eliminating_matrix(stored, run, sqrt(wanted->weight));
    double *root = dev_host_doubles(run, terms * columns);
    for (size_t k = 0; root && eliminating && k < terms; k++) {
        if (k < rank)
            memcpy(root + k * columns, eliminating + k * columns, columns * sizeof *root);
        for (size_t w = rank; k >= rank && w < columns; w++) {
            double by = wanted->mix[(w - rank) * wanted->rank + k - rank]; /* mostly 0 with many outputs */
            for (size_t j = 0; by != 0 && j < columns; j++)
                root[k * columns + j] += by * eliminating[w * columns + j];
        }
    }
    struct dev_matrix half = dev_matrix_new(run, vecchia_tiling(run->device), DEV_FULL, columns, terms);
    struct dev_matrix whole = dev_matrix_new(run, half.tiling, DEV_FULL, columns, columns);
    dev_import(run, &half, root, true);
    dev_multiply(run, &whole, &half, &half);
    dev_matrix_free(&half);
    free(root);
    free(eliminating);
    return whole;
}

/* The basis enters through X, and through R = K - V V'. So the derivative by it is the leading columns of
 * -U'(U X S + H X) - H'U X. `mixed` is U X S, and is freed. */
static void differentiate_basis(const struct vecchia *vecchia, struct dev_run *run,
                                const struct dev_buffer *adjoints, struct vecchia_array *mixed,
                                double *sums) {
    const struct vecchia_context *context = &vecchia->context;
    const struct vecchia_stored *stored = &vecchia->stored;
    struct vecchia_array negated = vecchia_array_new(run, stored->array.rows, stored->array.columns);
    vecchia_sparse_add(context, run, &vecchia->pattern, adjoints, false, stored->array, *mixed);
    vecchia_sparse_add(context, run, &vecchia->pattern, stored->blocks, true, *mixed, negated);
    vecchia_array_free(mixed);
    struct vecchia_array whitened = whiten(vecchia, run, stored->array);
    vecchia_sparse_add(context, run, &vecchia->pattern, adjoints, true, whitened, negated);
    vecchia_array_free(&whitened);
    double *own = dev_host_doubles(run, context->covariance->slots);
    if (own && vecchia_inducing_differentiate(&stored->inducing, context, run, vecchia->rows.table,
                                              vecchia->stride, stored->array, negated, own)) {
        for (size_t slot = 0; slot < context->covariance->slots; slot++)
            sums[slot] -= own[slot];
    }
    free(own);
    vecchia_array_free(&negated);
}

static bool differentiate(const struct vecchia *vecchia, struct dev_run *run,
                          const struct gp_derivatives *wanted, double *sums) {
    const struct vecchia_context *context = &vecchia->context;
    const struct vecchia_stored *stored = &vecchia->stored;
    struct dev_matrix mixing = mixing_matrix(stored, run, wanted);
    struct vecchia_array mixed = whiten(vecchia, run, stored->array);
    vecchia_array_times(context, run, mixed, mixed, &mixing);
    struct dev_buffer *adjoints =
        vecchia_sparse_adjoints(context, run, &vecchia->pattern, &vecchia->rows, mixed, wanted->weight, sums);
    if (stored->inducing.rank > 0)
        differentiate_basis(vecchia, run, adjoints, &mixed, sums);
    dev_free(adjoints);
    vecchia_array_free(&mixed);
    dev_matrix_free(&mixing);
    return dev_ok(run);
}

/* K^-1 = R^-1 - R^-1 V M^-1 V' R^-1. */
static bool precision(const struct vecchia *vecchia, struct dev_run *run, double *diagonal, double *solved) {
    enum { BAND = 1024 };
    const struct vecchia_stored *stored = &vecchia->stored;
    size_t n = stored->array.rows, rank = stored->inducing.rank, columns = stored->array.columns;
    vecchia_sparse_diagonal(&vecchia->context, run, &vecchia->pattern, stored->blocks, n, diagonal);
    double *eliminating = eliminating_matrix(stored, run, 1), *band = dev_host_room(run, BAND * columns);
    struct dev_matrix matrix = vecchia_matrix(run, eliminating, columns, columns);
    struct vecchia_array terms = solve_residual(vecchia, run, &vecchia->pattern, stored->array);
    vecchia_array_times(&vecchia->context, run, terms, terms, &matrix);
    for (size_t i = 0; band && i < n; i++) {
        if (i % BAND == 0 && !vecchia_array_read(run, band, terms, i, min_size(BAND, n - i)))
            break;
        const double *row = band + i % BAND * columns;
        diagonal[i] -= small_dot(row, row, rank);
        memcpy(solved + i * (columns - rank), row + rank, (columns - rank) * sizeof *row);
    }
    vecchia_array_free(&terms);
    dev_matrix_free(&matrix);
    free(band);
    free(eliminating);
    return dev_ok(run);
}

const struct vecchia_passes vecchia_stored_passes = {
    .factor = factor, .differentiate = differentiate, .precision = precision};

bool vecchia_stored_solve(const struct vecchia *vecchia, struct dev_run *run, bool with_tail,
                          const double *columns, double *solved, double *means) {
    const struct vecchia_context *context = &vecchia->context;
    const struct vecchia_stored *stored = &vecchia->stored;
    size_t n = stored->array.rows, rank = stored->inducing.rank, width = vecchia->system->width;
    struct vecchia_pattern pattern = with_tail ? vecchia->pattern : without_tail(vecchia);
    const double *lower = with_tail || vecchia->tail == 0 ? stored->lower : stored->tree_lower;
    struct vecchia_array basis = vecchia_array_leading(stored->array, rank);
    struct vecchia_array given = vecchia_array_upload(context, run, columns, n, width);
    struct vecchia_array result = solve_residual(vecchia, run, &pattern, given);
    vecchia_array_gram(context, run, means, result, basis, false);
    for (size_t w = 0; w < width && dev_ok(run) && account_solve(run, rank, 0); w++) {
        small_solve(lower, rank, means + w * rank);
        small_solve_transposed(lower, rank, means + w * rank);
    }
    struct dev_matrix matrix = vecchia_matrix(run, means, width, rank);
    vecchia_array_times(context, run, result, basis, &matrix);
    bool ok = vecchia_array_read(run, solved, result, 0, n);
    for (size_t i = 0; ok && i < n * width; i++)
        solved[i] = columns[i] - solved[i];
    vecchia_array_free(&given);
    vecchia_array_free(&result);
    given = vecchia_array_upload(context, run, solved, n, width);
    result = solve_residual(vecchia, run, &pattern, given);
    vecchia_array_read(run, solved, result, 0, n);
    vecchia_array_free(&given);
    vecchia_array_free(&result);
    dev_matrix_free(&matrix);
    return dev_ok(run);
}
