/* JSON Schemas from tables of fields, for OpenAPI. Any thread. Results are new references, or NULL when out
 * of memory. */
#pragma once

#include "table/json/field_set.h"

/* Pieces for a row's `schema`. */
#define SCHEMA_NUMBER "{'type':'number'}"
#define SCHEMA_NUMBER_OR_NULL "{'type':['number','null']}"
#define SCHEMA_COUNT "{'type':'integer','minimum':0}"
#define SCHEMA_FLAG "{'type':'boolean'}"
#define SCHEMA_TEXT "{'type':'string'}"
#define SCHEMA_COLUMN "{'type':['string','integer']}"
#define SCHEMA_LIST(item) "{'type':'array','items':" item "}"
#define SCHEMA_EITHER(a, b) "{'anyOf':[" a "," b "]}"
#define SCHEMA_ONE_OR_LIST(item) SCHEMA_EITHER(item, SCHEMA_LIST(item))
/* One of the document's components: those of web/openapi.json, and those that model_schemas() adds. */
#define SCHEMA_NAMED(name) "{'$ref':'#/components/schemas/" name "'}"

json_t *schema_parse(const char *text);
json_t *schema_of_choices(const char *const *choices, size_t count);
json_t *schema_of_field(const struct field *row);
/* An object with those of the set's fields that go with JSON, and no others. */
json_t *schema_of_set(const struct field_set *set);
/* The set's fields as OpenAPI parameters in the query string. */
json_t *schema_of_query(const struct field_set *set);
