/* Models and errors as JSON trees. */
#include "server/format/answer.h"

#include <math.h>

static json_t *name_list(char *const *names, size_t size) {
    json_t *list = json_array();
    for (size_t i = 0; i < size; i++)
        json_push(&list, json_text(names[i]));
    return list;
}

static json_t *position_list(const size_t *positions, size_t size) {
    json_t *list = json_array();
    for (size_t i = 0; i < size; i++)
        json_push(&list, json_count(positions[i]));
    return list;
}

static void put_columns(json_t **out, const struct model *model) {
    const struct columns *c = &model->columns;
    if (c->inputs && c->targets) {
        json_put(out, "inputs", name_list(c->inputs, c->d));
        json_put(out, "target", c->p == 1 ? json_text(c->targets[0]) : name_list(c->targets, c->p));
    } else if (c->positions) {
        json_put(out, "inputs", position_list(c->positions, c->d));
        json_put(out, "target",
                 c->p == 1 ? json_count(c->positions[c->d]) : position_list(c->positions + c->d, c->p));
    }
    if (c->dates || c->inputs || c->positions) {
        json_t *dates = json_array();
        for (size_t j = 0; c->dates && j < c->d; j++) {
            if (c->dates[j])
                json_push(&dates, c->inputs ? json_text(c->inputs[j])
                                            : json_count(c->positions ? c->positions[j] : j));
        }
        json_put(out, "dates", dates);
    }
}

static void push_warnings(json_t **list, const struct warnings *warnings) {
    for (size_t i = 0; i < warnings->count; i++)
        json_push(list, json_pack("{so so}", "code", json_text(warnings->items[i].code), "message",
                                  json_text(warnings->items[i].message)));
}

/* To the microsecond. An imported file may hold any double here. */
static double milliseconds(double value) {
    return isfinite(value * 1000) ? round(value * 1000) / 1000 : 0;
}

json_t *describe_model(const struct model *model, double total_ms) {
    const struct gp_data *data = &model->rows.data;
    json_t *out = json_pack("{so so so}", "model", json_text(model->name), "n", json_count(data->n), "d",
                            json_count(data->d));
    model_describe(model, &out);
    if (has_output_axis(&model->columns))
        json_put(&out, "outputs", json_count(data->p));
    put_columns(&out, model);
    json_put(&out, "rows_skipped", json_count(model->rows_skipped));
    json_put(&out, "persist", json_boolean(model->persist));

    json_t *warnings = json_array();
    push_warnings(&warnings, &model->warnings);
    push_warnings(&warnings, model_outline(model).warnings);
    json_put(&out, "warnings", warnings);
    json_put(&out, "timing_ms",
             json_pack("{sf sf sf}", "parse", milliseconds(model->parse_ms), "compute",
                       milliseconds(model->compute_ms), "total", milliseconds(total_ms)));
    return out;
}
