#include "table/json/array.h"

#include "base/util.h"
#include "table/text/buffer.h"
#include "table/text/date.h"
#include "table/text/number.h"

#include <math.h>

struct reader {
    const struct array_source *source;
    const char *at, *end, *path;
    unsigned flags;
    struct buffer values;
    size_t row, column, width; /* the width is 0 until a row has ended */
    bool nested;
    char kinds[MAX_INPUTS]; /* of each column so far: 0, 'n' for numbers or 'd' for dates */
    struct error *err;
};

static char peek(struct reader *r) {
    while (r->at < r->end && (*r->at == ' ' || *r->at == '\n' || *r->at == '\r' || *r->at == '\t'))
        r->at++;
    return r->at < r->end ? *r->at : '\0';
}

static bool take(struct reader *r, char c) {
    return peek(r) == c && (r->at += 1);
}

static bool take_null(struct reader *r) {
    return peek(r) == 'n' && strncmp(r->at, "null", 4) == 0 && (r->at += 4);
}

static struct phrase row_path(const struct reader *r) {
    return phrase("%s[%zu]", r->path, r->row);
}

static struct phrase item_path(const struct reader *r) {
    return r->nested ? phrase("%s[%zu][%zu]", r->path, r->row, r->column) : row_path(r);
}

static bool fail_item(const struct reader *r, const char *code, const char *problem) {
    struct phrase path = item_path(r);
    return fail(r->err, ERROR_INVALID, code, path.text, "%s %s", path.text, problem);
}

static bool fail_token(struct reader *r) {
    char c = peek(r);
    const char *word = r->at + (c == '-');
    if (strncasecmp(word, "nan", 3) == 0 || strncmp(word, "None", 4) == 0)
        return fail_item(r, "invalid_json",
                         phrase("is %.*s, which JSON does not have; write null for a missing value",
                                3 + (word[1] == 'o'), word)
                             .text);
    if (strncasecmp(word, "inf", 3) == 0)
        return fail_item(
            r, "invalid_json",
            "is Infinity, which JSON does not have; give a finite number, or null for a missing value");
    if (c == ']')
        return fail_item(r, "invalid_json", "is left out; JSON allows no comma after the last item");
    struct phrase token = phrase("%.*s", (int)min_size(strcspn(r->at, ",]\n"), 24), r->at);
    if (c && strchr("[{tf", c))
        return fail_item(r, "wrong_type",
                         phrase("must be a number, not %s", c == '['   ? "a list"
                                                            : c == '{' ? "an object"
                                                                       : token.text)
                             .text);
    return fail_item(r, "invalid_json",
                     phrase("is not valid JSON: \"%s\" is not written like -0.5 or 1e-3", token.text).text);
}

/* Dates are ASCII, so the only escape that an encoder puts in one is \/, or \u002B for +. */
static bool take_string(struct reader *r, struct phrase *out) {
    const char *start = r->at++;
    bool escaped = false;
    for (; r->at < r->end && *r->at != '"'; r->at++) {
        escaped |= *r->at == '\\';
        r->at += *r->at == '\\';
    }
    if (r->at++ >= r->end)
        return fail_item(r, "invalid_json", "is a string that is never closed");
    size_t size = (size_t)(r->at - start);
    json_t *string = escaped && size < 1024 ? json_loadb(start, size, JSON_DECODE_ANY, NULL) : NULL;
    size = min_size(string ? json_string_length(string) : size - 2, sizeof out->text - 1);
    *(char *)mempcpy(out->text, string ? json_string_value(string) : start + 1, size) = '\0';
    json_decref(string);
    return true;
}

static bool take_date(struct reader *r, double *days) {
    struct phrase string;
    const char *text = string.text, *format = r->source->date_format;
    if (!take_string(r, &string))
        return false;
    bool dates = r->flags & ARRAY_DATES;
    if (dates && ((format && date_read_as(text, format, days)) || date_read(text, DATE_PLAIN, days)))
        return true;
    const char *end = number_read(text, '.', days);
    if (end && !*end)
        return fail_item(r, "wrong_type",
                         phrase("is the text \"%.40s\"; send numbers without quotes", text).text);
    return fail_item(
        r, dates ? "invalid_date" : "wrong_type",
        phrase("is the text \"%.40s\", but must be a number%s%s", text,
               dates ? ", an ISO 8601 date such as \"2024-01-31\" (date_format reads other spellings)" : "",
               r->flags & ARRAY_NULLS ? " or null" : "")
            .text);
}

/* JSON's numbers are fewer than number_read()'s. Above all, 1,000 must not pass for two. */
static bool starts_as_json(const char *at) {
    const char *first = at + (*at == '-'), *digit = first;
    while (*digit >= '0' && *digit <= '9')
        digit++;
    return digit > first && (*first != '0' || digit == first + 1) &&
           (*digit != '.' || (digit[1] >= '0' && digit[1] <= '9'));
}

