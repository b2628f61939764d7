/* A sweep factors with the sites as rows, leaves each row out to find its cavity, and revises the sites. It
 * asks a solver for nothing but factor() and precision(). */
#include "gp/inference/evaluate.h"

#include "base/util.h"
#include "gp/inference/sites.h"
#include "gp/small.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SWEEPS = 60, MAX_WARM_SWEEPS = 25 };

/* The share of a proposal that is taken falls when a sweep makes no progress, and then recovers. */
static const double SLOWER = 0.5, FASTER = 1.25, LEAST_SHARE = 0.1;

struct sweeper {
    struct gp_posterior *posterior;
    struct dev_run *run;
    struct gp_evaluation *evaluation; /* of the sites, with no gradient */
    const double *values;             /* the likelihood's */
    double tolerance;
    double *diagonal, *solved;
};

/* In nats. Learning stops at gains ten times this large; a model that is kept must not show where it stopped.
 * Where sweeps are slow, it may stop a few thousandths of a deviation short, and further for a
 * variational bound, whose own error is far larger. */
static double tolerance_for(const struct gp_posterior *posterior, const struct gp_evaluation *evaluation) {
    enum { MANY_ROWS = 512 };
    static const double LEARNING = 2e-5, KEPT_OF_MANY = 1e-5, BOUND_OF_MANY = 2e-4, KEPT = 1e-7,
                        COMPARED = 1e-12; /* for each row */
    size_t n = posterior->system.data->n;
    const struct gp_spec *spec = posterior->spec;
    bool compared = spec->gradient || spec->optimize.objective == GP_OBJECTIVE_ML;
    double usual = compared                           ? COMPARED
                   : !evaluation->keep_factor         ? LEARNING
                   : n < MANY_ROWS                    ? KEPT
                   : posterior->sites->kind->is_bound ? BOUND_OF_MANY
                                                      : KEPT_OF_MANY;
    return fmax(usual, spec->optimize.tolerance) * (double)n;
}

/* The solver's last column is the targets less a trend that is near their own, so that little cancels. */
static void send_sites(struct gp_posterior *posterior) {
    const struct gp_sites *sites = posterior->sites;
    size_t q = posterior->trend.terms;
    double known = q ? 0 : posterior->spec->known_mean;
    for (size_t i = 0; i < sites->data->n; i++) {
        double *row = posterior->columns + i * (q + 1);
        row[q] = sites->sites[i].target - known - small_dot(row, posterior->ordinary, q);
        posterior->site_noise[i] = sites->sites[i].noise;
    }
    posterior->new_rows = true;
}

/* A cavity's variance is a difference, which rounding or an approximate solver can take below 0. */
static bool find_cavities(const struct sweeper *s) {
    static const double LEAST_SHARE_OF_NOISE = 1e-15, LEAST_PRECISION_SHARE = 1e-11;
    struct gp_posterior *posterior = s->posterior;
    const struct gp_sites *sites = posterior->sites;
    size_t width = posterior->system.width;
    if (!posterior->solver->kind->precision(posterior->solver, s->run, s->diagonal, s->solved))
        return false;
    for (size_t i = 0; i < sites->data->n; i++) {
        double *solved = s->solved + i * width;
        double precision = fmax(gp_posterior_leave_out(posterior, s->diagonal[i], solved),
                                LEAST_PRECISION_SHARE * s->diagonal[i]);
        struct gp_site site = sites->sites[i];
        sites->cavities[i] =
            (struct gp_moments){site.target - solved[width - 1] / precision,
                                fmax(1 / precision - site.noise, LEAST_SHARE_OF_NOISE * site.noise)};
    }
    return dev_account(s->run, dev_host_flops(s->run, (double)(sites->data->n * width * (width + 30))));
}

/* False when the run has failed, or the sites make no sense. */
static bool sweep(const struct sweeper *s) {
    struct gp_posterior *posterior = s->posterior;
    bool flat = posterior->trend_precision == 0 && posterior->sites_are_warm;
    for (size_t a = 0; flat && a < posterior->trend.terms; a++)
        posterior->ordinary[a] += posterior->correction[a];
    send_sites(posterior);
    posterior->sites_are_warm = gp_posterior_evaluate(posterior, s->run, s->evaluation) &&
                                s->evaluation->definite && find_cavities(s) &&
                                gp_sites_revise(posterior->sites, s->run, s->values) &&
                                isfinite(posterior->sites->unsettled + posterior->sites->correction);
    return posterior->sites_are_warm;
}

