#include "table/json/cells.h"

#include "table/json/scan.h"
#include "table/text/dictionary.h"
#include "table/text/number.h"

struct reader {
    struct scanner scanner;
    struct sheet *sheet;
    struct buffer string;
    struct dictionary keys;
    struct buffer quoted; /* as in a sheet */
    struct buffer row;    /* for each key, the offset of its cell in the record being read, or 0 */
};

/* The item at `index` of a buffer that is padded with zeros to reach it. */
static size_t *item_at(struct buffer *items, size_t index) {
    while (!items->failed && items->size <= index * sizeof(size_t))
        buffer_add(items, &(size_t){0}, sizeof(size_t));
    return items->failed ? NULL : (size_t *)items->bytes + index;
}

static bool take_text(struct reader *r, size_t column) {
    double number;
    if (!scan_string(&r->scanner, &r->string))
        return false;
    grid_add_cell(&r->sheet->data, r->string.bytes, r->string.size);
    const char *end = number_read(r->string.bytes, '.', &number);
    if (!end || *end)
        return true;
    size_t *first = item_at(&r->quoted, column);
    if (first && !*first)
        *first = r->scanner.row + 1;
    return first != NULL;
}

static bool take_cell(struct reader *r, size_t column) {
    struct scanner *s = &r->scanner;
    char first = scan_peek(s);
    const char *start = s->at;
    double number;
    if (column >= MAX_COLUMNS)
        return fail(s->err, ERROR_TOO_LARGE, "too_many_columns", s->path,
                    "%s has more than %d columns; no setting raises this limit", s->path, MAX_COLUMNS);
    if (first == '"') {
        if (!take_text(r, column))
            return false;
    } else if (scan_word(s, "null")) {
        grid_add_cell(&r->sheet->data, "", 0);
    } else if (scan_word(s, "true") || scan_word(s, "false") || scan_number(s, &number)) {
        grid_add_cell(&r->sheet->data, start, (size_t)(s->at - start));
    } else {
        return false;
    }
    return !grid_failed(&r->sheet->data);
}

static bool take_item(void *context) {
    struct reader *r = context;
    return take_cell(r, r->scanner.column);
}

static bool take_rows(struct reader *r) {
    struct sheet *sheet = r->sheet;
    bool ok = scan_rows(&r->scanner, take_item, r);
    sheet->width = r->scanner.nested ? r->scanner.width : 1;
    for (size_t i = 0; ok && i < r->scanner.row; i++)
        ok = grid_add_record(&sheet->data, &(struct record){.first = (uint32_t)(i * sheet->width),
                                                            .width = (uint16_t)sheet->width});
    return ok;
}

static bool take_field(struct reader *r) {
    struct scanner *s = &r->scanner;
    struct grid *grid = &r->sheet->data;
    s->key = NULL;
    if (scan_peek(s) != '"')
        return scan_fail(s, "invalid_json",
                         "is not valid JSON: a field starts with its name in double quotes");
    size_t column = scan_string(s, &r->string) ? dictionary_add(&r->keys, r->string.bytes) : NO_ENTRY;
    size_t *cell = column != NO_ENTRY ? item_at(&r->row, column) : NULL;
    if (!cell)
        return false;
    s->key = dictionary_text(&r->keys, column);
    if (*cell)
        return scan_fail(s, "duplicate_field", "is given twice");
    if (!scan_take(s, ':'))
        return scan_fail(s, "invalid_json", "is not valid JSON: a colon must follow the name");
    *cell = grid->text.size;
    return take_cell(r, column);
}

/* Fields come in any order, so the record's cells are laid out again by column. Offset 0 is an empty cell. */
static bool take_record(struct reader *r) {
    struct scanner *s = &r->scanner;
    struct grid *grid = &r->sheet->data;
    size_t first = grid_cell_count(grid);
    s->key = NULL;
    if (!scan_take(s, '{'))
        return scan_fail(s, "wrong_type", "must be a record, as the first item is; a missing row is {}");
    r->row.size = 0;
    for (bool more = scan_peek(s) != '}'; more; more = scan_take(s, ',')) {
        if (!take_field(r))
            return false;
    }
    size_t width = r->row.size / sizeof(size_t);
    grid->cells.size = first * sizeof(uint32_t);
    for (size_t j = 0; j < width; j++)
        buffer_add(&grid->cells, &(uint32_t){(uint32_t)((size_t *)r->row.bytes)[j]}, sizeof(uint32_t));
    return scan_close(s, '}') &&
           grid_add_record(grid, &(struct record){.first = (uint32_t)first, .width = (uint16_t)width});
}

static bool take_records(struct reader *r) {
    enum { SPARE_CELLS = 1 << 20 };
    struct scanner *s = &r->scanner;
    struct sheet *sheet = r->sheet;
    size_t most = (size_t)(s->end - s->at) + SPARE_CELLS;
    buffer_add(&sheet->data.text, "", 1);
    do {
        if (!take_record(r))
            return false;
        if (++s->row * r->keys.count > most)
            return fail(s->err, ERROR_TOO_LARGE, "too_many_columns", s->path,
                        "the records of %s have %zu different fields, and few each; give all the same fields",
                        s->path, r->keys.count);
    } while (scan_take(s, ','));
    if (!scan_finish(s))
        return false;
    if (r->keys.count == 0)
        return fail(s->err, ERROR_INVALID, "empty", s->path, "the records of %s have no fields", s->path);
    if (!(sheet->names = calloc(r->keys.count, sizeof *sheet->names)))
        return fail_memory(s->err);
    for (; sheet->width < r->keys.count; sheet->width++)
        sheet->names[sheet->width] = dictionary_text(&r->keys, sheet->width);
    sheet->name_text = r->keys.text.bytes;
    r->keys.text.bytes = NULL;
    return true;
}

bool cells_read(const struct array_source *source, const json_t *value, const char *path, struct sheet *out,
                struct error *err) {
    struct buffer empty = {.request = source->body, .err = err};
    struct reader r = {.sheet = out,
                       .string = empty,
                       .keys = dictionary_for(source->body, err),
                       .quoted = empty,
                       .row = empty};
    out->data = grid_for(source->body, err);
    bool ok = scan_start(&r.scanner, source->fields, value, path, err) &&
              (r.scanner.end - r.scanner.at < INT32_MAX ||
               fail(err, ERROR_TOO_LARGE, "table_too_large", path,
                    "a list with text in it must be under 2 GiB, a limit that no setting raises")) &&
              (scan_peek(&r.scanner) == '{' ? take_records(&r) : take_rows(&r)) &&
              (!r.quoted.size || item_at(&r.quoted, out->width));
    out->nested = r.scanner.nested || out->names;
    out->quoted = (size_t *)r.quoted.bytes;
    dictionary_clear(&r.keys);
    free(r.string.bytes);
    free(r.row.bytes);
    return ok;
}
