#include "server/http/server.h"

#include "base/util.h"
#include "server/http/listener.h"
#include "server/http/metrics.h"
#include "server/http/peers.h"
#include "server/http/respond.h"
#include "server/http/target.h"
#include "server/service/logger.h"

#include <math.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

/* Half of a connection's memory is its read buffer, which takes a fit of a thousand rows in one read. More
 * would slow new connections, since libmicrohttpd maps and zeroes it for each. */
enum { CONNECTION_MEMORY = 160 << 10 };

struct server {
    const struct services *services;
    const struct guard *guard;
    const struct route_table *routes;
    struct metrics *metrics;
    struct MHD_Daemon *daemon;
    struct peers peers;
};

enum phase { PHASE_IDLE, PHASE_RECEIVING, PHASE_REFUSED, PHASE_ANSWERING };

struct connection {
    struct peer peer;
    char client[ADDRESS_TEXT_SIZE];
    bool is_surplus;      /* past --max-connections: lives only to be told so */
    bool user_is_allowed; /* the guard's finding, which stands for the connection's life */

    enum phase phase; /* the rest is about the present request */
    double opened;
    bool path_is_ambiguous;
    char method[16], path[256]; /* escaped for the log */
    const struct route *route;
    struct exchange exchange;
};

static double seconds_at_min_rate(const struct server *server, size_t bytes) {
    return (double)bytes / (double)server->services->settings->min_rate;
}

static double idle_deadline(const struct server *server) {
    return clock_seconds() + server->services->settings->idle_timeout;
}

static void become_idle(const struct server *server, struct connection *connection) {
    connection->phase = PHASE_IDLE;
    if (!connection->peer.expired)
        connection->peer.deadline = idle_deadline(server);
    connection->peer.idle_since = clock_seconds();
}

static struct connection *open_connection(struct server *server, struct MHD_Connection *handle) {
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return NULL;
    connection->peer.socket = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    address_host(MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
                 connection->client);
    become_idle(server, connection);
    peers_add(&server->peers, &connection->peer);
    connection->is_surplus =
        !peers_make_room(&server->peers, server->services->settings->max_connections, &connection->peer);
    metrics_count_connection(server->metrics, 1);
    return connection;
}

static void on_connection(void *context, struct MHD_Connection *handle, void **state,
                          enum MHD_ConnectionNotificationCode event) {
    struct server *server = context;
    struct connection *connection = *state;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = open_connection(server, handle);
    } else if (connection) {
        metrics_count_connection(server->metrics, -1);
        peers_remove(&server->peers, &connection->peer);
        free(connection);
    }
}

/* Sees the target before it is decoded, when %2F is not yet a slash and %00 not yet its end. */
static void *on_target(void *context, const char *target, struct MHD_Connection *handle) {
    (void)context;
    struct connection *connection =
        MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!connection || !target)
        return connection;
    connection->path_is_ambiguous = false;
    for (const char *at = target; *(at += strcspn(at, "%?")) == '%'; at++)
        connection->path_is_ambiguous |= strncmp(at, "%00", 3) == 0 || strncasecmp(at, "%2f", 3) == 0;
    return connection;
}

static bool has_room(struct server *server, struct connection *connection) {
    size_t limit = server->services->settings->max_connections;
    if (connection->is_surplus && !peers_make_room(&server->peers, limit, &connection->peer))
        return fail(&connection->exchange.error, ERROR_BUSY, "too_many_connections", NULL,
                    "%zu connections are in use, the most that --max-connections allows; try again shortly",
                    limit);
    connection->is_surplus = false;
    return true;
}

/* Other bodies are discarded, and hold neither memory nor a connection: a public route's may be a stranger's.
 */
static bool takes_body(const struct route *route) {
    return strcmp(route->method, "POST") == 0 || strcmp(route->method, "PUT") == 0;
}

static bool query_is_expected(struct exchange *exchange, const struct route *route) {
    return (route->flags & ROUTE_QUERY) || !exchange->body.query_count ||
           fail(&exchange->error, ERROR_INVALID, "unknown_field", exchange->query[0].name,
                "%s %s takes no query string", route->method, route->path);
}

