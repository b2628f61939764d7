#include "table/totals.h"

#include "table/cell.h"

#include <math.h>

/* Whether each value of a row is the sum of those above it, or else their mean. */
static bool summarises(const struct matrix *matrix, size_t row, bool mean, double tolerance,
                       size_t least_terms) {
    for (size_t j = 0; j < matrix->width; j++) {
        if (matrix_labels(matrix, j))
            continue;
        double sum = 0, count = 0, value = matrix->values[row * matrix->width + j];
        size_t terms = 0;
        for (size_t i = 0; i < row; i++) {
            double term = matrix->values[i * matrix->width + j];
            sum += isnan(term) ? 0 : term;
            count += !isnan(term);
            terms += fabs(term) > 0;
        }
        if (terms < least_terms || !(fabs(sum / (mean ? count : 1) - value) < tolerance * fabs(value)))
            return false;
    }
    return true;
}

static bool is_first_in_column(const struct grid *data, size_t row, size_t position) {
    for (size_t above = 0; above < row; above++) {
        if (strcmp(grid_cell(data, above, position), grid_cell(data, row, position)) == 0)
            return false;
    }
    return true;
}

/* A label that repeats in its column is a category; "average" may be one
 * even when it does not, and a blank may be a gap, so for those the numbers must agree. */
static bool check_summary(const struct grid *data, const struct rows *rows, size_t row, struct error *err) {
    const struct matrix *x = &rows->parts[PART_X], *y = &rows->parts[PART_Y];
    bool sums = !y->labels && summarises(y, row, false, 1e-3, 2) && summarises(x, row, false, 1e-3, 2);
    bool averages = !y->labels && summarises(y, row, true, 1e-2, 2);
    for (size_t j = 0; j < grid_record(data, row)->width; j++) {
        const char *label = grid_cell(data, row, j);
        if ((cell_is_total_label(label) || (averages && cell_is_mean_label(label)) || (sums && !*label)) &&
            is_first_in_column(data, row, j))
            return fail(err, ERROR_INVALID, "totals_row", NULL,
                        "row %zu, column %zu holds \"%s\": that looks like a totals row; delete it",
                        rows->lines[row], j, label);
    }
    return !sums || row + 1 < x->rows || !summarises(y, row, false, 1e-9, 5) ||
           !summarises(x, row, false, 1e-9, 5) ||
           fail(err, ERROR_INVALID, "totals_row", NULL,
                "row %zu is the sum of the rows above it in every column used: that looks like a totals row; "
                "delete "
                "it, or move it up if it is data",
                rows->lines[row]);
}

bool check_totals(const struct sheet *sheet, const struct rows *rows, struct error *err) {
    enum { LAST_ROWS = 4 };
    size_t count = sheet->data.count;
    for (size_t row = max_size(count, LAST_ROWS + 2) - LAST_ROWS; row < count; row++) {
        if (!check_summary(&sheet->data, rows, row, err))
            return false;
    }
    return true;
}
