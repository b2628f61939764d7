#include "server/format/suggest/request.h"

#include "server/format/suggest/trials.h"
#include "table/json/load.h"
#include "table/json/schema.h"

#include <math.h>

/* Whole numbers up to this have halves between them, and logarithms that tell them apart. */
static const double LARGEST_INTEGER = 1e13;

#define fail_field(in, code, format, ...)                                                                    \
    fail((in)->err, ERROR_INVALID, code, (in)->path, "%s " format, (in)->path, ##__VA_ARGS__)

static bool check_range(const struct field_input *in, void *target) {
    const struct dimension *range = target;
    double largest = range->integer ? LARGEST_INTEGER : MAX_MAGNITUDE;
    if (isnan(range->min) || isnan(range->max))
        return fail_field(in, "missing_field", "needs both min and max");
    if (range->min > range->max)
        return fail_field(in, "out_of_range", "has a min of %g, which is above its max of %g", range->min,
                          range->max);
    if (fmax(fabs(range->min), fabs(range->max)) > largest)
        return fail_field(in, "out_of_range", "must lie between %g and %g", -largest, largest);
    if (range->log && range->min <= 0)
        return fail_field(in, "out_of_range", "is on a log scale, so its min must be above 0");
    return !range->integer || (range->min == floor(range->min) && range->max == floor(range->max)) ||
           fail_field(in, "out_of_range", "is an integer, so its min and max must be whole numbers");
}

static const struct field range_rows[] = {
    {.name = "min", .type = FIELD_NUMBER, FIELD_AT(struct dimension, min)},
    {.name = "max", .type = FIELD_NUMBER, FIELD_AT(struct dimension, max)},
    {.name = "log", .type = FIELD_FLAG, FIELD_AT(struct dimension, log)},
    {.name = "integer", .type = FIELD_FLAG, FIELD_AT(struct dimension, integer)},
};

static const struct field_set range_fields = {FIELD_ROWS(range_rows), .finish = check_range};

static bool read_levels(const struct field_input *in, struct dimension *dimension) {
    size_t count = json_array_size(in->value);
    if (count == 0 || count > STUDY_MAX_LEVELS)
        return fail_field(in, "out_of_range", "must list 1 to %d choices, not %zu", STUDY_MAX_LEVELS, count);
    for (size_t i = 0; i < count; i++) {
        struct phrase path;
        struct field_input item = field_item(in, i, &path);
        if (json_is_array(item.value) || json_is_object(item.value))
            return fail_type(item.value, item.path, "a string, a number, true, false or null", in->err);
        if (json_string_length(item.value) > MAX_CHOICE_BYTES)
            return fail_field(&item, "out_of_range", "is longer than %d bytes", MAX_CHOICE_BYTES);
    }
    *dimension = (struct dimension){.max = (double)count - 1, .integer = true, .levels = count};
    return true;
}

static bool check_name(const struct field_input *in, const char *name) {
    return (name[strspn(name, " \t")] && strlen(name) <= MAX_CHOICE_BYTES) ||
           fail_field(in, "out_of_range", "needs names that are not blank, of at most %d bytes",
                      MAX_CHOICE_BYTES);
}

static bool read_space(const struct field_input *in, void *place) {
    struct suggest_request *request = place;
    size_t count = json_object_size(in->value);
    if (!json_is_object(in->value))
        return fail_type(in->value, in->path, "an object with a range or a list for each dimension", in->err);
    if (count == 0 || count > STUDY_MAX_DIMENSIONS)
        return fail_field(in, "out_of_range", "must have 1 to %d dimensions, not %zu", STUDY_MAX_DIMENSIONS,
                          count);
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)in->value, name, value) {
        struct phrase path;
        struct field_input own = field_member(in, name, &path);
        size_t j = request->study.d++;
        struct dimension *dimension = &request->study.dimensions[j];
        *dimension = (struct dimension){.min = NAN, .max = NAN};
        request->names[j] = name;
        request->levels[j] = json_is_array(value) ? value : NULL;
        if (!json_is_array(value) && !json_is_object(value))
            return fail_type(value, own.path,
                             "a range such as {\"min\": 0, \"max\": 1}, or a list of choices", in->err);
        if (!check_name(in, name) ||
            !(request->levels[j] ? read_levels(&own, dimension)
                                 : field_object_read(&range_fields, &own, dimension)))
            return false;
    }
    return true;
}

static bool check_limits(const struct field_input *in, void *target) {
    const struct constraint *limits = target;
    if (isinf(limits->min) && isinf(limits->max))
        return fail_field(in, "missing_field", "needs a min, a max or both");
    return limits->min < limits->max || fail_field(in, "out_of_range", "must have its min below its max");
}

static const struct field limit_rows[] = {
    {.name = "min", .type = FIELD_NUMBER, FIELD_AT(struct constraint, min)},
    {.name = "max", .type = FIELD_NUMBER, FIELD_AT(struct constraint, max)},
};

static const struct field_set limit_fields = {FIELD_ROWS(limit_rows), .finish = check_limits};

