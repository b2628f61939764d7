#include "table/levels.h"

#include "table/cell.h"
#include "table/profile.h"
#include "table/text/number.h"

#include <math.h>

/* A level costs this much in the model and in its description, besides its label. */
enum { LEVEL_BYTES = 160 };

static const struct levels *known_levels(const struct reading *r, enum table_part part, size_t column) {
    static const struct levels none;
    const struct columns *known = r->known;
    if (!known || (part == PART_X && !known->categories))
        return &none;
    return part == PART_X       ? &known->categories[column]
           : part == PART_Y     ? &known->classes
           : part == PART_GROUP ? &known->groups
                                : &none;
}

bool must_be_labels(const struct reading *r, const struct rows *rows, enum table_part part, size_t column) {
    return part == PART_GROUP || known_levels(r, part, column)->count > 0 ||
           (part == PART_X && rows->coded && rows->coded[column]);
}

static size_t most_levels(enum table_part part) {
    return part == PART_GROUP ? MAX_GROUPS : MAX_LEVELS;
}

static bool fail_too_many(const struct reading *r, const struct rows *rows, enum table_part part,
                          size_t column) {
    return fail(r->err, ERROR_TOO_LARGE, part == PART_GROUP ? "too_many_groups" : "too_many_levels",
                part_kinds[part].field, "%s has more than %zu labels, a limit that no setting raises; %s",
                rows_column(rows, part, column).text, most_levels(part),
                part == PART_GROUP ? "fit the groups in several models"
                                   : "merge the rare ones, or leave the column out");
}

static bool fail_class(const struct reading *r, const struct rows *rows, size_t row, const char *label) {
    return fail(r->err, ERROR_INVALID, "too_many_classes", "y",
                "%s holds \"%.60s\" after two other labels, and a target is a number or one of two classes; "
                "correct it, or fit one model for each class",
                rows_place(rows, PART_Y, row, 0).text, label);
}

bool labels_begin(struct label_reader *reader, const struct reading *r, struct rows *rows,
                  enum table_part part, size_t column) {
    struct matrix *m = &rows->parts[part];
    if (!(m->labels || (m->labels = calloc(m->width, sizeof(struct dictionary *)))) ||
        !(m->labels[column] = malloc(sizeof **m->labels)))
        return fail_memory(r->err);
    *m->labels[column] = dictionary_for(r->body, r->err);
    *reader = (struct label_reader){r, rows, part, column, m->labels[column]};
    return true;
}

static double *value_at(const struct rows *rows, enum table_part part, size_t row, size_t column) {
    return &rows->parts[part].values[row * rows->parts[part].width + column];
}

/* Several spellings may be one level, so the limit that is checked here is a loose one. */
bool labels_add(struct label_reader *reader, size_t row, const char *cell) {
    const struct reading *r = reader->reading;
    size_t before = reader->spellings->count, entry = dictionary_add(reader->spellings, cell);
    *value_at(reader->rows, reader->part, row, reader->column) = (double)entry;
    if (entry != before)
        return entry != NO_ENTRY;
    if (strlen(cell) > MAX_LABEL_BYTES)
        return fail(r->err, ERROR_TOO_LARGE, "label_too_long",
                    rows_field(reader->rows, reader->part, row, reader->column).text,
                    "%s holds a label of more than %d bytes, a limit that no setting raises; shorten it, or "
                    "leave the column out",
                    rows_place(reader->rows, reader->part, row, reader->column).text, MAX_LABEL_BYTES);
    if (reader->part == PART_Y && entry > MAX_LEVELS)
        return fail_class(r, reader->rows, row, cell);
    return entry <= 2 * most_levels(reader->part) ||
           fail_too_many(r, reader->rows, reader->part, reader->column);
}

