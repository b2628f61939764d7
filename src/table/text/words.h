/* Names and phrases for matching what users type, and for messages. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Once, before is_same_name(). */
void words_init(void);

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

/* Whether two UTF-8 names differ at most in case. */
bool is_same_name(const char *a, const char *b);

/* Whether `word` is in a NULL-ended list, in any case. */
bool is_one_of(const char *word, const char *const *words);

/* Whether a Content-Type, or one item of an Accept header, is `type`. */
bool is_media_type(const char *header, const char *type);

/* The text after a UTF-8 byte-order mark. */
const char *skip_byte_order_mark(const char *text);
