/* A query is cut into parts, by group and output, and the parts are answered in rounds of bounded memory. */
#include "model/ensemble/predict.h"

#include "base/util.h"
#include "model/ensemble/joint.h"
#include "model/ensemble/pointwise.h"
#include "model/ensemble/samples.h"
#include "model/gaps.h"

#include <math.h>
#include <stdlib.h>

enum { PART_POINTS = 16384, ROUND_NUMBERS = 1 << 21 };

static bool is_joint(const struct model_query *query) {
    return query->covariance || query->samples || query->average;
}

static bool check_likelihood(const struct ensemble *ensemble, const struct model_query *query,
                             struct error *err) {
    bool counts = false, reals = false;
    for (size_t u = 0; (query->noise || query->exposure) && u < unit_count(ensemble); u++) {
        const struct mixture *mixture = &ensemble->units[u].mixture;
        counts |= mixture->count && gp_support_of(mixture->members->form->gp.likelihood) == GP_COUNTS;
        reals |= mixture->count && gp_support_of(mixture->members->form->gp.likelihood) == GP_REALS;
    }
    if (query->noise && !reals)
        return fail(err, ERROR_INVALID, "conflicting_fields", "noise_variance",
                    "the model is of counts or classes, which take no noise_variance");
    return query_exposure_check(query, counts, err);
}

bool ensemble_check_query(const struct model *model, const struct model_query *query, struct error *err) {
    const struct ensemble *ensemble = ensemble_of(model);
    size_t d = model->columns.d;
    if (model->rows.groups && !query->groups && query->m > 0)
        return fail(err, ERROR_INVALID, "missing_field", "group",
                    "the model is grouped, so each point needs its group");
    if (query->include_noise && model->rows.data.noise && !query->noise)
        return fail(err, ERROR_INVALID, "missing_field", "noise_variance",
                    "the model has a noise_variance for each point, so include_noise needs one here too");
    for (size_t i = 0; model->rows.groups && query->average && i < query->m; i++) {
        if (query->groups[i] != query->groups[0])
            return fail(err, ERROR_UNCOMPUTABLE, "unsupported", "average",
                        "average takes the points of one group at a time");
    }
    bool ok = check_likelihood(ensemble, query, err) &&
              log_inputs_check(ensemble->spec.log_inputs, &model->columns,
                               &(struct gp_data){.n = query->m, .d = d, .x = (double *)query->x}, err);
    for (size_t f = 0; ok && f < ensemble->forms.count; f++)
        ok = gp_latitudes_check(&ensemble->forms.forms[f]->gp.kernel, query->x, query->m, d, err);
    return ok;
}

struct round {
    struct gp_call *call;
    struct tails tails;
    struct random random;
    struct part *parts;
    size_t count, subqueries, numbers;
};

/* A transformed member's mean depends on its variance. */
static struct gp_query marginals_wanted(const struct model *model, const struct model_query *query) {
    const struct form_list *forms = &ensemble_of(model)->forms;
    struct gp_query wanted = {.variance = !query->average &&
                                          (query->variance || query_wants_tails(query) || query->samples),
                              .gradient = query->gradient};
    for (size_t f = 0; f < forms->count; f++)
        wanted.variance |=
            !query->plug_in && member_link(&(struct member){.form = forms->forms[f]}).type != TRANSFORM_NONE;
    return wanted;
}

static void record_joint(struct round *round, const struct part *part) {
    const struct model_query *query = part->query;
    if (query->average)
        record_average(round->call, part, &round->tails);
    if (query->covariance)
        record_covariance(round->call, part, round->tails.out);
    if (query->samples && part->output == 0 && dev_ok(&round->call->run))
        record_samples(round->call, part, &round->random, round->tails.out->samples);
}

/* A unit that was not fitted has NaN by design. */
static void check_finite(struct dev_run *run, const struct part *part, const struct model_prediction *out) {
    size_t points = part->query->average ? 1 : part->m;
    for (size_t i = 0; part->count && i < points && dev_ok(run); i++) {
        size_t at = (part->query->average ? 0 : part->points[i]) * part->model->columns.p + part->output;
        if (!isfinite(out->mean[at]) || (out->variance && !isfinite(out->variance[at])))
            error_set(&run->error, ERROR_UNCOMPUTABLE, "overflow", "x",
                      "the prediction overflows the range of a double: a point is too far from the data");
    }
}

