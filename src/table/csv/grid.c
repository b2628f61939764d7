/* libcsv is fed a line at a time, so that comments never reach it and every record knows its line. */
#include "table/csv/grid.h"

#include "base/util.h"
#include "table/csv/cell.h"
#include "table/table.h"

#include <csv.h>

enum { OPTIONS = CSV_EMPTY_IS_NULL, CHUNK = 4096, FEW = 8 };

struct parser {
    struct csv_parser csv;
    const struct grid_source *source;
    struct grid *grid;
    struct record record; /* the one being read */
    size_t width, longest;
    bool open, has_content, in_header;
    size_t kept; /* the records up to the last that was not blank */
    struct error *err;
};

/* Spaces, tabs and no-break spaces; libcsv leaves those inside quotes. */
static const char *trim(const char *at, size_t *size) {
    const char *end = at + *size;
    while (at < end && (*at == ' ' || *at == '\t' || (*at == '\xC2' && at + 1 < end && at[1] == '\xA0')))
        at += 1 + (*at == '\xC2');
    while (at < end &&
           (end[-1] == ' ' || end[-1] == '\t' || (end[-1] == '\xA0' && at + 1 < end && end[-2] == '\xC2')))
        end -= 1 + (end[-1] == '\xA0');
    *size = (size_t)(end - at);
    return at;
}

static void add_cell(void *bytes, size_t size, void *context) {
    struct parser *p = context;
    if ((!bytes && p->source->delimiter == ' ') || ++p->width > MAX_COLUMNS)
        return;
    p->longest = max_size(p->longest, size);
    const char *text = trim(bytes ? bytes : "", &size);
    uint32_t offset = (uint32_t)p->grid->text.size;
    char *room = buffer_room(&p->grid->text, size + 1);
    if (room) {
        *(char *)mempcpy(room, text, size) = '\0';
        p->grid->text.size += size + 1;
    }
    buffer_add(&p->grid->cells, &offset, sizeof offset);
    p->has_content |= size > 0 || (bytes && p->source->blanks == KEEP_EMPTY_LINES);
}

static void end_record(int terminator, void *context) {
    (void)terminator;
    ((struct parser *)context)->open = false;
}

static bool feed(struct parser *p, const char *at, size_t size) {
    for (size_t step; size > 0; at += step, size -= step) {
        step = min_size(size, CHUNK);
        size_t done = csv_parse(&p->csv, at, step, add_cell, end_record, p);
        if (done < step && csv_error(&p->csv) != CSV_EPARSE)
            return fail_memory(p->err);
        if (done < step)
            return fail(p->err, ERROR_INVALID, "unclosed_quote", NULL,
                        "row %u, column %zu opens a quote that is not closed; close it or remove it",
                        p->record.line, p->width);
        if (max_size(p->longest, p->csv.entry_pos) > MAX_CELL_BYTES)
            return fail(
                p->err, ERROR_TOO_LARGE, "field_too_long", NULL,
                "row %u has a field longer than %d bytes, a limit that no setting raises; look for a quote "
                "that is not closed",
                p->record.line, MAX_CELL_BYTES);
        if (p->width > MAX_COLUMNS)
            return fail(p->err, ERROR_TOO_LARGE, "too_many_columns", NULL,
                        "row %u has more than %d columns; no setting raises this limit", p->record.line,
                        MAX_COLUMNS);
    }
    return !p->grid->text.failed && !p->grid->cells.failed;
}

/* A stray quote inside a line is only text. Once a quoted field spans lines it must end properly, or one
 * stray quote would swallow the rows up to the next. */
static bool feed_line(struct parser *p, const char *at, size_t size, bool continued) {
    csv_set_opts(&p->csv, continued ? OPTIONS | CSV_STRICT : OPTIONS);
    p->open = true;
    return feed(p, at, size) && feed(p, "\n", 1);
}

