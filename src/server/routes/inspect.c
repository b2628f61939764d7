/* Looking at a model, or at one of its groups: its description, its explanation and its plots. */
#include "server/routes/predict.h"

#include "base/util.h"
#include "model/explain/explain.h"
#include "server/format/inspect_fields.h"
#include "table/choose.h"
#include "table/text/date.h"
#include "table/text/number.h"
#include "table/text/words.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The largest figure's text and query points. */
static const size_t PLOT_BYTES = 4 << 20, PLOT_BYTES_PER_INPUT = 64 << 10;

static bool read_number(const char *text, double *value) {
    const char *end = number_read(text, '.', value);
    return end && !*end;
}

/* On an axis of dates, 2010 is a year and 20100131 a day; other numbers are days since 1970. */
static bool read_date(const char *text, const char *format, double *days) {
    double number = 0;
    if ((format && date_read_as(text, format, days)) || date_read(text, DATE_PLAIN, days))
        return true;
    if (!read_number(text, &number))
        return false;
    if (strlen(text) == 4 && strspn(text, "0123456789") == 4)
        return date_read(phrase("%s-01-01", text).text, DATE_PLAIN, days);
    if (!date_from_digits(number, days))
        *days = number;
    return true;
}

static bool read_ends(const struct model *model, const char *name, const char *list, double *ends,
                      struct error *err) {
    const struct columns *columns = &model->columns;
    for (size_t j = 0; j < columns->d; j++)
        ends[j] = NAN;
    if (!list)
        return true;
    for (size_t j = 0; j < model->rows.data.d; j++) {
        size_t length = strcspn(list, ",");
        struct phrase text = phrase("%.*s", (int)length, list);
        bool date = columns->dates && columns->dates[j];
        if (length > 0 &&
            !(length < sizeof text.text && (date ? read_date(text.text, columns->date_format, &ends[j])
                                                 : read_number(text.text, &ends[j]))))
            return fail(err, ERROR_INVALID, "wrong_type", name,
                        "%s holds \"%s\" for input %zu, which takes %s", name, text.text, j,
                        date ? "a date such as 2024-01-31" : "a number");
        if (!list[length])
            return true;
        list += length + 1;
    }
    return fail(err, ERROR_INVALID, "wrong_length", name,
                "%s takes one value for each input, and the model has %zu", name, model->rows.data.d);
}

static bool read_horizon(const struct model *model, const struct inspection *asked, double *to,
                         struct error *err) {
    enum { MOST_STEPS = 100000 };
    double steps = 0;
    if (!asked->horizon)
        return true;
    if (!read_number(asked->horizon, &steps) || !(steps >= 1 && steps <= MOST_STEPS) || steps != floor(steps))
        return fail(err, ERROR_INVALID, "out_of_range", "horizon",
                    "horizon must be a whole number from 1 to %d", MOST_STEPS);
    if (!isnan(to[0]))
        return fail(err, ERROR_INVALID, "conflicting_fields", "horizon", "give either horizon or to");
    struct model_horizon points;
    bool ok = model_horizon(model, (size_t)steps, &points, err);
    if (ok)
        to[0] = points.x[points.m - 1];
    free(points.x);
    free(points.groups);
    return ok;
}

static bool read_output(const struct model *model, const char *text, size_t *output, struct error *err) {
    struct column_names targets = {(const char *const *)model->columns.targets, model->rows.data.p, "output"};
    json_t *wanted = text ? json_text(text) : NULL;
    bool ok = !text || (wanted ? column_find(&targets, wanted, "output", output, err) : fail_memory(err));
    json_decref(wanted);
    return ok;
}

static bool predict(void *exchange, struct model *model, const struct model_query *query,
                    struct model_prediction *out) {
    return compute_prediction(exchange, model, query, out);
}

static bool analyse(void *exchange, struct model *model, device_work *work, void *argument) {
    return compute_analysis(exchange, model, work, argument);
}

static bool plot(struct exchange *exchange, struct model *model, const struct inspection *asked) {
    double from[MAX_INPUTS], to[MAX_INPUTS];
    struct error *err = &exchange->error;
    struct plot_request request = {.model = model,
                                   .group = asked->group,
                                   .view = asked->view,
                                   .from = from,
                                   .to = to,
                                   .predict = predict,
                                   .analyse = analyse,
                                   .context = exchange,
                                   .error = err};
    struct answer *answer = &exchange->answer;
    answer->content_type = "image/svg+xml";
    return read_output(model, asked->output, &request.output, err) &&
           read_ends(model, "from", asked->from, from, err) && read_ends(model, "to", asked->to, to, err) &&
           read_horizon(model, asked, to, err) &&
           exchange_reserve(exchange, PLOT_BYTES + PLOT_BYTES_PER_INPUT * model->columns.d) &&
           (answer->bytes = plot_model(&request, &answer->size)) != NULL;
}

struct explanation {
    struct model *model;
    size_t output;
    json_t *out;
};

static bool explain_on_device(struct gp_call *call, void *argument) {
    struct explanation *explanation = argument;
    json_decref(explanation->out);
    return (explanation->out = model_explain(call, explanation->model, explanation->output)) != NULL;
}

static bool explain(struct exchange *exchange, struct model *model, const struct inspection *asked) {
    struct explanation explanation = {.model = model};
    if (model->rows.groups)
        return fail(&exchange->error, ERROR_INVALID, "missing_field", "group",
                    "each group has a model of its own, so say which to explain, as in group=%.60s",
                    model->columns.groups.labels[0]);
    if (read_output(model, asked->output, &explanation.output, &exchange->error) &&
        compute_analysis(exchange, model, explain_on_device, &explanation))
        return exchange_json(exchange, explanation.out);
    json_decref(explanation.out);
    return false;
}

static bool describe(struct exchange *exchange, struct model *model, const struct inspection *asked) {
    (void)asked;
    return exchange_json(exchange, describe_model(model, model->parse_ms + model->compute_ms));
}

static bool inspect(struct exchange *exchange, const struct field_set *fields,
                    bool (*answer)(struct exchange *exchange, struct model *model,
                                   const struct inspection *asked)) {
    struct inspection asked = {0};
    struct model *whole = exchange_model(exchange), *model = NULL;
    if (whole && inspection_read(fields, &exchange->body, &asked, &exchange->error)) {
        if (answer == plot && whole->rows.groups && !asked.group)
            asked.group = whole->columns.groups.labels[0];
        model = compute_group(exchange, whole, asked.group);
    }
    bool ok = model && answer(exchange, model, &asked);
    model_release(model);
    model_release(whole);
    inspection_clear(&asked);
    return ok;
}

bool route_describe(struct exchange *exchange) {
    return inspect(exchange, &describe_fields, describe);
}

bool route_explain(struct exchange *exchange) {
    return inspect(exchange, &explain_fields, explain);
}

bool route_plot(struct exchange *exchange) {
    return inspect(exchange, &plot_fields, plot);
}
