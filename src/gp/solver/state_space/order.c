/* The system's rows in order of time. An append sorts only those from its earliest new row on. */
#include "base/util.h"
#include "gp/solver/state_space/state.h"

#include <stdlib.h>
#include <string.h>

static double time_in(const struct ss_solver *solver, size_t row) {
    const struct gp_data *data = solver->system->data;
    return data->x[row * data->d + (size_t)solver->form.shape.time];
}

/* How many of the older solver's rows come before all the new ones. */
static size_t rows_in_place(const struct ss_solver *solver, const struct ss_solver *older) {
    double earliest = INFINITY;
    for (size_t row = older->rows.n; row < solver->rows.n; row++)
        earliest = fmin(earliest, time_in(solver, row));
    size_t low = 0, high = older->rows.n;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ss_time_at(older, middle) <= earliest)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t row_before_sorting(const struct ss_solver *older, size_t place) {
    return older && place < older->rows.n ? ss_row_at(older, place) : place;
}

/* Leaves `order` NULL if the rows came in order. */
static bool find_order(struct ss_solver *solver, const struct ss_solver *older, size_t kept) {
    const struct gp_data *data = solver->system->data;
    size_t count = data->n - kept, time = (size_t)solver->form.shape.time;
    size_t shared = older && older->order ? kept : 0;
    uint32_t *rest = NULL;
    bool ok;
    if (older && older->order) {
        double *times = new_doubles(count + 1);
        for (size_t i = 0; times && i < count; i++)
            times[i] = time_in(solver, row_before_sorting(older, kept + i));
        ok = times && ss_order_by_time(times, count, 1, 0, &rest);
        free(times);
    } else {
        ok = ss_order_by_time(data->x + kept * data->d, count, data->d, time, &rest);
        if (!rest)
            return ok;
    }
    ok = ok && (solver->order = gp_growing_extend(
                    &solver->owners[SS_ORDER], shared ? older->owners[SS_ORDER] : NULL,
                    shared ? older->order : NULL, shared * sizeof *rest, (data->n - shared) * sizeof *rest));
    for (size_t i = shared; ok && i < data->n; i++)
        solver->order[i] = (uint32_t)row_before_sorting(older, rest && i >= kept ? kept + rest[i - kept] : i);
    free(rest);
    return ok;
}

/* Points `*to`, whose first `kept` rows are right already, at all of `from` in order. */
static bool put_in_order(struct ss_solver *solver, const struct ss_solver *older, enum ss_array array,
                         const double **to, const double *from, size_t width, size_t kept) {
    if (!solver->order || !from) {
        *to = from;
        return true;
    }
    size_t n = solver->rows.n, row = width * sizeof(double);
    struct gp_growing *replaced = solver->owners[array];
    double *sorted = gp_growing_extend(&solver->owners[array], older ? older->owners[array] : NULL, *to,
                                       kept * row, (n - kept) * row);
    gp_growing_release(replaced);
    for (size_t i = kept; sorted && i < n; i++) {
        for (size_t j = 0; j < width; j++)
            sorted[i * width + j] = from[solver->order[i] * width + j];
    }
    return (*to = sorted) != NULL;
}

static bool take_observations(struct ss_solver *solver, const struct ss_solver *older, size_t kept) {
    const struct gp_system *system = solver->system;
    struct ss_rows *rows = &solver->rows;
    return put_in_order(solver, older, SS_NOISE, &rows->noise, system->noise, 1, kept) &&
           put_in_order(solver, older, SS_COLUMNS, &rows->columns, system->columns, rows->width, kept);
}

bool ss_arrange_rows(struct ss_solver *solver, const struct ss_solver *older, size_t *kept) {
    struct ss_rows *rows = &solver->rows;
    older = older && gp_system_extends(solver->system, older->system) ? older : NULL;
    *kept = older ? rows_in_place(solver, older) : 0;
    if (older)
        rows->x = older->rows.x, rows->noise = older->rows.noise, rows->columns = older->rows.columns;
    return find_order(solver, older, *kept) &&
           put_in_order(solver, older, SS_INPUTS, &rows->x, solver->system->data->x, rows->d, *kept) &&
           take_observations(solver, older, *kept);
}

bool ss_renew_observations(struct ss_solver *solver) {
    ss_rows_forget(&solver->rows, false);
    return take_observations(solver, NULL, 0);
}
