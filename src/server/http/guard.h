/* Who may call. With a token, whoever has it. Without one, whoever can reach the socket, except a web page
 * from another origin acting through a browser that can. */
#pragma once

#include "server/http/exchange.h"

enum { MAX_TOKEN_BYTES = 512 };

struct guard {
    char token[MAX_TOKEN_BYTES]; /* padded with NULs; empty for none */
    const char *allowed_hosts;
};

/* Reads the token file. The guard refers to the settings. */
bool guard_init(struct guard *guard, const struct settings *settings, struct error *err);

/* Any thread. False with the exchange's error set. */
bool guard_admits(const struct guard *guard, struct exchange *exchange, const char *method, bool is_public);
