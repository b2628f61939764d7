/* Stacking: the weights maximise the mixture's leave-one-out log density. Two terms steady that. The squared
 * error of its mean counts too, as a normal log density would count it; and a Dirichlet prior shares some
 * imaginary rows among the candidates that cannot be told from the best. */
#include "model/search/tabular/weigh.h"

#include "base/util.h"

#include <math.h>
#include <stdlib.h>

enum { ITERATIONS = 60 };

static const double ERROR_WEIGHT = 1.5, IMAGINARY_ROWS = 20;
/* No row counts for more than this many nats between two candidates. */
static const double MOST_NATS = 30;
/* Each iteration multiplies a weight by 1 + STEP (its slope - the mean slope), within these limits. */
static const double STEP = 0.7, LEAST_FACTOR = 0.3, MOST_FACTOR = 3;

struct stack {
    size_t n, count;
    const double *y;
    struct candidate *candidates[MOST_CANDIDATES];
    double imaginary[MOST_CANDIDATES];
    double *densities; /* n x count, each row over its largest */
};

static void scale_densities(const struct stack *stack) {
    for (size_t i = 0; i < stack->n; i++) {
        double largest = -INFINITY;
        for (size_t c = 0; c < stack->count; c++)
            largest = fmax(largest, stack->candidates[c]->log_densities[i]);
        for (size_t c = 0; c < stack->count; c++)
            stack->densities[i * stack->count + c] =
                exp(fmax(stack->candidates[c]->log_densities[i] - largest, -MOST_NATS));
    }
}

double candidate_lead(const struct candidate *ahead, const struct candidate *behind) {
    size_t n = ahead->selection->rows->n;
    double sum = 0, squares = 0;
    for (size_t i = 0; i < n; i++) {
        double gap = fmin(fmax(ahead->log_densities[i] - behind->log_densities[i], -MOST_NATS), MOST_NATS);
        sum += gap;
        squares += gap * gap;
    }
    return (sum - (double)ahead->width + (double)behind->width) /
           (1 + sqrt(fmax(squares - sum * sum / (double)n, 0)));
}

/* A share falls by e for each standard error that the candidate is behind the best. */
static void share_imaginary_rows(struct stack *stack, const struct candidate *best) {
    double total = 0;
    for (size_t c = 0; c < stack->count; c++)
        total += stack->imaginary[c] = exp(-candidate_lead(best, stack->candidates[c]));
    for (size_t c = 0; c < stack->count; c++)
        stack->imaginary[c] *= IMAGINARY_ROWS / total;
}

/* One step of exponentiated gradient ascent. */
static void improve(const struct stack *stack, double *weights) {
    double by_density[MOST_CANDIDATES] = {0}, by_mean[MOST_CANDIDATES] = {0}, squares = 0,
           n = (double)stack->n;
    for (size_t i = 0; i < stack->n; i++) {
        const double *densities = stack->densities + i * stack->count;
        double density = 0, mean = 0;
        for (size_t c = 0; c < stack->count; c++) {
            density += weights[c] * densities[c];
            mean += weights[c] * stack->candidates[c]->means[i];
        }
        double miss = stack->y[i] - mean, reciprocal = 1 / density;
        squares += miss * miss;
        for (size_t c = 0; c < stack->count; c++) {
            by_density[c] += densities[c] * reciprocal;
            by_mean[c] += (stack->candidates[c]->means[i] - mean) * miss;
        }
    }
    double scale = n * (1 + ERROR_WEIGHT) + IMAGINARY_ROWS, total = 0;
    for (size_t c = 0; c < stack->count; c++) {
        double by_error = squares > 0 && isfinite(squares) ? n * by_mean[c] / squares : 0;
        double excess =
            by_density[c] - n + stack->imaginary[c] / weights[c] - IMAGINARY_ROWS + ERROR_WEIGHT * by_error;
        total += weights[c] *= fmin(fmax(1 + STEP * excess / scale, LEAST_FACTOR), MOST_FACTOR);
    }
    for (size_t c = 0; c < stack->count; c++)
        weights[c] /= total;
}

bool selection_weigh(struct selection *selection) {
    struct stack stack = {.n = selection->rows->n, .y = selection->rows->y};
    struct candidate *best = NULL;
    bool left_out = true;
    for (size_t c = 0; c < selection->count; c++) {
        struct candidate *candidate = &selection->candidates[c];
        candidate->weight = 0;
        if (candidate->standing != CANDIDATE_SCORED)
            continue;
        stack.candidates[stack.count++] = candidate;
        left_out &= candidate->log_densities != NULL;
        best = !best || candidate->score > best->score ? candidate : best;
    }
    if (best)
        best->weight = 1;
    if (stack.count < 2 || !left_out)
        return true;
    if (!(stack.densities = new_doubles(stack.n * stack.count)))
        return false;
    scale_densities(&stack);
    share_imaginary_rows(&stack, best);
    double weights[MOST_CANDIDATES];
    for (size_t c = 0; c < stack.count; c++)
        weights[c] = 1 / (double)stack.count;
    for (size_t iteration = 0; iteration < ITERATIONS; iteration++)
        improve(&stack, weights);
    for (size_t c = 0; c < stack.count; c++)
        stack.candidates[c]->weight = weights[c];
    free(stack.densities);
    return true;
}

const struct candidate *selection_heaviest(const struct selection *selection) {
    const struct candidate *heaviest = selection->candidates;
    for (size_t c = 1; c < selection->count; c++)
        heaviest = selection->candidates[c].weight > heaviest->weight ? &selection->candidates[c] : heaviest;
    return heaviest;
}

double selection_mixture_gain(const struct selection *selection) {
    const struct candidate *heaviest = selection_heaviest(selection),
                           *end = selection->candidates + selection->count;
    double gain = 0;
    for (size_t i = 0; heaviest->log_densities && i < selection->rows->n; i++) {
        double ratio = 0;
        for (const struct candidate *c = selection->candidates; c < end; c++) {
            if (c->weight > 0)
                ratio += c->weight * exp(fmin(c->log_densities[i] - heaviest->log_densities[i], MOST_NATS));
        }
        gain += log(ratio);
    }
    return gain / (double)selection->rows->n;
}

void selection_keep_heaviest(struct selection *selection, size_t most, double least, bool keep_baseline) {
    bool kept[MOST_CANDIDATES];
    for (size_t c = 0; c < selection->count; c++) {
        const struct candidate *candidate = &selection->candidates[c];
        size_t rank = 0;
        for (size_t other = 0; other < selection->count; other++) {
            const struct candidate *rival = &selection->candidates[other];
            rank += !(keep_baseline && rival->baseline) && rival->standing == CANDIDATE_SCORED &&
                    (rival->weight > candidate->weight || (rival->weight == candidate->weight && other < c));
        }
        bool alone = rank == 0 && !keep_baseline;
        kept[c] =
            (keep_baseline && candidate->baseline) || alone || (rank < most && candidate->weight >= least);
    }
    for (size_t c = 0; c < selection->count; c++) {
        if (!kept[c])
            selection->candidates[c].standing = CANDIDATE_OUT;
    }
}
