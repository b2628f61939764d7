#include "gp/inference/field.h"

#include "base/util.h"
#include "gp/inference/bulk.h"

#include <math.h>
#include <stdlib.h>

enum {
    NUMBER_KNOTS = 72, /* shared out among the inputs that are numbers */
    LEVEL_KNOTS = 128, /* the most for all categories together */
    FEWEST_KNOTS = 3,
    ROWS_A_KNOT = 4,
    PAIR_SIDE = 5,
    PAIR_KNOTS = PAIR_SIDE * PAIR_SIDE,
    MOST_PAIRED_INPUTS = 3,
};

/* Of each term's variance, independent from knot to knot. It keeps long length scales well conditioned. */
static const double NUGGET = 1e-3;

static bool place_knots(struct field_input *input, const struct gp_data *data, size_t most) {
    size_t count;
    double *sorted = gp_sorted_sample(data->x + input->index, data->n, data->d, &count);
    for (size_t k = 0; sorted && k < most; k++) {
        double quantile = sorted[k * (count - 1) / (most - 1)];
        if (input->knots == 0 || quantile > input->at[input->knots - 1])
            input->at[input->knots++] = quantile;
    }
    free(sorted);
    return sorted != NULL;
}

static void add_term(struct field *field, const struct field_input *input, const struct field_input *other) {
    size_t knots = other ? PAIR_KNOTS : input->knots, entries = other ? 4 : input->category ? 1 : 2;
    field->terms[field->term_count++] =
        (struct field_term){input, other, field->knots, knots, field->entries, entries};
    field->knots += knots;
    field->entries += entries;
}

static void add_terms(struct field *field) {
    const struct field_input *inputs = field->inputs;
    size_t numbers = 0;
    for (size_t a = 0; a < field->input_count; a++) {
        add_term(field, &inputs[a], NULL);
        numbers += !inputs[a].category;
    }
    for (size_t a = 0; numbers <= MOST_PAIRED_INPUTS && a < field->input_count; a++) {
        for (size_t b = 0; b < a; b++) {
            if (!inputs[a].category && !inputs[b].category)
                add_term(field, &inputs[a], &inputs[b]);
        }
    }
}

bool field_open(struct field *field, const struct gp_spec *spec, const struct gp_data *data,
                struct error *err) {
    *field = (struct field){.inputs = calloc(data->d, sizeof *field->inputs),
                            .terms = calloc(data->d + FIELD_MAX_PAIRS, sizeof *field->terms)};
    size_t most = min_size(min_size(NUMBER_KNOTS / data->d, data->n / ROWS_A_KNOT), FIELD_MAX_KNOTS);
    size_t level_knots = 0;
    bool ok = field->inputs && field->terms;
    for (size_t j = 0; ok && j < min_size(data->d, GP_MAX_HETEROSCEDASTIC_INPUTS); j++) {
        size_t levels = spec->levels ? spec->levels[j] : 0;
        struct field_input *input = &field->inputs[field->input_count];
        *input = (struct field_input){.index = j, .category = levels > 0};
        if (levels == 0)
            ok = place_knots(input, data, max_size(most, FEWEST_KNOTS));
        else if (levels <= FIELD_MAX_LEVELS && level_knots + levels <= LEVEL_KNOTS)
            level_knots += input->knots = levels;
        field->input_count += input->knots > 1;
    }
    if (ok)
        add_terms(field);
    return ok || fail_memory(err);
}

void field_close(struct field *field) {
    free(field->inputs);
    free(field->terms);
    *field = (struct field){0};
}

/* In [0, 1]. Beyond the data it is that of their edge. */
static double rank_of(const struct field_input *input, const double *x) {
    double value = x[input->index];
    size_t k = 0;
    while (k + 2 < input->knots && value > input->at[k + 1])
        k++;
    double share = (value - input->at[k]) / (input->at[k + 1] - input->at[k]);
    return ((double)k + (share < 0 ? 0 : share > 1 ? 1 : share)) / (double)(input->knots - 1);
}

struct field_entry {
    size_t knot;
    double weight;
};

/* The two of `knots` evenly spaced ones that a rank lies between. */
static void straddle(double rank, size_t knots, struct field_entry pair[2]) {
    double place = rank * (double)(knots - 1);
    size_t below = min_size((size_t)place, knots - 2);
    pair[0] = (struct field_entry){below, (double)below + 1 - place};
    pair[1] = (struct field_entry){below + 1, place - (double)below};
}

static size_t term_entries(const struct field_term *term, const double *x, struct field_entry *entries) {
    if (term->input->category) { /* A level that the fit has not seen has no weight. */
        double level = x[term->input->index];
        bool seen = level >= 0 && level < (double)term->knots;
        entries[0] = (struct field_entry){seen ? (size_t)level : 0, seen};
        return 1;
    }
    if (!term->other) {
        straddle(rank_of(term->input, x), term->knots, entries);
        return 2;
    }
    struct field_entry rows[2], columns[2];
    straddle(rank_of(term->input, x), PAIR_SIDE, rows);
    straddle(rank_of(term->other, x), PAIR_SIDE, columns);
    for (size_t i = 0; i < 4; i++)
        entries[i] = (struct field_entry){rows[i / 2].knot * PAIR_SIDE + columns[i % 2].knot,
                                          rows[i / 2].weight * columns[i % 2].weight};
    return 4;
}

void field_locate(const struct field *field, const double *x, struct field_point point) {
    for (const struct field_term *term = field->terms; term < field->terms + field->term_count; term++) {
        struct field_entry entries[4];
        for (size_t a = 0, count = term_entries(term, x, entries); a < count; a++) {
            *point.knots++ = (uint16_t)(term->first + entries[a].knot);
            *point.weights++ = entries[a].weight;
        }
    }
}

static double knot_distance(const struct field_term *term, size_t a, size_t b) {
    size_t side = term->other ? PAIR_SIDE : term->knots, row_a = a / side, row_b = b / side;
    double down = (double)row_a - (double)row_b, across = (double)(a % side) - (double)(b % side);
    return sqrt(down * down + across * across) / (double)(side - 1);
}

void field_covariance(const struct field *field, const struct field_term *term, double length_scale,
                      double *covariance, double *slope) {
    /* Two levels of a category differ about as much as the halves of a number's range do. */
    static const double LEVEL_VARIANCE = 0.3;
    double share = 1 / (double)field->term_count;
    for (size_t a = 0, m = term->knots; a < m; a++) {
        for (size_t b = 0; b <= a; b++) {
            double r = sqrt(3) * knot_distance(term, a, b) / length_scale;
            double decay = term->input->category ? LEVEL_VARIANCE * (a == b) : exp(-r);
            covariance[a * m + b] = covariance[b * m + a] = share * ((1 + r) * decay + NUGGET * (a == b));
            slope[a * m + b] = slope[b * m + a] = share * r * r * decay;
        }
    }
}
