#include "model/explain/checks.h"

#include "base/sort.h"
#include "base/util.h"
#include "model/explain/inputs.h"
#include "model/gaps.h"

#include <math.h>
#include <stdlib.h>

/* The last stretch of a series is this share of its rows. A shorter series is checked by leave-one-out. */
static const double STRETCH = 0.15;
enum { LEAST_SERIES_ROWS = 12 };

struct checking {
    struct gp_call *call;
    struct model *model;
    size_t output;
};

struct ordering {
    const double *keys;
    size_t stride;
};

static int by_key(const void *left, const void *right, void *context) {
    const struct ordering *ordering = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = compare_doubles(&ordering->keys[a * ordering->stride], &ordering->keys[b * ordering->stride]);
    return order ? order : (a > b) - (a < b);
}

/* The indexes below `count`, for free(): in their own order, or that of `keys` if it is not NULL. */
static size_t *order_by(struct dev_run *run, const double *keys, size_t stride, size_t count) {
    size_t *order = dev_ok(run) ? calloc(count + 1, sizeof *order) : NULL;
    if (!order && dev_ok(run))
        (void)fail_memory(&run->error);
    for (size_t i = 0; order && i < count; i++)
        order[i] = i;
    if (order && keys)
        qsort_r(order, count, sizeof *order, by_key, &(struct ordering){keys, stride});
    return order;
}

static struct score score_of(const struct checking *c, const struct held_out *held, const size_t *order,
                             size_t count) {
    const struct gp_data *data = &c->model->rows.data;
    struct score score = {.n = count, .from = NAN, .to = NAN};
    for (size_t k = 0; k < count; k++) {
        size_t i = order[k];
        score.rmse = hypot(score.rmse, held->mean[i] - data->y[held->rows[i] * data->p + c->output]);
        score.coverage95 += held->covered[i];
        score.from = fmin(score.from, held->mean[i]);
        score.to = fmax(score.to, held->mean[i]);
    }
    score.rmse /= sqrt((double)count);
    score.coverage95 /= (double)count;
    return score;
}

static bool score_all(const struct checking *c, struct held_out *held) {
    size_t *order = order_by(&c->call->run, held->mean, 1, held->count);
    if (!order)
        return false;
    held->overall = score_of(c, held, order, held->count);
    for (size_t t = 0; t < THIRDS; t++) {
        size_t first = t * held->count / THIRDS;
        held->thirds[t] = score_of(c, held, order + first, (t + 1) * held->count / THIRDS - first);
    }
    free(order);
    return true;
}

static double *one_output(const struct checking *c, const double *values, size_t count) {
    double *own = values ? dev_host_room(&c->call->run, count) : NULL;
    for (size_t i = 0; own && i < count; i++)
        own[i] = values[i * c->model->columns.p + c->output];
    return own;
}

static bool begin_held(const struct checking *c, const size_t *rows, size_t count, const double *means,
                       struct held_out *out) {
    *out = (struct held_out){.rows = duplicate(rows, count * sizeof *rows),
                             .mean = one_output(c, means, count),
                             .covered = calloc(count, sizeof(bool))};
    return out->mean && ((out->rows && out->covered) || fail_memory(&c->call->run.error));
}

static bool is_scored(const struct checking *c, const struct held_out *held, size_t i) {
    return isfinite(held->mean[i]) &&
           isfinite(c->model->rows.data.y[held->rows[i] * c->model->columns.p + c->output]);
}

/* Keeps the rows that have both a value and a prediction, and scores them. */
static bool finish_held(const struct checking *c, size_t count, struct held_out *held) {
    for (size_t i = 0; i < count; i++) {
        if (!is_scored(c, held, i))
            continue;
        size_t at = held->count++;
        held->rows[at] = held->rows[i];
        held->mean[at] = held->mean[i];
        held->covered[at] = held->covered[i];
        if (held->lower) {
            held->lower[at] = held->lower[i];
            held->upper[at] = held->upper[i];
        }
    }
    return score_all(c, held);
}

static bool take_loo(const struct checking *c, const struct gp_loo *loo, const size_t *rows, size_t count,
                     struct held_out *out) {
    if (!begin_held(c, rows, count, loo->mean, out))
        return false;
    for (size_t i = 0; i < count; i++)
        out->covered[i] = loo->covered[i * c->model->columns.p + c->output];
    return finish_held(c, count, out);
}

/* A fit of some of the model's rows. */
static struct model *fit_rows(const struct checking *c, const struct model_spec *wanted, const size_t *rows,
                              size_t count) {
    struct error *err = &c->call->run.error;
    struct model_spec spec = {0};
    struct model_rows some = {0};
    struct columns columns = {0};
    struct model *fitted = model_spec_copy(&spec, wanted, &c->model->rows.data, err) &&
                                   gp_data_select(&some.data, &c->model->rows.data, rows, count, err) &&
                                   columns_copy(&columns, &c->model->columns, err) &&
                                   model_spec_complete(&spec, &some, &columns, err)
                               ? model_fit(c->call, &spec, &some, &columns)
                               : NULL;
    model_spec_clear(&spec);
    model_rows_clear(&some);
    columns_clear(&columns);
    return fitted;
}

