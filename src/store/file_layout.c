#include "store/file_layout.h"

#include "base/util.h"

#include <string.h>
#include <zlib.h>

_Static_assert(sizeof(struct file_header) == 56 && sizeof(struct record_frame) == 40, "there is no padding");

enum { CHECKED_FROM = offsetof(struct file_header, size), FRAME = sizeof(struct record_frame), SECTOR = 512 };

/* Stored files hold these positions. Only a listing uses them; a model's own fields have its method too. */
static const char *const methods[] = {"unknown", "exact", "vecchia"};

uint32_t method_number(const char *name) {
    uint32_t number = COUNT_OF(methods) - 1;
    while (number > 0 && strcmp(methods[number], name) != 0)
        number--;
    return number;
}

const char *method_name(uint32_t number) {
    return methods[number < COUNT_OF(methods) ? number : 0];
}

struct row_shape header_shape(const struct file_header *header) {
    return (struct row_shape){.d = header->d, .p = header->p, .optional = header->optional_arrays};
}

bool header_check(const struct file_header *header, size_t size, struct error *err) {
    if (size < sizeof *header || memcmp(header->magic, FILE_MAGIC, sizeof header->magic) != 0)
        return fail_file(err, "the file does not begin as a model file does; with curl, send one by "
                              "--upload-file or --data-binary");
    if (header->version == 0 || header->version > MODEL_FILE_VERSION)
        return fail(err, ERROR_INVALID, "unsupported_version", NULL,
                    "the model file has format version %u, and this gprd reads versions up to %d",
                    header->version, MODEL_FILE_VERSION);
    if (header->size > size || (header->version == 1 && header->size != size))
        return fail_file(err, "the model file has %zu bytes, but was written with %zu", size,
                         (size_t)header->size);
    if (!row_shape_is_known(header_shape(header)))
        return fail(err, ERROR_INVALID, "unsupported_version", NULL,
                    "the file is from a newer gprd: its rows hold something that this one does not know");
    bool sound = header->d >= 1 && header->d <= MAX_INPUTS && header->p >= 1 && header->p <= MAX_OUTPUTS &&
                 header->size >= sizeof *header && header->n >= 1 &&
                 header->n <= (header->size - sizeof *header) / row_shape_bytes(header_shape(header));
    return sound || fail_file(err, "the model file's header is malformed");
}

uint32_t snapshot_checksum(const char *bytes, size_t size) {
    return crc32_z(0, (const Bytef *)bytes + CHECKED_FROM, size - CHECKED_FROM);
}

uint32_t frame_checksum(const struct record_frame *frame, const struct file_header *header) {
    return crc32_z(header->checksum, (const Bytef *)frame, offsetof(struct record_frame, checksum));
}

static bool frame_is_intact(const struct record_frame *frame, const struct file_header *header) {
    return memcmp(frame->magic, RECORD_MAGIC, sizeof frame->magic) == 0 && frame->size >= 2 * sizeof *frame &&
           frame->checksum == frame_checksum(frame, header);
}

bool frame_ends_file(const struct record_frame *frame, const struct file_header *header, size_t size) {
    return frame_is_intact(frame, header) && frame->start < size && frame->size == size - frame->start;
}

/* After a power cut, some file systems show the sectors that never reached the disk as zeros. */
static bool has_unwritten_sector(const char *bytes, size_t start, size_t end) {
    static const char zeros[SECTOR];
    for (size_t next; start < end; start = next) {
        next = min_size(round_up(start + 1, SECTOR), end);
        if (memcmp(bytes + start, zeros, next - start) == 0)
            return true;
    }
    return false;
}

enum record_state { RECORD_WHOLE, RECORD_CUT_OFF, RECORD_DAMAGED };

/* Only the last record can have been cut off, and a flipped bit must not pass for that. */
static enum record_state judge_record(const char *bytes, size_t size, const struct file_extent *before,
                                      struct record_frame *frame) {
    size_t start = before->size, left = size - start;
    if (left < FRAME)
        return memcmp(bytes + start, RECORD_MAGIC, min_size(left, sizeof frame->magic)) == 0 ||
                       has_unwritten_sector(bytes, start, size)
                   ? RECORD_CUT_OFF
                   : RECORD_DAMAGED;
    memcpy(frame, bytes + start, FRAME);
    if (!frame_is_intact(frame, &before->header) || frame->start != start) {
        memcpy(frame, bytes + size - FRAME, FRAME);
        bool is_last = !frame_ends_file(frame, &before->header, size) || frame->start == start;
        return is_last && has_unwritten_sector(bytes, start, start + FRAME) ? RECORD_CUT_OFF : RECORD_DAMAGED;
    }
    if (frame->size > left)
        return RECORD_CUT_OFF;
    size_t body = frame->size - 2 * sizeof *frame;
    if (crc32_z(0, (const Bytef *)bytes + start + FRAME, body) != frame->body_checksum ||
        memcmp(frame, bytes + start + FRAME + body, FRAME) != 0)
        return frame->size == left && has_unwritten_sector(bytes, start, size) ? RECORD_CUT_OFF
                                                                               : RECORD_DAMAGED;
    return frame->n > before->n &&
                   frame->n - before->n <= body / row_shape_bytes(header_shape(&before->header))
               ? RECORD_WHOLE
               : RECORD_DAMAGED;
}

bool file_measure(const char *bytes, size_t size, struct file_extent *extent, struct error *err) {
    struct file_header header = {0};
    if (size >= sizeof header)
        memcpy(&header, bytes, sizeof header);
    if (!header_check(&header, size, err))
        return false;
    if (header.checksum != snapshot_checksum(bytes, header.size))
        return fail_file(err, "the model file does not match its checksum");
    *extent = (struct file_extent){header, .size = header.size, .n = header.n, .method = header.method};
    while (extent->size < size) {
        struct record_frame frame;
        enum record_state state = judge_record(bytes, size, extent, &frame);
        if (state != RECORD_WHOLE)
            return state == RECORD_CUT_OFF ||
                   fail_file(err, "the model file does not match its checksum from byte %zu on",
                             extent->size);
        extent->size += frame.size;
        extent->n = frame.n;
        extent->method = frame.method;
    }
    return true;
}
