/* The scheduler's policy on a pretend clock, its handling of ERROR_BUSY, and the memory budget. */
#include "base/random.h"
#include "base/util.h"
#include "server/schedule/budget.h"
#include "server/schedule/lanes.h"
#include "server/schedule/scheduler.h"
#include "support/engine.h"
#include "support/suite.h"
#include "support/workload.h"

#include <math.h>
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

/* A long task that has had `seconds` of the device. */
static void resume(struct lanes *lanes, struct task *task, enum task_kind kind, double seconds) {
    lanes_remove(lanes, arrive(lanes, task, kind, seconds));
    task->used = seconds;
    lanes_pause(task);
    lanes_add(lanes, task);
}

static void finish(struct lanes *lanes, struct task *task) {
    lanes_remove(lanes, task);
    lanes_end_attempt(lanes, task, false);
}

/* Refuses memory to a task that has the device. */
static void run_short(struct lanes *lanes, struct task *task) {
    ck_assert(lanes_end_attempt(lanes, task, true));
    lanes_assign(task);
    lanes_add(lanes, task);
}

/* The time that passes until the task has had `seconds` of the device. */
static double time_to_run(struct lanes *lanes, const struct task *task, double seconds) {
    double elapsed = 0;
    for (; task->used < seconds && elapsed < 1000; elapsed += STEP)
        step(lanes);
    return elapsed;
}

