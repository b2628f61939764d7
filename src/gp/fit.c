/* Making models: from data, or from a model and more data. */
#include "base/util.h"
#include "gp/condition.h"
#include "gp/inference/report.h"
#include "gp/learn.h"
#include "gp/levels.h"
#include "gp/likelihood/check.h"
#include "gp/solver/registry.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A factor's padding and vectors take about as much as this many more rows, and the pool rounds sizes up. */
enum { FACTOR_OVERHEAD_ROWS = 250 };
static const double USABLE_SHARE = 0.92;

struct row_order {
    const struct gp_data *data;
    bool read[MAX_INPUTS]; /* by the kernel */
};

static int compare_inputs(const struct row_order *order, size_t a, size_t b) {
    const double *x = order->data->x;
    for (size_t j = 0, d = order->data->d; j < d; j++) {
        if (order->read[j] && x[a * d + j] != x[b * d + j])
            return x[a * d + j] < x[b * d + j] ? -1 : 1;
    }
    return 0;
}

static int compare_rows(const void *left, const void *right, void *order) {
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int by_inputs = compare_inputs(order, a, b);
    return by_inputs ? by_inputs : (a > b) - (a < b);
}

/* Without noise, one point cannot have two values. Jitter would hide that behind their average. */
static bool check_replicates(const struct gp_model *model, size_t first_new, struct error *err) {
    const struct gp_data *data = &model->data;
    while (data->noise && first_new < data->n && data->noise[first_new] > 0)
        first_new++;
    if (!model->spec.noise.fixed || model->spec.noise.value > 0 || first_new == data->n)
        return true;
    struct row_order order = {.data = data};
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    for (size_t l = gp_kernel_leaves(&model->spec.kernel, leaves); l-- > 0;) {
        for (size_t i = 0; i < gp_leaf_width(leaves[l], data->d); i++)
            order.read[gp_leaf_input(leaves[l], i)] = true;
    }
    if (gp_mean_terms(model->spec.mean, data->d) > 1)
        memset(order.read, true, sizeof order.read);
    size_t *rows = malloc(data->n * sizeof *rows), count = 0;
    if (!rows)
        return fail_memory(err);
    for (size_t i = 0; i < data->n; i++) {
        if (!data->noise || data->noise[i] == 0)
            rows[count++] = i;
    }
    qsort_r(rows, count, sizeof *rows, compare_rows, &order);
    bool ok = true;
    for (size_t i = 1; ok && i < count; i++) {
        size_t a = rows[i - 1], b = rows[i];
        for (size_t k = 0; ok && k < data->p && compare_inputs(&order, a, b) == 0; k++) {
            ok = data->y[a * data->p + k] == data->y[b * data->p + k] ||
                 fail(err, ERROR_UNCOMPUTABLE, "conflicting_rows", "noise_variance",
                      "rows %zu and %zu have the same x but different y (%.15g and %.15g), which no function "
                      "does "
                      "without noise. Give a noise_variance above 0, or leave it out to be learned",
                      gp_row_number(data, a), gp_row_number(data, b), data->y[a * data->p + k],
                      data->y[b * data->p + k]);
        }
    }
    free(rows);
    return ok;
}

static bool check_rows(const struct gp_model *model, size_t first, struct error *err) {
    const struct gp_likelihood_kind *kind = gp_likelihood_kinds[model->spec.likelihood];
    if (kind->conjugate)
        return check_replicates(model, first, err);
    if (model->data.p > 1)
        return fail(err, ERROR_INVALID, "wrong_length", "y", "one GP with the %s likelihood has one output",
                    kind->name);
    return gp_targets_check(model->spec.likelihood, &model->data, err);
}

/* Hours of learning on subsets should not end in finding that the whole never fits. */
static bool check_room(const struct dev_device *device, const struct gp_model *model, bool learning,
                       struct error *err) {
    const struct gp_solver_kind *kind = gp_solver_kinds[model->solver];
    struct gp_workload work = gp_workload_of(&model->spec, model->data.n);
    double bytes = kind->device_bytes ? kind->device_bytes(&work, learning || model->spec.gradient) : 0;
    size_t budget = dev_describe(device)->memory;
    return bytes <= (double)budget ||
           fail(err, ERROR_TOO_LARGE, "device_memory", "method",
                "this %s fit of %zu rows needs %.0f MiB of device memory, and the limit is %zu MiB "
                "(--device-memory); a new fit with \"method\": \"vecchia\" needs far less",
                gp_method_names[kind->method], model->data.n, bytes / (1 << 20) + 1, budget >> 20);
}

