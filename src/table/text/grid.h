/* Rows of trimmed cells of text. Any thread. */
#pragma once

#include "table/text/buffer.h"

enum { MAX_COLUMNS = 16384 };

struct record {
    uint32_t first;   /* the index of its first cell */
    uint32_t line;    /* in a text table, counted from 1 */
    uint32_t start;   /* its offset in that text */
    uint32_t comment; /* the offset after the # of the comment before it, or 0 */
    uint16_t width;
    bool after_blank;
};

/* Start it as zeros, or by grid_for(). */
struct grid {
    struct buffer text, cells, records; /* a cell is its offset in `text` */
    size_t count;
};

static inline struct grid grid_for(const struct request_body *body, struct error *err) {
    struct buffer empty = {.request = body, .err = err};
    return (struct grid){.text = empty, .cells = empty, .records = empty};
}

void grid_clear(struct grid *grid);
/* Keeps the memory for other rows. */
void grid_empty(struct grid *grid);

static inline bool grid_failed(const struct grid *grid) {
    return grid->text.failed || grid->cells.failed || grid->records.failed;
}

static inline size_t grid_cell_count(const struct grid *grid) {
    return grid->cells.size / sizeof(uint32_t);
}

/* Adds a cell without the spaces, tabs and no-break spaces round it, and returns the length that is left. */
size_t grid_add_cell(struct grid *grid, const char *text, size_t size);
bool grid_add_record(struct grid *grid, const struct record *record);
/* Adds the rows of `more`, whose lines count from `line`. */
bool grid_append(struct grid *grid, const struct grid *more, size_t line);

static inline const struct record *grid_record(const struct grid *grid, size_t row) {
    return (const struct record *)grid->records.bytes + row;
}

/* "" past the end of the row. */
static inline const char *grid_cell(const struct grid *grid, size_t row, size_t column) {
    const struct record *record = grid_record(grid, row);
    return column < record->width
               ? grid->text.bytes + ((const uint32_t *)grid->cells.bytes)[record->first + column]
               : "";
}

/* The row's width without the empty cells at its end. */
size_t grid_filled(const struct grid *grid, size_t row);