/* The guard comes first, so that a stranger learns nothing from the other refusals. */
static bool admit(struct server *server, struct connection *connection, const char *method,
                  const struct target *target) {
    struct exchange *exchange = &connection->exchange;
    const struct route *route = connection->route =
        route_find(server->routes, exchange, method, target->path);
    struct visit visit = {.method = method,
                          .host = *target->authority ? target->authority : exchange_header(exchange, "Host"),
                          .is_public = route && (route->flags & ROUTE_PUBLIC),
                          .user_is_allowed = &connection->user_is_allowed};
    if (!guard_admits(server->guard, exchange, &visit) || !route)
        return false;
    if (connection->path_is_ambiguous)
        return fail(&exchange->error, ERROR_NOT_FOUND, "unknown_path", NULL, "no path holds %%2F or %%00");
    return has_room(server, connection) &&
           ((route->flags & ROUTE_DRAINS) ||
            scheduler_is_serving(server->services->scheduler, &exchange->error)) &&
           exchange_read_query(exchange) && query_is_expected(exchange, route) &&
           (!takes_body(route) || exchange_expect_body(exchange));
}

static enum MHD_Result refuse(struct connection *connection) {
    connection->phase = PHASE_REFUSED;
    return MHD_NO;
}

static enum MHD_Result begin_request(struct server *server, struct connection *connection,
                                     struct MHD_Connection *handle, const char *method, const char *url) {
    struct target target;
    target_split(url, &target);
    connection->opened = clock_seconds();
    if (!peers_renew(&server->peers, &connection->peer, idle_deadline(server), connection->opened))
        return MHD_NO; /* Clients know to send a request again when an idle connection closes under it. */
    connection->phase = PHASE_RECEIVING;
    log_escape(connection->method, sizeof connection->method, method);
    log_escape(connection->path, sizeof connection->path, target.path);
    exchange_begin(&connection->exchange, server->services, handle, connection->peer.socket);
    connection->exchange.metrics = server->metrics;
    connection->exchange.is_read = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
    if (!admit(server, connection, method, &target))
        return refuse(connection);
    if (takes_body(connection->route))
        connection->peer.idle_since = PEER_BUSY;
    return MHD_YES;
}

/* Each byte buys its time at --min-rate, but no more than --idle-timeout can be saved up. */
static enum MHD_Result receive(const struct server *server, struct connection *connection, const char *bytes,
                               size_t size) {
    if (!takes_body(connection->route))
        return MHD_YES;
    connection->peer.deadline =
        fmin(connection->peer.deadline + seconds_at_min_rate(server, size), idle_deadline(server));
    return exchange_add_body(&connection->exchange, bytes, size) ? MHD_YES : refuse(connection);
}

static enum MHD_Result answer_request(struct server *server, struct connection *connection) {
    struct exchange *exchange = &connection->exchange;
    if (!peers_renew(&server->peers, &connection->peer, INFINITY, PEER_BUSY))
        return MHD_NO;
    exchange->started = clock_seconds();
    if (exchange_finish_body(exchange) && connection->route->handle(exchange))
        exchange->error.kind = ERROR_NONE;
    else
        respond_with_error(exchange);
    exchange_drop_body(exchange);
    claim_shrink(&exchange->claim, exchange->answer.size);
    connection->peer.deadline = idle_deadline(server) + seconds_at_min_rate(server, exchange->answer.size);
    connection->phase = PHASE_ANSWERING;
    return respond(exchange) ? MHD_YES : MHD_NO;
}

