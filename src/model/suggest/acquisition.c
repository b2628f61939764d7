#include "model/suggest/acquisition.h"

#include "base/util.h"
#include "cl/workers.h"
#include "gp/likelihood/special.h"
#include "model/suggest/criteria.h"

#include <stdlib.h>
#include <string.h>

/* Of the kernel's variance: a posterior variance below this is rounding error. */
static const double LEAST_VARIANCE = 1e-15;
static const double WALL_VARIANCE = 1e-3;
static const double SECONDS_PER_CRITERION = 1e-7;

static bool factor(struct acquisition *acquisition, struct dev_run *run, bool believing) {
    struct gp_member *members = believing ? acquisition->believing_members : acquisition->observed_members;
    struct gp_factored **factored = believing ? &acquisition->believing : &acquisition->observed;
    gp_factored_close(*factored);
    acquisition->member_count = 0;
    for (size_t s = 0; s < acquisition->surrogate_count; s++) {
        const struct surrogate *surrogate = &acquisition->surrogates[s];
        for (size_t k = 0; k < surrogate->count; k++)
            members[acquisition->member_count++] =
                surrogate_member(surrogate, k, believing ? surrogate->n : surrogate->observed);
    }
    return (*factored = gp_factored_open(run, members, acquisition->member_count)) != NULL;
}

static struct gp_factored *current(const struct acquisition *acquisition) {
    return acquisition->believing ? acquisition->believing : acquisition->observed;
}

static struct surrogate *add_surrogate(struct acquisition *acquisition, struct dev_run *run,
                                       enum surrogate_role role) {
    const struct evidence *evidence = acquisition->evidence;
    struct surrogate *surrogate = &acquisition->surrogates[acquisition->surrogate_count++];
    size_t rows = evidence->result_count + evidence->failure_count + evidence->pending_count +
                  acquisition->study->count;
    return surrogate_open(surrogate, run, role, acquisition->study->d, rows) ? surrogate : NULL;
}

static void observe_goal(struct acquisition *acquisition, struct dev_run *run) {
    const struct study *study = acquisition->study;
    struct surrogate *surrogate =
        add_surrogate(acquisition, run, study->goal == STUDY_EXPLORE ? SURROGATE_RESULT : SURROGATE_LOSS);
    for (size_t i = 0; surrogate && i < acquisition->evidence->result_count; i++) {
        size_t trial = acquisition->evidence->results[i];
        surrogate_observe(surrogate, study_point(study, trial), study_loss(study, trial));
        acquisition->eligible[i] =
            study_is_feasible(study, trial) && study_contains(study, study_point(study, trial));
    }
}

/* The results, with the failures spread evenly among them. */
static size_t list_finished(const struct evidence *evidence, size_t trials[EVIDENCE_ROWS], bool *failed) {
    size_t count = min_size(evidence->result_count + evidence->failure_count, EVIDENCE_ROWS);
    for (size_t i = 0, failures = 0; i < count; i++) {
        failed[i] = (failures + 1) * count <= (i + 1) * evidence->failure_count;
        trials[i] = failed[i] ? evidence->failures[failures] : evidence->results[i - failures];
        failures += failed[i];
    }
    return count;
}

static void observe_conditions(struct acquisition *acquisition, struct dev_run *run) {
    const struct study *study = acquisition->study;
    size_t trials[EVIDENCE_ROWS];
    bool failed[EVIDENCE_ROWS];
    size_t count = list_finished(acquisition->evidence, trials, failed);
    struct surrogate *surrogate;
    for (size_t c = 0; c < study->constraint_count; c++) {
        if (!(surrogate = add_surrogate(acquisition, run, SURROGATE_RESULT)))
            return;
        surrogate->low = study->constraints[c].min;
        surrogate->high = study->constraints[c].max;
        for (size_t i = 0; i < count; i++) {
            double value = evidence_constrained(acquisition->evidence, study, trials[i], c);
            if (!isnan(value))
                surrogate_observe(surrogate, study_point(study, trials[i]), value);
        }
        if (surrogate->n == 0)
            surrogate_close(&acquisition->surrogates[--acquisition->surrogate_count]);
    }
    if (acquisition->evidence->failure_count == 0 ||
        !(surrogate = add_surrogate(acquisition, run, SURROGATE_LABEL)))
        return;
    surrogate->high = 0;
    for (size_t i = 0; i < count; i++)
        surrogate_observe(surrogate, study_point(study, trials[i]), failed[i] ? 1 : -1);
}

