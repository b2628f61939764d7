/* Finding the members of the automatic model, for many data sets at once. */
#pragma once

#include "gp/engine.h"
#include "model/member.h"
#include "model/spec.h"

enum { SUMMARY_SIZE = 256 };

/* One output of one group. */
struct search_set {
    struct gp_data data;     /* in the user's units, with one output and no gaps */
    enum gp_support support; /* the narrowest that has this output in every group */
    const double *plain; /* the learned values of the plain model: the first candidate, and the baseline */
    const struct gp_model *plain_gp; /* its GP, if that has been made; or NULL */

    /* A search leaves these. A set that it leaves without members gets the plain model. */
    struct mixture mixture;     /* the weights need not add up to 1 */
    char summary[SUMMARY_SIZE]; /* for a person, without a full stop: "A trend and a yearly season" */
};

struct search {
    struct gp_call *call;
    const struct model_spec *spec; /* what it gives holds for every member */
    const struct columns *columns;
    const struct member_form *plain_form;
    struct form_list *forms;
    double deadline; /* on clock_seconds(), or infinity. Past it, finish with the best so far */
    size_t count;
    struct search_set **sets;
};

/* A way to search, for one kind of data. */
struct search_kind {
    /* Any thread. */
    bool (*applies)(const struct model_spec *spec, const struct columns *columns, const struct gp_data *data);
    /* Any thread. Compiles what run() is likely to need for sets like `data`. */
    bool (*prepare)(struct gp_engine *engine, const struct model_spec *spec, const struct columns *columns,
                    const struct gp_data *data, struct error *err);
    /* Reports in `call->progress`. The same sets give the same members, whatever other sets are with them. */
    bool (*run)(const struct search *search);
};

/* Whether the request and the set's y leave this transform open to a member. */
bool search_allows(const struct search *search, const struct search_set *set, enum transform_type transform);

/* Whether the request says how large the noise or the mean is, in y's own units. No noise is none on any
 * scale. */
bool speaks_in_units(const struct gp_spec *spec, const struct gp_data *data);
