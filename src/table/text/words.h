/* Names and phrases for matching what users type, and for messages. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Text by value, cut to fit. */
struct phrase {
    char text[200];
};

struct phrase phrase(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* `a, b, c`, ending in `...` when there is no room for all. */
struct phrase phrase_list(const char *const *names, size_t count);

/* The one of `count` names, at least one, that is most like `name`. */
const char *nearest_name(const char *name, const char *const *names, size_t count);
/* Ends a sentence: with `; did you mean "NAME"?` if the nearest name is close, else with a full stop. */
struct phrase suggest_name(const char *name, const char *const *names, size_t count);

/* Whether two UTF-8 names differ at most in case, or in how Unicode spells a letter. */
bool is_same_name(const char *a, const char *b);

struct label {
    char text[520]; /* room for the key of the longest label */
};

/* What two spellings of one label have in common. 7, 07 and 7.0 are one, as are true and 1. */
struct label label_key(const char *label, bool any_case);

/* Whether `word` is in a NULL-ended list, in any case. */
bool is_one_of(const char *word, const char *const *words);

bool is_digits(const char *text);
/* Whether a name can stand in a query string as it is. */
bool is_plain_name(const char *name);
/* Cuts the spaces off the end, and returns the text after those at the start. */
char *trim_spaces(char *text);

/* Whether a Content-Type, or one item of an Accept header, is `type`. */
bool is_media_type(const char *header, const char *type);

/* The text after a UTF-8 byte-order mark. */
const char *skip_byte_order_mark(const char *text);
