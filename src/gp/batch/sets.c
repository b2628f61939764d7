#include "gp/batch/sets.h"

#include "base/util.h"
#include "cl/workers.h"
#include "gp/small.h"

#include <stdlib.h>
#include <string.h>

static const double SECONDS_PER_CELL = 1e-8;

/* A row is its features, its own noise, the mean's terms, then y. */
static size_t row_width(const struct batch_sets *sets, const struct batch_set *set) {
    return sets->covariance.features + set->trend.terms + 2;
}

size_t batch_rows_room(const struct batch_sets *sets, const struct batch_set *set, size_t m) {
    return round_up(m, BATCH_TILE) * row_width(sets, set);
}

static struct gp_covariance covariance_of(const struct batch_sets *sets, const struct batch_set *set) {
    struct gp_covariance covariance = sets->covariance;
    covariance.ranges = set->ranges;
    return covariance;
}

/* `columns` has the mean's terms and y for each row; `noise` may be NULL. */
static void lay_out(const struct batch_sets *sets, const struct batch_set *set, const double *x, size_t m,
                    const double *noise, const double *columns, double *to) {
    struct gp_covariance covariance = covariance_of(sets, set);
    size_t width = row_width(sets, set), q = set->trend.terms;
    memset(to + m / BATCH_TILE * BATCH_TILE * width, 0, m % BATCH_TILE ? BATCH_TILE * width * sizeof *to : 0);
    for (size_t i = 0; i < m; i++) {
        double *row = to + batch_row_offset(i, width), *extras = row + BATCH_TILE * covariance.features;
        gp_covariance_features(&covariance, x + i * covariance.d, row, BATCH_TILE);
        extras[0] = noise ? noise[i] : 0;
        for (size_t t = 0; t <= q; t++)
            extras[BATCH_TILE * (1 + t)] = columns[i * (q + 1) + t];
    }
}

/* The device subtracts a point's y from its mean, which puts back the trend that was taken out. */
bool batch_lay_out_points(const struct batch_sets *sets, const struct batch_set *set, const double *x,
                          size_t m, double *to) {
    size_t q = set->trend.terms;
    double *columns = new_doubles(m * (q + 1));
    if (!columns)
        return false;
    for (size_t i = 0; i < m; i++) {
        double *row = columns + i * (q + 1);
        gp_trend_basis(&set->trend, x + i * sets->covariance.d, row);
        row[q] = q ? -small_dot(row, set->ordinary, q) : -sets->shape->known_mean;
    }
    lay_out(sets, set, x, m, NULL, columns, to);
    free(columns);
    return true;
}

void batch_priors(const struct batch_sets *sets, const struct batch_set *set, const double *values,
                  const double *x, size_t m, double *priors) {
    struct gp_covariance covariance = covariance_of(sets, set);
    gp_covariance_priors(&covariance, values, x, m, priors);
}

struct opening {
    struct batch_sets *sets;
    double *rows;
};

static bool open_set(const struct opening *opening, struct batch_set *set) {
    const struct gp_data *data = set->data;
    const struct gp_spec *shape = opening->sets->shape;
    struct error err = {0};
    if (!gp_trend_open(&set->trend, shape, data, &err))
        return false;
    size_t q = set->trend.terms;
    double *columns = new_doubles(data->n * (q + 1));
    set->ordinary = new_doubles(q + 2 * data->d);
    bool ok = columns && set->ordinary;
    if (ok) {
        set->ranges = set->ordinary + q;
        gp_data_ranges(data, set->ranges);
        set->determined = gp_trend_columns(&set->trend, data, columns, set->ordinary, NULL, &err);
        ok = set->determined || err.kind == ERROR_UNCOMPUTABLE;
        lay_out(opening->sets, set, data->x, data->n, data->noise, columns, opening->rows + set->offset);
    }
    free(columns);
    return ok;
}

static bool open_sets(void *context, size_t first, size_t last) {
    const struct opening *opening = context;
    for (size_t s = first; s < last; s++) {
        if (!open_set(opening, &opening->sets->each[s]))
            return false;
    }
    return true;
}

bool batch_sets_open(struct batch_sets *sets, struct dev_run *run, const struct gp_spec *shape,
                     const struct gp_data *data, size_t count) {
    *sets = (struct batch_sets){.shape = shape, .each = calloc(count, sizeof *sets->each)};
    if (!sets->each)
        return fail_memory(&run->error);
    sets->count = count;
    gp_covariance_lay_out(&sets->covariance, &shape->kernel, data->d);
    size_t room = 0, widest = sets->covariance.features + gp_mean_terms(shape->mean, data->d) + 2;
    for (size_t s = 0; s < count; s++) {
        sets->each[s] = (struct batch_set){.data = &data[s], .offset = room};
        room += round_up(data[s].n, BATCH_TILE) * widest;
    }
    struct opening opening = {sets, dev_host_room(run, room)};
    if (dev_spread(run, count, SECONDS_PER_CELL * (double)room / (double)count, open_sets, &opening))
        sets->rows = dev_upload(run, opening.rows, room * sizeof(double));
    free(opening.rows);
    return dev_ok(run);
}

void batch_sets_close(struct batch_sets *sets) {
    for (size_t s = 0; s < sets->count; s++) {
        gp_trend_close(&sets->each[s].trend);
        free(sets->each[s].ordinary);
    }
    free(sets->each);
    dev_free(sets->rows);
}
