#include "table/csv/layout.h"

#include "table/cell.h"
#include "table/csv/delimiter.h"
#include "table/csv/numbered.h"

enum { HEAD_ROWS = 100, HEAD_BYTES = 8192, NONE = HEAD_ROWS };

/* How one of the first rows fits the columns that mostly hold values. */
struct row_fit {
    size_t values, texts;   /* in any column */
    size_t strays, unnamed; /* words and empty cells where values belong; the first column needs no name */
};

struct survey {
    const struct reading *reading;
    const struct grid *head;
    struct row_fit rows[HEAD_ROWS];
    size_t valued; /* how many columns mostly hold values */
    size_t data;   /* the first row that looks like data, or the count */
};

static void survey_column(struct survey *s, size_t column) {
    const struct grid *head = s->head;
    enum cell_kind kinds[HEAD_ROWS];
    long lead = 0; /* of values over words, from the first value on */
    bool started = false;
    for (size_t row = 0; row < head->count; row++) {
        kinds[row] = cell_kind(s->reading, grid_cell(head, row, column));
        started |= kinds[row] == CELL_VALUE;
        lead += started * ((kinds[row] == CELL_VALUE) - (kinds[row] == CELL_TEXT));
    }
    bool valued = started && lead >= 0;
    s->valued += valued;
    for (size_t row = 0; row < head->count; row++) {
        struct row_fit *p = &s->rows[row];
        bool empty = !*grid_cell(head, row, column);
        p->values += kinds[row] == CELL_VALUE;
        p->texts += kinds[row] == CELL_TEXT;
        p->strays += valued && kinds[row] == CELL_TEXT;
        p->unnamed += valued && empty && column > 0;
    }
}

/* A title may have numbers in it, but then also words where values belong, or too few fields. */
static bool looks_like_data(const struct survey *s, size_t row, size_t width) {
    const struct row_fit *p = &s->rows[row];
    if (grid_record(s->head, row)->width == 1 && width > 1 && row + 1 < s->head->count &&
        s->rows[row + 1].values == 0)
        return false;
    return p->texts == 0 || (p->strays == 0 && p->values > 0 && grid_record(s->head, row)->width >= width);
}

static void survey(struct survey *s) {
    size_t count = s->head->count, last = grid_record(s->head, count - 1)->width;
    size_t before = count > 1 ? grid_record(s->head, count - 2)->width : last;
    for (size_t j = 0; j < max_size(last, before); j++)
        survey_column(s, j);
    while (s->data < count && !looks_like_data(s, s->data, min_size(last, before)))
        s->data++;
}

static bool holds(const struct grid *grid, size_t row, const char *name) {
    for (size_t j = 0; *name && j < grid_record(grid, row)->width; j++) {
        if (is_same_name(grid_cell(grid, row, j), name))
            return true;
    }
    return false;
}

static bool is_all_names(const struct row_fit *row) {
    return row->values == 0 && row->texts > 0 && row->unnamed == 0;
}

/* The last row above the data that holds a name the request asks for. Failing that, the first of the last run
 * of rows of names: a second such row may be units, or data gone wrong, and is refused when it is read. */
static size_t find_header(const struct survey *s, const char *name) {
    for (size_t row = min_size(s->data + 1, s->head->count); row-- > 0;) {
        if (holds(s->head, row, name) && (row < s->data || s->rows[row].values == 0))
            return row;
    }
    size_t row = s->data;
    while (row > 0 && !is_all_names(&s->rows[row - 1]))
        row--;
    if (row-- == 0)
        return NONE;
    while (row > 0 && is_all_names(&s->rows[row - 1]) && !grid_record(s->head, row)->after_blank &&
           grid_filled(s->head, row - 1) <= grid_filled(s->head, row))
        row--;
    return row;
}

static bool fail_doubtful(const struct survey *s, size_t row, const char *why) {
    size_t j = 0;
    while (cell_kind(s->reading, grid_cell(s->head, row, j)) != CELL_TEXT &&
           j + 1 < grid_filled(s->head, row))
        j++;
    unsigned line = grid_record(s->head, row)->line;
    unsigned title =
        row < s->data && s->data < s->head->count ? grid_record(s->head, s->data)->line - 1 : line;
    return fail(
        s->reading->err, ERROR_INVALID, "ambiguous_header", "header",
        "row %u could be a header, a title or data: %s (column %zu is \"%.40s\"). Add header=true%s if it "
        "names the columns or skip=%u if it is a title; if it is data, add header=false%s",
        line, why, j, grid_cell(s->head, row, j), row ? phrase("&skip=%u", line - 1).text : "", title,
        row < s->data ? " and correct it" : "");
}

/* No row names every column, so the one above the data decides. */
static bool settle_without_header(const struct survey *s, size_t *header) {
    const struct grid *head = s->head;
    if (s->data == 0)
        return true;
    size_t above = s->data - 1;
    const struct row_fit *row = &s->rows[above];
    if (judge_numbered_row(head, above) == NUMBERED_HEADER) {
        *header = above;
        return true;
    }
    for (size_t earlier = 0; earlier <= above; earlier++) {
        if (s->rows[earlier].values > 0)
            return fail_doubtful(s, earlier, "it holds both words and numbers");
    }
    if (row->texts > 1)
        *header = above;
    else if (s->data < head->count && !grid_record(head, s->data)->after_blank)
        return fail_doubtful(s, above, "it has one name for several columns");
    return true;
}

