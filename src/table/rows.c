#include "table/rows.h"

#include <math.h>

void rows_clear(struct rows *rows) {
    for (size_t part = 0; part < PARTS; part++) {
        matrix_clear(&rows->parts[part]);
        free(rows->positions[part]);
    }
    columns_clear(&rows->columns);
    free(rows->lines);
    free(rows->coded);
    free(rows->kept.text);
    *rows = (struct rows){0};
}

const char *rows_name(const struct rows *rows, enum table_part part, size_t column) {
    char *const *names = columns_names(&rows->columns, part);
    return names && *names[column] ? names[column] : NULL;
}

struct phrase rows_column(const struct rows *rows, enum table_part part, size_t column) {
    const char *name = rows_name(rows, part, column), *field = part_kinds[part].field;
    if (name)
        return phrase("column \"%.60s\"", name);
    if (rows->positions[part])
        return phrase("column %zu", rows->positions[part][column]);
    return rows->parts[part].nested ? phrase("column %zu of %s", column, field) : phrase("%s", field);
}

struct phrase rows_field(const struct rows *rows, enum table_part part, size_t row, size_t column) {
    const char *field = part_kinds[part].field;
    if (rows->positions[part])
        return phrase("%s", field);
    return rows->parts[part].nested ? phrase("%s[%zu][%zu]", field, row, column)
                                    : phrase("%s[%zu]", field, row);
}

struct phrase rows_place(const struct rows *rows, enum table_part part, size_t row, size_t column) {
    if (!rows->positions[part])
        return rows_field(rows, part, row, column);
    return phrase("row %zu, %s", rows->lines ? rows->lines[row] : row, rows_column(rows, part, column).text);
}

struct phrase rows_input_option(const struct rows *rows, size_t input) {
    const char *name = rows_name(rows, PART_X, input);
    return name && is_plain_name(name) ? phrase("%s", name) : phrase("%zu", input);
}

static size_t count_gaps(const struct matrix *matrix, size_t row, const bool *only) {
    size_t gaps = 0;
    for (size_t j = 0; j < matrix->width; j++)
        gaps += isnan(matrix->values[row * matrix->width + j]) && (!only || only[j]);
    return gaps;
}

size_t rows_find_unusable(const struct reading *r, const struct rows *rows, bool takes_gaps, bool *skipped) {
    const struct matrix *x = &rows->parts[PART_X];
    const bool *dates = r->known ? r->known->dates : rows->columns.dates;
    size_t count = 0;
    for (size_t i = 0; i < x->rows; i++) {
        size_t gaps = count_gaps(x, i, NULL);
        skipped[i] = gaps > 0 && (!takes_gaps || gaps == x->width || (dates && count_gaps(x, i, dates) > 0));
        for (enum table_part part = PART_Y; part < PARTS; part++) {
            gaps = count_gaps(&rows->parts[part], i, NULL);
            skipped[i] |= gaps > 0 && (!takes_gaps || part != PART_Y || gaps == rows->parts[part].width);
        }
        count += skipped[i];
    }
    return count;
}

static size_t remove_items(void *items, size_t size, size_t count, const bool *skipped) {
    size_t kept = 0;
    for (size_t i = 0; items && i < count; i++) {
        if (!skipped[i])
            memmove((char *)items + size * kept++, (char *)items + size * i, size);
    }
    return kept;
}

void rows_remove(struct rows *rows, const bool *skipped) {
    remove_items(rows->lines, sizeof *rows->lines, rows->parts[PART_X].rows, skipped);
    for (struct matrix *m = rows->parts; m < rows->parts + PARTS; m++)
        m->rows = remove_items(m->values, m->width * sizeof(double), m->rows, skipped);
}

double *rows_take(struct rows *rows, enum table_part part) {
    double *values = rows->parts[part].values;
    rows->parts[part].values = NULL;
    return values;
}

bool rows_take_groups(const struct reading *r, const struct rows *rows, uint32_t **groups) {
    const struct matrix *m = &rows->parts[PART_GROUP];
    if (!m->values)
        return true;
    *groups = body_allocate(r->body, m->rows, sizeof **groups, r->err);
    for (size_t i = 0; *groups && i < m->rows; i++)
        (*groups)[i] = (uint32_t)m->values[i];
    return *groups != NULL;
}
