#include "server/format/inference/inference.h"

#include "base/util.h"
#include "model/fields.h"
#include "server/format/query.h"
#include "table/json/load.h"
#include "table/npy.h"

#include <ctype.h>

/* The lists of shape and data lie in the body, its inputs, and one of those. */
enum { LIST_DEPTH = 3 };

struct decoder {
    struct reading reading;
    struct rows rows;
    const char *bytes; /* the binary tensors that are still to be read */
    size_t size;
    struct error *err;
};

/* Its `parameters`, which may be left out. content_type is MLServer's hint on what to convert a tensor to. */
static bool open_parameters(const struct scope *owner, const char *name, struct phrase *path,
                            struct scope *out) {
    const char *const names[] = {name, "content_type"};
    *path = field_path(owner, "parameters");
    *out = (struct scope){field_get(owner, "parameters"), path->text, owner->err};
    return !out->object || fields_known(out, names, COUNT_OF(names));
}

static bool require_choice(const struct scope *scope, const char *name, const char *const *choices,
                           size_t count, size_t *out) {
    return read_choice(field_get(scope, name), field_path(scope, name).text, choices, count, out, scope->err);
}

static bool read_list(const struct decoder *d, const struct scope *input, const char *name, unsigned flags,
                      struct matrix *out) {
    struct array_source source = {d->reading.body, &d->reading.fields, NULL};
    return array_read(&source, field_get(input, name), field_path(input, name).text, flags, out, d->err);
}

static bool read_shape(const struct decoder *d, const struct scope *input, struct packed *tensor,
                       bool *nested) {
    struct matrix shape = {0};
    bool ok = read_list(d, input, "shape", 0, &shape), valid = ok && !shape.nested && shape.rows <= 2;
    size_t sizes[2] = {1, 1};
    for (size_t i = 0; valid && i < shape.rows; i++) {
        valid = shape.values[i] >= 1 && shape.values[i] < 0x1p31 &&
                shape.values[i] == (double)(size_t)shape.values[i];
        sizes[i] = valid ? (size_t)shape.values[i] : 0;
    }
    tensor->rows = sizes[0];
    tensor->width = sizes[1];
    *nested = shape.rows == 2;
    matrix_clear(&shape);
    return ok &&
           (valid || fail(d->err, ERROR_INVALID, "out_of_range", field_path(input, "shape").text,
                          "%s.shape must be [points, inputs] or [points], each at least 1", input->path));
}

static bool read_datatype(const struct scope *input, struct packed *tensor) {
    static const char *const names[] = {"FP64", "FP32",   "FP16",   "INT64",  "INT32", "INT16",
                                        "INT8", "UINT64", "UINT32", "UINT16", "UINT8"};
    size_t index;
    if (!require_choice(input, "datatype", names, COUNT_OF(names), &index))
        return false;
    tensor->kind = (char)tolower(*names[index]);
    tensor->size = strtoul(strpbrk(names[index], "1368"), NULL, 10) / 8;
    return true;
}

static bool read_binary(struct decoder *d, const struct scope *input, size_t size, struct packed *tensor,
                        struct matrix *out) {
    size_t count = tensor->rows * tensor->width;
    if (field_get(input, "data"))
        return fail(d->err, ERROR_INVALID, "conflicting_fields", input->path,
                    "%s has both data and binary_data_size", input->path);
    if (size > d->size || size / tensor->size != count || size % tensor->size != 0)
        return fail(
            d->err, ERROR_INVALID, "wrong_length", input->path,
            "%s has %zu values of %zu bytes, its binary_data_size is %zu, and %zu bytes are left after the "
            "Inference-Header-Content-Length",
            input->path, count, tensor->size, size, d->size);
    if (!(out->values = body_allocate(d->reading.body, count, sizeof(double), d->err)))
        return false;
    tensor->bytes = d->bytes;
    packed_read(tensor, NULL, tensor->width, out->values);
    d->bytes += size;
    d->size -= size;
    return true;
}

