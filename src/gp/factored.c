#include "gp/factored.h"

#include "base/util.h"
#include "gp/batch/program.h"
#include "gp/batch/sets.h"

#include <stdlib.h>

extern const char embedded_kernels_gp_factored_factored_cl[];

enum { GROUPS_IN_UNIT = 4, MOST_POINTS = 1024 /* in a launch */ };

/* Against the device's rate for large matrix products. */
static const double CPU_SLOWNESS = 2, GPU_SLOWNESS = 16;
/* As shares of the kernel's variance. */
static const double FIRST_JITTER = 1e-13, JITTER_GROWTH = 30;

/* kernels/gp/factored/factored.cl has the same of these. */
enum { MEAN, DROP, SLOPES };
struct device_member {
    int64_t rows, matrix;
    int32_t n, anchor;
};

struct gp_factored {
    const struct gp_member *members;
    size_t count, d;
    size_t size;   /* of the largest matrix */
    size_t stride; /* of a member's parameters, whose last is the nugget */
    struct gp_data *data;
    struct batch_sets sets;
    struct device_member *listed;
    double *parameters;
    double *solved; /* for each member, 1 + `size`: a number that is NaN if it has no factor, then K^-1 y */
    struct dev_program *program;
    struct dev_buffer *device_members, *device_parameters, *matrices;
};

static double slowness(const struct dev_run *run) {
    return dev_describe(run->device)->path == DEV_PATH_CPU ? CPU_SLOWNESS : GPU_SLOWNESS;
}

bool gp_factored_prepare(struct dev_device *device, const struct gp_kernel *kernel, struct error *err) {
    struct dev_program *program =
        batch_program(device, kernel, embedded_kernels_gp_factored_factored_cl, err);
    dev_program_release(program);
    return program != NULL;
}

static double *nugget_of(const struct gp_factored *factored, size_t member) {
    return factored->parameters + (member + 1) * factored->stride - 1;
}

static double noise_at(const struct gp_factored *factored, size_t member, size_t row) {
    const double *own = factored->members[member].data.noise;
    return *nugget_of(factored, member) + (own ? own[row] : 0);
}

static void list_members(struct gp_factored *factored) {
    for (size_t k = 0; k < factored->count; k++) {
        const struct gp_member *member = &factored->members[k];
        struct gp_covariance covariance;
        gp_covariance_lay_out(&covariance, &member->spec->kernel, factored->d);
        gp_covariance_pack(&covariance, member->values, factored->parameters + k * factored->stride);
        *nugget_of(factored, k) = member->values[covariance.values];
        factored->listed[k] =
            (struct device_member){.rows = (int64_t)factored->sets.each[k].offset,
                                   .matrix = (int64_t)(k * factored->size * (factored->size + 1)),
                                   .n = (int32_t)member->data.n,
                                   .anchor = -1};
    }
}

static double pair_flops(const struct gp_factored *factored) {
    return 120 + 8 * (double)factored->d;
}

static bool factor_all(struct gp_factored *factored, struct dev_run *run) {
    size_t stride = factored->size + 1, units = dev_describe(run->device)->units;
    double size = (double)factored->size, flops = size * size * (size + pair_flops(factored)) * slowness(run);
    size_t at_once = round_up((size_t)(dev_step_flops(run->device) / flops) + 1, units);
    struct dev_buffer *results = dev_alloc(run, factored->count * stride * sizeof(double));
    dev_write(run, factored->device_parameters, 0, factored->parameters,
              factored->count * factored->stride * sizeof(double));
    for (size_t first = 0; first < factored->count; first += at_once) {
        size_t count = min_size(at_once, factored->count - first);
        dev_launch(run, factored->program, "factor_members", count, DEV_BUFFER(factored->device_members),
                   DEV_INT(first), DEV_INT(count), DEV_BUFFER(factored->sets.rows), DEV_INT(factored->d),
                   DEV_BUFFER(factored->device_parameters), DEV_INT(factored->stride),
                   DEV_BUFFER(factored->matrices), DEV_BUFFER(results), DEV_INT(stride));
        dev_account(run, flops * (double)round_up(count, units));
    }
    dev_read(run, factored->solved, results, 0, factored->count * stride * sizeof(double));
    dev_free(results);
    return dev_ok(run);
}

