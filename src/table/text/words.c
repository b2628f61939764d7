#include "table/text/words.h"

#include "base/util.h"

#include <ctype.h>
#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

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

static locale_t unicode;

void words_init(void) {
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

bool is_same_name(const char *a, const char *b) {
    locale_t before = uselocale(unicode);
    mbstate_t state = {0};
    wchar_t x = 1, y = 1;
    bool same = true;
    while (same && x) {
        size_t step_a = mbrtowc(&x, a, 4, &state),
               step_b = step_a <= 4 ? mbrtowc(&y, b, 4, &state) : SIZE_MAX;
        same = step_b <= 4 && towupper((wint_t)x) == towupper((wint_t)y);
        a += same ? step_a : 0;
        b += same ? step_b : 0;
    }
    uselocale(before);
    return same;
}

static void fold_case(const char *text, struct label *out) {
    locale_t before = uselocale(unicode);
    size_t length = 0;
    for (size_t step; *text && length + MB_LEN_MAX < sizeof out->text; text += step) {
        mbstate_t state = {0};
        wchar_t c;
        step = (unsigned char)*text < 0x80 ? 0 : mbrtowc(&c, text, 4, &state);
        size_t written = step >= 1 && step <= 4
                             ? wcrtomb(out->text + length, (wchar_t)towlower(towupper((wint_t)c)), &state)
                             : SIZE_MAX;
        if (written == SIZE_MAX) {
            out->text[length] = (char)tolower((unsigned char)*text);
            step = written = 1;
        }
        length += written;
    }
    out->text[length] = '\0';
    uselocale(before);
}

struct label label_key(const char *label, bool any_case) {
    struct label key;
    bool minus = *label == '-';
    const char *digits = label + minus, *end = digits + strspn(digits, "0123456789");
    size_t length = strnlen(label, sizeof key.text - 1);
    if (end > digits && (!*end || (*end == '.' && !end[1 + strspn(end + 1, "0")]))) {
        digits += min_size(strspn(digits, "0"), (size_t)(end - digits) - 1);
        key.text[0] = '-';
        *(char *)mempcpy(key.text + minus, digits, min_size((size_t)(end - digits), length - minus)) = '\0';
    } else if (strcasecmp(label, "true") == 0 || strcasecmp(label, "false") == 0) {
        memcpy(key.text, length == strlen("true") ? "1" : "0", 2);
    } else if (any_case) {
        fold_case(label, &key);
    } else {
        *(char *)mempcpy(key.text, label, length) = '\0';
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