static bool read_data(const struct decoder *d, const struct scope *input, const struct packed *tensor,
                      struct matrix *out) {
    return read_list(d, input, "data", ARRAY_NULLS, out) &&
           ((out->rows * out->width == tensor->rows * tensor->width &&
             (!out->nested || out->width == tensor->width)) ||
            fail(d->err, ERROR_INVALID, "wrong_length", field_path(input, "data").text,
                 "%s.data has %zu x %zu values, but its shape is %zu x %zu", input->path, out->rows,
                 out->width, tensor->rows, tensor->width));
}

static bool read_input(struct decoder *d, const struct scope *input) {
    static const char *const fields[] = {"name", "shape", "datatype", "parameters", "data"};
    const char *names[PARTS - 1] = {part_kinds[PART_X].field};
    for (enum table_part part = PART_NOISE; part < PARTS; part++)
        names[part - 1] = part_kinds[part].field;
    struct packed tensor = {0};
    struct phrase path;
    struct scope parameters;
    size_t which, size = 0;
    bool nested;
    if (!fields_known(input, fields, COUNT_OF(fields)) ||
        !require_choice(input, "name", names, COUNT_OF(names), &which) || !read_datatype(input, &tensor) ||
        !read_shape(d, input, &tensor, &nested) ||
        !open_parameters(input, "binary_data_size", &path, &parameters) ||
        !field_count(&parameters, "binary_data_size", 1, SIZE_MAX, &size))
        return false;
    struct matrix *out = &d->rows.parts[which == 0 ? PART_X : which + 1];
    if (out->values)
        return fail(d->err, ERROR_INVALID, "duplicate_field", input->path, "two inputs are named %s",
                    names[which]);
    if (!(size ? read_binary(d, input, size, &tensor, out) : read_data(d, input, &tensor, out)))
        return false;
    *out =
        (struct matrix){.rows = tensor.rows, .width = tensor.width, .values = out->values, .nested = nested};
    return true;
}

static bool read_inputs(struct decoder *d, const struct scope *top) {
    const json_t *inputs = field_get(top, "inputs");
    if (!json_is_array(inputs))
        return fail_type(inputs, "inputs", "a list of tensors", d->err);
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        struct phrase path = phrase("inputs[%zu]", i);
        if (!read_input(d, &(struct scope){json_array_get(inputs, i), path.text, d->err}))
            return false;
    }
    if (!d->rows.parts[PART_X].values)
        return fail(d->err, ERROR_INVALID, "missing_field", "inputs", "inputs needs a tensor named x");
    return d->size == 0 || fail(d->err, ERROR_INVALID, "wrong_length", "inputs",
                                "the body has %zu bytes that no binary_data_size accounts for", d->size);
}

static bool read_output(const struct scope *output, const char *const *offered, size_t count, bool binary,
                        struct inference_request *out) {
    static const char *const fields[] = {"name", "parameters"};
    struct phrase path;
    struct scope parameters;
    size_t which;
    if (!fields_known(output, fields, COUNT_OF(fields)) ||
        !require_choice(output, "name", offered, count, &which) ||
        !open_parameters(output, "binary_data", &path, &parameters) ||
        !field_flag(&parameters, "binary_data", &binary))
        return false;
    for (size_t i = 0; i < out->output_count; i++) {
        if (out->outputs[i].name == offered[which])
            return fail(output->err, ERROR_INVALID, "duplicate_field", output->path,
                        "two outputs are named %s", offered[which]);
    }
    out->outputs[out->output_count++] = (struct inference_output){offered[which], binary};
    return true;
}

