/* The open connections: how many there may be, and how long each may take over what it is doing. Any thread.
 */
#pragma once

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* `idle_since` of a peer with a request, from its headers to the end of its answer. */
#define PEER_BUSY INFINITY

struct peer {
    int socket;
    _Atomic double deadline;
    _Atomic double idle_since;
    atomic_bool expired; /* cut off at its deadline, or to make room */
    struct peer *previous, *next;
};

struct peers {
    pthread_mutex_t lock;
    struct peer *first;
};

/* A peer must be removed before its socket is closed. */
void peers_add(struct peers *peers, struct peer *peer);
void peers_remove(struct peers *peers, struct peer *peer);

/* Gives a peer a new deadline and idle time. False, changing nothing, when it has already been cut off. */
bool peers_renew(struct peers *peers, struct peer *peer, double deadline, double idle_since);

/* Brings the connections down to `limit` by closing the longest idle, but never `spared`, nor one so lately
 * active that a request may be on its way. False when too few can go. */
bool peers_make_room(struct peers *peers, size_t limit, const struct peer *spared);

/* Cuts off those past their deadlines. Returns how many are busy. */
size_t peers_sweep(struct peers *peers);
