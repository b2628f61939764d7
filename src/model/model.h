/* What a user fits: a named model of a table. Immutable once committed, and reference-counted. Only the
 * device's holder calls a function that takes a gp_call; any thread calls the rest. */
#pragma once

#include "gp/engine.h"
#include "model/spec.h"

#include <jansson.h>
#include <stdatomic.h>

enum { MODEL_NAME_SIZE = 129 };

/* Tells one version of a stored file from another. All zeros is no file. */
struct model_stamp {
    uint64_t inode, size, modified_ns;
    uint64_t checksum; /* read only where the file system's times are too coarse */
};

struct model {
    atomic_size_t references;
    struct estimator *estimator; /* the statistics, which only this layer looks into */
    struct model_rows rows;      /* the estimator owns the arrays */
    struct columns columns;

    /* The maker of a model fills these in. */
    char name[MODEL_NAME_SIZE];
    size_t rows_skipped;
    struct warnings warnings; /* about the table; the outline has those about the fit */
    bool persist;
    double parse_ms, compute_ms; /* of the request that made it */
    struct model_stamp stamp;    /* the registry's to set */
};

bool model_name_is_valid(const char *name);
bool model_name_check(const char *name, struct error *err);

struct model *model_retain(struct model *model);
/* NULL is fine. */
void model_release(struct model *model);

/* What a piece of work will take. */
struct model_cost {
    double seconds; /* on the device, roughly: for telling short work from long */
    size_t bytes;   /* of host memory while it runs, besides its request and its answer */
};

/* Each `prepare` compiles what the work needs, which takes seconds for a new shape of kernel and microseconds
 * after that. Call it before taking the device; the work compiles for itself otherwise. */

struct model_cost model_fit_cost(struct gp_engine *engine, const struct model_spec *spec,
                                 const struct model_rows *rows);
bool model_fit_prepare(struct gp_engine *engine, const struct model_spec *spec, const struct model_rows *rows,
                       const struct columns *columns, struct error *err);
/* On success the model has taken over the arrays of `spec` (completed), `rows` and `columns`, which are left
 * zeroed. On failure they are still the caller's, fit for another try. The rows' arrays never move. */
struct model *model_fit(struct gp_call *call, struct model_spec *spec, struct model_rows *rows,
                        struct columns *columns);

struct model_append {
    const struct model_rows *rows;
    const struct columns *columns; /* the old model's, with any new levels after the old ones */
    bool refit;                    /* learn again what was learned before */
};

struct model_cost model_append_cost(struct gp_engine *engine, struct model *old,
                                    const struct model_append *append);
/* For work on the model once it has `added` more rows. */
bool model_prepare(struct gp_engine *engine, const struct model *model, size_t added, struct error *err);
/* A new model, with the rows after the old one's, and its name and `persist`. */
struct model *model_append(struct gp_call *call, struct model *old, const struct model_append *append);

/* The index of the group with this label. */
bool model_find_group(const struct model *model, const char *label, size_t *group, struct error *err);
/* One group of a grouped model, as a model by itself, to describe or draw. */
struct model *model_group(struct gp_call *call, struct model *model, size_t group);

/* What listings, plots, explanations and readers of requests need to know. It points into the model. */
struct model_outline {
    enum gp_method method;
    const double *bounds;       /* d x {low, high}, or NULL */
    bool geographic;            /* two inputs are a place on the globe: */
    size_t longitude, latitude; /* which */
    bool takes_gaps;            /* uses and answers rows with some inputs missing */
    const struct warnings *warnings;

    const struct gp_spec
        *leading; /* of its one GP or its heaviest member; NULL if the first group has none */
    const double *leading_values;
    const struct model_spec *spec; /* that it was fitted with; NULL when `leading` says it all */
    struct gp_model *plain;        /* the plain model, if it was fitted along the way */
};

/* `leading` is of the first output, or of the one that is named. */
struct model_outline model_outline(const struct model *model);
struct model_outline model_output_outline(const struct model *model, size_t output);

/* Adds the description's statistical fields to `*out`, in the manner of json_put(). */
void model_describe(const struct model *model, json_t **out);

/* Host memory that the model holds; and about how much more the engine keeps beside its factors. */
size_t model_bytes(const struct model *model);
size_t model_cache_bytes(const struct model *model);
