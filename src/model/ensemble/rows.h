/* Which of its group's rows a unit uses. Any thread. */
#pragma once

#include "model/ensemble/ensemble.h"

/* Gives an empty unit the group's rows that have its output, less those that were sent twice. */
bool unit_take_rows(struct unit *unit, const struct model_spec *spec, const struct group *group,
                    size_t output, struct error *err);
void unit_clear_rows(struct unit *unit, const struct group *group);

/* The rows that have every output. Clear `to` in any case. */
bool select_complete_rows(struct gp_data *to, const struct gp_data *from, struct error *err);

/* The narrowest support that has every value of an output. */
enum gp_support support_of_output(const struct gp_data *data, size_t output);
