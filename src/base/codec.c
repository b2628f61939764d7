#include "base/codec.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they lie in memory");

bool codec_require(struct codec *codec, bool condition) {
    if (!condition && codec->state == CODEC_OK)
        codec->state = CODEC_MALFORMED;
    return codec->state == CODEC_OK;
}

static size_t bytes_left(const struct codec *codec) {
    return codec->size - codec->at;
}

static bool grow(struct codec *codec, size_t more) {
    size_t size = 2 * (codec->at + more) + 1024;
    char *out = realloc(codec->out, size);
    if (!out) {
        codec->state = CODEC_NO_MEMORY;
        return false;
    }
    codec->out = out;
    codec->size = size;
    return true;
}

void codec_bytes(struct codec *codec, void *bytes, size_t size) {
    if (!codec_require(codec, !codec->in || size <= bytes_left(codec)) || size == 0)
        return;
    if (codec->in)
        memcpy(bytes, codec->in + codec->at, size);
    else if (size <= bytes_left(codec) || grow(codec, size))
        memcpy(codec->out + codec->at, bytes, size);
    codec->at += size;
}

void codec_double(struct codec *codec, double *value) {
    codec_bytes(codec, value, sizeof *value);
}

void codec_size(struct codec *codec, size_t *value, size_t most) {
    uint64_t wide = *value;
    codec_bytes(codec, &wide, sizeof wide);
    if (codec_require(codec, wide <= most) && codec->in)
        *value = wide;
}

void codec_flag(struct codec *codec, bool *value) {
    uint8_t byte = *value;
    codec_bytes(codec, &byte, 1);
    if (codec_require(codec, byte <= 1) && codec->in)
        *value = byte;
}

static void characters(struct codec *codec, char *text, size_t length) {
    codec_bytes(codec, text, length);
    if (codec->in && codec->state == CODEC_OK) {
        text[length] = '\0';
        codec_require(codec, strlen(text) == length);
    }
}

void codec_text(struct codec *codec, char *text, size_t capacity) {
    size_t length = strlen(text);
    codec_size(codec, &length, capacity - 1);
    characters(codec, text, length);
}

void codec_heap_text(struct codec *codec, char **text) {
    if (!codec_present(codec, *text))
        return;
    size_t length = *text ? strlen(*text) : 0;
    codec_size(codec, &length, UINT32_MAX - 1);
    char *room = codec_items(codec, *text, length + 1, 1);
    if (codec->in)
        *text = room;
    if (room)
        characters(codec, room, length);
}

void *codec_items(struct codec *codec, void *items, size_t count, size_t item_size) {
    if (!codec->in)
        return items;
    if (!codec_require(codec, count <= bytes_left(codec)) || count == 0)
        return NULL;
    if (!(items = calloc(count, item_size)))
        codec->state = CODEC_NO_MEMORY;
    return items;
}

bool codec_present(struct codec *codec, const void *field) {
    bool present = field != NULL;
    codec_flag(codec, &present);
    return present && codec->state == CODEC_OK;
}

void codec_doubles(struct codec *codec, double **values, size_t count) {
    if (codec->in && codec_require(codec, count <= bytes_left(codec) / sizeof(double)))
        *values = codec_items(codec, NULL, count, sizeof(double));
    codec_bytes(codec, *values, count * sizeof(double));
}
