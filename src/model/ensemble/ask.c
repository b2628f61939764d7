#include "model/ensemble/ask.h"

#include "model/ensemble/cokriging.h"

bool units_ask(struct gp_call *call, const struct model *model, const struct gp_query *wanted,
               struct inquiry *inquiries, size_t count) {
    for (size_t i = 0; i < count && dev_ok(&call->run); i++) {
        if (inquiries[i].index == PARTNERED)
            cokriging_answer(call, ensemble_of(model), &model->columns, wanted, &inquiries[i]);
    }
    return members_ask(call, ensemble_of(model), &model->columns, wanted, inquiries, count);
}
