#include "model/search/tabular/summary.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_NAMES = 3, LONGEST_NAME = 24 };

/* A model whose held-out squared error is above this share of the variance has found nothing. */
static const double NO_SKILL = 0.98;

__attribute__((format(printf, 2, 3))) static void add(char *summary, const char *format, ...) {
    size_t used = strlen(summary);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(summary + used, SUMMARY_SIZE - used, format, arguments);
    va_end(arguments);
}

static void add_shape(char *summary, const struct contest *contest, const struct design *design) {
    size_t d = contest->rows->d;
    const char *smoothness = design->type == GP_MATERN12   ? "rough"
                             : design->type == GP_MATERN32 ? "smooth"
                                                           : "very smooth";
    if (design->distance == DISTANCE_MANHATTAN)
        add(summary, "A function of %zu input%s with kinks and steps", d, d == 1 ? "" : "s");
    else if (design->terms > 1)
        add(summary, "A surface that varies on %zu scales", design->terms);
    else if (d == 2 && contest->is_map)
        add(summary, "A %s surface", smoothness);
    else
        add(summary, "A %s function of %zu input%s", smoothness, d, d == 1 ? "" : "s");
    if (design->distance == DISTANCE_ROTATED)
        add(summary, ", stretched at an angle to the axes");
    if (design->distance == DISTANCE_GEOGRAPHIC)
        add(summary, ", with distances on the globe");
}

static void add_transform(char *summary, struct transform transform) {
    if (transform.type == TRANSFORM_LOG)
        add(summary, "; effects multiply, so y is modelled on a log scale");
    else if (transform.type == TRANSFORM_LOGIT)
        add(summary, "; y stays between 0 and 1");
    else if (transform.type == TRANSFORM_BOX_COX)
        add(summary, "; y is modelled to the power %.2g", transform.power);
}

/* By name if they are few and short, else by number. */
static void add_log_inputs(char *summary, const struct contest *contest) {
    char *const *names = contest->search->columns->inputs;
    size_t count = 0;
    bool named = names != NULL;
    for (size_t j = 0; j < contest->rows->d; j++) {
        count += contest->log_inputs[j];
        named = named && (!contest->log_inputs[j] || strlen(names[j]) <= LONGEST_NAME);
    }
    if (named && count <= MOST_NAMES) {
        for (size_t j = 0, written = 0; j < contest->rows->d; j++) {
            if (!contest->log_inputs[j])
                continue;
            written++;
            add(summary, "%s%s", written == 1 ? "; " : written == count ? " and " : ", ", names[j]);
        }
    } else {
        add(summary, "; %zu input%s", count, count == 1 ? "" : "s");
    }
    add(summary, " %s read on a log scale", count == 1 ? "is" : "are");
}

void contest_summarise(const struct contest *contest) {
    const struct candidate *heaviest = contest->candidates;
    for (size_t c = 1; c < contest->count; c++)
        heaviest = contest->candidates[c].weight > heaviest->weight ? &contest->candidates[c] : heaviest;
    char *summary = contest->set->summary;
    summary[0] = '\0';
    if (heaviest->unexplained > NO_SKILL) {
        add(summary, "No clear pattern: the inputs predict y no better than its average does");
        return;
    }
    add_shape(summary, contest, &heaviest->design);
    add_transform(summary, heaviest->design.transform);
    if (heaviest->design.log_inputs)
        add_log_inputs(summary, contest);
}
