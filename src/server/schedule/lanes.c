#include "server/schedule/lanes.h"

#include "base/util.h"

#include <math.h>

/* A task leaves each lane but the last once it has had this much of the device. The first is about a step. */
static const double lane_seconds[LANE_LENGTHS - 1] = {0.02, 0.25, 3, 40};

/* Tasks of one kind whose lengths lie between the same two powers of two are of one size. Only a few of a
 * size run at once: more would all end later, and all hold memory meanwhile. */
enum { SIZES_OF_A_KIND = 32, SIZES = SIZES_OF_A_KIND * TASK_KINDS, MAX_RUNNING_OF_A_SIZE = 4 };

static size_t lane_for(enum task_kind kind, double seconds) {
    size_t length = 0;
    while (length < COUNT_OF(lane_seconds) && seconds >= lane_seconds[length])
        length++;
    return length * TASK_KINDS + kind;
}

static bool is_short(const struct task *task) {
    return task->lane < TASK_KINDS;
}

/* A task's length is its estimate, until it outruns that. */
static size_t size_of(const struct task *task) {
    double steps = fmax(1, fmax(task->seconds, task->used) / lane_seconds[0]);
    return min_size(ilogb(steps), SIZES_OF_A_KIND - 1) * TASK_KINDS + task->kind;
}

/* An estimate can be far too high, so it decides only whether a task starts in the first lane or the second.
 */
void lanes_assign(struct task *task) {
    task->seconds = fmax(task->seconds, task->used);
    task->used = task->virtual_time = 0;
    task->lane = lane_for(task->kind, fmin(task->seconds, lane_seconds[0]));
}

void lanes_pause(struct task *task) {
    task->paused = true;
    task->overtaken = false;
    size_t lane = lane_for(task->kind, fmax(task->used, lane_seconds[0]));
    if (lane != task->lane)
        task->virtual_time = 0;
    task->lane = lane;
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
    task->virtual_time = fmax(task->virtual_time, lanes->virtual_time[task->lane]);
    task->next = NULL;
    *link_to(lanes, NULL) = task;
}

void lanes_remove(struct lanes *lanes, struct task *task) {
    *link_to(lanes, task) = task->next;
}

void lanes_charge(struct lanes *lanes, struct task *task, double seconds) {
    task->used += seconds;
    task->virtual_time += seconds;
    lanes->used[task->lane] += seconds;
}

/* What decides whether a long task may start. */
struct admission {
    size_t running[SIZES];
    const struct task *next[SIZES]; /* the earliest arrival that has not started */
    uint64_t last_ticket;           /* later arrivals wait for an overtaken task */
};

static void survey(const struct lanes *lanes, struct admission *admission) {
    *admission = (struct admission){.last_ticket = UINT64_MAX};
    for (const struct task *task = lanes->waiting; task; task = task->next) {
        if (task->overtaken && task->ticket < admission->last_ticket)
            admission->last_ticket = task->ticket;
        if (is_short(task))
            continue;
        size_t size = size_of(task);
        if (task->paused)
            admission->running[size]++;
        else if (!admission->next[size] || task->ticket < admission->next[size]->ticket)
            admission->next[size] = task;
    }
}

/* A task that has been short of memory would most likely be so again beside another of its size. */
static bool may_start(const struct admission *admission, const struct task *task) {
    if (task->blocked || is_short(task))
        return !task->blocked;
    size_t size = size_of(task);
    return task == admission->next[size] && task->ticket <= admission->last_ticket &&
           admission->running[size] < (task->lacked_memory ? 1 : MAX_RUNNING_OF_A_SIZE);
}

/* In a lane, paused tasks get equal time, however long their steps. When none is left, the earliest starts.
 */
static bool comes_before(const struct task *task, const struct task *other) {
    if (task->paused != other->paused)
        return task->paused;
    return task->paused ? task->virtual_time < other->virtual_time : task->ticket < other->ticket;
}

static void find_heads(const struct lanes *lanes, struct task *heads[LANES]) {
    struct admission admission;
    survey(lanes, &admission);
    for (struct task *task = lanes->waiting; task; task = task->next) {
        struct task *head = heads[task->lane];
        if ((!head || comes_before(task, head)) && (task->paused || may_start(&admission, task)))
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
    due->virtual_time = fmax(due->virtual_time, lanes->virtual_time[due->lane]);
    lanes->virtual_time[due->lane] = due->virtual_time;
    if (lanes->now < standing(lanes, due))
        lanes->now = standing(lanes, due);
    if (lanes->used[due->lane] < lanes->now) /* Nor does one that was blocked. */
        lanes->used[due->lane] = lanes->now;
    return due;
}

/* A blocked task holds no memory, and those that it waits for can all run, so none waits for ever. */
static bool block(const struct lanes *lanes, struct task *task) {
    bool any = false, earlier = false;
    for (struct task *other = lanes->waiting; other; other = other->next) {
        other->awaited = other->paused;
        any |= other->paused;
        earlier |= other->paused && other->ticket < task->ticket;
    }
    task->blocked = any;
    task->overtaken = any && !earlier && task->lacked_memory;
    task->lacked_memory |= any;
    return any;
}

bool lanes_end_attempt(struct lanes *lanes, struct task *task, bool lacks_memory) {
    bool was_awaited = task->awaited;
    task->paused = task->awaited = task->overtaken = false;
    if (lacks_memory && block(lanes, task))
        return true;
    for (struct task *other = lanes->waiting; was_awaited && other; other = other->next)
        other->blocked = false;
    return false;
}
