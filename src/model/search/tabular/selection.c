#include "model/search/tabular/selection.h"

#include "base/util.h"
#include "gp/batch.h"
#include "gp/learn/subset.h"

#include <math.h>
#include <stdlib.h>

const struct design MATERN_DESIGN = {.type = GP_MATERN32, .terms = 1};
static const struct design MANHATTAN_DESIGN = {
    .type = GP_MATERN12, .distance = DISTANCE_MANHATTAN, .terms = 1};

/* An input is tried on a log scale when it is this skewed, and its logarithm less so. */
static const double LEAST_SKEWNESS = 0.75;

/* Of at most this many rows, evenly spaced. */
enum { SKEWNESS_ROWS = 1 << 14 };

static double skewness(const struct gp_data *data, size_t input, double largest, bool logarithm) {
    size_t step = divide_up(data->n, SKEWNESS_ROWS);
    double count = (double)divide_up(data->n, step), sums[3] = {0};
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < data->n; i += step) {
            double x = data->x[i * data->d + input] / largest,
                   gap = (logarithm ? log(x) : x) - sums[0] * pass;
            if (pass == 0) {
                sums[0] += gap / count;
            } else {
                sums[1] += gap * gap / count;
                sums[2] += gap * gap * gap / count;
            }
        }
    }
    return sums[1] > 0 ? sums[2] / (sums[1] * sqrt(sums[1])) : 0;
}

static bool is_category(const struct selection *selection, size_t input) {
    const size_t *levels = selection->search->spec->gp.levels;
    return levels && levels[input] > 0;
}

static bool is_date(const struct selection *selection, size_t input) {
    const bool *dates = selection->search->columns->dates;
    return dates && dates[input];
}

/* A logarithm changes nothing about an input with two values, and little about one that stays far from 0. */
static bool is_skewed(const struct selection *selection, size_t input, const double *range) {
    const struct gp_data *data = &selection->set->data;
    const struct columns *columns = selection->search->columns;
    const double *bounds = selection->search->spec->gp.bounds;
    if (is_category(selection, input) || is_date(selection, input) ||
        !(range[0] > 0 && range[1] > 2 * range[0]) || (bounds && !(bounds[2 * input] > 0)) ||
        (selection->on_sphere && (input == columns->longitude || input == columns->latitude)))
        return false;
    double raw = skewness(data, input, range[1], false);
    return raw > LEAST_SKEWNESS && fabs(skewness(data, input, range[1], true)) < 0.99 * raw;
}

static bool choose_log_inputs(struct selection *selection, const double *ranges) {
    const bool *given = selection->search->spec->log_inputs;
    size_t d = selection->set->data.d;
    for (size_t j = 0; j < d; j++) {
        if (given ? !given[j] : !is_skewed(selection, j, ranges + 2 * j))
            continue;
        if (!selection->log_inputs && !(selection->log_inputs = calloc(d, sizeof(bool))))
            return false;
        selection->log_inputs[j] = true;
    }
    return true;
}

static void recognise_map(struct selection *selection, const double *ranges) {
    const struct columns *columns = selection->search->columns;
    const bool *logs = selection->search->spec->log_inputs;
    size_t d = selection->set->data.d;
    selection->on_sphere = columns->geographic && ranges[2 * columns->latitude] >= -90 &&
                           ranges[2 * columns->latitude + 1] <= 90 &&
                           !(logs && (logs[columns->longitude] || logs[columns->latitude]));
    selection->all_numbers = true;
    for (size_t j = 0; j < d; j++)
        selection->all_numbers &= !is_category(selection, j) && ranges[2 * j] < ranges[2 * j + 1];
    selection->is_map = selection->all_numbers && d >= 2 && d <= GP_MAX_ROTATED_INPUTS;
}

