/* /suggest over HTTP: that it optimises, and what it makes of awkward studies. */
#include "base/random.h"
#include "base/util.h"
#include "support/daemon.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SQUARE "'space':{'a':{'min':0,'max':1},'b':{'min':0,'max':1}},"

static double get(const json_t *record, const char *name) {
    ck_assert_msg(json_is_number(json_object_get(record, name)), "%s is no number", name);
    return json_number_value(json_object_get(record, name));
}

static void set(json_t *record, const char *name, double value) {
    json_object_set_new(record, name, json_real(value));
}

static struct reply ask(const char *fields, const json_t *trials, size_t count) {
    char *text = json_dumps(trials, JSON_COMPACT);
    struct reply reply =
        daemon_post(daemon_shared(), "/suggest", "{%s,'count':%zu,'trials':%s}", fields, count, text);
    free(text);
    ck_assert_msg(reply.status == 200, "%s", reply.body);
    return reply;
}

/* Adds `rounds` batches to the trials. The experiment adds its results to a record, and may be NULL. */
static json_t *run(const char *fields, json_t *trials, size_t rounds, size_t count,
                   void (*experiment)(json_t *)) {
    for (size_t round = 0; round < rounds; round++) {
        struct reply reply = ask(fields, trials, count);
        ck_assert_uint_eq(json_array_size(reply_at(&reply, "suggestions")), count);
        for (size_t i = 0; i < count; i++) {
            json_t *trial = json_array_get(reply_at(&reply, "suggestions"), i);
            if (experiment)
                experiment(trial);
            json_array_append(trials, trial);
        }
        reply_clear(&reply);
    }
    return trials;
}

/* Runs a study, and asks once more. */
static struct reply finish(const char *fields, size_t rounds, size_t count, void (*experiment)(json_t *)) {
    json_t *trials = run(fields, json_array(), rounds, count, experiment);
    struct reply reply = ask(fields, trials, 1);
    json_object_set_new(reply.json, "trials", trials);
    return reply;
}

static double bowl_at(const json_t *trial) {
    return pow(get(trial, "a") - 0.23, 2) + 2 * pow(get(trial, "b") - 0.71, 2);
}

static void bowl(json_t *trial) {
    set(trial, "y", bowl_at(trial));
}

static double closest_pair(const json_t *trials) {
    double least = INFINITY;
    for (size_t i = 0; i < json_array_size(trials); i++) {
        for (size_t k = 0; k < i; k++) {
            const json_t *p = json_array_get(trials, i), *q = json_array_get(trials, k);
            least = fmin(least, hypot(get(p, "a") - get(q, "a"), get(p, "b") - get(q, "b")));
        }
    }
    return least;
}

static void branin(json_t *trial) {
    double a = 15 * get(trial, "a") - 5, b = 15 * get(trial, "b");
    set(trial, "y",
        pow(b - 5.1 * pow(a / M_PI, 2) / 4 + 5 * a / M_PI - 6, 2) + 10 * (1 - 1 / (8 * M_PI)) * cos(a) + 10);
}

START_TEST(finds_branins_minimum_alone_and_in_batches) {
    struct reply reply = finish(SQUARE "'minimize':'y'", _i ? 11 : 36, _i ? 4 : 1, branin);
    ck_assert_double_lt(reply_number(&reply, "best.y"), 0.397887 + 0.02);
    ck_assert_double_eq_tol(reply_number(&reply, "best_predicted.mean"), reply_number(&reply, "best.y"),
                            0.05);
    reply_clear(&reply);
}
END_TEST

static void tuning(json_t *trial) {
    ck_assert(json_is_integer(json_object_get(trial, "the layers")));
    const char *kind = json_string_value(json_object_get(trial, "kind"));
    ck_assert(kind || json_integer_value(json_object_get(trial, "kind")) == 16);
    set(trial, "score",
        (kind && strcmp(kind, "b") == 0) - pow(log10(get(trial, "rate")) + 4, 2) -
            pow(get(trial, "the layers") - 6, 2) / 9);
}

