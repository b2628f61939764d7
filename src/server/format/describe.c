/* A model's description. */
#include "server/format/answer.h"

#include "model/fields.h"

#include <math.h>

static json_t *write_text(const void *text) {
    return json_text(text);
}

static json_t *write_count(const void *count) {
    return json_count(*(const size_t *)count);
}

static json_t *write_flag(const void *flag) {
    return json_boolean(*(const bool *)flag);
}

/* Inputs come first, then targets. Each goes by its name, or else its place in the table or in x. */
static json_t *name_column(const struct columns *c, size_t index) {
    char *const *names = index < c->d ? c->inputs : c->targets;
    return names ? json_text(names[index < c->d ? index : index - c->d])
                 : json_count(c->positions ? c->positions[index] : index);
}

static json_t *name_columns(const struct columns *c, size_t first, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_push(&list, name_column(c, first + i));
    return list;
}

static json_t *write_outputs(const void *place) {
    const struct columns *c = place;
    return has_output_axis(c) ? json_count(c->p) : field_absent();
}

static json_t *write_inputs(const void *place) {
    const struct columns *c = place;
    return c->inputs || c->positions ? name_columns(c, 0, c->d) : field_absent();
}

static json_t *write_target(const void *place) {
    const struct columns *c = place;
    if (!c->targets && !c->positions)
        return field_absent();
    return c->p == 1 ? name_column(c, c->d) : name_columns(c, c->d, c->p);
}

static json_t *name_flagged(const struct columns *c, const bool *flags) {
    json_t *list = json_array();
    for (size_t j = 0; flags && j < c->d; j++) {
        if (flags[j])
            json_push(&list, name_column(c, j));
    }
    return list;
}

static json_t *write_dates(const void *place) {
    const struct columns *c = place;
    return c->dates || c->inputs || c->positions ? name_flagged(c, c->dates) : field_absent();
}

static json_t *write_times(const void *place) {
    const struct columns *c = place;
    return c->times ? name_flagged(c, c->times) : field_absent();
}

static json_t *write_group(const void *place) {
    const struct columns *c = place;
    return c->group ? json_text(c->group) : field_absent();
}

static json_t *write_exposure(const void *place) {
    const struct model *model = place;
    if (!model->rows.data.exposure)
        return field_absent();
    return model->columns.exposure ? json_text(model->columns.exposure) : json_true();
}

static json_t *list_labels(const struct levels *levels) {
    json_t *list = json_array();
    for (size_t i = 0; i < levels->count; i++)
        json_push(&list, json_text(levels->labels[i]));
    return list;
}

/* Each under its name, or else its index among the inputs. */
static json_t *write_categories(const void *place) {
    const struct columns *c = place;
    if (!c->categories && !c->inputs && !c->positions)
        return field_absent();
    json_t *out = json_object();
    for (size_t j = 0; j < c->d; j++) {
        if (!columns_is_category(c, j))
            continue;
        json_t *name = c->inputs && *c->inputs[j] && !json_object_get(out, c->inputs[j])
                           ? json_text(c->inputs[j])
                           : json_sprintf("%zu", j);
        json_put(&out, json_string_value(name), list_labels(&c->categories[j]));
        json_decref(name);
    }
    return out;
}

static json_t *write_labels(const void *place) {
    const struct levels *levels = place;
    return levels->count ? list_labels(levels) : field_absent();
}

static json_t *write_groups(const void *place) {
    const struct levels *groups = place;
    return groups->count ? json_count(groups->count) : field_absent();
}

static json_t *write_ignored(const void *place) {
    const struct columns *c = place;
    if (!c->inputs && !c->positions)
        return field_absent();
    json_t *list = json_array();
    for (size_t i = 0; i < c->ignored.count; i++) {
        const char *name = c->ignored.names[i];
        json_push(&list, json_pack("{so so}", "column",
                                   c->inputs ? json_text(name) : json_count(strtoul(name, NULL, 10)),
                                   "reason", json_text(c->ignored.reasons[i])));
    }
    return list;
}

void push_warnings(json_t **list, const struct warnings *warnings) {
    for (size_t i = 0; i < warnings->count; i++)
        json_push(list, json_pack("{so so}", "code", json_text(warnings->items[i].code), "message",
                                  json_text(warnings->items[i].message)));
}

static json_t *write_warnings(const void *place) {
    const struct model *model = place;
    json_t *warnings = json_array();
    push_warnings(&warnings, &model->warnings);
    push_warnings(&warnings, model_outline(model).warnings);
    return warnings;
}

