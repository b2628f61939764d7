/* The request and the answer of /suggest. Any thread. */
#pragma once

#include "model/suggest/suggest.h"
#include "server/format/answer.h"
#include "table/sheet.h"

enum { MAX_CHOICE_BYTES = 200 }; /* of a name or a level */

struct suggest_request {
    struct study study;
    enum answer_format format;
    struct warnings warnings;

    struct fields fields; /* which these point into */
    const char *names[STUDY_MAX_DIMENSIONS];
    const json_t *levels[STUDY_MAX_DIMENSIONS]; /* a category's list, or NULL */
    const char *result_names[1 + STUDY_MAX_CONSTRAINTS];

    /* The trials as they were sent; the row of each; and the column of each dimension. */
    struct sheet sheet;
    size_t *rows;
    size_t columns[STUDY_MAX_DIMENSIONS];
};

extern const struct field_set suggest_call;

/* Clear the request whether or not this succeeds. */
bool decode_suggest(const struct request_body *body, struct suggest_request *out, struct error *err);
void suggest_request_clear(struct suggest_request *request);

bool encode_suggestions(const struct suggest_request *request, const struct suggestions *suggestions,
                        struct answer *out, struct error *err);
