#include "model/spec.h"

#include <stdlib.h>

bool model_spec_takes_gaps(const struct model_spec *spec) {
    (void)spec;
    return false;
}

static bool count_levels(struct gp_spec *spec, const struct columns *columns, struct error *err) {
    if (columns->categories && !spec->levels && !(spec->levels = calloc(columns->d, sizeof *spec->levels)))
        return fail_memory(err);
    for (size_t j = 0; columns->categories && j < columns->d; j++)
        spec->levels[j] = columns->categories[j].count;
    return true;
}

bool model_spec_complete(struct model_spec *spec, const struct model_rows *rows,
                         const struct columns *columns, struct error *err) {
    return count_levels(&spec->gp, columns, err) && gp_spec_complete(&spec->gp, &rows->data, err);
}

void model_spec_clear(struct model_spec *spec) {
    gp_spec_clear(&spec->gp);
    free(spec->log_inputs);
    *spec = (struct model_spec){0};
}
