#include "table/json/scan.h"

#include "base/util.h"
#include "table/text/number.h"

#include <math.h>

static struct phrase row_path(const struct scanner *s) {
    return phrase("%s[%zu]", s->path, s->row);
}

static struct phrase item_path(const struct scanner *s) {
    if (s->key)
        return phrase("%s.%.60s", row_path(s).text, s->key);
    return s->nested ? phrase("%s[%zu][%zu]", s->path, s->row, s->column) : row_path(s);
}

void scan_report(const struct scanner *s, const char *code, const char *problem) {
    struct phrase path = item_path(s);
    error_set(s->err, ERROR_INVALID, code, path.text, "%s %s", path.text, problem);
}

static bool fail_token(struct scanner *s) {
    char c = scan_peek(s);
    const char *word = s->at + (c == '-');
    if (strncasecmp(word, "nan", 3) == 0 || strncmp(word, "None", 4) == 0)
        return scan_fail(s, "invalid_json",
                         phrase("is %.*s, which JSON does not have; write null for a missing value",
                                3 + (word[1] == 'o'), word)
                             .text);
    if (strncasecmp(word, "inf", 3) == 0)
        return scan_fail(
            s, "invalid_json",
            "is Infinity, which JSON does not have; give a finite number, or null for a missing value");
    if (c == ']')
        return scan_fail(s, "invalid_json", "is left out; JSON allows no comma after the last item");
    struct phrase token = phrase("%.*s", (int)min_size(strcspn(s->at, ",]\n"), 24), s->at);
    if (c && strchr("[{tf", c))
        return scan_fail(s, "wrong_type",
                         phrase("must be a number, not %s", c == '['   ? "a list"
                                                            : c == '{' ? "an object"
                                                                       : token.text)
                             .text);
    return scan_fail(s, "invalid_json",
                     phrase("is not valid JSON: \"%s\" is not written like -0.5 or 1e-3", token.text).text);
}

/* jansson reads the strings that have escapes or are not ASCII. */
bool scan_string(struct scanner *s, struct buffer *out) {
    const char *start = s->at++;
    bool plain = true;
    for (; s->at < s->end && *s->at != '"'; s->at++) {
        plain &= *s->at != '\\' && (signed char)*s->at >= ' ';
        s->at += *s->at == '\\';
    }
    if (s->at++ >= s->end)
        return scan_fail(s, "invalid_json", "is a string that is never closed");
    size_t size = (size_t)(s->at - start);
    json_error_t problem;
    json_t *string = plain ? NULL : json_loadb(start, size, JSON_DECODE_ANY, &problem);
    if (!plain && !string)
        return scan_fail(s, "invalid_json", phrase("is not a valid string: %s", problem.text).text);
    out->size = 0;
    buffer_add(out, plain ? start + 1 : json_string_value(string),
               plain ? size - 2 : json_string_length(string));
    buffer_add(out, "", 1);
    out->size -= !out->failed;
    json_decref(string);
    return !out->failed;
}

/* JSON's numbers are fewer than number_read()'s. Above all, 1,000 must not pass for two. */
static bool starts_as_json(const char *at) {
    const char *first = at + (*at == '-'), *digit = first;
    while (*digit >= '0' && *digit <= '9')
        digit++;
    return digit > first && (*first != '0' || digit == first + 1) &&
           (*digit != '.' || (digit[1] >= '0' && digit[1] <= '9'));
}

bool scan_number(struct scanner *s, double *value) {
    const char *end = number_read(s->at, '.', value);
    if (!end || end > s->end || !starts_as_json(s->at))
        return fail_token(s);
    s->at = end;
    return isfinite(*value) || scan_fail(s, "out_of_range", "is too large for a double");
}

bool scan_close(struct scanner *s, char bracket) {
    return scan_take(s, bracket) ||
           fail(s->err, ERROR_INVALID, "invalid_json", s->path,
                "%s is not valid JSON: a comma or %c must come before \"%.*s\"", s->path, bracket,
                (int)min_size((size_t)(s->end - s->at), 24), s->at);
}

bool scan_finish(struct scanner *s) {
    return scan_close(s, ']') && (!scan_peek(s) || fail(s->err, ERROR_INVALID, "invalid_json", s->path,
                                                        "%s has more text after its last ]", s->path));
}

static bool take_row(struct scanner *s, bool (*take_item)(void *context), void *context) {
    if (!scan_take(s, '['))
        return scan_peek(s) == ']'
                   ? fail(s->err, ERROR_INVALID, "invalid_json", s->path,
                          "%s ends in a comma; JSON allows no comma after the last item", s->path)
                   : fail(s->err, ERROR_INVALID, "ragged_rows", row_path(s).text,
                          "%s must be a list, as %s[0] is; a missing row is a list of nulls",
                          row_path(s).text, s->path);
    if (scan_peek(s) == ']')
        return fail(s->err, ERROR_INVALID, s->width ? "ragged_rows" : "empty", row_path(s).text,
                    "%s has no numbers", row_path(s).text);
    s->column = 0;
    do {
        if (!take_item(context))
            return false;
        s->column++;
    } while (scan_take(s, ','));
    if (!scan_close(s, ']'))
        return false;
    s->width = s->width ? s->width : s->column;
    return s->column == s->width || fail(s->err, ERROR_INVALID, "ragged_rows", row_path(s).text,
                                         "%s has %zu number%s, but %s[0] has %zu", row_path(s).text,
                                         s->column, s->column == 1 ? "" : "s", s->path, s->width);
}

bool scan_rows(struct scanner *s, bool (*take_item)(void *context), void *context) {
    s->nested = scan_peek(s) == '[';
    do {
        if (!(s->nested ? take_row(s, take_item, context) : take_item(context)))
            return false;
        s->row++;
    } while (scan_take(s, ','));
    return scan_finish(s);
}

bool scan_start(struct scanner *s, const struct fields *fields, const json_t *value, const char *path,
                struct error *err) {
    const struct list_text *list = fields_list(fields, value);
    if (!list)
        return fail_type(value, path, "a list of values, or of rows of them", err);
    *s = (struct scanner){.at = list->start + 1, .end = list->end, .path = path, .err = err};
    return scan_peek(s) != ']' || fail(err, ERROR_INVALID, "empty", path, "%s is empty", path);
}