/* All that the parameters ask for, unless some are listed. The mean alone skips the variance's work. */
static bool read_outputs(const struct scope *top, bool binary, struct inference_request *out) {
    const json_t *outputs = field_get(top, "outputs");
    struct model_query *query = &out->predict.query;
    const char *offered[MAX_RESULTS];
    size_t count = results_names(query, offered);
    if (outputs && !json_is_array(outputs))
        return fail_type(outputs, "outputs", "a list", top->err);
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        struct phrase path = phrase("outputs[%zu]", i);
        if (!read_output(&(struct scope){json_array_get(outputs, i), path.text, top->err}, offered, count,
                         binary, out))
            return false;
    }
    for (size_t i = 0; json_array_size(outputs) == 0 && i < count; i++)
        out->outputs[out->output_count++] = (struct inference_output){offered[i], binary};
    if (out->output_count == 1 && out->outputs[0].name == offered[0]) {
        model_query_clear_options(query);
        *query = (struct model_query){.include_noise = query->include_noise, .average = query->average};
    }
    return true;
}

static const struct field own_parameters[] = {
    {.name = "binary_data_output", .meaning = "Outputs follow the JSON as bytes.", .type = FIELD_FLAG},
    {.name = "group",
     .meaning = "The group of all the points.",
     .schema = "{'type':['string','number','boolean']}"},
    {.name = "content_type", .meaning = "MLServer's hint, which has no effect.", .schema = SCHEMA_TEXT},
    {.name = "priority", .meaning = "Triton's, which has no effect.", .schema = SCHEMA_COUNT},
    {.name = "timeout", .meaning = "Triton's, which has no effect.", .schema = SCHEMA_COUNT},
};

static const struct field_set own_fields = {FIELD_ROWS(own_parameters)};
static const struct field parameter_sets[] = {{.members = &model_query_fields}, {.members = &own_fields}};
const struct field_set inference_parameters = {FIELD_ROWS(parameter_sets)};

static bool read_options(const struct scope *top, struct inference_request *out) {
    static const char *const fields[] = {"id", "parameters", "inputs", "outputs"};
    struct field_input parameters = {.value = field_get(top, "parameters"),
                                     .path = "parameters",
                                     .columns = &out->predict.model->columns,
                                     .err = top->err};
    const char *id;
    bool binary = false;
    out->id = json_incref(field_get(top, "id"));
    return fields_known(top, fields, COUNT_OF(fields)) && field_text(top, "id", &id) &&
           (!parameters.value || field_set_check(&inference_parameters, IN_JSON, &parameters)) &&
           field_set_read(&model_query_fields, &parameters, &out->predict.query) &&
           field_set_read(&own_fields, &parameters, &binary) && read_outputs(top, binary, out);
}

static bool read_json_length(const char *header, size_t size, size_t *length, struct error *err) {
    char *end = NULL;
    *length = header ? strtoull(header, &end, 10) : size;
    return !header || (isdigit((unsigned char)*header) && !*end && *length <= size) ||
           fail(err, ERROR_INVALID, "out_of_range", "Inference-Header-Content-Length",
                "Inference-Header-Content-Length must be a number of bytes, at most the body's %zu", size);
}

bool decode_inference(const struct request_body *body, const char *model, const char *json_length,
                      struct inference_request *out, struct error *err) {
    struct decoder d = {.reading = {.body = body,
                                    .is_binary = true,
                                    .purpose = FOR_PREDICTION,
                                    .top = {NULL, "", err},
                                    .err = err},
                        .err = err};
    size_t length = 0;
    bool ok = (out->predict.model = body->find_model(body->context, model, err)) &&
              read_json_length(json_length, body->size, &length, err) &&
              fields_load(&d.reading.fields, body, length, LIST_DEPTH, err);
    if (ok) {
        struct scope top = {d.reading.fields.object, "", err};
        d.bytes = body->bytes + length;
        d.size = body->size - length;
        d.reading.options.parts[PART_GROUP] =
            field_get(&(struct scope){.object = field_get(&top, "parameters")}, "group");
        ok = read_options(&top, out) && read_inputs(&d, &top) &&
             query_read_points(&d.reading, &d.rows, &out->predict);
    }
    rows_clear(&d.rows);
    fields_clear(&d.reading.fields);
    return ok;
}

void inference_request_clear(struct inference_request *request) {
    predict_request_clear(&request->predict);
    json_decref(request->id);
    request->id = NULL;
}
