#include "model/model.h"

#include "base/util.h"
#include "model/ensemble/kind.h"
#include "model/outputs.h"
#include "model/single.h"
#include "table/levels.h"

#include <stdlib.h>
#include <string.h>

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

bool model_name_is_valid(const char *name) {
    size_t length = strspn(name, ALPHANUMERIC "._-");
    return strspn(name, ALPHANUMERIC) > 0 && length < MODEL_NAME_SIZE && name[length] == '\0';
}

bool model_name_check(const char *name, struct error *err) {
    return model_name_is_valid(name) || fail(err, ERROR_INVALID, "invalid_name", "model",
                                             "model \"%.60s\" is not a name: use 1 to 128 letters, digits, "
                                             "'.', '_' or '-', starting with a "
                                             "letter or a digit",
                                             name);
}

static struct model *empty_model(struct error *err) {
    struct model *model = calloc(1, sizeof *model);
    if (model || fail_memory(err))
        atomic_init(&model->references, 1);
    return model;
}

/* Releases the model if there is no estimator. */
static struct model *fill(struct model *model, struct estimator *estimator) {
    if (!estimator) {
        model_release(model);
        return NULL;
    }
    model->estimator = estimator;
    model->rows = estimator->rows;
    return model;
}

struct model *model_new(struct estimator *estimator, struct error *err) {
    struct model *model = estimator ? empty_model(err) : NULL;
    if (estimator && !model)
        estimator->kind->free(estimator);
    return model ? fill(model, estimator) : NULL;
}

struct model *model_retain(struct model *model) {
    atomic_fetch_add(&model->references, 1);
    return model;
}

void model_release(struct model *model) {
    if (!model || atomic_fetch_sub(&model->references, 1) > 1)
        return;
    if (model->estimator) {
        free(model->estimator->output_statistics);
        model->estimator->kind->free(model->estimator);
    }
    columns_clear(&model->columns);
    free(model);
}

static const struct estimator_kind *kind_for(const struct model_spec *spec, const struct model_rows *rows) {
    return model_spec_is_one_gp(spec, rows) ? &single_kind : &ensemble_kind;
}

struct model_cost model_fit_cost(struct gp_engine *engine, const struct model_spec *spec,
                                 const struct model_rows *rows) {
    return kind_for(spec, rows)->fit_cost(engine, spec, rows);
}

bool model_fit_prepare(struct gp_engine *engine, const struct model_spec *spec, const struct model_rows *rows,
                       const struct columns *columns, struct error *err) {
    return kind_for(spec, rows)->fit_prepare(engine, spec, rows, columns, err);
}

struct model *model_fit(struct gp_call *call, struct model_spec *spec, struct model_rows *rows,
                        struct columns *columns) {
    struct model *model = empty_model(&call->run.error);
    if (!model || !fill(model, kind_for(spec, rows)->fit(call, spec, rows, columns)))
        return NULL;
    model->columns = *columns;
    *columns = (struct columns){0};
    return model;
}

struct model_cost model_append_cost(struct gp_engine *engine, struct model *old,
                                    const struct model_append *append) {
    return old->estimator->kind->append_cost(engine, old, append);
}

bool model_prepare(struct gp_engine *engine, const struct model *model, size_t added, struct error *err) {
    return model->estimator->kind->prepare(engine, model, added, err);
}

/* A model made from `old`, whose name it has. */
static struct model *derive(struct estimator *estimator, const struct model *old,
                            const struct columns *columns, struct error *err) {
    struct model *model = model_new(estimator, err);
    if (!model || !columns_copy(&model->columns, columns, err)) {
        model_release(model);
        return NULL;
    }
    memcpy(model->name, old->name, sizeof model->name);
    model->persist = old->persist;
    return model;
}

struct model *model_append(struct gp_call *call, struct model *old, const struct model_append *append) {
    return derive(old->estimator->kind->append(call, old, append), old, append->columns, &call->run.error);
}

bool model_find_group(const struct model *model, const char *label, size_t *group, struct error *err) {
    if (find_group(&model->columns, label, group, &(struct error){0}))
        return true;
    return fail(err, ERROR_NOT_FOUND, "unknown_group", "group", "the model has no group \"%.60s\"%s", label,
                model->columns.groups.count ? "" : ", since it was fitted without groups");
}

struct model *model_group(struct gp_call *call, struct model *model, size_t group) {
    struct columns columns = model->columns;
    columns.groups = (struct levels){0};
    columns.group = NULL;
    return derive(model->estimator->kind->group(call, model, group), model, &columns, &call->run.error);
}

bool model_check_query(const struct model *model, const struct model_query *query, struct error *err) {
    const char *joint = query->covariance          ? "covariance"
                        : query->samples           ? "samples"
                        : query->output_covariance ? "output_covariance"
                        : query->gradient          ? "gradient"
                                                   : NULL;
    if (query->average && joint)
        return fail(err, ERROR_INVALID, "conflicting_fields", "average",
                    "average gives one result for all the points, so it does not go with %s", joint);
    return model->estimator->kind->check_query(model, query, err);
}

double model_predict_seconds(struct gp_engine *engine, struct model *model, const struct model_query *query) {
    return model->estimator->kind->predict_seconds(engine, model, query);
}

bool model_predict(struct gp_call *call, struct model *model, const struct model_query *query,
                   struct model_prediction *out) {
    *out = (struct model_prediction){0};
    if (query->output_covariance || (query->samples && model->rows.data.p > 1))
        return predict_correlated(call, model, query, out);
    return model->estimator->kind->predict(call, model, query, out);
}

bool model_leave_one_out(struct gp_call *call, struct model *model, struct gp_loo *out) {
    *out = (struct gp_loo){0};
    return model->estimator->kind->leave_one_out(call, model, out);
}

struct model_outline model_outline(const struct model *model) {
    return model_output_outline(model, 0);
}

struct model_outline model_output_outline(const struct model *model, size_t output) {
    struct model_outline outline = model->estimator->kind->outline(model, output);
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    for (size_t l = outline.leading ? gp_kernel_leaves(&outline.leading->kernel, leaves) : 0;
         l-- > 0 && !outline.geographic;) {
        if (leaves[l]->geographic) {
            outline.geographic = true;
            outline.longitude = gp_leaf_input(leaves[l], 0);
            outline.latitude = gp_leaf_input(leaves[l], 1);
        }
    }
    return outline;
}

void model_describe(const struct model *model, json_t **out) {
    model->estimator->kind->describe(model, out);
}

size_t model_bytes(const struct model *model) {
    return sizeof *model + model_rows_bytes(&model->rows) + columns_bytes(&model->columns) +
           model->estimator->kind->bytes(model);
}

size_t model_cache_bytes(const struct model *model) {
    return model->estimator->kind->cache_bytes(model);
}