START_TEST(maximises_over_every_kind_of_dimension) {
    struct reply reply =
        finish("'space':{'rate':{'min':1e-6,'max':1,'log':true},'fixed':{'min':2,'max':2},"
               "'the layers':{'min':1,'max':9,'integer':true},'kind':['a','b',16]},'maximize':'score'",
               30, 1, tuning);
    ck_assert_double_gt(reply_number(&reply, "best.score"), 0.97);
    ck_assert_double_eq(reply_number(&reply, "suggestions.0.fixed"), 2);
    ck_assert_double_eq_tol(reply_number(&reply, "best_predicted.mean"), 1, 0.1);
    reply_clear(&reply);
}
END_TEST

/* Only a small disc is feasible, and its edge is 0.3 from the bowl's middle. */
static void limited(json_t *trial) {
    bowl(trial);
    set(trial, "room", 0.01 - pow(get(trial, "a") - 0.63, 2) - pow(get(trial, "b") - 0.71, 2));
}

static void limited_with_penalty(json_t *trial) {
    bowl(trial);
    set(trial, "c", get(trial, "b") < 0.4 ? 1e12 : 0.53 - get(trial, "a"));
}

START_TEST(a_penalty_does_not_hide_a_constraints_edge) {
    struct reply reply =
        finish(SQUARE "'minimize':'y','constraints':{'c':{'max':0}}", 24, 1, limited_with_penalty);
    ck_assert_double_lt(reply_number(&reply, "best.y"), 0.09 + 0.003);
    reply_clear(&reply);
}
END_TEST

START_TEST(a_search_that_has_converged_has_no_penalties) {
    struct reply reply = daemon_post(
        daemon_shared(), "/suggest",
        "{'space':{'a':{'min':0,'max':1}},'minimize':'y','trials':[{'a':0.5,'y':0.5},{'a':0.1,'y':0.1},"
        "{'a':0.9,'y':0.9},{'a':0.3,'y':0.3},{'a':0.7,'y':0.7},{'a':0,'y':0},{'a':2e-7,'y':2e-7},{'a':4e-7,'"
        "y':4e-7}]}");
    ck_assert_int_eq(reply.status, 200);
    ck_assert_uint_eq(json_array_size(reply_at(&reply, "warnings")), 0);
    reply_clear(&reply);
}
END_TEST

START_TEST(finds_a_small_feasible_region_and_its_edge) {
    struct reply reply = finish(SQUARE "'minimize':'y','constraints':{'room':{'min':0}}", 24, 1, limited);
    ck_assert_double_ge(reply_number(&reply, "best.room"), 0);
    ck_assert_double_lt(reply_number(&reply, "best.y"), 0.09 + 0.003);
    reply_clear(&reply);
}
END_TEST

static void failing(json_t *trial) {
    bowl(trial);
    if (get(trial, "a") < 0.4)
        json_object_set_new(trial, "y", json_string("failed"));
}

START_TEST(failures_steer_it_away_from_the_models_minimum) {
    struct reply reply = finish(SQUARE "'minimize':'y'", 40, 1, failing);
    size_t failures = 0;
    for (size_t i = 0; i < 40; i++)
        failures += get(json_array_get(reply_at(&reply, "trials"), i), "a") < 0.35;
    ck_assert_uint_lt(failures, 8); /* Those nearer to the edge are the price of finding it. */
    ck_assert_double_lt(reply_number(&reply, "best.y"), 0.17 * 0.17 + 0.015);
    reply_clear(&reply);
}
END_TEST

static void penalised(json_t *trial) {
    set(trial, "y", get(trial, "a") > 0.55 ? 1e300 : bowl_at(trial));
}

static void steep(json_t *trial) {
    set(trial, "y", exp(40 * bowl_at(trial)));
}

static void terraced(json_t *trial) {
    set(trial, "y", floor(20 * sqrt(bowl_at(trial))));
}

static void tiny(json_t *trial) {
    set(trial, "y", 1e-200 * bowl_at(trial));
}

static void offset(json_t *trial) {
    set(trial, "y", 1e9 + bowl_at(trial));
}

START_TEST(awkward_objectives_are_still_minimised) {
    static void (*const experiments[])(json_t *) = {penalised, steep, terraced, tiny, offset};
    struct reply reply = finish(SQUARE "'minimize':'y'", 24, 1, experiments[_i]);
    ck_assert_double_lt(bowl_at(reply_at(&reply, "best")), 0.0025);
    ck_assert(json_is_number(reply_at(&reply, "predicted.0.variance")));
    reply_clear(&reply);
}
END_TEST

