#include "base/codec.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(size_t) == sizeof(uint64_t),
               "numbers are copied as they lie in memory");

enum { MAX_SECTIONS = 64, FRAME_BYTES = 1 + sizeof(uint64_t) };

struct codec codec_reader(const char *bytes, size_t size) {
    return (struct codec){.in = bytes, .size = size, .open = {{.end = size}}};
}

bool codec_require(struct codec *codec, bool condition) {
    if (!condition && codec->state == CODEC_OK)
        codec->state = CODEC_MALFORMED;
    return codec->state == CODEC_OK;
}

bool codec_check(const struct codec *codec, struct error *err) {
    if (codec->state == CODEC_NO_MEMORY)
        return fail_memory(err);
    if (codec->state == CODEC_NEWER)
        return fail(err, ERROR_INVALID, "unsupported_version", NULL,
                    "the file is from a newer gprd: this one does not know \"%s\"", codec->culprit);
    return codec->state == CODEC_OK || fail(err, ERROR_INVALID, "invalid_model_file", NULL,
                                            "the file is malformed near \"%s\"", codec->culprit);
}

static void blame(struct codec *codec, const char *text, size_t length) {
    *(char *)mempcpy(codec->culprit, text, min_size(length, sizeof codec->culprit - 1)) = '\0';
}

static void fail_newer(struct codec *codec, const char *text, size_t length) {
    blame(codec, text, length);
    codec->state = CODEC_NEWER;
}

static void *allocate(struct codec *codec, size_t count, size_t item_size) {
    void *items = calloc(count, item_size);
    if (!items)
        codec->state = CODEC_NO_MEMORY;
    return items;
}

static void put(struct codec *codec, const void *bytes, size_t size) {
    if (codec->state != CODEC_OK || size == 0)
        return;
    if (size > codec->capacity - codec->size) {
        size_t capacity = codec->size * 2 + size + 1024;
        char *out = realloc(codec->out, capacity);
        if (!out) {
            codec->state = CODEC_NO_MEMORY;
            return;
        }
        codec->out = out;
        codec->capacity = capacity;
    }
    memcpy(codec->out + codec->size, bytes, size);
    codec->size += size;
}

static struct codec_section put_frame(struct codec *codec, const char *tag, uint64_t size) {
    size_t start = codec->size;
    uint8_t length = strlen(tag);
    put(codec, &length, 1);
    put(codec, tag, length);
    put(codec, &size, sizeof size);
    return (struct codec_section){.start = start, .content = codec->size};
}

static size_t tag_length(const struct codec *codec, size_t start) {
    return (uint8_t)codec->in[start];
}

/* The section at `start` within the current one. False at its end, and on failure. */
static bool section_at(struct codec *codec, size_t start, struct codec_section *section) {
    size_t end = codec->open[codec->depth].end;
    if (start == end || !codec_require(codec, FRAME_BYTES + tag_length(codec, start) <= end - start))
        return false;
    size_t content = start + FRAME_BYTES + tag_length(codec, start), size = 0;
    memcpy(&size, codec->in + content - sizeof size, sizeof size);
    *section = (struct codec_section){.start = start, .content = content, .end = content + size};
    return codec_require(codec, size <= end - content);
}

static bool find(struct codec *codec, const char *tag, struct codec_section *found) {
    if (codec->state != CODEC_OK)
        return false;
    struct codec_section *current = &codec->open[codec->depth];
    size_t length = strlen(tag), at = current->content;
    blame(codec, tag, length);
    for (size_t i = 0; i < MAX_SECTIONS && section_at(codec, at, found); i++, at = found->end) {
        if (tag_length(codec, at) == length && memcmp(codec->in + at + 1, tag, length) == 0) {
            current->asked |= UINT64_C(1) << i;
            return true;
        }
    }
    return false;
}

static void check_all_read(struct codec *codec) {
    const struct codec_section *current = &codec->open[codec->depth];
    if (current->next_item) {
        codec_require(codec, current->next_item == current->end);
        return;
    }
    struct codec_section inner = {.end = current->content};
    for (size_t i = 0; section_at(codec, inner.end, &inner); i++) {
        const char *tag = codec->in + inner.start + 1;
        size_t length = tag_length(codec, inner.start);
        if (!(i < MAX_SECTIONS && current->asked >> i & 1) && !(length > 0 && *tag == '?'))
            fail_newer(codec, tag, length);
    }
}

