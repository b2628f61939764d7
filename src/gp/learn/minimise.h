/* Local minimisation within bounds, by projected BFGS with a limit on each step. It is in ask-and-tell form,
 * so that the caller evaluates the objective, and can advance any number of minimisers in step:
 *
 *     minimiser_start(&m, &problem, x, NULL, memory);
 *     for (const double *at; (at = minimiser_ask(&m));)
 *         minimiser_tell(&m, objective(at, gradient), gradient);
 *
 * It allocates nothing, and a step costs about 8 k^2 flops. Scale the coordinates so that 1 is a large step.
 * Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct minimiser_problem {
    size_t k;
    const double *low, *high; /* k each, which must outlive the minimiser; NULL is no bound */
    double tolerance;         /* it stops when less than this seems left to gain */
    size_t max_evaluations;   /* 0 takes 200 + 5 k */
};

struct minimiser {
    struct minimiser_problem problem;

    /* The best point so far. `value` is infinite until there is one. */
    double *x, *gradient, value;
    double *inverse; /* the estimate of the inverse Hessian: k x k */
    size_t evaluations;
    bool done, converged;

    /* The rest is its own. */
    double *trial, *step, *change, *work;
    double reach;     /* the most that a coordinate may move in a step */
    double last_gain; /* of the latest step */
    bool scaled;      /* `inverse` is of about the right size */
};

/* How many doubles of memory one needs. */
static inline size_t minimiser_doubles(size_t k) {
    return k * (k + 6);
}

/* Starts from `x`, moved inside the bounds. `inverse` is a first estimate of the inverse Hessian, symmetric
 * and positive definite, or NULL; both are copied. */
void minimiser_start(struct minimiser *minimiser, const struct minimiser_problem *problem, const double *x,
                     const double *inverse, double *memory);

/* The point to evaluate next, or NULL when it has finished. */
static inline const double *minimiser_ask(const struct minimiser *minimiser) {
    return minimiser->done ? NULL : minimiser->trial;
}

/* The objective there. Where it has no value, pass infinity or NaN: `gradient` is then not read, and the step
 * is shortened. */
void minimiser_tell(struct minimiser *minimiser, double value, const double *gradient);