static void constant(json_t *trial) {
    set(trial, "y", 7);
}

static void always_failing(json_t *trial) {
    json_object_set_new(trial, "y", json_string("failed"));
}

/* Twenty points at random would have a pair within about 0.04. */
START_TEST(with_nothing_to_go_by_it_fills_the_space) {
    static void (*const experiments[])(json_t *) = {NULL, constant, always_failing};
    struct reply reply = finish(SQUARE "'minimize':'y'", _i ? 20 : 1, _i ? 1 : 20, experiments[_i]);
    size_t fifths[5] = {0};
    for (size_t i = 0; i < 20; i++)
        fifths[(size_t)(5 * get(json_array_get(reply_at(&reply, "trials"), i), "b"))]++;
    for (size_t k = 0; k < 5; k++)
        ck_assert(fifths[k] >= 3 && fifths[k] <= 5);
    ck_assert_double_gt(closest_pair(reply_at(&reply, "trials")), 0.07);
    ck_assert(json_is_null(reply_at(&reply, "best")) == (_i != 1));
    ck_assert(_i == 1 ? reply_number(&reply, "predicted.0.mean") == 7
                      : json_is_null(reply_at(&reply, "predicted.0.mean")));
    reply_clear(&reply);
}
END_TEST

START_TEST(pending_trials_and_batches_keep_their_distance) {
    json_t *trials = run(SQUARE "'minimize':'y'", json_array(), 1, 20, _i ? bowl : branin);
    run(SQUARE "'minimize':'y'", trials, 3, 4, NULL);
    for (size_t i = 0; i < 20; i++)
        json_array_remove(trials, 0);
    ck_assert_double_ge(closest_pair(trials), 0.01);
    json_decref(trials);
}
END_TEST

START_TEST(exploring_learns_the_function_everywhere) {
    struct reply reply = finish(SQUARE "'explore':'y'", 10, 4, branin);
    json_t *next = reply_at(&reply, "suggestions.0");
    branin(next);
    double deviation = sqrt(reply_number(&reply, "predicted.0.variance"));
    ck_assert_double_lt(deviation, 5); /* Branin's function runs from 0 to 300. */
    ck_assert_double_eq_tol(reply_number(&reply, "predicted.0.mean"), get(next, "y"), 4 * deviation);
    ck_assert_double_gt(closest_pair(reply_at(&reply, "trials")), 0.04);
    ck_assert(json_is_null(reply_at(&reply, "best")));
    reply_clear(&reply);
}
END_TEST

START_TEST(the_best_allows_for_noise) {
    struct random random = {1};
    json_t *trials = run(SQUARE "'minimize':'y'", json_array(), 1, 80, NULL);
    for (size_t i = 0; i < 80; i++)
        set(json_array_get(trials, i), "y",
            bowl_at(json_array_get(trials, i)) + 0.15 * random_normal(&random));
    json_array_append_new(trials, json_pack("{sf sf sf ss}", "a", 0.7, "b", 0.7, "y", -0.5, "id", "lucky"));
    struct reply reply = ask(SQUARE "'minimize':'y'", trials, 1);
    ck_assert_double_lt(bowl_at(reply_at(&reply, "best")), 0.1);
    reply_clear(&reply);
    reply = ask(SQUARE "'minimize':'y','deterministic':true", trials, 1);
    ck_assert_str_eq(reply_text(&reply, "best.id"), "lucky");
    ck_assert_double_eq(reply_number(&reply, "best_index"), 80);
    reply_clear(&reply);
    json_decref(trials);
}
END_TEST

START_TEST(a_finite_space_is_used_up_without_repeats) {
    const char *fields =
        "'space':{'a':{'min':1,'max':4,'integer':true,'log':true},'b':[0,1,2]},'minimize':'y'";
    json_t *trials = run(fields, run(fields, json_array(), 4, 2, bowl), 1, 2, NULL);
    for (size_t left = 2;; left = 0) {
        struct reply reply = ask(fields, trials, 5);
        ck_assert_uint_eq(json_array_size(reply_at(&reply, "suggestions")), left);
        ck_assert_str_eq(reply_text(&reply, "warnings.0.code"), "space_exhausted");
        ck_assert(reply_has_header(&reply, "Gprd-Warning: space_exhausted"));
        json_array_extend(trials, reply_at(&reply, "suggestions"));
        reply_clear(&reply);
        if (left == 0)
            break;
    }
    ck_assert_double_eq(closest_pair(trials), 1);
    json_decref(trials);
}
END_TEST

