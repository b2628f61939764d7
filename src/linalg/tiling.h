/* Tile sizes, and what this layer keeps for each device. Nothing outside the layer includes this. */
#pragma once

#include "cl/open.h"
#include "linalg/matrix.h"

/* One build of the blocked algorithms. Columns count in tiles, unless it says otherwise. */
struct dev_tiling {
    size_t edge;     /* of a tile */
    size_t max_rows; /* the largest matrix that it is chosen for */

    size_t groups;    /* work-groups for each compute unit */
    size_t panel;     /* columns that are finished before the rest is updated with them */
    size_t max_depth; /* the most columns that update the rest at once: `panel` times a power of 2 */
    size_t band;      /* columns that an update works on side by side, for the cache's sake */

    size_t strip_groups, strip_panel; /* the same as `groups` and `panel`, for strips */
    size_t strip_rows;                /* up to this many vectors solve faster as strips than as tiles */

    /* For the kernels of a GPU, in elements. A product's operands pass through local memory in stages. */
    int stages, stage_depth;
    int warp_rows, warp_columns; /* each warp's part of a tile */

    struct dev_program *program;
};

/* What kernels/linalg/product.cl does with C. The last counts an upper C as zeros in rows that nothing was
 * subtracted from yet. */
enum product_mode { PRODUCT_SET, PRODUCT_SUBTRACT, PRODUCT_SUBTRACT_OR_START };

/* How kernels/linalg/strips.cl goes through L. IN_ORDER is forward, and rounds exactly as a solve of tiles
 * does. */
enum solve_direction { SOLVE_FORWARD, SOLVE_BACKWARD, SOLVE_IN_ORDER };

enum { MAX_TILINGS = 2, TENSOR_SQUARE = 16 /* the edge of the squares that a tile has on the tensor path */ };

/* The counters of kernels/linalg/tasks.cl. They only grow, so no launch has to reset them: the host keeps
 * count of where each launch starts. */
struct task_counters {
    struct dev_buffer *buffer;
    uint32_t tickets; /* drawn so far */
    uint64_t epoch;   /* past any progress that a row has published */
};

struct linalg {
    struct dev_tiling tilings[MAX_TILINGS]; /* by size; an unused one has an edge of 0 */
    struct dev_program *elementwise;
    struct task_counters counters;
    char options[160]; /* for every program of the device */
};

static inline struct linalg *linalg_of(const struct dev_device *device) {
    return dev_owner(device);
}

/* Builds the programs of the device's path, whose products use `instruction`. */
bool tilings_open(struct dev_device *device, enum dev_instruction instruction, struct error *err);
void tilings_close(struct dev_device *device);

/* The constants that every program has, for kernels/linalg/layout.cl above all, as compiler options. */
void layout_options(enum dev_path path, enum dev_instruction instruction, char *options, size_t size);