#define AT(member) FIELD_AT(struct model, member)

static const struct field head_rows[] = {
    {.name = "model", .required = true, .write = write_text, AT(name), .schema = SCHEMA_NAMED("Name")},
    {.name = "n",
     .meaning = "The rows in use.",
     .required = true,
     .type = FIELD_COUNT,
     .write = write_count,
     AT(rows.data.n)},
    {.name = "d",
     .meaning = "How many inputs.",
     .required = true,
     .type = FIELD_COUNT,
     .write = write_count,
     AT(rows.data.d)},
};

static const struct field tail_rows[] = {
    {.members = &model_description_fields},
    {.name = "outputs",
     .meaning = "How many, if y came as rows.",
     .type = FIELD_COUNT,
     .write = write_outputs,
     AT(columns)},
    {.name = "inputs", .write = write_inputs, AT(columns), .schema = SCHEMA_LIST(SCHEMA_COLUMN)},
    {.name = "target", .write = write_target, AT(columns), .schema = SCHEMA_ONE_OR_LIST(SCHEMA_COLUMN)},
    {.name = "dates",
     .meaning = "The inputs that were read as dates.",
     .write = write_dates,
     AT(columns),
     .schema = SCHEMA_LIST(SCHEMA_COLUMN)},
    {.name = "times",
     .meaning = "The inputs that were read as times of day.",
     .write = write_times,
     AT(columns),
     .schema = SCHEMA_LIST(SCHEMA_COLUMN)},
    {.name = "categories",
     .meaning = "The levels of each categorical input.",
     .write = write_categories,
     AT(columns),
     .schema = "{'type':'object','additionalProperties':" SCHEMA_LIST(SCHEMA_TEXT) "}"},
    {.name = "classes",
     .meaning = "The two values of a yes-or-no target. A mean is the probability of the second.",
     .write = write_labels,
     AT(columns.classes),
     .schema = SCHEMA_LIST("{'type':['string','number']}")},
    {.name = "groups",
     .meaning = "How many.",
     .type = FIELD_COUNT,
     .write = write_groups,
     AT(columns.groups)},
    {.name = "group_labels", .write = write_labels, AT(columns.groups), .schema = SCHEMA_LIST(SCHEMA_TEXT)},
    {.name = "group",
     .meaning = "The name of their column.",
     .type = FIELD_TEXT,
     .write = write_group,
     AT(columns)},
    {.name = "exposure",
     .meaning = "The name of its column, or true if it had none.",
     .write = write_exposure,
     .schema = SCHEMA_EITHER(SCHEMA_TEXT, SCHEMA_FLAG)},
    {.name = "ignored",
     .meaning = "The columns that were left out unasked.",
     .write = write_ignored,
     AT(columns),
     .schema =
         SCHEMA_LIST("{'type':'object','properties':{'column':" SCHEMA_COLUMN ",'reason':" SCHEMA_TEXT "}}")},
    {.name = "rows_skipped", .required = true, .type = FIELD_COUNT, .write = write_count, AT(rows_skipped)},
    {.name = "persist", .required = true, .type = FIELD_FLAG, .write = write_flag, AT(persist)},
    {.name = "warnings", .required = true, .write = write_warnings, .schema = SCHEMA_NAMED("Warnings")},
    {.name = "timing_ms",
     .meaning = "parse, compute and total.",
     .required = true,
     .schema = "{'type':'object','additionalProperties':" SCHEMA_NUMBER "}"},
};

static const struct field_set head_fields = {FIELD_ROWS(head_rows)}, tail_fields = {FIELD_ROWS(tail_rows)};
static const struct field description_sets[] = {{.members = &head_fields}, {.members = &tail_fields}};
const struct field_set description_fields = {FIELD_ROWS(description_sets)};

/* To the microsecond. An imported file may hold any double here. */
static double milliseconds(double value) {
    return isfinite(value * 1000) ? round(value * 1000) / 1000 : 0;
}

json_t *describe_model(const struct model *model, double total_ms) {
    json_t *out = json_object();
    field_set_write(&head_fields, model, &out);
    model_describe(model, &out);
    field_set_write(&tail_fields, model, &out);
    json_put(&out, "timing_ms",
             json_pack("{sf sf sf}", "parse", milliseconds(model->parse_ms), "compute",
                       milliseconds(model->compute_ms), "total", milliseconds(total_ms)));
    return out;
}