static bool answer_round(struct round *round) {
    struct dev_run *run = &round->call->run;
    if (round->count == 0)
        return true;
    const struct model *model = round->parts->model;
    const struct model_query *query = round->parts->query;
    struct subquery *subqueries = calloc(round->subqueries, sizeof *subqueries);
    bool ok = subqueries || fail_memory(&run->error);
    size_t count = 0;
    for (size_t i = 0; ok && i < round->count; i++) {
        ok = part_open(&round->parts[i], subqueries + count, &run->error);
        count += round->parts[i].count;
    }
    struct gp_query wanted = marginals_wanted(model, query);
    if (ok && units_ask(round->call, model, &wanted, subqueries, count) && !query->average)
        record_points(run, &round->tails, round->parts, round->count);
    for (size_t i = 0; i < round->count; i++) {
        if (dev_ok(run))
            record_joint(round, &round->parts[i]);
        check_finite(run, &round->parts[i], round->tails.out);
        part_close(&round->parts[i]);
    }
    subqueries_free(subqueries, count);
    round->count = round->subqueries = round->numbers = 0;
    return dev_ok(run);
}

static bool add_part(struct round *round, struct part part) {
    size_t subqueries = part_subquery_limit(&part);
    round->parts[round->count++] = part;
    round->subqueries += subqueries;
    round->numbers += subqueries * part.m * (part.query->gradient ? 1 + part.model->columns.d : 1);
    bool splits_outputs = part.query->samples && part.output + 1 < part.model->columns.p;
    return round->numbers < ROUND_NUMBERS || splits_outputs || answer_round(round);
}

/* Two classes for each group: the points with gaps, which cost several times as much, go apart from the
 * others unless the answer is joint. */
static bool classify(struct partition *classes, const struct model *model, const struct model_query *query,
                     struct error *err) {
    size_t d = model->columns.d;
    uint32_t *class_of = calloc(query->m + 1, sizeof *class_of);
    if (!class_of)
        return fail_memory(err);
    for (size_t i = 0; i < query->m; i++)
        class_of[i] = 2 * (model->rows.groups ? query->groups[i] : 0) +
                      (!is_joint(query) && has_gaps(query->x + i * d, d));
    bool ok = partition_make(classes, class_of, query->m, 2 * ensemble_of(model)->group_count, err);
    free(class_of);
    return ok;
}

static bool answer_classes(struct round *round, const struct model *model, const struct model_query *query,
                           const struct partition *classes) {
    size_t class_count = 2 * ensemble_of(model)->group_count, p = model->columns.p;
    size_t longest = is_joint(query) ? query->m : PART_POINTS / (query->gradient ? 1 + model->columns.d : 1);
    struct part *parts =
        calloc(max_size((min_size(class_count, query->m) + query->m / longest) * p, 1), sizeof *parts);
    if (!parts)
        return fail_memory(&round->call->run.error);
    round->parts = parts;
    round->count = 0;
    bool ok = true;
    for (size_t c = 0; ok && c < class_count; c++) {
        for (size_t first = 0, size = partition_size(classes, c); first < size; first += longest) {
            for (size_t k = 0; ok && k < p; k++)
                ok = add_part(round, (struct part){.model = model,
                                                   .query = query,
                                                   .group = c / 2,
                                                   .output = k,
                                                   .m = min_size(longest, size - first),
                                                   .points = partition_rows(classes, c) + first,
                                                   .joint = is_joint(query)});
        }
    }
    ok = ok && answer_round(round);
    round->parts = NULL;
    free(parts);
    return ok;
}

bool ensemble_predict(struct gp_call *call, struct model *model, const struct model_query *query,
                      struct model_prediction *out) {
    struct dev_run *run = &call->run;
    if (!ensemble_check_query(model, query, &run->error))
        return false;
    size_t count = model_result_points(query) * model->columns.p, d = model->columns.d;
    out->mean = dev_host_doubles(run, count);
    out->variance = gp_result_if(run, query->variance, count);
    out->covariance = gp_result_if(run, query->covariance, count * query->m);
    out->samples = gp_result_if(run, query->samples, count * query->samples);
    out->mean_gradient = gp_result_if(run, query->gradient, count * d);
    out->variance_gradient = gp_result_if(run, query->gradient && query->variance, count * d);
    struct round round = {.call = call, .random = {query->seed}};
    struct partition classes = {0};
    bool ok = tails_begin(&round.tails, run, query, model->columns.p, out) &&
              (query->m == 0 || (classify(&classes, model, query, &run->error) &&
                                 answer_classes(&round, model, query, &classes)));
    partition_clear(&classes);
    return ok;
}
