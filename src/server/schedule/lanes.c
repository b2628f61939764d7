#include "server/schedule/lanes.h"

#include "base/util.h"

/* The longest task in each lane but the last. The first is about one step. */
static const double lane_seconds[LANE_LENGTHS - 1] = {0.02, 0.25, 3, 40};

static size_t lane_for(enum task_kind kind, double seconds) {
    size_t length = 0;
    while (length < COUNT_OF(lane_seconds) && seconds >= lane_seconds[length])
        length++;
    return length * TASK_KINDS + kind;
}

static bool is_short(const struct task *task) {
    return task->lane < TASK_KINDS;
}

void lanes_assign(struct task *task) {
    task->lane = max_size(lane_for(task->kind, task->seconds), lane_for(task->kind, task->used));
}

void lanes_pause(struct task *task) {
    task->paused = true;
    task->overtaken = false;
    lanes_assign(task);
    if (is_short(task))
        task->lane += TASK_KINDS;
}

static struct task **link_to(struct lanes *lanes, const struct task *task) {
    struct task **link = &lanes->waiting;
    while (*link != task)
        link = &(*link)->next;
    return link;
}

void lanes_add(struct lanes *lanes, struct task *task) {
    if (lanes->used[task->lane] < lanes->now) /* An idle lane saves up no credit. */
        lanes->used[task->lane] = lanes->now;
    task->next = NULL;
    *link_to(lanes, NULL) = task;
}

void lanes_remove(struct lanes *lanes, struct task *task) {
    *link_to(lanes, task) = task->next;
}

void lanes_charge(struct lanes *lanes, struct task *task, double seconds) {
    task->used += seconds;
    lanes->used[task->lane] += seconds;
}

/* Later arrivals have been keeping memory from an overtaken task, so those that are long now wait for it. */
static uint64_t last_long_ticket(const struct lanes *lanes) {
    uint64_t last = UINT64_MAX;
    for (const struct task *task = lanes->waiting; task; task = task->next)
        if (task->overtaken && task->ticket < last)
            last = task->ticket;
    return last;
}

/* In a lane, paused tasks take turns until they end; then the earliest arrival starts. */
static void find_heads(const struct lanes *lanes, struct task *heads[LANES]) {
    uint64_t last_long = last_long_ticket(lanes);
    for (struct task *task = lanes->waiting; task; task = task->next) {
        struct task *head = heads[task->lane];
        bool may_run = task->paused || (!task->blocked && (is_short(task) || task->ticket <= last_long));
        if (may_run && (!head || (!head->paused && (task->paused || task->ticket < head->ticket))))
            heads[task->lane] = task;
    }
}

/* Short lanes have a step's head start, so that they come before every long lane that is level with them. */
static double standing(const struct lanes *lanes, const struct task *task) {
    return lanes->used[task->lane] - (is_short(task) ? lane_seconds[0] : 0);
}

struct task *lanes_take(struct lanes *lanes) {
    struct task *heads[LANES] = {0}, *due = NULL;
    find_heads(lanes, heads);
    for (size_t lane = 0; lane < LANES; lane++)
        if (heads[lane] && (!due || standing(lanes, heads[lane]) < standing(lanes, due)))
            due = heads[lane];
    if (!due)
        return NULL;
    lanes_remove(lanes, due);
    if (lanes->now < standing(lanes, due))
        lanes->now = standing(lanes, due);
    if (lanes->used[due->lane] < lanes->now) /* Nor does one that was blocked. */
        lanes->used[due->lane] = lanes->now;
    return due;
}

bool lanes_block(const struct lanes *lanes, struct task *task) {
    bool any = false, earlier = false;
    for (const struct task *other = lanes->waiting; other; other = other->next) {
        any |= other->paused;
        earlier |= other->paused && other->ticket < task->ticket;
    }
    task->blocked = any;
    task->overtaken = any && !earlier;
    return any;
}

void lanes_unblock(struct lanes *lanes) {
    for (struct task *task = lanes->waiting; task; task = task->next)
        task->blocked = false;
}
