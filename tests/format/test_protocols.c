/* The Open Inference Protocol and /columns, on the real daemon. */
#include "base/util.h"
#include "server/routes/routes.h"
#include "support/daemon.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>

#define INFER "/v2/models/m/infer"
#define X "{'name':'x','datatype':'FP64','shape':[2,2],'data':[0.5,1,2,0.25]}"

static struct daemon *daemon_with_model(void) {
    static bool fitted;
    struct daemon *daemon = daemon_shared();
    if (!fitted)
        expect_status(daemon_post(daemon, "/fit",
                                  "{'model':'m','x':[[0,1],[1,0],[2,2]],'y':[1,2,4],'mean':0,'persist':false,"
                                  "'kernel':{'variance':1,'length_scale':1},'noise_variance':0.1}"),
                      200);
    fitted = true;
    return daemon;
}

static struct reply plain_prediction(void) {
    return daemon_post(daemon_with_model(), "/predict",
                       "{'model':'m','x':[[0.5,1],[2,0.25]],'interval':0.9}");
}

START_TEST(metadata_names_the_tensors) {
    struct daemon *daemon = daemon_with_model();
    expect_status(daemon_get(daemon, "/v2/health/live"), 200);
    expect_status(daemon_get(daemon, "/v2/health/ready"), 200);
    expect_status(daemon_get(daemon, "/v2/models/m/ready"), 200);
    expect_status(daemon_get(daemon, "/v2/models/other/ready"), 404);
    struct reply reply = daemon_get(daemon, "/v2/models/m");
    ck_assert(reply_number(&reply, "inputs.0.shape.0") == -1 &&
              reply_number(&reply, "inputs.0.shape.1") == 2);
    ck_assert_str_eq(reply_text(&reply, "outputs.1.name"), "variance");
    reply_clear(&reply);
}
END_TEST

START_TEST(json_tensors_give_what_predict_gives) {
    struct reply plain = plain_prediction();
    struct reply reply = daemon_post(
        daemon_with_model(), INFER,
        "{'id':'a\\'b','parameters':{'interval':0.9},'outputs':[{'name':'upper'},{'name':'mean'}],"
        "'inputs':[{'name':'x','datatype':'FP32','shape':[3,2],'data':[[0.5,1],[null,0],[2,0.25]]}]}");
    ck_assert_str_eq(reply_text(&reply, "id"), "a\"b");
    ck_assert(reply_number(&reply, "outputs.0.shape.0") == 3 &&
              json_is_null(reply_at(&reply, "outputs.1.data.1")));
    assert_close(reply_number(&reply, "outputs.0.data.2"), reply_number(&plain, "upper.1"), 1e-13);
    assert_close(reply_number(&reply, "outputs.1.data.0"), reply_number(&plain, "mean.0"), 1e-13);
    reply_clear(&reply);
    reply_clear(&plain);
}
END_TEST

static struct reply infer_binary(size_t declared, size_t sent) {
    char body[256], header[64];
    int length = snprintf(body, sizeof body,
                          "{\"parameters\":{\"binary_data_output\":true},\"inputs\":[{\"name\":\"x\","
                          "\"datatype\":\"FP32\",\"shape\":[2,2],"
                          "\"parameters\":{\"binary_data_size\":%zu}}]}",
                          declared);
    memcpy(body + length, (float[]){0.5F, 1, 2, 0.25F, 0}, sent);
    snprintf(header, sizeof header, "Inference-Header-Content-Length: %d", length);
    return daemon_call(
        daemon_with_model(),
        (struct call){.path = INFER, .headers = LIST(header), .body = body, .size = (size_t)length + sent});
}

START_TEST(binary_tensors_follow_the_json) {
    struct reply plain = plain_prediction(), reply = infer_binary(16, 16);
    double values[4];
    char header[64];
    snprintf(header, sizeof header, "Inference-Header-Content-Length: %zu\r", reply.size - sizeof values);
    ck_assert(reply.status == 200 && reply_has_header(&reply, header));
    memcpy(values, reply.body + reply.size - sizeof values, sizeof values);
    assert_close(values[1], reply_number(&plain, "mean.1"), 1e-13);
    assert_close(values[2], reply_number(&plain, "variance.0"), 1e-13);
    reply_clear(&reply);
    reply_clear(&plain);
    expect_status(infer_binary(16, 12), 400);
    expect_status(infer_binary(12, 12), 400);
    expect_status(infer_binary(16, 20), 400);
}
END_TEST

