#include "model/single.h"

#include "cl/workers.h"
#include "gp/save.h"
#include "model/gp_describe.h"
#include "model/prediction.h"

#include <math.h>
#include <stdlib.h>

struct single {
    struct estimator estimator;
    struct gp_model *gp;
};

struct estimator *single_new(struct gp_model *gp, struct error *err) {
    struct single *single = gp ? malloc(sizeof *single) : NULL;
    if (!single) {
        if (gp)
            (void)fail_memory(err);
        gp_model_free(gp);
        return NULL;
    }
    *single = (struct single){{.kind = &single_kind, .rows.data = gp->data}, gp};
    return &single->estimator;
}

struct gp_model *single_gp(const struct model *model) {
    return ((const struct single *)model->estimator)->gp;
}

static void free_single(struct estimator *estimator) {
    gp_model_free(((struct single *)estimator)->gp);
    free(estimator);
}

static size_t working_bytes(const struct gp_spec *spec, const struct gp_data *data, size_t n) {
    return n * (2 * data->d + data->p + 2) * sizeof(double) + gp_cache_bytes(spec, data, spec->method, n);
}

static struct model_cost fit_cost(struct gp_engine *engine, const struct model_spec *spec,
                                  const struct model_rows *rows) {
    return (struct model_cost){gp_fit_seconds(engine, &spec->gp, &rows->data),
                               working_bytes(&spec->gp, &rows->data, rows->data.n)};
}

static bool fit_prepare(struct gp_engine *engine, const struct model_spec *spec,
                        const struct model_rows *rows, const struct columns *columns, struct error *err) {
    (void)columns;
    return gp_prepare(engine, &spec->gp, rows->data.n, true, err);
}

/* Nothing may fail once the GP has taken over the rows. */
static struct estimator *fit(struct gp_call *call, struct model_spec *spec, struct model_rows *rows,
                             const struct columns *columns) {
    (void)columns;
    struct single *single = malloc(sizeof *single);
    struct gp_model *gp =
        single || fail_memory(&call->run.error) ? gp_fit(call, &spec->gp, &rows->data) : NULL;
    if (!gp) {
        free(single);
        return NULL;
    }
    *single = (struct single){{.kind = &single_kind, .rows.data = gp->data}, gp};
    return &single->estimator;
}

static void save(struct codec *codec, const struct model *model) {
    gp_model_save(codec, "gp", single_gp(model));
}

static struct estimator *load(struct codec *codec, struct model_rows *rows, const struct columns *columns,
                              struct error *err) {
    (void)columns;
    return single_new(gp_model_load(codec, "gp", &rows->data, err), err);
}

static bool prepare(struct gp_engine *engine, const struct model *model, size_t added, struct error *err) {
    return gp_prepare(engine, &single_gp(model)->spec, model->rows.data.n + added, added > 0, err);
}

static struct model_cost append_cost(struct gp_engine *engine, struct model *old,
                                     const struct model_append *append) {
    struct gp_model *gp = single_gp(old);
    size_t added = append->rows->data.n;
    return (struct model_cost){gp_append_seconds(engine, gp, added, append->refit),
                               working_bytes(&gp->spec, &gp->data, gp->data.n + added)};
}

static struct estimator *append(struct gp_call *call, struct model *old, const struct model_append *more) {
    return single_new(gp_append(call, single_gp(old), &more->rows->data, more->refit), &call->run.error);
}

static bool check_query(const struct model *model, const struct model_query *query, struct error *err) {
    return query_exposure_check(query, false, err) &&
           gp_latitudes_check(&single_gp(model)->spec.kernel, query->x, query->m, model->rows.data.d, err);
}

static double predict_seconds(struct gp_engine *engine, struct model *model,
                              const struct model_query *query) {
    bool solves = query->variance || query_wants_tails(query) || query->covariance || query->samples;
    return gp_predict_seconds(engine, single_gp(model), query->m, solves);
}

/* Replaces the first point's results by those of the average over all m. */
static void take_average(size_t m, size_t p, struct model_prediction *out) {
    for (size_t k = 0; k < p; k++) {
        double mean = 0, variance = 0;
        for (size_t i = 0; i < m; i++)
            mean += out->mean[i * p + k];
        for (size_t i = 0; out->covariance && i < m * m; i++)
            variance += out->covariance[i * p + k];
        out->mean[k] = mean / (double)m;
        if (out->covariance)
            out->variance[k] = fmax(variance, 0) / (double)(m * m);
    }
    free(out->covariance);
    out->covariance = NULL;
}

