#include "gp/solver/vecchia/tree.h"

#include "base/util.h"
#include "cl/workers.h"

#include <math.h>
#include <stdlib.h>

#define SPECIALISED static inline __attribute__((always_inline))

/* A subtree of this height is one worker's task. */
enum { TASK_HEIGHT = 12 };

static bool breaks_tie(const double *a, const double *b, size_t width) {
    size_t i = 0;
    while (i + 1 < width && a[i] == b[i])
        i++;
    return a[i] < b[i];
}

SPECIALISED void swap_records(double *a, double *b, size_t width) {
    for (size_t i = 0; i < width; i++) {
        double kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

/* The median of three records at pseudo-random places. */
SPECIALISED size_t choose_pivot(const double *keys, size_t width, size_t count, uint64_t *state) {
    size_t at[3];
    for (int i = 0; i < 3; i++) {
        *state = *state * 6364136223846793005U + 1442695040888963407U;
        at[i] = (*state >> 32) * count >> 32;
    }
    double a = keys[at[0] * width], b = keys[at[1] * width], c = keys[at[2] * width];
    return at[(a < b) == (b < c) ? 1 : (a < b) == (c < a) ? 0 : 2];
}

/* Quickselect. The partition always swaps, since a branch on the comparison would be mispredicted. */
SPECIALISED void select_records(double *records, size_t width, size_t key, size_t count, size_t rank) {
    uint64_t state = count;
    while (count > 1) {
        double *pivot = records + (count - 1) * width;
        swap_records(records + choose_pivot(records + key, width, count, &state) * width, pivot, width);
        double limit = pivot[key];
        size_t smaller = 0;
        for (double *record = records; record < pivot; record += width) {
            bool before = record[key] < limit;
            if (__builtin_expect(record[key] == limit, 0))
                before = breaks_tie(record, pivot, width);
            swap_records(record, records + smaller * width, width);
            smaller += before;
        }
        swap_records(pivot, records + smaller * width, width);
        if (rank == smaller)
            return;
        size_t skipped = rank < smaller ? 0 : smaller + 1;
        count = rank < smaller ? smaller : count - skipped;
        records += skipped * width;
        rank -= skipped;
    }
}

void vecchia_select(double *records, size_t width, size_t key, size_t count, size_t rank) {
    if (width == 2)
        select_records(records, 2, key, count, rank);
    else if (width == 3)
        select_records(records, 3, key, count, rank);
    else
        select_records(records, width, key, count, rank);
}

void vecchia_bound(double *box, size_t dimensions, const double *points, size_t stride, size_t count) {
    enum { CACHED = 256 };
    for (size_t first = 0; first < count; first += CACHED) {
        for (size_t axis = 0; axis < dimensions; axis++) {
            double low = first ? box[axis] : INFINITY, high = first ? box[dimensions + axis] : -INFINITY;
            for (size_t i = first; i < min_size(first + CACHED, count); i++) {
                double value = points[i * stride + axis];
                low = value < low ? value : low;
                high = value > high ? value : high;
            }
            box[axis] = low;
            box[dimensions + axis] = high;
        }
    }
}

/* Of sides that are equal but for rounding, the first. */
static size_t longest_side(const double *box, size_t dimensions) {
    size_t longest = 0;
    for (size_t axis = 1; axis < dimensions; axis++) {
        if (box[dimensions + axis] - box[axis] > 1.00001 * (box[dimensions + longest] - box[longest]))
            longest = axis;
    }
    return longest;
}

/* Splits a node and its descendants above height `lowest`. `spare` has room for a box. */
static void split(const struct vecchia_tree *tree, size_t position, unsigned height, unsigned lowest,
                  double *spare) {
    if (position >= tree->count || height <= lowest)
        return;
    size_t width = tree->dimensions + 1, half = (size_t)1 << (height - 1);
    size_t count = min_size(2 * half, tree->count - position);
    double *points = tree->points + position * width;
    double *box = height >= VECCHIA_LEAF_HEIGHT ? vecchia_tree_box(tree, position, height) : spare;
    vecchia_bound(box, tree->dimensions, points, width, count);
    if (count > half)
        vecchia_select(points, width, longest_side(box, tree->dimensions), count, half);
    split(tree, position, height - 1, lowest, spare);
    split(tree, position + half, height - 1, lowest, spare);
}

struct building {
    const struct vecchia_tree *tree;
    const struct vecchia_space *space;
    const double *rows;
    size_t stride;
    unsigned height, lowest;
};

static bool place_rows(void *context, size_t first, size_t last) {
    const struct building *building = context;
    size_t dimensions = building->tree->dimensions;
    for (size_t i = first; i < last; i++) {
        double *point = building->tree->points + i * (dimensions + 1);
        vecchia_space_place(building->space, building->rows + i * building->stride, point);
        point[dimensions] = (double)i;
    }
    return true;
}

static bool split_nodes(void *context, size_t first, size_t last) {
    const struct building *building = context;
    double *spare = new_doubles(2 * building->tree->dimensions);
    bool ok = spare != NULL;
    for (size_t node = first; ok && node < last; node++)
        split(building->tree, node << building->height, building->height, building->lowest, spare);
    free(spare);
    return ok;
}

bool vecchia_tree_build(struct vecchia_tree *tree, struct dev_run *run, const struct vecchia_space *space,
                        const double *rows, size_t stride, size_t count) {
    *tree = (struct vecchia_tree){.count = count,
                                  .dimensions = space->dimensions,
                                  .height = VECCHIA_LEAF_HEIGHT,
                                  .owners = malloc(sizeof *tree->owners)};
    if (!tree->owners)
        return fail_memory(&run->error);
    atomic_init(tree->owners, 1);
    while ((size_t)1 << tree->height < count)
        tree->height++;
    tree->points = new_doubles(count * (tree->dimensions + 1));
    tree->boxes = new_doubles(((size_t)4 << (tree->height - VECCHIA_LEAF_HEIGHT)) * tree->dimensions);
    if (!tree->points || !tree->boxes)
        return fail_memory(&run->error);
    struct building building = {tree, space, rows, stride, tree->height, 0};
    double row_seconds = 3e-9 * (double)(tree->dimensions + 1);
    dev_spread(run, count, row_seconds, place_rows, &building);
    for (; building.height > 0; building.height = building.lowest) {
        building.lowest = building.height > TASK_HEIGHT ? building.height - 1 : 0;
        size_t size = (size_t)1 << building.height, levels = building.height - building.lowest;
        dev_spread(run, divide_up(count, size), row_seconds * (double)(size * levels), split_nodes,
                   &building);
    }
    return dev_ok(run);
}

struct vecchia_tree vecchia_tree_share(const struct vecchia_tree *tree) {
    atomic_fetch_add(tree->owners, 1);
    return *tree;
}

void vecchia_tree_clear(struct vecchia_tree *tree) {
    if (tree->owners && atomic_fetch_sub(tree->owners, 1) == 1) {
        free(tree->points);
        free(tree->boxes);
        free(tree->owners);
    }
    *tree = (struct vecchia_tree){0};
}