/* Returns whether any member needed it. */
static bool add_jitter(struct gp_factored *factored, double share) {
    bool needed = false;
    for (size_t k = 0; k < factored->count; k++) {
        if (!isfinite(factored->solved[k * (factored->size + 1)])) {
            *nugget_of(factored, k) += share * factored->members[k].values[0];
            needed = true;
        }
    }
    return needed;
}

static bool factor_with_jitter(struct gp_factored *factored, struct dev_run *run) {
    double share = FIRST_JITTER;
    while (factor_all(factored, run) && add_jitter(factored, share)) {
        if ((share *= JITTER_GROWTH) > JITTER_GROWTH)
            return fail(&run->error, ERROR_UNCOMPUTABLE, "not_positive_definite", NULL,
                        "a covariance matrix could not be factored, even with jitter");
    }
    return dev_ok(run);
}

static bool set_up(struct gp_factored *factored, struct dev_run *run) {
    size_t count = factored->count;
    const struct gp_spec *shape = factored->members->spec;
    factored->data = calloc(count, sizeof *factored->data);
    factored->listed = calloc(count, sizeof *factored->listed);
    if (!factored->data || !factored->listed)
        return fail_memory(&run->error);
    for (size_t k = 0; k < count; k++) {
        factored->data[k] = factored->members[k].data;
        factored->size = max_size(factored->size, round_up(factored->data[k].n + 1, BATCH_TILE));
    }
    if (!(factored->program = batch_program(run->device, &shape->kernel,
                                            embedded_kernels_gp_factored_factored_cl, &run->error)) ||
        !batch_sets_open(&factored->sets, run, shape, factored->data, count))
        return false;
    factored->stride = round_up(gp_covariance_packed_count(&factored->sets.covariance) + 1, BATCH_TILE);
    factored->parameters = dev_host_doubles(run, count * factored->stride);
    if (!(factored->solved = dev_host_room(run, count * (factored->size + 1))))
        return false;
    list_members(factored);
    factored->device_members = dev_upload(run, factored->listed, count * sizeof *factored->listed);
    factored->device_parameters = dev_alloc(run, count * factored->stride * sizeof(double));
    factored->matrices = dev_alloc(run, count * factored->size * (factored->size + 1) * sizeof(double));
    return factor_with_jitter(factored, run);
}

struct gp_factored *gp_factored_open(struct dev_run *run, const struct gp_member *members, size_t count) {
    struct gp_factored *factored = malloc(sizeof *factored);
    if (!factored) {
        (void)fail_memory(&run->error);
        return NULL;
    }
    *factored = (struct gp_factored){.members = members, .count = count, .d = members->data.d};
    if (dev_ok(run) && set_up(factored, run))
        return factored;
    gp_factored_close(factored);
    return NULL;
}

void gp_factored_close(struct gp_factored *factored) {
    if (!factored)
        return;
    dev_free(factored->device_members);
    dev_free(factored->device_parameters);
    dev_free(factored->matrices);
    dev_program_release(factored->program);
    batch_sets_close(&factored->sets);
    free(factored->data);
    free(factored->listed);
    free(factored->parameters);
    free(factored->solved);
    free(factored);
}

double gp_factored_fitted(const struct gp_factored *factored, size_t member, size_t row) {
    return factored->data[member].y[row] -
           noise_at(factored, member, row) * factored->solved[member * (factored->size + 1) + 1 + row];
}

void gp_factored_anchor(struct gp_factored *factored, struct dev_run *run, const size_t *rows) {
    for (size_t k = 0; k < factored->count; k++)
        factored->listed[k].anchor = rows[k] == GP_NO_ANCHOR ? -1 : (int32_t)rows[k];
    dev_write(run, factored->device_members, 0, factored->listed, factored->count * sizeof *factored->listed);
}

/* Points [first, first + count) of a prediction at m. */
struct stretch {
    size_t first, count, m;
    size_t slopes; /* results besides the mean and the drop in variance */
    bool anchored;
};

