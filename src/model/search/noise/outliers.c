#include "model/search/noise/outliers.h"

#include "base/util.h"
#include "model/search/noise/convert.h"
#include "model/search/noise/diagnose.h"
#include "model/search/noise/isolate.h"

#include <stdlib.h>
#include <string.h>

/* The worst strays hide the next worst, except among the narrow limits of a seasonal series. */
enum { ROUNDS = 3 };

/* Once the fit is rid of them, the worst stray must lie this many deviations out. Where the uncertainty
 * is more about the function than about the noise, as for a simulator or a series that wanders with no
 * season, it is less to be trusted. */
static const double PROVEN = 5, PROVEN_WITHOUT_NOISE = 15;

/* Student's t gives a row up once its squared score is several times the degrees of freedom. Beside a peak or
 * a step, those are raised until it does not. */
static const double SQUARES_A_DEGREE = 3, MOST_DEGREES = 40;

struct cleaning {
    struct noise_trial *trial;
    bool *absent; /* for each of the set's rows */
    bool active;
    bool has_features;     /* a peak or a step, whose rows must keep their weight */
    struct held_out plain; /* in place of the first leader, or empty */
    struct search_set kept;
    struct noise_trial of_kept;
};

static const struct held_out *latest_leader(const struct cleaning *c) {
    return c->kept.data.n ? &c->of_kept.leader : c->plain.answer.mean ? &c->plain : &c->trial->leader;
}

/* Takes the strays among the rows that are left out of them. It is no longer active if there are none. */
static bool take_out_strays(struct cleaning *c) {
    const struct gp_data *data = &c->trial->set->data;
    struct error *err = &trial_run(c->trial)->error;
    bool *strays = calloc(data->n, sizeof *strays);
    size_t *rows = calloc(data->n, sizeof *rows), count = 0;
    struct isolation found = {0};
    bool ok = ((strays && rows) || fail_memory(err)) &&
              isolate_strays(c->trial->search, latest_leader(c), strays, &found);
    c->active = ok && found.strays > 0;
    c->has_features |= found.features > 0;
    for (size_t i = 0, left = 0; c->active && i < data->n; i++) {
        c->absent[i] = c->absent[i] || strays[left++];
        if (!c->absent[i])
            rows[count++] = i;
    }
    if (c->active) {
        search_set_clear(&c->kept);
        ok = gp_data_select(&c->kept.data, data, rows, count, err);
    }
    free(strays);
    free(rows);
    return ok;
}

/* A member has to take the strays too. So a negative one rules out transforms, and so does a 0, unless the
 * rest have zeros too and will get no logarithm. */
static bool may_transform(const struct cleaning *c) {
    const struct gp_data *data = &c->trial->set->data;
    bool rest_positive = first_forbidden(TRANSFORM_LOG, &c->kept.data) == c->kept.data.n;
    return c->trial->search->spec->transform_given ||
           first_forbidden(rest_positive ? TRANSFORM_LOG : TRANSFORM_BOX_COX, data) == data->n;
}

static void keep_members_that_take(struct mixture *mixture, const struct gp_data *data) {
    for (size_t i = 0; i < mixture->count; i++)
        mixture->members[i].weight *= form_takes(mixture->members[i].form, data);
    mixture_normalise(mixture);
}

static bool search_the_rest(struct cleaning *cleanings, size_t count, struct search_set **sets,
                            struct held_out **leaders) {
    const struct search *search = cleanings->trial->search;
    bool ok = true;
    size_t taken = 0;
    for (int transforms = 0; ok && transforms < 2; transforms++) {
        taken = 0;
        for (struct cleaning *c = cleanings; c < cleanings + count; c++) {
            if (c->active && may_transform(c) == transforms)
                sets[taken++] = &c->kept;
        }
        ok = search_afresh(search, sets, taken, transforms);
    }
    taken = 0;
    for (struct cleaning *c = cleanings; ok && c < cleanings + count; c++) {
        if (c->active)
            keep_members_that_take(&c->kept.mixture, &c->trial->set->data);
        if ((c->active &= c->kept.mixture.count > 0)) {
            sets[taken] = &c->kept;
            leaders[taken++] = &c->of_kept.leader;
        }
    }
    ok = ok && hold_out_leaders(search, sets, leaders, taken);
    for (struct cleaning *c = cleanings; ok && c < cleanings + count; c++) {
        c->active &= !is_seasonal(&c->trial->leader.member);
        ok = !c->active || diagnose_trial(&c->of_kept) || fail_memory(&search->call->run.error);
        c->active &= c->of_kept.diagnosis.gross;
    }
    return ok;
}

/* Tunes Student's t for a member that was found without the strays. `proven` says that some still are strays.
 */
