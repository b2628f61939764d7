#include "gp/solver/state_space/table.h"

#include "base/util.h"
#include "cl/workers.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double SECONDS_PER_ROW = 4e-8;
/* How far from a grid its times may lie, in steps. */
static const double GRID_TOLERANCE = 1e-9;

static bool open_set(const struct ss_sets *sets, size_t index) {
    struct ss_set *set = &sets->each[index];
    const struct gp_data *data = set->data;
    struct error err = {0};
    if (!gp_trend_open(&set->trend, sets->spec, data, &err) ||
        !ss_order_by_time(data->x, data->n, data->d, (size_t)sets->form.shape.time, &set->order))
        return false;
    size_t q = set->trend.terms;
    if (!(set->ordinary = new_doubles(q * data->p + data->n * (q + data->p) + 2 * data->d)))
        return false;
    set->columns = set->ordinary + q * data->p;
    set->determined = gp_trend_columns(&set->trend, data, set->columns, set->ordinary, NULL, &err);
    struct gp_covariance covariance;
    double *ranges = set->columns + data->n * (q + data->p);
    gp_covariance_lay_out(&covariance, &sets->spec->kernel, data->d);
    gp_data_ranges(data, ranges);
    covariance.ranges = ranges;
    ss_form_origins(&sets->form, &covariance, data->x,
                    sets->origins + 2 * index * (size_t)sets->form.shape.terms);
    return set->determined || err.kind == ERROR_UNCOMPUTABLE;
}

static bool open_sets(void *context, size_t first, size_t last) {
    bool ok = true;
    for (size_t index = first; ok && index < last; index++)
        ok = open_set(context, index);
    return ok;
}

bool ss_sets_open(struct ss_sets *sets, struct dev_run *run, const struct gp_spec *spec,
                  const struct gp_data *data, size_t count) {
    *sets = (struct ss_sets){.spec = spec, .each = calloc(count, sizeof *sets->each)};
    ss_form_of(&sets->form, &spec->kernel, data->d);
    sets->origins = dev_host_doubles(run, 2 * count * (size_t)sets->form.shape.terms);
    if (!sets->each || !sets->origins)
        return dev_ok(run) && fail_memory(&run->error);
    sets->count = count;
    for (size_t i = 0; i < count; i++)
        sets->each[i].data = data + i;
    if (!dev_spread(run, count, (double)(data->n + 20) * SECONDS_PER_ROW, open_sets, sets))
        return false;
    for (size_t i = 0; i < count; i++)
        sets->width = max_size(sets->width, sets->each[i].trend.terms + data->p);
    return true;
}

void ss_sets_close(struct ss_sets *sets) {
    for (size_t i = 0; i < sets->count; i++) {
        gp_trend_close(&sets->each[i].trend);
        free(sets->each[i].order);
        free(sets->each[i].ordinary);
    }
    free(sets->each);
    free(sets->origins);
}

/* Sets the rest of a span from its times, which are `stride` apart. */
static void measure(struct ss_span *span, const double *times, size_t stride, bool drifts) {
    double first = times[0], length = times[(span->count - 1) * stride] - first, least = INFINITY;
    for (size_t i = 1; i < span->count; i++) {
        double gap = times[i * stride] - times[(i - 1) * stride];
        least = gap > 0 ? fmin(least, gap) : least;
    }
    /* With an estimated constant any origin will do, and an earlier one gives the first row some variance. */
    span->start = first - (drifts ? (length > 0 ? least : 1) : 0);
    span->step = length > 0 ? length / round(length / least) : 0;
    double rounding = 4 * DBL_EPSILON * (fabs(first) + length);
    for (size_t i = 1; i < span->count && span->step > 0; i++) {
        double steps = (times[i * stride] - first) / span->step;
        if (fabs(steps - round(steps)) > GRID_TOLERANCE)
            span->step = 0;
    }
    span->slack = fmin(rounding, GRID_TOLERANCE * span->step);
}

struct layout {
    struct ss_table *table;
    const struct ss_sets *sets;
    const struct gp_points *points;
    double *x, *noise, *columns;
};

