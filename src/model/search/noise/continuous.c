#include "model/search/noise/continuous.h"

#include "base/util.h"
#include "model/search/noise/convert.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SEARCHED_ROWS = 1024 };

/* In nats of left-out density. */
static const double LEAST_GAIN = 3;
/* From this gain a row, the noise is so uneven that it has misled the search for the kernel. */
static const double MISLEADING_GAIN = 0.12;
/* A likelihood that takes a real peak or a long tail for noise gains density, but its mean gets worse. The
 * squared error may grow by this share; very uneven noise leaves it to few rows, and so to chance. */
static const double LEAST_EXCESS = 0.02, MOST_EXCESS = 0.15, EXCESS_A_NAT = 0.5;

struct attempt {
    struct noise_trial *trial;
    struct conversion conversion;
    struct held_out converted; /* the leader under the likelihood */
    double *site_noise;
};

static bool tune_on(const struct attempt *attempt, const struct held_out *held_out,
                    struct conversion *conversion, double *site_noise) {
    struct gp_moments *cavities = held_out_cavities(held_out);
    bool ok = (cavities || fail_memory(&trial_run(attempt->trial)->error)) &&
              tune_conversion(attempt->trial->search, &held_out->seen, cavities, conversion, site_noise);
    free(cavities);
    return ok;
}

static bool hold_out_converted(struct attempt *attempt, const struct member *gaussian, struct held_out *out) {
    const struct noise_trial *trial = attempt->trial;
    struct member member;
    bool ok = convert_member(trial->search, &trial->set->data, gaussian, &attempt->conversion, &member) &&
              hold_out(trial->search, &member, &trial->set->data, out);
    free(member.values);
    return ok;
}

/* The likelihood's values are in the units of a transform, so each other one has its own tuned. */
static bool convert_all(struct attempt *attempt, struct mixture *from, struct mixture *to) {
    const struct noise_trial *trial = attempt->trial;
    struct transform leading = member_transform(&trial->leader.member), last = leading;
    struct conversion other = attempt->conversion;
    struct held_out held_out = {0};
    bool ok = true;
    thin_mixture(from, trial->set->data.n);
    for (const struct member *member = from->members; ok && member < from->members + from->count; member++) {
        struct transform own = member_transform(member);
        bool leads = own.type == leading.type && own.power == leading.power;
        if (!leads && (own.type != last.type || own.power != last.power)) {
            other.values[0] = other.noise = member_noise(member);
            ok = hold_out(trial->search, member, &trial->set->data, &held_out) &&
                 tune_on(attempt, &held_out, &other, NULL);
            last = own;
        }
        ok = ok && add_converted(trial->search, &trial->set->data, member,
                                 leads ? &attempt->conversion : &other, to);
    }
    held_out_clear(&held_out);
    return ok;
}

static bool is_no_worse_in_the_mean(const struct noise_trial *trial, struct scores scores) {
    struct scores gaussian = held_out_scores(&trial->leader, &trial->set->data, false);
    double gain = (scores.log_density - gaussian.log_density) / (double)trial->set->data.n;
    double excess = fmin(fmax(EXCESS_A_NAT * gain, LEAST_EXCESS), MOST_EXCESS);
    return scores.squared_error <= (1 + excess) * gaussian.squared_error;
}

/* Where many rows fit almost exactly, Student's t can gain density on those and give up on the rest. */
static bool is_no_worse_in_the_intervals(const struct attempt *attempt) {
    static const double MOST_RATIO = 1.03;
    const struct gp_data *data = &attempt->trial->set->data;
    return held_out_interval_score(trial_run(attempt->trial), &attempt->converted, data) <=
           MOST_RATIO * held_out_interval_score(trial_run(attempt->trial), &attempt->trial->leader, data);
}

/* Searches for the kernel again, with each row's noise as now found. Leaves `to` empty if that is no better.
 */