/* An edge lies halfway between an end and the nearest other value. */
static void find_edges(struct selection *selection) {
    const struct gp_data *data = &selection->set->data;
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < data->n; i++) {
        low = fmin(low, data->y[i]);
        high = fmax(high, data->y[i]);
    }
    double next_low = high, next_high = low;
    for (size_t i = 0; i < data->n; i++) {
        next_low = data->y[i] > low ? fmin(next_low, data->y[i]) : next_low;
        next_high = data->y[i] < high ? fmax(next_high, data->y[i]) : next_high;
    }
    selection->two_valued = next_low == high;
    selection->low_edge = low == 0 && !selection->two_valued ? next_low / 2 : -INFINITY;
    selection->high_edge = low >= 0 && high == 1 && !selection->two_valued ? (1 + next_high) / 2 : INFINITY;
}

static bool needs_vecchia(const struct search *search, size_t n) {
    enum gp_method method = search->spec->gp.method;
    return n > GP_DENSE_BATCH_ROWS &&
           (method == GP_METHOD_VECCHIA ||
            (method == GP_METHOD_AUTO && n > gp_engine_exact_limit(search->call->engine)));
}

bool selection_open(struct selection *selection, const struct search *search, struct search_set *set) {
    *selection = (struct selection){.search = search, .set = set, .rows = &set->data};
    double *ranges = new_doubles(2 * set->data.d);
    if (!ranges)
        return false;
    gp_data_ranges(&set->data, ranges);
    recognise_map(selection, ranges);
    find_edges(selection);
    selection->by_vecchia = needs_vecchia(search, set->data.n);
    bool ok = choose_log_inputs(selection, ranges);
    free(ranges);
    return ok;
}

static void forget_scores(struct candidate *candidate) {
    free(candidate->log_densities);
    candidate->log_densities = candidate->means = NULL;
    candidate->unexplained = 0;
}

/* At most `rows`, and as many as the keys allow. */
static bool draw_subset(struct selection *selection, size_t rows) {
    const struct gp_data *all = &selection->set->data;
    struct learn_keys keys;
    struct error err;
    bool ok = learn_keys_draw(&keys, all, selection->search->spec->gp.optimize.seed, &err);
    for (size_t asked = rows; ok && (ok = learn_subset(&selection->subset, all, keys.mixed, asked, &err)) &&
                              selection->subset.n > rows;) {
        asked = asked * rows / selection->subset.n;
        gp_data_clear(&selection->subset);
    }
    learn_keys_clear(&keys);
    return ok;
}

/* For when so many rows are the same, and so are drawn together, that a subset is far too small. */
static bool space_subset(struct selection *selection, size_t rows) {
    const struct gp_data *all = &selection->set->data;
    size_t *places = calloc(rows, sizeof *places);
    for (size_t i = 0; places && i < rows; i++)
        places[i] = (size_t)(((double)i + 0.5) * (double)all->n / (double)rows);
    gp_data_clear(&selection->subset);
    struct error err;
    bool ok = places && gp_data_select(&selection->subset, all, places, rows, &err);
    free(places);
    return ok;
}

bool selection_take_rows(struct selection *selection, size_t rows) {
    for (size_t c = 0; c < selection->count; c++) {
        forget_scores(&selection->candidates[c]);
        if (selection->candidates[c].standing != CANDIDATE_OUT)
            selection->candidates[c].standing = CANDIDATE_WAITING;
    }
    gp_data_clear(&selection->subset);
    selection->rows = rows < selection->set->data.n ? &selection->subset : &selection->set->data;
    return selection_has_all_rows(selection) ||
           (draw_subset(selection, rows) &&
            (selection->subset.n >= rows / 2 || space_subset(selection, rows)));
}

void selection_close(struct selection *selection) {
    for (size_t c = 0; c < selection->count; c++) {
        forget_scores(&selection->candidates[c]);
        free(selection->candidates[c].values);
    }
    gp_data_clear(&selection->subset);
    free(selection->log_inputs);
}

bool design_has_same_gp(const struct design *a, const struct design *b) {
    return a->type == b->type && a->distance == b->distance && a->terms == b->terms &&
           a->additive == b->additive && a->plus_manhattan == b->plus_manhattan;
}

const struct candidate *selection_find(const struct selection *selection, struct design design) {
    for (size_t c = 0; c < selection->count; c++) {
        const struct design *other = &selection->candidates[c].design;
        if (design_has_same_gp(other, &design) && other->transform.type == design.transform.type &&
            other->transform.power == design.transform.power && other->log_inputs == design.log_inputs)
            return &selection->candidates[c];
    }
    return NULL;
}

