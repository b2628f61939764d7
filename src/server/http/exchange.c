#include "server/http/exchange.h"

#include "base/util.h"
#include "server/http/inflate.h"
#include "store/registry.h"

#include <microhttpd.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Quick requests are spared the system call that looks for a hang-up. */
#define HANG_UP_GRACE_SECONDS 0.02

const char *exchange_header(const struct exchange *exchange, const char *name) {
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

void exchange_add_header(struct exchange *exchange, const char *name, const char *format, ...) {
    if (exchange->header_count == MAX_ANSWER_HEADERS)
        return;
    struct answer_header *header = &exchange->headers[exchange->header_count++];
    header->name = name;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(header->value, sizeof header->value, format, arguments);
    va_end(arguments);
}

static void drop_answer(struct exchange *exchange) {
    if (!exchange->answer_is_static)
        free(exchange->answer.bytes);
    exchange->answer = (struct answer){0};
    exchange->answer_is_static = false;
}

bool exchange_json(struct exchange *exchange, json_t *value) {
    drop_answer(exchange);
    return encode_json(value, &exchange->answer, &exchange->error);
}

bool exchange_static(struct exchange *exchange, const char *text, const char *content_type) {
    drop_answer(exchange);
    exchange->answer = (struct answer){(char *)text, strlen(text), content_type};
    exchange->answer_is_static = true;
    return true;
}

struct model *exchange_model(struct exchange *exchange) {
    return registry_find(exchange->services->registry, exchange->name, &exchange->error);
}

bool exchange_reserve(struct exchange *exchange, size_t bytes) {
    return claim_grow(&exchange->claim, bytes, &exchange->error);
}

static bool reserve_for_decoder(void *context, size_t bytes, struct error *err) {
    return claim_grow(&((struct exchange *)context)->claim, bytes, err);
}

static struct model *find_for_decoder(void *context, const char *name, struct error *err) {
    struct exchange *exchange = context;
    if (!*exchange->name)
        memccpy(exchange->name, name, '\0', sizeof exchange->name - 1);
    return registry_find(exchange->services->registry, name, err);
}

static bool client_is_there(void *context, const struct gp_progress *progress) {
    (void)progress;
    const struct exchange *exchange = context;
    struct pollfd hang_up = {.fd = exchange->socket, .events = POLLRDHUP};
    return clock_seconds() - exchange->started < HANG_UP_GRACE_SECONDS || poll(&hang_up, 1, 0) <= 0;
}

void exchange_begin(struct exchange *exchange, const struct services *services,
                    struct MHD_Connection *connection, int socket) {
    *exchange = (struct exchange){
        .services = services,
        .body = {.bytes = "",
                 .query = exchange->query,
                 .limits = &services->settings->limits,
                 .reserve = reserve_for_decoder,
                 .find_model = find_for_decoder,
                 .context = exchange},
        .claim = {.budget = services->budget},
        .watcher = {client_is_there, exchange},
        .status = MHD_HTTP_OK,
        .connection = connection,
        .socket = socket,
    };
    exchange->body.content_type = exchange_header(exchange, "Content-Type");
    exchange->body.accept = exchange_header(exchange, "Accept");
}

static enum MHD_Result add_query_item(void *context, enum MHD_ValueKind kind, const char *name,
                                      size_t name_size, const char *value, size_t value_size) {
    (void)kind;
    struct exchange *exchange = context;
    if (strlen(name) != name_size || (value && strlen(value) != value_size))
        error_set(&exchange->error, ERROR_INVALID, "invalid_query", name, "the query string holds %%00");
    else if (exchange->body.query_count == MAX_QUERY_ITEMS)
        error_set(&exchange->error, ERROR_INVALID, "invalid_query", NULL,
                  "the query string has more than %d fields", MAX_QUERY_ITEMS);
    else if (name_size || value)
        exchange->query[exchange->body.query_count++] = (struct query_item){name, value};
    return exchange->error.kind ? MHD_NO : MHD_YES;
}

bool exchange_read_query(struct exchange *exchange) {
    MHD_get_connection_values_n(exchange->connection, MHD_GET_ARGUMENT_KIND, add_query_item, exchange);
    return !exchange->error.kind;
}

static bool body_fits(struct exchange *exchange, size_t size) {
    size_t limit = exchange->services->settings->max_body;
    return size <= limit || fail(&exchange->error, ERROR_TOO_LARGE, "body_too_large", NULL,
                                 "the body %s more than the limit of %zu bytes; raise --max-body",
                                 exchange->body.size && exchange->inflater ? "inflates to" : "has", limit);
}

static bool grow_body(struct exchange *exchange, size_t capacity) {
    char *buffer = realloc(exchange->buffer, capacity + 1);
    if (!buffer)
        return fail_memory(&exchange->error);
    buffer[exchange->body.size] = '\0';
    exchange->body.bytes = exchange->buffer = buffer;
    exchange->capacity = capacity;
    return true;
}

/* A declared length is checked against the budget now, but charged only as it arrives. Pages that are never
 * written cost nothing, and a client cannot hold memory by promising a body. */
bool exchange_expect_body(struct exchange *exchange) {
    if (!inflater_open(exchange_header(exchange, "Content-Encoding"), &exchange->inflater, &exchange->error))
        return false;
    const char *length = exchange_header(exchange, "Content-Length");
    size_t size = length ? strtoull(length, NULL, 10) : 0;
    return !size || (body_fits(exchange, size) &&
                     claim_could_grow(&exchange->claim, size, &exchange->error) && grow_body(exchange, size));
}

static bool store_body(void *context, const char *bytes, size_t size) {
    struct exchange *exchange = context;
    size_t total = exchange->body.size + size;
    if (!body_fits(exchange, total) || (total > exchange->capacity && !grow_body(exchange, 2 * total)) ||
        !exchange_reserve(exchange, size))
        return false;
    *(char *)mempcpy(exchange->buffer + exchange->body.size, bytes, size) = '\0';
    exchange->body.size = total;
    return true;
}

/* --max-body bounds a compressed body both as sent and as inflated, since either can be the larger. */
bool exchange_add_body(struct exchange *exchange, const char *bytes, size_t size) {
    if (!exchange->inflater)
        return store_body(exchange, bytes, size);
    exchange->compressed_size += size;
    return body_fits(exchange, exchange->compressed_size) &&
           inflater_add(exchange->inflater, bytes, size, store_body, exchange, &exchange->error);
}

bool exchange_finish_body(struct exchange *exchange) {
    return !exchange->inflater || inflater_finish(exchange->inflater, &exchange->error);
}

void exchange_drop_body(struct exchange *exchange) {
    if (!exchange->buffer)
        return;
    free(exchange->buffer);
    exchange->buffer = NULL;
    exchange->body.bytes = NULL;
    claim_shrink(&exchange->claim, exchange->claim.bytes - exchange->body.size);
}

void exchange_end(struct exchange *exchange) {
    inflater_close(exchange->inflater);
    exchange_drop_body(exchange);
    drop_answer(exchange);
    claim_shrink(&exchange->claim, 0);
}
