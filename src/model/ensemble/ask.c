#include "model/ensemble/ask.h"

#include "model/ensemble/cokriging.h"

bool units_ask(struct gp_call *call, const struct model *model, const struct gp_query *wanted,
               struct subquery *subqueries, size_t count) {
    for (size_t i = 0; i < count && dev_ok(&call->run); i++) {
        if (subqueries[i].index == PARTNERED)
            cokriging_answer(call, ensemble_of(model), &model->columns, wanted, &subqueries[i]);
    }
    return members_ask(call, ensemble_of(model), &model->columns, wanted, subqueries, count);
}
