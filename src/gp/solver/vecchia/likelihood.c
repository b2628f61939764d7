/* Passes over all the conditionals that store none of them, for a few columns of Y and no inducing points:
 * the host's side of kernels/gp/solver/vecchia/likelihood.cl. */
#include "cl/workers.h"
#include "gp/solver/vecchia/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct pass {
    const struct vecchia *vecchia;
    struct dev_buffer *mix;
    size_t first_set; /* of a pass that sums */
    size_t sides, depth, slots;
    double determinant_weight;

    size_t room, groups;
    size_t step; /* sets in a launch */
    double set_flops;
    struct dev_buffer *spaces, *totals;
    double *sums_of_values; /* what a pass over Y adds log|K| and the Gram matrix to, or NULL */
    struct dev_buffer *values;
};

static size_t depth_for(const struct vecchia *vecchia, size_t sides) {
    return round_up(2 * sides + vecchia->pattern.targets, 4);
}

static size_t value_count(const struct pass *pass) {
    return pass->sums_of_values ? 1 + pass->sides * pass->sides : 0;
}

static void begin_pass(struct pass *pass, struct dev_run *run) {
    const struct vecchia *vecchia = pass->vecchia;
    size_t totals = value_count(pass) + pass->slots;
    size_t size = vecchia->pattern.size, height = max_size(pass->depth, pass->sides);
    pass->room = vecchia_set_room(&vecchia->context, size, height, 0) +
                 vecchia_derivative_room(&vecchia->context, size, pass->depth, pass->slots);
    pass->groups = vecchia_groups(run->device, pass->room + totals, vecchia->pattern.count - pass->first_set);
    pass->set_flops =
        (pass->slots ? 2 : 1) * vecchia_set_flops(run->device, vecchia->system->covariance->features, size,
                                                  height + totals / size / size);
    pass->step = vecchia_step(run->device, pass->set_flops, pass->groups);
    pass->spaces = dev_alloc(run, pass->groups * pass->room * sizeof(double));
    pass->values = pass->sums_of_values ? vecchia_zeros(run, pass->groups * value_count(pass)) : NULL;
}

static void launch(const struct pass *pass, struct dev_run *run, size_t first, size_t count) {
    const struct vecchia *vecchia = pass->vecchia;
    dev_launch(run, vecchia->context.programs[VECCHIA_PLAIN], "conditionals", pass->groups,
               VECCHIA_SYSTEM(&vecchia->context, &vecchia->rows), DEV_BUFFER(vecchia->pattern.sets),
               DEV_BUFFER(vecchia->pattern.weights), DEV_INT(first), DEV_INT(first + count),
               DEV_INT(vecchia->pattern.size), DEV_BUFFER(pass->mix), DEV_INT(pass->sides),
               DEV_INT(pass->depth), DEV_INT(pass->slots), DEV_DOUBLE(pass->determinant_weight),
               DEV_BUFFER(pass->spaces), DEV_LONG(pass->room), DEV_BUFFER(pass->values),
               DEV_BUFFER(pass->totals));
    dev_account(run, (double)count * pass->set_flops);
}

static bool end_pass(struct pass *pass, struct dev_run *run) {
    if (pass->sums_of_values)
        vecchia_add_totals(run, pass->values, pass->groups, value_count(pass), pass->sums_of_values);
    dev_free(pass->values);
    dev_free(pass->mix);
    dev_free(pass->spaces);
    dev_free(pass->totals);
    return dev_ok(run);
}

/* Adds the derivatives, if the pass has `slots`, to `sums`. */
static bool sum_pass(struct pass *pass, struct dev_run *run, double *sums) {
    begin_pass(pass, run);
    size_t sets = pass->vecchia->pattern.count;
    pass->totals = sums ? vecchia_zeros(run, pass->groups * (pass->slots + 1)) : NULL;
    for (size_t first = pass->first_set; dev_ok(run) && first < sets; first += pass->step)
        launch(pass, run, first, min_size(pass->step, sets - first));
    if (sums)
        vecchia_add_totals(run, pass->totals, pass->groups, pass->slots + 1, sums);
    return end_pass(pass, run);
}

/* Each of a set's rows has a number for `first` and then `width` for `rest`. */
static void add_shares(const int32_t *set, const double *shares, size_t width, double *first, double *rest) {
    for (int32_t k = 0; k < set[VECCHIA_SET_ROWS]; k++, shares += width + 1) {
        size_t row = (size_t)set[VECCHIA_SET_HEAD + k];
        first[row] += shares[0];
        for (size_t w = 0; w < width; w++)
            rest[row * width + w] += shares[1 + w];
    }
}

