/* Delimited text as rows of trimmed cells, by libcsv. Any thread. */
#pragma once

#include "table/text/buffer.h"

enum { MAX_CELL_BYTES = 65536 };

struct record {
    uint32_t first;   /* the index of its first cell */
    uint32_t line;    /* counted from 1 */
    uint32_t start;   /* its offset in the text */
    uint32_t comment; /* the offset after the # of the comment before it, or 0 */
    uint16_t width;
    bool after_blank;
};

/* Start it as zeros. */
struct grid {
    struct buffer text, cells, records;
    size_t count;
};

/* Which rows without any content are kept. Those at the end never are. */
enum blank_rows { KEEP_NO_BLANKS, KEEP_BARE_SEPARATORS, KEEP_EMPTY_LINES };

struct grid_source {
    const struct request_body *body;
    const char *text;   /* UTF-8 with a NUL after it, under 4 GB */
    size_t start, line; /* the offset and the number of the first line to read */
    char delimiter;     /* a space stands for any run of them */
    enum blank_rows blanks;
    bool skips_first;  /* the first record is a header */
    size_t most;       /* stops after this many records, */
    size_t most_bytes; /* or past this many bytes once it has a few */
};

/* On failure the grid holds the records before the fault. */
bool grid_parse(struct grid *grid, const struct grid_source *source, struct error *err);
void grid_clear(struct grid *grid);

/* Where the next line starts. */
const char *skip_line(const char *at);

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
