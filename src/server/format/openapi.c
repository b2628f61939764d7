/* The OpenAPI document: web/openapi.json, completed from the tables of fields. In that file, an operation's
 * "x-fields" names its call, and an answer may be written as the name of its schema. */
#include "model/fields.h"
#include "server/format/inference/inference.h"
#include "server/format/inspect_fields.h"
#include "server/format/suggest/request.h"

extern const char embedded_web_openapi_json[];

struct named_set {
    const char *name;
    const struct field_set *set;
};

static const struct named_set named_sets[] = {
    {"DescribeOptions", &describe_fields}, {"ExplainOptions", &explain_fields},
    {"PlotOptions", &plot_fields},         {"FitRequest", &fit_call},
    {"AppendRequest", &append_call},       {"PredictRequest", &predict_call},
    {"SuggestRequest", &suggest_call},     {"TableOptions", &fit_table_fields},
    {"Model", &description_fields},        {"InferenceParameters", &inference_parameters},
};

static json_t *reference(const char *kind, const char *name) {
    return json_pack("{ss}", "$ref", phrase("#/components/%s/%s", kind, name).text);
}

static bool add_parameters(json_t *operation) {
    const char *name = json_string_value(json_object_get(operation, "x-fields"));
    for (size_t i = 0; name && i < COUNT_OF(named_sets); i++) {
        if (strcmp(name, named_sets[i].name) != 0)
            continue;
        json_t *all = schema_of_query(named_sets[i].set), *own = json_object_get(operation, "parameters");
        bool ok = !own || json_array_extend(all, own) == 0;
        return json_object_set_new(operation, "parameters", all) == 0 && ok &&
               json_object_del(operation, "x-fields") == 0;
    }
    return true;
}

static bool add_responses(json_t *operation, const char *path) {
    const char *error = strncmp(path, "/v2", 3) == 0 ? "InferenceError" : "Error";
    json_t *responses = json_object_get(operation, "responses");
    const char *schema = json_string_value(json_object_get(responses, "200"));
    return (!schema || json_object_set_new(responses, "200",
                                           json_pack("{ss s{s{so}}}", "description", "Success.", "content",
                                                     "application/json", "schema",
                                                     reference("schemas", schema))) == 0) &&
           json_object_set_new(responses, "4XX", reference("responses", error)) == 0 &&
           json_object_set_new(responses, "5XX", reference("responses", error)) == 0;
}

static bool complete_paths(json_t *paths) {
    const char *path, *method;
    json_t *item, *operation;
    json_object_foreach (paths, path, item) {
        json_object_foreach (item, method, operation) {
            if (json_is_object(operation) && !(add_parameters(operation) && add_responses(operation, path)))
                return false;
        }
    }
    return true;
}

static bool complete_schemas(json_t *listed) {
    json_t *schemas = json_incref(listed);
    json_t *results = json_incref(json_object_get(json_object_get(schemas, "Prediction"), "properties"));
    results_schemas(&results);
    model_schemas(&schemas);
    for (size_t i = 0; i < COUNT_OF(named_sets); i++)
        json_put(&schemas, named_sets[i].name, schema_of_set(named_sets[i].set));
    bool ok = results && schemas;
    json_decref(results);
    json_decref(schemas);
    return ok;
}

json_t *describe_interface(void) {
    json_t *document = json_loads(embedded_web_openapi_json, 0, NULL);
    if (document &&
        json_object_set_new(json_object_get(document, "info"), "version", json_string(GPRD_VERSION)) == 0 &&
        complete_paths(json_object_get(document, "paths")) &&
        complete_schemas(json_object_get(json_object_get(document, "components"), "schemas")))
        return document;
    json_decref(document);
    return NULL;
}
