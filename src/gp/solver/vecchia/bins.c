/* Where rows are dense and noisy, the exact mean averages thousands of them, and a few hundred neighbours
 * cannot match it. So for predictions, rows that the kernel can hardly tell apart are averaged first.
 *
 * Two bins a and b, with shares p and q of their joint precision, become one at c = p a + q b. That treats
 * e = p f(a) + q f(b) - f(c) as zero and drops the difference of the two, which has noise v(a) + v(b). They
 * are merged when the variance of e / (p q), the part of that difference which no slope explains, is a small
 * share of this noise. Replicates always pass, and rows without noise never do. */
#include "cl/workers.h"
#include "gp/solver/vecchia/state.h"

#include <stdlib.h>
#include <string.h>

static const double TOLERANCE = 4e-4;

enum { MAX_ROUNDS = 64, BATCH_NUMBERS = 1 << 19 };

/* Of a bin, about merging it with the next. */
enum state { UNTRIED, REFUSED, ABSORBED };

/* Rows as in the training table, in the order of the tree, but with all their noise. */
struct binning {
    const struct vecchia *vecchia;
    const double *table;
    size_t features, count;
    double *bins;
    unsigned char *states;

    size_t capacity, pending; /* pairs in a batch */
    size_t *firsts;
    double *triples, *variances;
    struct dev_buffer *device_triples, *device_variances;
};

static double *bin_at(const struct binning *binning, size_t index) {
    return binning->bins + index * binning->vecchia->stride;
}

static bool copy_rows(void *context, size_t first, size_t last) {
    const struct binning *binning = context;
    const struct vecchia *vecchia = binning->vecchia;
    for (size_t i = first; i < last; i++) {
        size_t row = (size_t)vecchia_tree_row(&vecchia->tree, i);
        memcpy(bin_at(binning, i), binning->table + row * vecchia->stride, vecchia->stride * sizeof(double));
        bin_at(binning, i)[binning->features] += vecchia->rows.nugget;
    }
    return true;
}

static double second_share(const struct binning *binning, const double *a, const double *b) {
    return a[binning->features] / (a[binning->features] + b[binning->features]);
}

static void propose(struct binning *binning, size_t index) {
    size_t features = binning->features, apart = VECCHIA_STRIP * (features + 1);
    const double *a = bin_at(binning, index), *b = bin_at(binning, index + 1);
    double q = second_share(binning, a, b);
    double *cell = binning->triples + vecchia_row_offset(binning->pending, 3 * (features + 1));
    for (size_t f = 0; f <= features; f++, cell += VECCHIA_STRIP) {
        cell[0] = f < features ? a[f] : 1 - q;
        cell[apart] = f < features ? b[f] : q;
        cell[2 * apart] = f < features ? a[f] + q * (b[f] - a[f]) : -1;
    }
    binning->firsts[binning->pending++] = index;
}

static void decide(struct binning *binning, size_t index, double variance) {
    double *a = bin_at(binning, index), *b = bin_at(binning, index + 1);
    double q = second_share(binning, a, b), noise = (1 - q) * a[binning->features];
    binning->states[index] = REFUSED;
    if (!(variance < TOLERANCE * q * (1 - q) * noise))
        return;
    for (size_t i = 0; i < binning->vecchia->stride; i++)
        a[i] += q * (b[i] - a[i]);
    a[binning->features] = noise;
    binning->states[index + 1] = ABSORBED;
}

