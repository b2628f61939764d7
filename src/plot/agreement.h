/* Observations against their held-out predictions, on a square panel. */
#pragma once

#include "plot/figure.h"

enum { AGREEMENT_SIDE = 340 };

struct agreement {
    size_t count, stride;
    const double *mean;  /* `stride` apart */
    const size_t *rows;  /* of the figure's data; NULL is all of them in order */
    const bool *covered; /* by the 95% interval, or NULL */
};

/* A yes-or-no target is drawn as the share of yeses in each tenth of the scale. Returns the right edge. */
double agreement_draw(struct figure *figure, const struct agreement *agreement, double top);

/* For a yes-or-no target: text that scores and explains that picture. */
void agreement_describe_classes(struct figure *figure, const struct agreement *agreement, double left,
                                double top);
