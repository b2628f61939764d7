#include "model/explain/explain.h"

#include "model/explain/checks.h"
#include "model/explain/sobol.h"
#include "table/json/tree.h"

#include <math.h>
#include <stdlib.h>

/* As a description names it. */
static json_t *input_name(const struct columns *columns, size_t input) {
    return columns->inputs ? json_text(columns->inputs[input])
                           : json_count(columns->positions ? columns->positions[input] : input);
}

/* Further digits would be the estimate's own noise. */
static json_t *share(double value) {
    return json_finite(round(value * 1e4) / 1e4);
}

static json_t *describe_indices(const struct columns *columns, const struct sobol_index *indices) {
    json_t *list = json_array();
    for (size_t j = 0; j < columns->d; j++)
        json_push(&list, json_pack("{so so so}", "name", input_name(columns, indices[j].input), "first_order",
                                   share(indices[j].first_order), "total", share(indices[j].total)));
    return list;
}

static json_t *describe_score(const struct score *score) {
    return json_pack("{so so so}", "n", json_count(score->n), "rmse", json_finite(score->rmse), "coverage95",
                     json_finite(score->coverage95));
}

static json_t *describe_held_out(const struct held_out *held) {
    json_t *out = describe_score(&held->overall), *thirds = json_array();
    for (size_t t = 0; t < THIRDS; t++) {
        json_t *third = describe_score(&held->thirds[t]);
        json_put(&third, "from", json_finite(held->thirds[t].from));
        json_put(&third, "to", json_finite(held->thirds[t].to));
        json_push(&thirds, third);
    }
    json_put(&out, "thirds", thirds);
    return out;
}

static json_t *describe_checks(const struct checks *checks) {
    json_t *out = describe_held_out(&checks->own);
    json_put(&out, "method", json_string(checks->is_forecast ? "forecast" : "leave_one_out"));
    json_put(&out, "plain", checks->plain.count ? describe_held_out(&checks->plain) : json_null());
    return out;
}

/* A model that cannot be checked, such as one of a single row, is still explained. */
static void put_checks(json_t **out, struct gp_call *call, struct model *model, size_t output) {
    struct error *err = &call->run.error;
    struct checks checks = {0};
    json_t *warnings = json_array();
    bool checked = model_checks(call, model, output, &checks);
    if (err->kind == ERROR_UNCOMPUTABLE || err->kind == ERROR_TOO_LARGE || err->kind == ERROR_INVALID) {
        json_push(&warnings, json_pack("{ss so}", "code", "not_checked", "message", json_text(err->message)));
        *err = (struct error){0};
    }
    json_put(out, "checks", checked ? describe_checks(&checks) : json_null());
    json_put(out, "warnings", warnings);
    checks_clear(&checks);
}

json_t *model_explain(struct gp_call *call, struct model *model, size_t output) {
    struct sobol_index *indices = calloc(model->columns.d, sizeof *indices);
    json_t *out = NULL;
    call->progress.stage = "explaining";
    if (indices && sobol_indices(call, model, output, indices)) {
        out = json_pack("{so so}", "model", json_text(model->name), "inputs",
                        describe_indices(&model->columns, indices));
        put_checks(&out, call, model, output);
    }
    free(indices);
    if (dev_ok(&call->run) && (out || fail_memory(&call->run.error)))
        return out;
    json_decref(out);
    return NULL;
}

struct model_cost model_explain_cost(struct gp_engine *engine, struct model *model) {
    enum { MEANS = 50000, ROW_COPIES = 8, GRID_BYTES = 8 << 20 };
    double seconds = model_predict_seconds(engine, model, &(struct model_query){.m = MEANS}) +
                     model_predict_seconds(
                         engine, model, &(struct model_query){.m = 2 * model->rows.data.n, .variance = true});
    return (struct model_cost){seconds, ROW_COPIES * model_rows_bytes(&model->rows) + GRID_BYTES};
}
