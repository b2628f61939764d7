#include "gp/inference/field_rows.h"

#include "base/threads.h"
#include "base/util.h"
#include "cl/workers.h"

#include <stdlib.h>

enum { BLOCK_ROWS = 2048, PIECE_ROWS = 128 };
static const double PAIR_SECONDS = 5e-10, WORTH_SHARING = 1e-3;

bool field_rows_open(struct field_rows *rows, const struct field *field, const struct gp_data *data) {
    size_t count = data->n * field->entries;
    *rows = (struct field_rows){field, data->n, {calloc(count + 1, sizeof(uint16_t)), new_doubles(count)}};
    bool ok = rows->points.knots && rows->points.weights;
    for (size_t i = 0; ok && i < data->n; i++)
        field_locate(field, data->x + i * data->d, field_row(rows, i));
    return ok;
}

void field_rows_close(struct field_rows *rows) {
    free(rows->points.knots);
    free(rows->points.weights);
}

struct gp_moments field_moments(const struct field *field, const double *mean, const double *covariance,
                                struct field_point point) {
    struct gp_moments g = {field_sum(mean, point, field->entries), 0};
    for (size_t a = 0; a < field->entries; a++) {
        const double *row = covariance + point.knots[a] * field->knots;
        g.variance +=
            point.weights[a] * (2 * field_sum(row, point, a) + point.weights[a] * row[point.knots[a]]);
    }
    return g;
}

/* The rows between two pauses. */
struct block {
    const struct field_rows *rows;
    size_t first, count;
    const double *mean, *covariance, *weights;
    struct gp_moments *moments;
    double *matrix;
};

/* The task's items are the field's terms, or else a block's rows. */
static void in_blocks(struct block *block, struct dev_run *run, thread_task *task, bool by_terms) {
    const struct field *field = block->rows->field;
    for (; block->first < block->rows->n; block->first += BLOCK_ROWS) {
        block->count = min_size(block->rows->n - block->first, BLOCK_ROWS);
        double seconds = PAIR_SECONDS * (double)(block->count * field->entries * field->entries);
        size_t items = by_terms ? field->term_count : block->count, piece = by_terms ? 1 : PIECE_ROWS;
        threads_share(items, seconds < WORTH_SHARING ? items : piece, task, block);
        if (run && !dev_account_seconds(run, seconds))
            return;
    }
}

static void find_moments(void *context, size_t first, size_t last) {
    const struct block *b = context;
    for (size_t row = b->first + first; row < b->first + last; row++)
        b->moments[row] = field_moments(b->rows->field, b->mean, b->covariance, field_row(b->rows, row));
}

void field_rows_moments(const struct field_rows *rows, struct dev_run *run, const double *mean,
                        const double *covariance, struct gp_moments *out) {
    struct block block = {.rows = rows, .mean = mean, .covariance = covariance, .moments = out};
    in_blocks(&block, run, find_moments, false);
}

/* Each term has its own rows of the matrix. The last have the most to do, and go first. */
static void add_terms(void *context, size_t first, size_t last) {
    const struct block *b = context;
    const struct field *field = b->rows->field;
    const struct field_term *low = field->terms + field->term_count - last, *high = low + (last - first - 1);
    for (size_t row = b->first; row < b->first + b->count; row++) {
        struct field_point point = field_row(b->rows, row);
        for (size_t a = low->first_entry; a < high->first_entry + high->entries; a++)
            field_spread(b->matrix + point.knots[a] * field->knots, point, a + 1,
                         b->weights[row] * point.weights[a]);
    }
}

void field_rows_add_gram(const struct field_rows *rows, struct dev_run *run, const double *weights,
                         double *matrix) {
    struct block block = {.rows = rows, .weights = weights};
    block.matrix = matrix;
    in_blocks(&block, run, add_terms, true);
}
