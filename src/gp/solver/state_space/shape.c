#include "gp/solver/state_space/shape.h"

#include <math.h>
#include <string.h>

/* A sum of terms. */
struct terms {
    int count;
    struct factors {
        struct ss_term term;
        const struct gp_kernel *line;
        size_t line_input;
    } items[SS_MAX_TERMS];
};

struct expansion {
    struct ss_form *form;
    size_t d;
    int next_value;
    const char *refusal;
};

static const struct ss_term ONE = {.envelope = SS_CONSTANT,
                                   .order = 1,
                                   .copies = 1,
                                   .variances = {SS_NONE, SS_NONE, SS_NONE},
                                   .length_scale = SS_NONE,
                                   .cycle_input = SS_NONE,
                                   .cycle_scale = SS_NONE,
                                   .period = SS_NONE,
                                   .line_input = SS_NONE,
                                   .line_scale = SS_NONE};

static const struct {
    enum ss_envelope envelope;
    int order;
} ENVELOPES[GP_KERNEL_TYPES] = {
    [GP_MATERN12] = {SS_MATERN, 1},         [GP_MATERN32] = {SS_MATERN, 2}, [GP_MATERN52] = {SS_MATERN, 3},
    [GP_RANDOM_WALK] = {SS_RANDOM_WALK, 1}, [GP_TREND] = {SS_TREND, 2},
};

enum { ENVELOPE_FACTOR, CYCLE_FACTOR, LINE_FACTOR };

static void add(struct expansion *expansion, struct terms *sum, struct factors factors) {
    if (sum->count == SS_MAX_TERMS)
        expansion->refusal = "it multiplies out to too many terms";
    else
        sum->items[sum->count++] = factors;
}

static void add_lines(struct expansion *expansion, const struct gp_kernel *leaf, int value,
                      struct terms *sum) {
    for (size_t i = 0; i < gp_leaf_width(leaf, expansion->d); i++) {
        struct factors line = {ONE, leaf, i};
        line.term.variances[LINE_FACTOR] = value;
        line.term.line_input = (int)gp_leaf_input(leaf, i);
        if (leaf->scale_count)
            line.term.line_scale = value + 1 + (leaf->scale_count > 1 ? (int)i : 0);
        if (gp_leaf_reads_category(leaf, i))
            line.term.copies = line.term.levels = (int)fmin((double)leaf->levels[i], SS_MAX_STATES + 1);
        add(expansion, sum, line);
    }
}

static void note_envelope(struct expansion *expansion, const struct gp_kernel *leaf) {
    struct ss_form *form = expansion->form;
    int input = (int)gp_leaf_input(leaf, 0);
    if (form->shape.time != SS_NONE && form->shape.time != input)
        expansion->refusal = "its Matern kernels, random walks and trends read different inputs";
    form->shape.time = input;
    if (ENVELOPES[leaf->type].envelope == SS_MATERN)
        return;
    const struct gp_kernel *other = form->drift_leaf ? form->drift_leaf : leaf;
    if (other->origin_count != leaf->origin_count ||
        (leaf->origin_count && other->origins[0] != leaf->origins[0]))
        expansion->refusal = "its random walks and trends have different origins";
    form->drifts = true;
    form->drift_leaf = leaf;
}

static void add_leaf(struct expansion *expansion, const struct gp_kernel *leaf, struct terms *sum) {
    int value = expansion->next_value;
    struct ss_term term = ONE;
    expansion->next_value += (int)gp_leaf_parameter_count(leaf);
    if (leaf->type == GP_LINEAR) {
        add_lines(expansion, leaf, value, sum);
        return;
    }
    if (leaf->type != GP_PERIODIC && !ENVELOPES[leaf->type].order) {
        expansion->refusal = "it takes only the Matern kernels, random_walk, trend, linear and periodic";
    } else if (gp_leaf_width(leaf, expansion->d) != 1 || gp_leaf_reads_category(leaf, 0)) {
        expansion->refusal = "each kernel but linear must read one numeric input";
    } else if (leaf->type == GP_PERIODIC) {
        term.variances[CYCLE_FACTOR] = value;
        term.cycle_input = (int)gp_leaf_input(leaf, 0);
        term.cycle_scale = value + 1;
        term.period = value + 2;
    } else {
        note_envelope(expansion, leaf);
        term.variances[ENVELOPE_FACTOR] = value;
        term.envelope = (int)ENVELOPES[leaf->type].envelope;
        term.order = ENVELOPES[leaf->type].order;
        term.length_scale = leaf->scale_count ? value + 1 : SS_NONE;
    }
    add(expansion, sum, (struct factors){.term = term});
}

