#include "server/http/peers.h"

#include "base/util.h"

#include <sys/socket.h>

#define LAST_WORD_SECONDS 1

void peers_add(struct peers *peers, struct peer *peer) {
    pthread_mutex_lock(&peers->lock);
    peer->next = peers->first;
    if (peer->next)
        peer->next->previous = peer;
    peers->first = peer;
    pthread_mutex_unlock(&peers->lock);
}

void peers_remove(struct peers *peers, struct peer *peer) {
    pthread_mutex_lock(&peers->lock);
    *(peer->previous ? &peer->previous->next : &peers->first) = peer->next;
    if (peer->next)
        peer->next->previous = peer->previous;
    pthread_mutex_unlock(&peers->lock);
}

/* Ending its input wakes the peer's thread, which can still say why. A second cut ends its output too. */
static void cut_off(struct peer *peer, double now) {
    shutdown(peer->socket, atomic_exchange(&peer->expired, true) ? SHUT_RDWR : SHUT_RD);
    peer->deadline = now + LAST_WORD_SECONDS;
}

bool peers_make_room(struct peers *peers, size_t limit, const struct peer *spared) {
    pthread_mutex_lock(&peers->lock);
    size_t count;
    struct peer *idlest;
    do {
        count = 0;
        idlest = NULL;
        for (struct peer *peer = peers->first; peer; peer = peer->next) {
            count += !peer->expired;
            if (!peer->expired && !peer->busy && peer != spared &&
                (!idlest || peer->deadline < idlest->deadline))
                idlest = peer;
        }
        if (count > limit && idlest)
            cut_off(idlest, clock_seconds());
    } while (count > limit && idlest);
    pthread_mutex_unlock(&peers->lock);
    return count <= limit;
}

size_t peers_sweep(struct peers *peers) {
    double now = clock_seconds();
    size_t busy = 0;
    pthread_mutex_lock(&peers->lock);
    for (struct peer *peer = peers->first; peer; peer = peer->next) {
        if (peer->deadline < now)
            cut_off(peer, now);
        busy += peer->busy;
    }
    pthread_mutex_unlock(&peers->lock);
    return busy;
}
