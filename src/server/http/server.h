/* The HTTP server: libmicrohttpd with a thread for each connection. Main thread. */
#pragma once

#include "server/http/guard.h"
#include "server/http/route.h"

/* Past --max-connections, this many more are accepted in order to be refused with a reason. */
enum { SURPLUS_CONNECTIONS = 256 };

struct server;

/* The socket stays the caller's. */
struct server *server_start(const struct services *services, const struct guard *guard,
                            const struct route_table *routes, int socket, struct error *err);
void server_stop_accepting(struct server *server);
/* Closes every connection and waits for its thread. */
void server_stop(struct server *server);

/* Call it several times a second: cuts off clients that are too slow. Returns the requests under way. */
size_t server_sweep(struct server *server);
