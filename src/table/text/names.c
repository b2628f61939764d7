#include "table/text/names.h"

#include "table/text/words.h"

#include <ctype.h>
#include <string.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool is_letter(char c) {
    return isalpha((unsigned char)c) || (unsigned char)c >= 0x80;
}

/* Moves `at` past the next word. There is none left when the result is empty. */
static struct phrase next_word(const char **at) {
    struct phrase word;
    size_t length = 0;
    while (**at && !is_letter(**at))
        ++*at;
    for (bool more = true; more && is_letter(**at) && length + 1 < sizeof word.text; ++*at) {
        word.text[length++] = **at;
        more = !(islower((unsigned char)**at) && isupper((unsigned char)(*at)[1]));
    }
    word.text[length] = '\0';
    return word;
}

static bool has_word(const char *name, const char *const *words) {
    for (struct phrase word; name && *(word = next_word(&name)).text;) {
        if (is_one_of(word.text, words))
            return true;
    }
    return false;
}

static bool ends_in_word(const char *name, const char *const *words) {
    bool found = false;
    for (struct phrase word; *(word = next_word(&name)).text;)
        found = is_one_of(word.text, words);
    return found;
}

/* Its letters and digits in small letters, up to a unit in brackets. */
static struct phrase squeeze(const char *name) {
    struct phrase out;
    size_t length = 0;
    for (; *name && !(length > 0 && strchr("([", *name)) && length + 1 < sizeof out.text; name++) {
        if (is_letter(*name) || isdigit((unsigned char)*name))
            out.text[length++] = (char)tolower((unsigned char)*name);
    }
    out.text[length] = '\0';
    return out;
}

bool name_says_date(const char *name) {
    return has_word(name,
                    WORDS("date", "dates", "datetime", "datum", "fecha", "timestamp", "yyyymm", "yyyymmdd"));
}

bool name_says_time(const char *name) {
    return name && (name_says_date(name) || strcasestr(name, "date") || strcasestr(name, "datum") ||
                    strcasestr(name, "yyyymm") ||
                    has_word(name, WORDS("day", "week", "month", "yearmonth", "period", "time", "ds", "dt",
                                         "ym", "ymd")));
}

bool name_says_identifier(const char *name) {
    return ends_in_word(name, WORDS("id", "uid", "uuid", "guid")) ||
           is_one_of(squeeze(name).text, WORDS("fid", "objectid", "rowid"));
}

bool name_says_counter(const char *name) {
    return strcmp(name, "#") == 0 || (strcmp(name, "NO") != 0 && ends_in_word(name, WORDS("no", "nr"))) ||
           is_one_of(squeeze(name).text, WORDS("index", "idx", "row", "rowname", "rownames", "rownum",
                                               "rownumber", "obs", "serial", "sno", "srno"));
}

bool name_is_stand_in(const char *name) {
    return !*name || is_one_of(name, WORDS("...1", "rownames")) ||
           strncasecmp(name, "Unnamed: 0", strlen("Unnamed: 0")) == 0;
}

bool name_says_remark(const char *name) {
    return ends_in_word(name, WORDS("note", "notes", "comment", "comments", "remark", "remarks", "memo"));
}

bool name_says_longitude(const char *name) {
    return has_word(name, WORDS("longitude", "long", "lon", "lng"));
}

bool name_says_latitude(const char *name) {
    return has_word(name, WORDS("latitude", "lat"));
}

bool name_says_error_of(const char *name, const char *measured) {
    const char *const *marks = WORDS("err", "error", "sd", "std", "stdev", "stddev", "se", "sem", "stderr",
                                     "sigma", "unc", "uncertainty");
    struct phrase whole = squeeze(name), base = squeeze(measured);
    size_t length = strlen(whole.text), base_length = strlen(base.text);
    if (base_length == 0 || length <= base_length)
        return false;
    if (strncmp(whole.text, base.text, base_length) == 0 && is_one_of(whole.text + base_length, marks))
        return true;
    if (strcmp(whole.text + length - base_length, base.text) != 0)
        return false;
    whole.text[length - base_length] = '\0';
    return is_one_of(whole.text, marks) || (strncmp(name, "e_", 2) == 0 && length == base_length + 1);
}

bool name_may_say_error(const char *name) {
    return is_one_of(squeeze(name).text, WORDS("err", "sd", "std", "stdev", "stddev", "stderr", "sem",
                                               "sigma", "unc", "uncertainty", "errorbar"));
}
