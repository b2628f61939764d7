#include "table/options.h"

#include "table/json/schema.h"

#include <string.h>

static const char *const delimiter_names[] = {"comma", "semicolon", "tab", "pipe", "space"};
static const char *const decimal_names[DECIMAL_MARKS] = {"point", "comma"};

/* By its name, or as the character itself. */
static bool read_delimiter(const struct field_input *in, void *place) {
    static const char marks[] = ",;\t| ";
    const char *text = json_string_value(in->value),
               *mark = text && strlen(text) == 1 ? strchr(marks, *text) : NULL;
    size_t index = mark ? (size_t)(mark - marks) : 0;
    if (!mark &&
        !read_choice(in->value, in->path, delimiter_names, COUNT_OF(delimiter_names), &index, in->err))
        return false;
    *(char *)place = marks[index];
    return true;
}

#define AT(member) FIELD_AT(struct table_options, member)

static const struct field point_rows[] = {
    {.name = "x",
     .meaning = "The points. With a table as the body, the input columns, by name or index from 0.",
     .type = FIELD_VALUE,
     AT(parts[PART_X]),
     .is_data = true,
     .is_names = true,
     .schema = SCHEMA_NAMED("Points")},
    {.name = "group",
     .meaning = "The column that divides the rows into independent models, or a label for each row. For a "
                "model that exists, also one label for all.",
     .type = FIELD_VALUE,
     AT(parts[PART_GROUP]),
     .is_data = true,
     .is_names = true,
     .schema = SCHEMA_ONE_OR_LIST("{'type':['string','number','boolean','null']}")},
    {.name = "exposure",
     .meaning = "For counts, what multiplies the rate: a column, a number for each row, or one for all.",
     .type = FIELD_VALUE,
     AT(parts[PART_EXPOSURE]),
     .is_data = true,
     .schema = SCHEMA_EITHER(SCHEMA_ONE_OR_LIST(SCHEMA_NUMBER_OR_NULL), SCHEMA_TEXT)},
    {.name = "missing",
     .meaning = "Codes for a missing value, separated by commas; or none, to keep suspected codes as data.",
     .type = FIELD_TEXT,
     AT(missing)},
    {.name = "date_format",
     .meaning = "A strptime format; excel, for serial numbers; or none, to read numbers as numbers.",
     .type = FIELD_TEXT,
     AT(date_format)},
    {.name = "noise_column",
     .meaning = "The column of noise variances, by name or index.",
     .type = FIELD_VALUE,
     AT(noise_column),
     .formats = IN_TEXT | IN_NPY,
     .is_names = true},
    {.name = "header",
     .meaning = "Whether the first row names the columns. Left out, it is worked out.",
     .type = FIELD_FLAG,
     AT(header),
     FIELD_GIVEN(struct table_options, header_given),
     .formats = IN_TEXT},
    {.name = "skip",
     .meaning = "Lines to ignore at the top.",
     .type = FIELD_COUNT,
     AT(skip),
     .formats = IN_TEXT},
    {.name = "delimiter",
     .meaning = "What separates the cells. Left out, it is worked out.",
     .type = FIELD_TEXT,
     AT(delimiter),
     .read = read_delimiter,
     .choices = delimiter_names,
     .choice_count = COUNT_OF(delimiter_names),
     .formats = IN_TEXT},
    {.name = "decimal",
     .meaning = "The decimal mark. Left out, it is worked out.",
     FIELD_CHOICES(decimal_names),
     AT(decimal),
     FIELD_GIVEN(struct table_options, decimal_given),
     .formats = IN_TEXT},
};

static const struct field_set point_fields = {FIELD_ROWS(point_rows)};

static const struct field append_rows[] = {
    {.name = "y",
     .meaning = "The targets. With a table or records, their columns.",
     .type = FIELD_VALUE,
     AT(parts[PART_Y]),
     .is_data = true,
     .is_names = true,
     .schema = SCHEMA_NAMED("Targets")},
    {.members = &point_fields},
};

const struct field_set append_table_fields = {FIELD_ROWS(append_rows)};

static const struct field fit_rows[] = {
    {.members = &append_table_fields},
    {.name = "categories",
     .meaning = "The inputs whose numbers are codes, by name or by index among the inputs.",
     .type = FIELD_VALUE,
     AT(categories),
     .is_names = true,
     .schema = SCHEMA_ONE_OR_LIST(SCHEMA_COLUMN)},
};

const struct field_set fit_table_fields = {FIELD_ROWS(fit_rows)};

static const struct field predict_rows[] = {
    {.members = &point_fields},
    {.name = "keep",
     .meaning = "Columns of the request to copy into a CSV answer.",
     .type = FIELD_VALUE,
     AT(keep),
     .formats = IN_JSON | IN_TEXT,
     .is_names = true,
     .schema = SCHEMA_ONE_OR_LIST(SCHEMA_COLUMN)},
};

const struct field_set predict_table_fields = {FIELD_ROWS(predict_rows)};
