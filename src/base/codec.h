/* Fields to and from bytes. Each call writes its field or reads it, as the codec says, so a layout is spelled
 * out once for both directions. After a failure every call does nothing. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum codec_state { CODEC_OK, CODEC_MALFORMED, CODEC_NO_MEMORY };

/* All zeros writes, to `out`, which is for free(). With `in` set it reads. */
struct codec {
    const char *in;
    char *out;
    size_t size, at; /* the bytes there are, and those done */
    enum codec_state state;
};

/* Marks the bytes as malformed unless `condition` holds. Returns whether all is still well. */
bool codec_require(struct codec *codec, bool condition);

void codec_bytes(struct codec *codec, void *bytes, size_t size);
void codec_double(struct codec *codec, double *value);
void codec_size(struct codec *codec, size_t *value, size_t most);
void codec_flag(struct codec *codec, bool *value);

/* Text in a buffer of `capacity` bytes; text on the heap, or NULL. */
void codec_text(struct codec *codec, char *text, size_t capacity);
void codec_heap_text(struct codec *codec, char **text);

/* Returns `items` when writing. When reading returns `count` zeroed items, or NULL for none and on failure;
 * the bytes left must allow each item at least one. */
void *codec_items(struct codec *codec, void *items, size_t count, size_t item_size);

/* Whether an optional field follows. */
bool codec_present(struct codec *codec, const void *field);

void codec_doubles(struct codec *codec, double **values, size_t count);
