/* Learning on one set, in ask-and-tell form. It screens each family of starts by value, then descends from
 * the best of each, side by side, until they end or meet. Any thread. */
#pragma once

#include "gp/batch.h"
#include "gp/learn/minimise.h"
#include "gp/learn/space.h"

enum { LEARNER_FAMILIES = 3 };

struct learner {
    struct gp_learning *task;
    struct learn_space space;
    size_t families;
    struct family {
        size_t next, end; /* the starts to screen in the next round */
        double best;      /* the objective at `start` */
        double *start;
        bool descending;
        struct minimiser minimiser;
    } each[LEARNER_FAMILIES];
    bool drawing; /* it has finished, but for checking its draws */
    double *u, *gradient, *memory;
};

/* Whether a spec needs no starts but those that a learner makes. */
bool learner_takes(const struct gp_spec *spec);

/* False means out of memory. One whose set has no answer asks for nothing. Close it in any case. */
bool learner_open(struct learner *learner, struct gp_learning *task);
void learner_close(struct learner *learner);

/* Ends the screening, and starts the descents. */
void learner_descend(struct learner *learner);

/* How many points it wants evaluated next; their flat values; and their log likelihoods, with gradients once
 * it descends. */
size_t learner_count(const struct learner *learner);
void learner_ask(struct learner *learner, double *values);
void learner_tell(struct learner *learner, const double *likelihoods, const double *gradients);

/* Fills in the task's results. It then asks once more, if the task wants draws. */
void learner_finish(struct learner *learner);
