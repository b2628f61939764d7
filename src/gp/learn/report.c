#include "gp/learn/report.h"

#include "base/util.h"
#include "gp/learn/measure.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FEW_POINTS = 10 };

/* Names separated by commas, as many as a warning has room for. */
struct names {
    char text[200];
    size_t count;
    bool full;
};

static void add_name(struct names *names, const char *name) {
    size_t used = strlen(names->text);
    bool fits = used + strlen(name) + 8 < sizeof names->text;
    if (!names->full)
        snprintf(names->text + used, sizeof names->text - used, "%s%s", used ? ", " : "",
                 fits ? name : "...");
    names->full |= !fits;
    names->count++;
}

/* Appends the path to the kernel's flat parameter `index`. */
static void name_parameter(const struct gp_kernel *kernel, size_t index, char *name, size_t size) {
    size_t used = strlen(name), term = 0;
    if (!gp_kernel_is_leaf(kernel)) {
        while (index >= gp_kernel_parameter_count(&kernel->terms[term]))
            index -= gp_kernel_parameter_count(&kernel->terms[term++]);
        snprintf(name + used, size - used, ".terms[%zu]", term);
        name_parameter(&kernel->terms[term], index, name, size);
        return;
    }
    const struct gp_declaration *declared = gp_leaf_declaration(kernel, index);
    if (declared->role == GP_ROLE_SCALE && kernel->scale_list)
        snprintf(name + used, size - used, ".%s[%zu]", declared->name, index - 1);
    else
        snprintf(name + used, size - used, ".%s", declared->name);
}

static void warn_of_bounds(struct gp_model *model, const struct learn_space *space, const double *u) {
    struct names names = {0};
    for (size_t a = 0; a < space->count; a++) {
        const struct learn_axis *axis = &space->axes[a];
        if (axis->low == axis->high || axis->role == GP_ROLE_ANGLE || (u[a] > axis->low && u[a] < axis->high))
            continue;
        char name[160], entry[176];
        bool of_kernel = axis->index < gp_kernel_parameter_count(&model->spec.kernel);
        const struct gp_parameter *given = gp_spec_parameter(&model->spec, axis->index);
        if (!of_kernel && axis->role != GP_ROLE_NOISE && given->min == 0 && given->max == 0)
            continue; /* A likelihood's own bounds are its limiting cases. */
        snprintf(name, sizeof name, "%s", of_kernel ? "kernel" : axis->name);
        if (of_kernel)
            name_parameter(&model->spec.kernel, axis->index, name, sizeof name);
        snprintf(entry, sizeof entry, "%s (%s)", name, u[a] <= axis->low ? "min" : "max");
        add_name(&names, entry);
    }
    if (names.count)
        warnings_add(&model->warnings, "parameter_at_bound",
                     "learning stopped at a bound of %s; give a wider min or max to let it go further",
                     names.text);
}

static void warn_of_constant_inputs(struct gp_model *model) {
    const struct gp_data *data = &model->data;
    struct names names = {0};
    for (size_t j = 0; data->n > 1 && j < data->d; j++) {
        char name[24];
        snprintf(name, sizeof name, "%zu", j);
        if (learn_measure_column(data->x + j, data->n, data->d).range == 0)
            add_name(&names, name);
    }
    if (names.count)
        warnings_add(&model->warnings, "constant_input",
                     "nothing can be learned about an input that is the same in every row: input %s",
                     names.text);
}

static void warn(struct gp_model *model, const struct learn_objective *objective) {
    if (model->data.n <= FEW_POINTS)
        warnings_add(&model->warnings, "few_points",
                     "the parameters were learned from only %zu point%s, so they and the variances are rough",
                     model->data.n, model->data.n == 1 ? "" : "s");
    if (!objective->space->explained)
        warn_of_bounds(model, objective->space, objective->best);
    else if (model->data.n > 1)
        warnings_add(&model->warnings, "constant_target",
                     "the mean alone gives y exactly, so the data say nothing about the kernel or the noise");
    warn_of_constant_inputs(model);
    if (!model->converged)
        warnings_add(&model->warnings, "not_converged",
                     "learning stopped after %zu evaluations, %s; the parameters are the best found",
                     model->evaluations,
                     objective->exhausted ? "at optimize.max_evaluations or max_seconds"
                                          : "unable to make progress");
}

bool learn_report(struct gp_model *model, struct learn_objective *objective) {
    free(model->output_variance);
    model->output_variance = duplicate(objective->best_multipliers, model->data.p * sizeof(double));
    if (!model->output_variance)
        return fail_memory(&objective->call->run.error);
    learn_space_values(objective->space, objective->best, objective->values);
    for (size_t i = 0; i < objective->space->value_count; i++) {
        const struct gp_parameter *parameter = gp_spec_parameter(&model->spec, i);
        if (!parameter->fixed)
            model->values[i] = gp_parameter_within_steering(parameter, objective->values[i]);
    }
    model->evaluations = objective->evaluations;
    warn(model, objective);
    return true;
}