bool acquisition_open(struct acquisition *acquisition, struct gp_call *call, const struct study *study,
                      const struct evidence *evidence, const struct surrogate_kernels *kernels) {
    struct dev_run *run = &call->run;
    *acquisition = (struct acquisition){.study = study, .evidence = evidence};
    observe_goal(acquisition, run);
    observe_conditions(acquisition, run);
    for (size_t s = 0; s < acquisition->surrogate_count && dev_ok(run); s++)
        surrogate_learn(&acquisition->surrogates[s], call, kernels,
                        study->seed + SURROGATE_KERNELS * study->n);
    return dev_ok(run) && factor(acquisition, run, false);
}

void acquisition_close(struct acquisition *acquisition) {
    gp_factored_close(acquisition->observed);
    gp_factored_close(acquisition->believing);
    for (size_t s = 0; s < acquisition->surrogate_count; s++)
        surrogate_close(&acquisition->surrogates[s]);
}

/* Each member of the goal's model is to improve on the eligible row where its own mean is least. */
static bool set_anchors(struct acquisition *acquisition, struct dev_run *run) {
    const struct surrogate *goal = acquisition->surrogates;
    size_t anchors[ACQUISITION_MEMBERS];
    for (size_t k = 0; k < acquisition->member_count; k++) {
        double least = INFINITY;
        anchors[k] = GP_NO_ANCHOR;
        for (size_t i = 0; goal->role == SURROGATE_LOSS && k < goal->count && i < goal->n; i++) {
            double fitted = gp_factored_fitted(current(acquisition), k, i);
            if (acquisition->eligible[i] && fitted < least) {
                least = fitted;
                anchors[k] = i;
            }
        }
        acquisition->has_incumbent |= anchors[k] != GP_NO_ANCHOR;
    }
    gp_factored_anchor(current(acquisition), run, anchors);
    return dev_ok(run);
}

/* Free `mean` afterwards. */
static struct gp_slopes predict_members(const struct acquisition *acquisition, struct dev_run *run,
                                        struct gp_factored *factored, const double *x, size_t m,
                                        bool anchored, bool gradients) {
    size_t all = acquisition->member_count * m, slopes = gradients ? all * acquisition->study->d : 0;
    struct gp_slopes out = {.mean = dev_host_room(run, 2 * (all + slopes) + 1)};
    if (!out.mean)
        return out;
    out.variance = out.mean + all;
    out.mean_gradient = gradients ? out.variance + all : NULL;
    out.variance_gradient = gradients ? out.mean_gradient + slopes : NULL;
    gp_factored_predict(factored, run, x, m, anchored, &out);
    return out;
}

static bool expects_within_limits(const struct surrogate *surrogate, const double *means, size_t stride) {
    double z = 0;
    for (size_t k = 0; k < surrogate->count; k++)
        z += surrogate->members[k].weight * means[k * stride];
    double y = warp_inverse(&surrogate->warp, z);
    return y >= surrogate->low && y <= surrogate->high;
}

/* Of a failure there is nothing more to learn, but the other models know of it already. */
static void believe(struct acquisition *acquisition, struct dev_run *run, const double *x, size_t m,
                    bool failed) {
    struct gp_slopes at = predict_members(acquisition, run, acquisition->observed, x, m, false, false);
    for (size_t i = 0; i < m && dev_ok(run); i++) {
        const double *point = x + i * acquisition->study->d, *means = at.mean + i;
        bool *eligible = &acquisition->eligible[acquisition->surrogates->n];
        *eligible = !failed && study_contains(acquisition->study, point);
        for (size_t s = 0; s < (failed ? 1 : acquisition->surrogate_count); s++) {
            *eligible &= expects_within_limits(&acquisition->surrogates[s], means, m);
            surrogate_believe(&acquisition->surrogates[s], point, means, m);
            means += acquisition->surrogates[s].count * m;
        }
    }
    free(at.mean);
}

