/* A pilot fit, the plain model under the likelihood, turns each row into a Gaussian site. The Gaussian search
 * then runs on the sites, so seasons, log scales and the rest are found on the scale of the link. */
#include "model/search/noise/discrete.h"

#include "base/util.h"
#include "gp/inference/sites.h"
#include "model/search/learn_member.h"
#include "model/search/noise/convert.h"
#include "model/search/series/profile.h"
#include "table/text/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In nats of left-out probability. Counts win a near tie where the other members would give impossible
 * values, and lose it otherwise. */
static const double HEAD_START = 4, HEAD_START_A_ROW = 0.01, DISPERSION_COST = 1;
/* The pilot also answers where a member that takes logarithms of the inputs cannot. */
static const double PILOT_WEIGHT = 0.1;

struct course {
    struct noise_trial *trial;
    struct held_out pilot;
    struct search_set sites;
    struct conversion conversion;
};

static double common_divisor(double a, double b) {
    while (b > 0) {
        double rest = fmod(a, b);
        a = b;
        b = rest;
    }
    return a;
}

/* Counts are not all multiples of 5 or 10, and they scatter at least as much as Poisson ones. Large counts
 * that scatter more are served as well, and far sooner, by their logarithms. */
bool may_be_counts(const struct noise_trial *trial) {
    static const double LEAST_SCATTER = 0.5, POISSON_SCATTER = 2.5, SMALL = 5, LARGE = 500;
    const struct held_out *leader = &trial->leader;
    const struct gp_data *data = &trial->set->data;
    double least = INFINITY, total = 0, squares = 0, divisor = 0;
    for (size_t i = 0; leader->answer.mean && i < data->n; i++) {
        double miss =
            data->y[i] - transform_inverse(member_transform(&leader->member), leader->answer.mean[i]);
        least = fmin(least, data->y[i]);
        divisor = divisor == 1 ? 1 : common_divisor(divisor, data->y[i]);
        total += data->y[i];
        squares += miss * miss;
    }
    return leader->answer.mean && divisor <= 1 && squares >= LEAST_SCATTER * total &&
           (least <= SMALL || (squares < POISSON_SCATTER * total && total < LARGE * (double)data->n));
}

static bool fit_pilot(struct course *course, enum gp_likelihood_type likelihood) {
    const struct search *search = course->trial->search;
    struct gp_call *call = search->call;
    struct gp_progress progress = call->progress;
    struct model_spec spec = {.gp = spec_under(search, likelihood), .log_inputs = search->spec->log_inputs};
    struct member learned;
    struct gp_model *gp = learn_member(search, &spec, &course->trial->set->data, &learned);
    if (gp && member_copy(&course->pilot.member, &learned, &call->run.error) &&
        gp_data_select(&course->pilot.seen, &gp->data, NULL, gp->data.n, &call->run.error))
        gp_cavities(call, gp, &course->pilot.answer);
    progress.evaluations += gp ? gp->evaluations : 0;
    call->progress = progress;
    gp_model_free(gp);
    return dev_ok(&call->run);
}

/* A row that the pilot all but rules out has a site far off, with a noise to match. Pulled in, it pulls on
 * the function as before, and does not pass for the data's scale. */
static bool make_sites(struct course *course) {
    static const double FURTHEST = 8;
    struct dev_run *run = trial_run(course->trial);
    const struct member *pilot = &course->pilot.member;
    const struct gp_data *data = &course->trial->set->data;
    struct gp_data *rows = &course->sites.data, bare = *data;
    bare.exposure = NULL;
    struct gp_sites *sites = gp_sites_open(&pilot->form->gp, data, &run->error);
    bool ok = sites && gp_data_select(rows, &bare, NULL, data->n, &run->error) &&
              (rows->noise = dev_host_room(run, data->n));
    if (ok) {
        for (size_t i = 0; i < data->n; i++)
            sites->cavities[i] =
                (struct gp_moments){course->pilot.answer.mean[i], course->pilot.answer.variance[i]};
        sites->kind->start(sites, course->conversion.values);
        ok = gp_sites_revise(sites, run, course->conversion.values);
    }
    for (size_t i = 0; ok && i < data->n; i++) {
        struct gp_site site = sites->proposed[i];
        double middle = gp_site_joined(site, sites->cavities[i]).mean;
        double share = fmin(FURTHEST / fabs(site.target - middle), 1);
        rows->y[i] = middle + share * (site.target - middle);
        rows->noise[i] = share * site.noise;
    }
    gp_sites_close(sites);
    return dev_ok(run);
}