bool candidate_is_part_of(const struct candidate *part, const struct candidate *sum) {
    struct design smooth = sum->design;
    smooth.plus_manhattan = false;
    return part->design.distance == DISTANCE_MANHATTAN || part == selection_find(sum->selection, smooth);
}

void selection_enter(struct selection *selection, struct design design) {
    if (selection->count < MOST_CANDIDATES && !selection_find(selection, design))
        selection->candidates[selection->count++] =
            (struct candidate){.selection = selection, .design = design};
}

static bool give_terms(struct gp_kernel *kernel, enum gp_kernel_type type, size_t count) {
    *kernel = (struct gp_kernel){.type = type, .terms = calloc(count, sizeof *kernel->terms)};
    kernel->term_count = kernel->terms ? count : 0;
    return kernel->terms != NULL;
}

/* Distance on the sphere, times a kernel of any other inputs. */
static bool make_geographic(const struct selection *selection, enum gp_kernel_type type,
                            struct gp_kernel *kernel) {
    const struct columns *columns = selection->search->columns;
    size_t d = selection->set->data.d;
    if (d > 2) {
        if (!give_terms(kernel, GP_PRODUCT, 2))
            return false;
        struct gp_kernel *rest = &kernel->terms[1];
        *rest = (struct gp_kernel){.type = type, .inputs = calloc(d, sizeof(size_t))};
        if (!rest->inputs)
            return false;
        for (size_t j = 0; j < d; j++) {
            if (j != columns->longitude && j != columns->latitude)
                rest->inputs[rest->input_count++] = j;
        }
        kernel = &kernel->terms[0];
    }
    const size_t inputs[] = {columns->longitude, columns->latitude};
    *kernel = (struct gp_kernel){
        .type = type, .geographic = true, .input_count = 2, .inputs = duplicate(inputs, sizeof inputs)};
    return kernel->inputs != NULL;
}

static bool make_term(const struct selection *selection, const struct design *design,
                      struct gp_kernel *kernel) {
    if (design->distance == DISTANCE_GEOGRAPHIC)
        return make_geographic(selection, design->type, kernel);
    *kernel = (struct gp_kernel){.type = design->type,
                                 .manhattan = design->distance == DISTANCE_MANHATTAN,
                                 .rotated = design->distance == DISTANCE_ROTATED};
    return true;
}

static bool make_additive(size_t d, enum gp_kernel_type type, struct gp_kernel *kernel) {
    bool ok = give_terms(kernel, GP_SUM, d);
    for (size_t j = 0; ok && j < d; j++) {
        kernel->terms[j] =
            (struct gp_kernel){.type = type, .input_count = 1, .inputs = duplicate(&j, sizeof j)};
        ok = kernel->terms[j].inputs != NULL;
    }
    return ok;
}

static bool make_kernel(const struct selection *selection, const struct design *design,
                        struct gp_kernel *kernel) {
    if (design->additive)
        return make_additive(selection->set->data.d, design->type, kernel);
    if (design->terms == 1 && !design->plus_manhattan)
        return make_term(selection, design, kernel);
    bool ok = give_terms(kernel, GP_SUM, design->terms + design->plus_manhattan);
    for (size_t t = 0; ok && t < design->terms; t++)
        ok = make_term(selection, design, &kernel->terms[t]);
    return ok && (!design->plus_manhattan ||
                  make_term(selection, &MANHATTAN_DESIGN, &kernel->terms[design->terms]));
}

bool design_form(const struct selection *selection, const struct design *design, struct member_form *form,
                 struct error *err) {
    *form = (struct member_form){.transform = design->transform.type,
                                 .log_inputs = design->log_inputs ? selection->log_inputs : NULL};
    if (!gp_spec_copy(&form->gp, &selection->search->spec->gp, selection->rows, err))
        return false;
    gp_kernel_clear(&form->gp.kernel);
    return (make_kernel(selection, design, &form->gp.kernel) || fail_memory(err)) &&
           gp_spec_complete(&form->gp, selection->rows, err);
}