/* A pass with results for each row of each set. Sets overlap, so the host adds them up. */
static bool row_pass(struct pass *pass, struct dev_run *run, size_t width, double *first_sums,
                     double *other_sums) {
    const struct vecchia *vecchia = pass->vecchia;
    size_t n = vecchia->system->data->n, count = vecchia->pattern.count;
    size_t numbers = vecchia->pattern.size * (width + 1), ints = VECCHIA_SET_HEAD + vecchia->pattern.size;
    begin_pass(pass, run);
    size_t step = min_size(min_size(pass->step, count), divide_up(1 << 20, numbers));
    pass->totals = dev_alloc(run, step * numbers * sizeof(double));
    double *shares = new_doubles(step * numbers);
    int32_t *sets = calloc(step * ints, sizeof *sets);
    bool ok = dev_ok(run) && ((shares && sets) || fail_memory(&run->error));
    memset(first_sums, 0, n * sizeof *first_sums);
    memset(other_sums, 0, n * width * sizeof *other_sums);
    for (size_t first = 0; ok && first < count; first += step) {
        size_t taken = min_size(step, count - first);
        launch(pass, run, first, taken);
        ok = dev_read(run, shares, pass->totals, 0, taken * numbers * sizeof *shares) &&
             dev_read(run, sets, vecchia->pattern.sets, first * ints * sizeof *sets,
                      taken * ints * sizeof *sets) &&
             dev_account_seconds(run, 5e-9 * (double)(taken * numbers));
        for (size_t i = 0; ok && i < taken; i++)
            add_shares(sets + i * ints, shares + i * numbers, width, first_sums, other_sums);
    }
    free(shares);
    free(sets);
    return end_pass(pass, run);
}

static bool differentiate(const struct vecchia *vecchia, struct dev_run *run,
                          const struct gp_derivatives *wanted, double *sums) {
    struct pass pass = {
        .vecchia = vecchia,
        .mix = dev_upload(run, wanted->mix, vecchia->system->width * wanted->rank * sizeof(double)),
        .sides = wanted->rank,
        .depth = depth_for(vecchia, wanted->rank),
        .slots = vecchia->system->covariance->slots,
        .determinant_weight = wanted->weight};
    return sum_pass(&pass, run, sums);
}

/* The approximation's K^-1 is the sum of u u' over the targets. */
static struct pass precision_pass(const struct vecchia *vecchia) {
    size_t width = vecchia->system->width;
    return (struct pass){.vecchia = vecchia, .sides = width, .depth = depth_for(vecchia, width)};
}

static bool precision(const struct vecchia *vecchia, struct dev_run *run, double *diagonal, double *solved) {
    size_t n = vecchia->system->data->n, width = vecchia->system->width;
    struct pass pass = precision_pass(vecchia);
    if (!vecchia->precision)
        return row_pass(&pass, run, width, diagonal, solved);
    memcpy(diagonal, vecchia->precision, n * sizeof *diagonal);
    memcpy(solved, vecchia->precision + n, n * width * sizeof *solved);
    return true;
}

/* Rows change in the sweeps of a likelihood that is not Gaussian, and each sweep wants the precision next. So
 * with `new_rows` one pass finds both. */
static bool factor(struct vecchia *vecchia, struct dev_run *run, bool new_rows, struct gp_factored *out) {
    size_t n = vecchia->system->data->n, width = vecchia->system->width;
    free(vecchia->precision);
    vecchia->precision = new_rows ? dev_host_room(run, n * (1 + width)) : NULL;
    struct pass pass =
        vecchia->precision
            ? precision_pass(vecchia)
            : (struct pass){.vecchia = vecchia, .first_set = vecchia->summed_sets, .sides = width};
    const double *sums = pass.sums_of_values = vecchia->totals;
    if (vecchia->precision)
        row_pass(&pass, run, width, vecchia->precision, vecchia->precision + n);
    else
        sum_pass(&pass, run, NULL);
    out->log_determinant = sums[0];
    out->definite = isfinite(sums[0]);
    for (size_t a = 0; a < width; a++) {
        for (size_t b = 0; b <= a; b++)
            out->gram[a * width + b] = out->gram[b * width + a] = sums[1 + a * width + b];
    }
    return dev_ok(run);
}

const struct vecchia_passes vecchia_plain_passes = {
    .factor = factor, .differentiate = differentiate, .precision = precision};
