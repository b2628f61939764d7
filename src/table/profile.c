#include "table/profile.h"

#include "table/cell.h"
#include "table/text/date.h"
#include "table/text/dictionary.h"
#include "table/text/names.h"

enum {
    SAMPLE = 256,
    FEW_ROWS = 4,    /* too few to show whether values repeat */
    FEW_LEVELS = 20, /* a category may have this many levels with a row or two each */
};

/* A number with something round it, such as $5, 12%, 3 kg or 1st, may be an amount or a label. */
enum sort { SORT_NUMBER, SORT_DATE, SORT_TIME, SORT_AMOUNT, SORT_WORD, SORTS };

struct tally {
    size_t looked, count;
    const char *cells[SAMPLE];
    enum sort sorts[SAMPLE];
    size_t counts[SORTS], distinct[SORTS];
    bool has_open_end;
};

static enum sort sort_of(const struct reading *r, const char *cell) {
    double value;
    if (cell_number(cell, '.', &value) || cell_number(cell, ',', &value) || cell_is_infinity(cell) ||
        starts_with_spreadsheet_error(cell))
        return SORT_NUMBER;
    if (cell_is_like_date(cell) || cell_is_date(r, cell))
        return SORT_DATE;
    if (time_read(cell, &value))
        return SORT_TIME;
    return cell_is_amount(cell) || cell_has_month(cell) ? SORT_AMOUNT : SORT_WORD;
}

static void add_cell(struct tally *t, const struct reading *r, const char *cell) {
    t->looked++;
    if (cell_is_missing_label(r, cell) || cell_is_placeholder(cell))
        return;
    t->cells[t->count] = cell;
    t->sorts[t->count] = cell_is_missing(r, cell) ? SORTS : sort_of(r, cell);
    t->has_open_end |= t->sorts[t->count] == SORT_AMOUNT && (strchr(cell, '+') || strstr(cell, "more"));
    t->count++;
}

/* One row from each stretch, at a place that keeps step with no pattern; more if those have no value. */
static void take_sample(struct tally *t, const struct grid *data, const struct reading *r, size_t column) {
    size_t size = min_size(data->count, SAMPLE);
    for (size_t i = 0; i < size; i++) {
        size_t start = i * data->count / size, length = (i + 1) * data->count / size - start;
        add_cell(t, r, grid_cell(data, start + (i * i * 2654435761U >> 16) % length, column));
    }
    bool none = t->count == 0 && data->count > SAMPLE;
    for (size_t row = 0; none && row < data->count && t->count < SAMPLE; row++)
        add_cell(t, r, grid_cell(data, row, column));
}

/* "None" is a level among words, and a gap among anything else. */
static void count_sorts(struct tally *t) {
    for (size_t i = 0; i < t->count; i++) {
        if (t->sorts[i] != SORTS)
            t->counts[t->sorts[i]]++;
    }
    bool words = t->counts[SORT_WORD] > t->counts[SORT_NUMBER];
    for (size_t i = 0; words && i < t->count; i++) {
        t->counts[SORT_WORD] += t->sorts[i] == SORTS;
        t->sorts[i] = t->sorts[i] == SORTS ? SORT_WORD : t->sorts[i];
    }
}

static bool count_distinct(struct tally *t, const struct reading *r) {
    struct dictionary seen = dictionary_for(NULL, r->err);
    bool ok = true;
    for (size_t i = 0; ok && i < t->count; i++) {
        size_t before = seen.count;
        ok = dictionary_add(&seen, label_key(t->cells[i], true).text) != NO_ENTRY;
        if (t->sorts[i] != SORTS)
            t->distinct[t->sorts[i]] += seen.count - before;
    }
    dictionary_clear(&seen);
    return ok;
}

/* 0, 1, 2, 3+: a few numbers, and an end that is too common to be a slip. */
static bool is_open_scale(const struct tally *t) {
    enum { LEAST_REPEATS = 3, LEAST_SHARE = 20 }; /* one in so many */
    size_t ends = t->counts[SORT_AMOUNT];
    return t->counts[SORT_WORD] == 0 && t->distinct[SORT_AMOUNT] == 1 &&
           2 * t->distinct[SORT_NUMBER] <= FEW_LEVELS && ends >= LEAST_REPEATS &&
           LEAST_SHARE * ends >= t->count && t->has_open_end;
}

