#include "model/suggest/surrogate.h"

#include "base/sort.h"
#include "base/util.h"
#include "gp/batch.h"

#include <stdlib.h>
#include <string.h>

/* The first chooses the warp. The last is for labels alone: it takes a step without shortening its length
 * scales, and so still fills in between the failures. */
static const enum gp_kernel_type KERNELS[SURROGATE_KERNELS] = {GP_MATERN52, GP_RBF, GP_MATERN32, GP_MATERN12};

/* For warp_for(), with the nats by which each must beat the straight line. */
static const struct { double reach, cost; } WARPS[] = {{0, 0}, {1, 1}, {0.1, 1}, {-1, 1}};

enum {
    WARP_COUNT = COUNT_OF(WARPS),
    SCREENING_ROWS = 160,
    DRAWS = 6,
    MOST_VALUES = STUDY_MAX_DIMENSIONS + 2,
    MOST_EVALUATIONS = 80,
    MEMBER_ROWS = 1280 /* of all members together, roughly */
};

static const double SCREENING_TOLERANCE = 0.4, TOLERANCE = 0.15; /* nats */
static const double UNTRIED_LABEL = -0.5;
static const double LEAST_NOISE = 1e-10, LEAST_WEIGHT = 0.03;
/* The noise of a believed row, as shares of the trials' noise and of the kernel's variance. */
static const double BELIEF_NOISE = 0.01, BELIEF_JITTER = 1e-12;

bool surrogate_kernels_open(struct surrogate_kernels *kernels, const struct study *study, struct error *err) {
    size_t d = study->d;
    double origin[STUDY_MAX_DIMENSIONS] = {0};
    struct gp_data data = {.n = 1, .d = d, .p = 1, .x = origin, .y = origin};
    *kernels = (struct surrogate_kernels){0};
    for (size_t k = 0; k < SURROGATE_KERNELS; k++) {
        struct gp_spec *spec = &kernels->specs[k];
        *spec = (struct gp_spec){.kernel = {.type = KERNELS[k]},
                                 .noise = {.min = LEAST_NOISE},
                                 .mean = GP_MEAN_KNOWN,
                                 .levels = calloc(d, sizeof *spec->levels),
                                 .bounds = new_doubles(2 * d),
                                 .optimize = {.max_evaluations = MOST_EVALUATIONS},
                                 .solver = GP_SOLVER_DENSE};
        if (!spec->levels || !spec->bounds)
            return fail_memory(err);
        for (size_t j = 0; j < d; j++) {
            spec->levels[j] = study->dimensions[j].levels;
            spec->bounds[2 * j + 1] = 1;
        }
        if (!gp_spec_complete(spec, &data, err))
            return false;
    }
    return true;
}

void surrogate_kernels_clear(struct surrogate_kernels *kernels) {
    for (size_t k = 0; k < SURROGATE_KERNELS; k++)
        gp_spec_clear(&kernels->specs[k]);
}

bool surrogate_open(struct surrogate *surrogate, struct dev_run *run, enum surrogate_role role, size_t d,
                    size_t capacity) {
    size_t each = d + 2 + 2 * capacity;
    *surrogate =
        (struct surrogate){.role = role,
                           .d = d,
                           .capacity = capacity,
                           .low = -INFINITY,
                           .high = INFINITY,
                           .memory = dev_host_room(run, capacity * (d + 1) + SURROGATE_MEMBERS * each)};
    if (!surrogate->memory)
        return false;
    surrogate->x = surrogate->memory;
    surrogate->y = surrogate->x + capacity * d;
    for (size_t k = 0; k < SURROGATE_MEMBERS; k++) {
        double *own = surrogate->y + capacity + k * each;
        surrogate->members[k] =
            (struct surrogate_member){.z = own, .noise = own + capacity, .values = own + 2 * capacity};
    }
    return true;
}

void surrogate_close(struct surrogate *surrogate) {
    free(surrogate->memory);
}

void surrogate_observe(struct surrogate *surrogate, const double *x, double y) {
    memcpy(surrogate->x + surrogate->n * surrogate->d, x, surrogate->d * sizeof *x);
    surrogate->y[surrogate->n++] = y;
    surrogate->observed = surrogate->n;
}

