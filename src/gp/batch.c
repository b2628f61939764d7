#include "gp/batch.h"

#include "base/util.h"
#include "gp/solver/state_space/batch.h"

/* The fastest first. */
static const struct gp_batch_kind *const KINDS[] = {&gp_state_space_batch, &gp_dense_batch};

const struct gp_batch_kind *gp_batch_kind_for(const struct gp_spec *shape, size_t n, size_t d) {
    for (size_t i = 0; gp_likelihood_kinds[shape->likelihood]->conjugate && i < COUNT_OF(KINDS); i++) {
        if (KINDS[i]->applies(shape, n, d))
            return KINDS[i];
    }
    return NULL;
}
