#include "model/suggest/evidence.h"

#include "base/random.h"
#include "base/sort.h"
#include "base/util.h"

#include <math.h>
#include <stdlib.h>

/* Values are penalties if they lie above a gap of this many times the range of those below it. It takes less
 * if they are all about the same. */
static const double WIDE_GAP = 1e5, GAP_BELOW_TIES = 100, TIED = 0.01;
enum { LEAST_BELOW = 3 /* different values */, EARLY_TRIALS = 5 };

/* Sorts n values that come in the order of their trials, and returns how many are not penalties. A search
 * that converges leaves a wide gap too, but then has no early trial below it. */
static size_t count_ordinary(struct keyed *values, size_t n) {
    size_t different = 0, ordinary = n;
    double early = INFINITY;
    for (size_t i = 0; i < min_size(n, EARLY_TRIALS); i++)
        early = fmin(early, values[i].key);
    sort_keyed(values, n);
    for (size_t i = 0; i < n; i++)
        different += i == 0 || values[i].key > values[i - 1].key;
    for (size_t i = n; i-- > 1;) {
        double gap = values[i].key - values[i - 1].key, below = values[i - 1].key - values[0].key;
        different -= gap > 0;
        if (different < LEAST_BELOW)
            break;
        bool tied = values[n - 1].key - values[i].key <= TIED * gap;
        if (tied ? gap > GAP_BELOW_TIES * below : gap > WIDE_GAP * below && early < values[i].key)
            ordinary = i;
    }
    return ordinary;
}

static double constraint_reach(const struct study *study, size_t constraint, struct keyed *room) {
    const struct constraint *limits = &study->constraints[constraint];
    size_t n = 0;
    for (size_t i = 0; i < study->n; i++) {
        double value = study_result(study, i, 1 + constraint);
        if (!isnan(value))
            room[n++] = (struct keyed){fmin(fabs(value - limits->min), fabs(value - limits->max)), i};
    }
    size_t ordinary = count_ordinary(room, n);
    return ordinary < n ? room[ordinary - 1].key : INFINITY;
}

double evidence_constrained(const struct evidence *evidence, const struct study *study, size_t trial,
                            size_t constraint) {
    const struct constraint *limits = &study->constraints[constraint];
    double value = study_result(study, trial, 1 + constraint), reach = evidence->reaches[constraint];
    double low = (isfinite(limits->min) ? limits->min : limits->max) - reach,
           high = (isfinite(limits->max) ? limits->max : limits->min) + reach;
    return value < low ? low : value > high ? high : value;
}

/* Takes in turn the best, the nearest to the best, and two at random. `lists` has room for three lists of the
 * trials with results, and holds the first, by loss unless the goal is to explore. */
static void choose_results(struct evidence *evidence, const struct study *study, struct keyed *lists,
                           bool *chosen) {
    static const size_t turns[] = {0, 2, 1, 2};
    size_t n = evidence->done, next[3] = {0}, leader = 0;
    struct random random = {0};
    while (leader < n && !study_is_feasible(study, lists[leader].index))
        leader++;
    const double *best = study_point(study, lists[leader % n].index);
    for (size_t i = 0; i < n; i++) {
        size_t trial = lists[i].index;
        const double *x = study_point(study, trial);
        lists[n + i] = (struct keyed){study_distance(study, x, best), trial};
        lists[2 * n + i] = (struct keyed){random_uniform(&random) + !study_contains(study, x), trial};
        lists[i].key = (double)(i + n * !study_is_feasible(study, trial));
    }
    for (size_t list = 0; list < COUNT_OF(next); list++)
        sort_keyed(lists + list * n, n);
    while (evidence->result_count < min_size(n, EVIDENCE_ROWS)) {
        size_t list = study->goal == STUDY_EXPLORE ? 2 : turns[evidence->result_count % COUNT_OF(turns)];
        size_t trial = lists[list * n + next[list]++].index;
        if (!chosen[trial])
            evidence->results[evidence->result_count++] = trial;
        chosen[trial] = true;
    }
}

static void choose_others(struct evidence *evidence, const struct study *study) {
    for (size_t i = study->n; i-- > 0;) {
        bool failed = study->states[i] == TRIAL_FAILED ||
                      (study->states[i] == TRIAL_DONE && study_loss(study, i) >= evidence->penalty);
        if (failed && evidence->failure_count < EVIDENCE_FAILURES)
            evidence->failures[evidence->failure_count++] = i;
        if (study->states[i] == TRIAL_PENDING && evidence->pending_count < EVIDENCE_PENDING)
            evidence->pending[evidence->pending_count++] = i;
    }
}

bool evidence_gather(struct evidence *evidence, const struct study *study) {
    *evidence = (struct evidence){.penalty = INFINITY};
    struct keyed *lists = calloc(3 * study->n + 1, sizeof *lists);
    bool *chosen = calloc(study->n + 1, sizeof *chosen), ok = lists && chosen;
    size_t n = 0;
    for (size_t c = 0; ok && c < study->constraint_count; c++)
        evidence->reaches[c] = constraint_reach(study, c, lists);
    for (size_t i = 0; ok && i < study->n; i++) {
        if (study->states[i] == TRIAL_DONE)
            lists[n++] = (struct keyed){study_loss(study, i), i};
    }
    if (n > 0) {
        evidence->done = study->goal == STUDY_EXPLORE ? n : count_ordinary(lists, n);
        if (evidence->done < n)
            evidence->penalty = lists[evidence->done].key;
        choose_results(evidence, study, lists, chosen);
    }
    choose_others(evidence, study);
    free(lists);
    free(chosen);
    return ok;
}
