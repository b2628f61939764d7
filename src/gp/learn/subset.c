/* Thinning at random leaves few close pairs, and without them short-range structure looks like noise. So in
 * few dimensions, where that matters, half of a subset is patches at the data's full density: cells of a
 * grid, chosen at random. */
#include "gp/learn/subset.h"

#include "base/random.h"
#include "base/util.h"
#include "gp/learn/measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PATCH_ROWS = 16, PATCH_DIMENSIONS = 3 };

/* The value's bin among `bins` across its column. Edges are at irrational places, where rounding cannot move
 * a value on a regular grid across them. */
static uint64_t bin_of(double value, const struct learn_column *column, double bins) {
    return column->range > 0 ? (uint64_t)fabs((value - column->low) / column->range * (bins - 1) + M_1_PI)
                             : 0;
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    return random_bits(&(struct random){hash ^ value});
}

static float unit(uint64_t hash) {
    return (float)(hash >> 40) * 0x1p-24F;
}

struct grid {
    const struct gp_data *data;
    struct learn_column *columns;
    size_t side, cells; /* no cells when there are to be no patches */
};

static void lay_grid(struct grid *grid) {
    size_t varying = 0;
    for (size_t j = 0; j < grid->data->d; j++)
        varying += grid->columns[j].range > 0;
    if (varying == 0 || varying > PATCH_DIMENSIONS)
        return;
    grid->side = (size_t)ceil(pow((double)grid->data->n / PATCH_ROWS, 1.0 / varying));
    for (grid->cells = 1; varying > 0; varying--)
        grid->cells *= grid->side;
}

static size_t cell_of(const struct grid *grid, size_t row) {
    size_t cell = 0, d = grid->data->d;
    for (size_t j = 0; j < d; j++) {
        if (grid->columns[j].range > 0)
            cell = cell * grid->side + bin_of(grid->data->x[row * d + j], &grid->columns[j], grid->side);
    }
    return cell;
}

static uint64_t hash_row(const struct grid *grid, const struct learn_column *target, size_t row,
                         uint64_t seed) {
    const struct gp_data *data = grid->data;
    uint64_t hash = mix(mix(seed, 0), bin_of(data->y[row * data->p], target, 0x1p16));
    for (size_t j = 0; j < data->d; j++) {
        if (grid->columns[j].range > 0)
            hash = mix(hash, bin_of(data->x[row * data->d + j], &grid->columns[j], 4.0 * data->n));
    }
    return hash;
}

/* A row is drawn by itself or with its cell, whichever comes first. A crowded cell brings only some of its
 * rows. */
static void draw_keys(const struct grid *grid, uint32_t *crowd, uint64_t seed,
                      const struct learn_keys *keys) {
    const struct gp_data *data = grid->data;
    struct learn_column target = learn_measure_column(data->y, data->n, data->p);
    for (size_t i = 0; keys->patches && i < data->n; i++)
        crowd[cell_of(grid, i)]++;
    for (size_t i = 0; i < data->n; i++) {
        uint64_t hash = hash_row(grid, &target, i, seed);
        keys->mixed[i] = unit(hash);
        if (!keys->patches)
            continue;
        size_t cell = cell_of(grid, i);
        keys->patches[i] = 1;
        if (unit(hash << 24) * crowd[cell] < 4 * PATCH_ROWS) {
            keys->patches[i] = unit(mix(mix(seed, 1), cell));
            float first = fminf(keys->mixed[i], keys->patches[i]);
            keys->mixed[i] = first * (2 - first); /* uniform again */
        }
    }
}

bool learn_keys_draw(struct learn_keys *keys, const struct gp_data *data, uint64_t seed, struct error *err) {
    struct grid grid = {.data = data, .columns = learn_measure_inputs(data, NULL)};
    if (grid.columns)
        lay_grid(&grid);
    uint32_t *crowd = calloc(grid.cells + 1, sizeof *crowd);
    *keys = (struct learn_keys){.mixed = calloc(data->n, (grid.cells ? 2 : 1) * sizeof(float))};
    bool ok = (grid.columns && crowd && keys->mixed) || fail_memory(err);
    if (ok) {
        keys->patches = grid.cells ? keys->mixed + data->n : NULL;
        draw_keys(&grid, crowd, seed, keys);
    }
    free(crowd);
    free(grid.columns);
    return ok;
}

void learn_keys_clear(struct learn_keys *keys) {
    free(keys->mixed);
    *keys = (struct learn_keys){0};
}

bool learn_subset(struct gp_data *subset, const struct gp_data *data, const float *keys, size_t rows,
                  struct error *err) {
    float threshold = (float)rows / (float)data->n;
    size_t count = 0, d = data->d, p = data->p;
    for (size_t i = 0; i < data->n; i++)
        count += keys[i] < threshold;
    *subset = (struct gp_data){.d = d,
                               .p = p,
                               .x = new_doubles(count * d + 1),
                               .y = new_doubles(count * p + 1),
                               .noise = data->noise ? new_doubles(count + 1) : NULL,
                               .exposure = data->exposure ? new_doubles(count + 1) : NULL};
    if (!subset->x || !subset->y || (data->noise && !subset->noise) || (data->exposure && !subset->exposure))
        return fail_memory(err);
    for (size_t i = 0; i < data->n; i++) {
        if (keys[i] >= threshold)
            continue;
        memcpy(subset->x + subset->n * d, data->x + i * d, d * sizeof(double));
        memcpy(subset->y + subset->n * p, data->y + i * p, p * sizeof(double));
        if (data->noise)
            subset->noise[subset->n] = data->noise[i];
        if (data->exposure)
            subset->exposure[subset->n] = data->exposure[i];
        subset->n++;
    }
    return true;
}
