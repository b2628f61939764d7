/* Requests in their decoded form, whatever the format of the body. Any thread. Clear a request whether or
 * not its decoder succeeded. */
#pragma once

#include "model/predict.h"
#include "table/rows.h"

/* Training rows, without those that had missing values. */
struct training_rows {
    struct model_rows kept;
    size_t skipped;
    struct warnings warnings;
};

struct fit_request {
    char name[MODEL_NAME_SIZE]; /* empty when left out */
    struct model_spec spec;     /* completed */
    struct training_rows rows;
    struct columns columns;
    bool persist;
};

struct append_request {
    struct training_rows rows;
    struct columns columns; /* the model's, with any new levels after the old ones */
    bool refit;
};

enum answer_format { ANSWER_JSON, ANSWER_CSV, ANSWER_NPY };

/* The type with the highest q in an Accept header, which may be NULL; the first among equals. */
enum answer_format answer_format(const char *accept);

struct predict_request {
    struct model *model;
    struct model_query query;     /* the rows that can be answered, of which there may be none */
    double *x, *noise, *exposure; /* its arrays */
    uint32_t *groups;
    size_t horizon; /* the steps, when the points are the model's own */

    /* The rows as they were sent. The arrays are NULL when all can be answered. */
    size_t rows;
    bool *missing;
    double *sent_x, *sent_groups; /* with NaN in the gaps */
    struct columns unseen;        /* the levels that come after the model's */
    struct kept_columns kept;

    struct warnings warnings;
    enum answer_format format;
};

/* All the fields of each call. */
extern const struct field_set fit_call, append_call, predict_call;

bool decode_fit(const struct request_body *body, struct fit_request *out, struct error *err);
bool decode_append(const struct request_body *body, const struct model *model, struct append_request *out,
                   struct error *err);
bool decode_predict(const struct request_body *body, struct predict_request *out, struct error *err);

/* How many numbers the results of a query have at this many points. */
double answer_numbers(const struct model_query *query, size_t points, const struct gp_data *data);

/* The name and kind of each column of a text table, as a new reference. */
json_t *describe_columns(const struct request_body *body, struct error *err);

void fit_request_clear(struct fit_request *request);
void append_request_clear(struct append_request *request);
void predict_request_clear(struct predict_request *request);
