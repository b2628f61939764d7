/* The turns that the tasks of dev_parallel() take at the device. */
#include "cl/internal.h"

void turn_take(struct dev_sharing *sharing, bool as_holder) {
    pthread_mutex_lock(&sharing->lock);
    sharing->holder_waits |= as_holder;
    while (sharing->taken || (sharing->holder_waits && !as_holder))
        pthread_cond_wait(as_holder ? &sharing->free_for_holder : &sharing->free, &sharing->lock);
    sharing->holder_waits = false;
    sharing->taken = true;
    pthread_mutex_unlock(&sharing->lock);
}

void turn_give(struct dev_sharing *sharing) {
    pthread_mutex_lock(&sharing->lock);
    sharing->taken = false;
    pthread_cond_signal(sharing->holder_waits ? &sharing->free_for_holder : &sharing->free);
    pthread_mutex_unlock(&sharing->lock);
}

bool dev_claim(struct dev_run *run) {
    if (run->shared && !run->has_turn && dev_ok(run)) {
        turn_take(run->shared, false);
        run->has_turn = true;
    }
    return dev_ok(run);
}
