#include "model/suggest/untried.h"

#include <stdlib.h>
#include <string.h>

/* A space is small if the trials might take up half of it, give or take this many points. */
enum { SPARE_POINTS = 2048 };

static size_t index_of(const struct study *study, const double *x) {
    size_t index = 0;
    for (size_t j = study->d; j-- > 0;) {
        const struct dimension *dimension = &study->dimensions[j];
        index = index * (size_t)dimension_size(dimension) +
                (size_t)(dimension_value(dimension, x[j]) - dimension->min);
    }
    return index;
}

static void write_point(const struct study *study, size_t index, double *x) {
    for (size_t j = 0; j < study->d; j++) {
        const struct dimension *dimension = &study->dimensions[j];
        size_t size = (size_t)dimension_size(dimension);
        x[j] = dimension_unit(dimension, dimension->min + (double)(index % size));
        index /= size;
    }
}

static void mark(struct untried *untried, const double *x) {
    bool *taken = &untried->taken[index_of(untried->study, x)];
    untried->left -= !*taken;
    *taken = true;
}

bool untried_open(struct untried *untried, const struct study *study, double *chosen) {
    *untried = (struct untried){.study = study};
    untried->chosen = chosen;
    untried->random.state = random_bits(&(struct random){study->seed}) + study->n;
    double size = 1;
    for (size_t j = 0; j < study->d; j++)
        size *= dimension_size(&study->dimensions[j]);
    if (size > (double)(2 * (study->n + study->count) + SPARE_POINTS))
        return true;
    untried->left = untried->size = (size_t)size;
    if (!(untried->taken = calloc(untried->size, sizeof *untried->taken)))
        return false;
    for (size_t i = 0; i < study->n; i++) {
        if (study_contains(study, study_point(study, i)))
            mark(untried, study_point(study, i));
    }
    return true;
}

void untried_close(struct untried *untried) {
    free(untried->taken);
}

bool untried_has(const struct untried *untried, const double *x) {
    if (untried->taken)
        return !untried->taken[index_of(untried->study, x)];
    for (size_t i = 0; i < untried->study->n + untried->chosen_count; i++) {
        if (study_same(untried->study, x, untried_earlier(untried, i)))
            return false;
    }
    return true;
}

void untried_take(struct untried *untried, const double *x) {
    size_t d = untried->study->d;
    memcpy(untried->chosen + untried->chosen_count++ * d, x, d * sizeof *x);
    if (untried->taken)
        mark(untried, x);
}

/* Each point that is left has the same chance. */
static size_t draw_listed(struct untried *untried, size_t most, double *x) {
    size_t count = 0;
    for (size_t index = 0, left = untried->left; left > 0 && count < most; index++) {
        if (!untried->taken[index] && random_below(&untried->random, left--) < most - count)
            write_point(untried->study, index, x + count++ * untried->study->d);
    }
    return count;
}

size_t untried_draw(struct untried *untried, size_t most, double *x) {
    const struct study *study = untried->study;
    if (untried->taken)
        return draw_listed(untried, most, x);
    for (size_t i = 0; i < most * study->d; i++)
        x[i] = dimension_draw(&study->dimensions[i % study->d], random_uniform(&untried->random));
    return most;
}
