/* Sending an exchange's answer or error. On the connection's thread. */
#pragma once

#include "server/http/exchange.h"

/* Replaces the answer with the error. */
void respond_with_error(struct exchange *exchange);

/* Hands the answer to libmicrohttpd, which takes one only between a whole request and the next. */
bool respond(struct exchange *exchange);

/* For a request refused before the end of its body: writes the answer straight to the socket. */
void respond_early(struct exchange *exchange, bool with_body);

/* Closing a socket with unread input resets it, and a client that is still sending would lose the answer.
 * So this discards input until the client stops or the socket is shut down. */
void discard_input(int socket);
