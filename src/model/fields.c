#include "model/fields.h"

#include "model/gp_json.h"

#include <string.h>

static bool is_auto(const json_t *kernel) {
    return json_is_string(kernel) && strcmp(json_string_value(kernel), "auto") == 0;
}

static bool read_kernel(const struct field_input *in, void *kernel) {
    return is_auto(in->value) || gp_read_kernel(in, kernel);
}

static bool finish_spec(const struct field_input *in, void *target) {
    struct model_spec *spec = target;
    struct scope top = {in->value, in->path, in->err};
    const json_t *kernel = field_get(&top, "kernel");
    spec->mean_given = field_get(&top, "mean") != NULL;
    spec->automatic =
        (!kernel || is_auto(kernel)) && !spec->gp.gradient && spec->gp.optimize.objective != GP_OBJECTIVE_ML;
    return true;
}

static const struct field spec_rows[] = {
    {.name = "kernel",
     .meaning = "The covariance function. Left out, or auto, the model is searched for.",
     .read = read_kernel,
     FIELD_AT(struct model_spec, gp.kernel),
     .schema = SCHEMA_EITHER(SCHEMA_NAMED("Kernel"), "{'const':'auto'}")},
    {.members = &gp_model_fields, FIELD_AT(struct model_spec, gp)},
    {.members = &gp_fit_fields, FIELD_AT(struct model_spec, gp)},
};

const struct field_set model_spec_fields = {FIELD_ROWS(spec_rows), .finish = finish_spec};

/* One number stands for a list of it. */
static bool read_quantiles(const struct field_input *in, void *place) {
    struct model_query *query = place;
    bool list = json_is_array(in->value);
    size_t count = list ? json_array_size(in->value) : 1;
    if (count == 0 || count > MAX_QUANTILES)
        return fail(in->err, ERROR_INVALID, "wrong_length", in->path,
                    "%s must list 1 to %d probabilities, as in [0.1, 0.5, 0.9]", in->path, MAX_QUANTILES);
    double *quantiles = new_doubles(count);
    if (!(query->quantiles = quantiles))
        return fail_memory(in->err);
    query->quantile_count = count;
    for (size_t i = 0; i < count; i++) {
        struct phrase path;
        struct field_input item = list ? field_item(in, i, &path) : *in;
        if (!field_read(&(struct field){.type = FIELD_PROBABILITY}, &item, &quantiles[i]))
            return false;
    }
    return true;
}

void model_query_clear_options(struct model_query *query) {
    free((void *)query->quantiles);
    query->quantiles = NULL;
    query->quantile_count = 0;
}

static bool finish_query(const struct field_input *in, void *target) {
    const struct model_query *query = target;
    const char *spread = query->interval > 0 ? "interval"
                         : query->quantiles  ? "quantiles"
                         : query->has_exceed ? "exceed"
                                             : NULL;
    return query->variance || !spread ||
           fail(in->err, ERROR_INVALID, "conflicting_fields", spread,
                "%s needs the variance; leave out \"variance\": false", spread);
}

#define AT(member) FIELD_AT(struct model_query, member)

static const struct field query_rows[] = {
    {.name = "variance",
     .meaning = "false gives means only.",
     .type = FIELD_FLAG,
     AT(variance),
     .fallback = true},
    {.name = "include_noise",
     .meaning = "Spreads are those of a new observation. The default is true with a horizon.",
     .type = FIELD_FLAG,
     AT(include_noise)},
    {.name = "interval",
     .meaning = "A probability; adds lower and upper.",
     .type = FIELD_PROBABILITY,
     AT(interval)},
    {.name = "quantiles",
     .meaning = "Probabilities; adds quantiles.",
     .read = read_quantiles,
     .schema = SCHEMA_ONE_OR_LIST(SCHEMA_NUMBER)},
    {.name = "exceed",
     .meaning = "A threshold; adds the probability of lying above it.",
     .type = FIELD_NUMBER,
     AT(exceed),
     FIELD_GIVEN(struct model_query, has_exceed)},
    {.name = "average",
     .meaning = "One result, for the average over the points.",
     .type = FIELD_FLAG,
     AT(average)},
    {.name = "covariance", .meaning = "Adds the joint covariance.", .type = FIELD_FLAG, AT(covariance)},
    {.name = "samples", .meaning = "Adds this many joint draws.", .type = FIELD_COUNT, AT(samples)},
    {.name = "seed", .meaning = "For samples.", .type = FIELD_COUNT, AT(seed)},
    {.name = "gradient", .meaning = "Adds the gradients by the inputs.", .type = FIELD_FLAG, AT(gradient)},
};

const struct field_set model_query_fields = {FIELD_ROWS(query_rows), .finish = finish_query};

static const struct field description_rows[] = {
    {.members = &gp_description_fields},
};

const struct field_set model_description_fields = {FIELD_ROWS(description_rows)};

void model_schemas(json_t **schemas) {
    gp_schemas(schemas);
}
