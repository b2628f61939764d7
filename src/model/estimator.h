/* What each kind of model must do. model.h, predict.h and save.h say what the operations mean. */
#pragma once

#include "base/codec.h"
#include "model/predict.h"

/* The first member of each kind's own struct. */
struct estimator {
    const struct estimator_kind *kind;
    struct model_rows rows;
    _Atomic(double *) output_statistics; /* made by outputs.c when first needed, and freed with the model */
};

struct estimator_kind {
    const char *name; /* in stored files */

    struct model_cost (*fit_cost)(struct gp_engine *engine, const struct model_spec *spec,
                                  const struct model_rows *rows);
    bool (*fit_prepare)(struct gp_engine *engine, const struct model_spec *spec,
                        const struct model_rows *rows, const struct columns *columns, struct error *err);
    struct estimator *(*fit)(struct gp_call *call, struct model_spec *spec, struct model_rows *rows,
                             const struct columns *columns);
    void (*free)(struct estimator *estimator);
    void (*save)(struct codec *codec, const struct model *model);
    struct estimator *(*load)(struct codec *codec, struct model_rows *rows, const struct columns *columns,
                              struct error *err);

    bool (*prepare)(struct gp_engine *engine, const struct model *model, size_t added, struct error *err);
    struct model_cost (*append_cost)(struct gp_engine *engine, struct model *old,
                                     const struct model_append *append);
    struct estimator *(*append)(struct gp_call *call, struct model *old, const struct model_append *append);
    /* NULL for a kind that has no groups. */
    struct estimator *(*group)(struct gp_call *call, struct model *model, size_t group);

    bool (*check_query)(const struct model *model, const struct model_query *query, struct error *err);
    double (*predict_seconds)(struct gp_engine *engine, struct model *model, const struct model_query *query);
    bool (*predict)(struct gp_call *call, struct model *model, const struct model_query *query,
                    struct model_prediction *out);
    bool (*leave_one_out)(struct gp_call *call, struct model *model, struct gp_loo *out);

    struct model_outline (*outline)(const struct model *model, size_t output);
    void (*describe)(const struct model *model, json_t **out);
    size_t (*bytes)(const struct model *model); /* besides the rows */
    size_t (*cache_bytes)(const struct model *model);
};

/* Takes over `estimator`, also when it fails; NULL fails without a message of its own. The other fields start
 * as zeros. */
struct model *model_new(struct estimator *estimator, struct error *err);
