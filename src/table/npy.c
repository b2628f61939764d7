#include "table/npy.h"

#include "base/util.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are copied as little-endian bytes");

static const char MAGIC[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof MAGIC - 1, MAX_HEADER = 4096 };

#define fail_npy(err, ...) fail(err, ERROR_INVALID, "invalid_npy", NULL, __VA_ARGS__)

/* The header is a Python dictionary. Returns the text of a key's value, or "". */
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool read_type(const char *type, struct packed *out, struct error *err) {
    if (*type && strchr("<>|=", *type) && type[1] && type[2] && (type[3] == '\'' || type[3] == '"')) {
        out->big_endian = *type == '>';
        out->kind = type[1];
        out->size = (size_t)(type[2] - '0');
        const char *sizes = out->kind == 'f'          ? "248"
                            : out->kind == 'b'        ? "1"
                            : strchr("iu", out->kind) ? "1248"
                                                      : "";
        if (strchr(sizes, type[2]))
            return true;
    }
    return fail_npy(err,
                    "the .npy file holds %.*s, not floats or integers; save a plain array with "
                    "numpy.save(file, array.astype(float))",
                    *type == '[' ? 7 : (int)min_size(strcspn(type, "'\""), 16),
                    *type == '[' ? "records" : type);
}

static bool read_shape(const char *at, struct packed *out, struct error *err) {
    size_t shape[2] = {1, 1}, rank = 0;
    bool opened = *at == '(';
    for (at += opened; *(at += strspn(at, ", L")) && isdigit((unsigned char)*at); rank++) {
        char *end;
        shape[rank % 2] = strtoull(at, &end, 10);
        at = end;
    }
    if (!opened || *at != ')')
        return fail_npy(err, "the .npy file's header has no shape; write it with numpy.save");
    if (rank < 1 || rank > 2)
        return fail_npy(err, "the .npy array has %zu dimensions; reshape it to rows and columns", rank);
    out->rows = shape[0];
    out->width = shape[1];
    return (out->rows && out->width) ||
           fail(err, ERROR_INVALID, "empty", NULL, "the .npy array is empty; send at least one row");
}

static bool check_size(const struct packed *array, size_t size, struct error *err) {
    size_t values = size / array->size;
    if (values / array->width < array->rows)
        return fail_npy(
            err,
            "the .npy file is truncated: it ends at row %zu, column %zu of its %zu x %zu array; send "
            "the whole file, with curl --data-binary",
            array->by_column ? values % array->rows : values / array->width,
            array->by_column ? values / array->rows : values % array->width, array->rows, array->width);
    size_t extra = size - array->rows * array->width * array->size;
    return extra == 0 ||
           fail_npy(err, "the .npy file has %zu bytes after its array; save one array to a file", extra);
}

bool npy_open(const char *bytes, size_t size, struct packed *out, struct error *err) {
    if (size == 0 || memcmp(bytes, MAGIC, min_size(size, MAGIC_SIZE)) != 0)
        return fail_npy(err,
                        "the body is not a .npy file; write one with numpy.save (not savez), and send it "
                        "with curl --data-binary @FILE");
    size_t start = size > MAGIC_SIZE && bytes[MAGIC_SIZE] == 1 ? 10 : 12, length = 0;
    if (size >= start)
        memcpy(&length, bytes + 8, start - 8);
    if (size < start + length)
        return fail_npy(
            err, "the .npy file is truncated in its header; send the whole file, with curl --data-binary");
    if (bytes[MAGIC_SIZE] < 1 || bytes[MAGIC_SIZE] > 3 || length >= MAX_HEADER)
        return fail_npy(err, "the .npy file's header is not that of a plain array; write it with numpy.save");

    char header[MAX_HEADER];
    *(char *)mempcpy(header, bytes + start, length) = '\0';
    const char *order = value_of(header, "fortran_order");
    *out = (struct packed){.bytes = bytes + start + length, .by_column = strncmp(order, "True", 4) == 0};
    if (!out->by_column && strncmp(order, "False", 5) != 0)
        return fail_npy(err, "the .npy file's header has no fortran_order; write it with numpy.save");
    return read_type(value_of(header, "descr"), out, err) &&
           read_shape(value_of(header, "shape"), out, err) && check_size(out, size - start - length, err);
}

static double half_value(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

static double value_at(const struct packed *array, const char *at) {
    union {
        uint64_t bits;
        double whole;
        float single;
    } value = {0};
    unsigned spare = 64 - 8 * (unsigned)array->size;
    memcpy(&value, at, array->size);
    if (array->big_endian)
        value.bits = __builtin_bswap64(value.bits) >> spare;
    if (array->kind == 'f')
        return array->size == 8 ? value.whole : array->size == 4 ? value.single : half_value(value.bits);
    return array->kind == 'i' ? (double)((int64_t)(value.bits << spare) >> spare) : (double)value.bits;
}

/* In pieces of a fixed size, which need no call. */
static void copy_rows(double *out, const char *row, size_t row_step, size_t rows, size_t count) {
    enum { PIECE = 4 };
    for (; rows > 0; rows--, row += row_step, out += count) {
        for (size_t j = 0; j + PIECE < count; j += PIECE)
            memcpy(out + j, row + j * sizeof *out, PIECE * sizeof *out);
        memcpy(out + count - PIECE, row + (count - PIECE) * sizeof *out, PIECE * sizeof *out);
    }
}

void packed_read(const struct packed *array, const size_t *columns, size_t count, double *out) {
    enum { BAND = 256 }; /* rows at a time: few enough for the cache */
    size_t row_step = array->size * (array->by_column ? 1 : array->width);
    size_t column_step = array->size * (array->by_column ? array->rows : 1);
    bool native = array->kind == 'f' && array->size == sizeof(double) && !array->big_endian;
    bool adjacent = native && !array->by_column && count > 0;
    for (size_t j = 1; columns && j < count; j++)
        adjacent = adjacent && columns[j] == columns[0] + j;
    if (adjacent && count == array->width) {
        memcpy(out, array->bytes, array->rows * row_step);
        return;
    }
    if (adjacent && count >= 4) {
        copy_rows(out, array->bytes + (columns ? columns[0] : 0) * column_step, row_step, array->rows, count);
        return;
    }
    for (size_t first = 0; first < array->rows; first += BAND) {
        for (size_t j = 0, end = min_size(first + BAND, array->rows); j < count; j++) {
            const char *column = array->bytes + (columns ? columns[j] : j) * column_step;
            for (size_t i = first; native && i < end; i++)
                memcpy(out + i * count + j, column + i * row_step, sizeof *out);
            for (size_t i = first; !native && i < end; i++)
                out[i * count + j] = value_at(array, column + i * row_step);
        }
    }
}

void npy_write_header(struct buffer *out, const size_t *shape, size_t rank) {
    enum { SIZE = 128, START = 10 };
    char header[SIZE];
    memset(header, ' ', SIZE);
    memcpy(header, "\x93NUMPY\x01\x00\x76", START); /* version 1.0, and SIZE - START bytes to come */
    char *at = stpcpy(header + START, "{'descr': '<f8', 'fortran_order': False, 'shape': (");
    for (size_t i = 0; i < rank; i++)
        at += snprintf(at, 23, "%zu, ", shape[i]);
    *stpcpy(at, ")}") = ' ';
    header[SIZE - 1] = '\n';
    buffer_add(out, header, SIZE);
}