/* Fits the first `known` of the rows, and predicts the others. */
static bool forecast(const struct checking *c, const struct model_spec *spec, const size_t *rows,
                     size_t known, size_t count, struct held_out *out) {
    struct model *fitted = fit_rows(c, spec, rows, known);
    struct gp_data later = {0};
    struct model_prediction ahead = {0};
    size_t m = count - known;
    bool ok = fitted && gp_data_select(&later, &c->model->rows.data, rows + known, m, &c->call->run.error);
    struct model_query query = model_query_of_rows(&later);
    query.variance = query.include_noise = true;
    query.interval = 0.95;
    ok = ok && model_predict(c->call, fitted, &query, &ahead) &&
         begin_held(c, rows + known, m, ahead.mean, out) && (out->lower = one_output(c, ahead.lower, m)) &&
         (out->upper = one_output(c, ahead.upper, m));
    for (size_t i = 0; ok && i < m; i++) {
        double y = later.y[i * later.p + c->output];
        out->covered[i] = y >= out->lower[i] && y <= out->upper[i];
    }
    model_prediction_clear(&ahead);
    gp_data_clear(&later);
    model_release(fitted);
    return ok && finish_held(c, m, out);
}

/* The plain model takes no gaps. Moves the complete rows to the front, and counts those among the first
 * `*known`. */
static size_t keep_complete(const struct gp_data *data, size_t *rows, size_t *known) {
    size_t kept = 0, kept_known = 0;
    for (size_t i = 0; i < data->n; i++) {
        if (!has_gaps(data->x + rows[i] * data->d, data->d) &&
            !has_gaps(data->y + rows[i] * data->p, data->p)) {
            kept_known += i < *known;
            rows[kept++] = rows[i];
        }
    }
    *known = kept_known;
    return kept;
}

static bool check_plain(const struct checking *c, const struct model_outline *outline, size_t *rows,
                        size_t known, struct held_out *out) {
    const struct gp_data *data = &c->model->rows.data;
    struct model_spec spec = {.gp = outline->plain ? outline->plain->spec
                                                   : (struct gp_spec){.mean = GP_MEAN_CONSTANT}};
    struct gp_loo loo = {0};
    if (known == data->n && outline->plain && outline->plain->data.n == data->n) {
        (void)(gp_leave_one_out(c->call, outline->plain, &loo) && take_loo(c, &loo, rows, data->n, out));
    } else if (known == data->n) {
        size_t count = keep_complete(data, rows, &known);
        struct model *plain = fit_rows(c, &spec, rows, count);
        (void)(plain && model_leave_one_out(c->call, plain, &loo) && take_loo(c, &loo, rows, count, out));
        model_release(plain);
    } else {
        size_t count = keep_complete(data, rows, &known);
        (void)(count > known && forecast(c, &spec, rows, known, count, out));
    }
    gp_loo_clear(&loo);
    struct error *err = &c->call->run.error;
    if (err->kind == ERROR_UNCOMPUTABLE || err->kind == ERROR_INVALID)
        *err = (struct error){0};
    return dev_ok(&c->call->run);
}

bool model_checks(struct gp_call *call, struct model *model, size_t output, struct checks *out) {
    const struct gp_data *data = &model->rows.data;
    struct checking c = {call, model, output};
    struct model_outline outline = model_outline(model);
    out->is_forecast = data->n >= LEAST_SERIES_ROWS && inputs_find_time(model, &out->time);
    size_t known = out->is_forecast ? data->n - (size_t)ceil(STRETCH * (double)data->n) : data->n;
    size_t *rows = order_by(&call->run, out->is_forecast ? data->x + out->time : NULL, data->d, data->n);
    struct gp_loo loo = {0};
    bool ok =
        rows &&
        (out->is_forecast
             ? forecast(&c, outline.spec ? outline.spec : &(struct model_spec){.gp = *outline.leading}, rows,
                        known, data->n, &out->own)
             : model_leave_one_out(call, model, &loo) && take_loo(&c, &loo, rows, data->n, &out->own)) &&
        check_plain(&c, &outline, rows, known, &out->plain);
    gp_loo_clear(&loo);
    free(rows);
    return ok;
}

static void clear_held(struct held_out *held) {
    void *arrays[] = {held->rows, held->mean, held->lower, held->upper, held->covered};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

void checks_clear(struct checks *checks) {
    clear_held(&checks->own);
    clear_held(&checks->plain);
    *checks = (struct checks){0};
}
