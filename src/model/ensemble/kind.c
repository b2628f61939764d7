#include "model/ensemble/kind.h"

#include "base/util.h"
#include "model/ensemble/derive.h"
#include "model/ensemble/describe.h"
#include "model/ensemble/fit.h"
#include "model/ensemble/members.h"
#include "model/ensemble/predict.h"
#include "model/ensemble/save.h"
#include "model/gaps.h"
#include "model/search/automatic.h"

#include <string.h>

/* For estimates: a search costs about this many plain fits, and works on this many copies of the rows. A
 * set's members and their candidates take about this many bytes. */
enum { SEARCH_FITS = 4, ROW_COPIES = 8, SET_BYTES = 16384 };

static size_t count_groups(const struct model_rows *rows) {
    size_t count = 1;
    for (size_t i = 0; rows->groups && i < rows->data.n; i++)
        count = max_size(count, rows->groups[i] + (size_t)1);
    return count;
}

/* As if the groups were of one size. */
static struct model_cost cost_of(struct gp_engine *engine, const struct model_spec *spec, struct gp_data data,
                                 size_t groups) {
    size_t sets = groups * data.p, bytes = ROW_COPIES * model_rows_bytes(&(struct model_rows){.data = data});
    data.n = divide_up(data.n, groups);
    return (struct model_cost){
        (double)(sets * (spec->automatic ? SEARCH_FITS : 1)) * gp_fit_seconds(engine, &spec->gp, &data),
        bytes + sets * (SET_BYTES + gp_cache_bytes(&spec->gp, &data, spec->gp.method, data.n))};
}

static struct model_cost fit_cost(struct gp_engine *engine, const struct model_spec *spec,
                                  const struct model_rows *rows) {
    return cost_of(engine, spec, rows->data, count_groups(rows));
}

/* The first rows of one group stand for all. */
static bool fit_prepare(struct gp_engine *engine, const struct model_spec *spec,
                        const struct model_rows *rows, const struct columns *columns, struct error *err) {
    struct gp_data sample = rows->data;
    sample.p = 1;
    for (size_t i = sample.n; rows->groups && i-- > 0;)
        sample.n = rows->groups[i] == rows->groups[0] ? sample.n : i;
    return gp_prepare(engine, &spec->gp, sample.n, true, err) &&
           (!spec->automatic || has_gaps(sample.x, sample.n * sample.d) ||
            automatic_prepare(engine, spec, columns, &sample, err));
}

/* The ensemble works on the caller's arrays, and takes them over only once nothing can fail. */
static struct estimator *fit(struct gp_call *call, struct model_spec *spec, struct model_rows *rows,
                             const struct columns *columns) {
    struct ensemble *ensemble = ensemble_new(&ensemble_kind, &call->run.error);
    if (!ensemble)
        return NULL;
    ensemble->spec = *spec;
    ensemble->estimator.rows = *rows;
    bool ok = ensemble_divide(ensemble, max_size(columns->groups.count, 1), NULL, &call->run.error) &&
              ensemble_fit_groups(call, ensemble, columns, NULL);
    *(ok ? spec : &ensemble->spec) = (struct model_spec){0};
    *(ok ? rows : &ensemble->estimator.rows) = (struct model_rows){0};
    return ensemble_finish(ensemble, ok);
}

static struct estimator *load(struct codec *codec, struct model_rows *rows, const struct columns *columns,
                              struct error *err) {
    struct ensemble *ensemble = ensemble_new(&ensemble_kind, err);
    if (!ensemble)
        return NULL;
    ensemble->estimator.rows = *rows;
    *rows = (struct model_rows){0};
    return ensemble_finish(ensemble, ensemble_load(codec, ensemble, columns, err));
}

static bool prepare(struct gp_engine *engine, const struct model *model, size_t added, struct error *err) {
    return members_prepare(engine, ensemble_of(model), added, err);
}

static struct model_cost append_cost(struct gp_engine *engine, struct model *old,
                                     const struct model_append *append) {
    const struct ensemble *ensemble = ensemble_of(old);
    struct gp_data all = old->rows.data;
    all.n += append->rows->data.n;
    struct model_cost cost =
        cost_of(engine, &ensemble->spec, all, max_size(append->columns->groups.count, 1));
    if (!append->refit && append->columns->groups.count == old->columns.groups.count)
        cost.seconds = members_seconds(engine, ensemble, append->rows->data.n);
    return cost;
}

static double predict_seconds(struct gp_engine *engine, struct model *model,
                              const struct model_query *query) {
    return members_seconds(engine, ensemble_of(model), query->m);
}

static struct model_outline outline(const struct model *model, size_t output) {
    const struct ensemble *ensemble = ensemble_of(model);
    const struct mixture *mixture = &unit_of(ensemble, 0, output)->mixture;
    const struct member *heaviest = mixture->count ? mixture->members : NULL;
    return (struct model_outline){.method = ensemble_method(ensemble),
                                  .bounds = ensemble->spec.gp.bounds,
                                  .takes_gaps = model_spec_takes_gaps(&ensemble->spec),
                                  .warnings = &ensemble->warnings,
                                  .leading = heaviest ? &heaviest->form->gp : NULL,
                                  .leading_values = heaviest ? heaviest->values : NULL,
                                  .spec = &ensemble->spec,
                                  .plain =
                                      model_spec_names_kernel(&ensemble->spec) ? NULL : ensemble->described};
}

static size_t bytes(const struct model *model) {
    const struct ensemble *ensemble = ensemble_of(model);
    size_t copies = (ensemble->described != NULL) + ensemble->groups->owns_data + (model->columns.p > 1) +
                    (ensemble->units->places ? model->columns.p : 0);
    size_t total = sizeof *ensemble + copies * model_rows_bytes(&model->rows) +
                   (model->rows.groups ? model->rows.data.n * sizeof(size_t) : 0);
    for (size_t u = 0; u < unit_count(ensemble); u++) {
        const struct unit *unit = &ensemble->units[u];
        total += sizeof *unit + sizeof(struct group) + (unit->summary ? strlen(unit->summary) : 0);
        for (size_t i = 0; i < unit->mixture.count; i++)
            total += sizeof(struct member) + (member_value_count(unit_member(unit, i)) + 1) * sizeof(double);
    }
    return total;
}

static size_t cache_bytes(const struct model *model) {
    return members_cache_bytes(ensemble_of(model));
}

const struct estimator_kind ensemble_kind = {
    .name = "ensemble",
    .fit_cost = fit_cost,
    .fit_prepare = fit_prepare,
    .fit = fit,
    .free = ensemble_free,
    .save = ensemble_save,
    .load = load,
    .prepare = prepare,
    .append_cost = append_cost,
    .append = ensemble_append,
    .group = ensemble_group,
    .check_query = ensemble_check_query,
    .predict_seconds = predict_seconds,
    .predict = ensemble_predict,
    .leave_one_out = ensemble_leave_one_out,
    .outline = outline,
    .describe = ensemble_describe,
    .bytes = bytes,
    .cache_bytes = cache_bytes,
};