bool codec_finish(struct codec *codec, struct error *err) {
    if (codec_require(codec, codec->depth == 0) && codec->in)
        check_all_read(codec);
    return codec_check(codec, err);
}

static void enter(struct codec *codec, struct codec_section section) {
    if (codec_require(codec, codec->depth + 1 < CODEC_MAX_DEPTH))
        codec->open[++codec->depth] = section;
}

void codec_begin(struct codec *codec, const char *tag) {
    struct codec_section found;
    if (!codec->in)
        enter(codec, put_frame(codec, tag, 0));
    else
        enter(codec, find(codec, tag, &found) ? found : (struct codec_section){0});
}

void codec_end(struct codec *codec) {
    if (!codec_require(codec, codec->depth > 0))
        return;
    const struct codec_section *section = &codec->open[codec->depth];
    size_t size = codec->size - section->content;
    if (codec->in)
        check_all_read(codec);
    else if (size == 0 && section->content - section->start > FRAME_BYTES) /* An item, with no tag, stays. */
        codec->size = section->start;
    else
        memcpy(codec->out + section->content - sizeof size, &size, sizeof size);
    codec->depth--;
}

bool codec_has(struct codec *codec, const char *tag, bool present) {
    return codec->in ? find(codec, tag, &(struct codec_section){0}) : present;
}

void *codec_items(struct codec *codec, void *items, size_t count, size_t item_size) {
    if (!codec->in)
        return items;
    return count > 0 && codec->state == CODEC_OK ? allocate(codec, count, item_size) : NULL;
}

size_t codec_begin_list(struct codec *codec, const char *tag, size_t count, size_t most) {
    codec_begin(codec, tag);
    if (codec->in && codec->state == CODEC_OK) {
        struct codec_section *list = &codec->open[codec->depth], item = {.end = list->content};
        list->next_item = list->content;
        for (count = 0; section_at(codec, item.end, &item);)
            count++;
    }
    return codec_require(codec, count <= most) ? count : 0;
}

void codec_begin_item(struct codec *codec) {
    struct codec_section *list = &codec->open[codec->depth], item = {0};
    if (!codec->in)
        item = put_frame(codec, "", 0);
    else if (codec_require(codec, section_at(codec, list->next_item, &item)))
        list->next_item = item.end;
    enter(codec, item);
}

void codec_view(struct codec *codec, const char *tag, const char **bytes, size_t *size) {
    struct codec_section found;
    if (!codec->in && *bytes) {
        put_frame(codec, tag, *size);
        put(codec, *bytes, *size);
    } else if (codec->in && find(codec, tag, &found)) {
        *bytes = codec->in + found.content;
        *size = found.end - found.content;
    }
}

/* Writes `size` bytes unless `bytes` is NULL. Reading returns as many, or NULL; writing always NULL. */
static const char *exactly(struct codec *codec, const char *tag, const void *bytes, size_t size) {
    const char *view = codec->in || size == 0 ? NULL : bytes;
    size_t found = size;
    codec_view(codec, tag, &view, &found);
    return codec->in && codec_require(codec, found == size) && size > 0 ? view : NULL;
}

static void scalar(struct codec *codec, const char *tag, void *value, size_t size) {
    const char *bytes = exactly(codec, tag, memcmp(value, &(uint64_t){0}, size) != 0 ? value : NULL, size);
    if (bytes)
        memcpy(value, bytes, size);
}

void codec_double(struct codec *codec, const char *tag, double *value) {
    scalar(codec, tag, value, sizeof *value);
}

void codec_u64(struct codec *codec, const char *tag, uint64_t *value) {
    scalar(codec, tag, value, sizeof *value);
}

void codec_size(struct codec *codec, const char *tag, size_t *value, size_t most) {
    size_t copy = *value;
    scalar(codec, tag, &copy, sizeof copy);
    if (codec_require(codec, copy <= most))
        CODEC_SET(codec, *value, copy);
}

void codec_flag(struct codec *codec, const char *tag, bool *value) {
    uint8_t byte = *value;
    scalar(codec, tag, &byte, 1);
    if (codec_require(codec, byte <= 1))
        CODEC_SET(codec, *value, byte);
}

