#include "table/json/array.h"

#include "table/json/scan.h"
#include "table/text/date.h"

#include <math.h>

struct reader {
    struct scanner scanner;
    const char *date_format;
    unsigned flags;
    struct buffer values, string;
};

static bool take_date(struct reader *r, double *days) {
    if (!scan_string(&r->scanner, &r->string))
        return false;
    const char *text = r->string.bytes;
    bool dates = r->flags & ARRAY_DATES;
    return (dates && ((r->date_format && date_read_as(text, r->date_format, days)) ||
                      date_read(text, DATE_PLAIN, days))) ||
           scan_fail(&r->scanner, dates ? "invalid_date" : "wrong_type",
                     phrase("is the text \"%.40s\", but must be a number without quotes%s", text,
                            dates ? ", or an ISO 8601 date such as \"2024-01-31\"" : "")
                         .text);
}

static bool take_item(void *context) {
    struct reader *r = context;
    struct scanner *s = &r->scanner;
    double value = NAN;
    if (scan_word(s, "null")) {
        if (!(r->flags & ARRAY_NULLS))
            return scan_fail(s, "wrong_type", "must be a number, not null");
    } else if (!(scan_peek(s) == '"' ? take_date(r, &value) : scan_number(s, &value))) {
        return false;
    }
    buffer_add(&r->values, &value, sizeof value);
    return !r->values.failed;
}

bool array_read(const struct array_source *source, const json_t *value, const char *path, unsigned flags,
                struct matrix *out, struct error *err) {
    struct buffer empty = {.request = source->body, .err = err};
    struct reader r = {.date_format = source->date_format, .flags = flags, .values = empty, .string = empty};
    const struct scanner *s = &r.scanner;
    bool ok =
        scan_start(&r.scanner, source->fields, value, path, err) && scan_rows(&r.scanner, take_item, &r);
    char *snug = ok ? realloc(r.values.bytes, r.values.size) : NULL; /* A model keeps it. */
    *out = (struct matrix){.rows = s->row,
                           .width = s->nested ? s->width : 1,
                           .values = (double *)(snug ? snug : r.values.bytes),
                           .nested = s->nested};
    free(r.string.bytes);
    return ok;
}

bool array_read_tree(const struct array_source *source, const json_t *value, const char *path, unsigned flags,
                     struct matrix *out, struct error *err) {
    if (!json_is_array(value))
        return fail_type(value, path, "a list", err);
    char *text = json_dumps(value, JSON_COMPACT);
    json_t *stub = json_pack("[i]", 0);
    struct fields fields = {.lists = {{.start = text, .end = text ? text + strlen(text) : NULL}},
                            .list_count = 1};
    bool ok = text && stub ? array_read(&(struct array_source){source->body, &fields, source->date_format},
                                        stub, path, flags, out, err)
                           : fail_memory(err);
    json_decref(stub);
    free(text);
    return ok;
}
