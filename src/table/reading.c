#include "table/reading.h"

#include "table/text/date.h"
#include "table/text/number.h"

#include <math.h>

static bool read_codes(const char *option, struct missing_codes *codes, struct error *err) {
    char *rest = memcpy(codes->storage, option, strlen(option) + 1);
    for (char *code; (code = strsep(&rest, ","));) {
        if (strcasecmp(code, "none") == 0) {
            codes->none = true;
            continue;
        }
        if (codes->count == MAX_CODES)
            return fail(err, ERROR_INVALID, "out_of_range", "missing", "missing may list %d codes",
                        MAX_CODES);
        code += strspn(code, " ");
        const char *end = number_read(code, '.', &codes->numbers[codes->count]);
        if (!end || *end)
            codes->numbers[codes->count] = NAN;
        codes->texts[codes->count++] = code;
    }
    return true;
}

static bool check_option(const char *text, const char *name, struct error *err) {
    return !text || (*text && strlen(text) <= MAX_OPTION_BYTES) ||
           fail(err, ERROR_INVALID, "out_of_range", name, "%s must have 1 to %d bytes", name,
                MAX_OPTION_BYTES);
}

static bool read_date_format(struct reading *r) {
    const char *format = r->date_format;
    r->plain_numbers = strcasecmp(format, "none") == 0;
    r->serial_dates = strcasecmp(format, "excel") == 0;
    if (r->plain_numbers || r->serial_dates) {
        r->date_format = NULL;
        return true;
    }
    if (!strchr(format, '%'))
        return fail(r->err, ERROR_INVALID, "invalid_date", "date_format",
                    "date_format must be a strptime format such as %%d/%%m/%%Y, or excel, or none; in a URL, "
                    "write %% as "
                    "%%25 or use curl --url-query");
    const char *fault = r->options.date_format ? date_format_fault(format) : NULL;
    return !fault || fail(r->err, ERROR_INVALID, "invalid_date", "date_format", "date_format has %s", fault);
}

bool reading_prepare(struct reading *r) {
    static const struct field_set *const sets[] = {[FOR_FIT] = &fit_table_fields,
                                                   [FOR_APPEND] = &append_table_fields,
                                                   [FOR_PREDICTION] = &predict_table_fields};
    struct table_options *options = &r->options;
    if (!field_set_read(sets[r->purpose],
                        &(struct field_input){.value = r->top.object, .path = "", .err = r->err}, options))
        return false;
    options->parts[PART_NOISE] = field_get(&r->top, "noise_variance"); /* Each call has its own row for it. */
    r->is_binary |= r->format == BODY_NPY;
    r->needs[PART_GROUP] = r->known && r->known->groups.count > 0;
    r->date_format = options->date_format || !r->known ? options->date_format : r->known->date_format;
    r->missing = options->missing || !r->known ? options->missing : r->known->missing;
    return check_option(r->date_format, "date_format", r->err) &&
           check_option(r->missing, "missing", r->err) && (!r->date_format || read_date_format(r)) &&
           (!r->missing || read_codes(r->missing, &r->codes, r->err));
}

static bool check_width(const struct reading *r, enum table_part part, size_t width, size_t wanted) {
    const char *name = part_kinds[part].field;
    return width == wanted ||
           fail(r->err, ERROR_INVALID, "wrong_length", name,
                "%s has %zu column%s, but the model has %zu %s%s%s", name, width, width == 1 ? "" : "s",
                wanted, part == PART_X ? "input" : "output", wanted == 1 ? "" : "s",
                width == 1 && r->format == BODY_JSON ? "; send a list of rows, as in [[1, 2]]" : "");
}

bool reading_allows_points(const struct reading *r, size_t rows, size_t d) {
    const struct request_limits *limits = r->body->limits;
    size_t total = rows + (r->purpose == FOR_APPEND ? r->known_rows : 0);
    if (total > limits->max_rows)
        return fail(r->err, ERROR_TOO_LARGE, "too_many_rows", "x",
                    "%zu rows are more than the limit of %zu; --max-rows raises it", total, limits->max_rows);
    if (r->known)
        return check_width(r, PART_X, d, r->known->d);
    return d <= limits->max_inputs ||
           fail(r->err, ERROR_TOO_LARGE, "too_many_columns", "x",
                "%zu inputs are more than the limit of %zu (--max-inputs, which can be at most %d)", d,
                limits->max_inputs, MAX_INPUTS);
}

bool reading_allows_targets(const struct reading *r, size_t p) {
    if (r->known)
        return check_width(r, PART_Y, p, r->known->p);
    return p <= MAX_OUTPUTS ||
           fail(r->err, ERROR_TOO_LARGE, "too_many_columns", "y",
                "%zu outputs are more than the limit of %d; no setting raises it", p, MAX_OUTPUTS);
}

bool reading_has_list(const struct reading *r, enum table_part part) {
    return json_is_array(r->options.parts[part]) &&
           (r->format == BODY_JSON || (part >= PART_NOISE && part != PART_GROUP));
}

struct phrase reading_expected_name(const struct reading *r) {
    for (enum table_part part = PART_X; part <= PART_Y; part++) {
        const json_t *value = r->options.parts[part];
        const char *text = json_string_value(json_is_array(value) ? json_array_get(value, 0) : value);
        struct phrase first = phrase("%.*s", text ? (int)strcspn(text, ",") : 0, text ? text : "");
        if (*trim_spaces(first.text) && !is_digits(trim_spaces(first.text)))
            return phrase("%s", trim_spaces(first.text));
    }
    return phrase("%s", r->known && r->known->inputs ? r->known->inputs[0] : "");
}
