/* One request and its answer. Each connection has its own thread, so a handler is plain blocking code: it
 * may wait for the disk, a compiler or the device without holding up anyone else. */
#pragma once

#include "server/format/answer.h"
#include "server/schedule/budget.h"
#include "server/schedule/scheduler.h"
#include "server/service/services.h"

enum { MAX_ANSWER_HEADERS = 4, MAX_HEADER_VALUE = 320, MAX_QUERY_ITEMS = 64 };

struct answer_header {
    const char *name;
    char value[MAX_HEADER_VALUE];
};

struct exchange {
    const struct services *services;
    const struct metrics *metrics;
    char name[MODEL_NAME_SIZE]; /* the path's {name} or {id}; else the model that the request turned out to
                                   use */
    struct request_body body;   /* ready for a decoder */
    double started;             /* clock_seconds() when the body was complete */
    struct claim claim;         /* host memory held until the answer is sent */
    struct watcher watcher;     /* cancels device work when the client hangs up */

    unsigned status;      /* starts as 200 */
    struct answer answer; /* freed after it is sent, unless it is static */
    bool answer_is_static;
    struct error error; /* sent in its place when the handler returns false */
    bool is_inference;  /* under /v2, where errors take that protocol's form */

    /* The rest belongs to this folder. */
    struct MHD_Connection *connection;
    struct answer_header headers[MAX_ANSWER_HEADERS];
    size_t header_count;
    struct query_item query[MAX_QUERY_ITEMS];
    char *buffer; /* the body */
    size_t capacity;
    struct inflater *inflater; /* NULL unless the body is compressed */
    size_t compressed_size;
    int socket;
    bool is_read; /* GET or HEAD */
};

/* A header of the request, or NULL. */
const char *exchange_header(const struct exchange *exchange, const char *name);

/* Adds a header to the answer; `name` is a string literal. */
void exchange_add_header(struct exchange *exchange, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Each sets the answer, so that `return exchange_...(...)` ends a handler. */
bool exchange_json(struct exchange *exchange, json_t *value); /* takes over `value`; NULL is out of memory */
bool exchange_static(struct exchange *exchange, const char *text, const char *content_type);

/* A reference to the model that the path names. */
struct model *exchange_model(struct exchange *exchange);

/* Counts `bytes` against --request-memory until the answer is sent. */
bool exchange_reserve(struct exchange *exchange, size_t bytes);
/* Frees the body and its share of that memory. */
void exchange_drop_body(struct exchange *exchange);

/* For the server, in this order. */
void exchange_begin(struct exchange *exchange, const struct services *services,
                    struct MHD_Connection *connection, int socket);
bool exchange_read_query(struct exchange *exchange);
bool exchange_expect_body(struct exchange *exchange);
bool exchange_add_body(struct exchange *exchange, const char *bytes, size_t size);
bool exchange_finish_body(struct exchange *exchange);
void exchange_end(struct exchange *exchange);
