#include "support/sample_model.h"

#include "base/util.h"
#include "model/single.h"

#include <check.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Aborts rather than asserts, since Check's assertions are for its own thread and process. */
static void *needed(void *pointer) {
    if (!pointer)
        abort();
    return pointer;
}

#define ON_HEAP(type, ...) needed(duplicate((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})))

static double *sequence(size_t count, double first, double step) {
    double *values = needed(new_doubles(count));
    for (size_t i = 0; i < count; i++)
        values[i] = first + step * (double)i;
    return values;
}

static struct gp_parameter fixed(double value) {
    return (struct gp_parameter){.fixed = true, .value = value};
}

static struct gp_model *empty_gp(size_t n, size_t d, size_t p) {
    struct error err;
    struct gp_model *gp = needed(gp_model_new(&err));
    gp->data = (struct gp_data){.n = n, .d = d, .p = p, .x = sequence(n * d, 0, 0.25)};
    gp->output_variance = sequence(p, 1, 1);
    return gp;
}

static struct model *checked(const char *name, struct gp_model *gp) {
    struct error err;
    if (!gp_model_check(gp, &err))
        ck_abort_msg("%s", err.message);
    struct model *model = needed(model_new(single_new(gp, &err), &err));
    snprintf(model->name, sizeof model->name, "%s", name);
    model->persist = true;
    model->columns = (struct columns){.d = gp->data.d, .p = gp->data.p};
    return model;
}

struct model *sample_model(const char *name, size_t n, double mark) {
    struct gp_model *gp = empty_gp(n, 1, 1);
    gp->values = ON_HEAP(double, 1, 1, 0.1);
    gp->data.y = sequence(n, mark, 0);
    gp->spec = (struct gp_spec){
        .kernel = {.variance = fixed(1), .scale_count = 1, .scales = ON_HEAP(struct gp_parameter, fixed(1))},
        .noise = fixed(0.1),
        .mean = GP_MEAN_KNOWN,
    };
    gp->method = GP_METHOD_EXACT;
    return checked(name, gp);
}

static struct gp_kernel nested_kernel(void) {
    struct gp_parameter steered = {.start = 2, .min = 1, .max = 4};
    struct gp_kernel globe = {.type = GP_MATERN52,
                              .geographic = true,
                              .variance = steered,
                              .variance_given = true,
                              .input_count = 2,
                              .inputs = ON_HEAP(size_t, 1, 0),
                              .scale_count = 1,
                              .scales = ON_HEAP(struct gp_parameter, fixed(500))};
    struct gp_kernel season = {.type = GP_PERIODIC,
                               .variance = fixed(5),
                               .shape = fixed(6),
                               .scale_list = true,
                               .scale_count = 2,
                               .scales = ON_HEAP(struct gp_parameter, fixed(7), steered)};
    struct gp_kernel slope = {.type = GP_LINEAR, .variance = fixed(8)};
    struct gp_kernel product = {
        .type = GP_PRODUCT, .term_count = 2, .terms = ON_HEAP(struct gp_kernel, season, slope)};
    return (struct gp_kernel){
        .type = GP_SUM, .term_count = 2, .terms = ON_HEAP(struct gp_kernel, globe, product)};
}

static void fill_fit(struct gp_model *gp) {
    gp->values = ON_HEAP(double, 3, 500, 5, 7, 3, 6, 8, 0);
    gp->gradient = ON_HEAP(double, -0.5, 0, 0, 0, -0.5, 0, 0, 0);
    gp->data.y = sequence(12, -3, 0.5);
    gp->data.noise = sequence(6, 0.125, 0.125);
    gp->spec = (struct gp_spec){
        .kernel = nested_kernel(),
        .mean = GP_MEAN_LINEAR,
        .known_mean = 9,
        .output_variance = sequence(2, 1, 1),
        .bounds = sequence(4, 10, 1),
        .optimize = {GP_OBJECTIVE_ML, .restarts = 14, .max_evaluations = 15, .max_seconds = 16,
                     .seed = UINT64_MAX},
        .method = GP_METHOD_VECCHIA,
        .neighbors = 3,
        .gradient = true,
    };
    gp->method = GP_METHOD_VECCHIA;
    snprintf(gp->method_reason, sizeof gp->method_reason, "asked for");
    gp->neighbors = 4;
    gp->prediction_neighbors = 5;
    gp->jitter = 1e-9;
    gp->log_marginal_likelihood = -17;
    gp->mean_coefficients = sequence(6, 18, 1);
    gp->evaluations = 24;
    gp->converged = true;
    warnings_add(&gp->warnings, "few_points", "about the fit");
}

struct model *sample_model_with_everything(const char *name) {
    struct gp_model *gp = empty_gp(6, 2, 2);
    fill_fit(gp);
    struct model *model = checked(name, gp);
    model->columns = (struct columns){
        .d = 2,
        .p = 2,
        .inputs = ON_HEAP(char *, needed(strdup("Höhe")), needed(strdup(""))),
        .targets = ON_HEAP(char *, needed(strdup("u")), needed(strdup("v"))),
        .noise = needed(strdup("spread")),
        .dates = ON_HEAP(bool, false, true),
        .date_format = needed(strdup("%d/%m/%Y")),
        .missing = needed(strdup("-99")),
        .y_rows = true,
        .width = 7,
        .positions = ON_HEAP(size_t, 6, 5, 3, 2, 1),
    };
    model->rows_skipped = 25;
    warnings_add(&model->warnings, "rows_skipped", "about the table");
    model->parse_ms = 26;
    model->compute_ms = 27;
    return model;
}
