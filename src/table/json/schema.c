#include "table/json/schema.h"

#include "table/json/tree.h"

#include <string.h>

json_t *schema_parse(const char *text) {
    char *copy = strdup(text);
    for (char *quote = copy; quote && (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *schema = copy ? json_loads(copy, 0, NULL) : NULL;
    free(copy);
    return schema;
}

json_t *schema_of_choices(const char *const *choices, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_push(&list, json_string(choices[i]));
    return json_pack("{ss so}", "type", "string", "enum", list);
}

static json_t *schema_of_type(const struct field *row) {
    static const char *const plain[] = {[FIELD_CUSTOM] = "{}",
                                        [FIELD_FLAG] = SCHEMA_FLAG,
                                        [FIELD_COUNT] = SCHEMA_COUNT,
                                        [FIELD_NUMBER] = SCHEMA_NUMBER,
                                        [FIELD_POSITIVE] = "{'type':'number','exclusiveMinimum':0}",
                                        [FIELD_PROBABILITY] =
                                            "{'type':'number','exclusiveMinimum':0,'exclusiveMaximum':1}",
                                        [FIELD_TEXT] = SCHEMA_TEXT,
                                        [FIELD_CHOICE] = SCHEMA_TEXT,
                                        [FIELD_VALUE] = "{}",
                                        [FIELD_OBJECT] = "{}"};
    json_t *typed = row->choices   ? schema_of_choices(row->choices, row->choice_count)
                    : row->members ? schema_of_set(row->members)
                    : row->schema  ? schema_parse(row->schema)
                                   : schema_parse(plain[row->type]);
    if (row->schema && (row->choices || row->members))
        return json_pack("{s[oo]}", "anyOf", typed, schema_parse(row->schema));
    return typed;
}

json_t *schema_of_field(const struct field *row) {
    json_t *schema = schema_of_type(row);
    if (row->least)
        json_put(&schema, "minimum", json_count(row->least));
    if (row->most)
        json_put(&schema, "maximum", json_count(row->most));
    if (row->type == FIELD_FLAG && !row->given && !row->required)
        json_put(&schema, "default", json_boolean(row->fallback != 0));
    else if (row->type == FIELD_CHOICE && !row->given && !row->required)
        json_put(&schema, "default", json_string(row->choices[(size_t)row->fallback]));
    else if (row->fallback != 0)
        json_put(&schema, "default", json_real(row->fallback));
    if (row->meaning)
        json_put(&schema, "description", json_string(row->meaning));
    return schema;
}

struct object_schema {
    json_t *properties, *required;
};

static bool add_property(const struct field *row, void *context) {
    struct object_schema *object = context;
    if ((row->formats && !(row->formats & IN_JSON)) || json_object_get(object->properties, row->name))
        return true;
    json_put(&object->properties, row->name, schema_of_field(row));
    if (row->required)
        json_push(&object->required, json_string(row->name));
    return true;
}

json_t *schema_of_set(const struct field_set *set) {
    struct object_schema object = {json_object(), json_array()};
    field_set_each(set, add_property, &object);
    return json_pack("{ss so so sb}", "type", "object", "required", object.required, "properties",
                     object.properties, "additionalProperties", false);
}

/* Whatever is not a plain value is text there: names with commas between them, or JSON. */
static bool add_parameter(const struct field *row, void *context) {
    bool plain = row->type != FIELD_CUSTOM && row->type != FIELD_VALUE && row->type != FIELD_OBJECT;
    json_t *parameter =
        json_pack("{ss ss ss*}", "name", row->name, "in", "query", "description", row->meaning);
    if (plain || row->is_names || row->is_data)
        json_put(&parameter, "schema", plain ? schema_of_field(row) : schema_parse(SCHEMA_TEXT));
    else
        json_put(&parameter, "content",
                 json_pack("{s{so}}", "application/json", "schema", schema_of_type(row)));
    json_push(context, parameter);
    return true;
}

json_t *schema_of_query(const struct field_set *set) {
    json_t *parameters = json_array();
    field_set_each(set, add_parameter, (void *)&parameters);
    return parameters;
}
