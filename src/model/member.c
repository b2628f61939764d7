#include "model/member.h"

#include "base/util.h"
#include "gp/likelihood/check.h"
#include "model/calendar.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

size_t member_value_count(const struct member *member) {
    return gp_spec_parameter_count(&member->form->gp);
}

double member_noise(const struct member *member) {
    return gp_spec_noise(&member->form->gp, member->values);
}

double member_shape(const struct member *member) {
    const struct gp_spec *gp = &member->form->gp;
    const double *values = member->values + gp_kernel_parameter_count(&gp->kernel);
    return gp_outcome_at(gp_likelihood_kinds[gp->likelihood], values, (struct gp_moments){0, 0}).shape;
}

bool member_copy(struct member *to, const struct member *from, struct error *err) {
    *to = *from;
    return (to->values = duplicate(from->values, member_value_count(from) * sizeof(double))) ||
           fail_memory(err);
}

bool mixture_add(struct mixture *mixture, const struct member *member, struct error *err) {
    size_t count = mixture->count;
    if ((count & (count - 1)) == 0) { /* The room doubles at each power of 2. */
        struct member *members = realloc(mixture->members, max_size(2 * count, 1) * sizeof *members);
        if (!members)
            return fail_memory(err);
        mixture->members = members;
    }
    bool ok = member_copy(&mixture->members[count], member, err);
    mixture->count += ok;
    return ok;
}

/* Weights that add up to 1 but for rounding stay as they are, so that a description's members give the same
 * bits. */
void mixture_normalise(struct mixture *mixture) {
    struct member *members = mixture->members;
    size_t kept = 0;
    double total = 0;
    for (size_t i = 0; i < mixture->count; i++) {
        struct member member = members[i];
        if (!(member.weight > 0)) {
            free(member.values);
            continue;
        }
        size_t place = kept++;
        for (; place > 0 && members[place - 1].weight < member.weight; place--)
            members[place] = members[place - 1];
        members[place] = member;
        total += member.weight;
    }
    mixture->count = kept;
    for (size_t i = 0; fabs(total - 1) > 1e-12 && i < kept; i++)
        members[i].weight /= total;
}

void mixture_clear(struct mixture *mixture) {
    for (size_t i = 0; i < mixture->count; i++)
        free(mixture->members[i].values);
    free(mixture->members);
    *mixture = (struct mixture){0};
}

bool form_reads(const struct member_form *form, const double *x, size_t d) {
    for (size_t j = 0; form->log_inputs && j < d; j++) {
        if (form->log_inputs[j] && x[j] <= 0)
            return false;
    }
    return true;
}

size_t first_forbidden(enum transform_type transform, const struct gp_data *data) {
    for (size_t i = 0; transform != TRANSFORM_NONE && i < data->n * data->p; i++) {
        if (!isnan(data->y[i]) && !transform_allows((struct transform){.type = transform}, data->y[i]))
            return i;
    }
    return data->n * data->p;
}

bool form_takes(const struct member_form *form, const struct gp_data *data) {
    for (size_t i = 0; form->log_inputs && i < data->n; i++) {
        if (!form_reads(form, data->x + i * data->d, data->d))
            return false;
    }
    return first_forbidden(form->transform, data) == data->n * data->p &&
           gp_first_impossible(form->gp.likelihood, data) == data->n * data->p;
}

static bool evens_months(const struct member_form *form, const struct columns *columns, size_t input) {
    return form->even_months && columns->dates && columns->dates[input];
}

double form_input(const struct member_form *form, const struct columns *columns, size_t input, double x) {
    if (form->log_inputs && form->log_inputs[input])
        return log(x);
    return evens_months(form, columns, input) ? calendar_even_months(x) : x;
}

double form_input_slope(const struct member_form *form, const struct columns *columns, size_t input,
                        double x) {
    static const double STEP_DAYS = 1.0 / 1024; /* The map of months is straight between days. */
    if (form->log_inputs && form->log_inputs[input])
        return 1 / x;
    return evens_months(form, columns, input)
               ? (calendar_even_months(x + STEP_DAYS) - calendar_even_months(x - STEP_DAYS)) / (2 * STEP_DAYS)
               : 1;
}

void form_inputs(const struct member_form *form, const struct columns *columns, const double *x, size_t m,
                 double *to) {
    for (size_t i = 0; i < m; i++) {
        for (size_t j = 0; j < columns->d; j++)
            *to++ = form_input(form, columns, j, *x++);
    }
}

bool form_data(const struct member_form *form, double power, const struct columns *columns,
               const struct gp_data *data, struct gp_data *to, double *log_jacobian, struct error *err) {
    struct transform transform = {form->transform, power};
    if (!gp_data_select(to, data, NULL, data->n, err))
        return false;
    if (form->log_inputs || form->even_months)
        form_inputs(form, columns, to->x, to->n, to->x);
    if (log_jacobian)
        *log_jacobian = 0;
    for (size_t i = 0; transform.type != TRANSFORM_NONE && i < data->n * data->p; i++) {
        to->y[i] = transform_forward(transform, data->y[i]);
        if (log_jacobian)
            *log_jacobian += transform_log_slope(transform, data->y[i]);
        if (to->noise)
            to->noise[i / data->p] = transform_noise(transform, data->y[i], data->noise[i / data->p]);
    }
    return true;
}

struct gp_model *member_gp(struct gp_call *call, const struct member *member, const struct gp_spec *request,
                           const struct columns *columns, const struct gp_data *data) {
    struct gp_spec spec = {0};
    struct gp_data seen = {0};
    struct gp_model *gp = NULL;
    if (gp_spec_copy(&spec, &member->form->gp, data, &call->run.error) &&
        form_data(member->form, member->power, columns, data, &seen, NULL, &call->run.error)) {
        gp_spec_fix(&spec, member->values);
        spec_take_method(&spec, request);
        gp = gp_fit(call, &spec, &seen);
    }
    gp_spec_clear(&spec);
    gp_data_clear(&seen);
    return gp;
}

struct gp_model *member_gp_append(struct gp_call *call, const struct member *member,
                                  const struct columns *columns, struct gp_model *older,
                                  const struct gp_data *data) {
    struct gp_data added = gp_data_tail(data, older->data.n), seen;
    struct gp_model *gp =
        form_data(member->form, member->power, columns, &added, &seen, NULL, &call->run.error)
            ? gp_append(call, older, &seen, false)
            : NULL;
    gp_data_clear(&seen);
    return gp;
}

bool spec_allows_batches(const struct gp_spec *request) {
    return request->method != GP_METHOD_VECCHIA && request->solver != GP_SOLVER_VECCHIA &&
           !request->neighbors;
}

struct gp_spec gaussian_spec(const struct gp_spec *spec) {
    struct gp_spec gaussian = *spec;
    if (gp_support_of(spec->likelihood) != GP_REALS && spec->mean == GP_MEAN_KNOWN) /* It is of the link. */
        gaussian.mean = GP_MEAN_CONSTANT;
    gaussian.likelihood = GP_GAUSSIAN;
    memset(gaussian.likelihood_shapes, 0, sizeof gaussian.likelihood_shapes);
    return gaussian;
}

void spec_take_method(struct gp_spec *spec, const struct gp_spec *request) {
    spec->method = request->method;
    spec->solver = request->solver;
    spec->neighbors = request->neighbors;
    spec->one_of_many = request->one_of_many;
    spec->optimize.tolerance = request->optimize.tolerance;
}
