/* From a batch's problems to jobs: how many harmonics each needs, which share a vector, and where they run.
 */
#include "base/util.h"
#include "gp/solver/state_space/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK = 32,        /* consecutive problems of one set that share a shape */
    ALWAYS_FOLDS = 13, /* so few phases are taken without asking whether fewer harmonics would do */
    MOST_FIXED_WIDTH = 2,
    FEW_JOBS = 2,
    FEW_STATES = 8,      /* would leave most of a work-group idle */
    FEW_GPU_JOBS = 2048, /* one of its work-items is fifty times slower than a core of the host */
};

/* Less work than this takes the host no longer than a launch; for the smoother, than compiling it would now
 * and then. More rows than the last repay a program for the one shape. */
static const double HOST_FILTER_FLOPS = 4e5, HOST_SMOOTHER_FLOPS = 2e7, FIXED_ROWS = 2e4;

struct block {
    size_t first, count;
    size_t shape;  /* SIZE_MAX when it has too many states */
    size_t length; /* of its set's span */
};

/* The phases of a grid at which a periodic factor is met, or 0 when they are not whole. */
static int phases_on_grid(double period, double step) {
    double phases = step > 0 ? round(period / step) : 0;
    return phases >= 2 && phases <= SS_MAX_STATES && fabs(period / step - phases) < 1e-11 * phases
               ? (int)phases
               : 0;
}

static int copies_for_block(const struct ss_term *term, const struct ss_sets *sets,
                            const struct ss_span *span, const struct ss_wanted *wanted, struct block block) {
    size_t size = (size_t)sets->form.shape.values + 1;
    const double *values = wanted->problems->values + block.first * size;
    /* A change of period would part the harmonics that the grid folds together. */
    bool folds = !wanted->gradient && term->cycle_input == sets->form.shape.time;
    double least_scale = INFINITY;
    for (size_t i = 0; i < block.count; i++) {
        least_scale = fmin(least_scale, values[i * size + (size_t)term->cycle_scale]);
        folds = folds && values[i * size + (size_t)term->period] == values[term->period];
    }
    int phases = folds ? phases_on_grid(values[term->period], span->step) : 0;
    if (phases && phases <= ALWAYS_FOLDS)
        return phases;
    int copies = ss_copies_for(least_scale, wanted->tolerance);
    return phases && phases <= copies ? phases : copies;
}

/* The index of the block's shape, which is added if it is new. False means out of memory. */
static bool find_shape(struct ss_plan *plan, const struct ss_sets *sets, const struct ss_span *span,
                       const struct ss_wanted *wanted, struct block *block) {
    size_t count = plan->launch.shape_count;
    struct ss_shape *shape = &plan->shapes[count];
    for (struct ss_term *term = shape->term; term < shape->term + shape->terms; term++) {
        if (term->period != SS_NONE)
            term->copies = copies_for_block(term, sets, span, wanted, *block);
    }
    block->shape = SIZE_MAX;
    if (!ss_shape_place(shape))
        return true;
    for (block->shape = 0; !ss_shapes_equal(&plan->shapes[block->shape], shape);)
        block->shape++;
    if (block->shape < count)
        return true;
    struct ss_shape *more = realloc(plan->shapes, (count + 2) * sizeof *more);
    if (!more)
        return false;
    more[++plan->launch.shape_count] = sets->form.shape;
    plan->shapes = more;
    return true;
}

/* Jobs that run side by side should be alike, and the longest go first. */
static int by_shape(const void *a, const void *b) {
    const struct block *first = a, *second = b;
    if (first->shape != second->shape)
        return first->shape > second->shape ? 1 : -1;
    if (first->length != second->length)
        return first->length < second->length ? 1 : -1;
    return first->first > second->first ? 1 : -1;
}

static struct block *cut_into_blocks(struct ss_plan *plan, const struct ss_sets *sets,
                                     const struct ss_table *table, const struct ss_wanted *wanted,
                                     size_t *count) {
    const struct gp_problems *problems = wanted->problems;
    struct block *blocks = malloc((problems->count + 1) * sizeof *blocks);
    *count = 0;
    for (size_t first = 0; blocks && first < problems->count;) {
        const struct ss_span *span = &table->spans[problems->sets[first]];
        struct block block = {.first = first, .length = span->count};
        for (; first < problems->count && block.count < BLOCK &&
               problems->sets[first] == problems->sets[block.first];
             first++) {
            plan->job_of[first] = SIZE_MAX;
            block.count++;
        }
        if (!find_shape(plan, sets, span, wanted, &block)) {
            free(blocks);
            return NULL;
        }
        if (block.shape != SIZE_MAX && block.length > 0)
            blocks[(*count)++] = block;
    }
    if (blocks)
        qsort(blocks, *count, sizeof *blocks, by_shape);
    return blocks;
}

