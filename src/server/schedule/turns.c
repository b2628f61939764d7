#include "server/schedule/turns.h"

#include "server/schedule/waiting.h"

#include <string.h>

static struct turn **link_to(struct turns *turns, const struct turn *turn) {
    struct turn **link = &turns->first;
    while (*link != turn)
        link = &(*link)->next;
    return link;
}

static bool is_due(const struct turns *turns, const struct turn *turn) {
    const struct turn *first = turns->first;
    while (first != turn && strcmp(first->name, turn->name) != 0)
        first = first->next;
    return first == turn;
}

bool turn_begin(struct turns *turns, struct turn *turn, struct task *task, struct error *err) {
    bool wanted = true;
    pthread_mutex_lock(&turns->lock);
    turn->next = NULL;
    *link_to(turns, NULL) = turn;
    while (!is_due(turns, turn) && (wanted = task_is_wanted(task, err))) {
        struct timespec deadline = deadline_in(WAIT_TICK_SECONDS);
        pthread_cond_timedwait(&turns->changed, &turns->lock, &deadline);
    }
    pthread_mutex_unlock(&turns->lock);
    return wanted;
}

void turn_end(struct turns *turns, struct turn *turn) {
    pthread_mutex_lock(&turns->lock);
    *link_to(turns, turn) = turn->next;
    pthread_cond_broadcast(&turns->changed);
    pthread_mutex_unlock(&turns->lock);
}
