#include "table/roles.h"

#include "base/sort.h"
#include "table/cell.h"
#include "table/profile.h"
#include "table/text/names.h"

#include <math.h>

const struct role_kind role_kinds[ROLES] = {
    [ROLE_DATA] = {.name = "unused"},
    [ROLE_IDENTIFIER] = {.name = "identifier", .reason = "it numbers or names the rows"},
    [ROLE_REMARK] = {.name = "remark", .reason = "it holds free text, or text in few of the rows"},
    [ROLE_ERROR_BAR] = {.name = "error_bar", .reason = "it is an error bar"},
    [ROLE_CONSTANT] = {.name = "constant", .reason = "it has the same label in every row"},
    [ROLE_EMPTY] = {.name = "empty", .reason = "it has no values"},
};

enum {
    FIRST_YEAR = 1700,
    LAST_YEAR = 2100,
    ENOUGH_ROWS = 5, /* to show that a column is constant, or evenly spaced */
};

/* With neither a name nor a value, it is only stray separators. */
static bool is_blank_column(const struct sheet *sheet, size_t column) {
    bool blank = !*sheet_name(sheet, column) && sheet->data.count > 0;
    for (size_t row = 0; blank && row < sheet->data.count; row++)
        blank = !*grid_cell(&sheet->data, row, column);
    return blank;
}

/* The numbers of a column, if all are whole. Words among them, such as Total, do not count. */
struct numbering {
    size_t count, distinct; /* both 0 if some number is not whole */
    double low, high;
    double step; /* from each row to the next, or 0 if that varies */
};

static void summarise(double *numbers, size_t count, struct numbering *out) {
    double step = count > 1 ? numbers[1] - numbers[0] : 0;
    for (size_t i = 2; i < count; i++)
        step = numbers[i] - numbers[i - 1] == step ? step : 0;
    if (step <= 0)
        sort_doubles(numbers, count);
    *out = (struct numbering){
        .count = count, .distinct = 1, .low = numbers[0], .high = numbers[count - 1], .step = step};
    for (size_t i = 1; i < count; i++)
        out->distinct += numbers[i] != numbers[i - 1];
}

static bool read_numbering(const struct choice *c, size_t column, struct numbering *out) {
    const struct grid *data = &c->sheet->data;
    double *numbers = body_allocate(c->reading->body, data->count, sizeof *numbers, c->reading->err);
    size_t count = 0;
    bool whole = numbers != NULL;
    for (size_t row = 0; whole && row < data->count; row++) {
        const char *cell = grid_cell(data, row, column);
        double *number = &numbers[count];
        if (cell_number(cell, '.', number) || cell_number(cell, ',', number)) {
            whole = *number >= 0 && *number == floor(*number);
            count++;
        }
    }
    *out = (struct numbering){0};
    if (whole && count > 0)
        summarise(numbers, count, out);
    bool ok = numbers != NULL;
    free(numbers);
    return ok;
}

/* R calls the row names that it reads back X; but beside a Y, that is a coordinate. */
static bool is_r_index(const struct sheet *sheet, size_t column) {
    size_t other;
    struct column_names columns = sheet_columns(sheet);
    return column == 0 && strcmp(sheet->names[0], "X") == 0 &&
           !(column_count_named(&columns, "Y", &other) && *sheet->names[other] == 'Y');
}

/* What is found out about a column. */
struct verdict {
    struct profile profile;
    enum role role;
    bool is_coded;
    bool in_doubt; /* an index with no name, such as 100, 200, 300: every hundredth row, or a measurement */
};

static bool judge_numbers(const struct choice *c, size_t column, struct verdict *v) {
    const char *name = c->sheet->names[column];
    bool stand_in = (column == 0 || column + 1 == c->sheet->width) && name_is_stand_in(name),
         identifier = name_says_identifier(name);
    bool r_index = is_r_index(c->sheet, column);
    struct numbering n;
    if (!stand_in && !identifier && !r_index && !name_says_counter(name))
        return true;
    if (!read_numbering(c, column, &n))
        return false;
    bool unique = n.distinct == n.count, labels;
    if (n.count == 0)
        return true;
    if (stand_in) {
        labels = !(n.low >= FIRST_YEAR && n.high <= LAST_YEAR) && n.high < 1e7;
        v->in_doubt = labels && column == 0 && n.step > 1 && n.count >= ENOUGH_ROWS;
    } else if (identifier) {
        labels = unique || seldom_repeats(n.distinct, n.count) || n.distinct > MAX_LEVELS;
        v->is_coded = !labels;
    } else if (r_index) {
        labels = unique && n.high <= 2 * (double)n.count;
    } else {
        labels = unique && (column == 0 || (n.step == 1 && n.count > 2));
    }
    v->role = labels                                                  ? ROLE_IDENTIFIER
              : n.distinct == 1 && n.count >= ENOUGH_ROWS && !r_index ? ROLE_CONSTANT
                                                                      : ROLE_DATA;
    return true;
}