void surrogate_believe(struct surrogate *surrogate, const double *x, const double *means, size_t stride) {
    memcpy(surrogate->x + surrogate->n * surrogate->d, x, surrogate->d * sizeof *x);
    for (size_t k = 0; k < surrogate->count; k++) {
        struct surrogate_member *member = &surrogate->members[k];
        member->z[surrogate->n] = means[k * stride];
        member->noise[surrogate->n] =
            BELIEF_NOISE * member->noise_variance + BELIEF_JITTER * member->values[0];
    }
    surrogate->n++;
}

struct gp_member surrogate_member(const struct surrogate *surrogate, size_t member, size_t rows) {
    const struct surrogate_member *own = &surrogate->members[member];
    return (struct gp_member){
        .spec = own->spec,
        .values = own->values,
        .data = {.n = rows, .d = surrogate->d, .p = 1, .x = surrogate->x, .y = own->z, .noise = own->noise}};
}

static void add_member(struct surrogate *surrogate, const struct gp_spec *spec, const double *values,
                       double weight) {
    struct surrogate_member *member = &surrogate->members[surrogate->count++];
    size_t noise = surrogate->d + 1;
    member->spec = spec;
    member->weight = weight;
    member->noise_variance = values[noise];
    memcpy(member->values, values, noise * sizeof *values);
    member->values[noise] = 0;
    for (size_t i = 0; i < surrogate->n; i++) {
        member->z[i] = warp_forward(&surrogate->warp, surrogate->y[i]);
        member->noise[i] = member->noise_variance;
    }
}

/* Results that are all the same say nothing of the parameters. A constraint's limit is then one standard
 * deviation away. */
static void add_prior_member(struct surrogate *surrogate, const struct gp_spec *spec) {
    double values[MOST_VALUES] = {1}, y = surrogate->y[0];
    double margin = fmin(fabs(surrogate->low - y), fabs(surrogate->high - y));
    if (surrogate->warp.low == surrogate->warp.high && margin > 0 && isfinite(margin))
        surrogate->warp.scale = margin;
    for (size_t j = 0; j < surrogate->d; j++)
        values[1 + j] = sqrt((double)surrogate->d) / 4;
    values[surrogate->d + 1] = sqrt(LEAST_NOISE);
    add_member(surrogate, spec, values, 1);
}

/* What learning works in. */
struct lesson {
    struct surrogate *surrogate;
    struct gp_call *call;
    const struct surrogate_kernels *kernels;
    uint64_t seed;
    double *z;                 /* WARP_COUNT x n */
    double start[MOST_VALUES]; /* the parameters that went with the best warp */
    double values[SURROGATE_KERNELS + WARP_COUNT][(1 + DRAWS) * MOST_VALUES];
};

static struct gp_data warped(const struct surrogate *surrogate, const struct warp *warp, size_t rows,
                             double *z) {
    for (size_t i = 0; i < rows; i++)
        z[i] = warp_forward(warp, surrogate->y[i]);
    return (struct gp_data){.n = rows, .d = surrogate->d, .p = 1, .x = surrogate->x, .y = z};
}

/* Far from the trials the GPs return to zero. That stands for the worst loss, since the average one has been
 * drawn down by the search; and for a success, however many trials have failed. */
static struct warp candidate_warp(const struct surrogate *surrogate, const double *sorted, double reach) {
    struct warp warp = warp_for(sorted, surrogate->n, reach);
    if (surrogate->role == SURROGATE_LOSS)
        warp.centre += warp.scale * warp_forward(&warp, warp.high);
    if (surrogate->role == SURROGATE_LABEL)
        warp.centre = fmin(warp.centre, UNTRIED_LABEL - warp.low);
    return warp;
}