static void believe_trials(struct acquisition *acquisition, struct dev_run *run, const size_t *trials,
                           size_t count, bool failed) {
    size_t d = acquisition->study->d;
    double *x = count > 0 ? dev_host_room(run, count * d) : NULL;
    if (!x)
        return;
    for (size_t i = 0; i < count; i++)
        memcpy(x + i * d, study_point(acquisition->study, trials[i]), d * sizeof *x);
    believe(acquisition, run, x, count, failed);
    free(x);
}

bool acquisition_begin(struct acquisition *acquisition, struct dev_run *run) {
    const struct evidence *evidence = acquisition->evidence;
    believe_trials(acquisition, run, evidence->failures, evidence->failure_count, true);
    believe_trials(acquisition, run, evidence->pending, evidence->pending_count, false);
    return (evidence->failure_count + evidence->pending_count == 0 || factor(acquisition, run, true)) &&
           set_anchors(acquisition, run);
}

bool acquisition_expect(struct acquisition *acquisition, struct dev_run *run, const double *x) {
    believe(acquisition, run, x, 1, false);
    return factor(acquisition, run, true) && set_anchors(acquisition, run);
}

/* One factor of the worth: a criterion of side * (z - origin), averaged over a surrogate's members. */
struct term {
    struct criterion (*criterion)(double mean, double variance);
    const struct surrogate *surrogate;
    size_t first_member;
    double origin, side;
};

static struct criterion log_variance(double mean, double variance) {
    (void)mean;
    return (struct criterion){log(variance), 0, 1 / variance};
}

/* The goal's model never learns that a region of failures has nothing to give, and would in the end outweigh
 * any mere probability. So there is also a wall round the points that are expected to fail. */
static struct criterion log_success(double mean, double variance) {
    struct criterion chance = log_probability(mean, variance), wall = log_probability(mean, WALL_VARIANCE);
    return (struct criterion){chance.value + wall.value, chance.by_mean + wall.by_mean, chance.by_variance};
}

/* With nothing to improve on, the search is for a feasible point. */
static size_t list_terms(const struct acquisition *acquisition, struct term *terms) {
    size_t count = 0;
    if (acquisition->has_incumbent)
        terms[count++] = (struct term){log_improvement, acquisition->surrogates, .side = 1};
    else if (acquisition->study->goal == STUDY_EXPLORE || acquisition->surrogate_count == 1)
        terms[count++] = (struct term){log_variance, acquisition->surrogates, .side = 1};
    for (size_t s = 0, first = 0; s < acquisition->surrogate_count;
         first += acquisition->surrogates[s++].count) {
        const struct surrogate *own = &acquisition->surrogates[s];
        if (isfinite(own->high))
            terms[count++] = (struct term){own->role == SURROGATE_LABEL ? log_success : log_probability, own,
                                           first, warp_forward(&own->warp, own->high), 1};
        if (isfinite(own->low))
            terms[count++] =
                (struct term){log_probability, own, first, warp_forward(&own->warp, own->low), -1};
    }
    return count;
}

/* Returns the term at point i of m, and adds to its `gradient`. */
static double evaluate_term(const struct term *term, const struct gp_slopes *at, size_t i, size_t m,
                            double *gradient) {
    const struct surrogate *surrogate = term->surrogate;
    struct criterion each[SURROGATE_MEMBERS];
    double shares[SURROGATE_MEMBERS], top = -INFINITY, total = 0;
    for (size_t k = 0; k < surrogate->count; k++) {
        size_t cell = (term->first_member + k) * m + i;
        each[k] = term->criterion(term->side * (at->mean[cell] - term->origin),
                                  at->variance[cell] + LEAST_VARIANCE * surrogate->members[k].values[0]);
        top = each[k].value > top ? each[k].value : top;
    }
    for (size_t k = 0; k < surrogate->count; k++)
        total += shares[k] = surrogate->members[k].weight * exp(each[k].value - top);
    for (size_t k = 0; gradient && k < surrogate->count; k++) {
        size_t first = ((term->first_member + k) * m + i) * surrogate->d;
        double by_mean = shares[k] / total * term->side * each[k].by_mean,
               by_variance = shares[k] / total * each[k].by_variance;
        for (size_t j = 0; j < surrogate->d; j++)
            gradient[j] +=
                by_mean * at->mean_gradient[first + j] + by_variance * at->variance_gradient[first + j];
    }
    return top + log(total);
}

