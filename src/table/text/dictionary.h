/* Distinct texts, numbered from 0 in the order they came. One thread at a time, after dictionary_init(). */
#pragma once

#include "table/text/buffer.h"

#define NO_ENTRY SIZE_MAX

/* Start it by dictionary_for(). */
struct dictionary {
    struct buffer text, starts;
    uint32_t *slots; /* 1 + an entry, or 0; open addressing */
    size_t count, capacity;
};

void dictionary_init(void);

static inline struct dictionary dictionary_for(const struct request_body *body, struct error *err) {
    return (struct dictionary){.text = {.request = body, .err = err},
                               .starts = {.request = body, .err = err}};
}

void dictionary_clear(struct dictionary *dictionary);

size_t dictionary_find(const struct dictionary *dictionary, const char *text);
/* The text's entry, which is made if need be. NO_ENTRY is a failure, and sets the error. */
size_t dictionary_add(struct dictionary *dictionary, const char *text);

/* It moves when an entry is made. */
static inline const char *dictionary_text(const struct dictionary *dictionary, size_t entry) {
    return dictionary->text.bytes + ((const size_t *)dictionary->starts.bytes)[entry];
}