static enum ss_place place_for(const struct ss_plan *plan, const struct dev_device *device,
                               const struct ss_wanted *wanted, const struct block *blocks, size_t count) {
    const struct ss_launch *launch = &plan->launch;
    double flops = 0, rows = 0, jobs = 0;
    int most_states = 0;
    for (const struct block *block = blocks; block < blocks + count; block++) {
        most_states =
            plan->shapes[block->shape].states > most_states ? plan->shapes[block->shape].states : most_states;
        jobs += (double)block->count;
        rows += (double)(block->count * block->length);
        flops += (double)(block->count * block->length) *
                 ss_row_flops(plan->shapes + block->shape, launch->rows->width);
    }
    if (jobs <= FEW_JOBS || flops < (launch->smooth ? HOST_SMOOTHER_FLOPS : HOST_FILTER_FLOPS))
        return SS_ON_HOST;
    if (ss_is_lone_matern(plan->shapes) && !wanted->recency && launch->rows->width <= MOST_FIXED_WIDTH &&
        rows > FIXED_ROWS)
        return SS_ON_DEVICE_FIXED;
    bool narrow = most_states <= FEW_STATES && jobs > 2 * FEW_GPU_JOBS;
    if (!wanted->gradient && !narrow && ss_runs_together(device, launch))
        return SS_ON_DEVICE_TOGETHER;
    return dev_describe(device)->is_gpu && jobs <= FEW_GPU_JOBS ? SS_ON_HOST : SS_ON_DEVICE;
}

static void make_jobs(struct ss_plan *plan, const struct ss_sets *sets, const struct ss_table *table,
                      const struct ss_wanted *wanted, const struct block *blocks, size_t count,
                      size_t lanes) {
    struct ss_launch *launch = &plan->launch;
    size_t size = (size_t)sets->form.shape.values + 1, origins = 2 * (size_t)sets->form.shape.terms;
    for (const struct block *block = blocks; block < blocks + count; block++) {
        size_t set = wanted->problems->sets[block->first];
        const struct ss_span *span = &table->spans[set];
        double growth = wanted->recency ? exp(wanted->recency[set] / (double)span->count) : 1;
        for (size_t problem = block->first; problem < block->first + block->count; problem++) {
            plan->job_of[problem] = launch->count;
            plan->jobs[launch->count++] =
                (struct ss_job){.time = span->start,
                                .slack = span->slack,
                                .growth = growth,
                                .first = (unsigned)span->first,
                                .count = (unsigned)span->count,
                                .shape = (unsigned)block->shape,
                                .values = (unsigned)(sets->count * origins + problem * size),
                                .origins = (unsigned)(set * origins),
                                .mix = (unsigned)(launch->number_count + problem * sets->width * sets->width),
                                .results = (unsigned)launch->row_records,
                                .skip = (unsigned)span->skip};
            launch->row_records += wanted->smooth ? span->count - span->skip : 0;
        }
        for (; (block + 1 == blocks + count || block[1].shape != block->shape) && launch->count % lanes;
             launch->count++)
            plan->jobs[launch->count] = plan->jobs[launch->count - 1];
    }
}

bool ss_plan_make(struct ss_plan *plan, struct dev_run *run, const struct ss_sets *sets,
                  struct ss_table *table, const struct ss_wanted *wanted) {
    const struct gp_problems *problems = wanted->problems;
    size_t origins = 2 * sets->count * (size_t)sets->form.shape.terms, count = 0;
    size_t values = problems->count * ((size_t)sets->form.shape.values + 1);
    plan->launch = (struct ss_launch){.smooth = wanted->smooth,
                                      .options = SS_FROM_PRIOR | (wanted->recency ? SS_WEIGHTED : 0),
                                      .rows = &table->rows,
                                      .number_count = origins + values};
    plan->numbers = dev_host_room(
        run, origins + values + (wanted->gradient ? problems->count * sets->width * sets->width : 0));
    plan->job_of = malloc((problems->count + 1) * sizeof *plan->job_of);
    plan->shapes = duplicate(&sets->form.shape, sizeof *plan->shapes);
    struct block *blocks = plan->numbers && plan->job_of && plan->shapes
                               ? cut_into_blocks(plan, sets, table, wanted, &count)
                               : NULL;
    plan->launch.shapes = plan->shapes;
    if (blocks) {
        plan->launch.place = place_for(plan, run->device, wanted, blocks, count);
        size_t lanes = ss_lane_count(run->device, plan->launch.place);
        if ((plan->jobs =
                 malloc((problems->count + lanes * plan->launch.shape_count + 1) * sizeof *plan->jobs)))
            make_jobs(plan, sets, table, wanted, blocks, count, lanes);
        memcpy(plan->numbers, sets->origins, origins * sizeof(double));
        memcpy(plan->numbers + origins, problems->values, values * sizeof(double));
    }
    free(blocks);

    plan->launch.jobs = plan->jobs;
    plan->launch.numbers = plan->numbers;
    return dev_ok(run) && (plan->jobs || fail_memory(&run->error));
}

bool ss_plan_run(struct ss_plan *plan, struct dev_run *run) {
    struct ss_launch *launch = &plan->launch;
    free(launch->by_job);
    launch->by_job = dev_host_room(run, launch->count * ss_job_record_size(launch) + 1);
    if (launch->row_records)
        launch->by_row = dev_host_room(run, launch->row_records * (launch->rows->width + 1));
    return ss_run(run, launch);
}

void ss_plan_clear(struct ss_plan *plan) {
    free(plan->job_of);
    free(plan->jobs);
    free(plan->shapes);
    free(plan->numbers);
    free(plan->launch.by_job);
    free(plan->launch.by_row);
}
