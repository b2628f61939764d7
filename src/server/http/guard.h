/* Who may call. With a token, whoever has it. Without one, the users of this machine that users.h allows, but
 * not a web page from another origin that acts through their browser. */
#pragma once

#include "server/http/exchange.h"

enum { MAX_TOKEN_BYTES = 512 };

struct guard {
    char token[MAX_TOKEN_BYTES]; /* padded with NULs; empty for none */
    const char *allowed_hosts, *allowed_group;
    bool checks_users;
};

/* Reads the token file. The guard refers to the settings. */
bool guard_init(struct guard *guard, const struct settings *settings, struct error *err);

/* Once there is a listener: stops checking users, with a warning, where the system cannot tell them apart. */
bool guard_probe(struct guard *guard, int listener, struct logger *logger, struct error *err);

struct visit {
    const char *method;
    const char *host;      /* or NULL */
    bool is_public;        /* the route is open to every caller */
    bool *user_is_allowed; /* kept with the connection, so that the kernel is asked once; starts false */
};

/* Any thread. False with the exchange's error set. */
bool guard_admits(const struct guard *guard, struct exchange *exchange, const struct visit *visit);
