/* The tile sizes of each path, and their programs. */
#include "linalg/tiling.h"

#include "base/util.h"

#include <string.h>

extern const char embedded_kernels_linalg_layout_cl[], embedded_kernels_linalg_tasks_cl[],
    embedded_kernels_linalg_tile_cl[], embedded_kernels_linalg_sweep_cl[],
    embedded_kernels_linalg_product_cl[], embedded_kernels_linalg_strips_cl[],
    embedded_kernels_linalg_convert_cl[], embedded_kernels_linalg_reduce_cl[],
    embedded_kernels_linalg_tile_tensor_cl[], embedded_kernels_linalg_tile_tensor_diagonal_cl[],
    embedded_kernels_linalg_tile_tensor_strip_cl[], embedded_kernels_linalg_tile_tensor_corner_cl[],
    embedded_kernels_linalg_tile_portable_cl[], embedded_kernels_linalg_tile_portable_fma_cl[],
    embedded_kernels_linalg_tile_portable_mma_cl[], embedded_kernels_linalg_tile_cpu_cl[],
    embedded_kernels_linalg_tile_plain_cl[];

/* Each row of tiles has two progress counters. Matrices with more rows would need terabytes. */
enum { MAX_TILE_ROWS = 1 << 14, GPU_GROUP_ITEMS = 256 };

static const struct dev_tiling SMALL_TENSOR = {
    .edge = 64,
    .max_rows = 7168, /* Up to here the chain of diagonal tiles dominates, and small tiles shorten it. */
    .groups = 1,
    .panel = 128,
    .max_depth = 128,
    .band = 8,
    .strip_groups = 2,
    .strip_panel = SIZE_MAX,
    .strip_rows = 256,
    .stages = 3,
    .stage_depth = 64,
    .warp_rows = 32,
    .warp_columns = 16,
};

static const struct dev_tiling LARGE_TENSOR = {
    .edge = 128, /* It needs half the bandwidth of 64. */
    .max_rows = SIZE_MAX,
    .groups = 1,
    .panel = 64,
    .max_depth = 64,
    .band = 11,
    .strip_groups = 1,
    .strip_panel = SIZE_MAX,
    .strip_rows = 256,
    .stages = 3,
    .stage_depth = 32,
    .warp_rows = 64,
    .warp_columns = 32,
};

static const struct dev_tiling PORTABLE = {
    .edge = 64,
    .max_rows = SIZE_MAX,
    .groups = 4,
    .panel = 4,
    .max_depth = 32,
    .band = 16,
    .strip_groups = 4,
    .strip_panel = 1,
    .strip_rows = 64,
    .stages = 2, /* with mma.sync; otherwise the second waits in registers */
    .stage_depth = 16,
    .warp_rows = 32,
    .warp_columns = 32,
};

static const struct dev_tiling CPU = {
    .edge = 96,
    .max_rows = SIZE_MAX,
    .groups = 1,
    .panel = 32,
    .max_depth = 32,
    .band = 4,
    .strip_groups = 1,
    .strip_panel = 4,
    .strip_rows = 16,
};

static const struct dev_tiling *const TILINGS[DEV_PATH_COUNT][MAX_TILINGS] = {
    [DEV_PATH_TENSOR] = {&SMALL_TENSOR, &LARGE_TENSOR},
    [DEV_PATH_PORTABLE] = {&PORTABLE},
    [DEV_PATH_CPU] = {&CPU},
};

/* What defines the operations that kernels/linalg/tile.cl lists. */
enum { MAX_PATH_SOURCES = 4 };
static const char *const PATH_SOURCES[DEV_PATH_COUNT][DEV_INSTRUCTION_COUNT][MAX_PATH_SOURCES] = {
    [DEV_PATH_TENSOR][DEV_MMA_M16N8K4] = {embedded_kernels_linalg_tile_tensor_cl,
                                          embedded_kernels_linalg_tile_tensor_diagonal_cl,
                                          embedded_kernels_linalg_tile_tensor_strip_cl,
                                          embedded_kernels_linalg_tile_tensor_corner_cl},
    [DEV_PATH_PORTABLE][DEV_MMA_M8N8K4] = {embedded_kernels_linalg_tile_portable_cl,
                                           embedded_kernels_linalg_tile_portable_mma_cl,
                                           embedded_kernels_linalg_tile_plain_cl},
    [DEV_PATH_PORTABLE][DEV_FMA] = {embedded_kernels_linalg_tile_portable_cl,
                                    embedded_kernels_linalg_tile_portable_fma_cl,
                                    embedded_kernels_linalg_tile_plain_cl},
    [DEV_PATH_CPU][DEV_FMA] = {embedded_kernels_linalg_tile_cpu_cl, embedded_kernels_linalg_tile_plain_cl},
};

