#include "drive.h"

#include "base/util.h"

#include <math.h>
#include <string.h>

struct sent split_input(const uint8_t *data, size_t size, const char *type) {
    static char *copy;
    free(copy);
    require(copy = calloc(size + 2, 1));
    memcpy(copy, data, size);
    size_t line = strcspn(copy, "\n");
    copy[line] = '\0';
    sent_limits = (struct request_limits){
        .max_rows = 500, .max_inputs = 40, .max_joint_points = 20, .max_answer_numbers = 5000};
    return (struct sent){
        .type = type, .query = copy, .body = copy + line + 1, .size = size - min_size(size, line + 1)};
}

void check_json(struct answer answer) {
    json_t *parsed = json_loadb(answer.bytes, answer.size, 0, NULL);
    require(parsed);
    json_decref(parsed);
    free(answer.bytes);
}

void check_tree(json_t *tree) {
    struct answer answer;
    struct error err;
    require(encode_json(tree, &answer, &err));
    check_json(answer);
}

void check_error(const struct error *err) {
    require(err->kind == ERROR_INVALID || err->kind == ERROR_TOO_LARGE || err->kind == ERROR_NOT_FOUND);
    require(err->code && *err->message);
    check_tree(describe_error(err));
}

static void check_values(const double *values, size_t count, bool gaps) {
    for (size_t i = 0; i < count; i++)
        require(fabs(values[i]) <= MAX_MAGNITUDE || (gaps && isnan(values[i])));
}

static void check_rows(const struct model_rows *rows, const struct columns *columns, bool gaps) {
    const struct gp_data *data = &rows->data;
    require(data->n && data->d && data->p && !rows->groups == !columns->groups.count);
    check_values(data->x, data->n * data->d, gaps);
    check_values(data->y, data->n * data->p, false);
    for (size_t i = 0; i < data->n; i++) {
        require(!data->noise || data->noise[i] >= 0);
        require(!rows->groups || rows->groups[i] < columns->groups.count);
        require(!columns->classes.count || data->y[i] == 0 || data->y[i] == 1);
        for (size_t j = 0; j < data->d; j++)
            require(!columns_is_category(columns, j) ||
                    !(data->x[i * data->d + j] >= (double)columns->categories[j].count));
    }
}

struct model *standing_model(void) {
    static struct model *model;
    struct fit_request fit;
    struct error err;
    if (!model) {
        require(
            send_fit((struct sent){.type = "text/csv", .body = "date,a,y\n2024-01-31,1,2\n"}, &fit, &err));
        model = model_from(&fit);
    }
    return model;
}

void drive_model(struct sent sent) {
    static const char *const accepts[] = {NULL, "text/csv", "application/x-npy"};
    struct error err = {0};
    struct append_request append;
    if (send_append(sent, &append, &err)) {
        check_rows(&append.rows.kept, &append.columns, false);
        require(append.rows.kept.data.d == sent.model->rows.data.d &&
                append.rows.kept.data.p == sent.model->rows.data.p);
    } else {
        check_error(&err);
    }
    append_request_clear(&append);

    struct predict_request request;
    sent.accept = accepts[sent.size % COUNT_OF(accepts)];
    err = (struct error){0};
    if (send_predict(sent, &request, &err)) {
        struct model_prediction prediction = counting_prediction(&request);
        struct answer answer;
        check_values(request.query.x, request.query.m * sent.model->rows.data.d, false);
        require(encode_prediction(&request, &prediction, &answer, &err));
        if (sent.accept)
            free(answer.bytes);
        else
            check_json(answer);
        model_prediction_clear(&prediction);
    } else {
        check_error(&err);
    }
    predict_request_clear(&request);
}

void drive(struct sent sent) {
    struct fit_request fit;
    struct error err = {0};
    sent.model = standing_model();
    drive_model(sent);
    if (!send_fit(sent, &fit, &err)) {
        check_error(&err);
        fit_request_clear(&fit);
        return;
    }
    check_rows(&fit.rows.kept, &fit.columns, model_spec_takes_gaps(&fit.spec));
    sent.model = model_from(&fit);
    check_tree(describe_model(sent.model, 0));
    sent.query = sent.size % 2 ? "model=m&include_noise" : sent.size % 4 ? "model=m&keep=0" : NULL;
    drive_model(sent);
    model_release(sent.model);
}