static bool choose_solver(struct gp_call *call, struct gp_model *model, bool learning) {
    struct gp_workload work = gp_workload_of(&model->spec, model->data.n);
    struct gp_choice choice;
    if (!gp_choose_solver(call->run.device, &work, &choice, &call->run.error))
        return false;
    model->solver = choice.solver;
    model->method = gp_solver_kinds[choice.solver]->method;
    snprintf(model->method_reason, sizeof model->method_reason, "%s", choice.reason);
    if (gp_solver_kinds[choice.solver]->uses_neighbors) {
        model->neighbors = model->spec.neighbors ? model->spec.neighbors : GP_NEIGHBORS;
        model->prediction_neighbors = max_size(model->neighbors, GP_PREDICTION_NEIGHBORS);
    }
    return check_room(call->run.device, model, learning, &call->run.error);
}

static bool record_trend(struct gp_model *model, const struct gp_posterior *posterior, struct dev_run *run) {
    size_t q = posterior->trend.terms, p = model->data.p;
    if (q == 0)
        return true;
    double *sum = dev_host_doubles(run, q);
    model->mean_coefficients = dev_host_doubles(run, gp_mean_terms(model->spec.mean, model->data.d) * p);
    for (size_t k = 0; sum && model->mean_coefficients && k < p; k++) {
        for (size_t a = 0; a < q; a++)
            sum[a] = posterior->ordinary[k * q + a] + posterior->correction[k * q + a];
        gp_trend_to_plain(&posterior->trend, sum, model->mean_coefficients + k, p);
    }
    free(sum);
    return dev_ok(run);
}

/* Factors at the model's final parameters, records what that shows, and caches the factor. */
static bool finish(struct gp_call *call, struct gp_model *model, const struct gp_posterior *older) {
    size_t count = gp_spec_parameter_count(&model->spec);
    struct gp_evaluation evaluation = {.jitter = model->jitter};
    if (model->spec.gradient)
        evaluation.gradient = model->gradient = dev_host_doubles(&call->run, count);
    call->progress.stage = "factoring";
    struct gp_posterior *posterior = gp_condition(call, model, older, &evaluation);
    if (!posterior)
        return false;
    model->log_marginal_likelihood = evaluation.log_likelihood;
    model->jitter = evaluation.jitter;
    if (model->jitter > 0)
        warnings_add(&model->warnings, "jitter",
                     "the covariance matrix is singular to rounding, so %.3g was added to its diagonal",
                     model->jitter);
    if (posterior->sites)
        gp_sites_warn(posterior->sites, &model->warnings);
    gp_cache(call->engine, model, posterior);
    gp_unpin(model);
    if (record_trend(model, posterior, &call->run) && !gp_model_is_sound(model))
        error_set(&call->run.error, ERROR_UNCOMPUTABLE, "overflow", NULL,
                  "the fit overflows the range of a double; use units in which the numbers are nearer to 1");
    return dev_ok(&call->run);
}

static bool set_multipliers(struct gp_model *model, const double *from, struct dev_run *run) {
    model->output_variance = dev_host_doubles(run, model->data.p);
    for (size_t k = 0; model->output_variance && k < model->data.p; k++)
        model->output_variance[k] = from ? from[k] : 1;
    return dev_ok(run);
}

/* Those of an earlier fit, or else the ones that the spec fixes. */
static bool set_values(struct gp_model *model, const double *earlier, struct dev_run *run) {
    size_t count = gp_spec_parameter_count(&model->spec);
    model->values = dev_host_doubles(run, count);
    for (size_t i = 0; model->values && i < count; i++)
        model->values[i] = earlier ? earlier[i] : gp_spec_parameter(&model->spec, i)->value;
    return dev_ok(run);
}

/* Copies matter where they would be taken as evidence about the noise. Maximum likelihood is left as other
 * programs compute it. */
static bool learn(struct gp_call *call, struct gp_model *model, bool warm) {
    const struct gp_spec *spec = &model->spec;
    struct error *err = &call->run.error;
    bool wary = gp_likelihood_kinds[spec->likelihood]->conjugate && !spec->noise.fixed &&
                spec->optimize.objective == GP_OBJECTIVE_MAP;
    if (wary && !gp_copies_find(&model->copies, &model->data, err))
        return false;
    if (model->copies.count == 0)
        return gp_learn(call, model, warm);
    struct gp_data all = model->data;
    gp_copies_warn(&model->copies, &all, &model->warnings);
    bool ok = gp_copies_remove(&model->data, &all, &model->copies, err) && gp_learn(call, model, warm);
    gp_data_clear(&model->data);
    model->data = all;
    return ok;
}

