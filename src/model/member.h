/* The members of a mixture. Each is one GP of the transformed data. Members that differ only in their
 * parameters share a form. Any thread. */
#pragma once

#include "gp/model.h"
#include "model/transform.h"
#include "table/columns.h"

#include <jansson.h>

struct member_form {
    struct gp_spec gp; /* completed; its parameters' values and steering do not count */
    enum transform_type transform;
    bool *log_inputs; /* d flags, or NULL for none */
    bool even_months; /* dates are read as if every month had the same length */
    size_t index;     /* in its list, which sets it */
};

/* Each form once. Start it as zeros. The forms do not move. */
struct form_list {
    size_t count;
    struct member_form **forms;
    json_t *indexes; /* by what tells the forms apart */
};

/* The list's own copy of a form for data shaped like `data`, which it makes if it has none. Threads may add
 * at once. */
const struct member_form *form_list_add(struct form_list *list, const struct member_form *form,
                                        const struct gp_data *data, struct error *err);
/* Adds a stored form in the next place, whatever the list has already. */
bool form_list_restore(struct form_list *list, const struct member_form *form, const struct gp_data *data,
                       struct error *err);
void form_list_clear(struct form_list *list);

/* By index among the d inputs, as a kernel's are. NULL is out of memory. */
json_t *describe_log_inputs(const struct member_form *form, size_t d);

struct member {
    const struct member_form *form;
    double weight;
    double power;   /* of a Box-Cox transform */
    double *values; /* the flat parameters of the form's GP */
};

static inline struct transform member_transform(const struct member *member) {
    return (struct transform){member->form->transform, member->power};
}

size_t member_value_count(const struct member *member);
/* The variance of the noise, on the GP's scale. */
double member_noise(const struct member *member);
/* The first further parameter of its likelihood, or 0. */
double member_shape(const struct member *member);
/* With values of its own, for free(). */
bool member_copy(struct member *to, const struct member *from, struct error *err);

/* Start it as zeros. */
struct mixture {
    size_t count;
    struct member *members;
};

/* Copies the member's values. */
bool mixture_add(struct mixture *mixture, const struct member *member, struct error *err);
/* Makes the weights add up to 1, drops those of 0, and puts the heaviest first. */
void mixture_normalise(struct mixture *mixture);
void mixture_clear(struct mixture *mixture);

/* Whether a form can read this point: its logarithms exist. */
bool form_reads(const struct member_form *form, const double *x, size_t d);
/* The index in y of the first value that a transform does not allow, or n x p. */
size_t first_forbidden(enum transform_type transform, const struct gp_data *data);
/* Whether a form reads every row, and allows every y. */
bool form_takes(const struct member_form *form, const struct gp_data *data);

/* One input as the form's GP sees it, and the derivative of that. */
double form_input(const struct member_form *form, const struct columns *columns, size_t input, double x);
double form_input_slope(const struct member_form *form, const struct columns *columns, size_t input,
                        double x);
/* The m points as the form's GP sees them. `to` may be `x`. */
void form_inputs(const struct member_form *form, const struct columns *columns, const double *x, size_t m,
                 double *to);

/* The rows as a member's GP sees them, on the heap; they must all be allowed. Noise for each row is carried
 * over to first order. `log_jacobian`, which may be NULL, gets the sum of log(dz/dy). Clear `to` in any case.
 */
bool form_data(const struct member_form *form, double power, const struct columns *columns,
               const struct gp_data *data, struct gp_data *to, double *log_jacobian, struct error *err);

/* Batches are exact, so a request for the approximation rules them out. */
bool spec_allows_batches(const struct gp_spec *request);
/* The same spec under the Gaussian likelihood. It shares the arrays. */
struct gp_spec gaussian_spec(const struct gp_spec *spec);
/* Copies what a request says of the solver, which holds for every member. */
void spec_take_method(struct gp_spec *spec, const struct gp_spec *request);

/* The device's holder only. The member's GP for these rows: from the start, or from `older`, its GP for the
 * leading ones. */
struct gp_model *member_gp(struct gp_call *call, const struct member *member, const struct gp_spec *request,
                           const struct columns *columns, const struct gp_data *data);
struct gp_model *member_gp_append(struct gp_call *call, const struct member *member,
                                  const struct columns *columns, struct gp_model *older,
                                  const struct gp_data *data);
