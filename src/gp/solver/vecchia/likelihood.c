/* Passes over all the conditionals: the host's side of kernels/gp/solver/vecchia/likelihood.cl. */
#include "cl/workers.h"
#include "gp/solver/vecchia/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct pass {
    const struct vecchia *vecchia;
    struct dev_buffer *mix;
    size_t sides, depth, slots;
    double determinant_weight;

    size_t room, groups;
    size_t step; /* sets in a launch */
    double set_flops;
    struct dev_buffer *spaces, *totals;
};

static size_t depth_for(const struct vecchia *vecchia, size_t sides) {
    return round_up(2 * sides + vecchia->plan.targets, 4);
}

static void begin_pass(struct pass *pass, struct dev_run *run, size_t totals) {
    const struct vecchia *vecchia = pass->vecchia;
    size_t size = vecchia->plan.size, height = max_size(pass->depth, pass->sides);
    pass->room = vecchia_set_room(vecchia, size, height) + 2 * round_up(size, VECCHIA_STRIP) * pass->depth +
                 vecchia->team * vecchia->lanes * (pass->slots + 1);
    pass->groups = vecchia_groups(run->device, pass->room + totals, vecchia->plan.count);
    pass->set_flops =
        (pass->slots ? 2 : 1) * vecchia_set_flops(run->device, vecchia->system->covariance->features, size,
                                                  height + totals / size / size);
    pass->step = round_up((size_t)(dev_step_flops(run->device) / pass->set_flops) + 1, pass->groups);
    pass->spaces = dev_alloc(run, pass->groups * pass->room * sizeof(double));
}

static void launch(const struct pass *pass, struct dev_run *run, size_t first, size_t count) {
    const struct vecchia *vecchia = pass->vecchia;
    dev_launch(run, vecchia->program, "conditionals", pass->groups,
               VECCHIA_SYSTEM(vecchia, &vecchia->training), DEV_BUFFER(vecchia->sets),
               DEV_BUFFER(vecchia->weights), DEV_INT(first), DEV_INT(first + count),
               DEV_INT(vecchia->plan.size), DEV_BUFFER(pass->mix), DEV_INT(pass->sides), DEV_INT(pass->depth),
               DEV_INT(pass->slots), DEV_DOUBLE(pass->determinant_weight), DEV_BUFFER(pass->spaces),
               DEV_LONG(pass->room), DEV_BUFFER(pass->totals));
    dev_account(run, (double)count * pass->set_flops);
}

static void end_pass(struct pass *pass) {
    dev_free(pass->mix);
    dev_free(pass->spaces);
    dev_free(pass->totals);
}

/* The `count` sums of a pass, on the heap. */
static double *sum_pass(struct pass *pass, struct dev_run *run, size_t count) {
    begin_pass(pass, run, count);
    size_t sets = pass->vecchia->plan.count, bytes = pass->groups * count * sizeof(double);
    pass->totals = dev_alloc(run, bytes);
    dev_fill(run, pass->totals, 0, 0, bytes);
    for (size_t first = 0; dev_ok(run) && first < sets; first += pass->step)
        launch(pass, run, first, min_size(pass->step, sets - first));
    double *sums = new_doubles(pass->groups * count);
    bool ok =
        dev_ok(run) && (sums || fail_memory(&run->error)) && dev_read(run, sums, pass->totals, 0, bytes);
    end_pass(pass);
    if (!ok) {
        free(sums);
        return NULL;
    }
    for (size_t group = 1; group < pass->groups; group++) {
        for (size_t i = 0; i < count; i++)
            sums[i] += sums[group * count + i];
    }
    return sums;
}

bool vecchia_sum_values(struct vecchia *vecchia, struct dev_run *run, struct gp_factored *out) {
    size_t width = vecchia->system->width;
    double *sums = sum_pass(&(struct pass){.vecchia = vecchia, .sides = width}, run, 1 + width * width);
    if (!sums)
        return false;
    out->log_determinant = sums[0];
    out->definite = isfinite(sums[0]);
    for (size_t a = 0; a < width; a++) {
        for (size_t b = 0; b <= a; b++)
            out->gram[a * width + b] = out->gram[b * width + a] = sums[1 + a * width + b];
    }
    free(sums);
    return true;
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
    size_t n = vecchia->system->data->n, count = vecchia->plan.count;
    size_t numbers = vecchia->plan.size * (width + 1), ints = VECCHIA_SET_HEAD + vecchia->plan.size;
    begin_pass(pass, run, 0);
    size_t step = min_size(min_size(pass->step, count), divide_up(1 << 20, numbers));
    pass->totals = dev_alloc(run, step * numbers * sizeof(double));
    double *shares = new_doubles(step * numbers);
    int32_t *sets = calloc(step * ints, sizeof *sets);
    bool ok = dev_ok(run) && ((shares && sets) || fail_memory(&run->error));
    memset(first_sums, 0, n * sizeof *first_sums);
    if (width > 0)
        memset(other_sums, 0, n * width * sizeof *other_sums);
    for (size_t first = 0; ok && first < count; first += step) {
        size_t taken = min_size(step, count - first);
        launch(pass, run, first, taken);
        ok = dev_read(run, shares, pass->totals, 0, taken * numbers * sizeof *shares) &&
             dev_read(run, sets, vecchia->sets, first * ints * sizeof *sets, taken * ints * sizeof *sets) &&
             dev_account_seconds(run, 5e-9 * (double)(taken * numbers));
        for (size_t i = 0; ok && i < taken; i++)
            add_shares(sets + i * ints, shares + i * numbers, width, first_sums, other_sums);
    }
    end_pass(pass);
    free(shares);
    free(sets);
    return ok;
}

static struct pass derivative_pass(const struct vecchia *vecchia, struct dev_run *run,
                                   const struct gp_derivatives *wanted, size_t slots) {
    return (struct pass){
        .vecchia = vecchia,
        .mix = dev_upload(run, wanted->mix, vecchia->system->width * wanted->rank * sizeof(double)),
        .sides = wanted->rank,
        .depth = depth_for(vecchia, wanted->rank),
        .slots = slots,
        .determinant_weight = wanted->weight};
}

bool vecchia_differentiate(struct gp_solver *solver, struct dev_run *run,
                           const struct gp_derivatives *wanted) {
    const struct vecchia *vecchia = (struct vecchia *)solver;
    const struct gp_covariance *covariance = vecchia->system->covariance;
    struct pass pass = derivative_pass(vecchia, run, wanted, covariance->slots);
    double *sums = sum_pass(&pass, run, covariance->slots + 1);
    if (!sums)
        return false;
    gp_covariance_fold_slots(covariance, sums, wanted->gradient);
    gp_covariance_fold_angles(covariance, vecchia->values, sums, wanted->gradient);
    wanted->gradient[covariance->values] = sums[covariance->slots];
    free(sums);
    if (!wanted->by_noise)
        return true;
    pass = derivative_pass(vecchia, run, wanted, 0);
    return row_pass(&pass, run, 0, wanted->by_noise, NULL);
}

/* The approximation's K^-1 is the sum of u u' over the targets. */
bool vecchia_precision(struct gp_solver *solver, struct dev_run *run, double *diagonal, double *solved) {
    const struct vecchia *vecchia = (struct vecchia *)solver;
    size_t width = vecchia->system->width;
    struct pass pass = {.vecchia = vecchia, .sides = width, .depth = depth_for(vecchia, width)};
    return row_pass(&pass, run, width, diagonal, solved);
}
