#include "table/cell.h"

#include "table/text/date.h"
#include "table/text/number.h"

#include <ctype.h>
#include <string.h>

static bool is_declared(const struct reading *reading, const char *cell) {
    for (size_t k = 0; k < reading->codes.count; k++) {
        if (strcasecmp(cell, reading->codes.texts[k]) == 0)
            return true;
    }
    return false;
}

static const char *const missing_words[] = {"NA", "NaN", "-NaN", "NaT", "N/A", "#N/A", "<NA>", "null", NULL};

bool cell_is_placeholder(const char *cell) {
    return !cell[strspn(cell, ".*?")];
}

bool cell_is_missing(const struct reading *reading, const char *cell) {
    return is_declared(reading, cell) ||
           (!isdigit((unsigned char)*cell) &&
            (cell_is_placeholder(cell) || is_one_of(cell, missing_words) || strcasecmp(cell, "None") == 0));
}

/* With missing=none, NA can be North America. */
bool cell_is_missing_label(const struct reading *reading, const char *cell) {
    return !*cell || is_declared(reading, cell) ||
           (!reading->codes.none && !isdigit((unsigned char)*cell) && is_one_of(cell, missing_words));
}

bool cell_number(const char *cell, char point, double *value) {
    bool minus = *cell == '\xE2' && strncmp(cell, "\xE2\x88\x92", 3) == 0 && cell[3] != '-'; /* U+2212 */
    const char *comma = point == ',' ? strchr(cell, ',') : NULL;
    if (comma && (comma == cell || !isdigit((unsigned char)comma[1])))
        return false; /* "5," and ",5" are a number beside a separator. */
    const char *end = number_read(minus ? cell + 3 : cell, point, value);
    if (end && minus)
        *value = -*value;
    return end && !*end;
}

bool cell_is_date(const struct reading *reading, const char *cell) {
    double days;
    return (reading->date_format && date_read_as(cell, reading->date_format, &days)) ||
           date_read(cell, DATE_DAY_FIRST, &days) || date_read(cell, DATE_MONTH_FIRST, &days);
}

bool cell_is_like_date(const char *cell) {
    size_t digits = strspn(cell, "0123456789");
    char mark = cell[digits];
    if (digits == 0 || digits > 4 || !mark || !strchr("-/.", mark))
        return false;
    const char *second = cell + digits + 1;
    size_t length = isalpha((unsigned char)*second) ? strnlen(second, 3) : strspn(second, "0123456789");
    if (length == 0 || (length >= 3 && !isalpha((unsigned char)*second)) || second[length] != mark)
        return false;
    const char *third = second + length + 1, *rest = third + strspn(third, "0123456789");
    return rest > third &&
           (!*rest || (strchr(" T", *rest) && strchr(rest, ':') && !strpbrk(rest, ",;|\t\"")));
}

bool cell_has_month(const char *cell) {
    for (const char *at = strpbrk(cell, "0123456789") ? cell : ""; *at; at++) {
        if ((at == cell || !isalpha((unsigned char)at[-1])) && starts_with_month(at))
            return true;
    }
    return false;
}

/* Moves past spaces, these marks, and whatever is not ASCII: currencies, and spaces of other widths. */
static const char *skip_marks(const char *at, const char *marks) {
    while (*at && (*at == ' ' || (unsigned char)*at >= 0x80 || strchr(marks, *at)))
        at++;
    return at;
}

bool cell_is_amount(const char *cell) {
    enum { MOST_BEFORE = 6, MOST_AFTER = 12 };
    static const char *const currencies[] = {"USD", "EUR", "GBP", "CHF", "JPY", "INR", "US$", NULL};
    const char *start = cell + (is_one_of(phrase("%.3s", cell).text, currencies) ? 3 : 0);
    const char *at = skip_marks(start, "$<>=~(+-.'");
    if (strncmp(cell, "\xEF\xBC", 2) == 0 && cell[2] >= '\x90' && cell[2] <= '\x99') /* a full-width digit */
        return true;
    if (at - start > MOST_BEFORE || !isdigit((unsigned char)*at))
        return false;
    for (const char *next = at; isdigit((unsigned char)*next); next = skip_marks(at, ".,'_"))
        at = next + strspn(next, "0123456789");
    size_t after = strlen(at), digits = strcspn(at, "0123456789");
    bool power = digits + 1 == after && digits > 1 && strchr("23", at[digits]); /* as in m2 */
    return after <= MOST_AFTER && (digits == after || power) && (*at != '-' || after == 1);
}

bool cell_is_infinity(const char *cell) {
    static const char *const words[] = {"inf", "infinity", "\xE2\x88\x9E", NULL};
    return is_one_of(cell + (*cell == '-' || *cell == '+'), words);
}

bool cell_is_total_label(const char *cell) {
    static const char *const words[] = {"total", "totals", "total:", "grand total", "subtotal", "sum", NULL};
    return is_one_of(cell, words);
}

bool cell_is_mean_label(const char *cell) {
    static const char *const words[] = {"average", "avg", "mean", NULL};
    return is_one_of(cell, words);
}

bool starts_with_spreadsheet_error(const char *text) {
    static const char *const errors[] = {"#DIV/0!", "#N/A",    "#NAME?",  "#NULL!", "#NUM!",
                                         "#REF!",   "#VALUE!", "#SPILL!", "#CALC!", "#ERROR!"};
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        if (strncasecmp(text, errors[i], strlen(errors[i])) == 0)
            return true;
    }
    /* A number too wide for its column is saved as hashes; a line of them alone is a comment. */
    size_t hashes = strspn(text, "#");
    return hashes >= 3 && text[hashes] && strchr(",;\t", text[hashes]) && text[hashes + 1] != text[hashes] &&
           !iscntrl((unsigned char)text[hashes + 1]);
}

enum cell_kind cell_kind(const struct reading *reading, const char *cell) {
    double value;
    if (cell_is_missing(reading, cell) || cell_is_infinity(cell))
        return CELL_MISSING;
    return cell_number(cell, '.', &value) || cell_number(cell, ',', &value) || cell_is_like_date(cell) ||
                   cell_is_date(reading, cell) || time_read(cell, &value)
               ? CELL_VALUE
               : CELL_TEXT;
}
