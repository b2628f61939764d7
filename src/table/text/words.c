#include "table/text/words.h"

#include "base/util.h"

#include <ctype.h>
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

bool is_one_of(const char *word, const char *const *words) {
    while (*words && strcasecmp(word, *words) != 0)
        words++;
    return *words != NULL;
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