static void launch(const struct gp_factored *factored, struct dev_run *run, struct stretch stretch,
                   const double *tiles, double *results) {
    size_t padded = round_up(stretch.count, BATCH_TILE), all = factored->count * padded;
    size_t groups = min_size(all / BATCH_TILE, GROUPS_IN_UNIT * dev_describe(run->device)->units);
    size_t room = stretch.slopes * max_size(batch_group_size(dev_describe(run->device)), BATCH_TILE) +
                  2 * factored->size * BATCH_TILE;
    size_t bytes = all * (SLOPES + stretch.slopes) * sizeof(double);
    struct dev_buffer *points = dev_upload(run, tiles, padded * factored->d * sizeof(double)),
                      *workspaces = dev_alloc(run, groups * room * sizeof(double)),
                      *out = dev_alloc(run, bytes);
    dev_launch(run, factored->program, "predict_members", groups, DEV_BUFFER(factored->device_members),
               DEV_INT(factored->count), DEV_INT(stretch.anchored), DEV_BUFFER(factored->sets.rows),
               DEV_INT(factored->d), DEV_BUFFER(factored->device_parameters), DEV_INT(factored->stride),
               DEV_BUFFER(factored->matrices), DEV_BUFFER(points), DEV_INT(padded), DEV_INT(stretch.slopes),
               DEV_BUFFER(workspaces), DEV_LONG(room), DEV_BUFFER(out));
    dev_read(run, results, out, 0, bytes);
    dev_free(points);
    dev_free(workspaces);
    dev_free(out);
}

static void collect(const struct gp_factored *factored, size_t member, struct stretch stretch,
                    const double *results, const struct gp_slopes *out) {
    size_t d = factored->d, padded = round_up(stretch.count, BATCH_TILE);
    double prior = factored->members[member].values[0], origin = 0;
    if (stretch.anchored && factored->listed[member].anchor >= 0) {
        size_t anchor = (size_t)factored->listed[member].anchor;
        prior += noise_at(factored, member, anchor);
        origin = factored->data[member].y[anchor];
    }
    for (size_t i = 0; i < stretch.count; i++) {
        const double *cells = results + batch_row_offset(member * padded + i, SLOPES + stretch.slopes);
        size_t at = member * stretch.m + stretch.first + i;
        out->mean[at] = cells[(size_t)BATCH_TILE * MEAN] - origin;
        out->variance[at] = fmax(prior - cells[(size_t)BATCH_TILE * DROP], 0);
        for (size_t j = 0; out->mean_gradient && j < d; j++) {
            out->mean_gradient[at * d + j] = cells[BATCH_TILE * (SLOPES + j)];
            out->variance_gradient[at * d + j] = 2 * cells[BATCH_TILE * (SLOPES + d + j)];
        }
    }
}

bool gp_factored_predict(struct gp_factored *factored, struct dev_run *run, const double *x, size_t m,
                         bool anchored, const struct gp_slopes *out) {
    size_t d = factored->d;
    struct stretch stretch = {.m = m, .slopes = out->mean_gradient ? 2 * d : 0, .anchored = anchored};
    double size = (double)factored->size;
    double flops = (double)factored->count * size * (size + pair_flops(factored)) * slowness(run) *
                   (stretch.slopes ? 3 : 1);
    size_t most = min_size(min_size(m, MOST_POINTS), (size_t)(dev_step_flops(run->device) / flops));
    most = round_up(max_size(most, 1), BATCH_TILE);
    double *tiles = dev_host_doubles(run, most * d);
    double *results = dev_host_room(run, factored->count * most * (SLOPES + stretch.slopes));
    for (; stretch.first < m && dev_ok(run); stretch.first += most) {
        stretch.count = min_size(most, m - stretch.first);
        for (size_t i = 0; i < stretch.count; i++)
            gp_covariance_features(&factored->sets.covariance, x + (stretch.first + i) * d,
                                   tiles + batch_row_offset(i, d), BATCH_TILE);
        launch(factored, run, stretch, tiles, results);
        for (size_t k = 0; k < factored->count && dev_ok(run); k++)
            collect(factored, k, stretch, results, out);
        dev_account(run, flops * (double)stretch.count);
    }
    free(tiles);
    free(results);
    return dev_ok(run);
}