static bool holds_all_inputs(const struct survey *s, size_t row) {
    const struct columns *known = s->reading->known;
    bool all = known && known->inputs && known->d > 1;
    for (size_t j = 0; all && j < known->d; j++)
        all = holds(s->head, row, known->inputs[j]);
    return all;
}

/* The first row that looks like data may be a header of numbers. */
static bool settle_numbered(const struct survey *s, size_t *header) {
    enum numbered numbered = s->data < s->head->count ? judge_numbered_row(s->head, s->data) : NUMBERED_DATA;
    if (s->data + 1 < s->head->count && (numbered == NUMBERED_HEADER || holds_all_inputs(s, s->data)))
        *header = s->data;
    else if (numbered != NUMBERED_DATA)
        return fail_doubtful(s, s->data,
                             numbered == NUMBERED_COUNTING
                                 ? "it counts the columns, as pandas does when they have no names"
                                 : "its numbers are unlike those below");
    return true;
}

/* With labels alone, nothing but a known name sets a header apart. A fit's table has one. */
static size_t find_header_of_labels(const struct survey *s, const char *name) {
    for (size_t row = 0; row < s->head->count; row++) {
        if (holds(s->head, row, name))
            return row;
    }
    return s->reading->known ? NONE : 0;
}

static bool settle_header(struct survey *s, const char *name, size_t *header) {
    const struct columns *known = s->reading->known;
    survey(s);
    if (s->valued == 0 && (!known || known->categories)) {
        s->data = 0;
        *header = find_header_of_labels(s, name);
        return true;
    }
    *header = find_header(s, name);
    bool narrow = *header == NONE || grid_filled(s->head, *header) + 1 <
                                         grid_filled(s->head, min_size(s->data, s->head->count - 1));
    return (!narrow || settle_numbered(s, header)) && (*header != NONE || settle_without_header(s, header));
}

/* Straight under the header, words where several columns have their values. A prediction answers every row.
 */
static bool has_units_row(const struct survey *s, size_t header) {
    size_t row = header + 1;
    if (s->reading->purpose == FOR_PREDICTION || row + 1 >= s->head->count || s->rows[row].values > 0 ||
        s->rows[row].strays < 2)
        return false;
    warnings_add(s->reading->warnings, "units_row",
                 "row %u has words where numbers belong, so it was taken for units and left out",
                 grid_record(s->head, row)->line);
    return true;
}

static void start_data_at(struct layout *layout, size_t row) {
    layout->data.start = grid_record(&layout->head, row)->start;
    layout->data.line = grid_record(&layout->head, row)->line;
}

/* numpy.savetxt writes its header as a comment. */
static void take_comment_header(struct layout *layout, size_t row, const char *name) {
    struct grid_source source = layout->data;
    struct grid comment = {0};
    struct error ignored;
    source.start = grid_record(&layout->head, row)->comment;
    source.most = 1;
    if (source.start && grid_parse(&comment, &source, &ignored) && comment.count == 1 &&
        holds(&comment, 0, name) && grid_filled(&comment, 0) == grid_filled(&layout->head, row)) {
        grid_clear(&layout->head);
        layout->head = comment;
        layout->has_header = true;
    } else {
        grid_clear(&comment);
    }
}

static bool find_rows(struct layout *layout, const struct reading *r) {
    bool forced = r->options.header_given, named = r->options.header;
    struct survey s = {.reading = r, .head = &layout->head};
    struct phrase name = reading_expected_name(r);
    size_t header = named ? 0 : NONE;
    if (!forced && !settle_header(&s, name.text, &header))
        return false;
    size_t first = header == NONE ? s.data : header + 1;
    if (first >= layout->head.count)
        return fail(r->err, ERROR_INVALID, "empty", NULL, "the table has a header but no rows of data");
    layout->has_header = header != NONE;
    layout->header = layout->has_header ? header : 0;
    layout->data.head_rows = layout->has_header ? 1 + has_units_row(&s, header) : 0;
    if (layout->has_header || first > 0)
        start_data_at(layout, layout->has_header ? header : first);
    if (!layout->has_header && !forced)
        take_comment_header(layout, first, name.text);
    return true;
}

bool layout_find(struct layout *layout, const struct reading *r, const char *text) {
    struct grid_source *source = &layout->data;
    *source = (struct grid_source){
        .body = r->body, .text = text, .line = 1, .most = HEAD_ROWS, .most_bytes = HEAD_BYTES};
    source->delimiter = r->options.delimiter;
    for (size_t skip = r->options.skip; skip > 0 && text[source->start]; skip--, source->line++)
        source->start = (size_t)(skip_line(text + source->start) - text);
    if (!source->delimiter)
        source->delimiter = guess_delimiter(r, *source);
    if (!grid_parse(&layout->head, source, r->err))
        return false;
    if (layout->head.count == 0)
        return fail(r->err, ERROR_INVALID, "empty", NULL,
                    "the table is empty, apart from any lines that start with #; send rows of numbers");
    return find_rows(layout, r);
}
