#include "server/schedule/turns.h"

#include "base/util.h"
#include "server/schedule/waiting.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

static struct turn **link_to(struct turns *turns, const struct turn *turn) {
    struct turn **link = &turns->first;
    while (*link != turn)
        link = &(*link)->next;
    return link;
}

static bool is_next(const struct turns *turns, const struct ticket *ticket) {
    for (const struct turn *other = turns->first; other; other = other->next) {
        if (other->ticket->number < ticket->number && strcmp(other->ticket->name, ticket->name) == 0)
            return false;
    }
    return true;
}

/* Another daemon cannot wake this one, so it polls, at pauses that add about an eighth to the wait. */
static bool await_first(const struct ticket *ticket, struct task *task, struct error *err) {
    bool first = false;
    double started = clock_seconds();
    while (ticket_is_first(ticket, &first, err) && !first && task_is_wanted(task, err))
        usleep((useconds_t)(1e6 * fmin(1e-4 + (clock_seconds() - started) / 8, WAIT_TICK_SECONDS)));
    return first;
}

/* Of this daemon's appends to a model, only the earliest polls. */
bool turn_begin(struct turns *turns, struct turn *turn, struct task *task, struct error *err) {
    bool wanted = true;
    pthread_mutex_lock(&turns->lock);
    turn->next = NULL;
    *link_to(turns, NULL) = turn;
    while (!is_next(turns, turn->ticket) && (wanted = task_is_wanted(task, err))) {
        struct timespec deadline = deadline_in(WAIT_TICK_SECONDS);
        pthread_cond_timedwait(&turns->changed, &turns->lock, &deadline);
    }
    pthread_mutex_unlock(&turns->lock);
    return wanted && await_first(turn->ticket, task, err);
}

void turn_end(struct turns *turns, struct turn *turn) {
    pthread_mutex_lock(&turns->lock);
    *link_to(turns, turn) = turn->next;
    pthread_cond_broadcast(&turns->changed);
    pthread_mutex_unlock(&turns->lock);
}