static bool read_constraints(const struct field_input *in, void *place) {
    struct suggest_request *request = place;
    if (!json_is_object(in->value))
        return fail_type(in->value, in->path, "an object such as {\"seconds\": {\"max\": 60}}", in->err);
    if (json_object_size(in->value) > STUDY_MAX_CONSTRAINTS)
        return fail_field(in, "out_of_range", "may limit at most %d results", STUDY_MAX_CONSTRAINTS);
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)in->value, name, value) {
        struct phrase path;
        struct field_input own = field_member(in, name, &path);
        size_t c = request->study.constraint_count++;
        request->study.constraints[c] = (struct constraint){-INFINITY, INFINITY};
        request->result_names[1 + c] = name;
        if (!check_name(in, name) || !field_object_read(&limit_fields, &own, &request->study.constraints[c]))
            return false;
    }
    return true;
}

static const char *const goal_names[STUDY_GOALS] = {"minimize", "maximize", "explore"};

static bool read_goal(const struct field_input *in, void *place) {
    struct suggest_request *request = place;
    if (request->result_names[0])
        return fail_field(in, "conflicting_fields", "does not go with %s; give one goal",
                          goal_names[request->study.goal]);
    while (request->study.goal < STUDY_EXPLORE && strcmp(goal_names[request->study.goal], in->path) != 0)
        request->study.goal++;
    if (!(request->result_names[0] = json_string_value(in->value)))
        return fail_type(in->value, in->path, "the name of a result of the trials", in->err);
    return check_name(in, request->result_names[0]);
}

static bool check_study(const struct field_input *in, void *target) {
    const struct suggest_request *request = target;
    const struct study *study = &request->study;
    if (study->d == 0)
        return fail_type(NULL, "space", "an object with a range or a list for each dimension", in->err);
    if (!request->result_names[0])
        return fail(
            in->err, ERROR_INVALID, "missing_field", "minimize",
            "give the goal as minimize, maximize or explore, with the name of a result of the trials");
    for (size_t r = 0; r <= study->constraint_count; r++) {
        for (size_t j = 0; j < study->d; j++) {
            if (strcmp(request->names[j], request->result_names[r]) == 0)
                return fail(
                    in->err, ERROR_INVALID, "conflicting_fields", r ? "constraints" : goal_names[study->goal],
                    "\"%.60s\" is a dimension of the space, so it cannot be a result too", request->names[j]);
        }
    }
    return true;
}

#define GOAL .type = FIELD_TEXT, .read = read_goal
#define AT(member) FIELD_AT(struct suggest_request, study.member)

static const struct field suggest_rows[] = {
    {.name = "space",
     .meaning = "For each dimension, a range or a list of choices.",
     .required = true,
     .read = read_space,
     .schema = "{'type':'object','additionalProperties':" SCHEMA_EITHER(
         "{'type':'object','required':['min','max'],'additionalProperties':false,'properties':{'min'"
         ":" SCHEMA_NUMBER ",'max':" SCHEMA_NUMBER ",'log':" SCHEMA_FLAG ",'integer':" SCHEMA_FLAG "}}",
         SCHEMA_LIST(SCHEMA_NAMED("TrialValue"))) "}"},
    {.name = "trials",
     .meaning = "The trials so far. One with no result is pending, and a result may be \"failed\".",
     .formats = IN_JSON,
     .is_data = true,
     .schema = SCHEMA_LIST(SCHEMA_NAMED("Trial"))},
    {.name = "minimize", .meaning = "The result to make small.", GOAL},
    {.name = "maximize", .meaning = "The result to make large.", GOAL},
    {.name = "explore", .meaning = "The result to learn everywhere.", GOAL},
    {.name = "constraints",
     .meaning = "For other results, the range in which a trial is feasible.",
     .read = read_constraints,
     .schema = "{'type':'object','additionalProperties':{'type':'object','additionalProperties':false,"
               "'properties':{'min':" SCHEMA_NUMBER ",'max':" SCHEMA_NUMBER "}}}"},
    {.name = "count",
     .meaning = "How many trials to suggest.",
     .type = FIELD_COUNT,
     AT(count),
     .fallback = 1,
     .least = 1,
     .most = STUDY_MAX_COUNT},
    {.name = "seed", .meaning = "Chooses among equally good answers.", .type = FIELD_COUNT, AT(seed)},
    {.name = "deterministic",
     .meaning = "A trial would give the same result again, so best goes by the results as they stand.",
     .type = FIELD_FLAG,
     AT(deterministic)},
};

const struct field_set suggest_call = {FIELD_ROWS(suggest_rows), .finish = check_study};

bool decode_suggest(const struct request_body *body, struct suggest_request *out, struct error *err) {
    *out = (struct suggest_request){.format = answer_format(body->accept)};
    if (body_format(body) == BODY_NPY || out->format == ANSWER_NPY)
        return fail(err, ERROR_INVALID, "unsupported_format", NULL,
                    "trials have names, so this call takes and gives JSON or CSV, and not .npy");
    return fields_load_call(&out->fields, body, &suggest_call, err) &&
           field_set_read(&suggest_call, &(struct field_input){out->fields.object, "", .err = err}, out) &&
           trials_read(body, out, err);
}

void suggest_request_clear(struct suggest_request *request) {
    study_clear(&request->study);
    fields_clear(&request->fields);
    sheet_clear(&request->sheet);
    free(request->rows);
}
