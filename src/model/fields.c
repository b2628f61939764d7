#include "model/fields.h"

#include "model/gp_json.h"
#include "model/likelihood_json.h"
#include "table/choose.h"
#include "table/json/tree.h"

#include <stdlib.h>
#include <string.h>

static bool is_auto(const json_t *kernel) {
    return json_is_string(kernel) && strcmp(json_string_value(kernel), "auto") == 0;
}

static bool read_kernel(const struct field_input *in, void *kernel) {
    return is_auto(in->value) || gp_read_kernel(in, kernel);
}

static const struct field transform_rows[] = {
    {.name = "type",
     FIELD_CHOICES(transform_names),
     FIELD_AT(struct model_spec, transform),
     .required = true},
    {.name = "power",
     .meaning = "Of box_cox; learned if left out.",
     .read = gp_read_parameter,
     FIELD_AT(struct model_spec, power),
     .schema = SCHEMA_NAMED("Parameter")},
};

static const struct field_set transform_fields = {FIELD_ROWS(transform_rows)};

static bool read_transform(const struct field_input *in, void *place) {
    struct model_spec *spec = place;
    if (!json_is_object(in->value))
        return field_read(&transform_rows[0], in, &spec->transform);
    struct phrase path;
    return field_object_read(&transform_fields, in, spec) &&
           (spec->transform == TRANSFORM_BOX_COX || !field_member(in, "power", &path).value ||
            fail(in->err, ERROR_INVALID, "conflicting_fields", path.text,
                 "only the box_cox transform has a power"));
}

static bool read_log_inputs(const struct field_input *in, void *flags) {
    return read_input_flags(in, flags);
}

/* What a fit and each of its members have alike, besides the kernel. */
static const struct field gp_rows[] = {
    {.members = &gp_model_fields, FIELD_AT(struct model_spec, gp)},
    {.name = "likelihood",
     .meaning = "How y scatters about the function. Left out, the automatic model chooses.",
     .read = read_likelihood,
     FIELD_AT(struct model_spec, gp),
     FIELD_GIVEN(struct model_spec, likelihood_given),
     .schema = SCHEMA_NAMED("Likelihood")},
    {.name = "transform",
     .meaning = "The GP models this function of y. Answers stay in y's units.",
     .read = read_transform,
     FIELD_GIVEN(struct model_spec, transform_given),
     .schema = SCHEMA_NAMED("Transform")},
    {.name = "log_inputs",
     .meaning = "Inputs that are read on a log scale, by name or index.",
     .read = read_log_inputs,
     FIELD_AT(struct model_spec, log_inputs),
     .is_names = true,
     .schema = SCHEMA_ONE_OR_LIST(SCHEMA_COLUMN)},
};

static const struct field_set gp_fields = {FIELD_ROWS(gp_rows)};

static const struct field member_rows[] = {
    {.name = "weight",
     .meaning = "Its share of the mixture; the weights are scaled to add up to 1.",
     .type = FIELD_POSITIVE,
     FIELD_AT(struct model_spec, weight),
     .fallback = 1},
    {.name = "output",
     .meaning = "Which of several outputs it models, from 0. Left out, all of them.",
     .type = FIELD_COUNT,
     FIELD_AT(struct model_spec, output),
     FIELD_GIVEN(struct model_spec, output_given)},
    {.name = "partner",
     .meaning = "Another output, from which its own is co-kriged in place of its members.",
     .type = FIELD_COUNT,
     FIELD_AT(struct model_spec, partner),
     FIELD_GIVEN(struct model_spec, partner_given)},
    {.name = "kernel",
     .read = gp_read_kernel,
     FIELD_AT(struct model_spec, gp.kernel),
     .schema = SCHEMA_NAMED("Kernel")},
    {.members = &gp_fields},
    {.name = "even_months",
     .meaning = "Dates are read as if every month had the same length.",
     .type = FIELD_FLAG,
     FIELD_AT(struct model_spec, even_months)},
};

static const struct field_set member_fields = {FIELD_ROWS(member_rows)};

