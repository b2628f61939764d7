#include "model/search/search.h"

bool speaks_in_units(const struct gp_spec *spec, const struct gp_data *data) {
    const struct gp_parameter *noise = &spec->noise;
    return data->noise || spec->mean == GP_MEAN_KNOWN || noise->value > 0 || noise->start > 0 ||
           noise->min > 0 || noise->max > 0;
}

bool search_allows(const struct search *search, const struct search_set *set, enum transform_type transform) {
    const struct model_spec *spec = search->spec;
    if (spec->transform_given)
        return transform == spec->transform;
    return transform == TRANSFORM_NONE ||
           (!speaks_in_units(&spec->gp, &set->data) && first_forbidden(transform, &set->data) == set->data.n);
}
