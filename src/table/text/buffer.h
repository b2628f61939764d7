/* Bytes that grow. A failure sticks, so that a writer checks once, at its end. One thread at a time. */
#pragma once

#include "table/body.h"

#include <string.h>

/* Start it as zeros. */
struct buffer {
    char *bytes; /* for free() */
    size_t size, capacity;
    bool failed;
    const struct request_body *request; /* is asked before it grows large, or NULL */
    struct error *err;                  /* says why it failed, or NULL */
};

char *buffer_grow(struct buffer *buffer, size_t more);

/* Where `more` bytes may be written before `size` is raised, or NULL. */
static inline char *buffer_room(struct buffer *buffer, size_t more) {
    return more < buffer->capacity - buffer->size ? buffer->bytes + buffer->size : buffer_grow(buffer, more);
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size) {
    char *room = buffer_room(buffer, size);
    if (room) {
        memcpy(room, bytes, size);
        buffer->size += size;
    }
}

static inline void buffer_text(struct buffer *buffer, const char *text) {
    buffer_add(buffer, text, strlen(text));
}

/* What is not finite is written as `missing`. */
void buffer_number(struct buffer *buffer, double value, const char *missing);
void buffer_count(struct buffer *buffer, size_t value);
