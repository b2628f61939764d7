/* An input is a model file whose sizes and checksums are put right, so that mutations reach what lies behind
 * them. A model that loads must be fit to describe, to store again and to answer requests. */
#include "drive.h"

#include "base/util.h"
#include "store/model_file.h"

#include <string.h>
#include <zlib.h>

static void seal_records(char *bytes, size_t size, const struct file_header *header) {
    struct record_frame frame;
    for (size_t at = header->size; size - at >= 2 * sizeof frame; at += frame.size) {
        memcpy(&frame, bytes + at, sizeof frame);
        if (frame.size < 2 * sizeof frame || frame.size > size - at)
            return;
        frame.start = at;
        frame.body_checksum =
            crc32_z(0, (const Bytef *)bytes + at + sizeof frame, frame.size - 2 * sizeof frame);
        frame.checksum = frame_checksum(&frame, header);
        memcpy(bytes + at, &frame, sizeof frame);
        memcpy(bytes + at + frame.size - sizeof frame, &frame, sizeof frame);
    }
}

/* The snapshot ends where the first record seems to begin. */
static void seal(char *bytes, size_t size) {
    struct file_header *header = (struct file_header *)bytes;
    if (size < sizeof *header)
        return;
    const char *record =
        memmem(bytes + sizeof *header, size - sizeof *header, RECORD_MAGIC, strlen(RECORD_MAGIC));
    header->size = record ? (size_t)(record - bytes) : size;
    header->checksum = snapshot_checksum(bytes, header->size);
    seal_records(bytes, size, header);
}

static void use(struct model *model) {
    static const char *const tables[] = {"day,depth,u,v\n2024-01-31,1,2,3\n", "1,2\n", "1,2,3,4\n",
                                         "1,2,3,4,5,6,7\n"};
    struct error err;
    size_t again_size = 0;
    char *again = model_file_encode(model, &again_size, &err);
    struct model *copy = again ? model_file_decode(again, again_size, "m", &err) : NULL;
    require(copy && copy->rows.data.n == model->rows.data.n);
    model_release(copy);
    free(again);
    check_tree(describe_model(model, 0));
    drive_model((struct sent){.body = "{'model':'m','x':[[1,2]]}", .model = model});
    for (size_t i = 0; i < 2 * COUNT_OF(tables); i++)
        drive_model((struct sent){"text/csv", i % 2 ? "model=m" : NULL, tables[i / 2], strlen(tables[i / 2]),
                                  .model = model});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error err;
    char *bytes = duplicate(data, size);
    require(bytes && standing_model()); /* The first request sets the formats up. */
    seal(bytes, size);
    struct model *model = model_file_decode(bytes, size, "m", &err);
    free(bytes);
    if (model)
        use(model);
    else
        check_error(&err);
    model_release(model);
    return 0;
}
