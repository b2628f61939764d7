/* An input is a model file whose size and checksum are put right, so that mutations reach what lies behind
 * them. A model that loads must be fit to describe, to store again and to answer requests. */
#include "drive.h"

#include "base/util.h"
#include "store/model_file.h"

#include <string.h>

static void seal(char *bytes, size_t size) {
    struct model_file_header *header = (struct model_file_header *)bytes;
    if (size >= sizeof *header) {
        header->size = size;
        header->checksum = model_file_checksum(bytes, size);
    }
}

static void use(struct model *model, size_t size) {
    static const char *const tables[] = {"day,depth,u,v\n2024-01-31,1,2,3\n", "1,2\n", "1,2,3,4\n",
                                         "1,2,3,4,5,6,7\n"};
    struct error err;
    size_t again_size = 0;
    char *again = model_file_encode(model, &again_size, &err);
    require(again && size);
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
        use(model, size);
    else
        check_error(&err);
    model_release(model);
    return 0;
}
