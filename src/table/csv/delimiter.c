#include "table/csv/delimiter.h"

#include "table/cell.h"

/* The bytes that a delimiter explains as values, each with its separator. Splitting at spaces must not leave
 * another delimiter beside digits, or numbers in a sentence would count. */
static size_t score(const struct reading *r, const struct grid *grid, char delimiter) {
    size_t total = 0;
    for (size_t row = 0; row < grid->count; row++) {
        size_t sum = 0;
        bool mixed = false;
        for (size_t j = 0; j < grid_record(grid, row)->width; j++) {
            const char *cell = grid_cell(grid, row, j);
            if (cell_kind(r, cell) == CELL_VALUE)
                sum += strlen(cell) + 1;
            else
                mixed |= delimiter == ' ' && strpbrk(cell, ",;|\t") && strpbrk(cell, "0123456789");
        }
        total += mixed ? 0 : sum;
    }
    return total;
}

/* Whether a header of several names has rows of the same width under it. That speaks for a delimiter when the
 * cells are labels, and against splitting those at their spaces. */
static bool is_regular(const struct grid *grid) {
    size_t width = grid->count > 1 ? grid_record(grid, 0)->width : 0;
    for (size_t j = 0; j < width; j++)
        width = strpbrk(grid_cell(grid, 0, j), "0123456789") == grid_cell(grid, 0, j) ? 0 : width;
    for (size_t row = 1; row < grid->count; row++)
        width = grid_record(grid, row)->width == width ? width : 0;
    return width > 1;
}

static bool reads_one_label(const struct reading *r) {
    return r->purpose == FOR_PREDICTION && r->known->d == 1 && columns_is_category(r->known, 0);
}

/* A space is tried last, and after a comma even when there is none, so that "31 Jan 2024" stays one cell. */
char guess_delimiter(const struct reading *r, struct grid_source source) {
    char present[8] = ",", best = ',';
    const char *start = source.text + source.start;
    while (*start == '#' && !starts_with_spreadsheet_error(start))
        start = skip_line(start);
    size_t count = 1, size = strnlen(start, 8 * source.most_bytes), most = 0;
    for (const char *c = ";\t| "; *c; c++) {
        if (memchr(start, *c, size))
            present[count++] = *c;
    }
    bool regular = reads_one_label(r);
    for (size_t i = 0; count > 1 && i < count && !(regular && present[i] == ' '); i++) {
        struct grid grid;
        struct error ignored;
        source.delimiter = present[i];
        grid_parse(&grid, &source, &ignored);
        size_t points = 2 * score(r, &grid, present[i]) + is_regular(&grid);
        regular |= is_regular(&grid) && grid.count > 2;
        grid_clear(&grid);
        if (points > most) {
            most = points;
            best = present[i];
        }
    }
    return best;
}