/* Like exactly(), for text of any length. */
static const char *characters(struct codec *codec, const char *tag, const char *text, size_t *length) {
    const char *view = codec->in ? NULL : text;
    *length = view ? strlen(view) : 0;
    codec_view(codec, tag, &view, length);
    return codec->in && view && codec_require(codec, !memchr(view, '\0', *length)) ? view : NULL;
}

size_t codec_choice(struct codec *codec, const char *tag, size_t index, const char *const *names,
                    size_t count) {
    size_t length = 0;
    const char *name =
        codec_require(codec, index < count) ? characters(codec, tag, names[index], &length) : NULL;
    for (size_t i = 0; name && i < count; i++) {
        if (names[i] && strlen(names[i]) == length && memcmp(names[i], name, length) == 0)
            return i;
    }
    if (name)
        fail_newer(codec, name, length);
    return index;
}

void codec_text(struct codec *codec, const char *tag, char *text, size_t capacity) {
    size_t length = 0;
    const char *found = characters(codec, tag, *text ? text : NULL, &length);
    if (found && codec_require(codec, length < capacity))
        *(char *)mempcpy(text, found, length) = '\0';
}

static void *copy_of(struct codec *codec, const char *bytes, size_t size, size_t padding) {
    void *copy = bytes ? allocate(codec, size + padding, 1) : NULL;
    return copy ? memcpy(copy, bytes, size) : NULL;
}

void codec_heap_text(struct codec *codec, const char *tag, char **text) {
    size_t length = 0;
    const char *found = characters(codec, tag, *text, &length);
    if (found)
        *text = copy_of(codec, found, length, 1);
}

void codec_doubles(struct codec *codec, const char *tag, double **values, size_t count) {
    size_t size = count * sizeof **values;
    CODEC_SET(codec, *values, copy_of(codec, exactly(codec, tag, *values, size), size, 0));
}

void codec_sizes(struct codec *codec, const char *tag, size_t **values, size_t count, size_t most) {
    size_t size = count * sizeof **values;
    CODEC_SET(codec, *values, copy_of(codec, exactly(codec, tag, *values, size), size, 0));
    for (size_t i = 0; *values && i < count; i++)
        codec_require(codec, (*values)[i] <= most);
}

void codec_flags(struct codec *codec, const char *tag, bool **values, size_t count) {
    const char *bytes = exactly(codec, tag, *values, count);
    for (size_t i = 0; bytes && i < count; i++) {
        if (!codec_require(codec, (uint8_t)bytes[i] <= 1))
            return;
    }
    CODEC_SET(codec, *values, copy_of(codec, bytes, count, 0));
}

/* Each text is followed by a NUL. */
void codec_texts(struct codec *codec, const char *tag, char ***texts, size_t count) {
    if (!codec->in) {
        codec_begin(codec, tag);
        for (size_t i = 0; *texts && i < count && codec_require(codec, (*texts)[i] != NULL); i++)
            put(codec, (*texts)[i], strlen((*texts)[i]) + 1);
        codec_end(codec);
        return;
    }
    const char *at = NULL;
    size_t left = 0;
    codec_view(codec, tag, &at, &left);
    if (!at || !codec_require(codec, count <= left))
        return;
    *texts = codec_items(codec, NULL, count, sizeof **texts);
    for (size_t i = 0; *texts && i < count && codec_require(codec, memchr(at, '\0', left) != NULL); i++) {
        size_t size = strlen(at) + 1;
        (*texts)[i] = copy_of(codec, at, size, 0);
        at += size;
        left -= size;
    }
    codec_require(codec, left == 0);
}

void codec_warnings(struct codec *codec, const char *tag, struct warnings *warnings) {
    CODEC_SET(codec, warnings->count, codec_begin_list(codec, tag, warnings->count, MAX_WARNINGS));
    for (size_t i = 0; i < warnings->count; i++) {
        codec_begin_item(codec);
        codec_text(codec, "code", warnings->items[i].code, sizeof warnings->items[i].code);
        codec_text(codec, "message", warnings->items[i].message, sizeof warnings->items[i].message);
        codec_end(codec);
    }
    codec_end(codec);
}