START_TEST(trials_outside_a_narrowed_space_are_used) {
    json_t *trials = run(SQUARE "'minimize':'y'", json_array(), 1, 25, bowl);
    struct reply reply =
        ask("'space':{'a':{'min':0.2,'max':0.35},'b':{'min':0.6,'max':0.75}},'minimize':'y'", trials, 1);
    ck_assert_double_lt(bowl_at(reply_at(&reply, "suggestions.0")), 0.002);
    ck_assert_str_eq(reply_text(&reply, "warnings.0.code"), "outside_space");
    reply_clear(&reply);
    json_decref(trials);
}
END_TEST

START_TEST(the_same_request_gives_the_same_answer) {
    json_t *trials = run(SQUARE "'minimize':'y'", json_array(), 1, _i ? 12 : 1, branin);
    struct reply first = ask(SQUARE "'minimize':'y'", trials, 3),
                 again = ask(SQUARE "'minimize':'y'", trials, 3),
                 other = ask(SQUARE "'minimize':'y','seed':1", trials, 3);
    ck_assert_str_eq(first.body, again.body);
    ck_assert_str_ne(first.body, other.body);
    reply_clear(&first);
    reply_clear(&again);
    reply_clear(&other);
    json_decref(trials);
}
END_TEST

/* A bowl in 50 dimensions, of which a random point scores 6 and the best of 2,000 about 3. */
static json_t *large_study(size_t count) {
    struct random random = {2};
    json_t *space = json_object(), *trials = json_array();
    for (size_t i = 0; i < 2000; i++) {
        json_t *trial = json_object();
        double sum = 0;
        for (int j = 0; j < 50; j++) {
            char name[] = {(char)('a' + j / 10), (char)('0' + j % 10), 0};
            set(trial, name, random_uniform(&random));
            sum += pow(get(trial, name) - 0.3, 2);
            if (i == 0)
                json_object_set_new(space, name, json_pack("{si si}", "min", 0, "max", 1));
        }
        set(trial, "y", sum);
        json_array_append_new(trials, trial);
    }
    return json_pack("{so so ss si}", "space", space, "trials", trials, "minimize", "y", "count", (int)count);
}

START_TEST(it_takes_fifty_dimensions_and_two_thousand_trials) {
    struct reply reply = daemon_post_json(daemon_shared(), "/suggest", large_study(1));
    double sum = 0;
    const char *name;
    json_t *value;
    json_object_foreach (reply_at(&reply, "suggestions.0"), name, value)
        sum += pow(json_number_value(value) - 0.3, 2);
    ck_assert_uint_eq(json_object_size(reply_at(&reply, "suggestions.0")), 50);
    ck_assert_double_lt(sum, reply_number(&reply, "best.y") / 2);
    ck_assert_str_eq(reply_text(&reply, "warnings.0.code"), "trials_thinned");
    reply_clear(&reply);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, finds_branins_minimum_alone_and_in_batches, 0, 2);
    tcase_add_test(tests, maximises_over_every_kind_of_dimension);
    tcase_add_test(tests, a_penalty_does_not_hide_a_constraints_edge);
    tcase_add_test(tests, a_search_that_has_converged_has_no_penalties);
    tcase_add_test(tests, finds_a_small_feasible_region_and_its_edge);
    tcase_add_test(tests, failures_steer_it_away_from_the_models_minimum);
    tcase_add_loop_test(tests, awkward_objectives_are_still_minimised, 0, 5);
    tcase_add_loop_test(tests, with_nothing_to_go_by_it_fills_the_space, 0, 3);
    tcase_add_loop_test(tests, pending_trials_and_batches_keep_their_distance, 0, 2);
    tcase_add_test(tests, exploring_learns_the_function_everywhere);
    tcase_add_test(tests, the_best_allows_for_noise);
    tcase_add_test(tests, a_finite_space_is_used_up_without_repeats);
    tcase_add_test(tests, trials_outside_a_narrowed_space_are_used);
    tcase_add_loop_test(tests, the_same_request_gives_the_same_answer, 0, 2);
    tcase_add_test(tests, it_takes_fifty_dimensions_and_two_thousand_trials);
}
