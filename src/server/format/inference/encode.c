#include "server/format/inference/inference.h"

#include "table/text/json.h"
#include "table/text/words.h"

static const struct result *find_result(const struct results *results, const char *name) {
    const struct result *result = results->items;
    while (strcmp(result->name, name) != 0)
        result++;
    return result;
}

static size_t count_values(const struct result *result) {
    size_t count = 1;
    for (size_t i = 0; i < result->rank; i++)
        count *= result->shape[i];
    return count;
}

static void write_tensor(struct buffer *out, const struct result *result, bool binary) {
    size_t count = count_values(result);
    buffer_text(out, "{\"name\":\"");
    buffer_text(out, result->name);
    buffer_text(out, "\",\"datatype\":\"FP64\",\"shape\":");
    for (size_t i = 0; i < result->rank; i++)
        buffer_text(out, phrase("%c%zu", i ? ',' : '[', result->shape[i]).text);
    if (binary) {
        buffer_text(out, phrase("],\"parameters\":{\"binary_data_size\":%zu}", count * sizeof(double)).text);
    } else {
        buffer_text(out, "],\"data\":");
        write_json_array(out, result->values, &count, 1);
    }
    buffer_text(out, "}");
}

/* Returns the length of the JSON. */
static size_t write_answer(struct buffer *out, const struct inference_request *request,
                           const struct results *results) {
    buffer_text(out, "{\"model_name\":\"");
    buffer_text(out, request->predict.model->name);
    buffer_text(out, request->id ? "\",\"id\":" : "\"");
    if (request->id)
        write_json(out, request->id);
    for (size_t i = 0; i < request->output_count; i++) {
        buffer_text(out, i ? "," : ",\"outputs\":[");
        write_tensor(out, find_result(results, request->outputs[i].name), request->outputs[i].binary);
    }
    buffer_text(out, "]");
    if (request->predict.warnings.count > 0) {
        buffer_text(out, ",\"parameters\":{\"warning\":");
        json_t *message = json_text(request->predict.warnings.items[0].message);
        out->failed |= !message;
        write_json(out, message);
        json_decref(message);
        buffer_text(out, "}");
    }
    buffer_text(out, "}\n");
    size_t length = out->size;
    for (size_t i = 0; i < request->output_count; i++) {
        const struct result *result = find_result(results, request->outputs[i].name);
        if (request->outputs[i].binary)
            buffer_add(out, result->values, count_values(result) * sizeof(double));
    }
    return length;
}

bool encode_inference(const struct inference_request *request, const struct model_prediction *prediction,
                      struct answer *out, size_t *json_length, struct error *err) {
    struct results results = {0};
    struct buffer bytes = {.failed = !results_collect(&results, &request->predict, prediction)};
    size_t length = bytes.failed ? 0 : write_answer(&bytes, request, &results);
    results_clear(&results);
    *json_length = length < bytes.size ? length : 0;
    return answer_take(&bytes, *json_length ? "application/octet-stream" : "application/json", out, err);
}

/* A row for each point; `width` is 0 when there is no second axis. */
static json_t *describe_shape(size_t width) {
    json_t *shape = json_pack("[i]", -1);
    if (width)
        json_push(&shape, json_integer((json_int_t)width));
    return shape;
}

static json_t *describe_tensor(const char *name, size_t width) {
    return json_pack("{ss ss so}", "name", name, "datatype", "FP64", "shape", describe_shape(width));
}

json_t *describe_inference_model(const struct model *model) {
    size_t p = has_output_axis(&model->columns) ? model->rows.data.p : 0;
    return json_pack("{ss ss s[o] s[oo]}", "name", model->name, "platform", "gprd", "inputs",
                     describe_tensor("x", model->rows.data.d), "outputs", describe_tensor("mean", p),
                     describe_tensor("variance", p));
}

static json_t *configure_tensor(const char *name, size_t width) {
    return json_pack("{ss ss so}", "name", name, "data_type", "TYPE_FP64", "dims", describe_shape(width));
}

json_t *describe_inference_config(const struct model *model) {
    size_t p = has_output_axis(&model->columns) ? model->rows.data.p : 0;
    return json_pack("{ss ss ss si s[o] s[oo]}", "name", model->name, "platform", "gprd", "backend", "gprd",
                     "max_batch_size", 0, "input", configure_tensor("x", model->rows.data.d), "output",
                     configure_tensor("mean", p), configure_tensor("variance", p));
}

json_t *describe_inference_error(const struct error *error) {
    json_t *out = describe_error(error);
    json_put(&out, "error", json_incref(json_object_get(out, "message")));
    json_object_del(out, "message");
    return out;
}