static double log_probability(const struct held_out *held_out, const struct gp_data *data,
                              double dispersion) {
    const struct gp_likelihood_kind *kind =
        gp_likelihood_kinds[dispersion > 0 ? GP_NEGATIVE_BINOMIAL : GP_POISSON];
    size_t stride = divide_up(data->n, 4096);
    double sum = 0;
    for (size_t i = 0; i < data->n; i += stride) {
        struct gp_outcome outcome = {
            {held_out->answer.mean[i] + gp_log_exposure(data->exposure, i), held_out->answer.variance[i]},
            0,
            dispersion};
        sum += kind->log_density(&outcome, data->y[i]);
    }
    return sum;
}

/* The pilot takes for dispersion whatever its kernel misses, such as a season. But left-out rows flatter a
 * kernel that was learned from them, so less dispersion has to gain a nat for each of its parameters. Says
 * whether it changed. */
static bool lower_dispersion(struct course *course, const struct held_out *leader) {
    enum { MOST_STEPS = 20 };
    static const double STEP = 0.7;
    const struct model_spec *request = course->trial->search->spec;
    const struct gp_parameter *given = &request->gp.likelihood_shapes[0];
    const struct gp_data *data = &course->trial->set->data;
    struct conversion *conversion = &course->conversion;
    if (conversion->likelihood != GP_NEGATIVE_BINOMIAL || given->fixed || !leader->answer.mean)
        return false;
    double dispersion = conversion->values[0], first = log_probability(leader, data, dispersion),
           best = first;
    for (size_t i = 0; i < MOST_STEPS && STEP * dispersion >= given->min; i++) {
        double lower = log_probability(leader, data, STEP * dispersion);
        if (!(lower > best))
            break;
        best = lower;
        dispersion *= STEP;
    }
    bool lowered = best > first + (double)member_value_count(&leader->member);
    conversion->values[0] = lowered ? dispersion : conversion->values[0];
    bool needless = lowered
                        ? log_probability(leader, data, 0) > best - DISPERSION_COST
                        : log_probability(&course->pilot, data, 0) >
                              log_probability(&course->pilot, data, conversion->values[0]) - DISPERSION_COST;
    if (needless && !request->likelihood_given)
        conversion->likelihood = GP_POISSON;
    return lowered;
}

/* Sets `leader` to the heaviest of the members that were found on the sites, under the likelihood. */
static bool convert_leader(struct course *course, struct held_out *leader) {
    const struct search *search = course->trial->search;
    struct member member;
    bool ok = convert_member(search, &course->trial->set->data, mixture_leader(&course->sites.mixture),
                             &course->conversion, &member) &&
              hold_out(search, &member, &course->trial->set->data, leader);
    free(member.values);
    return ok;
}

static void summarise(const struct course *course, const char *found) {
    const struct columns *columns = course->trial->search->columns;
    const struct levels *classes = &columns->classes;
    enum gp_likelihood_type likelihood = course->conversion.likelihood;
    struct phrase what =
        likelihood == GP_BERNOULLI
            ? phrase("The chance of \"%.40s\"", classes->count == 2 ? classes->labels[1] : "1")
            : phrase("The rate of %s counts", likelihood == GP_POISSON ? "Poisson" : "overdispersed");
    struct search_set *set = course->trial->set;
    /* A site is so noisy that a table's summary would see no pattern in any. */
    if (!*found || (columns->d > 1 && series_time_input(columns, &set->data) == SIZE_MAX))
        found = NULL;
    if (found)
        snprintf(set->summary, sizeof set->summary, "%.70s. %.180s", what.text, found);
    else
        snprintf(set->summary, sizeof set->summary, "%.70s, as a function of %zu input%s", what.text,
                 columns->d, columns->d == 1 ? "" : "s");
}

static bool adopt(struct course *course, double pilot_weight) {
    const struct search *search = course->trial->search;
    struct search_set *set = course->trial->set;
    struct mixture mixture = {0}, *found = &course->sites.mixture;
    bool ok = true, reads_all = false;
    thin_mixture(found, set->data.n);
    for (size_t i = 0; ok && pilot_weight < 1 && i < found->count; i++) {
        reads_all |= !found->members[i].form->log_inputs || search->spec->log_inputs;
        found->members[i].weight *= 1 - pilot_weight;
        ok = add_converted(search, &set->data, &found->members[i], &course->conversion, &mixture);
    }
    course->pilot.member.weight = reads_all ? pilot_weight : fmax(pilot_weight, PILOT_WEIGHT);
    ok = ok && (course->pilot.member.weight == 0 ||
                add_converted(search, &set->data, &course->pilot.member, &course->conversion, &mixture));
    if (ok) {
        replace_members(set, &mixture);
        summarise(course, pilot_weight < 1 ? course->sites.summary : "");
    }
    mixture_clear(&mixture);
    return ok;
}

