#include "model/search/tabular/members.h"

#include "base/util.h"
#include "gp/learn/measure.h"
#include "model/search/tabular/summary.h"
#include "model/search/tabular/weigh.h"

#include <math.h>

/* Nats a row that are not worth more members of a large set, each with a factor of its own. */
static const double LEAST_GAIN = 0.01;

static bool stays_below_one(enum transform_type transform) {
    return transform == TRANSFORM_LOGIT || transform == TRANSFORM_ARCSINE;
}

/* Nothing replaces the yardstick without having been compared with it on all the rows. */
static void put_out_unsound(struct contest *contest) {
    bool compared = contest_has_all_rows(contest) && contest->candidates[0].standing == CANDIDATE_SCORED;
    bool shares = stays_below_one(contest_heaviest(contest)->design.transform.type);
    for (struct candidate *c = contest->candidates; c < contest->candidates + contest->count; c++) {
        if (!compared || (shares && !stays_below_one(c->design.transform.type)))
            c->standing = CANDIDATE_OUT;
    }
}

bool contest_decide(struct contest *contest) {
    if (!contest_weigh(contest))
        return false;
    bool one_is_enough = contest->rows->n >= MANY_ROWS && contest_mixture_gain(contest) < LEAST_GAIN;
    put_out_unsound(contest);
    contest_keep_heaviest(contest, one_is_enough ? 1 : MOST_CANDIDATES, LEAST_WEIGHT, false);
    if (!contest_weigh(contest))
        return false;
    if (contest_heaviest(contest)->weight > 0)
        contest_summarise(contest);
    return true;
}

/* Whether y has shown itself to be a quantity that cannot be negative: it piles up at 0, or does best under a
 * transform. */
static bool stops_at_zero(const struct contest *contest) {
    const struct gp_data *data = &contest->set->data;
    struct learn_column y = learn_measure_column(data->y, data->n, 1);
    size_t zeros = 0;
    for (size_t i = 0; i < data->n; i++)
        zeros += data->y[i] == 0;
    return !contest->two_valued && y.low + y.range > LEAST_POWERED &&
           search_allows(contest->search, contest->set, TRANSFORM_BOX_COX) &&
           (zeros > max_size(data->n / 20, 2) ||
            contest_heaviest(contest)->design.transform.type != TRANSFORM_NONE);
}

/* A candidate with draws is shared out among as many pairs of them as its weight earns. */
static bool add_members(const struct candidate *candidate, const struct design *design, struct error *err) {
    const struct contest *contest = candidate->contest;
    struct member_form form;
    struct member member = {.power = design->transform.power};
    if (design_form(contest, design, &form, err))
        member.form = form_list_add(contest->search->forms, &form, &contest->set->data, err);
    gp_spec_clear(&form.gp);
    size_t draws = 2 * (size_t)lround(candidate->weight * (double)candidate->draws / 2);
    bool ok = member.form != NULL;
    for (size_t i = draws > 0; ok && i <= draws; i++) {
        member.weight = candidate->weight / (double)max_size(draws, 1);
        member.values = candidate->values + i * candidate->width;
        ok = mixture_add(&contest->set->mixture, &member, err);
    }
    return ok;
}

/* Box-Cox with a power of 1 is the same GP as no transform, with what falls below 0 moved to 0. */
bool contest_add_members(struct contest *contest, struct error *err) {
    bool clipped = stops_at_zero(contest), ok = true;
    for (struct candidate *c = contest->candidates; ok && c < contest->candidates + contest->count; c++) {
        struct design design = c->design;
        if (clipped && design.transform.type == TRANSFORM_NONE)
            design.transform = (struct transform){TRANSFORM_BOX_COX, 1};
        if (c->standing != CANDIDATE_SCORED)
            continue;
        if (c->gp && design.transform.type == c->design.transform.type) {
            contest->set->gp = c->gp;
            c->gp = NULL;
        }
        ok = add_members(c, &design, err);
    }
    return ok;
}
