/* The scheduler's policy: which waiting task is due. It is a multilevel feedback queue, whose levels are
 * called lanes. A task moves on from lane to lane as it uses the device, and the lanes that have work share
 * the device's time equally. So new work starts soon and gets a large share, however much old work there is.
 *
 * No threads or clocks here; the scheduler's lock guards it all. */
#pragma once

#include "server/schedule/task.h"

enum { LANE_LENGTHS = 5, LANES = LANE_LENGTHS * TASK_KINDS };

/* All zeros is empty. */
struct lanes {
    struct task *waiting;       /* in the order in which they last joined */
    double used[LANES];         /* device seconds, never behind `now` for a lane with work */
    double now;                 /* what the latest task's lane had used when it took the device */
    double virtual_time[LANES]; /* of the task that each lane ran last; a newcomer starts level with it */
};

/* Sets the lane of a task that starts an attempt. */
void lanes_assign(struct task *task);
void lanes_add(struct lanes *lanes, struct task *task);
void lanes_remove(struct lanes *lanes, struct task *task);

/* Removes and returns the task that is due, or NULL. */
struct task *lanes_take(struct lanes *lanes);

/* Charges a turn on the device to the task's lane. */
void lanes_charge(struct lanes *lanes, struct task *task, double seconds);
/* Marks it as paused, in the lane for the time that it has had. */
void lanes_pause(struct task *task);

/* For a task that has given back its device memory. If it found too little, and paused tasks hold some, this
 * blocks it until one of those ends, and returns true. */
bool lanes_end_attempt(struct lanes *lanes, struct task *task, bool lacks_memory);
