#include "support/engine.h"

#include <check.h>
#include <stdlib.h>
#include <string.h>

static struct gp_engine *shared;

struct dev_options test_device_options(void) {
    struct dev_options options = {.device = getenv("GPRD_DEVICE")};
    const char *path = getenv("GPRD_TILE_PATH");
    for (int i = 0; path && i < DEV_PATH_COUNT; i++) {
        if (strcmp(path, dev_path_names[i]) == 0)
            options.path = i;
    }
    return options;
}

struct gp_engine *test_engine(void) {
    if (!shared) {
        struct error err = {0};
        struct dev_options options = test_device_options();
        shared = gp_engine_open(&options, &err);
        ck_assert_msg(shared != NULL, "%s", err.message);
        /* Falling back to another path would hide a broken one. */
        ck_assert_msg(!strstr(dev_describe(gp_engine_device(shared))->notice, "tile path"), "%s",
                      dev_describe(gp_engine_device(shared))->notice);
    }
    return shared;
}

struct gp_call test_call(void) {
    return gp_call_begin(test_engine(), NULL, NULL);
}
