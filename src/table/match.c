#include "table/match.h"

#include "table/roles.h"

#include <math.h>

static size_t count_free(const struct choice *c) {
    size_t count = 0;
    for (size_t j = 0; j < c->sheet->width; j++)
        count += is_free_column(c, j);
    return count;
}

/* Where the model's own table had a column, the same name there settles even a name that is empty or shared.
 * A part that came as a list is looked for under its field's name. */
static bool choose_by_name(struct choice *c, const size_t wanted[PARTS]) {
    const struct columns *known = c->reading->known;
    struct column_names columns = sheet_columns(c->sheet);
    for (enum table_part part = PART_X; part < PARTS; part++) {
        char *const *names = columns_names(known, part);
        for (size_t i = 0; i < wanted[part] && (names || part != PART_NOISE); i++) {
            const char *field = part_kinds[part].field, *name = names ? names[i] : field;
            size_t column = columns_position(known, part, i);
            bool there = column < columns.count && strcmp(columns.names[column], name) == 0;
            if (!(there || column_find_name(&columns, name, field, &column, c->reading->err)) ||
                !choice_add(c, part, column))
                return false;
        }
    }
    return true;
}

static bool has_positions(const struct columns *known, const size_t wanted[PARTS]) {
    bool all = true;
    for (enum table_part part = PART_X; part < PARTS; part++)
        all = all && (!wanted[part] || columns_position(known, part, 0) != NO_COLUMN);
    return all;
}

/* Whether the first column is 0, 1, 2... or 1, 2, 3..., where the model's first column was not whole numbers.
 */
static bool starts_with_index(const struct choice *c) {
    enum { COMPARED_ROWS = 100 };
    const struct reading *r = c->reading;
    const struct grid *data = &c->sheet->data;
    bool counts = c->sheet->delimiter && r->known->positions[0] == 0 && !r->known->dates, whole = true;
    size_t start = counts && data->count > 1 && *grid_cell(data, 0, 0) == '1';
    for (size_t row = 0; counts && row < data->count; row++)
        counts = strcmp(grid_cell(data, row, 0), phrase("%zu", start + row).text) == 0;
    for (size_t i = 0; counts && i < min_size(r->known_rows, COMPARED_ROWS); i++)
        whole = whole && !(fabs(remainder(r->known_x[i * r->known->d], 1)) > 0);
    return counts && !whole;
}

static struct phrase index_list(size_t first, size_t count) {
    struct phrase list = {""};
    for (size_t i = 0; i < count; i++)
        list = phrase("%s%s%zu", list.text, i ? "," : "", first + i);
    return list;
}

static bool choose_as_fitted(struct choice *c, const size_t wanted[PARTS]) {
    const struct reading *r = c->reading;
    size_t d = r->known->d;
    if (r->purpose == FOR_PREDICTION && !c->sheet->names && c->sheet->width == d + 1 && starts_with_index(c))
        return fail(r->err, ERROR_INVALID, "ambiguous_column", "x",
                    "the table has no header, and column 0 could be row numbers or the first input. For row "
                    "numbers add x=%s; for the input, x=%s",
                    index_list(1, d).text, index_list(0, d).text);
    for (enum table_part part = PART_X; part < PARTS; part++) {
        for (size_t i = 0; i < wanted[part]; i++) {
            if (!choice_add(c, part, columns_position(r->known, part, i)))
                return false;
        }
    }
    return true;
}

static bool choose_in_order(struct choice *c, const size_t wanted[PARTS], bool labelled) {
    size_t needed = 0, left = count_free(c);
    for (enum table_part part = PART_X; part < PARTS; part++)
        needed += wanted[part];
    bool skips = labelled && !c->uses[0].taken && left > 1 &&
                 !(left == needed && columns_is_category(c->reading->known, 0));
    left -= skips;
    if (needed > 0 && left != needed)
        return fail(
            c->reading->err, ERROR_INVALID, "wrong_length", "x",
            "the table has %zu column%s to match by position, but the model needs %zu (%zu for x, %zu for "
            "y, %zu for noise, group and exposure); choose them with x=%s",
            left, left == 1 ? "" : "s", needed, wanted[PART_X], wanted[PART_Y],
            needed - wanted[PART_X] - wanted[PART_Y], c->reading->purpose == FOR_APPEND ? " and y=" : "");
    size_t column = skips;
    for (enum table_part part = PART_X; part < PARTS; part++) {
        for (size_t i = 0; i < wanted[part]; column++)
            i += is_free_column(c, column) && choice_add(c, part, column);
    }
    return true;
}

/* Every row is like 1,5, which may be one number. */
static bool may_be_decimals(const struct choice *c) {
    const struct sheet *sheet = c->sheet;
    bool may =
        sheet->width == 2 && !sheet->names && sheet->delimiter == ',' && !c->reading->options.delimiter;
    for (size_t row = 0; may && row < sheet->data.count; row++) {
        const char *whole = grid_cell(&sheet->data, row, 0), *fraction = grid_cell(&sheet->data, row, 1);
        may = !whole[strspn(whole, "-0123456789")] && !fraction[strspn(fraction, "0123456789")];
    }
    return may;
}

/* A prediction without its exposure is of the rate. So that column is wanted only if the table has it: by
 * name, or as one more than the `others`. */
static bool has_exposure(const struct choice *c, size_t others) {
    const struct columns *known = c->reading->known;
    struct column_names columns = sheet_columns(c->sheet);
    size_t column;
    if (columns.names)
        return column_count_named(&columns, known->exposure ? known->exposure : "exposure", &column) > 0;
    return count_free(c) > others;
}

bool match_columns(struct choice *c) {
    const struct reading *r = c->reading;
    const struct columns *known = r->known;
    size_t wanted[PARTS] = {known->d,
                            r->purpose == FOR_APPEND && !reading_has_list(r, PART_Y) ? known->p : 0},
           singles = 0;
    for (enum table_part part = PART_X; part < PARTS; part++) {
        if (part >= PART_NOISE)
            singles += wanted[part] = r->needs[part] && !r->options.parts[part] && !c->counts[part];
        wanted[part] = c->counts[part] ? 0 : wanted[part];
    }
    if (wanted[PART_EXPOSURE] && r->purpose == FOR_PREDICTION &&
        !has_exposure(c, wanted[PART_X] + singles - 1)) {
        wanted[PART_EXPOSURE] = 0;
        singles--;
    }
    bool one_point_column = r->purpose == FOR_PREDICTION && wanted[PART_X] == 1, labelled;
    if (known->inputs && c->sheet->names && !(one_point_column && !*known->inputs[0] && count_free(c) == 1))
        return choose_by_name(c, wanted);
    if (one_point_column && !singles && may_be_decimals(c))
        return fail(r->err, ERROR_INVALID, "ambiguous_number", "delimiter",
                    "each row could be two columns or one number with a decimal comma; choose a column with "
                    "x=0, or add delimiter=semicolon");
    if (!roles_find_row_labels(c, &labelled))
        return false;
    if (known->positions && known->width == c->sheet->width && !c->counts[PART_X] && !c->counts[PART_Y] &&
        (known->inputs || !labelled || known->positions[0] > 0) && has_positions(known, wanted))
        return choose_as_fitted(c, wanted);
    return choose_in_order(c, wanted, labelled);
}
