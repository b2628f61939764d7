#include "model/search/tabular/members.h"

#include "base/util.h"
#include "gp/learn/measure.h"
#include "model/search/tabular/summary.h"
#include "model/search/tabular/weigh.h"

#include <math.h>

/* Nats a row that are not worth more members of a large set, each with a factor of its own. */
static const double LEAST_GAIN = 0.01;
/* Past this many rows a factor takes over a gigabyte, and several might not stay on the device together. */
enum { MOST_MIXED_ROWS = 16384 };

static bool stays_below_one(enum transform_type transform) {
    return transform == TRANSFORM_LOGIT || transform == TRANSFORM_ARCSINE;
}

/* Nothing replaces the baseline without having been compared with it on all the rows. */
static void put_out_unsound(struct selection *selection) {
    bool compared =
        selection_has_all_rows(selection) && selection->candidates[0].standing == CANDIDATE_SCORED;
    bool shares = stays_below_one(selection_heaviest(selection)->design.transform.type);
    for (struct candidate *c = selection->candidates; c < selection->candidates + selection->count; c++) {
        if (!compared || (shares && !stays_below_one(c->design.transform.type)))
            c->standing = CANDIDATE_OUT;
    }
}

bool selection_decide(struct selection *selection) {
    if (!selection_weigh(selection))
        return false;
    size_t n = selection->rows->n;
    bool one_is_enough =
        n > MOST_MIXED_ROWS || (n >= MANY_ROWS && selection_mixture_gain(selection) < LEAST_GAIN);
    put_out_unsound(selection);
    selection_keep_heaviest(selection, one_is_enough ? 1 : MOST_CANDIDATES, LEAST_WEIGHT, false);
    if (!selection_weigh(selection))
        return false;
    if (selection_heaviest(selection)->weight > 0)
        selection_summarise(selection);
    return true;
}

/* Whether y has shown itself to be a quantity that cannot be negative: it piles up at 0, or does best under a
 * transform. */
static bool stops_at_zero(const struct selection *selection) {
    const struct gp_data *data = &selection->set->data;
    struct learn_column y = learn_measure_column(data->y, data->n, 1);
    size_t zeros = 0;
    for (size_t i = 0; i < data->n; i++)
        zeros += data->y[i] == 0;
    return !selection->two_valued && y.low + y.range > LEAST_POWERED &&
           search_allows(selection->search, selection->set, TRANSFORM_BOX_COX) &&
           (zeros > max_size(data->n / 20, 2) ||
            selection_heaviest(selection)->design.transform.type != TRANSFORM_NONE);
}

/* A candidate with draws is shared out among as many pairs of them as its weight earns. */
static bool add_members(const struct candidate *candidate, const struct design *design, struct error *err) {
    const struct selection *selection = candidate->selection;
    struct member_form form;
    struct member member = {.power = design->transform.power};
    if (design_form(selection, design, &form, err))
        member.form = form_list_add(selection->search->forms, &form, &selection->set->data, err);
    gp_spec_clear(&form.gp);
    size_t draws = 2 * (size_t)lround(candidate->weight * (double)candidate->draws / 2);
    bool ok = member.form != NULL;
    for (size_t i = draws > 0; ok && i <= draws; i++) {
        member.weight = candidate->weight / (double)max_size(draws, 1);
        member.values = candidate->values + i * candidate->width;
        ok = mixture_add(&selection->set->mixture, &member, err);
    }
    return ok;
}

/* Box-Cox with a power of 1 is the same GP as no transform, with what falls below 0 moved to 0. */
bool selection_add_members(struct selection *selection, struct error *err) {
    bool clipped = stops_at_zero(selection), ok = true;
    for (struct candidate *c = selection->candidates; ok && c < selection->candidates + selection->count;
         c++) {
        struct design design = c->design;
        if (clipped && design.transform.type == TRANSFORM_NONE)
            design.transform = (struct transform){TRANSFORM_BOX_COX, 1};
        if (c->standing == CANDIDATE_SCORED)
            ok = add_members(c, &design, err);
    }
    return ok;
}