/* From the spec and data alone. The `earlier` values of the parameters, if not NULL, are one more start. */
static bool fit_afresh(struct gp_call *call, struct gp_model *model, const double *earlier) {
    struct error *err = &call->run.error;
    if (!gp_spec_complete(&model->spec, &model->data, err))
        return false;
    bool learning = gp_spec_learns(&model->spec);
    return choose_solver(call, model, learning) && check_rows(model, 0, err) &&
           set_multipliers(model, model->spec.output_variance, &call->run) &&
           set_values(model, earlier, &call->run) && (!learning || learn(call, model, earlier != NULL)) &&
           finish(call, model, NULL);
}

struct gp_model *gp_fit(struct gp_call *call, struct gp_spec *spec, struct gp_data *data) {
    struct gp_model *model = gp_model_new(&call->run.error);
    if (!model)
        return NULL;
    model->spec = *spec;
    model->data = *data;
    gp_enter(call);
    fit_afresh(call, model, NULL);
    if (gp_leave(call)) {
        *spec = (struct gp_spec){0};
        *data = (struct gp_data){0};
        return model;
    }
    gp_uncache(model);
    *spec = model->spec;
    model->spec = (struct gp_spec){0};
    model->data = (struct gp_data){0};
    gp_model_free(model);
    return NULL;
}

/* Where two factors do not fit, the old one has to be free to go, and the new one starts afresh. */
static bool may_inherit(const struct dev_device *device, const struct gp_model *model,
                        const struct gp_model *old) {
    const struct gp_solver_kind *kind = gp_solver_kinds[model->solver];
    const struct dev_info *info = dev_describe(device);
    struct gp_workload work = gp_workload_of(&model->spec, model->data.n + FACTOR_OVERHEAD_ROWS);
    return gp_solver_inherits(device, kind, &model->spec, model->data.n, old->appended_rows,
                              model->data.n - old->data.n) &&
           gp_likelihood_kinds[model->spec.likelihood]->conjugate && model->solver == gp_model_solver(old) &&
           gp_kernel_same_origins(&model->spec.kernel, &old->spec.kernel) &&
           (!kind->device_bytes || 2 * kind->device_bytes(&work, false) <=
                                       USABLE_SHARE * (double)min_size(info->memory, 2 * info->max_buffer));
}

/* At the old model's parameters, origins and jitter, on the solver that a fit of all the rows would choose.
 */
static bool extend(struct gp_call *call, struct gp_model *model, struct gp_model *old) {
    struct error *err = &call->run.error;
    gp_kernel_hold_origins(&model->spec.kernel);
    model->jitter = old->jitter;
    model->appended_rows = old->appended_rows + model->data.n - old->data.n;
    model->evaluations = old->evaluations;
    model->converged = old->converged;
    for (size_t i = 0; i < old->warnings.count; i++) {
        if (strcmp(old->warnings.items[i].code, "jitter") != 0 &&
            !gp_is_sites_warning(&old->warnings.items[i]))
            model->warnings.items[model->warnings.count++] = old->warnings.items[i];
    }
    /* With its origins held, the spec needs checking against the new rows alone. */
    struct gp_data more = gp_data_tail(&model->data, old->data.n);
    if (!gp_spec_complete(&model->spec, &more, err) ||
        !gp_copies_duplicate(&model->copies, &old->copies, err) || !choose_solver(call, model, false) ||
        !check_rows(model, old->data.n, err) || !set_multipliers(model, old->output_variance, &call->run) ||
        !set_values(model, old->values, &call->run))
        return false;
    if (model->solver == gp_model_solver(old)) {
        model->neighbors = old->neighbors;
        model->prediction_neighbors = old->prediction_neighbors;
    }
    struct gp_posterior *older = may_inherit(call->run.device, model, old) ? gp_pin_cached(old) : NULL;
    finish(call, model, older);
    if (older)
        gp_unpin(old);
    return dev_ok(&call->run);
}

struct gp_model *gp_append(struct gp_call *call, struct gp_model *old, const struct gp_data *more,
                           bool refit) {
    struct gp_model *model = gp_model_new(&call->run.error);
    gp_enter(call);
    if (model && gp_spec_copy(&model->spec, &old->spec, &old->data, &call->run.error) &&
        gp_data_grow(&model->data, &model->owners, &old->data, &old->owners, more, &call->run.error)) {
        if (refit) {
            fit_afresh(call, model, gp_admit_levels(&model->spec, more) ? NULL : old->values);
        } else {
            model->spec.gradient = false; /* It would cost O(n^3). */
            extend(call, model, old);
        }
    }
    if (gp_leave(call))
        return model;
    gp_model_free(model);
    return NULL;
}