START_TEST(an_error_is_a_string_with_its_field_beside_it) {
    static const char *const bad[][2] = {
        {"{'inputs':[]}", "inputs"},
        {"{'inputs':[" X "," X "]}", "inputs[1]"},
        {"{'inputs':[" X "],'outputs':[{'name':'lower'}]}", "outputs[0].name"},
        {"{'inputs':[" X "],'parameters':{'intervall':0.9}}", "parameters.intervall"},
        {"{'inputs':[{'name':'x','datatype':'BYTES','shape':[1,2],'data':[1,2]}]}", "inputs[0].datatype"},
        {"{'inputs':[{'name':'x','datatype':'FP64','shape':[-1,2],'data':[1,2]}]}", "inputs[0].shape"},
        {"{'inputs':[{'name':'x','datatype':'FP64','shape':[2,2],'data':[1,2]}]}", "inputs[0].data"},
        {"{'inputs':[{'name':'x','datatype':'FP64','shape':[1,3],'data':[1,2,3]}]}", "x"},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct reply reply = daemon_post(daemon_with_model(), INFER, "%s", bad[i][0]);
        ck_assert(reply.status == 400 && *reply_text(&reply, "error"));
        ck_assert_str_eq(reply_text(&reply, "field"), bad[i][1]);
        reply_clear(&reply);
    }
}
END_TEST

START_TEST(columns_are_described_without_a_fit) {
    static const char *const kinds[] = {"counter", "date", "text", "number"};
    struct reply reply = daemon_call(
        daemon_shared(), (struct call){.path = "/columns",
                                       .headers = LIST("Content-Type: text/csv"),
                                       .body = ";date;site;y\n0;20240131;a;\n1;20240201;b;1,5\n"});
    ck_assert(reply_number(&reply, "rows") == 2 && json_is_true(reply_at(&reply, "header")));
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        ck_assert_str_eq(
            json_string_value(json_object_get(json_array_get(reply_at(&reply, "columns"), i), "kind")),
            kinds[i]);
    ck_assert_str_eq(reply_text(&reply, "columns.3.example"), "1,5");
    reply_clear(&reply);
    expect_error(daemon_post(daemon_shared(), "/columns", "{}"), 400, "text/csv");
}
END_TEST

START_TEST(the_openapi_description_has_every_route) {
    struct reply reply = daemon_get(daemon_shared(), "/openapi.json");
    ck_assert_str_eq(reply_text(&reply, "info.version"), GPRD_VERSION);
    for (size_t i = 0; i < route_count; i++) {
        char method[16] = "";
        for (size_t j = 0; routes[i].method[j]; j++)
            method[j] = (char)(routes[i].method[j] - 'A' + 'a');
        ck_assert_msg(json_object_get(json_object_get(reply_at(&reply, "paths"), routes[i].path), method),
                      "web/openapi.json lacks %s %s", routes[i].method, routes[i].path);
    }
    reply_clear(&reply);
}
END_TEST

START_TEST(the_schemas_follow_the_tables_of_fields) {
    struct reply api = daemon_get(daemon_with_model(), "/openapi.json");
    ck_assert(json_is_true(reply_at(&api, "components.schemas.FitRequest.properties.persist.default")));
    ck_assert(
        reply_number(&api, "components.schemas.FitRequest.properties.optimize.properties.restarts.maximum") ==
        1000);
    ck_assert_str_eq(reply_text(&api, "components.schemas.Kernel.anyOf.0.enum.0"), gp_kernel_kinds[0].name);
    json_t *schemas = reply_at(&api, "components.schemas"), *value;
    static const char prefix[] = "#/components/schemas/";
    for (const char *at = api.body; (at = strstr(at, prefix));) {
        at += sizeof prefix - 1;
        struct phrase name = phrase("%.*s", (int)strcspn(at, "\""), at);
        ck_assert_msg(json_object_get(schemas, name.text), "there is no schema %s", name.text);
    }
    struct reply model = daemon_get(daemon_with_model(), "/models/m");
    const char *key;
    json_object_foreach (model.json, key, value)
        ck_assert_msg(field_set_find(&description_fields, key), "the description's %s has no row", key);
    reply_clear(&model);
    reply_clear(&api);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, metadata_names_the_tensors);
    tcase_add_test(tests, json_tensors_give_what_predict_gives);
    tcase_add_test(tests, binary_tensors_follow_the_json);
    tcase_add_test(tests, an_error_is_a_string_with_its_field_beside_it);
    tcase_add_test(tests, columns_are_described_without_a_fit);
    tcase_add_test(tests, the_schemas_follow_the_tables_of_fields);
    tcase_add_test(tests, the_openapi_description_has_every_route);
}
