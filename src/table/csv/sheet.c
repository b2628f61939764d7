#include "table/csv/sheet.h"

#include "base/util.h"
#include "table/csv/cell.h"

#include <errno.h>
#include <iconv.h>
#include <math.h>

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
    if (sheet->layout.has_header)
        return grid_filled(&sheet->layout.head, sheet->layout.header);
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
        return fail(
            err, ERROR_INVALID, "ragged_rows", NULL,
            "row %u has %zu field%s, but the %s has %zu: column %zu is %s. %s", record->line,
            longer ? filled : record->width, !longer && record->width == 1 ? "" : "s",
            sheet->layout.has_header ? "header" : "first row", width, longer ? width : record->width,
            longer ? "extra" : "missing",
            longer
                ? "Give every column a name, and put quotes round a field that holds the separator; "
                  "with decimal commas, separate by semicolons and add delimiter=semicolon"
                : "Leave a missing value empty between its separators or write NA, and start a note with #");
    }
    return true;
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Under no name, whole numbers or words label the rows. Under `index` they must also all differ, since a UV
 * index is data. */
static bool find_counter(struct sheet *sheet, const struct reading *r, const char *name) {
    static const char *const names[] = {"", "index", "#", "Unnamed: 0", NULL};
    const struct grid *data = &sheet->data;
    if (!is_one_of(name, names))
        return true;
    double *numbers = body_allocate(r->body, data->count, sizeof *numbers, r->err);
    if (!numbers)
        return false;
    size_t count = 0;
    bool labels = true, rising = true, starts_low = false;
    for (size_t row = 0; labels && row < data->count; row++) {
        const char *cell = grid_cell(data, row, 0);
        double *number = &numbers[count];
        if ((cell_number(cell, '.', number) || cell_number(cell, ',', number)) && *number >= 0 &&
            *number < 1e9 && *number == floor(*number)) {
            starts_low |= *number <= 1;
            rising = rising && (count == 0 || *number > number[-1]);
            count++;
        } else {
            labels = cell_kind(r, cell) != CELL_VALUE;
        }
    }
    if (labels && *name && !rising) {
        qsort(numbers, count, sizeof *numbers, compare_numbers);
        for (size_t i = 1; i < count; i++)
            labels = labels && numbers[i] != numbers[i - 1];
    }
    sheet->candidates.counter = labels && !sheet->candidates.blank[0];
    sheet->candidates.counter_in_doubt = count > 0 && !starts_low;
    free(numbers);
    return true;
}

static bool is_empty_column(const struct grid *data, size_t column) {
    for (size_t row = 0; row < data->count; row++) {
        if (*grid_cell(data, row, column))
            return false;
    }
    return true;
}

static bool may_be_decimals(const struct sheet *sheet, const struct reading *r) {
    bool may = sheet->layout.data.delimiter == ',' && !field_get(&r->top, "delimiter");
    for (size_t row = 0; may && row < sheet->data.count; row++) {
        const char *whole = grid_cell(&sheet->data, row, 0), *fraction = grid_cell(&sheet->data, row, 1);
        may = !whole[strspn(whole, "-0123456789")] && !fraction[strspn(fraction, "0123456789")];
    }
    return may;
}

static bool list_candidates(struct sheet *sheet, const struct reading *r, size_t width) {
    const struct layout *layout = &sheet->layout;
    const char **names = layout->has_header ? calloc(width, sizeof *names) : NULL;
    bool *blank = calloc(width, sizeof *blank);
    sheet->candidates = (struct candidates){.columns = {names, width, "column"}, .blank = blank};
    sheet->candidates.may_be_decimals = width == 2 && !layout->has_header && may_be_decimals(sheet, r);
    if (!blank || (layout->has_header && !names))
        return fail_memory(r->err);
    for (size_t j = 0; j < width; j++) {
        if (names)
            names[j] = grid_cell(&layout->head, layout->header, j);
        blank[j] = (!names || !*names[j]) && is_empty_column(&sheet->data, j);
    }
    return !names || find_counter(sheet, r, names[0]);
}

/* A prediction answers a row of bare separators with a gap, so that rows stay aligned. With one column, such
 * a row is an empty line. */
static bool read_rows(struct sheet *sheet, const struct reading *r) {
    const struct layout *layout = &sheet->layout;
    struct grid_source source = layout->data;
    size_t limit = r->body->limits->max_rows;
    source.most = limit + (limit < SIZE_MAX);
    source.most_bytes = SIZE_MAX;
    if (r->purpose == FOR_PREDICTION) {
        bool narrow = grid_record(&layout->head, layout->head.count - 1)->width == 1;
        source.blanks = narrow ? KEEP_EMPTY_LINES : KEEP_BARE_SEPARATORS;
    }
    if (!grid_parse(&sheet->data, &source, r->err))
        return false;
    if (sheet->data.count > limit)
        return fail(r->err, ERROR_TOO_LARGE, "too_many_rows", "x",
                    "the table has more than %zu rows; --max-rows raises this limit", limit);
    size_t width = sheet->data.count ? find_width(sheet) : 0;
    if (width == 0)
        return fail(r->err, ERROR_INVALID, "empty", NULL, "the table has no rows of data");
    return check_widths(sheet, width, r->err) && list_candidates(sheet, r, width);
}

bool sheet_open(struct sheet *sheet, const struct reading *r) {
    struct buffer converted = {.request = r->body, .err = r->err};
    const char *text = read_text(r->body, &converted, r->err);
    if (text && text[strspn(text, " \t\r\n")] == '{') {
        error_set(
            r->err, ERROR_INVALID, "invalid_table", NULL,
            "the body is JSON, but its Content-Type says it is a table; send Content-Type: application/json");
        text = NULL;
    }
    sheet->one_line = text && *text && !strpbrk(text, "\r\n");
    bool ok = text && layout_find(&sheet->layout, r, text) && read_rows(sheet, r);
    free(converted.bytes);
    return ok;
}

void sheet_clear(struct sheet *sheet) {
    grid_clear(&sheet->layout.head);
    grid_clear(&sheet->data);
    free((void *)sheet->candidates.columns.names);
    free((void *)sheet->candidates.blank);
    *sheet = (struct sheet){0};
}
