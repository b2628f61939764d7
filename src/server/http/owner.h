/* Which user of this machine is at the other end of a connection, according to the kernel. Any thread. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* The user who made the other end of a Unix or loopback TCP connection. False, with errno set, when no
 * process here has that end open, or the system does not say. */
bool owner_of_peer(int socket, uid_t *owner);

/* Tries that on a connection of its own, of the same kind as the listener's. `*obstacle` becomes 0 if the
 * system names the owner, or else an errno that says why not. False if no connection could be made. */
bool owner_probe(int listener, int *obstacle, struct error *err);
