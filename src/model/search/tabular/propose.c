#include "model/search/tabular/propose.h"

#include "base/util.h"
#include "gp/learn/measure.h"
#include "model/search/tabular/weigh.h"

#include <math.h>
#include <string.h>

enum {
    CHOICE_ROWS = 8,      /* the fewest on which leaving rows out can choose */
    ROTATION_ROWS = 20,   /* the fewest that can show an orientation */
    SUM_ROWS = 30,        /* a rough part beside a smooth one */
    TWO_SCALE_ROWS = 100, /* and two scales of variation */
    ROWS_PER_INPUT = 50,  /* from which even noisy data can tell close candidates apart */
};

/* Over a narrower range of y than this ratio, every power is nearly straight. */
static const double LEAST_RATIO = 1.5;
/* The share of y's variance that is left unexplained. */
static const double LITTLE_NOISE = 0.06;
static const double ROTATION_LEAD = 1.5, ADDITIVE_LEAD = 1.5; /* standard errors */

#define FOURTH_ROOT 0.25
static const struct transform TRANSFORMS[] = {
    {TRANSFORM_NONE, 0}, {TRANSFORM_BOX_COX, 0.5}, {TRANSFORM_BOX_COX, FOURTH_ROOT},
    {TRANSFORM_LOG, 0},  {TRANSFORM_LOGIT, 0},     {TRANSFORM_ARCSINE, 0}};

static bool has_manhattan(const struct design *design) {
    return design->distance == DISTANCE_MANHATTAN || design->plus_manhattan;
}

/* The best candidate, or the best of those with no Manhattan kernel; NULL when none is scored. */
static const struct candidate *best_of(const struct selection *selection, bool with_manhattan) {
    const struct candidate *best = NULL;
    for (const struct candidate *c = selection->candidates; c < selection->candidates + selection->count;
         c++) {
        if (c->standing == CANDIDATE_SCORED && (with_manhattan || !has_manhattan(&c->design)) &&
            (!best || c->score > best->score))
            best = c;
    }
    return best;
}

/* NULL when it is not scored. */
static struct candidate *manhattan_of(struct selection *selection) {
    for (struct candidate *c = selection->candidates; c < selection->candidates + selection->count; c++) {
        if (c->standing == CANDIDATE_SCORED && c->design.distance == DISTANCE_MANHATTAN)
            return c;
    }
    return NULL;
}

/* The logarithm and the logit do not reach the ends of their ranges, where a fourth root and the arcsine
 * stand in for them. */
static bool is_worth_trying(const struct selection *selection, struct transform transform) {
    if (!search_allows(selection->search, selection->set, transform.type))
        return false;
    if (transform.type == TRANSFORM_NONE)
        return true;
    const struct gp_data *data = &selection->set->data;
    struct learn_column y = learn_measure_column(data->y, data->n, 1);
    bool at_zero = isfinite(selection->low_edge), at_an_end = selection_has_edge(selection);
    if (selection->two_valued || (at_an_end && selection->by_vecchia))
        return false;
    if (transform.type == TRANSFORM_LOGIT || transform.type == TRANSFORM_ARCSINE)
        return at_an_end == (transform.type == TRANSFORM_ARCSINE);
    double high = y.low + y.range;
    return high > LEAST_RATIO * y.low && pow(high, transform.power) > LEAST_POWERED &&
           (transform.power != FOURTH_ROOT || at_zero);
}

/* The baseline is the plain model, with whatever the request says of the data's scales. */
static void propose_transforms(struct selection *selection) {
    static const double POWERS[] = {0.5, 0.1, 0.25, 1, 2};
    const struct model_spec *spec = selection->search->spec;
    const struct gp_parameter *power = &spec->power;
    bool powered = spec->transform == TRANSFORM_BOX_COX;
    struct design design = MATERN_DESIGN;
    design.transform.type = spec->transform;
    if (powered)
        design.transform.power = power->fixed       ? power->value
                                 : power->start > 0 ? power->start
                                                    : gp_parameter_within_steering(power, POWERS[0]);
    design.log_inputs = spec->log_inputs && selection->log_inputs;
    selection_enter(selection, design);
    selection->candidates[0].baseline = true;
    if (selection->rows->n < CHOICE_ROWS)
        return;
    design.log_inputs = selection->log_inputs != NULL;
    selection_enter(selection, design);
    for (size_t p = 0; powered && !power->fixed && p < COUNT_OF(POWERS); p++) {
        design.transform.power = gp_parameter_within_steering(power, POWERS[p]);
        selection_enter(selection, design);
    }
    for (size_t t = 0; !spec->transform_given && t < COUNT_OF(TRANSFORMS); t++) {
        design.transform = TRANSFORMS[t];
        if (is_worth_trying(selection, design.transform))
            selection_enter(selection, design);
    }
}

static void enter_with(struct selection *selection, struct design design, enum gp_kernel_type type,
                       enum distance distance) {
    design.type = type;
    design.distance = distance;
    selection_enter(selection, design);
}

/* On noisy tables of modest size, finer choices only fit the noise of the comparison. */
static bool can_choose_finely(const struct candidate *best) {
    const struct selection *selection = best->selection;
    return best->unexplained < LITTLE_NOISE || selection->rows->n >= ROWS_PER_INPUT * selection->rows->d ||
           selection->set->data.n >= MANY_ROWS;
}