/* Labels may have numbers among them, as 4, f and r do; but then the words are many, and as varied. Amounts
 * are labels when they are few and repeat, as 1st, 2nd and 3rd do. */
static bool is_text(const struct tally *t) {
    size_t words = t->counts[SORT_WORD], distinct_words = t->distinct[SORT_WORD], values = 0,
           distinct_values = 0;
    for (enum sort sort = 0; sort < SORT_WORD; sort++) {
        bool labels = sort == SORT_AMOUNT && t->distinct[sort] <= FEW_LEVELS &&
                      2 * t->distinct[sort] <= t->counts[sort];
        *(labels ? &words : &values) += t->counts[sort];
        *(labels ? &distinct_words : &distinct_values) += t->distinct[sort];
    }
    return values == 0 || is_open_scale(t) ||
           (words > 1 && 3 * words >= values && distinct_words >= distinct_values);
}

bool seldom_repeats(size_t distinct, size_t values) {
    return distinct == values ? values > FEW_ROWS : distinct > FEW_LEVELS && 2 * distinct > values;
}

/* A sample of a long column has few repeats even when the column has many. */
static bool check_repeats(const struct grid *data, const struct reading *r, size_t column, bool *seldom) {
    struct dictionary seen = dictionary_for(r->body, r->err);
    size_t values = 0;
    bool ok = true;
    for (size_t row = 0; ok && row < data->count && seen.count <= MAX_LEVELS; row++) {
        const char *cell = grid_cell(data, row, column);
        values += *cell != '\0';
        ok = !*cell || dictionary_add(&seen, cell) != NO_ENTRY;
    }
    *seldom = seldom_repeats(seen.count, values);
    dictionary_clear(&seen);
    return ok;
}

static bool describe_text(const struct tally *t, const struct grid *data, const struct reading *r,
                          size_t column, struct profile *out) {
    size_t phrases = 0;
    for (size_t i = 0; i < t->count; i++)
        phrases += strchr(t->cells[i], ' ') != NULL;
    for (enum sort sort = 0; sort < SORTS; sort++)
        out->distinct += t->distinct[sort];
    out->kind = KIND_TEXT;
    out->mostly_empty = 2 * t->count < t->looked;
    out->is_prose = 2 * phrases > t->count;
    out->mostly_distinct = seldom_repeats(out->distinct, t->count);
    return !out->mostly_distinct || data->count <= SAMPLE ||
           check_repeats(data, r, column, &out->mostly_distinct);
}

static size_t count_digits(const char *text) {
    size_t count = 0;
    for (; *text; text++)
        count += *text >= '0' && *text <= '9';
    return count;
}

static bool are_digit_dates(const struct tally *t, const struct reading *r, const char *name) {
    bool all = !r->plain_numbers && name_says_time(name);
    for (size_t i = 0; all && i < t->count; i++) {
        double number, days;
        all = (cell_number(t->cells[i], '.', &number) && date_from_digits(number, &days)) ||
              cell_is_date(r, t->cells[i]);
    }
    return all;
}

bool profile_column(const struct sheet *sheet, const struct reading *r, size_t column, struct profile *out) {
    struct tally t = {0};
    take_sample(&t, &sheet->data, r, column);
    count_sorts(&t);
    *out = (struct profile){.kind = KIND_NUMBER, .example = t.count ? t.cells[0] : ""};
    if (t.count == 0) {
        out->kind = sheet->data.count ? KIND_EMPTY : KIND_NUMBER;
        return true;
    }
    if (t.counts[SORT_WORD] + t.counts[SORT_AMOUNT] > 0) {
        if (!count_distinct(&t, r))
            return false;
        /* Dates in a spelling of their own are for a date_format, not for a category. */
        bool dated = name_says_date(sheet_name(sheet, column)) && count_digits(out->example) >= 4;
        if (is_text(&t) && !dated)
            return describe_text(&t, &sheet->data, r, column, out);
        out->kind = is_text(&t) || cell_has_month(out->example) ? KIND_DATE : KIND_NUMBER;
    }
    if (t.counts[SORT_DATE] > t.counts[SORT_NUMBER] || are_digit_dates(&t, r, sheet_name(sheet, column)))
        out->kind = KIND_DATE;
    else if (t.counts[SORT_TIME] > t.counts[SORT_NUMBER])
        out->kind = KIND_TIME;
    return true;
}
