/* A prediction as a task. Small ones that wait for the same model with the same options run as one batch,
 * which reads the factor once for all of them. */
#pragma once

#include "gp/predict.h"
#include "server/schedule/scheduler.h"

struct prediction_work {
    struct gp_model *model;
    const struct gp_query *query;
    struct gp_prediction *out; /* starts zeroed */
};

/* With its work and its estimate filled in. Any thread. */
struct task prediction_task(struct gp_engine *engine, struct prediction_work *work);