/* Sets the warp under which the results are most probable, and says whether any could be learned. */
static bool choose_warp(struct lesson *lesson, const double *sorted) {
    struct surrogate *surrogate = lesson->surrogate;
    size_t rows = min_size(surrogate->n, SCREENING_ROWS);
    size_t count = surrogate->role == SURROGATE_LABEL ? 1 : WARP_COUNT;
    struct warp warps[WARP_COUNT];
    struct gp_data data[WARP_COUNT];
    struct gp_learning each[WARP_COUNT];
    for (size_t w = 0; w < count; w++) {
        warps[w] = candidate_warp(surrogate, sorted, WARPS[w].reach);
        data[w] = warped(surrogate, &warps[w], rows, lesson->z + w * surrogate->n);
        each[w] = (struct gp_learning){.spec = lesson->kernels->specs,
                                       .data = &data[w],
                                       .tolerance = SCREENING_TOLERANCE,
                                       .values = lesson->values[SURROGATE_KERNELS + w]};
    }
    double best = -INFINITY;
    bool ok = gp_batch_learn_each(lesson->call, each, count, INFINITY);
    for (size_t w = 0; ok && w < count; w++) {
        double score = each[w].objective - WARPS[w].cost;
        for (size_t i = 0; i < rows; i++)
            score += warp_log_slope(&warps[w], surrogate->y[i]);
        if (each[w].done && score > best) {
            best = score;
            surrogate->warp = warps[w];
            memcpy(lesson->start, each[w].values, (surrogate->d + 2) * sizeof(double));
        }
    }
    return isfinite(best);
}

/* Returns the log posterior at the most probable parameters, or minus infinity. */
static double learn_kernel(struct lesson *lesson, const struct gp_data *data, size_t kernel) {
    struct gp_spec spec;
    struct gp_learning learning = {.spec = &spec,
                                   .data = data,
                                   .tolerance = TOLERANCE,
                                   .draws = DRAWS,
                                   .values = lesson->values[kernel]};
    if (gp_spec_copy(&spec, &lesson->kernels->specs[kernel], data, &lesson->call->run.error)) {
        spec.optimize.seed = lesson->seed + kernel;
        for (size_t i = 0; i < data->d + 2; i++)
            gp_spec_parameter(&spec, i)->start = lesson->start[i];
        gp_batch_learn_each(lesson->call, &learning, 1, INFINITY);
    }
    gp_spec_clear(&spec);
    return learning.done ? learning.objective : -INFINITY;
}

/* Each kernel gets its most probable parameters, and pairs of draws in proportion to its probability. */
static void add_members(struct lesson *lesson) {
    struct surrogate *surrogate = lesson->surrogate;
    struct gp_data data = warped(surrogate, &surrogate->warp, surrogate->n, lesson->z);
    double weights[SURROGATE_KERNELS], best = -INFINITY, total = 0;
    for (size_t k = 0; k < SURROGATE_KERNELS; k++) {
        bool suits = (KERNELS[k] == GP_MATERN12) == (surrogate->role == SURROGATE_LABEL);
        /* Results that prefer rbf to Matern 5/2 have no use for a rougher kernel. */
        suits &= KERNELS[k] != GP_MATERN32 || weights[1] <= weights[0];
        weights[k] = dev_ok(&lesson->call->run) && suits ? learn_kernel(lesson, &data, k) : -INFINITY;
        best = fmax(best, weights[k]);
    }
    for (size_t k = 0; k < SURROGATE_KERNELS && isfinite(best); k++) {
        weights[k] = exp(weights[k] - best);
        total += weights[k] = weights[k] < LEAST_WEIGHT ? 0 : weights[k];
    }
    size_t pairs = min_size(DRAWS / 2, MEMBER_ROWS / surrogate->capacity / 2);
    for (size_t k = 0; k < SURROGATE_KERNELS && total > 0; k++) {
        double share = weights[k] / total;
        size_t count = share > 0 ? 1 + 2 * (size_t)(share * (double)pairs + 0.5) : 0;
        for (size_t i = 0; i < count; i++)
            add_member(surrogate, &lesson->kernels->specs[k], lesson->values[k] + i * (surrogate->d + 2),
                       share / (double)count);
    }
}

bool surrogate_learn(struct surrogate *surrogate, struct gp_call *call,
                     const struct surrogate_kernels *kernels, uint64_t seed) {
    size_t n = surrogate->n;
    double *sorted = dev_host_room(&call->run, (1 + WARP_COUNT) * n);
    if (!sorted)
        return false;
    memcpy(sorted, surrogate->y, n * sizeof *sorted);
    sort_doubles(sorted, n);
    struct lesson lesson = {
        .surrogate = surrogate, .call = call, .kernels = kernels, .seed = seed, .z = sorted + n};
    surrogate->warp = warp_for(sorted, n, 0);
    if (sorted[0] < sorted[n - 1] && choose_warp(&lesson, sorted))
        add_members(&lesson);
    if (surrogate->count == 0)
        add_prior_member(surrogate, kernels->specs);
    free(sorted);
    return dev_ok(&call->run);
}
