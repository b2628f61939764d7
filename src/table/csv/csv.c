#include "table/csv/csv.h"

#include "table/csv/layout.h"
#include "table/csv/pieces.h"

#include <errno.h>
#include <iconv.h>

static bool read_charset(const char *content_type, struct phrase *out, struct error *err) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:";
    const char *name = strcasestr(content_type, "charset=");
    name = name ? name + 8 + (name[8] == '"') : "UTF-8";
    *out = phrase("%.*s", (int)min_size(strspn(name, letters), 40), name);
    return *out->text ||
           fail(err, ERROR_INVALID, "invalid_encoding", NULL, "the Content-Type's charset is empty");
}

static bool is_plain_ascii(const char *bytes, size_t size) {
    unsigned char seen = 0;
    for (size_t i = 0; i < size; i++)
        seen |= (unsigned char)bytes[i];
    return seen < 0x80 && strlen(bytes) == size;
}

/* `text` is what was read before the fault. */
static bool fail_encoding(const char *text, const char *charset, struct error *err) {
    size_t row = 1, column = 0;
    for (; *text; text++) {
        bool ends = *text == '\n' || (*text == '\r' && text[1] != '\n');
        row += ends;
        column = ends ? 0 : column + (strchr(",;\t", *text) != NULL);
    }
    return fail(
        err, ERROR_INVALID, "invalid_encoding", NULL,
        "row %zu, column %zu holds bytes that are not %s text. Save the table as CSV in UTF-8, or name its "
        "encoding, as in Content-Type: text/csv; charset=windows-1252 (or charset=utf-16)",
        row, column, charset);
}

static bool convert(const struct request_body *body, const char *charset, struct buffer *out,
                    struct error *err) {
    iconv_t converter = iconv_open("UTF-8", charset);
    if ((intptr_t)converter == -1)
        return fail(err, ERROR_INVALID, "invalid_encoding", NULL,
                    "the charset \"%s\" is unknown; iconv -l lists those that can be read", charset);
    char *from = (char *)body->bytes, *to;
    size_t left = body->size;
    for (bool more = true; more && (to = buffer_room(out, left + 64));) {
        size_t room = left + 63;
        more = iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno == E2BIG;
        if (left == 0)
            iconv(converter, NULL, NULL, &to, &room);
        *to = '\0';
        out->size = (size_t)(to - out->bytes);
    }
    iconv_close(converter);
    return out->bytes && !out->failed &&
           ((left == 0 && strlen(out->bytes) == out->size) || fail_encoding(out->bytes, charset, err));
}

/* The body as UTF-8, in `converted` unless it is that already. */
static const char *read_text(const struct request_body *body, struct buffer *converted, struct error *err) {
    struct phrase charset;
    if (body->size > 0 && is_gzip(body->bytes)) {
        error_set(err, ERROR_INVALID, "invalid_encoding", NULL, "the body is not text: " GZIP_ADVICE);
        return NULL;
    }
    if (!read_charset(body->content_type, &charset, err))
        return NULL;
    bool same = body->size == 0 ||
                (strcasecmp(charset.text, "UTF-8") == 0 && is_plain_ascii(body->bytes, body->size));
    if (!same && !convert(body, charset.text, converted, err))
        return NULL;
    if ((same ? body->size : converted->size) >= UINT32_MAX - 1) {
        error_set(err, ERROR_TOO_LARGE, "table_too_large", NULL,
                  "a text table must be under 4 GiB, a limit that no setting raises; send .npy instead");
        return NULL;
    }
    return body->size == 0 ? "" : skip_byte_order_mark(same ? body->bytes : converted->bytes);
}

static size_t find_width(const struct sheet *sheet) {
    size_t first = 0, width = 0;
    while (first + 1 < sheet->data.count && grid_record(&sheet->data, first)->width == 0)
        first++;
    for (size_t row = 0; row < sheet->data.count; row++)
        width = max_size(width, grid_filled(&sheet->data, row));
    return max_size(min_size(width, grid_record(&sheet->data, first)->width), 1);
}

static bool check_widths(const struct sheet *sheet, size_t width, struct error *err) {
    for (size_t row = 0; row < sheet->data.count; row++) {
        const struct record *record = grid_record(&sheet->data, row);
        if (record->width == width || record->width == 0)
            continue;
        size_t filled = grid_filled(&sheet->data, row);
        if (record->width > width && filled <= width)
            continue;
        bool longer = filled > width;
        return fail(err, ERROR_INVALID, "ragged_rows", NULL,
                    "row %u has %zu field%s, but the %s has %zu: column %zu is %s. %s", record->line,
                    longer ? filled : record->width, !longer && record->width == 1 ? "" : "s",
                    sheet->names ? "header" : "first row", width, longer ? width : record->width,
                    longer ? "extra" : "missing",
                    longer
                        ? "Give every column a name, and put quotes round a field that holds the separator; "
                          "with decimal commas, separate by semicolons and add delimiter=semicolon"
                        : "Leave a missing value empty between its separators or write NA, and start a note "
                          "with \"# \"");
    }
    return true;
}

