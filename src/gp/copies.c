#include "gp/copies.h"

#include "base/random.h"
#include "base/sort.h"
#include "base/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Where replicates tie this often by rounding, no tie is taken for a copy. Nor is one at a value that this
 * share of the rows have, such as a zero or a limit of detection. */
static const double COARSE = 0.2, COMMON = 0.05;

/* Equal numbers have equal bits, and so has a NaN with itself. */
static uint64_t bits_of(double value) {
    uint64_t bits;
    value += 0.0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* A row's numbers are its inputs and then its outputs. */
static uint64_t number_of(const struct gp_data *data, size_t row, size_t j) {
    return bits_of(j < data->d ? data->x[row * data->d + j] : data->y[row * data->p + j - data->d]);
}

static bool rows_match(const struct gp_data *data, size_t a, size_t b, size_t numbers) {
    size_t j = 0;
    while (j < numbers && number_of(data, a, j) == number_of(data, b, j))
        j++;
    return j == numbers;
}

/* Sets `firsts` to the first row that has the same leading `numbers` as each, and `repeats` to how many are
 * not their own. */
static bool match_rows(const struct gp_data *data, size_t numbers, size_t *firsts, size_t *repeats) {
    size_t size = 2;
    while (size < 2 * data->n)
        size *= 2;
    size_t *table = on_huge_pages(calloc(size, sizeof *table), size * sizeof *table); /* of rows + 1 */
    *repeats = 0;
    for (size_t i = 0; table && i < data->n; i++) {
        uint64_t hash = 0;
        for (size_t j = 0; j < numbers; j++)
            hash = random_bits(&(struct random){hash ^ number_of(data, i, j)});
        size_t at = hash & (size - 1);
        while (table[at] && !rows_match(data, table[at] - 1, i, numbers))
            at = (at + 1) & (size - 1);
        table[at] = table[at] ? table[at] : i + 1;
        firsts[i] = table[at] - 1;
        *repeats += firsts[i] != i;
    }
    bool ok = table != NULL;
    free(table);
    return ok;
}

struct survey {
    const struct gp_data *data;
    size_t *same_x, *same_row; /* the first such row, for each */
    size_t ties, differing;    /* of the replicates */
    double *sorted;            /* one output of the distinct rows */
};

/* The chance that two replicates round to one value of output k: the step over sqrt(2 pi) times the deviation
 * of their difference. Leaves that output in `sorted`. */
static double chance_of_tie(const struct survey *survey, size_t k) {
    const struct gp_data *data = survey->data;
    size_t distinct = 0;
    double squares = 0, step = INFINITY;
    for (size_t i = 0; i < data->n; i++) {
        double y = data->y[i * data->p + k], gap = y - data->y[survey->same_x[i] * data->p + k];
        if (survey->same_row[i] == i && !isnan(gap)) {
            survey->sorted[distinct++] = y;
            squares += gap * gap;
        }
    }
    sort_doubles(survey->sorted, distinct);
    for (size_t i = 1; i < distinct; i++)
        step = survey->sorted[i] > survey->sorted[i - 1]
                   ? fmin(step, survey->sorted[i] - survey->sorted[i - 1])
                   : step;
    for (; distinct < data->n - survey->ties; distinct++)
        survey->sorted[distinct] = INFINITY;
    return fmin(step / sqrt(2 * M_PI * squares / (double)survey->differing), 1);
}

/* Whether rounding can account for the number of ties. `seen` has a zero for each row. */
static bool ties_are_honest(const struct survey *survey, double *seen) {
    double chance = 1, expected = 0;
    for (size_t k = survey->data->p; k-- > 0;)
        chance *= chance_of_tie(survey, k);
    for (size_t i = 0; i < survey->data->n; i++) {
        expected += 1 - pow(1 - chance, seen[survey->same_x[i]]);
        seen[survey->same_x[i]] += survey->same_row[i] == i;
    }
    return chance > COARSE || (double)survey->ties <= 2 * expected + 3 * sqrt(expected);
}

static bool is_common(const struct survey *survey, double y) {
    size_t count = survey->data->n - survey->ties, first = 0;
    for (size_t end = count; first < end;) {
        size_t middle = (first + end) / 2;
        if (survey->sorted[middle] < y)
            first = middle + 1;
        else
            end = middle;
    }
    size_t last = first + max_size((size_t)(COMMON * (double)count), 2);
    return last < count && survey->sorted[last] == y;
}

static bool list_copies(struct gp_copies *copies, struct survey *survey) {
    const struct gp_data *data = survey->data;
    if (survey->differing > 0) {
        if (!(survey->sorted = new_doubles(2 * data->n)))
            return false;
        if (ties_are_honest(survey, survey->sorted + data->n))
            return true;
    }
    copies->rows = calloc(survey->ties, sizeof *copies->rows);
    copies->originals = calloc(survey->ties, sizeof *copies->originals);
    for (size_t i = 0; copies->rows && copies->originals && i < data->n; i++) {
        if (survey->same_row[i] != i && !(survey->sorted && is_common(survey, data->y[i * data->p]))) {
            copies->rows[copies->count] = i;
            copies->originals[copies->count++] = survey->same_row[i];
        }
    }
    return copies->rows && copies->originals;
}

/* As the times of a series do, which then need no table of hashes. */
static bool first_input_rises(const struct gp_data *data) {
    size_t i = 1;
    while (i < data->n && data->x[i * data->d] > data->x[(i - 1) * data->d])
        i++;
    return i >= data->n;
}

bool gp_copies_find(struct gp_copies *copies, const struct gp_data *data, struct error *err) {
    *copies = (struct gp_copies){0};
    if (first_input_rises(data))
        return true;
    struct survey survey = {.data = data, .same_x = malloc((2 * data->n + 1) * sizeof(size_t))};
    size_t replicates = 0;
    bool ok = survey.same_x && match_rows(data, data->d, survey.same_x, &replicates);
    if (ok && replicates > 0) {
        survey.same_row = survey.same_x + data->n;
        ok = match_rows(data, data->d + data->p, survey.same_row, &survey.ties);
        survey.differing = replicates - survey.ties;
        ok = ok && (survey.ties == 0 || list_copies(copies, &survey));
    }
    free(survey.same_x);
    free(survey.sorted);
    return ok || fail_memory(err);
}

bool gp_copies_duplicate(struct gp_copies *to, const struct gp_copies *from, struct error *err) {
    *to = (struct gp_copies){.count = from->count};
    if (from->count == 0)
        return true;
    to->rows = duplicate(from->rows, from->count * sizeof *from->rows);
    to->originals = duplicate(from->originals, from->count * sizeof *from->originals);
    return (to->rows && to->originals) || fail_memory(err);
}

void gp_copies_clear(struct gp_copies *copies) {
    free(copies->rows);
    free(copies->originals);
    *copies = (struct gp_copies){0};
}

bool gp_copies_are_sound(const struct gp_copies *copies, size_t n) {
    bool ok = copies->count == 0 || (copies->rows && copies->originals);
    for (size_t i = 0; ok && i < copies->count; i++)
        ok = copies->rows[i] < n && copies->originals[i] < copies->rows[i] &&
             (i == 0 || copies->rows[i - 1] < copies->rows[i]);
    return ok;
}

bool gp_copies_remove(struct gp_data *to, const struct gp_data *data, const struct gp_copies *copies,
                      struct error *err) {
    size_t *kept = malloc(data->n * sizeof *kept), count = 0;
    *to = (struct gp_data){0};
    for (size_t i = 0; kept && i < data->n; i++) {
        if (i - count == copies->count || copies->rows[i - count] != i)
            kept[count++] = i;
    }
    bool ok = kept ? gp_data_select(to, data, kept, count, err) : fail_memory(err);
    free(kept);
    return ok;
}

void gp_copies_restore(const struct gp_copies *copies, size_t n, double *results, size_t width) {
    for (size_t i = n, before = copies->count; before > 0 && i-- > 0;) {
        if (copies->rows[before - 1] == i)
            before--;
        else
            memcpy(results + i * width, results + (i - before) * width, width * sizeof *results);
    }
    for (size_t i = 0; i < copies->count; i++)
        memcpy(results + copies->rows[i] * width, results + copies->originals[i] * width,
               width * sizeof *results);
}

void gp_copies_warn(const struct gp_copies *copies, const struct gp_data *data, struct warnings *warnings) {
    if (copies->count > 0)
        warnings_add(
            warnings, "repeated_rows",
            "%zu %s of an earlier row, so each counts once: the first is row %zu, which repeats row %zu. If "
            "they are separate measurements, give noise_variance",
            copies->count, copies->count == 1 ? "row is an exact copy" : "rows are exact copies",
            gp_row_number(data, copies->rows[0]), gp_row_number(data, copies->originals[0]));
}
