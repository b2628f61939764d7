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

enum body_format { BODY_JSON, BODY_TEXT, BODY_NPY };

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

/* By its Content-Type. */
enum body_format body_format(const struct request_body *body);

static inline bool is_gzip(const char *bytes) {
    return bytes[0] == '\x1F' && bytes[1] == '\x8B';
}

#define GZIP_ADVICE "it is compressed; send it with the header \"Content-Encoding: gzip\""

/* Asks the request for bytes that are about to be allocated. */
bool body_reserve(const struct request_body *body, size_t bytes, struct error *err);
/* Heap memory that the request has granted, not cleared. */
void *body_allocate(const struct request_body *body, size_t count, size_t size, struct error *err);
