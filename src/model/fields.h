/* The fields that specify a model, ask it, and describe it. Any thread. */
#pragma once

#include "model/predict.h"
#include "table/json/schema.h"

/* Fills a struct model_spec, once the rows are read and before any is skipped. */
extern const struct field_set model_spec_fields;

/* Fills the options of a struct model_query, which may then hold memory for model_query_clear_options(). */
extern const struct field_set model_query_fields;
void model_query_clear_options(struct model_query *query);

/* What model_describe() writes. A row's own `write`, if it has one, gets the struct model. */
extern const struct field_set model_description_fields;

/* Adds the schemas that rows refer to by SCHEMA_NAMED(), in the manner of json_put(). */
void model_schemas(json_t **schemas);