/* The variance is greatest on the faces of the space, where half of what a trial teaches is about the
 * outside. Returns the logarithm of a weight against that, and adds to its `gradient`. */
static double log_interior(const struct study *study, const double *x, double *gradient) {
    const double power = 0.4, margin = 0.002;
    double sum = 0;
    for (size_t j = 0; j < study->d; j++) {
        if (study->dimensions[j].levels)
            continue;
        double room = x[j] * (1 - x[j]) + margin;
        sum += power * log(room);
        if (gradient)
            gradient[j] += power * (1 - 2 * x[j]) / room;
    }
    return sum;
}

bool acquisition_score(struct acquisition *acquisition, struct dev_run *run, const double *x, size_t m,
                       double *scores, double *gradients) {
    size_t d = acquisition->study->d;
    struct term terms[2 * ACQUISITION_SURROGATES];
    size_t count = list_terms(acquisition, terms);
    struct gp_slopes at =
        predict_members(acquisition, run, current(acquisition), x, m, true, gradients != NULL);
    if (gradients)
        memset(gradients, 0, m * d * sizeof *gradients);
    for (size_t i = 0; i < m && dev_ok(run); i++) {
        double *gradient = gradients ? gradients + i * d : NULL;
        scores[i] = acquisition->study->goal == STUDY_EXPLORE
                        ? log_interior(acquisition->study, x + i * d, gradient)
                        : 0;
        for (size_t t = 0; t < count; t++)
            scores[i] += evaluate_term(&terms[t], &at, i, m, gradient);
        scores[i] = isnan(scores[i]) ? -INFINITY : scores[i];
    }
    free(at.mean);
    return dev_account_seconds(run, SECONDS_PER_CRITERION * (double)(m * acquisition->member_count));
}

double acquisition_fitted(const struct acquisition *acquisition, size_t row) {
    double mean = 0;
    for (size_t k = 0; k < acquisition->surrogates->count; k++)
        mean +=
            acquisition->surrogates->members[k].weight * gp_factored_fitted(acquisition->observed, k, row);
    return mean;
}

/* By the trapezoidal rule, which a normal density suits. */
static void unwarp(const struct surrogate *goal, const struct gp_slopes *at, size_t i, size_t m, double *mean,
                   double *variance) {
    enum { NODES = 12 }; /* on each side */
    const double step = 0.5;
    double total = 0;
    *mean = *variance = 0;
    for (size_t k = 0; k < goal->count; k++) {
        for (int node = -NODES; node <= NODES; node++) {
            double z = at->mean[k * m + i] + step * node * sqrt(at->variance[k * m + i]);
            double weight = goal->members[k].weight * normal_density(step * node);
            double gap = warp_inverse(&goal->warp, z) - *mean;
            *mean += gap * weight / (total + weight);
            *variance += gap * gap * weight * total / (total + weight);
            total += weight;
        }
    }
    *variance /= total;
}

bool acquisition_predict(struct acquisition *acquisition, struct dev_run *run, const double *x, size_t m,
                         double *mean, double *variance) {
    struct gp_slopes at = predict_members(acquisition, run, acquisition->observed, x, m, false, false);
    for (size_t i = 0; i < m && dev_ok(run); i++) {
        unwarp(acquisition->surrogates, &at, i, m, &mean[i], &variance[i]);
        mean[i] *= acquisition->study->goal == STUDY_MAXIMIZE ? -1 : 1;
    }
    free(at.mean);
    return dev_ok(run);
}
