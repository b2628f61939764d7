#include "model/likelihood_json.h"

#include "model/gp_json.h"
#include "table/json/tree.h"

static void list_names(const char *names[GP_LIKELIHOODS]) {
    for (size_t type = 0; type < GP_LIKELIHOODS; type++)
        names[type] = gp_likelihood_kinds[type]->name;
}

static const char *shape_name(const struct gp_likelihood_kind *kind, size_t i) {
    return kind->parameters[gp_likelihood_has_noise(kind) + i]->name;
}

bool read_likelihood(const struct field_input *in, void *place) {
    struct gp_spec *spec = place;
    struct phrase path;
    bool object = json_is_object(in->value);
    struct field_input name = object ? field_member(in, "type", &path) : *in;
    if (!name.value)
        return fail(in->err, ERROR_INVALID, "missing_field", name.path,
                    "%s needs a type, such as \"student_t\"", in->path);
    const char *names[GP_LIKELIHOODS];
    size_t type;
    list_names(names);
    if (!read_choice(name.value, name.path, names, GP_LIKELIHOODS, &type, in->err))
        return false;
    spec->likelihood = (enum gp_likelihood_type)type;
    const struct gp_likelihood_kind *kind = gp_likelihood_kinds[type];
    struct field rows[1 + GP_MAX_LIKELIHOOD_SHAPES] = {{.name = "type"}};
    size_t count = gp_likelihood_shape_count(kind);
    for (size_t i = 0; i < count; i++)
        rows[1 + i] = (struct field){.name = shape_name(kind, i),
                                     .read = gp_read_parameter,
                                     .offset = i * sizeof(struct gp_parameter)};
    return !object || field_object_read(&(struct field_set){.rows = rows, .count = 1 + count}, in,
                                        spec->likelihood_shapes);
}

json_t *likelihood_to_json(const struct gp_spec *spec, const double *values) {
    const struct gp_likelihood_kind *kind = gp_likelihood_kinds[spec->likelihood];
    size_t count = gp_likelihood_shape_count(kind), first = gp_spec_parameter_count(spec) - count;
    json_t *out = count ? json_pack("{ss}", "type", kind->name) : json_string(kind->name);
    for (size_t i = 0; i < count; i++)
        json_put(&out, shape_name(kind, i), json_finite(values[first + i]));
    return out;
}

json_t *likelihood_schema(void) {
    const char *names[GP_LIKELIHOODS];
    list_names(names);
    json_t *properties = json_pack("{so}", "type", schema_of_choices(names, GP_LIKELIHOODS));
    for (size_t type = 0; type < GP_LIKELIHOODS; type++) {
        for (size_t i = 0; i < gp_likelihood_shape_count(gp_likelihood_kinds[type]); i++)
            json_put(&properties, shape_name(gp_likelihood_kinds[type], i),
                     schema_parse(SCHEMA_NAMED("Parameter")));
    }
    return json_pack("{s[o{ss so s[s] sb}]}", "anyOf", schema_of_choices(names, GP_LIKELIHOODS), "type",
                     "object", "properties", properties, "required", "type", "additionalProperties", false);
}
