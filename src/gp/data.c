/* Rows of data: joining and choosing them. */
#include "gp/spec.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

void gp_data_ranges(const struct gp_data *data, double *ranges) {
    for (size_t j = 0; j < data->d; j++)
        gp_column_range(data->x + j, data->n, data->d, ranges + 2 * j);
}

/* Room for n rows like those of `like`. */
static bool make_room(struct gp_data *data, const struct gp_data *like, size_t n, bool numbered,
                      struct error *err) {
    size_t room = max_size(n, 1);
    *data = (struct gp_data){.n = n, .d = like->d, .p = like->p};
    data->x = malloc(room * like->d * sizeof(double));
    data->y = malloc(room * like->p * sizeof(double));
    data->noise = like->noise ? malloc(room * sizeof(double)) : NULL;
    data->exposure = like->exposure ? malloc(room * sizeof(double)) : NULL;
    data->rows = numbered ? malloc(room * sizeof(size_t)) : NULL;
    return (data->x && data->y && (data->noise || !like->noise) && (data->exposure || !like->exposure) &&
            (data->rows || !numbered)) ||
           fail_memory(err);
}

/* All but their numbers. */
static void copy_rows(struct gp_data *to, size_t at, const struct gp_data *from, size_t first, size_t count) {
    memcpy(to->x + at * to->d, from->x + first * to->d, count * to->d * sizeof(double));
    memcpy(to->y + at * to->p, from->y + first * to->p, count * to->p * sizeof(double));
    if (to->noise && from->noise)
        memcpy(to->noise + at, from->noise + first, count * sizeof(double));
    if (to->exposure && from->exposure)
        memcpy(to->exposure + at, from->exposure + first, count * sizeof(double));
}

static bool check_more(const struct gp_data *old, const struct gp_data *more, struct error *err) {
    if (more->n == 0)
        return fail(err, ERROR_INVALID, "empty", "x", "there is no complete row to append");
    if (more->d != old->d || more->p != old->p)
        return fail(err, ERROR_INVALID, "wrong_length", more->d != old->d ? "x" : "y",
                    "the model has %zu inputs and %zu outputs, but these rows have %zu and %zu", old->d,
                    old->p, more->d, more->p);
    if (!more->exposure != !old->exposure)
        return fail(err, ERROR_INVALID, old->exposure ? "missing_field" : "conflicting_fields", "exposure",
                    "the model was fitted %s",
                    old->exposure ? "with an exposure, so appended rows need one too"
                                  : "without an exposure, so appended rows cannot have one");
    return !more->noise == !old->noise ||
           fail(err, ERROR_INVALID, old->noise ? "missing_field" : "conflicting_fields", "noise_variance",
                "the model has %s, so appended rows %s",
                old->noise ? "a noise_variance for each point" : "one noise_variance",
                old->noise ? "need one too" : "cannot have their own");
}

/* Fills the end of `all`. */
static void add_rows(struct gp_data *all, const struct gp_data *more) {
    size_t first = all->n - more->n;
    copy_rows(all, first, more, 0, more->n);
    for (size_t i = first; all->rows && i < all->n; i++)
        all->rows[i] = i > 0 ? all->rows[i - 1] + 1 : 0;
}

bool gp_data_grow(struct gp_data *all, struct gp_data_owners *owners, const struct gp_data *old,
                  const struct gp_data_owners *old_owners, const struct gp_data *more, struct error *err) {
    if (!check_more(old, more, err))
        return false;
    size_t n = old->n, added = more->n, x = old->d * sizeof(double), y = old->p * sizeof(double);
    *all = (struct gp_data){.n = n + added, .d = old->d, .p = old->p};
    if (!(all->x = gp_growing_extend(&owners->x, old_owners->x, old->x, n * x, added * x)) ||
        !(all->y = gp_growing_extend(&owners->y, old_owners->y, old->y, n * y, added * y)) ||
        (old->noise && !(all->noise = gp_growing_extend(&owners->noise, old_owners->noise, old->noise,
                                                        n * sizeof(double), added * sizeof(double)))) ||
        (old->exposure &&
         !(all->exposure = gp_growing_extend(&owners->exposure, old_owners->exposure, old->exposure,
                                             n * sizeof(double), added * sizeof(double)))) ||
        (old->rows && !(all->rows = gp_growing_extend(&owners->rows, old_owners->rows, old->rows,
                                                      n * sizeof(size_t), added * sizeof(size_t)))))
        return fail_memory(err);
    add_rows(all, more);
    return true;
}

void gp_data_release(struct gp_data *data, struct gp_data_owners *owners) {
    if (!owners->x)
        gp_data_clear(data);
    gp_growing_release(owners->x);
    gp_growing_release(owners->y);
    gp_growing_release(owners->noise);
    gp_growing_release(owners->exposure);
    gp_growing_release(owners->rows);
    *data = (struct gp_data){0};
    *owners = (struct gp_data_owners){0};
}

bool gp_data_select(struct gp_data *to, const struct gp_data *from, const size_t *rows, size_t count,
                    struct error *err) {
    if (!make_room(to, from, count, true, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        copy_rows(to, i, from, rows ? rows[i] : i, 1);
        to->rows[i] = gp_row_number(from, rows ? rows[i] : i);
    }
    return true;
}

struct gp_data gp_data_tail(const struct gp_data *data, size_t first) {
    return (struct gp_data){.n = data->n - first,
                            .d = data->d,
                            .p = data->p,
                            .x = data->x + first * data->d,
                            .y = data->y + first * data->p,
                            .noise = data->noise ? data->noise + first : NULL,
                            .exposure = data->exposure ? data->exposure + first : NULL,
                            .rows = data->rows ? data->rows + first : NULL};
}

void gp_data_clear(struct gp_data *data) {
    free(data->x);
    free(data->y);
    free(data->noise);
    free(data->exposure);
    free(data->rows);
    *data = (struct gp_data){0};
}
