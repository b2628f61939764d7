#include "gp/batch/learner.h"

#include "base/random.h"
#include "base/util.h"
#include "gp/learn/curvature.h"
#include "gp/learn/starts.h"
#include "gp/small.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STARTS = 11 }; /* of a family */

/* Descents whose next points are this close in every logarithm are on their way to one minimum. */
static const double MEETING = 1.4;
/* One that is this many nats behind after its first few steps does not catch up. */
static const double HOPELESS = 25;
enum { TRIAL_STEPS = 3 };
static const double TOLERANCE_PER_ROW = 1e-4, MOST_TOLERANCE = 0.05;
/* A direction in which the objective is flat at its minimum is still held by the priors. */
static const double WIDEST_DRAW = 1.5;

bool learner_takes(const struct gp_spec *spec) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    for (size_t l = gp_kernel_leaves(&spec->kernel, leaves); l-- > 0;) {
        if (leaves[l]->type == GP_PERIODIC && !leaves[l]->shape.fixed)
            return false;
    }
    return spec->optimize.objective == GP_OBJECTIVE_MAP && spec->optimize.restarts == 0;
}

/* The bounds, and a start that was given, stay at the same values. */
static void stretch_scales(struct learn_space *space, double stretch) {
    double shift = log(stretch);
    for (size_t a = 0; a < space->count; a++) {
        struct learn_axis *axis = &space->axes[a];
        if (axis->role != GP_ROLE_SCALE)
            continue;
        axis->centre *= stretch;
        space->low[a] = axis->low -= shift;
        space->high[a] = axis->high -= shift;
        axis->start -= axis->started ? shift : 0;
    }
}

bool learner_open(struct learner *learner, struct gp_learning *task) {
    struct learn_space *space = &learner->space;
    struct error err = {0};
    *learner = (struct learner){.task = task};
    if (!learn_space_open(space, task->spec, task->data, &err))
        return err.kind == ERROR_UNCOMPUTABLE;
    if (task->stretch > 0)
        stretch_scales(space, task->stretch);
    bool started = learn_space_all_started(space);
    size_t k = space->count, room = k + minimiser_doubles(k);
    size_t families = started ? 1 : space->leaf_count > 1 ? LEARNER_FAMILIES : LEARNER_FAMILIES - 1;
    if (!(learner->memory = new_doubles(2 * k + families * room + 1)))
        return false;
    learner->families = families;
    learner->u = learner->memory + families * room;
    learner->gradient = learner->u + k;
    for (size_t f = 0; f < families; f++) {
        learner->each[f] =
            (struct family){.end = started ? 1 : learn_ladder_start_count(space, task->data->n),
                            .best = INFINITY,
                            .start = learner->memory + f * room};
    }
    return true;
}

void learner_close(struct learner *learner) {
    learn_space_clear(&learner->space);
    free(learner->memory);
}

void learner_descend(struct learner *learner) {
    const struct learn_space *space = &learner->space;
    const struct gp_learning *task = learner->task;
    double rows = (double)task->data->n;
    struct minimiser_problem problem = {
        .k = space->count,
        .low = space->low,
        .high = space->high,
        .tolerance = task->tolerance > 0 ? task->tolerance : fmin(TOLERANCE_PER_ROW * rows, MOST_TOLERANCE)};
    for (struct family *family = learner->each; family < learner->each + learner->families; family++) {
        family->next = family->end;
        minimiser_start(&family->minimiser, &problem, family->start, NULL, family->start + space->count);
        learn_curvature_guess(family->minimiser.inverse, space, rows);
        family->minimiser.scaled = true;
        family->minimiser.done = space->count == 0 || !isfinite(family->best);
        family->descending = !family->minimiser.done;
    }
}

size_t learner_count(const struct learner *learner) {
    if (learner->drawing)
        return learner->task->draws;
    size_t count = 0, limit = learner->task->spec->optimize.max_evaluations;
    for (size_t f = 0; f < learner->families; f++)
        count += learner->each[f].end - learner->each[f].next + learner->each[f].descending;
    return limit > 0 && learner->task->evaluations >= limit ? 0 : count;
}

static double *write_point(const struct learn_space *space, const double *u, double *values) {
    learn_space_values(space, u, values);
    values[space->value_count - 1] += space->jitter;
    return values + space->value_count;
}

/* Sets `u` to the place of one of the task's draws, and returns the draw's values. */
static double *recall_draw(struct learner *learner, size_t i) {
    const struct learn_space *space = &learner->space;
    double *values = learner->task->values + (1 + i) * space->value_count;
    for (size_t a = 0; a < space->count; a++)
        learner->u[a] = log(values[space->axes[a].index] / space->axes[a].centre);
    return values;
}

void learner_ask(struct learner *learner, double *values) {
    if (learner->drawing) {
        for (size_t i = 0; i < learner->task->draws; i++) {
            recall_draw(learner, i);
            values = write_point(&learner->space, learner->u, values);
        }
        return;
    }
    for (size_t f = 0; f < learner->families; f++) {
        const struct family *family = &learner->each[f];
        for (size_t i = family->next; i < family->end; i++) {
            learn_ladder_start(&learner->space, f, i, learner->u);
            values = write_point(&learner->space, learner->u, values);
        }
        if (family->descending)
            values = write_point(&learner->space, minimiser_ask(&family->minimiser), values);
    }
}

/* Clustered points are closer than their number suggests, so it goes on past the list while that pays. */
static const double *tell_starts(struct learner *learner, size_t f, const double *likelihoods) {
    struct family *family = &learner->each[f];
    bool improving = false;
    for (; family->next < family->end; family->next++) {
        learn_ladder_start(&learner->space, f, family->next, learner->u);
        double value = learn_space_penalty(&learner->space, learner->u, NULL) - *likelihoods++;
        improving = family->next > 0 && value < family->best - 1;
        if (value < family->best) {
            family->best = value;
            memcpy(family->start, learner->u, learner->space.count * sizeof(double));
        }
    }
    family->end += improving && family->end < MOST_STARTS - 1;
    return likelihoods;
}