/* R's write.table gives each row a name, and that column none. Unless the names are in quotes, a row that is
 * one longer may instead have a decimal comma, or a space in a cell. */
static bool has_row_names(const struct sheet *sheet, const char *text, size_t named) {
    const struct grid *data = &sheet->data;
    bool all = true;
    for (size_t row = 0; all && row < data->count; row++) {
        const struct record *record = grid_record(data, row);
        const char *name = grid_cell(data, row, 0);
        all = record->width == named + 1 && *name &&
              (row == 0 || strcmp(name, grid_cell(data, row - 1, 0)) != 0) &&
              (text[record->start] == '"' || (sheet->delimiter != ',' && is_digits(name)));
    }
    size_t longer = 0;
    for (size_t row = 0; all && row < data->count; row++)
        longer += grid_filled(data, row) > named;
    return longer > 0;
}

/* An index with no name may also come last. It is no target, so a fit must have named its own. */
static bool ends_unnamed(const struct sheet *sheet, const struct layout *layout, const struct reading *r,
                         size_t named) {
    bool all = (r->known || r->options.parts[PART_Y]) &&
               grid_record(&layout->head, layout->header)->width == named + 1;
    for (size_t row = 0; all && row < sheet->data.count; row++)
        all = grid_filled(&sheet->data, row) == named + 1;
    return all;
}

static bool take_names(struct sheet *sheet, struct layout *layout, const struct reading *r) {
    size_t named = grid_filled(&layout->head, layout->header);
    named += ends_unnamed(sheet, layout, r, named);
    size_t shift = has_row_names(sheet, layout->data.text, named);
    sheet->width = named + shift;
    if (!(sheet->names = calloc(max_size(sheet->width, 1), sizeof *sheet->names)))
        return fail_memory(r->err);
    for (size_t j = 0; j < sheet->width; j++)
        sheet->names[j] = j < shift ? "" : grid_cell(&layout->head, layout->header, j - shift);
    sheet->name_text = layout->head.text.bytes;
    layout->head.text.bytes = NULL;
    return true;
}

static bool ends_empty(const struct sheet *sheet) {
    bool all = !sheet->names;
    for (size_t row = 0; all && row < sheet->data.count; row++)
        all = grid_record(&sheet->data, row)->width > sheet->width;
    return all;
}

/* A prediction answers a row of bare separators with a gap, so that rows stay aligned. With one column, such
 * a row is an empty line. */
static bool read_rows(struct sheet *sheet, struct layout *layout, const struct reading *r) {
    struct grid_source source = layout->data;
    size_t limit = r->body->limits->max_rows;
    source.most = limit + (limit < SIZE_MAX);
    source.most_bytes = SIZE_MAX;
    if (r->purpose == FOR_PREDICTION) {
        bool narrow = grid_record(&layout->head, layout->head.count - 1)->width == 1;
        source.blanks = narrow ? KEEP_EMPTY_LINES : KEEP_BARE_SEPARATORS;
    }
    if (!grid_parse_in_pieces(&sheet->data, &source, r->err))
        return false;
    if (sheet->data.count > limit)
        return fail(r->err, ERROR_TOO_LARGE, "too_many_rows", "x",
                    "the table has more than %zu rows; --max-rows raises this limit", limit);
    sheet->delimiter = source.delimiter;
    if (sheet->data.count > 0 && !layout->has_header)
        sheet->width = find_width(sheet);
    else if (sheet->data.count > 0 && !take_names(sheet, layout, r))
        return false;
    if (sheet->width == 0)
        return fail(r->err, ERROR_INVALID, "empty", NULL, "the table has no rows of data");
    sheet->ends_empty = ends_empty(sheet);
    return check_widths(sheet, sheet->width, r->err);
}

bool csv_open(struct sheet *sheet, const struct reading *r) {
    struct buffer converted = {.request = r->body, .err = r->err};
    const char *text = read_text(r->body, &converted, r->err);
    if (text && text[strspn(text, " \t\r\n")] == '{') {
        error_set(
            r->err, ERROR_INVALID, "invalid_table", NULL,
            "the body is JSON, but its Content-Type says it is a table; send Content-Type: application/json");
        text = NULL;
    }
    sheet->one_line = text && *text && !strpbrk(text, "\r\n");
    struct layout layout = {0};
    bool ok = text && layout_find(&layout, r, text) && read_rows(sheet, &layout, r);
    grid_clear(&layout.head);
    free(converted.bytes);
    return ok;
}
