#include "table/text/buffer.h"

#include "base/util.h"
#include "table/text/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

char *buffer_grow(struct buffer *buffer, size_t more) {
    size_t capacity = max_size(buffer->size + more + 256, buffer->capacity + buffer->capacity / 2);
    if (buffer->failed || !body_reserve(buffer->request, capacity - buffer->capacity, buffer->err)) {
        buffer->failed = true;
        return NULL;
    }
    char *bytes = realloc(buffer->bytes, capacity);
    if (!bytes) {
        buffer->failed = true;
        if (buffer->err)
            (void)fail_memory(buffer->err);
        return NULL;
    }
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return bytes + buffer->size;
}

void buffer_number(struct buffer *buffer, double value, const char *missing) {
    char *room = buffer_room(buffer, NUMBER_TEXT_SIZE);
    if (!isfinite(value))
        buffer_text(buffer, missing);
    else if (room)
        buffer->size += number_write(value, room);
}

void buffer_count(struct buffer *buffer, size_t value) {
    char *room = buffer_room(buffer, NUMBER_TEXT_SIZE);
    if (room)
        buffer->size += (size_t)snprintf(room, NUMBER_TEXT_SIZE, "%zu", value);
}
