/* HTTP by hand, for clients that libcurl will not be: slow, silent or untruthful. Any thread. */
#pragma once

#include "support/daemon.h"

/* A socket connected to the daemon. */
int raw_open(const struct daemon *daemon);
/* False once the daemon has closed the connection. */
bool raw_send(int socket, const char *text);
/* A connection that has sent the head of a POST that promises `length` bytes and asks for no keep-alive. */
int raw_post_head(const struct daemon *daemon, const char *path, size_t length);
/* A connection that has sent a whole POST. */
int raw_post(const struct daemon *daemon, const char *path, const char *body);
/* Whether there is something to read, or the end, within `seconds`. */
bool raw_is_readable(int socket, double seconds);
/* Reads to the end, and closes the socket. */
struct reply raw_finish(int socket);
