/* What each column of a table holds, for someone who has yet to choose among them. */
#include "table/table.h"

#include "table/csv/cell.h"
#include "table/csv/sheet.h"
#include "table/json/tree.h"
#include "table/screen.h"
#include "table/text/date.h"

enum { SURVEYED_ROWS = 1000 };

static bool is_date(const struct reading *r, const char *name, const char *cell) {
    double number, days;
    if (!cell_number(cell, '.', &number))
        return cell_is_date(r, cell) || cell_is_like_date(cell);
    return !r->plain_numbers && name_says_date(name) &&
           (date_from_digits(number, &days) || cell_is_date(r, cell));
}

/* By what most of its first cells hold, so that one bad cell is left for the fit to point at. */
static json_t *describe_column(const struct sheet *sheet, const struct reading *r, size_t column) {
    const char *const *names = sheet->candidates.columns.names;
    const char *name = names ? names[column] : "", *example = "";
    size_t values = 0, dates = 0, texts = 0;
    for (size_t row = 0; row < sheet->data.count && values + texts < SURVEYED_ROWS; row++) {
        const char *cell = grid_cell(&sheet->data, row, column);
        enum cell_kind kind = cell_kind(r, cell);
        example = *example || kind == CELL_MISSING ? example : cell;
        values += kind == CELL_VALUE;
        dates += kind == CELL_VALUE && is_date(r, name, cell);
        texts += kind == CELL_TEXT;
    }
    const char *kind = column == 0 && sheet->candidates.counter ? "counter"
                       : values == 0 || values < texts          ? "text"
                       : 2 * dates > values                     ? "date"
                                                                : "number";
    return json_pack("{so ss so}", "name", json_text(name), "kind", kind, "example",
                     json_text(phrase("%.80s", example).text));
}

json_t *table_survey(const struct reading *r) {
    struct sheet sheet = {0};
    json_t *out = NULL;
    if (sheet_open(&sheet, r) &&
        body_reserve(r->body, 1024 * sheet.candidates.columns.count + sheet.layout.head.text.size * 8,
                     r->err)) {
        json_t *columns = json_array();
        for (size_t j = 0; j < sheet.candidates.columns.count; j++)
            json_push(&columns, describe_column(&sheet, r, j));
        out = json_pack("{sI sb so}", "rows", (json_int_t)sheet.data.count, "header", sheet.layout.has_header,
                        "columns", columns);
        if (!out)
            (void)fail_memory(r->err);
    }
    sheet_clear(&sheet);
    return out;
}
