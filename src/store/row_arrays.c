#include "store/row_arrays.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum row_width { ONE_ITEM, ITEM_FOR_EACH_INPUT, ITEM_FOR_EACH_OUTPUT };

#define ARRAY(member)                                                                                        \
    .offset = offsetof(struct model_rows, member), .item_size = sizeof *((struct model_rows *)0)->member

/* Stored files hold this order and these bits. A new array goes last, with the next bit. */
static const struct row_array {
    size_t offset, item_size;
    enum row_width width;
    uint32_t bit; /* 0 when it is always there */
} arrays[] = {
    {ARRAY(data.x), .width = ITEM_FOR_EACH_INPUT},
    {ARRAY(data.y), .width = ITEM_FOR_EACH_OUTPUT},
    {ARRAY(data.noise), .bit = 1},
    {ARRAY(data.rows), .bit = 2},
    {ARRAY(groups), .bit = 4},
    {ARRAY(data.exposure), .bit = 8},
};

_Static_assert(COUNT_OF(arrays) <= MAX_ROW_ARRAYS, "raise MAX_ROW_ARRAYS");

static char *items_of(const struct model_rows *rows, const struct row_array *array) {
    char *items = NULL;
    memcpy(&items, (const char *)rows + array->offset, sizeof items);
    return items;
}

/* In one row; 0 for an array that is absent. */
static size_t bytes_in(struct row_shape shape, const struct row_array *array) {
    if (array->bit && !(shape.optional & array->bit))
        return 0;
    return array->item_size * (array->width == ITEM_FOR_EACH_INPUT    ? shape.d
                               : array->width == ITEM_FOR_EACH_OUTPUT ? shape.p
                                                                      : 1);
}

struct row_shape row_shape_of(const struct model_rows *rows) {
    struct row_shape shape = {.d = rows->data.d, .p = rows->data.p};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        shape.optional |= items_of(rows, &arrays[i]) ? arrays[i].bit : 0;
    return shape;
}

bool row_shape_is_known(struct row_shape shape) {
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        shape.optional &= ~arrays[i].bit;
    return shape.optional == 0;
}

size_t row_shape_bytes(struct row_shape shape) {
    size_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        bytes += bytes_in(shape, &arrays[i]);
    return bytes;
}

struct row_bytes row_bytes_of(const struct model_rows *rows, size_t first) {
    struct row_shape shape = row_shape_of(rows);
    size_t count = rows->data.n - first;
    struct row_bytes bytes = {.size = count * row_shape_bytes(shape)};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        size_t width = bytes_in(shape, &arrays[i]);
        if (width)
            bytes.parts[i] = (struct iovec){items_of(rows, &arrays[i]) + first * width, count * width};
    }
    return bytes;
}

uint32_t row_bytes_checksum(const struct row_bytes *bytes) {
    uLong checksum = 0;
    for (size_t i = 0; i < MAX_ROW_ARRAYS; i++) {
        if (bytes->parts[i].iov_len)
            checksum = crc32_z(checksum, bytes->parts[i].iov_base, bytes->parts[i].iov_len);
    }
    return checksum;
}

bool rows_continue(const struct model_rows *rows, const struct model_rows *old) {
    struct row_shape shape = row_shape_of(rows), old_shape = row_shape_of(old);
    bool same = rows->data.n > old->data.n && shape.d == old_shape.d && shape.p == old_shape.p &&
                shape.optional == old_shape.optional;
    for (size_t i = 0; same && i < COUNT_OF(arrays); i++) {
        const char *items = items_of(rows, &arrays[i]), *old_items = items_of(old, &arrays[i]);
        same = items == old_items || memcmp(items, old_items, old->data.n * bytes_in(shape, &arrays[i])) == 0;
    }
    return same;
}

bool rows_allocate(struct model_rows *rows, struct row_shape shape, size_t n, struct error *err) {
    *rows = (struct model_rows){.data = {.n = n, .d = shape.d, .p = shape.p}};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        size_t size = n * bytes_in(shape, &arrays[i]);
        void *items = size ? malloc(size) : NULL;
        if (size && !items)
            return fail_memory(err);
        memcpy((char *)rows + arrays[i].offset, &items, sizeof items);
    }
    return true;
}

const char *rows_fill(const struct model_rows *rows, size_t first, size_t count, const char *bytes) {
    struct row_shape shape = row_shape_of(rows);
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        size_t width = bytes_in(shape, &arrays[i]);
        if (width)
            memcpy(items_of(rows, &arrays[i]) + first * width, bytes, count * width);
        bytes += count * width;
    }
    return bytes;
}

bool rows_have_arrays(const struct model_rows *rows) {
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        if (items_of(rows, &arrays[i]))
            return true;
    }
    return false;
}