static bool keep_record(struct parser *p, bool empty_line) {
    struct grid *grid = p->grid;
    enum blank_rows needed = empty_line ? KEEP_EMPTY_LINES : KEEP_BARE_SEPARATORS;
    bool keep = !p->in_header && (p->has_content || p->source->blanks >= needed);
    p->in_header = false;
    if (keep) {
        p->record.width = p->has_content ? (uint16_t)p->width : 0;
        buffer_add(&grid->records, &p->record, sizeof p->record);
        if (grid->records.failed)
            return false;
        grid->count++;
        p->record.comment = 0;
    }
    if (p->has_content) {
        p->kept = grid->count;
    } else {
        grid->cells.size -= p->width * sizeof(uint32_t);
        grid->text.size -= p->width;
    }
    p->record.after_blank = !p->has_content;
    p->record.first = (uint32_t)(grid->cells.size / sizeof(uint32_t));
    p->width = 0;
    p->has_content = false;
    return true;
}

/* Also the lines that wrap a table: Excel's sep=; and a Markdown fence. A lone # is a column's name. */
static bool is_comment(const char *line, size_t size, char delimiter) {
    if (*line == '#')
        return (line[1] != delimiter || delimiter == ' ') && !starts_with_spreadsheet_error(line);
    return (*line == '`' && strncmp(line, "```", 3) == 0) || (size == 5 && strncmp(line, "sep=", 4) == 0);
}

/* \r\r\n is what Python's csv module writes on Windows to a file opened as text. */
static const char *skip_line_end(const char *at) {
    if (*at == '\r' && at[1] == '\r' && at[2] == '\n')
        return at + 3;
    return at + (*at == '\r' && at[1] == '\n' ? 2 : *at != '\0');
}

const char *skip_line(const char *at) {
    return skip_line_end(at + strcspn(at, "\r\n"));
}

static bool is_full(const struct parser *p, const char *at) {
    const struct grid_source *source = p->source;
    return !p->open &&
           (p->grid->count >= source->most ||
            (p->grid->count >= FEW && (size_t)(at - source->text) - source->start > source->most_bytes));
}

static bool parse_lines(struct parser *p) {
    const struct grid_source *source = p->source;
    const char *at = source->text + source->start;
    for (size_t line = source->line, size; *at && !is_full(p, at); at = skip_line_end(at + size), line++) {
        size = strcspn(at, "\r\n");
        size_t indent = 0;
        while (at[indent] == ' ' || (at[indent] == '\t' && source->delimiter != '\t'))
            indent++;
        bool continued = p->open, empty = !continued && indent == size;
        if (!continued && is_comment(at + indent, size, source->delimiter)) {
            p->record.comment = (uint32_t)(at + indent + 1 - source->text);
            continue;
        }
        if (!continued) {
            p->record.line = (uint32_t)line;
            p->record.start = (uint32_t)(at - source->text);
        }
        if ((!empty && !feed_line(p, at, size, continued)) || (!p->open && !keep_record(p, empty)))
            return false;
    }
    if (!*at)
        p->grid->count = p->kept;
    return !p->open || fail(p->err, ERROR_INVALID, "unclosed_quote", NULL,
                            "row %u, column %zu opens a quote that is never closed; close it or remove it",
                            p->record.line, p->width);
}

bool grid_parse(struct grid *grid, const struct grid_source *source, struct error *err) {
    struct buffer empty = {.request = source->body, .err = err};
    *grid = (struct grid){empty, empty, empty, 0};
    struct parser p = {.source = source, .grid = grid, .in_header = source->skips_first, .err = err};
    csv_init(&p.csv, OPTIONS);
    csv_set_delim(&p.csv, (unsigned char)source->delimiter);
    csv_set_blk_size(&p.csv, 1024);
    bool ok = parse_lines(&p);
    csv_free(&p.csv);
    return ok;
}

void grid_clear(struct grid *grid) {
    free(grid->text.bytes);
    free(grid->cells.bytes);
    free(grid->records.bytes);
    *grid = (struct grid){0};
}

size_t grid_filled(const struct grid *grid, size_t row) {
    size_t width = grid_record(grid, row)->width;
    while (width > 0 && !*grid_cell(grid, row, width - 1))
        width--;
    return width;
}
