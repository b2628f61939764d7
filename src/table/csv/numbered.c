#include "table/csv/numbered.h"

#include "table/cell.h"

#include <math.h>

enum { ENOUGH_ROWS = 4, ENOUGH_YEARS = 3, FIRST_YEAR = 1800, LAST_YEAR = 2100 };

static bool read_number(const char *cell, double *value) {
    return cell_number(cell, '.', value) || cell_number(cell, ',', value);
}

/* Whether the cell lies further from the numbers below it than their range. */
static bool is_far(const struct grid *head, size_t row, size_t column, double value) {
    double low = INFINITY, high = -INFINITY, other;
    size_t count = 0;
    for (size_t below = row + 1; below < head->count; below++) {
        if (read_number(grid_cell(head, below, column), &other)) {
            low = fmin(low, other);
            high = fmax(high, other);
            count++;
        }
    }
    return count >= ENOUGH_ROWS && high > low && fmax(low - value, value - high) > high - low;
}

static bool all_have_fractions(const struct grid *head, size_t first_row) {
    for (size_t row = first_row; row < head->count; row++) {
        for (size_t j = 0; j < grid_filled(head, row); j++) {
            if (!strpbrk(grid_cell(head, row, j), ".,"))
                return false;
        }
    }
    return true;
}

/* The row's numbers, if they are whole and rise. */
struct run {
    size_t count, far, words;
    double first, last;
};

static bool read_run(const struct grid *head, size_t row, struct run *run) {
    for (size_t j = 0; j < grid_filled(head, row); j++) {
        const char *cell = grid_cell(head, row, j);
        double value;
        if (!read_number(cell, &value)) {
            run->words += *cell != '\0';
            continue;
        }
        if (!is_digits(cell) || (run->count > 0 && value <= run->last))
            return false;
        run->first = run->count++ ? run->first : value;
        run->last = value;
        run->far += is_far(head, row, j, value);
    }
    return run->count > 1 && row + 1 < head->count;
}

enum numbered judge_numbered_row(const struct grid *head, size_t row) {
    struct run run = {0};
    if (!read_run(head, row, &run))
        return NUMBERED_DATA;
    bool consecutive = run.last - run.first + 1 == (double)run.count;
    bool years = consecutive && run.count >= ENOUGH_YEARS && run.first >= FIRST_YEAR && run.last <= LAST_YEAR;
    if (consecutive && run.first == 0 && run.words == 0) {
        if (!*grid_cell(head, row, 0) && *grid_cell(head, row + 1, 0)) /* pandas's index has no name */
            return NUMBERED_HEADER;
        bool shown = run.count > 2 || head->count - row > ENOUGH_ROWS;
        return run.far > 0 || (shown && all_have_fractions(head, row + 1)) ? NUMBERED_COUNTING
                                                                           : NUMBERED_DATA;
    }
    if (run.words > 0 && (years || run.far == run.count))
        return NUMBERED_HEADER;
    return years || (run.far > 1 && 2 * run.far >= run.count) ? NUMBERED_UNLIKE : NUMBERED_DATA;
}