bool labels_end(struct label_reader *reader) {
    const struct dictionary *spellings = reader->spellings;
    bool *gaps = calloc(spellings->count + 1, sizeof *gaps), any = false;
    if (!gaps)
        return fail_memory(reader->reading->err);
    for (size_t i = 0; i < spellings->count; i++)
        any |= gaps[i] = cell_is_missing_label(reader->reading, dictionary_text(spellings, i));
    for (size_t row = 0; any && row < reader->rows->parts[reader->part].rows; row++) {
        double *value = value_at(reader->rows, reader->part, row, reader->column);
        *value = gaps[(size_t)*value] ? NAN : *value;
    }
    free(gaps);
    return true;
}

static struct label number_label(double value) {
    struct label label = {""};
    if (!isnan(value))
        label.text[number_write(value == 0 ? 0 : value, label.text)] = '\0';
    return label;
}

static bool are_all_words(const struct levels *levels) {
    double number;
    for (size_t i = 0; i < levels->count; i++) {
        if (cell_number(label_key(levels->labels[i], true).text, '.', &number))
            return false;
    }
    return true;
}

bool labels_from_numbers(const struct reading *r, struct rows *rows, enum table_part part, size_t column) {
    const struct levels *known = known_levels(r, part, column);
    size_t indexes = r->is_binary && are_all_words(known) ? known->count : 0;
    struct label_reader reader;
    bool ok = labels_begin(&reader, r, rows, part, column);
    for (size_t row = 0; ok && row < rows->parts[part].rows; row++) {
        double value = *value_at(rows, part, row, column);
        bool is_index = value >= 0 && value < (double)indexes && value == floor(value);
        ok = labels_add(&reader, row, is_index ? known->labels[(size_t)value] : number_label(value).text);
    }
    return ok && labels_end(&reader);
}

/* A level that this body has. */
struct level {
    const char *spelling; /* the first */
    size_t row;           /* the first that has it */
    size_t key;           /* its entry among the keys */
    size_t index;         /* among the model's levels and the new ones, or NO_ENTRY while that is not known */
};

struct settling {
    const struct reading *reading;
    struct rows *rows;
    enum table_part part;
    size_t column;
    struct dictionary keys;
    size_t *key_of;       /* for each spelling, or NO_ENTRY if no row has it */
    struct level *levels; /* for each key */
};

/* Labels of groups are often codes in which case matters. */
static struct label key_for(enum table_part part, const char *label) {
    return label_key(label, part != PART_GROUP);
}

static bool collect_keys(struct settling *s, const struct dictionary *spellings) {
    memset(s->key_of, 0xFF, spellings->count * sizeof *s->key_of);
    for (size_t row = 0; row < s->rows->parts[s->part].rows; row++) {
        double value = *value_at(s->rows, s->part, row, s->column);
        if (isnan(value) || s->key_of[(size_t)value] != NO_ENTRY)
            continue;
        const char *spelling = dictionary_text(spellings, (size_t)value);
        size_t before = s->keys.count, key = dictionary_add(&s->keys, key_for(s->part, spelling).text);
        if (key == NO_ENTRY)
            return false;
        s->key_of[(size_t)value] = key;
        if (key == before)
            s->levels[key] = (struct level){spelling, row, key, NO_ENTRY};
    }
    return true;
}

/* Numbers by value, then words. */
static int compare_levels(const void *left, const void *right, void *keys) {
    const char *a = dictionary_text(keys, ((const struct level *)left)->key),
               *b = dictionary_text(keys, ((const struct level *)right)->key);
    double x, y;
    x = cell_number(a, '.', &x) ? x : INFINITY;
    y = cell_number(b, '.', &y) ? y : INFINITY;
    return x != y ? (x > y) - (x < y) : strcmp(a, b);
}

/* 3.0 is the code 3. */
static char *copy_label(const char *spelling) {
    size_t whole = strspn(spelling, "-0123456789");
    return strndup(spelling, whole > 0 && strcmp(spelling + whole, ".0") == 0 ? whole : MAX_LABEL_BYTES);
}

