/* The scheduler's policy on a pretend clock, its handling of ERROR_BUSY, and the memory budget. */
#include "server/schedule/budget.h"
#include "server/schedule/lanes.h"
#include "server/schedule/scheduler.h"
#include "support/engine.h"
#include "support/suite.h"
#include "support/workload.h"

#include <pthread.h>
#include <unistd.h>

#define STEP 0.025

static struct task *arrive(struct lanes *lanes, struct task *task, enum task_kind kind, double seconds) {
    static uint64_t tickets;
    *task = (struct task){.kind = kind, .seconds = seconds, .ticket = tickets++};
    lanes_assign(task);
    lanes_add(lanes, task);
    return task;
}

static void pause_after_step(struct lanes *lanes, struct task *task) {
    lanes_charge(lanes, task, STEP);
    lanes_pause(task);
    lanes_add(lanes, task);
}

/* Runs whichever task is due for a step. */
static struct task *step(struct lanes *lanes) {
    struct task *task = lanes_take(lanes);
    pause_after_step(lanes, task);
    return task;
}

START_TEST(short_work_waits_for_one_step_at_most) {
    struct lanes lanes = {0};
    struct task slow[3], quick[10];
    arrive(&lanes, &slow[0], TASK_FIT, 1000);
    arrive(&lanes, &slow[1], TASK_FIT, 30);
    arrive(&lanes, &slow[2], TASK_PREDICT, 30);
    for (int round = 0; round < 100; round++) {
        struct task *holder = lanes_take(&lanes);
        for (int i = 0; i < 10; i++)
            arrive(&lanes, &quick[i], i % 2 ? TASK_FIT : TASK_PREDICT, 0.001);
        pause_after_step(&lanes, holder);
        for (int i = 0; i < 10; i++) {
            struct task *task = lanes_take(&lanes);
            ck_assert_double_eq(task->seconds, 0.001);
            lanes_charge(&lanes, task, task->seconds);
        }
    }
    for (int i = 0; i < 3; i++)
        ck_assert_double_eq_tol(slow[i].used, 100 * STEP / 3, STEP);
}
END_TEST

START_TEST(a_flood_of_short_work_takes_only_its_share) {
    struct lanes lanes = {0};
    struct task large, quick;
    arrive(&lanes, &large, TASK_PREDICT, 10);
    arrive(&lanes, &quick, TASK_PREDICT, 0.001);
    double flood = 0;
    while (flood < 5) {
        struct task *task = lanes_take(&lanes);
        if (task == &large) {
            pause_after_step(&lanes, task);
            continue;
        }
        lanes_charge(&lanes, task, 0.001);
        flood += 0.001;
        arrive(&lanes, &quick, TASK_PREDICT, 0.001);
    }
    ck_assert_double_eq_tol(large.used, flood, 2 * STEP);
}
END_TEST

START_TEST(like_work_runs_in_order_unless_it_outruns_its_estimate) {
    struct lanes lanes = {0};
    struct task first, second;
    arrive(&lanes, &first, TASK_FIT, 0.1);
    arrive(&lanes, &second, TASK_FIT, 0.1);
    while (step(&lanes) == &first)
        ck_assert_double_lt(first.used, 0.35);
    ck_assert_double_gt(first.used, 0.2);
}
END_TEST

START_TEST(a_task_short_of_memory_is_not_overtaken_for_ever) {
    struct lanes lanes = {0};
    struct task hungry, later, latest, quick;
    arrive(&lanes, &hungry, TASK_FIT, 10);
    ck_assert_ptr_eq(lanes_take(&lanes), &hungry);
    ck_assert(!lanes_block(&lanes, &hungry));

    arrive(&lanes, &later, TASK_FIT, 1);
    step(&lanes);
    ck_assert(lanes_block(&lanes, &hungry));
    lanes_add(&lanes, &hungry);
    arrive(&lanes, &latest, TASK_PREDICT, 1);
    arrive(&lanes, &quick, TASK_PREDICT, 0.001);
    ck_assert_ptr_eq(lanes_take(&lanes), &quick);
    for (int i = 0; i < 5; i++)
        ck_assert_ptr_eq(step(&lanes), &later);

    lanes_remove(&lanes, &later);
    lanes_unblock(&lanes);
    ck_assert_ptr_eq(step(&lanes), &hungry);
    ck_assert_ptr_eq(step(&lanes), &latest);
}
END_TEST

/* Pretend device memory, which the hog holds across its pauses until the other task has been refused. */
struct memory {
    atomic_bool held, refused;
};

static bool hog(struct task *task, struct gp_call *call) {
    struct memory *memory = task->context;
    memory->held = true;
    while (!memory->refused && call->run.pause(call->run.context))
        usleep(1000);
    memory->held = false;
    return true;
}

static bool need_memory(struct task *task, struct gp_call *call) {
    struct memory *memory = task->context;
    if (!memory->held)
        return true;
    memory->refused = true;
    error_set(&call->run.error, ERROR_BUSY, "device_memory", NULL, "held");
    return false;
}

static void *run_task(void *task) {
    struct error err;
    return task_run(task, &err) ? task : NULL;
}

START_TEST(work_refused_memory_waits_for_paused_work_to_end) {
    struct error err;
    struct scheduler *scheduler = scheduler_open(test_engine(), 2, &err);
    struct memory memory = {0};
    struct task first = {.seconds = 10, .work = hog, .context = &memory};
    struct task second = {.work = need_memory, .context = &memory};
    ck_assert(task_begin(&first, scheduler, &err) && task_begin(&second, scheduler, &err));
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, run_task, &first), 0);
    AWAIT(memory.held);
    ck_assert(task_run(&second, &err));
    pthread_join(thread, NULL);
    ck_assert_uint_eq(scheduler_count(scheduler).memory_waits, 1);

    memory.held = true; /* With nothing to wait for, the refusal stands. */
    ck_assert(!task_run(&second, &err));
    ck_assert_int_eq(err.kind, ERROR_BUSY);
    task_end(&first);
    task_end(&second);
    scheduler_close(scheduler);
}
END_TEST

START_TEST(large_claims_leave_room_for_small_ones) {
    struct budget budget = {.limit = 2560};
    struct claim large = {&budget, 0}, other = {&budget, 0};
    struct error err;
    ck_assert(!claim_grow(&large, SIZE_MAX, &err) && err.kind == ERROR_TOO_LARGE);
    ck_assert(claim_grow(&large, 2400, &err));
    ck_assert(!claim_grow(&large, 1, &err) && err.kind == ERROR_TOO_LARGE);
    ck_assert(!claim_grow(&other, 11, &err) && err.kind == ERROR_BUSY);
    ck_assert(claim_grow(&other, 10, &err));
    claim_shrink(&large, 100);
    ck_assert_uint_eq(budget.used, 110);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, short_work_waits_for_one_step_at_most);
    tcase_add_test(tests, a_flood_of_short_work_takes_only_its_share);
    tcase_add_test(tests, like_work_runs_in_order_unless_it_outruns_its_estimate);
    tcase_add_test(tests, a_task_short_of_memory_is_not_overtaken_for_ever);
    tcase_add_test(tests, work_refused_memory_waits_for_paused_work_to_end);
    tcase_add_test(tests, large_claims_leave_room_for_small_ones);
}
