/* An output that is missing from some rows, informed by another that is not: recursive co-kriging. The output
 * is taken as a multiple of its partner's function, plus a Matern-3/2 GP and noise of its own. That GP has
 * the partner's posterior mean as one more input, which only its linear mean reads, so the multiple is
 * estimated with the mean. The partner's variance is added to its answers. For the device's holder. */
#pragma once

#include "model/ensemble/members.h"

/* Gives each unit of the group that lacks rows a partner, where that predicts its own rows at least as well
 * as its members do. */
bool cokriging_learn(struct gp_call *call, struct ensemble *ensemble, const struct columns *columns,
                     size_t group);

/* Answers a subquery of a unit that has a partner, as members_ask() would. A NULL `wanted` is leave-one-out.
 */
bool cokriging_answer(struct gp_call *call, const struct ensemble *ensemble, const struct columns *columns,
                      const struct gp_query *wanted, struct subquery *subquery);