/* New levels are sorted, so that the order of the rows does not matter. Groups stay in the order they came.
 */
static bool list_new_levels(struct settling *s, size_t first_index, struct levels *out) {
    struct error *err = s->reading->err;
    struct level *fresh = body_allocate(s->reading->body, s->keys.count, sizeof *fresh, err);
    size_t count = 0;
    for (size_t key = 0; fresh && key < s->keys.count; key++) {
        if (s->levels[key].index == NO_ENTRY)
            fresh[count++] = s->levels[key];
    }
    size_t spare = 2 - min_size(first_index, 2);
    bool ok = fresh &&
              (s->part != PART_Y || count <= spare ||
               fail_class(s->reading, s->rows, fresh[spare].row, fresh[spare].spelling)) &&
              (first_index + count <= most_levels(s->part) || s->reading->purpose == FOR_PREDICTION ||
               fail_too_many(s->reading, s->rows, s->part, s->column)) &&
              body_reserve(s->reading->body, count * LEVEL_BYTES + 3 * s->keys.text.size, err) &&
              (count == 0 || (out->labels = calloc(count, sizeof *out->labels)) || fail_memory(err));
    if (ok && s->part != PART_GROUP)
        qsort_r(fresh, count, sizeof *fresh, compare_levels, &s->keys);
    for (; ok && out->count < count; out->count++) {
        s->levels[fresh[out->count].key].index = first_index + out->count;
        ok = (out->labels[out->count] = copy_label(fresh[out->count].spelling)) || fail_memory(err);
    }
    free(fresh);
    return ok;
}

static bool settle_column(const struct reading *r, struct rows *rows, enum table_part part, size_t column,
                          struct levels *out) {
    const struct dictionary *spellings = rows->parts[part].labels[column];
    const struct levels *known = known_levels(r, part, column);
    struct settling s = {
        .reading = r, .rows = rows, .part = part, .column = column, .keys = dictionary_for(r->body, r->err)};
    bool ok = (s.key_of = body_allocate(r->body, spellings->count, sizeof *s.key_of, r->err)) &&
              (s.levels = body_allocate(r->body, spellings->count, sizeof *s.levels, r->err)) &&
              collect_keys(&s, spellings);
    for (size_t i = 0, left = s.keys.count; ok && left > 0 && i < known->count; i++) {
        size_t key = dictionary_find(&s.keys, key_for(part, known->labels[i]).text);
        if (key != NO_ENTRY && s.levels[key].index == NO_ENTRY) {
            s.levels[key].index = i;
            left--;
        }
    }
    ok = ok && list_new_levels(&s, known->count, out);
    for (size_t row = 0; ok && row < rows->parts[part].rows; row++) {
        double *value = value_at(rows, part, row, column);
        *value = isnan(*value) ? NAN : (double)s.levels[s.key_of[(size_t)*value]].index;
    }
    dictionary_clear(&s.keys);
    free(s.key_of);
    free(s.levels);
    return ok;
}

static bool settle_categories(const struct reading *r, struct rows *rows) {
    const struct matrix *x = &rows->parts[PART_X];
    struct columns *columns = &rows->columns;
    if (!(columns->categories = calloc(x->width, sizeof *columns->categories)))
        return fail_memory(r->err);
    for (size_t j = 0; j < x->width; j++) {
        const struct levels *added = &columns->categories[j];
        if (x->labels[j] && !settle_column(r, rows, PART_X, j, &columns->categories[j]))
            return false;
        if (r->purpose == FOR_FIT && added->count == x->rows && seldom_repeats(added->count, x->rows))
            warnings_add(r->warnings, "unique_labels",
                         "%s has another label in every row, so it says nothing about new rows; if it holds "
                         "dates, add their date_format",
                         rows_column(rows, PART_X, j).text);
        if (added->count > 0 && r->purpose == FOR_PREDICTION)
            warnings_add(
                r->warnings, "unseen_level",
                "%s holds %zu level%s that the model has not seen, so those answers are less sure: %s",
                rows_column(rows, PART_X, j).text, added->count, added->count == 1 ? "" : "s",
                phrase_list((const char *const *)added->labels, added->count).text);
    }
    return true;
}

