/* Fields to and from tagged bytes. Each call writes its field or reads it, as the codec says, so a layout is
 * spelled out once for both directions. Writing changes nothing in the field. After a failure every call does
 * nothing. Any thread.
 *
 * A section is a u8 length and that many bytes of tag, then a u64 length and that many bytes of content: a
 * value, or more sections, up to 64 of them in any order. A field that is all zeros or NULL is not written,
 * and one that is absent is left alone, so read into zeros. A reader that finds a tag it never asked for, or
 * a name it does not know, fails with CODEC_NEWER. It skips only tags that start with '?', which are for what
 * changes no answer. So a new field is one more call with a new tag. Never reuse a tag, or change what one
 * means. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum { CODEC_MAX_DEPTH = 48 };

enum codec_state { CODEC_OK, CODEC_MALFORMED, CODEC_NEWER, CODEC_NO_MEMORY };

struct codec_section {
    size_t start, content, end; /* offsets: of its tag, of its content, and past it */
    size_t next_item;           /* of a list; else 0 */
    uint64_t asked;             /* a bit for each section in it that was read */
};

/* All zeros writes `size` bytes to `out`, which is for free(). codec_reader() reads. */
struct codec {
    const char *in;
    char *out;
    size_t size, capacity;
    enum codec_state state;
    char culprit[64]; /* the tag last asked for; after CODEC_NEWER, the unknown tag or name */
    size_t depth;
    struct codec_section open[CODEC_MAX_DEPTH];
};

struct codec codec_reader(const char *bytes, size_t size);

/* Whether all is well so far. If not, `err` says why. */
bool codec_check(const struct codec *codec, struct error *err);
/* The same after the last field, when the outermost sections must all have been read. */
bool codec_finish(struct codec *codec, struct error *err);

/* Marks the bytes as malformed unless `condition` holds. Returns whether all is still well. */
bool codec_require(struct codec *codec, bool condition);

/* Assigns only when reading, since what is being written may be shared. `value` is always evaluated. */
#define CODEC_SET(codec, field, value)                                                                       \
    do {                                                                                                     \
        __typeof__(field) codec_value = (value);                                                             \
        if ((codec)->in)                                                                                     \
            (field) = codec_value;                                                                           \
    } while (0)

/* A section of further fields. An empty one is not written, and an absent one reads as empty. */
void codec_begin(struct codec *codec, const char *tag);
void codec_end(struct codec *codec);

/* When writing, `present`. When reading, whether the current section holds this tag. */
bool codec_has(struct codec *codec, const char *tag, bool present);

/* `items` when writing. When reading, `count` zeroed items from the heap, or NULL for none and on failure. */
void *codec_items(struct codec *codec, void *items, size_t count, size_t item_size);

/* Begins a list, and returns its length. Enclose each item's fields, in order, in codec_begin_item() and
 * codec_end(); then end the list. */
size_t codec_begin_list(struct codec *codec, const char *tag, size_t count, size_t most);
void codec_begin_item(struct codec *codec);

/* The same for a heap array and its count, which reading sets. */
#define CODEC_BEGIN_ARRAY(codec, tag, items, count, most)                                                    \
    do {                                                                                                     \
        size_t codec_count = codec_begin_list(codec, tag, count, most);                                      \
        CODEC_SET(codec, items, codec_items(codec, items, codec_count, sizeof *(items)));                    \
        CODEC_SET(codec, count, (items) ? codec_count : 0);                                                  \
    } while (0)

void codec_double(struct codec *codec, const char *tag, double *value);
void codec_u64(struct codec *codec, const char *tag, uint64_t *value);
void codec_size(struct codec *codec, const char *tag, size_t *value, size_t most);
void codec_flag(struct codec *codec, const char *tag, bool *value);

/* One of `count` names, by which it is stored, so that an enum may be reordered. Returns its index. It is
 * always written; when absent it is `index`. */
size_t codec_choice(struct codec *codec, const char *tag, size_t index, const char *const *names,
                    size_t count);
#define CODEC_ENUM(codec, tag, field, names, count)                                                          \
    CODEC_SET(codec, field, codec_choice(codec, tag, field, names, count))

/* Text in a buffer of `capacity` bytes; text on the heap, or NULL. */
void codec_text(struct codec *codec, const char *tag, char *text, size_t capacity);
void codec_heap_text(struct codec *codec, const char *tag, char **text);

/* Heap arrays of exactly `count` items, or NULL. */
void codec_doubles(struct codec *codec, const char *tag, double **values, size_t count);
void codec_sizes(struct codec *codec, const char *tag, size_t **values, size_t count, size_t most);
void codec_flags(struct codec *codec, const char *tag, bool **values, size_t count);
void codec_texts(struct codec *codec, const char *tag, char ***texts, size_t count);

/* Any bytes, or NULL. Reading does not copy them: it points into the codec's input. */
void codec_view(struct codec *codec, const char *tag, const char **bytes, size_t *size);

void codec_warnings(struct codec *codec, const char *tag, struct warnings *warnings);
