#include "store/model_file.h"

#include "base/util.h"
#include "model/save.h"
#include "store/version_1.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

/* The high bit, the line ends and ^Z show a file that was copied as text. */
#define MAGIC "\x89GPR\r\n\x1a\n"

enum { CHECKED_FROM = offsetof(struct model_file_header, size) };

_Static_assert(sizeof(struct model_file_header) == 56, "the header has no padding");

#define fail_file(err, ...) fail(err, ERROR_INVALID, "invalid_model_file", NULL, __VA_ARGS__)

uint32_t model_file_checksum(const char *bytes, size_t size) {
    return crc32_z(0, (const Bytef *)bytes + CHECKED_FROM, size - CHECKED_FROM);
}

struct model_file_rows model_file_rows(const struct gp_data *data) {
    size_t column = data->n * sizeof(double);
    struct model_file_rows rows = {.parts = {{data->x, column * data->d},
                                             {data->y, column * data->p},
                                             {data->noise, data->noise ? column : 0}}};
    for (size_t i = 0; i < ROW_PARTS && rows.parts[i].iov_len; rows.size += rows.parts[i++].iov_len)
        rows.checksum = crc32_z(rows.checksum, rows.parts[i].iov_base, rows.parts[i].iov_len);
    return rows;
}

bool model_file_frame(const struct model *model, const struct model_file_rows *rows,
                      struct model_file_header *header, struct iovec *fields, struct error *err) {
    const struct gp_data *data = &model->rows.data;
    struct codec codec = {0};
    model_save(&codec, model);
    if (!codec_finish(&codec, err)) {
        free(codec.out);
        return false;
    }
    *fields = (struct iovec){codec.out, codec.size};
    *header = (struct model_file_header){
        .magic = MAGIC,
        .version = MODEL_FILE_VERSION,
        .size = sizeof *header + rows->size + codec.size,
        .n = data->n,
        .d = data->d,
        .p = data->p,
        .method = model_outline(model).method,
        .has_noise = data->noise != NULL,
    };
    uLong checksum = model_file_checksum((const char *)header, sizeof *header);
    checksum = crc32_combine(checksum, rows->checksum, (z_off_t)rows->size);
    header->checksum = crc32_z(checksum, fields->iov_base, fields->iov_len);
    return true;
}

char *model_file_encode(const struct model *model, size_t *size, struct error *err) {
    struct model_file_rows rows = model_file_rows(&model->rows.data);
    struct model_file_header header;
    struct iovec fields;
    if (!model_file_frame(model, &rows, &header, &fields, err))
        return NULL;
    char *bytes = malloc(header.size);
    if (bytes || fail_memory(err)) {
        char *end = mempcpy(bytes, &header, sizeof header);
        for (size_t i = 0; i < ROW_PARTS && rows.parts[i].iov_len; i++)
            end = mempcpy(end, rows.parts[i].iov_base, rows.parts[i].iov_len);
        memcpy(end, fields.iov_base, fields.iov_len);
        *size = header.size;
    }
    free(fields.iov_base);
    return bytes;
}

bool model_file_check_header(const struct model_file_header *header, size_t size, struct error *err) {
    if (size < sizeof *header || memcmp(header->magic, MAGIC, sizeof header->magic) != 0)
        return fail_file(err, "the file does not begin as a model file does; with curl, send one by "
                              "--upload-file or --data-binary");
    if (header->version == 0 || header->version > MODEL_FILE_VERSION)
        return fail(err, ERROR_INVALID, "unsupported_version", NULL,
                    "the model file has format version %u, and this gprd reads versions up to %d",
                    header->version, MODEL_FILE_VERSION);
    if (header->size != size)
        return fail_file(err, "the model file has %zu bytes, but was written with %zu", size,
                         (size_t)header->size);
    bool sound = header->d >= 1 && header->d <= MAX_INPUTS && header->p >= 1 && header->p <= MAX_OUTPUTS &&
                 header->has_noise <= 1 && header->n >= 1 &&
                 header->n <= size / sizeof(double) / (header->d + header->p) &&
                 (header->method == GP_METHOD_EXACT || header->method == GP_METHOD_VECCHIA);
    return sound || fail_file(err, "the model file's header is malformed");
}

static struct model *read_body(const char *bytes, const struct model_file_header *header, struct error *err) {
    struct model_rows rows = {.data = {.n = header->n, .d = header->d, .p = header->p}};
    double **arrays[] = {&rows.data.x, &rows.data.y, &rows.data.noise};
    size_t widths[] = {header->d, header->p, header->has_noise}, at = sizeof *header;
    bool ok = true;
    for (size_t i = 0; ok && i < ROW_PARTS && widths[i]; at += header->n * widths[i++] * sizeof(double)) {
        size_t size = header->n * widths[i] * sizeof(double);
        ok = (size <= header->size - at || fail_file(err, "the model file's header is malformed")) &&
             ((*arrays[i] = duplicate(bytes + at, size)) || fail_memory(err));
    }
    struct codec migrated = {0}, codec = codec_reader(bytes + at, header->size - at);
    if (ok && header->version == 1) {
        version_1_migrate(codec.in, codec.size,
                          (struct version_1_shape){header->d, header->p, header->method}, &migrated);
        ok = codec_finish(&migrated, err);
        codec = codec_reader(migrated.out, migrated.size);
    }
    struct model *model = ok ? model_load(&codec, &rows, err) : NULL;
    if (ok && !model && codec.state == CODEC_OK && err->kind != ERROR_BUSY)
        (void)fail_file(err, "the model file holds an invalid model: %s", err->message);
    if (model && !codec_finish(&codec, err)) {
        model_release(model);
        model = NULL;
    }
    free(migrated.out);
    model_rows_clear(&rows);
    return model;
}

static bool check_file(const char *bytes, size_t size, struct model_file_header *header, struct error *err) {
    if (size >= sizeof *header)
        memcpy(header, bytes, sizeof *header);
    return model_file_check_header(header, size, err) &&
           (header->checksum == model_file_checksum(bytes, size) ||
            fail_file(err, "the model file does not match its checksum"));
}

struct model *model_file_decode(const char *bytes, size_t size, const char *name, struct error *err) {
    struct model_file_header header = {0};
    struct model *model = check_file(bytes, size, &header, err) ? read_body(bytes, &header, err) : NULL;
    if (model) {
        snprintf(model->name, sizeof model->name, "%s", name);
        model->persist = true;
    }
    return model;
}