static bool take_number(struct reader *r, double *value) {
    const char *end = number_read(r->at, '.', value);
    if (!end || end > r->end || !starts_as_json(r->at))
        return fail_token(r);
    r->at = end;
    return isfinite(*value) || fail_item(r, "out_of_range", "is too large for a double");
}

static bool take_item(struct reader *r) {
    double value = NAN;
    if (take_null(r)) {
        if (!(r->flags & ARRAY_NULLS))
            return fail_item(r, "wrong_type", "must be a number, not null");
    } else {
        char kind = peek(r) == '"' ? 'd' : 'n';
        if (!(kind == 'd' ? take_date(r, &value) : take_number(r, &value)))
            return false;
        if (r->column < MAX_INPUTS && !(r->flags & ARRAY_MIXED)) {
            if (r->kinds[r->column] && r->kinds[r->column] != kind)
                return fail_item(r, "wrong_type",
                                 kind == 'd' ? "is a date, but those before it are numbers"
                                             : "is a number, but those before it are dates");
            r->kinds[r->column] = kind;
        }
    }
    buffer_add(&r->values, &value, sizeof value);
    return !r->values.failed;
}

static bool take_end(struct reader *r) {
    return take(r, ']') || fail(r->err, ERROR_INVALID, "invalid_json", r->path,
                                "%s is not valid JSON: a comma or ] must come before \"%.*s\"", r->path,
                                (int)min_size((size_t)(r->end - r->at), 24), r->at);
}

static bool take_row(struct reader *r) {
    if (!take(r, '['))
        return peek(r) == ']' ? fail(r->err, ERROR_INVALID, "invalid_json", r->path,
                                     "%s ends in a comma; JSON allows no comma after the last item", r->path)
                              : fail(r->err, ERROR_INVALID, "ragged_rows", row_path(r).text,
                                     "%s must be a list, as %s[0] is; a missing row is a list of nulls",
                                     row_path(r).text, r->path);
    if (peek(r) == ']')
        return fail(r->err, ERROR_INVALID, r->width ? "ragged_rows" : "empty", row_path(r).text,
                    "%s has no numbers", row_path(r).text);
    r->column = 0;
    do {
        if (!take_item(r))
            return false;
        r->column++;
    } while (take(r, ','));
    if (!take_end(r))
        return false;
    r->width = r->width ? r->width : r->column;
    return r->column == r->width || fail(r->err, ERROR_INVALID, "ragged_rows", row_path(r).text,
                                         "%s has %zu number%s, but %s[0] has %zu", row_path(r).text,
                                         r->column, r->column == 1 ? "" : "s", r->path, r->width);
}

static bool take_rows(struct reader *r) {
    take(r, '[');
    if (peek(r) == ']')
        return fail(r->err, ERROR_INVALID, "empty", r->path, "%s is empty", r->path);
    r->nested = peek(r) == '[';
    do {
        if (!(r->nested ? take_row(r) : take_item(r)))
            return false;
        r->row++;
    } while (take(r, ','));
    return take_end(r) && (!peek(r) || fail(r->err, ERROR_INVALID, "invalid_json", r->path,
                                            "%s has more text after its last ]", r->path));
}

bool array_read(const struct array_source *source, const json_t *value, const char *path, unsigned flags,
                struct matrix *out, struct error *err) {
    const struct list_text *list = fields_list(source->fields, value);
    if (!list)
        return fail_type(value, path, "a list of numbers, or of rows of numbers", err);
    struct reader r = {.source = source,
                       .at = list->start,
                       .end = list->end,
                       .path = path,
                       .flags = flags,
                       .values = {.request = source->body, .err = err},
                       .err = err};
    bool ok = take_rows(&r);
    char *snug = ok ? realloc(r.values.bytes, r.values.size) : NULL; /* A model keeps it. */
    r.values.bytes = snug ? snug : r.values.bytes;
    *out = (struct matrix){r.row, r.nested ? r.width : 1, (double *)r.values.bytes, r.nested, NULL};
    for (size_t j = 0; ok && j < min_size(out->width, MAX_INPUTS); j++)
        ok = r.kinds[j] != 'd' || matrix_mark_dates(out, j, err);
    return ok;
}

bool array_read_tree(const struct array_source *source, const json_t *value, const char *path, unsigned flags,
                     struct matrix *out, struct error *err) {
    if (!json_is_array(value))
        return fail_type(value, path, "a list", err);
    char *text = json_dumps(value, JSON_COMPACT);
    json_t *stub = json_pack("[i]", 0);
    struct fields fields = {.lists = {{text, text ? text + strlen(text) : NULL}}, .list_count = 1};
    bool ok = text && stub ? array_read(&(struct array_source){source->body, &fields, source->date_format},
                                        stub, path, flags, out, err)
                           : fail_memory(err);
    json_decref(stub);
    free(text);
    return ok;
}
