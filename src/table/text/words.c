#include "table/text/words.h"

#include "base/util.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

struct phrase phrase(const char *format, ...) {
    struct phrase made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

struct phrase phrase_list(const char *const *names, size_t count) {
    struct phrase list = {""};
    for (size_t i = 0; i < count; i++) {
        if (strlen(list.text) + strnlen(names[i], 40) + 8 >= sizeof list.text)
            return phrase("%s, ...", list.text);
        list = phrase("%s%s%.40s", list.text, i ? ", " : "", *names[i] ? names[i] : "\"\"");
    }
    return list;
}

enum { LONGEST = 48 };

/* Levenshtein's, ignoring case, over the first LONGEST bytes. */
static size_t edit_distance(const char *a, const char *b) {
    size_t row[LONGEST + 1], length = strnlen(b, LONGEST);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; i < LONGEST && a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t changed = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = min_size(changed, min_size(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static bool is_part(const char *part, const char *whole) {
    return strnlen(part, 3) == 3 && strcasestr(whole, part);
}

const char *nearest_name(const char *name, const char *const *names, size_t count) {
    const char *best = names[0];
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        /* A part, as "noise" is of "noise_variance", counts as between one slip and two. */
        size_t cost = 2 * edit_distance(name, names[i]);
        if (is_part(name, names[i]) || is_part(names[i], name))
            cost = min_size(cost, 3);
        if (cost < least) {
            least = cost;
            best = names[i];
        }
    }
    return best;
}

struct phrase suggest_name(const char *name, const char *const *names, size_t count) {
    const char *nearest = nearest_name(name, names, count);
    size_t slips = edit_distance(name, nearest), length = strnlen(name, LONGEST);
    bool close = 3 * slips <= length + 2 || is_part(name, nearest) || is_part(nearest, name);
    return close ? phrase("; did you mean \"%.60s\"?", nearest) : phrase(".");
}

static bool is_ascii(const char *text) {
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

/* Unicode's normal form, as far as `out` has room. What is not UTF-8 stays as it is. */
static void normalise(const char *text, bool any_case, struct label *out) {
    utf8proc_option_t options =
        UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_IGNORE;
    utf8proc_int32_t points[sizeof out->text];
    if (is_ascii(text)) {
        size_t length = strnlen(text, sizeof out->text - 1);
        for (size_t i = 0; i < length; i++)
            out->text[i] = (char)(any_case ? tolower(text[i]) : text[i]);
        out->text[length] = '\0';
        return;
    }
    utf8proc_ssize_t size =
        utf8proc_decompose((const utf8proc_uint8_t *)text, 0, points, COUNT_OF(points) - 1,
                           options | (any_case ? UTF8PROC_CASEFOLD : 0));
    size = size >= 0 && size < (utf8proc_ssize_t)COUNT_OF(points) ? utf8proc_reencode(points, size, options)
                                                                  : -1;
    bool fits = size >= 0 && (size_t)size < sizeof out->text;
    const char *result = fits ? (const char *)points : text;
    *(char *)mempcpy(out->text, result, strnlen(result, sizeof out->text - 1)) = '\0';
}

bool is_same_name(const char *a, const char *b) {
    struct label left, right;
    if (is_ascii(a) && is_ascii(b))
        return strcasecmp(a, b) == 0;
    normalise(a, true, &left);
    normalise(b, true, &right);
    return strcmp(left.text, right.text) == 0;
}

/* Each run of white space becomes one space, and none is left at the ends. */
static size_t close_up(char *text) {
    size_t length = 0;
    for (const char *at = text; *at; at++) {
        if (!isspace((unsigned char)*at))
            text[length++] = *at;
        else if (length > 0 && at[1] && !isspace((unsigned char)at[1]))
            text[length++] = ' ';
    }
    text[length] = '\0';
    return length;
}

struct label label_key(const char *label, bool any_case) {
    struct label key;
    normalise(label, any_case, &key);
    size_t length = close_up(key.text);
    char *digits = key.text + (*key.text == '-'), *end = digits + strspn(digits, "0123456789");
    if (end > digits && (!*end || (*end == '.' && !end[1 + strspn(end + 1, "0")]))) {
        size_t zeros = min_size(strspn(digits, "0"), (size_t)(end - digits) - 1);
        *end = '\0';
        memmove(digits, digits + zeros, strlen(digits + zeros) + 1);
    } else if (strcasecmp(key.text, "true") == 0 || strcasecmp(key.text, "false") == 0) {
        memcpy(key.text, length == strlen("true") ? "1" : "0", 2);
    } else if (any_case && length > 1 && key.text[length - 1] == '.') {
        key.text[length - 1] = '\0';
    }
    return key;
}

bool is_one_of(const char *word, const char *const *words) {
    while (*words && strcasecmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

bool is_digits(const char *text) {
    return *text && !text[strspn(text, "0123456789")];
}

bool is_plain_name(const char *name) {
    enum { LONGEST_PLAIN = 60 };
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || (name[length] && strchr("._-", name[length])))
        length++;
    return length > 0 && length <= LONGEST_PLAIN && !name[length];
}

char *trim_spaces(char *text) {
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' ';)
        text[--length] = '\0';
    return text + strspn(text, " ");
}

bool is_media_type(const char *header, const char *type) {
    if (!header)
        return false;
    header += strspn(header, " \t");
    size_t length = strcspn(header, ",; \t");
    return length == strlen(type) && strncasecmp(header, type, length) == 0;
}

const char *skip_byte_order_mark(const char *text) {
    return strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? text + 3 : text;
}
