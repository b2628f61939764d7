/* Delimited text as rows of trimmed cells, by libcsv. Any thread. */
#pragma once

#include "table/text/grid.h"

enum { MAX_CELL_BYTES = 65536 };

/* Which rows without any content are kept. Those at the end never are. */
enum blank_rows { KEEP_NO_BLANKS, KEEP_BARE_SEPARATORS, KEEP_EMPTY_LINES };

struct grid_source {
    const struct request_body *body;
    const char *text;   /* UTF-8 with a NUL after it, under 4 GB */
    size_t start, line; /* the offset and the number of the first line to read */
    char delimiter;     /* a space stands for any run of them */
    enum blank_rows blanks;
    size_t head_rows;  /* records to pass over: the header, and a row of units */
    size_t most;       /* stops after this many records, */
    size_t most_bytes; /* or past this many bytes once it has a few */
};

/* On failure the grid holds the records before the fault. */
bool grid_parse(struct grid *grid, const struct grid_source *source, struct error *err);

/* Adds the lines before the offset `end` to a grid, and moves the source past them. It is a fault if they end
 * inside quotes. */
bool grid_parse_up_to(struct grid *grid, struct grid_source *source, size_t end, struct error *err);

/* Whether the line is a whole record with a digit in it, so neither blank nor a comment, and starts with no
 * #. */
bool is_ordinary_row(const char *line, char delimiter);

/* Where the next line starts. */
const char *skip_line(const char *at);
