#include "model/search/tabular/summary.h"

#include "model/search/tabular/weigh.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_NAMES = 3, LONGEST_NAME = 24 };

/* A model whose held-out squared error is above this share of the variance has found nothing, unless it does
 * well on the scale of its transform: one vast y can make up all the variance. */
static const double NO_SKILL = 0.98, NO_SKILL_TRANSFORMED = 0.8;
static const double CLEAR_LEAD = 2; /* standard errors */

__attribute__((format(printf, 2, 3))) static void add(char *summary, const char *format, ...) {
    size_t used = strlen(summary);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(summary + used, SUMMARY_SIZE - used, format, arguments);
    va_end(arguments);
}

/* Whether the candidate is well ahead of every one with another type of kernel on all the inputs together. */
static bool type_is_clear(const struct candidate *candidate) {
    const struct selection *selection = candidate->selection;
    for (const struct candidate *c = selection->candidates; c < selection->candidates + selection->count;
         c++) {
        if (c->design.type != candidate->design.type && !c->design.additive && !c->design.plus_manhattan &&
            c->log_densities && candidate->log_densities && isfinite(c->score) &&
            candidate_lead(candidate, c) < CLEAR_LEAD)
            return false;
    }
    return true;
}

/* A sum is told as one of its parts, unless it is well ahead of both. */
static const struct candidate *simplest_like(const struct candidate *sum) {
    const struct selection *selection = sum->selection;
    const struct candidate *part = NULL;
    for (const struct candidate *c = selection->candidates; c < selection->candidates + selection->count;
         c++) {
        if (sum->design.plus_manhattan && candidate_is_part_of(c, sum) && c->log_densities &&
            sum->log_densities && isfinite(c->score) && (!part || c->score > part->score))
            part = c;
    }
    return part && candidate_lead(sum, part) < CLEAR_LEAD ? part : sum;
}

static void add_shape(char *summary, const struct candidate *candidate) {
    const struct selection *selection = candidate->selection;
    const struct design *design = &candidate->design;
    bool clear = type_is_clear(candidate);
    size_t d = selection->rows->d;
    const char *smoothness = design->type == GP_MATERN12             ? (clear ? "rough " : "")
                             : design->type == GP_MATERN32 || !clear ? "smooth "
                                                                     : "very smooth ";
    size_t categories = 0;
    for (const size_t *levels = selection->search->spec->gp.levels, *at = levels; levels && at < levels + d;
         at++)
        categories += *at > 0;
    if (categories == d)
        add(summary, "An average for each %s, drawn towards the others",
            d == 1 ? "category" : "combination of categories");
    else if (design->additive)
        add(summary, "A sum of %zu smooth effects, one for each input", d);
    else if (design->plus_manhattan)
        add(summary, "A function of %zu inputs, with a smooth part and a rough one", d);
    else if (design->distance == DISTANCE_MANHATTAN && clear)
        add(summary, "A function of %zu input%s with kinks and steps", d, d == 1 ? "" : "s");
    else if (design->terms > 1)
        add(summary, "A surface that varies on %zu scales", design->terms);
    else if (d == 2 && selection->is_map)
        add(summary, "A %ssurface", smoothness);
    else
        add(summary, "A %sfunction of %zu input%s", smoothness, d, d == 1 ? "" : "s");
    if (design->distance == DISTANCE_ROTATED)
        add(summary, ", stretched at an angle to the axes");
    if (design->distance == DISTANCE_GEOGRAPHIC)
        add(summary, ", with distances on the globe");
}

static void add_transform(char *summary, const char *target, struct transform transform) {
    if (transform.type == TRANSFORM_LOG)
        add(summary, "; effects multiply, so %s is modelled on a log scale", target);
    else if (transform.type == TRANSFORM_LOGIT || transform.type == TRANSFORM_ARCSINE)
        add(summary, "; %s stays between 0 and 1", target);
    else if (transform.type == TRANSFORM_BOX_COX)
        add(summary, "; %s is modelled to the power %.2g", target, transform.power);
}

/* By name if they are few and short, else by number. */
static void add_log_inputs(char *summary, const struct selection *selection) {
    char *const *names = selection->search->columns->inputs;
    size_t count = 0;
    bool named = names != NULL;
    for (size_t j = 0; j < selection->rows->d; j++) {
        count += selection->log_inputs[j];
        named = named && (!selection->log_inputs[j] || strlen(names[j]) <= LONGEST_NAME);
    }
    if (named && count <= MOST_NAMES) {
        for (size_t j = 0, written = 0; j < selection->rows->d; j++) {
            if (!selection->log_inputs[j])
                continue;
            written++;
            add(summary, "%s%s", written == 1 ? "; " : written == count ? " and " : ", ", names[j]);
        }
    } else {
        add(summary, "; %zu input%s", count, count == 1 ? "" : "s");
    }
    add(summary, " %s read on a log scale", count == 1 ? "is" : "are");
}

void selection_summarise(const struct selection *selection) {
    const struct candidate *heaviest = selection_heaviest(selection);
    char *summary = selection->set->summary;
    summary[0] = '\0';
    const struct columns *columns = selection->search->columns;
    const char *target = columns->p == 1 && columns->targets && strlen(columns->targets[0]) <= LONGEST_NAME
                             ? columns->targets[0]
                             : "y";
    if (heaviest->unexplained > NO_SKILL && heaviest->own_unexplained > NO_SKILL_TRANSFORMED) {
        add(summary, "No clear pattern: the inputs predict %s no better than its average does", target);
        return;
    }
    add_shape(summary, simplest_like(heaviest));
    add_transform(summary, target, heaviest->design.transform);
    if (heaviest->design.log_inputs)
        add_log_inputs(summary, selection);
}
