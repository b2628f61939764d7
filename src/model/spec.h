/* What a fit asks for. Any thread. */
#pragma once

#include "model/member.h"
#include "model/rows.h"

enum { MAX_MEMBERS = 1024 };

/* All zeros is one Matern-3/2 GP, with everything learned. */
struct model_spec {
    struct gp_spec gp;
    bool automatic;  /* search for the members; `gp` is then the plain model's spec */
    bool mean_given; /* else a member may have any mean */
    bool likelihood_given;
    bool transform_given;
    enum transform_type transform;
    struct gp_parameter power; /* of Box-Cox */
    bool *log_inputs;          /* d flags, or NULL when left out */
    size_t member_count;       /* that the request spells out, in place of a search */
    struct model_spec *members;

    /* Only one of those members has the rest. */
    double weight;
    bool output_given; /* else it is a member for every output */
    size_t output;
    bool even_months;
    bool partner_given; /* its output is co-kriged from this other: */
    size_t partner;
};

/* Whether rows with some inputs or outputs missing are used. It may be asked before the spec is completed. */
bool model_spec_takes_gaps(const struct model_spec *spec);

/* Of a completed spec: whether it neither searches nor lists members; and whether it is also Gaussian, with
 * no transform and no groups. */
bool model_spec_names_kernel(const struct model_spec *spec);
bool model_spec_is_one_gp(const struct model_spec *spec, const struct model_rows *rows);

/* Checks a spec against its rows, and spells out what was left out. Doing it twice changes nothing. */
bool model_spec_complete(struct model_spec *spec, const struct model_rows *rows,
                         const struct columns *columns, struct error *err);
/* Checks a spec that was stored, whose members need not take the rows that have been appended since. */
bool model_spec_restore(struct model_spec *spec, const struct gp_data *data, struct error *err);

/* Part of completing: whether the transform and the log scales that the spec names take these rows. */
bool model_spec_check_rows(const struct model_spec *spec, const struct gp_data *data,
                           const struct columns *columns, struct error *err);
bool log_inputs_check(const bool *log_inputs, const struct columns *columns, const struct gp_data *data,
                      struct error *err);

/* `to` can be cleared whether or not the copy succeeds. */
bool model_spec_copy(struct model_spec *to, const struct model_spec *from, const struct gp_data *data,
                     struct error *err);
void model_spec_clear(struct model_spec *spec);
