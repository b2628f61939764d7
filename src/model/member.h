/* The members of a mixture. Each is one GP of the transformed data. Members that differ only in their
 * parameters share a form. Any thread. */
#pragma once

#include "gp/spec.h"
#include "model/transform.h"
#include "table/columns.h"

struct member_form {
    struct gp_spec gp; /* completed; its parameters' values and steering do not count */
    enum transform_type transform;
    bool *log_inputs; /* d flags, or NULL for none */
    bool even_months; /* dates are read as if every month had the same length */
};

/* Each form once. Start it as zeros. The forms do not move. */
struct form_list {
    size_t count;
    struct member_form **forms;
};

/* The list's own copy of a form for data shaped like `data`, which it makes if it has none. */
const struct member_form *form_list_add(struct form_list *list, const struct member_form *form,
                                        const struct gp_data *data, struct error *err);
void form_list_clear(struct form_list *list);

struct member {
    const struct member_form *form;
    double weight;
    double power;   /* of a Box-Cox transform */
    double *values; /* the flat parameters of the form's GP */
};

static inline struct transform member_transform(const struct member *member) {
    return (struct transform){member->form->transform, member->power};
}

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
/* The m points as the form's GP sees them. `to` may be `x`. */
void form_inputs(const struct member_form *form, const struct columns *columns, const double *x, size_t m,
                 double *to);

/* The rows as a member's GP sees them, on the heap; they must all be allowed. Noise for each row is carried
 * over to first order. `log_jacobian`, which may be NULL, gets the sum of log(dz/dy). Clear `to` in any case.
 */
bool form_data(const struct member_form *form, double power, const struct columns *columns,
               const struct gp_data *data, struct gp_data *to, double *log_jacobian, struct error *err);
