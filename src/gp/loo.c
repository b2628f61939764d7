/* Each row predicted from the others. */
#include "cl/workers.h"
#include "gp/condition.h"
#include "gp/likelihood/special.h"
#include "gp/predict.h"

#include <math.h>
#include <stdlib.h>

static bool is_covered(double miss, double variance) {
    static const double SCORE = 1.959963984540054; /* the normal quantile of 0.975 */
    return miss * miss <= SCORE * SCORE * variance;
}

static bool leave_out(const struct gp_model *model, const struct gp_posterior *posterior, size_t i,
                      double diagonal, double *solved, struct gp_loo *out, struct error *err) {
    size_t q = posterior->trend.terms, p = model->data.p;
    const struct gp_data *data = posterior->system.data;
    double n = (double)data->n;
    double precision = gp_posterior_leave_out(posterior, diagonal, solved);
    if (!(precision > 1e-11 * diagonal))
        return fail(err, ERROR_UNCOMPUTABLE, "undetermined_mean", NULL,
                    "without row %zu the other rows cannot determine the mean, so it cannot be left out",
                    gp_row_number(data, i));
    for (size_t k = 0; k < p; k++) {
        double miss = solved[q + k] / precision, variance = model->output_variance[k] / precision;
        out->mean[i * p + k] = data->y[i * p + k] - miss;
        out->variance[i * p + k] = variance;
        out->rmse[k] += miss * miss / n;
        out->nlpd[k] -= log_normal_density(miss, variance) / n;
        out->coverage95[k] += is_covered(miss, variance);
    }
    return true;
}

static void leave_all_out(const struct gp_model *model, const struct gp_posterior *posterior,
                          struct dev_run *run, struct gp_loo *out) {
    size_t n = posterior->system.data->n, all = model->data.n, p = model->data.p,
           width = posterior->system.width;
    double *diagonal = dev_host_doubles(run, n), *solved = dev_host_doubles(run, n * width);
    *out = (struct gp_loo){dev_host_doubles(run, all * p), dev_host_doubles(run, all * p),
                           dev_host_doubles(run, p),       dev_host_doubles(run, p),
                           dev_host_doubles(run, p),       calloc(all * p, sizeof(bool))};
    bool ok = dev_ok(run) && (out->covered || fail_memory(&run->error)) &&
              posterior->solver->kind->precision(posterior->solver, run, diagonal, solved);
    for (size_t i = 0; ok && i < n; i++)
        ok = leave_out(model, posterior, i, diagonal[i], solved + i * width, out, &run->error) &&
             dev_account_item(run, i, (double)(width * (width + 30)) / DEV_HOST_FLOPS);
    for (size_t k = 0; ok && k < p; k++) {
        out->rmse[k] = sqrt(out->rmse[k]);
        out->coverage95[k] /= (double)n;
    }
    if (ok) { /* A row is left out together with its copies. */
        gp_copies_restore(&model->copies, all, out->mean, p);
        gp_copies_restore(&model->copies, all, out->variance, p);
    }
    for (size_t i = 0; ok && i < all * p; i++)
        out->covered[i] = is_covered(model->data.y[i] - out->mean[i], out->variance[i]);
    free(diagonal);
    free(solved);
}

bool gp_leave_one_out(struct gp_call *call, struct gp_model *model, struct gp_loo *out) {
    *out = (struct gp_loo){0};
    gp_enter(call);
    const struct gp_posterior *posterior = gp_pin(call, model);
    if (posterior) {
        leave_all_out(model, posterior, &call->run, out);
        gp_unpin(model);
    }
    return gp_leave(call);
}

bool gp_cavities(struct gp_call *call, struct gp_model *model, struct gp_prediction *out) {
    struct dev_run *run = &call->run;
    size_t n = model->data.n;
    *out = (struct gp_prediction){
        .mean = dev_host_room(run, n), .variance = dev_host_room(run, n), .noise = dev_host_room(run, n)};
    gp_enter(call);
    const struct gp_posterior *posterior = dev_ok(run) ? gp_pin(call, model) : NULL;
    for (size_t i = 0; posterior && i < n; i++) {
        const struct gp_sites *sites = posterior->sites;
        out->mean[i] = sites->cavities[i].mean;
        out->variance[i] = sites->cavities[i].variance;
        out->noise[i] = gp_sites_held_out(sites, model->values + posterior->covariance.values, i).noise;
    }
    if (posterior)
        gp_unpin(model);
    return gp_leave(call);
}

/* Normal noise puts one row in 150,000 so far out. The scale of a t that is fitted to it is a little short.
 */
static bool is_discounted(struct gp_site site, struct gp_moments cavity, struct gp_outcome t) {
    static const double DEVIATIONS = 4.5, MOST_WEIGHT = 0.25;
    return t.noise < MOST_WEIGHT * site.noise &&
           fabs(site.target - cavity.mean) > DEVIATIONS * sqrt(cavity.variance + t.noise * (1 + 1 / t.shape));
}

bool gp_outliers(struct gp_call *call, struct gp_model *model, size_t *rows, size_t *count) {
    gp_enter(call);
    const struct gp_posterior *posterior = gp_pin(call, model);
    const double *values = model->values + gp_kernel_parameter_count(&model->spec.kernel);
    struct gp_outcome t = gp_outcome_at(gp_likelihood_kinds[GP_STUDENT_T], values, (struct gp_moments){0, 0});
    *count = 0;
    for (size_t i = 0; posterior && i < model->data.n; i++) {
        if (is_discounted(posterior->sites->sites[i], posterior->sites->cavities[i], t))
            rows[(*count)++] = gp_row_number(&model->data, i);
    }
    if (posterior)
        gp_unpin(model);
    return gp_leave(call);
}

void gp_loo_clear(struct gp_loo *loo) {
    free(loo->mean);
    free(loo->variance);
    free(loo->rmse);
    free(loo->nlpd);
    free(loo->coverage95);
    free(loo->covered);
    *loo = (struct gp_loo){0};
}