static enum role judge_text(const struct sheet *sheet, size_t column, const struct profile *p) {
    const char *name = sheet_name(sheet, column);
    bool named_label =
        sheet->names && (name_is_stand_in(name) || name_says_identifier(name) || name_says_counter(name));
    if (name_says_remark(name) || p->mostly_empty)
        return ROLE_REMARK;
    if (p->mostly_distinct || (named_label && p->distinct == sheet->data.count))
        return p->is_prose && column > 0 ? ROLE_REMARK : ROLE_IDENTIFIER;
    return p->distinct == 1 && sheet->data.count >= ENOUGH_ROWS ? ROLE_CONSTANT : ROLE_DATA;
}

/* Digits in groups, as in 2024-001. */
static bool is_compound(const char *cell) {
    size_t digits = strspn(cell, "0123456789");
    return digits > 0 && cell[digits] && strchr("-_/ ", cell[digits]);
}

/* A column on its own, whatever the others hold. */
static bool judge(const struct choice *c, size_t column, struct verdict *v) {
    const char *name = sheet_name(c->sheet, column);
    *v = (struct verdict){.is_coded = c->uses[column].is_coded};
    if (!profile_column(c->sheet, c->reading, column, &v->profile))
        return false;
    if (v->is_coded)
        return true;
    if (v->profile.kind == KIND_EMPTY)
        v->role = name_says_remark(name) ? ROLE_REMARK : ROLE_EMPTY;
    else if (v->profile.kind == KIND_TEXT)
        v->role = judge_text(c->sheet, column, &v->profile);
    else if (v->profile.kind == KIND_NUMBER && name_says_identifier(name) && is_compound(v->profile.example))
        v->role = ROLE_IDENTIFIER;
    return v->profile.kind != KIND_NUMBER || v->role != ROLE_DATA || !c->sheet->names ||
           judge_numbers(c, column, v);
}

bool roles_find_row_labels(const struct choice *c, bool *labels) {
    struct verdict v = {0};
    bool ok = !c->sheet->names || judge(c, 0, &v);
    *labels = v.role == ROLE_IDENTIFIER;
    return ok;
}

/* The column whose error bar this one is by name, or NO_COLUMN. Error bars stand near what they measure. */
static size_t measured_column(const struct sheet *sheet, size_t column) {
    enum { NEAR = 32 };
    for (size_t j = column - min_size(column, NEAR);
         sheet->names && j < min_size(sheet->width, column + NEAR); j++) {
        if (name_says_error_of(sheet->names[column], sheet->names[j]))
            return j;
    }
    return NO_COLUMN;
}

bool is_free_column(const struct choice *c, size_t column) {
    return !c->uses[column].taken && !is_blank_column(c->sheet, column);
}

/* The last column before `end` that can be a target, or NO_COLUMN. One that x names counts, and is refused
 * when it is taken. Error bars on the way get their role. */
static bool find_target(struct choice *c, size_t end, size_t *column, struct verdict *v) {
    for (*column = end; (*column)-- > 0;) {
        struct column_use *use = &c->uses[*column];
        if ((use->taken && use->part != PART_X) || is_blank_column(c->sheet, *column))
            continue;
        if (!judge(c, *column, v))
            return false;
        if (v->is_coded || v->profile.kind == KIND_DATE || v->profile.kind == KIND_TIME ||
            name_says_date(sheet_name(c->sheet, *column)) || (v->role != ROLE_DATA && v->role != ROLE_EMPTY))
            continue;
        if (v->profile.kind == KIND_TEXT && v->profile.distinct == 1)
            continue;
        if (measured_column(c->sheet, *column) == NO_COLUMN)
            break;
        use->role = ROLE_ERROR_BAR;
    }
    return true;
}

/* A last column that is as likely something else. Both readings are named. */
static bool check_target(struct choice *c, size_t column, const struct verdict *v) {
    const struct sheet *sheet = c->sheet;
    struct error *err = c->reading->err;
    struct phrase label = column_label(sheet, column), option = column_option(sheet, column);
    bool many = v->profile.kind == KIND_TEXT && v->profile.distinct > 2;
    if (sheet->ends_empty && sheet->width > 2)
        return fail(err, ERROR_INVALID, "ambiguous_column", "y",
                    "every row ends in an empty cell. If that is the target, fill it in; if it is only a "
                    "separator too many, add y=%s",
                    option.text);
    if (!many && !(column > 1 && name_may_say_error(sheet_name(sheet, column))))
        return true;
    size_t other;
    struct verdict ignored;
    do {
        if (!find_target(c, column, &other, &ignored))
            return false;
        column = other;
    } while (other != NO_COLUMN && ignored.profile.kind != KIND_NUMBER);
    if (other == NO_COLUMN)
        return true;
    if (many)
        return fail(
            err, ERROR_INVALID, "too_many_classes", "y",
            "the last column is the target unless y= names another, but column %s has more than two "
            "labels, and a target is a number or one of two classes. To have it as an input, add y=%s",
            label.text, column_option(sheet, other).text);
    return fail(err, ERROR_INVALID, "ambiguous_column", "y",
                "column %s could be the target, or the error bar of column %s. For the first add y=%s; for "
                "the second, y=%s",
                label.text, column_label(sheet, other).text, option.text, column_option(sheet, other).text);
}

