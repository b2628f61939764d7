/* A model that is a mixture of GPs for each output of each group: the automatic model, a transformed GP, or a
 * grouped fit. This is its state, which the files of this folder share. */
#pragma once

#include "gp/model.h"
#include "model/estimator.h"

/* See cokriging.h. */
struct cokriging {
    double *values;                /* of its GP, d + COKRIGING_VALUES; NULL when the unit has no partner */
    size_t partner;                /* an output */
    _Atomic(struct gp_model *) gp; /* made when it is first needed */
};

enum { COKRIGING_VALUES = 2 };

/* One output of one group. */
struct unit {
    struct gp_data data; /* the group's rows that it uses, with this output alone */
    size_t *
        places; /* of those among the group's; NULL when it uses them all, and then only `y` can be its own */
    struct gp_copies copies;         /* that it does not use, by their places */
    struct mixture mixture;          /* empty when the group could not be fitted */
    struct member plain;             /* with weight 0: it answers only where no member can */
    char *summary;                   /* or NULL */
    size_t outlier_count, *outliers; /* the numbers of the rows that it discounts, rising */
    /* Each member's GP, then the plain one's. One is made when it is first needed, by the device's holder. */
    _Atomic(struct gp_model *) *gps;
    struct cokriging cokriging;
};

struct group {
    struct gp_data data; /* with the gaps filled */
    bool owns_data;      /* else it is all the model's rows, as they stand */
    size_t basis_rows;   /* gaps are inferred from this many leading rows: those that it was fitted to */
};

struct ensemble {
    struct estimator estimator;
    struct model_spec spec;
    struct form_list forms;
    struct gp_data_owners owners; /* of the rows' arrays, once they are shared with other versions */
    struct partition partition;   /* of a grouped model */
    size_t group_count;           /* 1 for a model without groups */
    struct group *groups;
    struct unit *units; /* group_count x p */
    /* The GP that the description's top level is of: the plain model, or a named kernel's one member. A
     * grouped model has none. */
    struct gp_model *described;
    struct warnings warnings;
};

static inline struct ensemble *ensemble_of(const struct model *model) {
    return (struct ensemble *)model->estimator;
}

static inline size_t unit_count(const struct ensemble *ensemble) {
    return ensemble->group_count * ensemble->estimator.rows.data.p;
}

static inline struct unit *unit_of(const struct ensemble *ensemble, size_t group, size_t output) {
    return &ensemble->units[group * ensemble->estimator.rows.data.p + output];
}

/* The place among all the model's rows of one of a group's. */
static inline size_t group_row(const struct ensemble *ensemble, size_t group, size_t place) {
    return ensemble->partition.rows ? partition_rows(&ensemble->partition, group)[place] : place;
}

/* The plain model comes after the members. */
static inline const struct member *unit_member(const struct unit *unit, size_t index) {
    return index < unit->mixture.count ? &unit->mixture.members[index] : &unit->plain;
}

/* Any thread. With no rows, spec or members yet. */
struct ensemble *ensemble_new(const struct estimator_kind *kind, struct error *err);
void ensemble_free(struct estimator *estimator);
/* The ensemble if all went well; otherwise it frees it, and gives NULL. */
struct estimator *ensemble_finish(struct ensemble *ensemble, bool ok);

/* Any thread. Makes the groups and empty units for the rows and the spec that it has been given.
 * `basis_rows`, if not NULL, has each group's; 0 is all its rows. */
bool ensemble_divide(struct ensemble *ensemble, size_t group_count, const size_t *basis_rows,
                     struct error *err);

/* Any thread. Whether its one unit uses all the rows as they stand. Then so can an ensemble that has more
 * such rows after them, which the second call sets up in place of ensemble_divide(), without reading any. */
bool ensemble_is_whole(const struct ensemble *ensemble);
bool ensemble_keep_whole(struct ensemble *ensemble, size_t basis_rows, struct error *err);

/* Any thread. What infers a group's gaps. */
struct imputer *ensemble_imputer(const struct ensemble *ensemble, size_t group, struct error *err);

/* Any thread. Vecchia if any GP that it has made is. */
enum gp_method ensemble_method(const struct ensemble *ensemble);

/* Any thread. A group's rows as they were sent, on the heap. Clear `to` in any case. */
bool ensemble_group_rows(const struct ensemble *ensemble, size_t group, struct gp_data *to,
                         struct error *err);

/* Any thread. Gives an empty unit these members, which it takes over, and a copy of the plain model. */
bool unit_fill(struct unit *unit, struct mixture *mixture, const struct member *plain, const char *summary,
               struct error *err);
/* Any thread. Frees all but its rows. */
void unit_empty(struct unit *unit);
/* Any thread. Copies the values, which may be NULL. */
bool unit_set_partner(struct unit *unit, size_t partner, const double *values, struct error *err);
/* Any thread. Copies the numbers. */
bool unit_set_outliers(struct unit *unit, const size_t *rows, size_t count, struct error *err);
