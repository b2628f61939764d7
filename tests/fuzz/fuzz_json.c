#include "drive.h"

/* What is accepted is JSON to jansson too, with the same numbers in y. */
static void compare_with_jansson(struct sent sent) {
    struct fit_request fit;
    struct error err;
    if (send_fit(sent, &fit, &err) && *sent.body == '{' && !fit.columns.classes.count &&
        !fit.columns.targets) {
        json_t *tree = json_loadb(sent.body, sent.size, JSON_DECODE_INT_AS_REAL, NULL);
        const struct gp_data *data = &fit.rows.kept.data;
        require(tree);
        for (size_t i = 0; i < data->n * data->p; i++) {
            json_t *row = json_array_get(json_object_get(tree, "y"),
                                         data->rows ? data->rows[i / data->p] : i / data->p);
            require(data->y[i] ==
                    json_number_value(json_is_array(row) ? json_array_get(row, i % data->p) : row));
        }
        json_decref(tree);
    }
    fit_request_clear(&fit);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct sent sent = split_input(data, size, "application/json");
    drive(sent);
    compare_with_jansson(sent);
    return 0;
}
