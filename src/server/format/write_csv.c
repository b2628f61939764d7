#include "server/format/write_csv.h"

#include "table/text/date.h"
#include "table/text/words.h"

/* A spreadsheet runs a cell that starts with = + - or @, so such a sign gets an apostrophe before it. One
 * that splits at semicolons or tabs ignores our quotes, and starts a cell after those too. */
static void write_name(struct buffer *out, const char *prefix, const char *name) {
    bool quoted = strpbrk(name, ",;\"\t\r\n") || *name == '#', starts_cell = !*prefix;
    buffer_add(out, "\"", quoted);
    buffer_text(out, prefix);
    for (; *name; name++) {
        buffer_add(out, "'", starts_cell && strchr("=+-@", *name));
        buffer_add(out, "\"", *name == '"');
        buffer_add(out, name, 1);
        starts_cell = strchr(",;\t\r\n", *name) || (starts_cell && strchr(" \"", *name));
    }
    buffer_add(out, "\"", quoted);
}

static void write_header(struct buffer *out, const struct model *model, size_t d,
                         const struct results *results) {
    const struct columns *columns = &model->columns;
    size_t p = model->rows.data.p;
    for (size_t j = 0; j < d; j++) {
        buffer_add(out, ",", j > 0);
        write_name(out, "",
                   columns->inputs && *columns->inputs[j] ? columns->inputs[j] : phrase("x%zu", j).text);
    }
    for (const struct result *result = results->items; result < results->items + results->count; result++) {
        for (size_t cell = 0; cell < result->columns * p; cell++) {
            struct phrase name = result->labels ? phrase("%s_%.15g", result->name, result->labels[cell / p])
                                 : result->numbered ? phrase("%s_%zu", result->name, cell / p)
                                                    : phrase("%s", result->name);
            buffer_add(out, ",", d > 0 || result > results->items || cell > 0);
            if (p == 1)
                buffer_text(out, name.text);
            else
                write_name(out, phrase("%s_", name.text).text,
                           columns->targets ? columns->targets[cell % p] : phrase("%zu", cell % p).text);
        }
    }
    buffer_text(out, "\n");
}

static void write_input(struct buffer *out, double value, bool is_date) {
    char date[DATE_TEXT_SIZE];
    size_t length = is_date ? date_write(value, date) : 0, start = out->size;
    if (length) {
        buffer_add(out, date, length);
        return;
    }
    buffer_number(out, value, "");
    if (out->size > start + 2 && memcmp(out->bytes + out->size - 2, ".0", 2) == 0)
        out->size -= 2;
}

void csv_write_results(struct buffer *out, const struct predict_request *request,
                       const struct results *results) {
    const struct model *model = request->model;
    const double *x = request->sent_x ? request->sent_x : request->x;
    size_t d = request->query.average ? 0 : model->rows.data.d, p = model->rows.data.p;
    write_header(out, model, d, results);
    for (size_t i = 0; i < results->points; i++) {
        for (size_t j = 0; j < d; j++) {
            if (j > 0)
                buffer_text(out, ",");
            write_input(out, x[i * d + j], model->columns.dates && model->columns.dates[j]);
        }
        for (size_t r = 0; r < results->count; r++) {
            for (size_t column = 0; column < results->items[r].columns; column++) {
                for (size_t k = 0; k < p; k++) {
                    buffer_add(out, ",", d + r + column + k > 0);
                    buffer_number(out, result_cell(&results->items[r], i, column)[k], "");
                }
            }
        }
        buffer_text(out, "\n");
    }
}
