/* A request as it arrived, with the limits on what it may hold. */
#pragma once

#include "base/error.h"
#include "base/limits.h"

#include <stdint.h>

struct query_item {
    const char *name, *value; /* URL-decoded; the value may be NULL */
};

/* A refusal names the setting, which is the field's name with dashes: --max-rows. */
struct request_limits {
    size_t max_rows;           /* of a model, and of one prediction */
    size_t max_inputs;         /* at most MAX_INPUTS */
    size_t max_joint_points;   /* of a covariance or of samples */
    size_t max_answer_numbers; /* in one prediction's answer */
};

struct request_body {
    const char *bytes; /* followed by a NUL that `size` does not count */
    size_t size;
    const char *content_type, *accept; /* the headers, or NULL */
    const struct query_item *query;
    size_t query_count;
    const struct request_limits *limits;
    /* Asked before large allocations; the request holds the bytes until it ends. NULL grants all. */
    bool (*reserve)(void *context, size_t bytes, struct error *err);
    /* A reference to the named model. */
    struct model *(*find_model)(void *context, const char *name, struct error *err);
    void *context;
};
