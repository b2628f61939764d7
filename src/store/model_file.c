#include "store/model_file.h"

#include "model/save.h"
#include "store/version_1.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static bool encode_fields(const struct model *model, struct iovec *fields, struct error *err) {
    struct codec codec = {0};
    model_save(&codec, model);
    *fields = (struct iovec){codec.out, codec.size};
    if (codec_finish(&codec, err))
        return true;
    free(codec.out);
    return false;
}

static uint32_t method_of(const struct model *model) {
    return method_number(gp_method_names[model_outline(model).method]);
}

bool model_file_surround(const struct model *model, uint32_t rows_checksum, struct file_header *header,
                         struct iovec *fields, struct error *err) {
    if (!encode_fields(model, fields, err))
        return false;
    struct row_shape shape = row_shape_of(&model->rows);
    size_t rows_size = model->rows.data.n * row_shape_bytes(shape);
    *header = (struct file_header){
        .magic = FILE_MAGIC,
        .version = MODEL_FILE_VERSION,
        .size = sizeof *header + rows_size + fields->iov_len,
        .n = model->rows.data.n,
        .d = shape.d,
        .p = shape.p,
        .method = method_of(model),
        .optional_arrays = shape.optional,
    };
    uLong checksum = snapshot_checksum((const char *)header, sizeof *header);
    checksum = crc32_combine(checksum, rows_checksum, (z_off_t)rows_size);
    header->checksum = crc32_z(checksum, fields->iov_base, fields->iov_len);
    return true;
}

static void copy_body(char *to, const struct row_bytes *rows, struct iovec fields) {
    for (size_t i = 0; i < MAX_ROW_ARRAYS; i++) {
        if (rows->parts[i].iov_len)
            to = mempcpy(to, rows->parts[i].iov_base, rows->parts[i].iov_len);
    }
    memcpy(to, fields.iov_base, fields.iov_len);
}

char *model_file_encode(const struct model *model, size_t *size, struct error *err) {
    struct row_bytes rows = row_bytes_of(&model->rows, 0);
    struct file_header header;
    struct iovec fields;
    if (!model_file_surround(model, row_bytes_checksum(&rows), &header, &fields, err))
        return NULL;
    char *bytes = malloc(header.size);
    if (bytes || fail_memory(err)) {
        copy_body(mempcpy(bytes, &header, sizeof header), &rows, fields);
        *size = header.size;
    }
    free(fields.iov_base);
    return bytes;
}

bool model_file_record(const struct model *model, const struct file_extent *file, struct iovec *record,
                       struct error *err) {
    struct row_bytes rows = row_bytes_of(&model->rows, file->n);
    struct iovec fields;
    if (!encode_fields(model, &fields, err))
        return false;
    size_t body = rows.size + fields.iov_len;
    struct record_frame frame = {.magic = RECORD_MAGIC,
                                 .method = method_of(model),
                                 .start = file->size,
                                 .size = body + 2 * sizeof frame,
                                 .n = model->rows.data.n};
    char *bytes = malloc(frame.size);
    if (bytes) {
        copy_body(bytes + sizeof frame, &rows, fields);
        frame.body_checksum = crc32_z(0, (const Bytef *)bytes + sizeof frame, body);
        frame.checksum = frame_checksum(&frame, &file->header);
        memcpy(bytes, &frame, sizeof frame);
        memcpy(bytes + sizeof frame + body, &frame, sizeof frame);
    }
    free(fields.iov_base);
    *record = (struct iovec){bytes, frame.size};
    return bytes || fail_memory(err);
}

/* Gathers the rows of the snapshot and of each record. Returns a reader of the last one's fields. */
static struct codec gather(const char *bytes, const struct file_extent *file, const struct model_rows *rows) {
    const char *fields = rows_fill(rows, 0, file->header.n, bytes + sizeof file->header);
    const char *end = bytes + file->header.size;
    struct record_frame frame;
    for (size_t at = file->header.size, n = file->header.n; at < file->size; at += frame.size, n = frame.n) {
        memcpy(&frame, bytes + at, sizeof frame);
        fields = rows_fill(rows, n, frame.n - n, bytes + at + sizeof frame);
        end = bytes + at + frame.size - sizeof frame;
    }
    return codec_reader(fields, end - fields);
}

/* An array that the model did not take would be lost without a word. */
static struct model *load(struct codec *fields, struct model_rows *rows, struct error *err) {
    struct model *model = model_load(fields, rows, err);
    if (!model && fields->state == CODEC_OK && err->kind != ERROR_BUSY)
        (void)fail_file(err, "the model file holds an invalid model: %s", err->message);
    if (!model ||
        (codec_finish(fields, err) &&
         (!rows_have_arrays(rows) || fail_file(err, "the model file's rows do not suit its model"))))
        return model;
    model_release(model);
    return NULL;
}

static struct model *load_version_1(const struct codec *fields, const struct file_header *header,
                                    struct model_rows *rows, struct error *err) {
    struct codec migrated = {0};
    struct version_1_shape shape = {.d = header->d, .p = header->p, .method = header->method};
    version_1_migrate(fields->in, fields->size, shape, &migrated);
    struct codec reader = codec_reader(migrated.out, migrated.size);
    struct model *model = codec_finish(&migrated, err) ? load(&reader, rows, err) : NULL;
    free(migrated.out);
    return model;
}

struct model *model_file_decode(const char *bytes, size_t size, const char *name, struct error *err) {
    struct file_extent file;
    struct model_rows rows = {0};
    struct model *model = NULL;
    if (file_measure(bytes, size, &file, err) &&
        rows_allocate(&rows, header_shape(&file.header), file.n, err)) {
        struct codec fields = gather(bytes, &file, &rows);
        model = file.header.version == 1 ? load_version_1(&fields, &file.header, &rows, err)
                                         : load(&fields, &rows, err);
    }
    model_rows_clear(&rows);
    if (model) {
        snprintf(model->name, sizeof model->name, "%s", name);
        model->persist = true;
    }
    return model;
}
