/* Not jansson's objects, which take several times as long for each look-up and each entry. */
#include "table/text/dictionary.h"

#include <stdlib.h>
#include <sys/random.h>

/* Secret, so that no table can be made to collide. The entries' numbers do not depend on it. */
static uint64_t seed;

void dictionary_init(void) {
    if (getentropy(&seed, sizeof seed) != 0)
        seed = (uintptr_t)&seed;
}

void dictionary_clear(struct dictionary *dictionary) {
    free(dictionary->text.bytes);
    free(dictionary->starts.bytes);
    free(dictionary->slots);
    *dictionary = (struct dictionary){0};
}

static size_t hash(const char *text) {
    static const uint64_t golden = 0x9E3779B97F4A7C15;
    uint64_t state = seed;
    while (*text) {
        uint64_t word = 0;
        for (size_t i = 0; i < sizeof word && *text; i++)
            word = word << 8 | (unsigned char)*text++;
        unsigned __int128 product = (unsigned __int128)(state ^ word) * golden;
        state = (uint64_t)(product >> 64) ^ (uint64_t)product;
    }
    return (size_t)(state * golden >> 32);
}

/* The text's slot, or the empty one where it belongs. */
static uint32_t *slot_of(const struct dictionary *d, const char *text) {
    size_t mask = d->capacity - 1, i = hash(text) & mask;
    while (d->slots[i] && strcmp(dictionary_text(d, d->slots[i] - 1), text) != 0)
        i = (i + 1) & mask;
    return &d->slots[i];
}

size_t dictionary_find(const struct dictionary *dictionary, const char *text) {
    return dictionary->count ? (size_t)*slot_of(dictionary, text) - 1 : NO_ENTRY;
}

static bool grow(struct dictionary *d) {
    enum { FIRST_CAPACITY = 64 };
    size_t capacity = d->capacity ? 2 * d->capacity : FIRST_CAPACITY;
    uint32_t *slots = body_allocate(d->text.request, capacity, sizeof *slots, d->text.err);
    if (!slots)
        return false;
    free(d->slots);
    d->slots = memset(slots, 0, capacity * sizeof *slots);
    d->capacity = capacity;
    for (size_t i = 0; i < d->count; i++)
        *slot_of(d, dictionary_text(d, i)) = (uint32_t)(i + 1);
    return true;
}

size_t dictionary_add(struct dictionary *d, const char *text) {
    if (2 * d->count >= d->capacity && !grow(d))
        return NO_ENTRY;
    uint32_t *slot = slot_of(d, text);
    if (!*slot) {
        buffer_add(&d->starts, &d->text.size, sizeof d->text.size);
        buffer_add(&d->text, text, strlen(text) + 1);
        if (d->starts.failed || d->text.failed)
            return NO_ENTRY;
        *slot = (uint32_t)++d->count;
    }
    return *slot - 1;
}
