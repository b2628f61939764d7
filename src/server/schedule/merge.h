/* A prediction as a task. Small ones that wait for the same model with the same options run as one batch,
 * which reads the factor once for all of them. */
#pragma once

#include "model/predict.h"
#include "server/schedule/scheduler.h"

struct prediction_work {
    struct model *model;
    const struct model_query *query;
    struct model_prediction *out; /* starts zeroed */
};

/* With its work and its estimate filled in. Any thread. */
struct task prediction_task(struct gp_engine *engine, struct prediction_work *work);