/* A large set keeps few candidates, so a transform must have shown its worth to be built on. */
static const struct candidate *without_needless_transform(const struct candidate *best) {
    const struct selection *selection = best->selection;
    struct design design = best->design;
    design.transform = selection->candidates[0].design.transform;
    const struct candidate *simpler = selection_find(selection, design);
    return selection->set->data.n >= MANY_ROWS && simpler && simpler->standing == CANDIDATE_SCORED &&
                   candidate_lead(best, simpler) < 1
               ? simpler
               : best;
}

static void propose_distances(struct selection *selection, const struct candidate *leader) {
    struct design best = leader->design;
    enter_with(selection, best, GP_MATERN12, DISTANCE_MANHATTAN);
    if (selection->rows->n >= SUM_ROWS && !selection->by_vecchia) {
        struct design sum = best;
        sum.plus_manhattan = true;
        selection_enter(selection, sum);
    }
    if (selection->on_sphere)
        enter_with(selection, best, best.type, DISTANCE_GEOGRAPHIC);
    if (selection->is_map && selection->rows->n >= ROTATION_ROWS)
        enter_with(selection, best, best.type, DISTANCE_ROTATED);
    if (selection->log_inputs && !selection->search->spec->log_inputs && can_choose_finely(leader)) {
        best.log_inputs = !best.log_inputs;
        selection_enter(selection, best);
    }
}

/* The Manhattan kernel is rough, so how it fares says which way to go. */
static void propose_smoothness(struct selection *selection, const struct candidate *best) {
    const double clear_lead = 0.1; /* nats a row */
    const struct candidate *rough = manhattan_of(selection);
    double lead = (best->score - (rough ? rough->score : -INFINITY)) / (double)selection->rows->n;
    if (lead > 0 && can_choose_finely(best))
        enter_with(selection, best->design, GP_MATERN52, best->design.distance);
    if (selection->is_map && lead < 2 * clear_lead)
        enter_with(selection, best->design, GP_MATERN12, best->design.distance);
}

/* The Manhattan kernel is nearly additive. Where it leads clearly, that may be why, and not its roughness. On
 * a small share of the rows it need only keep up. */
static void propose_additive(struct selection *selection, const struct candidate *smooth) {
    const struct candidate *rough = manhattan_of(selection);
    double least_lead = selection->set->data.n < MANY_ROWS ? ADDITIVE_LEAD : -ADDITIVE_LEAD;
    if (!selection->all_numbers || selection->set->data.d > GP_MAX_LEAVES || !rough ||
        candidate_lead(rough, smooth) < least_lead)
        return;
    struct design design = smooth->design;
    design.additive = true;
    enter_with(selection, design, GP_MATERN52, DISTANCE_EUCLIDEAN);
}

/* Vecchia's likelihood is too far from the exact one to learn `rbf` on many inputs. */
static void propose_extremes(struct selection *selection, struct design best) {
    if (best.additive || (selection->by_vecchia && !selection->is_map))
        return;
    if (best.type == GP_MATERN52) {
        enter_with(selection, best, GP_RBF, best.distance);
    } else if (selection->is_map && selection->set->data.n >= TWO_SCALE_ROWS) {
        best.terms = 2;
        enter_with(selection, best, GP_MATERN32, best.distance);
    }
}

/* An angle is learned from few rows all too well, so it has to earn a clear lead. */
static void judge_rotation(struct selection *selection) {
    for (struct candidate *c = selection->candidates; c < selection->candidates + selection->count; c++) {
        struct design design = c->design;
        design.distance = DISTANCE_EUCLIDEAN;
        const struct candidate *upright = selection_find(selection, design);
        if (c->design.distance == DISTANCE_ROTATED && c->standing == CANDIDATE_SCORED && upright &&
            upright->standing == CANDIDATE_SCORED && candidate_lead(c, upright) < ROTATION_LEAD)
            c->standing = CANDIDATE_OUT;
    }
}

void selection_propose(struct selection *selection, size_t round) {
    if (round == 2 && selection_has_all_rows(selection))
        judge_rotation(selection);
    const struct candidate *best = selection->rows->n < CHOICE_ROWS ? NULL : best_of(selection, false);
    if (round == 0)
        propose_transforms(selection);
    else if (best && round == 1)
        propose_distances(selection, without_needless_transform(best));
    else if (best && round == 2) {
        propose_additive(selection, best);
        propose_smoothness(selection, best);
    } else if (best)
        propose_extremes(selection, best->design);
}

struct candidate *selection_favourite(struct selection *selection) {
    const struct candidate *best = best_of(selection, true);
    for (struct candidate *c = selection->candidates; best && c < selection->candidates + selection->count;
         c++) {
        if (selection->set->data.n >= MANY_ROWS && c->standing == CANDIDATE_SCORED && c->design.terms > 1 &&
            !has_manhattan(&best->design))
            return c;
    }
    return NULL;
}

void selection_prefer_sum(struct selection *selection) {
    struct candidate *end = selection->candidates + selection->count, *sum = selection->candidates;
    const struct candidate *rough = manhattan_of(selection);
    while (sum < end && !(sum->design.plus_manhattan && sum->standing == CANDIDATE_SCORED))
        sum++;
    if (sum == end || !rough || sum->weight + rough->weight < LEAST_WEIGHT)
        return;
    for (struct candidate *c = selection->candidates; c < end; c++) {
        if (candidate_is_part_of(c, sum)) {
            sum->weight += c->weight;
            c->weight = 0;
        }
    }
}