static void decide_pending(struct binning *binning, struct dev_run *run) {
    const struct vecchia *vecchia = binning->vecchia;
    size_t pairs = binning->pending, numbers = round_up(pairs, VECCHIA_STRIP) * 3 * (binning->features + 1);
    binning->pending = 0;
    if (pairs == 0)
        return;
    dev_write(run, binning->device_triples, 0, binning->triples, numbers * sizeof(double));
    dev_launch(
        run, vecchia->context.programs[vecchia_krige_program(vecchia)], "contrast_variances",
        vecchia_groups(run->device, 1, divide_up(pairs, vecchia->context.team * vecchia->context.lanes)),
        DEV_BUFFER(vecchia->context.packed), DEV_INT(binning->features), DEV_BUFFER(binning->device_triples),
        DEV_INT(pairs), DEV_BUFFER(binning->device_variances));
    if (!dev_read(run, binning->variances, binning->device_variances, 0, pairs * sizeof(double)))
        return;
    for (size_t i = 0; i < pairs; i++)
        decide(binning, binning->firsts[i], binning->variances[i]);
    dev_account_seconds(run, 6e-9 * (double)(numbers + pairs * vecchia->stride));
}

/* Drops the absorbed bins. What has grown is worth trying again with both its neighbours. */
static bool close_gaps(void *context, size_t first, size_t last) {
    (void)first, (void)last;
    struct binning *binning = context;
    size_t kept = 0;
    for (size_t i = 0; i < binning->count; i++) {
        if (binning->states[i] == ABSORBED) {
            binning->states[kept - 1] = binning->states[kept - min_size(kept, 2)] = UNTRIED;
            continue;
        }
        if (kept < i)
            memcpy(bin_at(binning, kept), bin_at(binning, i), binning->vecchia->stride * sizeof(double));
        binning->states[kept++] = binning->states[i];
    }
    binning->count = kept;
    return true;
}

/* Tries disjoint pairs of adjacent bins, and returns whether there were any. */
static bool merge_round(struct binning *binning, struct dev_run *run) {
    bool tried = false;
    for (size_t i = 0; i + 1 < binning->count && dev_ok(run); i++) {
        if (binning->states[i] != UNTRIED)
            continue;
        tried = true;
        propose(binning, i++);
        if (binning->pending == binning->capacity)
            decide_pending(binning, run);
    }
    decide_pending(binning, run);
    return tried && dev_spread(run, 1, 5e-9 * (double)binning->count, close_gaps, binning);
}

static bool merge_bins(struct binning *binning, struct dev_run *run) {
    const struct vecchia *vecchia = binning->vecchia;
    size_t columns = 3 * (binning->features + 1);
    binning->capacity = round_up(min_size(BATCH_NUMBERS / columns, binning->count), VECCHIA_STRIP);
    binning->bins = new_doubles(binning->count * vecchia->stride);
    binning->states = calloc(binning->count, 1);
    binning->firsts = calloc(binning->capacity, sizeof *binning->firsts);
    binning->triples = new_doubles(binning->capacity * columns);
    binning->variances = new_doubles(binning->capacity);
    if (!binning->bins || !binning->states || !binning->firsts || !binning->triples || !binning->variances)
        return fail_memory(&run->error);
    binning->device_triples = dev_alloc(run, binning->capacity * columns * sizeof(double));
    binning->device_variances = dev_alloc(run, binning->capacity * sizeof(double));
    bool going = dev_spread(run, binning->count, 5e-9 * (double)vecchia->stride, copy_rows, binning);
    for (int round = 0; going && round < MAX_ROUNDS; round++)
        going = merge_round(binning, run) && binning->count > 2 * vecchia->system->prediction_neighbors;
    return dev_ok(run);
}

double *vecchia_average_rows(const struct vecchia *vecchia, struct dev_run *run, const double *table,
                             size_t *count) {
    const struct gp_system *system = vecchia->system;
    size_t n = vecchia->tree.count;
    struct binning binning = {
        .vecchia = vecchia, .table = table, .features = system->covariance->features, .count = n};
    bool noisy = system->noise || vecchia->rows.nugget > 0;
    if (!noisy || n <= system->prediction_neighbors || !dev_ok(run) || !merge_bins(&binning, run) ||
        binning.count == n) {
        free(binning.bins);
        binning.bins = NULL;
    }
    *count = binning.count;
    free(binning.states);
    free(binning.firsts);
    free(binning.triples);
    free(binning.variances);
    dev_free(binning.device_triples);
    dev_free(binning.device_variances);
    return binning.bins;
}
