#include "support/engine.h"

#include "support/reference.h"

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

struct gp_data test_rows(size_t from, size_t to, uint64_t seed) {
    struct random inputs = {2 * seed}, outputs = {2 * seed + 1};
    struct gp_data data = {.n = to - from,
                           .d = 1,
                           .p = 1,
                           .x = reference_random(&inputs, to),
                           .y = reference_random(&outputs, to)};
    memmove(data.x, data.x + from, data.n * sizeof(double));
    memmove(data.y, data.y + from, data.n * sizeof(double));
    return data;
}

struct gp_model *test_fit(struct gp_call *call, size_t n, uint64_t seed, double noise) {
    return test_fit_rows(call, test_rows(0, n, seed), noise);
}

struct gp_model *test_fit_rows(struct gp_call *call, struct gp_data data, double noise) {
    struct gp_spec spec = {.solver = GP_SOLVER_DENSE};
    ck_assert(gp_spec_complete(&spec, &data, &call->run.error));
    for (size_t i = 0; i < gp_spec_parameter_count(&spec); i++)
        *gp_spec_parameter(&spec, i) = (struct gp_parameter){.fixed = true, .value = 0.3};
    spec.noise.value = noise;
    struct gp_model *model = gp_fit(call, &spec, &data);
    gp_spec_clear(&spec);
    gp_data_clear(&data);
    return model;
}
