/* GET /models/NAME/plot.svg */
#include "server/routes/predict.h"

#include "base/util.h"
#include "plot/plot.h"
#include "table/choose.h"
#include "table/text/date.h"
#include "table/text/number.h"
#include "table/text/words.h"

#include <math.h>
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

static bool read_ends(const struct model *model, const struct query_item *item, double *ends,
                      struct error *err) {
    const struct columns *columns = &model->columns;
    const char *list = item->value ? item->value : "";
    for (size_t j = 0; j < model->rows.data.d; j++) {
        size_t length = strcspn(list, ",");
        struct phrase text = phrase("%.*s", (int)length, list);
        bool date = columns->dates && columns->dates[j];
        if (length > 0 &&
            !(length < sizeof text.text && (date ? read_date(text.text, columns->date_format, &ends[j])
                                                 : read_number(text.text, &ends[j]))))
            return fail(err, ERROR_INVALID, "wrong_type", item->name,
                        "%s holds \"%s\" for input %zu, which takes %s", item->name, text.text, j,
                        date ? "a date such as 2024-01-31" : "a number");
        if (!list[length])
            return true;
        list += length + 1;
    }
    return fail(err, ERROR_INVALID, "wrong_length", item->name,
                "%s takes one value for each input, and the model has %zu", item->name, model->rows.data.d);
}

static bool read_output(const struct model *model, const char *text, size_t *output, struct error *err) {
    struct column_names targets = {(const char *const *)model->columns.targets, model->rows.data.p, "output"};
    json_t *wanted = json_text(text);
    bool ok = wanted ? column_find(&targets, wanted, "output", output, err) : fail_memory(err);
    json_decref(wanted);
    return ok;
}

static bool read_query(const struct request_body *body, struct plot_request *plot, double *from, double *to) {
    static const char *const known[] = {"from", "to", "output", "group"};
    bool ok = true;
    for (const struct query_item *item = body->query; ok && item < body->query + body->query_count; item++) {
        if (strcmp(item->name, "output") == 0)
            ok = read_output(plot->model, item->value ? item->value : "", &plot->output, plot->error);
        else if (strcmp(item->name, "from") == 0 || strcmp(item->name, "to") == 0)
            ok = read_ends(plot->model, item, item->name[0] == 'f' ? from : to, plot->error);
        else if (strcmp(item->name, "group") != 0)
            ok = fail(plot->error, ERROR_INVALID, "unknown_field", item->name,
                      "a plot has no field \"%.80s\"; the nearest is \"%s\"", item->name,
                      nearest_name(item->name, known, COUNT_OF(known)));
    }
    return ok;
}

static bool predict(void *exchange, struct model *model, const struct model_query *query,
                    struct model_prediction *out) {
    return compute_prediction(exchange, model, query, out);
}

static bool leave_one_out(void *exchange, struct model *model, struct gp_loo *out) {
    return compute_loo(exchange, model, out);
}

bool route_plot(struct exchange *exchange) {
    double from[MAX_INPUTS], to[MAX_INPUTS];
    for (size_t j = 0; j < MAX_INPUTS; j++)
        from[j] = to[j] = NAN;
    struct plot_request plot = {.model = requested_model(exchange),
                                .from = from,
                                .to = to,
                                .predict = predict,
                                .leave_one_out = leave_one_out,
                                .context = exchange,
                                .error = &exchange->error};
    struct answer *answer = &exchange->answer;
    if (plot.model && read_query(&exchange->body, &plot, from, to) &&
        exchange_reserve(exchange, PLOT_BYTES + PLOT_BYTES_PER_INPUT * plot.model->rows.data.d))
        answer->bytes = plot_model(&plot, &answer->size);
    model_release(plot.model);
    answer->content_type = "image/svg+xml";
    return answer->bytes != NULL;
}