static void tell_step(struct learner *learner, struct family *family, double likelihood,
                      const double *by_value) {
    const struct learn_space *space = &learner->space;
    const double *u = minimiser_ask(&family->minimiser);
    for (size_t a = 0; a < space->count; a++) {
        learner->gradient[a] = -by_value[space->axes[a].index];
        if (space->jitter > 0 && space->axes[a].role == GP_ROLE_NOISE)
            learner->gradient[a] /= 1 + space->jitter / (space->axes[a].centre * exp(u[a]));
    }
    double value = learn_space_penalty(space, u, learner->gradient) - likelihood;
    minimiser_tell(&family->minimiser, value, learner->gradient);
    family->descending = !family->minimiser.done;
    if (family->minimiser.value < family->best) {
        family->best = family->minimiser.value;
        memcpy(family->start, family->minimiser.x, space->count * sizeof(double));
    }
}

static struct family *leader_of(struct learner *learner) {
    struct family *leader = learner->each;
    for (size_t f = 1; f < learner->families; f++)
        leader = learner->each[f].best < leader->best ? &learner->each[f] : leader;
    return leader;
}

static const double *heading_of(const struct family *family) {
    return family->descending ? minimiser_ask(&family->minimiser) : family->start;
}

/* Whether a descent may yet end in a better minimum than the leader's. */
static bool is_contender(const struct family *family, const struct family *leader) {
    if (family->minimiser.evaluations >= TRIAL_STEPS && family->best > leader->best + HOPELESS)
        return false;
    const double *own = heading_of(family), *theirs = heading_of(leader);
    for (size_t a = 0; a < family->minimiser.problem.k; a++) {
        if (fabs(own[a] - theirs[a]) > MEETING)
            return true;
    }
    return false;
}

/* Rounding must not carry a value past a bound that the user gave. */
static void write_result(const struct learner *learner, const double *u, double *values) {
    learn_space_values(&learner->space, u, values);
    for (size_t a = 0; a < learner->space.count; a++) {
        size_t i = learner->space.axes[a].index;
        if (u[a] > learner->space.low[a] && u[a] < learner->space.high[a])
            continue;
        values[i] = gp_parameter_within_steering(gp_spec_parameter(learner->task->spec, i), values[i]);
    }
}

/* A draw from a normal posterior loses k / 2 nats on average. One that loses far more has met a wall that the
 * curvature did not show, and is pulled in until it would lose that much. */
static void check_draws(struct learner *learner, const double *likelihoods) {
    const struct learn_space *space = &learner->space;
    const struct family *leader = leader_of(learner);
    double usual = (double)space->count / 2;
    for (size_t i = 0; i < learner->task->draws; i++) {
        double *values = recall_draw(learner, i);
        double loss = learn_space_penalty(space, learner->u, NULL) - likelihoods[i] - leader->best;
        if (loss <= usual + 2 * sqrt(usual))
            continue;
        for (size_t a = 0; a < space->count; a++)
            learner->u[a] = leader->start[a] + sqrt(usual / loss) * (learner->u[a] - leader->start[a]);
        write_result(learner, learner->u, values);
    }
    learner->drawing = false;
}

void learner_tell(struct learner *learner, const double *likelihoods, const double *gradients) {
    learner->task->evaluations += learner_count(learner);
    if (learner->drawing) {
        check_draws(learner, likelihoods);
        return;
    }
    for (size_t f = 0; f < learner->families; f++) {
        likelihoods = tell_starts(learner, f, likelihoods);
        if (learner->each[f].descending) {
            tell_step(learner, &learner->each[f], *likelihoods++, gradients);
            gradients += learner->space.value_count;
        }
    }
    const struct family *leader = leader_of(learner);
    for (struct family *family = learner->each; family < learner->each + learner->families; family++)
        family->descending = family->descending && (family == leader || is_contender(family, leader));
}

/* The covariance of the draws is the minimiser's inverse Hessian. */
static void draw(struct learner *learner, struct family *leader) {
    const struct learn_space *space = &learner->space;
    size_t k = space->count;
    double *root = leader->minimiser.inverse, *normals = learner->gradient;
    if (!small_cholesky(root, k, 0))
        memset(root, 0, k * k * sizeof *root);
    struct random random = {learner->task->spec->optimize.seed};
    for (size_t i = 0; i < learner->task->draws; i++) {
        for (size_t a = 0; a < k; a++) {
            const double *row = root + a * k;
            normals[a] = i % 2 ? -normals[a] : random_normal(&random);
            double step =
                small_dot(row, normals, a + 1) / fmax(sqrt(small_dot(row, row, a + 1)) / WIDEST_DRAW, 1);
            learner->u[a] = learn_axis_clamp(&space->axes[a], leader->start[a] + step);
        }
        write_result(learner, learner->u, learner->task->values + (1 + i) * space->value_count);
    }
}

void learner_finish(struct learner *learner) {
    struct family *leader = leader_of(learner);
    struct gp_learning *task = learner->task;
    task->done = learner->families > 0 && isfinite(leader->best);
    learner->families = task->done ? learner->families : 0;
    for (size_t f = 0; f < learner->families; f++)
        learner->each[f].descending = false;
    if (!task->done)
        return;
    task->objective = -leader->best;
    write_result(learner, leader->start, task->values);
    if ((learner->drawing = task->draws > 0))
        draw(learner, leader);
}
