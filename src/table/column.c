#include "table/column.h"

#include "table/cell.h"

struct phrase column_holding(const struct column *c, size_t row) {
    return phrase("%s holds \"%.40s\"", rows_place(c->rows, c->part, row, c->index).text,
                  column_cell(c, row));
}

static bool row_has_values(const struct column *c, size_t row) {
    for (size_t j = 0; j < c->sheet->width; j++) {
        if (cell_kind(c->reading, grid_cell(&c->sheet->data, row, j)) == CELL_VALUE)
            return true;
    }
    return false;
}

/* For a row that is no data at all, or NULL. */
static const char *advice_for_row(const struct column *c, size_t row) {
    const char *cell = column_cell(c, row), *name = rows_name(c->rows, c->part, c->index);
    if (!c->sheet->delimiter)
        return NULL;
    if (cell_is_total_label(cell) || cell_is_mean_label(cell))
        return "that looks like a totals row; delete it";
    if (name && strcmp(cell, name) == 0)
        return "the row repeats the header; delete it";
    if (row == 0 && c->sheet->data.count > 1 && c->sheet->width > 1 && !row_has_values(c, row) &&
        row_has_values(c, 1))
        return "if the row holds units, delete it or start it with \"# \"";
    return NULL;
}

static struct phrase advice_for_cell(const struct column *c, size_t row, bool dates) {
    const char *cell = column_cell(c, row);
    bool may_be_category = c->part == PART_X && !c->reading->known;
    struct phrase category = {""};
    if (may_be_category)
        category = phrase("; if the column is a category, add categories=%s",
                          rows_input_option(c->rows, c->index).text);
    if (cell_is_infinity(cell))
        return phrase("a model cannot use infinity; correct it, or leave the cell empty");
    if (starts_with_spreadsheet_error(cell))
        return phrase("that is a spreadsheet's error; correct the formula, or leave the cell empty");
    if (c->part != PART_X && cell_is_date(c->reading, cell))
        return phrase("only an input may hold dates; choose the columns with x= and y=");
    if ((dates && strpbrk(cell, "0123456789")) || cell_is_like_date(cell))
        return phrase("write every date in the column like 2024-01-31, or describe them with a date_format "
                      "such as %%d/%%m/%%y");
    if (cell_is_date(c->reading, cell))
        return phrase("the column starts with numbers; write it all as dates or all as numbers");
    if (cell_is_amount(cell))
        return phrase(
            "write it like -1234.5, with ordinary digits and no thousands separators, units or brackets%s",
            category.text);
    return phrase("correct it, or if it marks a gap add missing=%.40s%s", cell, category.text);
}

bool fail_cell(const struct column *c, size_t row, const char *wanted) {
    bool dates = strcmp(wanted, "date") == 0;
    const char *for_row = advice_for_row(c, row);
    return fail(c->reading->err, ERROR_INVALID,
                dates                 ? "invalid_date"
                : c->sheet->delimiter ? "not_a_number"
                                      : "wrong_type",
                rows_field(c->rows, c->part, row, c->index).text, "%s, which is not a %s: %s",
                column_holding(c, row).text, wanted, for_row ? for_row : advice_for_cell(c, row, dates).text);
}
