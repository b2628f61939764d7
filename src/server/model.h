/* A named model as the daemon holds it: the statistics, and how the user's table maps onto them. Immutable
 * once committed, and reference-counted. Any thread. */
#pragma once

#include "gp/model.h"

#include <stdatomic.h>

enum { MODEL_NAME_SIZE = 129 };

/* Everything is on the heap, and NULL when it does not apply. */
struct columns {
    size_t d, p;
    char **inputs;     /* d names, when the table had a header */
    char **targets;    /* p names, likewise */
    char *noise;       /* the name of the column of per-point noise */
    bool *dates;       /* d flags: the input is days since 1970-01-01 UTC */
    char *date_format; /* the strptime format that the fit was given, or that settled day and month */
    char *missing;     /* the `missing` option that the fit was given */
    bool y_rows;       /* y came as rows, so results keep a last axis even when p is 1 */
    size_t width;      /* of the table, or 0 */
    size_t *positions; /* d + p + 1 columns of that table: inputs, targets, then noise or else the first input
                          again */
};

/* Tells one version of a stored file from another. All zeros is no file. */
struct model_stamp {
    uint64_t inode, size, modified_ns;
    uint64_t checksum; /* read only where the file system's times are too coarse */
};

struct model {
    atomic_size_t references;
    char name[MODEL_NAME_SIZE];
    struct gp_model *gp;
    struct columns columns;
    size_t rows_skipped;
    struct warnings warnings; /* about the table; those about the fit are in `gp` */
    bool persist;
    double parse_ms, compute_ms; /* of the request that made it */
    struct model_stamp stamp;    /* the registry's to set */
};

bool model_name_is_valid(const char *name);
bool model_name_check(const char *name, struct error *err);

/* Takes over `gp`, also when it fails. The other fields start as zeros. */
struct model *model_new(const char *name, struct gp_model *gp, struct error *err);
struct model *model_retain(struct model *model);
/* NULL is fine. */
void model_release(struct model *model);

/* Host memory that the model holds, apart from the engine's cache. */
size_t model_bytes(const struct model *model);

/* `to` can be cleared whether or not the copy succeeds. */
bool columns_copy(struct columns *to, const struct columns *from, struct error *err);
void columns_clear(struct columns *columns);
