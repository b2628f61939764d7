/* The ladder of ever larger subsets that ends at the model's own data and solver. For the device's holder. */
#pragma once

#include "gp/learn/subset.h"
#include "gp/model.h"
#include "gp/posterior.h"

enum { LEARN_MAX_STAGES = 32 };

struct learn_ladder {
    const struct gp_model *model;
    struct learn_keys keys;
    size_t count;
    struct learn_rung {
        size_t rows;
        enum gp_solver_type solver;
        bool thinned;          /* it has all the rows, and evaluates this many of their conditionals */
    } rungs[LEARN_MAX_STAGES]; /* largest first */
    bool has_stand_in; /* rung 1 has all the rows too, on a quicker solver, and may make rung 0 needless */
};

/* Clear the ladder whether or not this succeeds. */
bool learn_ladder_plan(struct learn_ladder *ladder, const struct dev_device *device,
                       const struct gp_model *model, struct error *err);
void learn_ladder_clear(struct learn_ladder *ladder);

/* Starts as all zeros. A stage has a subset of the rows; or, on a solver that can thin them, it has them all
 * and evaluates a sample of their conditionals. */
struct learn_stage {
    struct gp_data subset; /* empty when the stage has all the rows */
    bool thinned;          /* it has all the rows, on a solver that can sample them */
    size_t rows;
    double weight; /* how many rows each one that is evaluated stands for */
    struct gp_posterior *posterior;
};

/* Moves the stage, in place, up to a rung. False with no error in `run` when the rung's subset is of no use.
 */
bool learn_stage_move(struct learn_stage *stage, const struct learn_ladder *ladder, size_t rung,
                      struct dev_run *run);
/* Likewise to a close-up: a few patches at the data's full density, which the ladder may not have. */
bool learn_stage_close_up(struct learn_stage *stage, const struct learn_ladder *ladder, struct dev_run *run);
/* Likewise to a subset, the same for any rung, on that rung's solver. */
bool learn_stage_trial(struct learn_stage *stage, const struct learn_ladder *ladder, size_t rung,
                       struct dev_run *run);
void learn_stage_close(struct learn_stage *stage);
