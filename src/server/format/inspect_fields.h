/* The query strings of the calls that look at a model. Any thread. */
#pragma once

#include "plot/plot.h"
#include "table/json/field_set.h"

/* Start it as zeros, and clear it whether or not reading succeeds. A text that was left out is NULL. */
struct inspection {
    const char *group, *output, *from, *to, *horizon;
    enum plot_view view;
    json_t *texts; /* what the others point into */
};

extern const struct field_set describe_fields, explain_fields, plot_fields;

bool inspection_read(const struct field_set *set, const struct request_body *body, struct inspection *out,
                     struct error *err);
void inspection_clear(struct inspection *inspection);