/* Where all the rows say yes, or all no, the other class is known. */
static bool add_other_class(const struct reading *r, struct rows *rows) {
    static const char *const pairs[][2] = {{"false", "true"}, {"no", "yes"}};
    struct levels *classes = &rows->columns.classes;
    const char *only = classes->count ? classes->labels[0] : "";
    for (size_t i = 0; i < 2 * COUNT_OF(pairs); i++) {
        size_t side = i % 2;
        if (strcasecmp(only, pairs[i / 2][side]) != 0)
            continue;
        char **labels = realloc(classes->labels, 2 * sizeof *labels);
        if (!labels)
            return fail_memory(r->err);
        *classes = (struct levels){.count = 2, .labels = labels};
        labels[side] = labels[0];
        labels[1 - side] = strdup(pairs[i / 2][1 - side]);
        for (size_t row = 0; row < rows->parts[PART_Y].rows; row++)
            *value_at(rows, PART_Y, row, 0) += (double)side;
        return labels[1 - side] || fail_memory(r->err);
    }
    return fail(r->err, ERROR_INVALID, "wrong_type", "y",
                "%s holds only \"%.60s\", and a target is a number or one of two classes; add rows of the "
                "other class",
                rows_column(rows, PART_Y, 0).text, only);
}

static bool settle_classes(const struct reading *r, struct rows *rows) {
    const struct matrix *y = &rows->parts[PART_Y];
    const struct levels *classes = &rows->columns.classes;
    if (y->width > 1)
        return fail(r->err, ERROR_INVALID, "wrong_type", "y",
                    "y has labels in one of several targets; fit that target by itself");
    return settle_column(r, rows, PART_Y, 0, &rows->columns.classes) &&
           (r->known || classes->count == 2 || add_other_class(r, rows));
}

static bool fail_group(const struct levels *groups, const char *label, struct error *err) {
    return fail(err, ERROR_INVALID, "unknown_group", "group",
                "the model has no group \"%.60s\"; an append would add it. Its groups are %s", label,
                phrase_list((const char *const *)groups->labels, groups->count).text);
}

bool levels_settle(const struct reading *r, struct rows *rows, enum table_part part) {
    const struct levels *added = &rows->columns.groups;
    if (!rows->parts[part].labels)
        return true;
    if (part != PART_GROUP)
        return part == PART_X ? settle_categories(r, rows) : settle_classes(r, rows);
    return settle_column(r, rows, part, 0, &rows->columns.groups) &&
           (r->purpose != FOR_PREDICTION || added->count == 0 ||
            fail_group(&r->known->groups, added->labels[0], r->err));
}

bool find_group(const struct columns *columns, const char *label, size_t *group, struct error *err) {
    struct label key = key_for(PART_GROUP, label);
    for (*group = 0; *group < columns->groups.count; ++*group) {
        if (strcmp(key_for(PART_GROUP, columns->groups.labels[*group]).text, key.text) == 0)
            return true;
    }
    return fail_group(&columns->groups, label, err);
}

bool read_label(const json_t *value, const char *field, struct label *out, struct error *err) {
    const char *text =
        json_is_boolean(value) ? (json_is_true(value) ? "true" : "false") : json_string_value(value);
    if (json_is_number(value))
        *out = number_label(json_number_value(value));
    else if (text && strlen(text) <= MAX_LABEL_BYTES)
        memcpy(out->text, text, strlen(text) + 1);
    else
        return fail_type(value, field, phrase("a label of up to %d bytes", MAX_LABEL_BYTES).text, err);
    return true;
}