static bool read_members(const struct field_input *in, void *place) {
    struct model_spec *spec = place;
    size_t count = json_array_size(in->value);
    if (!json_is_array(in->value))
        return fail_type(in->value, in->path, "a list of members, as in a description", in->err);
    if (count == 0)
        return fail(in->err, ERROR_INVALID, "empty", in->path,
                    "members is empty; leave it out to search for them");
    if (count > MAX_MEMBERS)
        return fail(in->err, ERROR_TOO_LARGE, "too_many_members", in->path,
                    "members has %zu items, and the limit is %d; no setting raises it", count, MAX_MEMBERS);
    if (!(spec->members = calloc(count, sizeof *spec->members)))
        return fail_memory(in->err);
    spec->member_count = count;
    for (size_t i = 0; i < count; i++) {
        struct phrase path;
        struct field_input item = field_item(in, i, &path);
        if (!field_object_read(&member_fields, &item, &spec->members[i]))
            return false;
    }
    return true;
}

static bool finish_spec(const struct field_input *in, void *target) {
    struct model_spec *spec = target;
    struct scope top = {in->value, in->path, in->err};
    const json_t *kernel = field_get(&top, "kernel");
    spec->mean_given = field_get(&top, "mean") != NULL;
    spec->automatic = !kernel || is_auto(kernel);
    return spec->automatic || spec->member_count == 0 ||
           fail(in->err, ERROR_INVALID, "conflicting_fields", "members",
                "a kernel names one GP, and members a mixture of them; leave out one or the other");
}

static const struct field spec_rows[] = {
    {.name = "kernel",
     .meaning = "The covariance function. Left out, or auto, the model is searched for.",
     .read = read_kernel,
     FIELD_AT(struct model_spec, gp.kernel),
     .schema = SCHEMA_EITHER(SCHEMA_NAMED("Kernel"), "{'const':'auto'}")},
    {.members = &gp_fields},
    {.name = "members",
     .meaning = "Those of a description: the same model again, with no search.",
     .read = read_members,
     .schema = SCHEMA_LIST(SCHEMA_NAMED("Member"))},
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
    {.name = "output_covariance",
     .meaning = "Adds the covariance between the outputs at each point.",
     .type = FIELD_FLAG,
     AT(output_covariance)},
    {.name = "samples", .meaning = "Adds this many joint draws.", .type = FIELD_COUNT, AT(samples)},
    {.name = "seed", .meaning = "For samples.", .type = FIELD_COUNT, AT(seed)},
    {.name = "gradient", .meaning = "Adds the gradients by the inputs.", .type = FIELD_FLAG, AT(gradient)},
};

const struct field_set model_query_fields = {FIELD_ROWS(query_rows), .finish = finish_query};

static const struct field description_rows[] = {
    {.members = &gp_description_fields},
    {.name = "summary", .meaning = "What the search found, for a person.", .schema = SCHEMA_TEXT},
    {.name = "members",
     .meaning = "The GPs whose mixture the model is, heaviest first.",
     .schema = SCHEMA_LIST(SCHEMA_NAMED("Member"))},
    {.name = "outliers",
     .meaning = "The rows that were discounted, numbered as in messages.",
     .schema = SCHEMA_LIST(SCHEMA_COUNT)},
    {.name = "transform",
     .meaning = "Of a named kernel that has a transform or log_inputs.",
     .schema = SCHEMA_NAMED("Transform")},
    {.name = "log_inputs",
     .meaning = "Likewise, by index among the inputs.",
     .schema = SCHEMA_LIST(SCHEMA_COUNT)},
};

const struct field_set model_description_fields = {FIELD_ROWS(description_rows)};

void model_schemas(json_t **schemas) {
    gp_schemas(schemas);
    json_put(schemas, "Likelihood", likelihood_schema());
    json_put(
        schemas, "Transform",
        json_pack("{s[oo]}", "anyOf", schema_of_field(&transform_rows[0]), schema_of_set(&transform_fields)));
    json_put(schemas, "Member", schema_of_set(&member_fields));
}
