/* libcsv is fed a line at a time, so that comments never reach it and every record knows its line. */
#include "table/csv/parse.h"

#include "base/util.h"
#include "table/cell.h"

#include <csv.h>
#include <ctype.h>

enum { OPTIONS = CSV_EMPTY_IS_NULL, CHUNK = 4096, FEW = 8 };

struct parser {
    struct csv_parser csv;
    struct grid_source *source;
    struct grid *grid;
    struct record record; /* the one being read */
    size_t width, longest;
    bool open, has_content;
    size_t kept;                 /* the records up to the last that was not blank */
    const char *previous, *next; /* the nearest lines that are neither empty nor start with # */
    size_t previous_fields;      /* in the first of those, or 0 until they are counted */
    struct error *err;
};

static void add_cell(void *bytes, size_t size, void *context) {
    struct parser *p = context;
    if ((!bytes && p->source->delimiter == ' ') || ++p->width > MAX_COLUMNS)
        return;
    p->longest = max_size(p->longest, size);
    size = grid_add_cell(p->grid, bytes ? bytes : "", size);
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
    bool keep = p->source->head_rows == 0 && (p->has_content || p->source->blanks >= needed);
    p->source->head_rows -= p->source->head_rows > 0 && p->has_content;
    if (keep) {
        p->record.width = p->has_content ? (uint16_t)p->width : 0;
        if (!grid_add_record(grid, &p->record))
            return false;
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

/* 0 if a quote is left open. */
static size_t count_fields(const char *line, char delimiter) {
    size_t count = 1;
    bool quoted = false;
    for (; *line && *line != '\r' && *line != '\n'; line++) {
        quoted ^= *line == '"';
        count += !quoted && *line == delimiter && (delimiter != ' ' || isgraph((unsigned char)line[1]));
    }
    return quoted ? 0 : count;
}

static bool has_digit(const char *line, size_t size) {
    return strcspn(line, "0123456789\r\n") < size;
}

bool is_ordinary_row(const char *line, char delimiter) {
    line += strspn(line, " \t");
    size_t size = strcspn(line, "\r\n");
    return has_digit(line, size) && *line != '#' && !is_comment(line, size, delimiter) &&
           count_fields(line, delimiter) > 0;
}

static bool starts_with_number(const char *line) {
    line += strspn(line, " \"+-.");
    return isdigit((unsigned char)*line) && !isalpha((unsigned char)line[strspn(line, "0123456789")]);
}

/* A label such as #12 or #ff0000 starts with # too. Its row has no space after the #, is as wide as the row
 * before, and lies among rows that start with labels: among numbers, it is a row that was struck out. */
static bool is_labelled_row(struct parser *p, const char *line, size_t size) {
    char delimiter = p->source->delimiter, first[] = {delimiter, '\r', '\n', '\0'};
    if (*line != '#' || !p->previous || !isalnum((unsigned char)line[1]) ||
        cell_is_total_label(phrase("%.*s", (int)strcspn(line + 1, first), line + 1).text))
        return false;
    if (p->next <= line) {
        for (p->next = line; *p->next && strchr("#\r\n", *p->next);)
            p->next = skip_line(p->next);
    }
    if (!p->previous_fields)
        p->previous_fields = max_size(count_fields(p->previous, delimiter), 1);
    return !starts_with_number(p->previous) && !starts_with_number(p->next) && p->previous_fields > 1 &&
           count_fields(line, delimiter) == p->previous_fields &&
           (has_digit(line, size) || p->grid->count > 1);
}

static bool is_full(const struct parser *p, const char *at) {
    const struct grid_source *source = p->source;
    return !p->open &&
           (p->grid->count >= source->most ||
            (p->grid->count >= FEW && (size_t)(at - source->text) - source->start > source->most_bytes));
}

static bool parse_lines(struct parser *p, size_t end) {
    struct grid_source *source = p->source;
    const char *at = source->text + source->start;
    size_t line = source->line;
    for (size_t size; *at && (size_t)(at - source->text) < end && !is_full(p, at);
         at = skip_line_end(at + size), line++) {
        size = strcspn(at, "\r\n");
        size_t indent = 0;
        while (at[indent] == ' ' || (at[indent] == '\t' && source->delimiter != '\t'))
            indent++;
        bool continued = p->open, empty = !continued && indent == size;
        if (!continued && is_comment(at + indent, size, source->delimiter) &&
            !is_labelled_row(p, at + indent, size - indent)) {
            p->record.comment = (uint32_t)(at + indent + 1 - source->text);
            continue;
        }
        if (!continued && !empty && at[indent] != '#') {
            p->previous = at + indent;
            p->previous_fields = 0;
        }
        if (!continued) {
            p->record.line = (uint32_t)line;
            p->record.start = (uint32_t)(at - source->text);
        }
        if ((!empty && !feed_line(p, at, size, continued)) || (!p->open && !keep_record(p, empty)))
            return false;
    }
    source->start = (size_t)(at - source->text);
    source->line = line;
    if (!*at)
        p->grid->count = p->kept;
    return !p->open || fail(p->err, ERROR_INVALID, "unclosed_quote", NULL,
                            "row %u, column %zu opens a quote that is never closed; close it or remove it",
                            p->record.line, p->width);
}

bool grid_parse_up_to(struct grid *grid, struct grid_source *source, size_t end, struct error *err) {
    struct parser p = {.source = source,
                       .grid = grid,
                       .record = {.first = (uint32_t)grid_cell_count(grid)},
                       .kept = grid->count,
                       .next = source->text,
                       .err = err};
    csv_init(&p.csv, OPTIONS);
    csv_set_delim(&p.csv, (unsigned char)source->delimiter);
    csv_set_blk_size(&p.csv, 1024);
    bool ok = parse_lines(&p, end);
    csv_free(&p.csv);
    return ok;
}

bool grid_parse(struct grid *grid, const struct grid_source *source, struct error *err) {
    struct grid_source moving = *source;
    *grid = grid_for(source->body, err);
    return grid_parse_up_to(grid, &moving, SIZE_MAX, err);
}
