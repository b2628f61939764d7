/* One set's search: its candidates, and the rows on which they are being compared. Any thread. */
#pragma once

#include "model/search/search.h"

enum distance { DISTANCE_EUCLIDEAN, DISTANCE_MANHATTAN, DISTANCE_ROTATED, DISTANCE_GEOGRAPHIC };

/* What sets one candidate apart from another. All zeros but `terms` is the default GP. */
struct design {
    enum gp_kernel_type type;
    enum distance distance;
    size_t terms; /* such kernels in a sum, each with its own length scales */

    bool additive;       /* in place of those, a sum of such kernels that read one input each */
    bool plus_manhattan; /* the sum has a Manhattan kernel too, as its last term */
    struct transform transform;
    bool log_inputs; /* those that the selection names */
};

extern const struct design MATERN_DESIGN;

enum standing { CANDIDATE_WAITING, CANDIDATE_SCORED, CANDIDATE_OUT };

struct candidate {
    struct selection *selection;
    struct design design;
    enum standing standing;
    bool baseline; /* the others must show that they are better */

    bool held; /* it is to be scored at the values that it has */

    size_t width, draws;
    double *values; /* the flat parameters, then those of each draw; NULL until it is first learned */

    /* Of each row, given the others, in y's units; NULL for the finalists under Vecchia. */
    double *log_densities, *means;
    double score;           /* their sum, or else the log likelihood; less a penalty for each parameter */
    double unexplained;     /* their mean squared error over y's variance; 0 without them */
    double own_unexplained; /* the same on the scale of its transform */
    double weight;
};

enum {
    MOST_CANDIDATES = 20,
    MANY_ROWS = 4096, /* from which there is more to find than a subset shows, and each member is costly */
    HUGE_ROWS = 8192, /* from which a fit takes longer than all the work on subsets */
};

/* A candidate lighter than this does not go on to more rows, or become a member. */
static const double LEAST_WEIGHT = 0.05;
/* Box-Cox takes 1 from y^power, which would leave few of the digits of one that is smaller. */
static const double LEAST_POWERED = 1e-6;

struct selection {
    const struct search *search;
    struct search_set *set;

    bool *log_inputs; /* that the request names, or else those that are skewed; NULL is none */
    bool all_numbers; /* every input is a number that varies */
    bool is_map;      /* two or three inputs, all of them numbers */
    bool on_sphere;   /* two of the inputs are a longitude and a latitude */

    bool two_valued; /* y, which no transform can then change */
    /* Where y stops at 0, or at 0 and 1, a row at that end stands for all y beyond these; else they are
     * infinite. */
    double low_edge, high_edge;
    /* On all the rows. Leaving them out is then approximate, so the finalists are compared by likelihood, and
     * only one can win. */
    bool by_vecchia;

    const struct gp_data *rows; /* the set's own, or `subset` */
    struct gp_data subset;

    size_t count;
    struct candidate candidates[MOST_CANDIDATES]; /* the baseline first */
};

/* These give false when memory is out. Close the selection in any case. */
bool selection_open(struct selection *selection, const struct search *search, struct search_set *set);
/* Moves to at most this many rows, or to all. Every candidate that is not out waits to be learned again. */
bool selection_take_rows(struct selection *selection, size_t rows);
void selection_close(struct selection *selection);

static inline bool selection_has_all_rows(const struct selection *selection) {
    return selection->rows == &selection->set->data;
}

/* Rows at an edge have a probability, which a likelihood cannot be compared with. */
static inline bool selection_has_edge(const struct selection *selection) {
    return isfinite(selection->low_edge) || isfinite(selection->high_edge);
}

/* Whether two designs have the same GP, whatever they do to the data. */
bool design_has_same_gp(const struct design *a, const struct design *b);

/* The candidate of this design, or NULL. */
const struct candidate *selection_find(const struct selection *selection, struct design design);
/* Whether it is one of the two terms of a `plus_manhattan` sum, by itself. */
bool candidate_is_part_of(const struct candidate *part, const struct candidate *sum);
/* Adds a candidate, unless there is one of this design. */
void selection_enter(struct selection *selection, struct design design);

/* The design's form, which borrows the selection's `log_inputs`. Clear its `gp` in any case. */
bool design_form(const struct selection *selection, const struct design *design, struct member_form *form,
                 struct error *err);
