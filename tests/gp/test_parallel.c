/* Parts of a call that go on at once, and host work that is spread over the cores. */
#include "base/util.h"
#include "cl/workers.h"
#include "gp/parallel.h"
#include "support/engine.h"
#include "support/suite.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { PARTS = 24, MOST_ROWS = 400, NO_FAILURE = PARTS };

struct fits {
    size_t first_failure; /* that part fails, and so does every third after it */
    bool endless;
    double likelihoods[PARTS];
};

static double likelihood_of(struct gp_call *call, size_t part) {
    struct gp_model *model = test_fit(call, MOST_ROWS - 13 * part, part, 0.01);
    double likelihood = model ? model->log_marginal_likelihood : 0;
    gp_model_free(model);
    return likelihood;
}

static void fit_part(struct gp_call *call, void *context, size_t part) {
    struct fits *fits = context;
    do
        fits->likelihoods[part] = likelihood_of(call, part);
    while (fits->endless && dev_ok(&call->run));
    call->progress.evaluations += part;
    if (part >= fits->first_failure && (part - fits->first_failure) % 3 == 0 && dev_ok(&call->run))
        error_set(&call->run.error, ERROR_UNCOMPUTABLE, "overflow", NULL, "%zu", part);
}

START_TEST(parts_give_the_bits_that_they_give_in_turn) {
    struct gp_call call = test_call();
    struct fits fits = {.first_failure = NO_FAILURE};
    ck_assert(gp_parallel(&call, PARTS, MOST_ROWS, fit_part, &fits));
    ck_assert_uint_eq(call.progress.evaluations, PARTS * (PARTS - 1) / 2);
    for (size_t part = 0; part < PARTS; part++)
        ck_assert_double_eq(fits.likelihoods[part], likelihood_of(&call, part));
}

START_TEST(the_earliest_failure_is_the_calls) {
    struct gp_call call = test_call();
    struct fits fits = {.first_failure = 2 * (size_t)_i};
    ck_assert(!gp_parallel(&call, PARTS, MOST_ROWS, fit_part, &fits));
    ck_assert_int_eq(call.run.error.kind, ERROR_UNCOMPUTABLE);
    ck_assert_uint_eq(strtoul(call.run.error.message, NULL, 10), fits.first_failure);
}

struct pauses {
    size_t left, wrong;
    double expected;
};

static bool fit_or_cancel(void *context) {
    struct pauses *pauses = context;
    struct gp_call other = test_call();
    pauses->wrong += likelihood_of(&other, 0) != pauses->expected;
    return --pauses->left > 0;
}

START_TEST(other_calls_are_served_until_one_cancels) {
    struct gp_call before = test_call();
    struct pauses pauses = {.left = 8, .expected = likelihood_of(&before, 0)};
    struct gp_call call = gp_call_begin(test_engine(), fit_or_cancel, &pauses);
    size_t used = dev_memory_used(call.run.device);
    ck_assert(!gp_parallel(&call, PARTS, MOST_ROWS, fit_part,
                           &(struct fits){.first_failure = NO_FAILURE, .endless = true}));
    ck_assert_int_eq(call.run.error.kind, ERROR_CANCELLED);
    ck_assert_uint_eq(pauses.left, 0);
    ck_assert_uint_eq(pauses.wrong, 0);
    ck_assert_uint_eq(dev_memory_used(call.run.device), used);
}

enum { ITEMS = 1000 };

static bool visit(void *visits, size_t first, size_t last) {
    for (size_t i = first; i < last; i++)
        ((atomic_int *)visits)[i]++;
    return true;
}

/* The holder alone, the holder with workers, and workers alone. */
static const double ITEM_SECONDS[] = {1e-9, 1e-5, 1};

static void visit_all(struct gp_call *call, void *visits, size_t part) {
    dev_spread(&call->run, ITEMS, ITEM_SECONDS[part % COUNT_OF(ITEM_SECONDS)], visit, visits);
}

START_TEST(spread_work_does_each_item_once_in_a_part_too) {
    atomic_int visits[ITEMS] = {0};
    struct gp_call call = test_call();
    for (size_t part = 0; part < PARTS; part++)
        visit_all(&call, visits, part);
    ck_assert(gp_parallel(&call, PARTS, MOST_ROWS, visit_all, visits));
    for (size_t i = 0; i < ITEMS; i++)
        ck_assert_int_eq(visits[i], PARTS + PARTS);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, parts_give_the_bits_that_they_give_in_turn);
    tcase_add_loop_test(tests, the_earliest_failure_is_the_calls, 0, 4);
    tcase_add_test(tests, other_calls_are_served_until_one_cancels);
    tcase_add_test(tests, spread_work_does_each_item_once_in_a_part_too);
}
