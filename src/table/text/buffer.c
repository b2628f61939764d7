#include "table/text/buffer.h"

#include "base/util.h"
#include "table/text/number.h"

#include <math.h>
#include <stdlib.h>

/* Less than this is not worth the budget's lock. */
enum { SMALL = 4096 };

bool body_reserve(const struct request_body *body, size_t bytes, struct error *err) {
    return bytes < SMALL || !body || !body->reserve || body->reserve(body->context, bytes, err);
}

void *body_allocate(const struct request_body *body, size_t count, size_t size, struct error *err) {
    if (!body_reserve(body, count * size, err))
        return NULL;
    void *memory = malloc(max_size(count * size, 1));
    if (!memory)
        (void)fail_memory(err);
    return memory;
}

char *buffer_grow(struct buffer *buffer, size_t more) {
    size_t capacity = max_size(buffer->size + more + 256, buffer->capacity + buffer->capacity / 2);
    if (buffer->failed || !body_reserve(buffer->payer, capacity - buffer->capacity, buffer->err)) {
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