static void place_row(const struct layout *layout, const struct ss_set *set, size_t row, size_t at) {
    size_t d = set->data->d, p = set->data->p, q = set->trend.terms, width = layout->sets->width;
    memcpy(layout->x + at * d, set->data->x + row * d, d * sizeof(double));
    memcpy(layout->columns + at * width, set->columns + row * (q + p), q * sizeof(double));
    memcpy(layout->columns + (at + 1) * width - p, set->columns + row * (q + p) + q, p * sizeof(double));
    if (set->data->noise)
        layout->noise[at] = set->data->noise[row];
    layout->table->sources[at] = (uint32_t)row;
}

static bool lay_out_set(const struct layout *layout, size_t index) {
    const struct ss_set *set = &layout->sets->each[index];
    struct ss_span *span = &layout->table->spans[index];
    const struct gp_points *points = layout->points ? layout->points + index : &(struct gp_points){0};
    size_t d = set->data->d, n = set->data->n, time = (size_t)layout->sets->form.shape.time;
    uint32_t *order;
    if (!ss_order_by_time(points->x, points->m, d, time, &order))
        return false;
    for (size_t rows = 0, met = 0, at = span->first; at < span->first + span->count; at++) {
        size_t row = set->order && rows < n ? set->order[rows] : rows,
               point = order && met < points->m ? order[met] : met;
        if (met == points->m || (rows < n && set->data->x[row * d + time] <= points->x[point * d + time])) {
            place_row(layout, set, row, at);
            rows++;
            continue;
        }
        span->skip = met++ ? span->skip : rows;
        memcpy(layout->x + at * d, points->x + point * d, d * sizeof(double));
        layout->noise[at] = INFINITY;
        layout->table->sources[at] = (uint32_t)(n + point);
    }
    free(order);
    measure(span, layout->x + span->first * d + time, d, layout->sets->form.drifts);
    return true;
}

static bool lay_out_sets(void *context, size_t first, size_t last) {
    const struct layout *layout = context;
    bool ok = true;
    for (size_t index = first; ok && index < last; index++)
        ok = layout->table->spans[index].count == 0 || lay_out_set(layout, index);
    return ok;
}

bool ss_table_open(struct ss_table *table, struct dev_run *run, const struct ss_sets *sets,
                   const struct gp_problems *problems, const struct gp_points *points) {
    *table = (struct ss_table){.spans = calloc(sets->count, sizeof *table->spans)};
    if (!table->spans)
        return fail_memory(&run->error);
    for (size_t i = 0; i < (points ? problems->count : sets->count); i++) {
        size_t set = points ? problems->sets[i] : i, m = points ? points[set].m : 0;
        table->spans[set].count = points && m == 0 ? 0 : sets->each[set].data->n + m;
    }
    size_t n = 0, d = sets->each->data->d;
    bool noisy = points != NULL;
    for (size_t i = 0; i < sets->count; i++) {
        table->spans[i].first = n;
        n += table->spans[i].count;
        noisy |= sets->each[i].data->noise != NULL;
    }
    table->memory = dev_host_doubles(run, n * (d + sets->width + noisy) + 1);
    table->sources = malloc((n + 1) * sizeof *table->sources);
    if (!table->memory || !table->sources)
        return dev_ok(run) && fail_memory(&run->error);
    double *columns = table->memory + n * d, *noise = columns + n * sets->width;
    struct layout layout = {table, sets, points, table->memory, noise, columns};
    table->rows = (struct ss_rows){.n = n,
                                   .d = d,
                                   .width = sets->width,
                                   .x = layout.x,
                                   .noise = noisy ? noise : NULL,
                                   .columns = columns};
    return dev_spread(run, sets->count, (double)(n + 1) / (double)sets->count * SECONDS_PER_ROW, lay_out_sets,
                      &layout);
}

void ss_table_close(struct ss_table *table) {
    ss_rows_forget(&table->rows, true);
    free(table->spans);
    free(table->sources);
    free(table->memory);
}