static bool record_tails(void *context, size_t first, size_t last) {
    const struct tails *tails = context;
    for (size_t at = first; at < last; at++) {
        struct component normal = {
            .weight = 1, .centre = tails->out->mean[at], .deviation = sqrt(tails->out->variance[at])};
        tails_record(tails, at / tails->outputs, at % tails->outputs, (struct distribution){1, &normal});
    }
    return true;
}

static bool add_tails(struct dev_run *run, const struct model_query *query, size_t p,
                      struct model_prediction *out) {
    struct tails tails;
    return tails_begin(&tails, run, query, p, out) &&
           dev_spread(run, model_result_points(query) * p, tails_seconds(query) / 10, record_tails, &tails);
}

/* The outputs share a kernel, so mixing their draws keeps each one's own covariance. */
static void correlate_samples(struct dev_run *run, const struct model_query *query, size_t p,
                              const struct model_prediction *out) {
    for (size_t i = 0;
         i < query->samples * query->m && dev_account_seconds(run, 2e-9 * (double)(p * (p + 8))); i++) {
        double *draw = out->samples + i * p;
        const double *mean = out->mean + i % query->m * p, *variance = out->variance + i % query->m * p;
        for (size_t k = 0; k < p; k++)
            draw[k] = variance[k] > 0 ? (draw[k] - mean[k]) / sqrt(variance[k]) : 0;
        correlate_outputs(query->output_factors, p, draw);
        for (size_t k = 0; k < p; k++)
            draw[k] = mean[k] + sqrt(variance[k]) * draw[k];
    }
}

static bool predict(struct gp_call *call, struct model *model, const struct model_query *query,
                    struct model_prediction *out) {
    bool correlated = query->samples && query->output_factors;
    bool spread = query->variance || query_wants_tails(query) || correlated;
    size_t p = model->rows.data.p;
    struct gp_query asked = {.m = query->m,
                             .x = query->x,
                             .variance = spread,
                             .include_noise = query->include_noise,
                             .noise = query->noise,
                             .covariance = query->covariance || (query->average && spread),
                             .samples = query->samples,
                             .seed = query->seed,
                             .gradient = query->gradient};
    struct gp_prediction normal;
    bool ok = gp_predict(call, single_gp(model), &asked, &normal);
    *out = (struct model_prediction){.mean = normal.mean,
                                     .variance = normal.variance,
                                     .covariance = normal.covariance,
                                     .samples = normal.samples,
                                     .mean_gradient = normal.mean_gradient,
                                     .variance_gradient = normal.variance_gradient};
    if (ok && correlated)
        correlate_samples(&call->run, query, p, out);
    if (ok && query->average)
        take_average(query->m, p, out);
    return dev_ok(&call->run) && (!query_wants_tails(query) || add_tails(&call->run, query, p, out));
}

static bool leave_one_out(struct gp_call *call, struct model *model, struct gp_loo *out) {
    return gp_leave_one_out(call, single_gp(model), out);
}

static struct model_outline outline(const struct model *model, size_t output) {
    (void)output;
    const struct gp_model *gp = single_gp(model);
    return (struct model_outline){.method = gp->method,
                                  .bounds = gp->spec.bounds,
                                  .warnings = &gp->warnings,
                                  .leading = &gp->spec,
                                  .leading_values = gp->values};
}

static void describe(const struct model *model, json_t **out) {
    gp_describe(out, single_gp(model), &model->columns);
}

static size_t bytes(const struct model *model) {
    const struct gp_model *gp = single_gp(model);
    return sizeof *gp + gp_mean_terms(gp->spec.mean, gp->data.d) * gp->data.p * sizeof(double) +
           gp_spec_parameter_count(&gp->spec) * (sizeof(struct gp_parameter) + sizeof(double));
}

static size_t cache_bytes(const struct model *model) {
    const struct gp_model *gp = single_gp(model);
    return gp_cache_bytes(&gp->spec, &gp->data, gp->method, gp->data.n);
}

const struct estimator_kind single_kind = {
    .name = "single",
    .fit_cost = fit_cost,
    .fit_prepare = fit_prepare,
    .fit = fit,
    .free = free_single,
    .save = save,
    .load = load,
    .prepare = prepare,
    .append_cost = append_cost,
    .append = append,
    .check_query = check_query,
    .predict_seconds = predict_seconds,
    .predict = predict,
    .leave_one_out = leave_one_out,
    .outline = outline,
    .describe = describe,
    .bytes = bytes,
    .cache_bytes = cache_bytes,
};