/* Says whether they settled. */
static bool settle(const struct sweeper *s, size_t most_sweeps) {
    struct gp_sites *sites = s->posterior->sites;
    double share = 1, before = INFINITY;
    for (size_t sweeps = 1; sweep(s); sweeps++) {
        if (sites->unsettled < s->tolerance || sweeps == most_sweeps)
            return sites->unsettled < s->tolerance;
        share = sites->unsettled < before ? fmin(share * FASTER, 1) : fmax(share * SLOWER, LEAST_SHARE);
        before = sites->unsettled;
        gp_sites_accept(sites, s->values, share);
    }
    return false;
}

/* The old cavities serve for a first revision at the new parameters, which costs no factorisation. An
 * approximate solver's value is not quite stationary in the sites, so there they stay put while they are good
 * enough: each small move would make the value disagree with the gradient. */
static bool settle_from_last(const struct sweeper *s) {
    struct gp_sites *sites = s->posterior->sites;
    sites->revisions = 0;
    if (!gp_sites_revise(sites, s->run, s->values) || !isfinite(sites->unsettled))
        return false;
    if (s->posterior->solver->kind->method == GP_METHOD_EXACT || sites->unsettled > s->tolerance)
        gp_sites_accept(sites, s->values, 1);
    return settle(s, MAX_WARM_SWEEPS) || (s->posterior->sites_are_warm && sites->unsettled < 1);
}

static void settle_afresh(const struct sweeper *s) {
    struct gp_posterior *posterior = s->posterior;
    posterior->sites_are_warm = false;
    for (size_t a = 0; a < posterior->trend.terms; a++)
        posterior->ordinary[a] = a == 0 ? posterior->sites->level : 0;
    posterior->sites->revisions = 0;
    posterior->sites->kind->start(posterior->sites, s->values);
    settle(s, MAX_SWEEPS);
}

/* The constant that the restricted likelihood leaves out, from the mean's prior. */
static double trend_constant(const struct gp_posterior *posterior) {
    double precision = posterior->trend_precision;
    return (double)posterior->trend.terms * log(precision > 0 ? precision : 2 * M_PI) / 2;
}

static bool finish(const struct sweeper *s, struct gp_evaluation *evaluation) {
    const struct gp_sites *sites = s->posterior->sites;
    evaluation->jitter = s->evaluation->jitter;
    evaluation->log_likelihood = evaluation->objective =
        s->evaluation->objective + sites->correction + trend_constant(s->posterior);
    s->evaluation->gradient = evaluation->gradient;
    if (evaluation->gradient && gp_posterior_differentiate(s->posterior, s->run, s->evaluation))
        memcpy(evaluation->gradient + s->posterior->covariance.values, sites->gradient,
               gp_likelihood_kinds[sites->spec->likelihood]->parameter_count * sizeof(double));
    evaluation->definite = s->evaluation->definite;
    return dev_ok(s->run);
}

bool gp_evaluate(struct gp_posterior *posterior, struct dev_run *run, struct gp_evaluation *evaluation) {
    if (!posterior->sites)
        return gp_posterior_evaluate(posterior, run, evaluation);
    size_t n = posterior->system.data->n;
    struct gp_evaluation of_sites = {.values = evaluation->values,
                                     .restricted = true,
                                     .find_jitter = evaluation->find_jitter,
                                     .keep_factor = evaluation->keep_factor,
                                     .jitter = evaluation->jitter};
    struct sweeper s = {.posterior = posterior,
                        .run = run,
                        .evaluation = &of_sites,
                        .values = evaluation->values + posterior->covariance.values,
                        .tolerance = tolerance_for(posterior, evaluation),
                        .diagonal = dev_host_room(run, n * (1 + posterior->system.width))};
    evaluation->definite = false;
    if (!s.diagonal)
        return false;
    s.solved = s.diagonal + n;
    if ((!posterior->sites_are_warm || !settle_from_last(&s)) && dev_ok(run))
        settle_afresh(&s);
    bool ok = dev_ok(run) && (!posterior->sites_are_warm || finish(&s, evaluation));
    free(s.diagonal);
    return ok;
}
