/* Rows that were sent twice. They look like replicates that agree exactly, so a model that counted them would
 * learn that there is no noise. Any thread. */
#pragma once

#include "gp/spec.h"

struct gp_copies {
    size_t count;
    size_t *rows, *originals; /* the place of each, rising, and of the earlier row that it repeats */
};

/* The rows that repeat an earlier one in every number, unless the other replicates show that y is rounded
 * coarsely enough for such ties. Clear `copies` whether or not this succeeds. */
bool gp_copies_find(struct gp_copies *copies, const struct gp_data *data, struct error *err);
bool gp_copies_duplicate(struct gp_copies *to, const struct gp_copies *from, struct error *err);
void gp_copies_clear(struct gp_copies *copies);

/* Whether they could be those of n rows. */
bool gp_copies_are_sound(const struct gp_copies *copies, size_t n);

/* The other rows. Clear `to` whether or not this succeeds. */
bool gp_copies_remove(struct gp_data *to, const struct gp_data *data, const struct gp_copies *copies,
                      struct error *err);
/* Spreads `width` results for each of those other rows, in place, over all n: a copy gets its original's. */
void gp_copies_restore(const struct gp_copies *copies, size_t n, double *results, size_t width);

/* Adds the warning "repeated_rows", if there are any. */
void gp_copies_warn(const struct gp_copies *copies, const struct gp_data *data, struct warnings *warnings);