static bool search_with_noise(struct attempt *attempt, double to_beat, struct mixture *to) {
    struct noise_trial *trial = attempt->trial;
    struct search_set again = {0}, *sets[] = {&again};
    struct held_out leader = {0}, converted = {0}, *outs[] = {&leader};
    struct gp_data noisy = trial->set->data;
    struct conversion before = attempt->conversion;
    noisy.noise = attempt->site_noise;
    attempt->conversion.noise = 0;
    bool ok = gp_data_select(&again.data, &noisy, NULL, noisy.n, &trial_run(trial)->error) &&
              search_afresh(trial->search, sets, 1, false) &&
              (again.mixture.count == 0 || (hold_out_leaders(trial->search, sets, outs, 1) &&
                                            hold_out_converted(attempt, &leader.member, &converted)));
    struct scores scores = held_out_scores(&converted, &trial->set->data, false);
    if (ok && scores.log_density > to_beat && is_no_worse_in_the_mean(trial, scores)) {
        ok = tune_on(attempt, &converted, &attempt->conversion, NULL) &&
             convert_all(attempt, &again.mixture, to);
        memcpy(trial->set->summary, again.summary, sizeof again.summary);
    }
    attempt->conversion = before;
    held_out_clear(&leader);
    held_out_clear(&converted);
    search_set_clear(&again);
    return ok;
}

/* A rough kernel may then have been chosen to pass for the noise, and gain little by the likelihood. So what
 * the errors promised counts as well as that `gain`. */
static bool was_misled(const struct attempt *attempt, double gain) {
    const struct noise_trial *trial = attempt->trial;
    size_t n = trial->set->data.n;
    return attempt->conversion.likelihood == GP_HETEROSCEDASTIC && n <= MOST_SEARCHED_ROWS &&
           fmax(gain, trial->diagnosis.uneven_gain) > MISLEADING_GAIN * (double)n &&
           trial->leader.member.form->transform == TRANSFORM_NONE &&
           clock_seconds() < trial->search->deadline;
}

/* Takes the members of a second search, if it was `misled` and they beat `log_density`; or else the present
 * ones, if they are `better` under the likelihood. */
static bool adopt(struct attempt *attempt, double log_density, bool misled, bool better) {
    struct noise_trial *trial = attempt->trial;
    struct search_set *set = trial->set;
    bool uneven = attempt->conversion.likelihood == GP_HETEROSCEDASTIC;
    struct mixture mixture = {0};
    bool ok = true;
    if (is_costly(trial->search, &set->data)) {
        ok = mixture_add(&mixture, &attempt->converted.member, &trial_run(trial)->error);
    } else {
        ok = (!attempt->converted.answer.mean || tune_on(attempt, &attempt->converted, &attempt->conversion,
                                                         misled ? attempt->site_noise : NULL)) &&
             (!misled || search_with_noise(attempt, log_density, &mixture)) &&
             (mixture.count || !better || convert_all(attempt, &set->mixture, &mixture));
    }
    if (ok && mixture.count > 0) {
        replace_members(set, &mixture);
        add_to_summary(set, uneven ? "the noise varies from place to place" : "the noise has heavy tails");
    }
    mixture_clear(&mixture);
    return ok;
}

double least_gain(const struct noise_trial *trial, double usual) {
    static const double IN_A_WALK = 20, COSTLY_A_ROW = 0.03;
    usual = is_a_walk(&trial->leader.member) ? IN_A_WALK : usual;
    return is_costly(trial->search, &trial->set->data) ? COSTLY_A_ROW * (double)trial->set->data.n : usual;
}

bool try_likelihood(struct noise_trial *trial, enum gp_likelihood_type likelihood) {
    const struct gp_data *data = &trial->set->data;
    double noise = member_noise(&trial->leader.member);
    struct attempt attempt = {.trial = trial,
                              .conversion = {.likelihood = likelihood, .values = {noise}, .noise = noise},
                              .site_noise = dev_host_doubles(trial_run(trial), data->n)};
    bool ok = attempt.site_noise && tune_on(&attempt, &trial->leader, &attempt.conversion, NULL) &&
              hold_out_converted(&attempt, &trial->leader.member, &attempt.converted);
    struct scores scores = held_out_scores(&attempt.converted, data, false);
    double gain = scores.log_density - held_out_scores(&trial->leader, data, false).log_density;
    double least = least_gain(trial, LEAST_GAIN);
    bool better =
        trial_must_use(trial, likelihood) || (ok && gain > least && is_no_worse_in_the_mean(trial, scores) &&
                                              is_no_worse_in_the_intervals(&attempt));
    bool misled = attempt.converted.answer.mean && was_misled(&attempt, gain);
    ok = ok && dev_ok(trial_run(trial));
    if (ok && (better || misled))
        ok = adopt(&attempt, scores.log_density + (better ? 0 : fmax(least - gain, 0)), misled, better);
    held_out_clear(&attempt.converted);
    free(attempt.site_noise);
    return ok;
}