static double score_to_beat(const struct noise_trial *trial, struct scores continuous) {
    const struct gp_data *data = &trial->set->data;
    if (!trial->leader.answer.mean)
        return -INFINITY;
    double range[2];
    gp_column_range(data->y, data->n, 1, range);
    bool goes_negative = range[0] == 0 || trial->leader.member.form->transform == TRANSFORM_NONE;
    return continuous.log_density -
           (goes_negative ? HEAD_START + HEAD_START_A_ROW * (double)data->n : -HEAD_START);
}

/* Many zeros favour counts in probability, even where the link ill suits the rest, as for scores with a
 * ceiling.
 */
static bool errs_no_more(const struct noise_trial *trial, struct scores counts, struct scores continuous) {
    static const double MOST_RATIO = 1.1, CHANCE = 2; /* the second over the root of the rows */
    const struct gp_data *data = &trial->set->data;
    return !trial->leader.answer.mean ||
           counts.squared_error <=
               (MOST_RATIO + CHANCE / sqrt((double)data->n)) * continuous.squared_error + 1;
}

/* The pilot stays unless the search on the sites did about as well on the true likelihood. */
static bool finish(struct course *course) {
    static const double TIE = 2;
    const struct gp_data *data = &course->trial->set->data;
    struct held_out leader = {0};
    bool ok = course->sites.mixture.count == 0 || convert_leader(course, &leader);
    if (ok && lower_dispersion(course, &leader))
        ok = convert_leader(course, &leader);
    struct scores of_found = held_out_scores(&leader, data, true),
                  of_pilot = held_out_scores(&course->pilot, data, true),
                  continuous = held_out_scores(&course->trial->leader, data, true);
    double found = of_found.log_density, pilot = of_pilot.log_density;
    if (found < pilot - TIE && course->conversion.likelihood != GP_BERNOULLI) {
        course->conversion = (struct conversion){.likelihood = course->pilot.member.form->gp.likelihood,
                                                 .values = {member_shape(&course->pilot.member)}};
        lower_dispersion(course, &course->pilot);
    }
    if (ok && !(fmax(found, pilot) < score_to_beat(course->trial, continuous)) &&
        errs_no_more(course->trial, found < pilot - TIE ? of_pilot : of_found, continuous))
        ok = adopt(course, found < pilot - TIE ? 1 : 0);
    held_out_clear(&leader);
    return ok;
}

static bool start(struct course *course, enum gp_support support) {
    const struct search *search = course->trial->search;
    enum gp_likelihood_type likelihood = search->spec->likelihood_given ? search->spec->gp.likelihood
                                         : support == GP_BINARY         ? GP_BERNOULLI
                                                                        : GP_NEGATIVE_BINOMIAL;
    if (!fit_pilot(course, likelihood))
        return course->trial->set->mixture.count > 0 && error_forgive(&search->call->run.error);
    course->conversion =
        (struct conversion){.likelihood = likelihood, .values = {member_shape(&course->pilot.member)}};
    double range[2];
    gp_column_range(course->trial->set->data.y, course->trial->set->data.n, 1, range);
    return range[0] == range[1] || clock_seconds() > search->deadline ||
           is_costly(search, &course->trial->set->data) || make_sites(course);
}

bool search_discrete(struct noise_trial **trials, size_t count, enum gp_support support) {
    if (count == 0)
        return true;
    const struct search *search = (*trials)->search;
    struct course *courses = calloc(count, sizeof *courses);
    struct search_set **sets = calloc(count, sizeof(struct search_set *));
    size_t taken = 0;
    bool ok = (courses && sets) || fail_memory(&search->call->run.error);
    for (size_t i = 0; ok && i < count; i++) {
        courses[i].trial = trials[i];
        ok = start(&courses[i], support);
        if (courses[i].sites.data.n)
            sets[taken++] = &courses[i].sites;
    }
    ok = ok && search_afresh(search, sets, taken, false);
    for (size_t i = 0; courses && i < count; i++) {
        ok = ok && (!courses[i].pilot.answer.mean || finish(&courses[i]));
        held_out_clear(&courses[i].pilot);
        search_set_clear(&courses[i].sites);
    }
    free(courses);
    free((void *)sets);
    return ok;
}
