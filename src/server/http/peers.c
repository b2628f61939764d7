#include "server/http/peers.h"

#include "base/util.h"

#include <sys/socket.h>

#define ACTIVE_SECONDS 1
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

bool peers_renew(struct peers *peers, struct peer *peer, double deadline, double idle_since) {
    pthread_mutex_lock(&peers->lock);
    bool alive = !peer->expired;
    if (alive) {
        peer->deadline = deadline;
        peer->idle_since = idle_since;
    }
    pthread_mutex_unlock(&peers->lock);
    return alive;
}

/* Ending its input wakes the peer's thread, which can still say why. A second cut ends its output too. */
static void cut_off(struct peer *peer, double now) {
    shutdown(peer->socket, atomic_exchange(&peer->expired, true) ? SHUT_RDWR : SHUT_RD);
    peer->deadline = now + LAST_WORD_SECONDS;
}

/* NULL when none has been idle since `before`. Also counts the peers that are not on their way out. */
static struct peer *find_idlest(const struct peers *peers, const struct peer *spared, double before,
                                size_t *count) {
    struct peer *idlest = NULL;
    *count = 0;
    for (struct peer *peer = peers->first; peer; peer = peer->next) {
        double since = peer->idle_since;
        *count += !peer->expired;
        if (!peer->expired && peer != spared && since < before) {
            idlest = peer;
            before = since;
        }
    }
    return idlest;
}

bool peers_make_room(struct peers *peers, size_t limit, const struct peer *spared) {
    double now = clock_seconds();
    size_t count;
    pthread_mutex_lock(&peers->lock);
    for (struct peer *idlest;
         (idlest = find_idlest(peers, spared, now - ACTIVE_SECONDS, &count)) && count > limit;)
        cut_off(idlest, now);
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
        busy += peer->idle_since == PEER_BUSY;
    }
    pthread_mutex_unlock(&peers->lock);
    return busy;
}