const struct dev_tiling *dev_tiling_for(const struct dev_device *device, size_t n) {
    const struct dev_tiling *tiling = linalg_of(device)->tilings;
    while (n > tiling->max_rows)
        tiling++;
    return tiling;
}

size_t dev_tile_edge(const struct dev_tiling *tiling) {
    return tiling->edge;
}

enum dev_shape dev_shape_for(const struct dev_tiling *tiling, size_t rows) {
    return rows <= tiling->strip_rows ? DEV_STRIPS : DEV_FULL;
}

static int group_items(enum dev_path path) {
    return path == DEV_PATH_CPU ? 1 : GPU_GROUP_ITEMS;
}

size_t dev_group_items(const struct dev_device *device) {
    return group_items(dev_describe(device)->path);
}

struct constant {
    const char *name;
    int value;
};

#define CONSTANT(name) ((struct constant){#name, name})

static void define(char *options, size_t size, const struct constant *constants, size_t count) {
    for (size_t i = 0, length = 0; i < count && length < size; i++)
        length +=
            snprintf(options + length, size - length, " -D%s=%d", constants[i].name, constants[i].value);
}

void layout_options(enum dev_path path, enum dev_instruction instruction, char *options, size_t size) {
    const struct constant constants[] = {CONSTANT(DEV_FULL),
                                         CONSTANT(DEV_LOWER),
                                         CONSTANT(DEV_UPPER),
                                         CONSTANT(DEV_STRIPS),
                                         {"DEV_GROUP_ITEMS", group_items(path)},
                                         {"DEV_HAS_MMA", instruction != DEV_FMA}};
    define(options, size, constants, COUNT_OF(constants));
}

static struct dev_program *build(struct dev_device *device, const struct dev_tiling *tiling,
                                 enum dev_instruction instruction, struct error *err) {
    const char *const *own = PATH_SOURCES[dev_describe(device)->path][instruction];
    const char *sources[] = {
        embedded_kernels_linalg_layout_cl,
        embedded_kernels_linalg_tasks_cl,
        own[0],
        own[1],
        own[2] ? own[2] : "",
        own[3] ? own[3] : "",
        embedded_kernels_linalg_tile_cl,
        embedded_kernels_linalg_sweep_cl,
        embedded_kernels_linalg_product_cl,
        embedded_kernels_linalg_strips_cl,
        NULL,
    };
    const struct constant constants[] = {
        {"EDGE", (int)tiling->edge},
        {"STAGES", tiling->stages},
        {"DEPTH", tiling->stage_depth},
        {"WARP_ROWS", tiling->warp_rows},
        {"WARP_COLUMNS", tiling->warp_columns},
        CONSTANT(TENSOR_SQUARE),
        CONSTANT(PRODUCT_SET),
        CONSTANT(PRODUCT_SUBTRACT_OR_START),
        CONSTANT(SOLVE_FORWARD),
        CONSTANT(SOLVE_BACKWARD),
        CONSTANT(SOLVE_IN_ORDER),
    };
    char options[512];
    define(options, sizeof options, constants, COUNT_OF(constants));
    return dev_program_get(device, sources, options, err);
}

static bool open_counters(struct dev_device *device, struct task_counters *counters, struct error *err) {
    struct dev_run run = {.device = device};
    size_t bytes = (1 + 2 * MAX_TILE_ROWS) * sizeof(uint64_t);
    counters->buffer = dev_alloc(&run, bytes);
    dev_fill(&run, counters->buffer, 0, 0, bytes);
    if (!dev_wait(&run))
        *err = run.error;
    return dev_ok(&run);
}

bool tilings_open(struct dev_device *device, enum dev_instruction instruction, struct error *err) {
    struct linalg *linalg = linalg_of(device);
    const struct dev_tiling *const *tilings = TILINGS[dev_describe(device)->path];
    const char *sources[] = {embedded_kernels_linalg_layout_cl, embedded_kernels_linalg_convert_cl,
                             embedded_kernels_linalg_reduce_cl, NULL};
    bool ok = open_counters(device, &linalg->counters, err) &&
              (linalg->elementwise = dev_program_get(device, sources, "", err));
    for (size_t i = 0; ok && i < MAX_TILINGS && tilings[i]; i++) {
        linalg->tilings[i] = *tilings[i];
        ok = (linalg->tilings[i].program = build(device, tilings[i], instruction, err)) != NULL;
    }
    return ok;
}

void tilings_close(struct dev_device *device) {
    struct linalg *linalg = linalg_of(device);
    for (size_t i = 0; i < MAX_TILINGS; i++)
        dev_program_release(linalg->tilings[i].program);
    dev_program_release(linalg->elementwise);
    dev_free(linalg->counters.buffer);
}