/* Called with the headers, with each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *handle, const char *path,
                                  const char *method, const char *version, const char *bytes, size_t *size,
                                  void **state) {
    (void)version;
    struct connection *connection = *state;
    if (!connection)
        return MHD_NO;
    if (connection->phase == PHASE_IDLE)
        return begin_request(context, connection, handle, method, path);
    size_t count = *size;
    *size = 0;
    return count ? receive(context, connection, bytes, count) : answer_request(context, connection);
}

/* Sends the refusal, or notes why the body never ended. */
static void end_early(struct connection *connection, enum MHD_RequestTerminationCode reason) {
    struct exchange *exchange = &connection->exchange;
    const struct settings *settings = exchange->services->settings;
    bool is_late = connection->phase == PHASE_RECEIVING &&
                   (connection->peer.expired || reason == MHD_REQUEST_TERMINATED_TIMEOUT_REACHED);
    if (is_late)
        error_set(
            &exchange->error, ERROR_INVALID, "body_too_slow", NULL,
            "the body stopped for %g s (--idle-timeout) or came at under %zu bytes a second (--min-rate)",
            settings->idle_timeout, settings->min_rate);
    else if (connection->phase == PHASE_RECEIVING)
        error_set(&exchange->error, ERROR_INVALID, "body_incomplete", NULL,
                  "the body was cut short or malformed");
    respond_with_error(exchange);
    if (is_late)
        exchange->status = MHD_HTTP_REQUEST_TIMEOUT;
    if (is_late || connection->phase == PHASE_REFUSED)
        respond_early(exchange, strcmp(connection->method, "HEAD") != 0);
}

static void record(const struct server *server, const struct connection *connection) {
    const struct services *services = server->services;
    const struct exchange *exchange = &connection->exchange;
    double seconds = clock_seconds() - connection->opened;
    metrics_count_request(server->metrics, connection->route, exchange->status, seconds);
    if (!services->settings->log_requests)
        return;
    char name[2 * MODEL_NAME_SIZE];
    const char *code = exchange->error.kind ? exchange->error.code : NULL;
    unsigned long microseconds = (unsigned long)(seconds * 1e6);
    log_line(services->logger, "%s %s %s %u ms=%lu.%03lu in=%zu out=%zu%s%s%s%s", connection->client,
             connection->method, connection->path, exchange->status, microseconds / 1000, microseconds % 1000,
             exchange->body.size, exchange->answer.size, *exchange->name ? " name=" : "",
             log_escape(name, sizeof name, exchange->name), code ? " error=" : "", code ? code : "");
}

static void on_completed(void *context, struct MHD_Connection *handle, void **state,
                         enum MHD_RequestTerminationCode reason) {
    (void)handle;
    const struct server *server = context;
    struct connection *connection = *state;
    if (!connection || connection->phase == PHASE_IDLE)
        return;
    bool ends_early = connection->phase != PHASE_ANSWERING;
    if (ends_early)
        end_early(connection, reason);
    record(server, connection);
    exchange_end(&connection->exchange);
    become_idle(server, connection);
    if (ends_early)
        discard_input(connection->peer.socket);
}

struct server *server_start(const struct services *services, const struct guard *guard,
                            const struct route_table *routes, int socket, struct error *err) {
    struct metrics *metrics = metrics_open(routes, err);
    struct server *server = metrics ? malloc(sizeof *server) : NULL;
    if (!server) {
        metrics_close(metrics);
        (void)fail_memory(err);
        return NULL;
    }
    *server = (struct server){.services = services,
                              .guard = guard,
                              .routes = routes,
                              .metrics = metrics,
                              .peers.lock = PTHREAD_MUTEX_INITIALIZER};
    const struct settings *settings = services->settings;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, socket, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)settings->max_connections + SURPLUS_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, (intptr_t)ceil(settings->idle_timeout), NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_target, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, server},
        {MHD_OPTION_END, 0, NULL},
    };
    server->daemon =
        MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
                         NULL, on_request, server, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (server->daemon)
        return server;
    error_set(err, ERROR_BUSY, "cannot_listen", NULL, "cannot start the HTTP server: %m");
    metrics_close(server->metrics);
    free(server);
    return NULL;
}

void server_stop_accepting(struct server *server) {
    MHD_quiesce_daemon(server->daemon);
}

void server_stop(struct server *server) {
    if (!server)
        return;
    server_stop_accepting(server); /* or it would close the socket */
    MHD_stop_daemon(server->daemon);
    metrics_close(server->metrics);
    free(server);
}

size_t server_sweep(struct server *server) {
    return peers_sweep(&server->peers);
}
