/* Work on a fitted model that needs the device. Each of these reserves its memory and waits its turn. */
#pragma once

#include "plot/plot.h"
#include "server/routes/routes.h"

/* `out` starts zeroed, and stays so for no points; clear it whether or not this succeeds. */
bool compute_prediction(struct exchange *exchange, struct model *model, const struct model_query *query,
                        struct model_prediction *out);

/* Work of about the size of an explanation. */
bool compute_analysis(struct exchange *exchange, struct model *model, device_work *work, void *argument);

/* A reference to the model's group with this label, or with NULL to the model itself. */
struct model *compute_group(struct exchange *exchange, struct model *model, const char *label);
