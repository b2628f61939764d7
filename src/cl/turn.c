/* The turns that the tasks of dev_parallel() take at the device. A GPU has a few at once, so that one task's
 * commands are being queued, and another's results copied, while a third's run. */
#include "cl/internal.h"

size_t turn_count(const struct dev_device *device) {
    return device->info.is_gpu ? MAX_TURNS : 1;
}

/* With the lock held. The count, if none is. */
static size_t free_turn(const struct dev_sharing *sharing, size_t count) {
    size_t turn = 0;
    while (turn < count && (sharing->taken >> turn & 1))
        turn++;
    return turn;
}

bool dev_claim(struct dev_run *run) {
    struct dev_sharing *sharing = run->shared;
    if (run->has_turn || !dev_ok(run))
        return dev_ok(run);
    if (!sharing)
        return run->has_turn = true;
    size_t count = turn_count(run->device);
    pthread_mutex_lock(&sharing->lock);
    while (sharing->suspended || (run->turn = free_turn(sharing, count)) == count)
        pthread_cond_wait(&sharing->freed, &sharing->lock);
    sharing->taken |= 1U << run->turn;
    pthread_mutex_unlock(&sharing->lock);
    return run->has_turn = true;
}

void turn_release(struct dev_run *run) {
    struct dev_sharing *sharing = run->shared;
    run->has_turn = false;
    if (!sharing)
        return;
    pthread_mutex_lock(&sharing->lock);
    sharing->taken &= ~(1U << run->turn);
    pthread_cond_signal(sharing->suspended ? &sharing->ended : &sharing->freed);
    pthread_mutex_unlock(&sharing->lock);
}

void turns_suspend(struct dev_sharing *sharing) {
    pthread_mutex_lock(&sharing->lock);
    sharing->suspended = true;
    while (sharing->taken)
        pthread_cond_wait(&sharing->ended, &sharing->lock);
    pthread_mutex_unlock(&sharing->lock);
}

void turns_resume(struct dev_sharing *sharing) {
    pthread_mutex_lock(&sharing->lock);
    sharing->suspended = false;
    pthread_cond_broadcast(&sharing->freed);
    pthread_mutex_unlock(&sharing->lock);
}
