/* The tokens of a JSON list of data, with messages that name the item. Any thread.
 *
 * No packaged parser fits: jansson takes 400 ns and up to 168 bytes a number, and yajl, which streams, leaves
 * each number to strtod(). */
#pragma once

#include "table/json/fields.h"
#include "table/text/buffer.h"

struct scanner {
    const char *at, *end, *path;
    size_t row, column, width; /* the width is 0 until a row has ended */
    bool nested;
    const char *key; /* of the item, in a record */
    struct error *err;
};

/* `value` must be one of the lists that the fields cut out. Moves past its bracket, and refuses an empty one.
 */
bool scan_start(struct scanner *s, const struct fields *fields, const json_t *value, const char *path,
                struct error *err);

static inline char scan_peek(struct scanner *s) {
    while (s->at < s->end && (*s->at == ' ' || *s->at == '\n' || *s->at == '\r' || *s->at == '\t'))
        s->at++;
    return s->at < s->end ? *s->at : '\0';
}

static inline bool scan_take(struct scanner *s, char c) {
    return scan_peek(s) == c && (s->at += 1);
}

static inline bool scan_word(struct scanner *s, const char *word) {
    return scan_peek(s) == *word && strncmp(s->at, word, strlen(word)) == 0 && (s->at += strlen(word));
}

bool scan_number(struct scanner *s, double *value);
/* Replaces what `out` held by the string at the scanner, with a NUL that the size does not count. */
bool scan_string(struct scanner *s, struct buffer *out);
/* Requires the `]` or `}` that closes a row; and the `]` that ends the text. */
bool scan_close(struct scanner *s, char bracket);
bool scan_finish(struct scanner *s);

/* Walks the rest of a list of items, or of rows of them, all as long. */
bool scan_rows(struct scanner *s, bool (*take_item)(void *context), void *context);

/* "x[3][1] PROBLEM". */
void scan_report(const struct scanner *s, const char *code, const char *problem);
#define scan_fail(...) (scan_report(__VA_ARGS__), false)
