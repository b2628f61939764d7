/* Which handler answers a request. Any thread. */
#pragma once

#include "server/http/exchange.h"

enum route_flags {
    ROUTE_PUBLIC = 1, /* open to every caller */
    ROUTE_QUERY = 2,  /* reads the query string; other routes refuse one */
    ROUTE_DRAINS = 4, /* still answers while the daemon is stopping */
};

struct route {
    const char *method; /* GET serves HEAD too; only POST and PUT have a body */
    const char *path;   /* a segment in braces matches any, and becomes the exchange's `name` */
    bool (*handle)(struct exchange *exchange);
    unsigned flags;
};

struct route_table {
    const struct route *routes;
    size_t count;
};

/* The route for a request, or NULL with the exchange's error set. */
const struct route *route_find(const struct route_table *table, struct exchange *exchange, const char *method,
                               const char *path);