static struct factors multiply(struct expansion *expansion, struct factors a, const struct factors *b) {
    const struct ss_term *from = &b->term;
    for (int f = 0; f < SS_FACTORS; f++) {
        if (from->variances[f] == SS_NONE)
            continue;
        if (a.term.variances[f] != SS_NONE)
            expansion->refusal = "a product may have one periodic factor, one linear one, and one other";
        a.term.variances[f] = from->variances[f];
    }
    if (from->variances[ENVELOPE_FACTOR] != SS_NONE)
        a.term.envelope = from->envelope, a.term.order = from->order,
        a.term.length_scale = from->length_scale;
    if (from->variances[CYCLE_FACTOR] != SS_NONE)
        a.term.cycle_input = from->cycle_input, a.term.cycle_scale = from->cycle_scale,
        a.term.period = from->period;
    if (from->variances[LINE_FACTOR] != SS_NONE) {
        a.term.line_input = from->line_input, a.term.line_scale = from->line_scale;
        a.term.levels = from->levels, a.term.copies = from->copies;
        a.line = b->line, a.line_input = b->line_input;
    }
    if (a.term.levels && a.term.period != SS_NONE)
        expansion->refusal = "a product may not join a periodic factor with a category";
    return a;
}

/* Adds the tree's terms to `sum`. */
static void expand(struct expansion *expansion, const struct gp_kernel *kernel, struct terms *sum) {
    if (gp_kernel_is_leaf(kernel)) {
        add_leaf(expansion, kernel, sum);
        return;
    }
    if (kernel->type == GP_SUM) {
        for (size_t i = 0; i < kernel->term_count; i++)
            expand(expansion, &kernel->terms[i], sum);
        return;
    }
    struct terms product = {.count = 1, .items = {{.term = ONE}}};
    for (size_t i = 0; i < kernel->term_count; i++) {
        struct terms factor = {0}, before = product;
        expand(expansion, &kernel->terms[i], &factor);
        product.count = 0;
        for (int k = 0; k < before.count * factor.count; k++)
            add(expansion, &product,
                multiply(expansion, before.items[k / factor.count], &factor.items[k % factor.count]));
    }
    for (int k = 0; k < product.count; k++)
        add(expansion, sum, product.items[k]);
}

const char *ss_form_of(struct ss_form *form, const struct gp_kernel *kernel, size_t d) {
    struct terms sum = {0};
    struct expansion expansion = {.form = form, .d = d};
    *form = (struct ss_form){.shape = {.d = (int)d, .time = SS_NONE}};
    expand(&expansion, kernel, &sum);
    form->shape.terms = sum.count;
    form->shape.values = expansion.next_value;
    form->shape.time = form->shape.time == SS_NONE ? 0 : form->shape.time;
    for (int t = 0; t < sum.count; t++) {
        const struct ss_term *term = &sum.items[t].term;
        form->shape.term[t] = *term;
        form->lines[t].leaf = sum.items[t].line;
        form->lines[t].input = sum.items[t].line_input;
        if (term->envelope == SS_RANDOM_WALK || term->envelope == SS_TREND)
            form->origin_matters |= term->period != SS_NONE || term->line_input != SS_NONE;
    }
    return expansion.refusal || ss_shape_place(&form->shape) ? expansion.refusal : "it has too many states";
}

/* Harmonic k has the variance 2 I_k(a) exp(-a), for a = 1 / length_scale^2 and Bessel's function I. The ratio
 * used for I_k / I_(k-1) is a close bound from above. */
int ss_copies_for(double length_scale, double tolerance) {
    double a = 1 / (length_scale * length_scale), variance = 2 / sqrt(1 + 4 * a);
    int k = 1;
    for (; 2 * k <= SS_MAX_STATES; k++) {
        double ratio = a / (k - 0.5 + sqrt((k - 0.5) * (k - 0.5) + a * a));
        variance *= ratio;
        if (k > 1 && variance < tolerance * (1 - ratio))
            break;
    }
    return 2 * k - 1;
}

bool ss_shape_place(struct ss_shape *shape) {
    shape->states = 0;
    for (int t = 0; t < shape->terms; t++) {
        shape->term[t].first = shape->states;
        shape->states += shape->term[t].copies * shape->term[t].order;
    }
    return shape->states <= SS_MAX_STATES;
}

bool ss_shape_size(struct ss_shape *shape, const double *values) {
    for (int t = 0; t < shape->terms; t++) {
        if (shape->term[t].period != SS_NONE)
            shape->term[t].copies = ss_copies_for(values[shape->term[t].cycle_scale], SS_FULL_ACCURACY);
    }
    return ss_shape_place(shape);
}

bool ss_shapes_equal(const struct ss_shape *a, const struct ss_shape *b) {
    return a->states == b->states && a->terms == b->terms &&
           memcmp(a->term, b->term, (size_t)a->terms * sizeof *a->term) == 0;
}

void ss_form_origins(const struct ss_form *form, const struct gp_covariance *covariance, const double *x,
                     double *origins) {
    for (int t = 0; t < form->shape.terms; t++, origins += 2) {
        const struct gp_kernel *line = form->lines[t].leaf;
        origins[0] = form->shape.term[t].period == SS_NONE ? 0 : x[form->shape.term[t].cycle_input];
        origins[1] = line ? gp_covariance_origin(covariance, line, form->lines[t].input) : 0;
    }
}
