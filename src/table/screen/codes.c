/* Numbers that stand for a missing value. */
#include "table/screen/numbers.h"

#include <math.h>

/* A float32 array holds the nearest float to the code. */
void apply_codes(const struct numbers *c) {
    const struct missing_codes *codes = &c->reading->codes;
    for (size_t k = 0; k < codes->count; k++) {
        double code = codes->numbers[k], single = fabs(code) < 1e38 ? (float)code : code;
        for (size_t i = 0; i < c->count; i++) {
            if (*number_at(c, i) == code || (*number_at(c, i) == single && c->reading->format == BODY_NPY))
                *number_at(c, i) = NAN;
        }
    }
}

/* 99, -999, -99.99 and the like. Small positive ones, such as 0.99, are more likely to be data. */
static bool is_nines(double value) {
    static const double units[] = {1, 0.1, 0.01, 0.001, 0.0001};
    double size = fabs(value), power = 1;
    if (size > 1e10 || (value > 0 && value < 9.98))
        return false;
    while (power <= size)
        power *= 10;
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        if (power > 50 * units[i] && (float)(power - units[i]) == (float)size)
            return true;
    }
    return false;
}

/* What files and instruments write for a gap: 8888, the ends of the integer types, and NetCDF's 9.97e36. */
static bool is_fill(double value) {
    static const double limits[] = {32767, 32768, 65535, 2147483647, 2147483648, 4294967295};
    double size = fabs(value);
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        if (size == limits[i])
            return true;
    }
    struct phrase digits = phrase("%.0f", fmin(size, 1e15));
    char first[] = {digits.text[0], '\0'};
    return size >= 1e20 || (size == floor(size) && size > 100 && !digits.text[strspn(digits.text, first)]);
}

/* Any other code is told by its place alone, and only if it is negative: a large positive value that repeats
 * may be a penalty, or the top of a grid. */
static bool may_be_code(double value) {
    return is_nines(value) || is_fill(value) || (value < 0 && value == floor(value));
}

/* The values other than the candidates for codes. */
struct rest {
    struct range range;
    bool varied; /* enough of them differ for their range to mean something */
};

static struct rest rest_without(const struct numbers *c, struct range codes) {
    enum { VARIED = 10 };
    struct rest rest = {.range = {INFINITY, -INFINITY}};
    double seen[VARIED];
    size_t distinct = 0;
    for (size_t i = 0; i < c->count; i++) {
        double value = *number_at(c, i);
        if (isnan(value) || value == codes.low || value == codes.high)
            continue;
        rest.range = (struct range){fmin(rest.range.low, value), fmax(rest.range.high, value)};
        size_t k = distinct < VARIED ? 0 : distinct;
        while (k < distinct && seen[k] != value)
            k++;
        if (k == distinct && distinct < VARIED)
            seen[distinct++] = value;
    }
    rest.varied = distinct == VARIED;
    return rest;
}

enum suspicion { INNOCENT, DOUBTFUL, LIKELY };

/* The less a value looks like a code, the further from the rest it must lie, in units of their range. */
static enum suspicion suspicion_of(double code, size_t repeats, size_t count, struct rest rest) {
    double span = rest.range.high - rest.range.low,
           gap = fmax(rest.range.low - code, code - rest.range.high) / span;
    bool only_negative = code < 0 && rest.range.low >= 0;
    if (!(span > 0))
        return INNOCENT;
    if (is_nines(code)) {
        if (!(gap > 1 || only_negative))
            return INNOCENT;
        return repeats > 1 ||
                       (fabs(code) >= 99 && (rest.varied || code < 0) && gap > (only_negative ? 0.1 : 5))
                   ? LIKELY
                   : DOUBTFUL;
    }
    if (fabs(code) >= 1e20)
        return gap > 1e6 ? LIKELY : INNOCENT;
    bool apart = gap > 5 || (only_negative && code <= -100 && gap > 0.1);
    return apart && rest.varied && repeats > 1 && 2 * repeats < count ? LIKELY : INNOCENT;
}

static bool uses_every_column(const struct numbers *c) {
    return c->rows->columns.width > 2 && !c->reading->known && !c->reading->options.parts[PART_X];
}

/* As few digits as give the code back, which for a float32 array is the nearest float. */
static struct phrase code_text(const struct numbers *c, double code) {
    struct phrase text = phrase("%.15g", code);
    for (int digits = 16; digits <= 17 && strtod(text.text, NULL) != code; digits++)
        text = phrase("%.*g", digits, code);
    struct phrase single = phrase("%.7g", code);
    if (c->reading->format == BODY_NPY && fabs(code) < 1e38 && (float)strtod(single.text, NULL) == code)
        text = single;
    char *plus = strchr(text.text, '+'); /* In a URL it would be a space. */
    if (plus)
        memmove(plus, plus + 1, strlen(plus));
    return text;
}

static bool check_code(const struct numbers *c, double code, struct rest rest) {
    size_t repeats = 0;
    for (size_t i = 0; !isnan(code) && i < c->count; i++)
        repeats += *number_at(c, i) == code;
    enum suspicion suspicion = repeats ? suspicion_of(code, repeats, c->count, rest) : INNOCENT;
    if (suspicion == INNOCENT)
        return true;
    const struct reading *r = c->reading;
    struct phrase where = number_place(c, first_row_of(c, code)), text = code_text(c, code);
    struct phrase option = phrase("%s%s%s", r->missing ? r->missing : "", r->missing ? "," : "", text.text);
    if (suspicion == LIKELY)
        return fail(r->err, ERROR_INVALID, "suspected_missing_code", part_kinds[c->part].field,
                    "%s is %s%s, while the other values run from %g to %g. If it marks a gap, add "
                    "missing=%s; if it is data, add missing=%s%snone%s",
                    where.text, text.text, repeats > 1 ? phrase(", as are %zu more", repeats - 1).text : "",
                    rest.range.low, rest.range.high, option.text, r->missing ? r->missing : "",
                    r->missing ? "," : "",
                    uses_every_column(c)
                        ? ". Every column is in use: choose those that the model needs with x= and y="
                        : "");
    warnings_add(
        r->warnings, "suspected_missing_code",
        "%s is %s, far from the other values, and was used as data; if it marks a gap, add missing=%s",
        where.text, text.text, option.text);
    return true;
}

/* One end is set aside while the other is judged only if it looks like a code itself. */
bool check_codes(const struct numbers *c) {
    struct range all = c->range;
    struct range codes = {may_be_code(all.low) ? all.low : NAN, may_be_code(all.high) ? all.high : NAN};
    if (isnan(codes.low) && isnan(codes.high))
        return true;
    struct rest rest = rest_without(c, codes);
    if (!check_code(c, codes.low, rest))
        return false;
    if (!isnan(codes.low) && !isnan(codes.high) && !is_nines(codes.low) && !is_fill(codes.low))
        rest = rest_without(c, (struct range){NAN, codes.high});
    return check_code(c, codes.high, rest);
}
