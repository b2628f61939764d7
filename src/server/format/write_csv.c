#include "server/format/write_csv.h"

#include "server/format/points.h"
#include "table/text/dictionary.h"
#include "table/text/number.h"

/* A spreadsheet runs a cell that starts with = + - or @, so such a sign gets an apostrophe before it, unless
 * the cell is a number. One that splits at semicolons or tabs ignores our quotes, and starts a cell after
 * those too. */
void csv_write_text(struct buffer *out, const char *text) {
    double number;
    const char *end = number_read(text, '.', &number);
    bool quoted = strpbrk(text, ",;\"\t\r\n") || *text == '#', starts_cell = !end || *end;
    buffer_add(out, "\"", quoted);
    for (; *text; text++) {
        buffer_add(out, "'", starts_cell && strchr("=+-@", *text));
        buffer_add(out, "\"", *text == '"');
        buffer_add(out, text, 1);
        starts_cell = strchr(",;\t\r\n", *text) || (starts_cell && strchr(" \"", *text));
    }
    buffer_add(out, "\"", quoted);
}

/* Every cell is written with a comma after it, and the last of a row is then replaced. */
static void end_cell(struct buffer *out) {
    buffer_add(out, ",", 1);
}

static void end_row(struct buffer *out) {
    if (!out->failed)
        out->bytes[out->size - 1] = '\n';
}

struct header {
    struct dictionary taken;
    struct buffer name;
    bool failed;
};

/* A name that is taken gets _2, _3... after it. */
static void add_name(struct header *h, struct buffer *out, const char *prefix, const char *name) {
    enum { FEW_COPIES = 8 }; /* past which it jumps to a number that is likely to be free */
    size_t before = h->taken.count;
    for (size_t copy = 1; !h->failed && h->taken.count == before;
         copy = copy < FEW_COPIES ? copy + 1 : max_size(copy + 1, before)) {
        h->name.size = 0;
        buffer_text(&h->name, prefix);
        buffer_text(&h->name, name);
        buffer_text(&h->name, copy > 1 ? phrase("_%zu", copy).text : "");
        buffer_add(&h->name, "", 1);
        h->failed = h->name.failed || dictionary_add(&h->taken, h->name.bytes) == NO_ENTRY;
    }
    if (!h->failed) {
        csv_write_text(out, h->name.bytes);
        end_cell(out);
    }
}

static void name_results(struct header *h, struct buffer *out, const struct columns *columns,
                         const struct results *results) {
    size_t p = columns->p;
    for (const struct result *result = results->items; result < results->items + results->count; result++) {
        for (size_t cell = 0; cell < result->columns * p; cell++) {
            struct phrase name = result->labels ? phrase("%s_%.15g", result->name, result->labels[cell / p])
                                 : result->numbered ? phrase("%s_%zu", result->name, cell / p)
                                                    : phrase("%s", result->name);
            if (p == 1)
                add_name(h, out, "", name.text);
            else
                add_name(h, out, phrase("%s_", name.text).text,
                         columns->targets ? columns->targets[cell % p] : phrase("%zu", cell % p).text);
        }
    }
}

/* What a row repeats of the request. An average has no one point to repeat. */
struct echo {
    size_t inputs;
    bool group;
    size_t kept;
    const char *cell; /* the next of those kept */
};

static const char *next_kept(struct echo *echo) {
    const char *cell = echo->cell;
    echo->cell += strlen(cell) + 1;
    return cell;
}

/* The results are named first, so that they keep their names. */
static void write_header(struct buffer *out, const struct columns *columns, const struct results *results,
                         struct echo *echo) {
    struct error unused;
    struct header h = {.taken = dictionary_for(NULL, &unused)};
    struct buffer result_names = {0};
    name_results(&h, &result_names, columns, results);
    for (size_t j = 0; j < echo->inputs; j++)
        add_name(&h, out, "",
                 columns->inputs && *columns->inputs[j] ? columns->inputs[j] : phrase("x%zu", j).text);
    if (result_names.size > 0)
        buffer_add(out, result_names.bytes, result_names.size);
    if (echo->group)
        add_name(&h, out, "", columns->group && *columns->group ? columns->group : "group");
    for (size_t i = 0; i < echo->kept; i++)
        add_name(&h, out, "", next_kept(echo));
    out->failed |= h.failed || result_names.failed;
    end_row(out);
    dictionary_clear(&h.taken);
    free(h.name.bytes);
    free(result_names.bytes);
}

static void write_value(struct buffer *out, const struct point_value *value) {
    size_t start = out->size;
    if (value->label)
        csv_write_text(out, value->label);
    else if (*value->date)
        buffer_text(out, value->date);
    else
        buffer_number(out, value->number, "");
    if (!value->label && out->size > start + 2 && memcmp(out->bytes + out->size - 2, ".0", 2) == 0)
        out->size -= 2;
    end_cell(out);
}

static void write_results(struct buffer *out, const struct results *results, size_t row, size_t p) {
    for (const struct result *result = results->items; result < results->items + results->count; result++) {
        for (size_t column = 0; column < result->columns; column++) {
            for (size_t k = 0; k < p; k++) {
                buffer_number(out, result_cell(result, row, column)[k], "");
                end_cell(out);
            }
        }
    }
}

void csv_write_results(struct buffer *out, const struct predict_request *request,
                       const struct results *results) {
    const struct columns *columns = &request->model->columns;
    struct echo echo = {columns->d, columns->groups.count > 0, request->kept.count, request->kept.text};
    if (request->query.average)
        echo = (struct echo){0};
    write_header(out, columns, results, &echo);
    for (size_t row = 0; row < results->points; row++) {
        struct point_value value;
        for (size_t j = 0; j < echo.inputs; j++) {
            value = point_input(request, row, j);
            write_value(out, &value);
        }
        write_results(out, results, row, columns->p);
        if (echo.group) {
            value = point_group(request, row);
            write_value(out, &value);
        }
        for (size_t i = 0; i < echo.kept; i++) {
            csv_write_text(out, next_kept(&echo));
            end_cell(out);
        }
        end_row(out);
    }
}