START_TEST(short_work_waits_for_one_step_at_most) {
    struct lanes lanes = {0};
    struct task slow[3], quick[10];
    const double before[] = {100, 10, 10};
    for (int i = 0; i < 3; i++)
        resume(&lanes, &slow[i], i < 2 ? TASK_FIT : TASK_PREDICT, before[i]);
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
        ck_assert_double_eq_tol(slow[i].used - before[i], 100 * STEP / 3, STEP);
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

START_TEST(a_one_second_fit_never_waits_out_a_long_one) {
    const double estimates[] = {0.001, 1, 30, 600, 1e9};
    for (size_t i = 0; i < COUNT_OF(estimates) * COUNT_OF(estimates); i++) {
        struct lanes lanes = {0};
        struct task slow, quick;
        arrive(&lanes, &slow, TASK_FIT, estimates[i / COUNT_OF(estimates)]);
        time_to_run(&lanes, &slow, (double[]){0, 0.1, 5, 60}[_i]);
        arrive(&lanes, &quick, TASK_FIT, estimates[i % COUNT_OF(estimates)]);
        ck_assert_double_le(time_to_run(&lanes, &quick, 1), 2.5);
    }
}
END_TEST

START_TEST(tasks_in_a_lane_get_equal_time_whatever_their_steps) {
    struct lanes lanes = {0};
    struct task coarse, fine;
    resume(&lanes, &coarse, TASK_FIT, 100);
    time_to_run(&lanes, &coarse, 200);
    resume(&lanes, &fine, TASK_FIT, 50);
    while (fine.used < 55) {
        struct task *task = lanes_take(&lanes);
        lanes_charge(&lanes, task, task == &coarse ? 9 * STEP : 0);
        pause_after_step(&lanes, task);
    }
    ck_assert_double_eq_tol(coarse.used, 205, 12 * STEP);
}
END_TEST

START_TEST(a_batch_runs_in_order_four_at_a_time_and_lets_other_work_by) {
    struct lanes lanes = {0};
    struct task batch[50], quick;
    for (size_t i = 0; i < COUNT_OF(batch); i++)
        arrive(&lanes, &batch[i], TASK_FIT, 600);
    for (size_t first = 0; first < 3; first++) {
        time_to_run(&lanes, &batch[first + 3], 5);
        for (size_t i = first; i < COUNT_OF(batch); i++)
            ck_assert(batch[i].paused == (i < first + 4));
        arrive(&lanes, &quick, TASK_FIT, 30);
        ck_assert_double_le(time_to_run(&lanes, &quick, 1), 3.5);
        finish(&lanes, &quick);
        finish(&lanes, &batch[first]);
    }
}
END_TEST

START_TEST(a_task_short_of_memory_is_not_overtaken_for_ever) {
    struct lanes lanes = {0};
    struct task hungry, first, second, third, quick;
    arrive(&lanes, &hungry, TASK_FIT, 10);
    ck_assert_ptr_eq(lanes_take(&lanes), &hungry);
    ck_assert(!lanes_end_attempt(&lanes, &hungry, true));

    /* At first others may pass, and their ends do not make it start again in vain. */
    resume(&lanes, &first, TASK_FIT, 1);
    run_short(&lanes, &hungry);
    arrive(&lanes, &second, TASK_FIT, 1);
    ck_assert_double_le(time_to_run(&lanes, &second, 0.5), 1.1);
    finish(&lanes, &second);
    ck_assert(hungry.blocked);

    resume(&lanes, &second, TASK_FIT, 1);
    finish(&lanes, &first);
    time_to_run(&lanes, &hungry, STEP);
    lanes_remove(&lanes, &hungry);
    run_short(&lanes, &hungry);
    arrive(&lanes, &third, TASK_PREDICT, 1);
    arrive(&lanes, &quick, TASK_PREDICT, 0.001);
    ck_assert_ptr_eq(lanes_take(&lanes), &quick);
    for (int i = 0; i < 5; i++)
        ck_assert_ptr_eq(step(&lanes), &second);

    finish(&lanes, &second);
    time_to_run(&lanes, &third, STEP);
    ck_assert(hungry.paused && third.paused);
}
END_TEST

/* A task that takes part of a memory of size 1 when it starts, and more halfway. */
struct fit {
    struct task task;
    double length, need, held;
};

/* One step of the fit that is due. True when it has ended. */
static bool advance(struct lanes *lanes, struct fit *fit, double *free_memory) {
    struct task *task = &fit->task;
    double want = task->used < fit->length / 2 ? fit->need / 4 : fit->need;
    bool lacks_memory = want - fit->held > *free_memory;
    if (!lacks_memory && task->used < fit->length) {
        *free_memory -= want - fit->held;
        fit->held = want;
        pause_after_step(lanes, task);
        return false;
    }
    *free_memory += fit->held;
    fit->held = 0;
    if (lacks_memory)
        run_short(lanes, task);
    else
        lanes_end_attempt(lanes, task, false);
    return !lacks_memory;
}

START_TEST(fits_that_contend_for_memory_all_end_with_bounded_waste) {
    struct random random = {_i};
    struct lanes lanes = {0};
    struct fit fits[24];
    double free_memory = 1, work = 0, elapsed = 0;
    for (size_t arrived = 0, ended = 0; ended < COUNT_OF(fits); elapsed += STEP) {
        if (arrived < COUNT_OF(fits) && (arrived == ended || random_below(&random, 20) == 0)) {
            struct fit *fit = &fits[arrived++];
            *fit = (struct fit){.length = 0.01 * pow(2000, random_uniform(&random)),
                                .need = 0.99 * random_uniform(&random)};
            arrive(&lanes, &fit->task, random_below(&random, TASK_KINDS),
                   fit->length * pow(100, random_uniform(&random) - 0.5));
            work += fit->length + 2 * STEP;
        }
        struct task *due = lanes_take(&lanes);
        if (!due || elapsed > 3 * work)
            ck_abort_msg("%s after %g s, with %g s of work", due ? "still going" : "deadlock", elapsed, work);
        ended += advance(&lanes, (struct fit *)due, &free_memory);
    }
    ck_assert_ptr_null(lanes.waiting);
}
END_TEST

START_TEST(a_fit_ends_beside_long_jobs_that_look_like_it) {
    struct daemon *daemon = daemon_start(NULL);
    struct job_path jobs[] = {job_submit_endless(daemon, "a"), job_submit_endless(daemon, "b")};
    expect_status(wave_post(daemon, "/fit", endless_body("brief", 0.3)), 200);
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        expect_status(job_await(daemon, jobs[i], "running"), 200);
        expect_status(daemon_delete(daemon, jobs[i].text), 200);
    }
    daemon_free(daemon);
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
    tcase_add_loop_test(tests, a_one_second_fit_never_waits_out_a_long_one, 0, 4);
    tcase_add_test(tests, tasks_in_a_lane_get_equal_time_whatever_their_steps);
    tcase_add_test(tests, a_batch_runs_in_order_four_at_a_time_and_lets_other_work_by);
    tcase_add_loop_test(tests, fits_that_contend_for_memory_all_end_with_bounded_waste, 0, 200);
    tcase_add_test(tests, a_fit_ends_beside_long_jobs_that_look_like_it);
    tcase_add_test(tests, a_task_short_of_memory_is_not_overtaken_for_ever);
    tcase_add_test(tests, work_refused_memory_waits_for_paused_work_to_end);
    tcase_add_test(tests, large_claims_leave_room_for_small_ones);
}