static bool tune_for(const struct cleaning *c, const struct member *member, struct conversion *conversion,
                     bool *proven) {
    const struct search *search = c->trial->search;
    const struct gp_data *data = &c->trial->set->data;
    struct error *err = &search->call->run.error;
    double noise = member_noise(member);
    struct gp_moments *errors = calloc(data->n, sizeof *errors);
    struct gp_data seen = {0};
    bool answered = false;
    bool ok = (errors || fail_memory(err)) &&
              form_data(member->form, member->power, search->columns, data, &seen, NULL, err) &&
              errors_without(search, member, &seen, c->absent, errors, &answered);
    double worst_kept = 0;
    bool seasonal = is_seasonal(member);
    *proven = false;
    for (size_t i = 0; ok && answered && i < data->n; i++) {
        double latent = fmax(errors[i].variance - noise, 0),
               score = fabs(errors[i].mean) / sqrt(errors[i].variance);
        bool doubtful = !seasonal && (latent > noise || is_a_walk(member));
        *proven |= c->absent[i] && score > (doubtful ? PROVEN_WITHOUT_NOISE : PROVEN);
        worst_kept = c->absent[i] ? worst_kept : fmax(worst_kept, score);
        errors[i] = (struct gp_moments){seen.y[i] - errors[i].mean, latent}; /* now its cavity */
    }
    *conversion = (struct conversion){.likelihood = GP_STUDENT_T, .values = {noise, 3}, .noise = noise};
    ok = ok && (!answered || tune_conversion(search, &seen, errors, conversion, NULL));
    double degrees = fmin(worst_kept * worst_kept / SQUARES_A_DEGREE, MOST_DEGREES);
    if (c->has_features && degrees > conversion->values[1] && !search->spec->likelihood_given)
        *conversion =
            (struct conversion){.likelihood = GP_STUDENT_T, .values = {noise, degrees}, .noise = noise};
    gp_data_clear(&seen);
    free(errors);
    return ok;
}

/* Where the rows that are left have no noise, or still have heavy tails, the others follow some other rule,
 * unless they are few or have values that y does not otherwise take. Student's t would leave no room for
 * them. */
static bool are_exceptions(const struct cleaning *c) {
    static const double FEW_ROWS = 2, FEW_SHARE = 0.01, HEAVY_GAIN_A_ROW = 0.03;
    const struct gp_data *data = &c->trial->set->data;
    double range[2], within = 0;
    gp_column_range(c->kept.data.y, c->kept.data.n, 1, range);
    for (size_t i = 0; i < data->n; i++)
        within += c->absent[i] && data->y[i] >= range[0] && data->y[i] <= range[1];
    return within > FEW_ROWS + FEW_SHARE * (double)data->n && !c->trial->search->spec->likelihood_given &&
           c->of_kept.leader.answer.mean && !is_seasonal(&c->trial->leader.member) &&
           (is_noiseless(&c->of_kept.leader) ||
            c->of_kept.diagnosis.heavy_gain > HEAVY_GAIN_A_ROW * (double)data->n);
}

static bool adopt_if_proven(struct cleaning *c) {
    const struct search *search = c->trial->search;
    struct search_set *set = c->trial->set;
    struct mixture mixture = {0}, *found = &c->kept.mixture;
    struct conversion leading, other;
    struct transform transform = member_transform(&c->of_kept.leader.member), last = transform;
    bool proven, also;
    bool ok = tune_for(c, &c->of_kept.leader.member, &leading, &proven);
    thin_mixture(found, set->data.n);
    other = leading;
    for (const struct member *member = found->members; ok && proven && member < found->members + found->count;
         member++) {
        struct transform own = member_transform(member);
        bool leads = own.type == transform.type && own.power == transform.power;
        if (!leads && (own.type != last.type || own.power != last.power)) {
            ok = tune_for(c, member, &other, &also);
            last = own;
        }
        ok = ok && add_converted(search, &set->data, member, leads ? &leading : &other, &mixture);
    }
    if (ok && proven) {
        replace_members(set, &mixture);
        memcpy(set->summary, c->kept.summary, sizeof set->summary);
    }
    mixture_clear(&mixture);
    return ok;
}

/* A log scale sets the lowest rows of a curve far apart, so the search may have chosen one to fit a stray
 * there. The plain model then judges first, as it does where one row dominates. */
static bool choose_first_judge(struct cleaning *c) {
    const struct search *search = c->trial->search;
    const struct search_set *set = c->trial->set;
    bool bent = set->data.d == 1 && c->trial->leader.member.form->log_inputs && !search->spec->log_inputs;
    return (!bent && !c->trial->diagnosis.dominated) ||
           hold_out(search, &(struct member){search->plain_form, 1, 0, (double *)set->plain}, &set->data,
                    &c->plain);
}

bool discount_strays(struct noise_trial **trials, size_t count) {
    if (count == 0)
        return true;
    struct error *err = &trial_run(*trials)->error;
    struct cleaning *cleanings = calloc(count, sizeof *cleanings);
    struct search_set **sets = calloc(count, sizeof(struct search_set *));
    struct held_out **leaders = calloc(count, sizeof(struct held_out *));
    bool ok = (cleanings && sets && leaders) || fail_memory(err);
    for (size_t i = 0; ok && i < count; i++) {
        struct cleaning *c = &cleanings[i];
        *c = (struct cleaning){
            .trial = trials[i], .absent = calloc(trials[i]->set->data.n, 1), .active = true};
        c->of_kept = (struct noise_trial){.search = trials[i]->search, .set = &c->kept};
        ok = (c->absent || fail_memory(err)) && choose_first_judge(c);
    }
    for (size_t round = 0; ok && round < ROUNDS && clock_seconds() < (*trials)->search->deadline; round++) {
        for (size_t i = 0; ok && i < count; i++)
            ok = !cleanings[i].active || take_out_strays(&cleanings[i]);
        ok = ok && search_the_rest(cleanings, count, sets, leaders);
    }
    for (struct cleaning *c = cleanings; c && c < cleanings + count; c++) {
        ok = ok && (c->kept.mixture.count == 0 || are_exceptions(c) || adopt_if_proven(c));
        held_out_clear(&c->plain);
        held_out_clear(&c->of_kept.leader);
        search_set_clear(&c->kept);
        free(c->absent);
    }
    free(cleanings);
    free((void *)sets);
    free((void *)leaders);
    return ok;
}