static bool choose_target(struct choice *c) {
    size_t column;
    struct verdict v;
    if (!find_target(c, c->sheet->width, &column, &v))
        return false;
    if (column == NO_COLUMN)
        return fail(
            c->reading->err, ERROR_INVALID, "too_few_columns", "y",
            "no column can be the target, which must hold numbers or two classes; if the table has more "
            "columns, give their separator with delimiter=");
    return check_target(c, column, &v) && choice_add(c, PART_Y, column);
}

/* A bare sigma counts only straight after its target. */
static bool is_error_of_target(const struct choice *c, size_t column) {
    size_t measured = measured_column(c->sheet, column);
    if (measured == NO_COLUMN && column > 1 && name_may_say_error(sheet_name(c->sheet, column)))
        measured = column - 1;
    return measured != NO_COLUMN && c->uses[measured].taken && c->uses[measured].part == PART_Y;
}

static bool fail_index(const struct choice *c) {
    struct phrase others = {""};
    for (size_t i = 0; i < c->counts[PART_X]; i++)
        others =
            phrase("%s%s%s", others.text, i ? "," : "", column_option(c->sheet, c->lists[PART_X][i]).text);
    return fail(c->reading->err, ERROR_INVALID, "ambiguous_column", "x",
                "column 0 has no name, and could be row numbers or an input. For row numbers add x=%s; for "
                "an input, x=0,%s",
                others.text, others.text);
}

static bool fail_no_inputs(const struct choice *c, size_t left_out) {
    if (left_out == NO_COLUMN)
        return fail(c->reading->err, ERROR_INVALID, "too_few_columns", "x",
                    "a fit needs an input and a target, but no column is left for x; if the table has more "
                    "columns, give their separator with delimiter=");
    return fail(c->reading->err, ERROR_INVALID, "too_few_columns", "x",
                "no column is left for x: column %s was left out, as %s. If it holds dates, add their "
                "date_format; if it is a category, add categories=%s",
                column_label(c->sheet, left_out).text, role_kinds[c->uses[left_out].role].reason,
                column_option(c->sheet, left_out).text);
}

/* Row numbers are the input when there is no other. */
bool roles_choose_inputs(struct choice *c) {
    size_t counter = NO_COLUMN, left_out = NO_COLUMN;
    bool in_doubt = false;
    for (size_t j = 0; j < c->sheet->width; j++) {
        struct column_use *use = &c->uses[j];
        struct verdict v;
        if (!is_free_column(c, j) || use->role != ROLE_DATA)
            continue;
        if (!judge(c, j, &v))
            return false;
        use->role = !use->is_coded && is_error_of_target(c, j) ? ROLE_ERROR_BAR : v.role;
        use->is_coded = v.is_coded;
        in_doubt |= v.in_doubt;
        if (use->role == ROLE_DATA)
            choice_add(c, PART_X, j);
        else if (use->role == ROLE_IDENTIFIER && v.profile.kind == KIND_NUMBER)
            counter = min_size(counter, j);
        else if (v.profile.kind == KIND_TEXT)
            left_out = min_size(left_out, j);
    }
    if (c->counts[PART_X] > 0)
        return !in_doubt || fail_index(c);
    return counter != NO_COLUMN ? choice_add(c, PART_X, counter) : fail_no_inputs(c, left_out);
}

/* A column that `categories` names is an input, whatever it looks like. */
static bool mark_categories(struct choice *c) {
    struct column_names columns = sheet_columns(c->sheet);
    const json_t *given = c->reading->options.categories;
    json_t *list = given ? column_list(&columns, given, c->reading->err) : NULL;
    for (size_t i = 0, column; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        if (name && column_count_named(&columns, name, &column) == 1)
            c->uses[column].is_coded = true;
    }
    bool ok = list || !given;
    json_decref(list);
    return ok;
}

bool roles_choose(struct choice *c) {
    bool has_inputs = c->counts[PART_X] > 0;
    return mark_categories(c) &&
           (c->counts[PART_Y] > 0 || reading_has_list(c->reading, PART_Y) || choose_target(c)) &&
           (has_inputs || roles_choose_inputs(c));
}
