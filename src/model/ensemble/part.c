#include "model/ensemble/part.h"

#include "base/util.h"
#include "model/gaps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct unit *unit_of_part(const struct part *part) {
    return unit_of(ensemble_of(part->model), part->group, part->output);
}

static bool part_has_gaps(const struct part *part) {
    size_t d = part->model->columns.d;
    for (size_t i = 0; i < part->m; i++) {
        if (has_gaps(part->query->x + part->points[i] * d, d))
            return true;
    }
    return false;
}

size_t part_subquery_limit(const struct part *part) {
    return (unit_of_part(part)->mixture.count + 1) * (part_has_gaps(part) ? GAP_DRAWS : 1);
}

/* Replaces the points by their versions. */
static bool draw_versions(struct part *part, struct error *err) {
    double *versions = new_doubles(GAP_DRAWS * part->m * part->model->columns.d);
    struct imputer *imputer =
        versions || fail_memory(err) ? ensemble_imputer(ensemble_of(part->model), part->group, err) : NULL;
    if (imputer)
        imputer_draw(imputer, part->x, part->m, versions);
    free(part->x);
    part->x = versions;
    part->versions = GAP_DRAWS;
    imputer_free(imputer);
    return imputer != NULL;
}

static bool reads_point(const struct part *part, const struct member *member, const double *x, size_t point) {
    size_t d = part->model->columns.d;
    return form_reads(member->form, x + point * d, d);
}

/* Lists the members that read at least one of the points `x`, or all of them for a joint answer, and then the
 * plain model unless one of those reads them all. */
static void list_version(struct part *part, const double *x) {
    struct unit *unit = unit_of_part(part);
    bool covered = false;
    if (unit->cokriging.values) {
        part->subqueries[part->count++] = partnered_subquery(unit, part->m, x);
        return;
    }
    for (size_t index = 0; unit->mixture.count && index < unit->mixture.count + !covered; index++) {
        const struct member *member = unit_member(unit, index);
        size_t read = 0;
        for (size_t i = 0; member->form->log_inputs && i < part->m; i++)
            read += reads_point(part, member, x, i);
        bool reads_all = !member->form->log_inputs || read == part->m;
        if (reads_all || (read > 0 && !part->joint))
            part->subqueries[part->count++] = unit_subquery(unit, index, part->m, x);
        covered |= reads_all;
    }
}

bool part_open(struct part *part, struct subquery *subqueries, struct error *err) {
    size_t d = part->model->columns.d;
    part->subqueries = subqueries;
    part->versions = 1;
    if (!(part->x = new_doubles(part->m * d)))
        return fail_memory(err);
    for (size_t i = 0; i < part->m; i++)
        memcpy(part->x + i * d, part->query->x + part->points[i] * d, d * sizeof(double));
    if (has_gaps(part->x, part->m * d) && !draw_versions(part, err))
        return false;
    for (size_t version = 0; version < part->versions; version++)
        list_version(part, part->x + version * part->m * d);
    return true;
}

void part_close(struct part *part) {
    free(part->x);
    part->x = NULL;
}

void part_weigh(const struct part *part, size_t point, double *weights) {
    /* The plain model has no weight of its own, and takes it all only when nothing else has any. */
    static const double LAST_RESORT = 1e-200;
    double total = 0;
    for (size_t i = 0; i < part->count; i++) {
        const struct member *member = part->subqueries[i].member;
        weights[i] =
            reads_point(part, member, part->subqueries[i].x, point) ? fmax(member->weight, LAST_RESORT) : 0;
        total += weights[i];
    }
    for (size_t i = 0; i < part->count; i++)
        weights[i] = weights[i] == LAST_RESORT && total > 1e10 * LAST_RESORT ? 0 : weights[i] / total;
}

/* Noise that the query gives is in the data's units, and carries over to first order. */
struct latent part_latent(const struct part *part, const struct subquery *subquery, size_t point) {
    const struct member *member = subquery->member;
    struct latent latent = latent_at(member, &subquery->answer, point);
    if (gp_support_of(member->form->gp.likelihood) != GP_REALS) {
        if (member->form->gp.likelihood != GP_BERNOULLI)
            latent.log_exposure = gp_log_exposure(part->query->exposure, part->points[point]);
    } else if (part->query->noise) {
        struct transform transform = member_transform(member);
        double y = transform_inverse(transform, latent.mean);
        latent.noise = transform_allows(transform, y)
                           ? transform_noise(transform, y, part->query->noise[part->points[point]])
                           : 0;
    }
    return latent;
}

struct predictive part_predictive(const struct part *part, const struct subquery *subquery, size_t point) {
    return predictive_of(subquery->member, part_latent(part, subquery, point), part->query->include_noise);
}
