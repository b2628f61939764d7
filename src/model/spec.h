/* What a fit asks for. Any thread. */
#pragma once

#include "model/member.h"
#include "model/rows.h"

/* All zeros is the default of every field. */
struct model_spec {
    struct gp_spec gp;
    bool automatic;  /* search for the members; `gp` is then the plain model's spec */
    bool mean_given; /* else a member may have any mean */
    bool transform_given;
    enum transform_type transform;
    struct gp_parameter power; /* of Box-Cox */
    bool *log_inputs;          /* d flags, or NULL when left out */
};

/* Whether rows with some inputs missing are used. It may be asked before the spec is completed. */
bool model_spec_takes_gaps(const struct model_spec *spec);

/* Checks a spec against its rows, and spells out what was left out. Doing it twice changes nothing. */
bool model_spec_complete(struct model_spec *spec, const struct model_rows *rows,
                         const struct columns *columns, struct error *err);
void model_spec_clear(struct model_spec *spec);
