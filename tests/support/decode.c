#include "support/decode.h"

#include "base/util.h"
#include "model/single.h"

#include <stdlib.h>
#include <string.h>

struct request_limits sent_limits = {1000000, 1024, 4096, 10000000};
size_t sent_reserved, sent_budget = SIZE_MAX;

static void *must(void *memory) {
    if (!memory)
        abort();
    return memory;
}

static bool reserve(void *context, size_t bytes, struct error *err) {
    (void)context;
    sent_reserved += bytes;
    return sent_reserved <= sent_budget || fail(err, ERROR_BUSY, "over_budget", NULL, "over budget");
}

static struct model *find_model(void *context, const char *name, struct error *err) {
    struct model *model = ((struct wire *)context)->model;
    if (model && strcmp(name, model->name) == 0)
        return model_retain(model);
    error_set(err, ERROR_NOT_FOUND, "unknown_model", "model", "there is no model %s", name);
    return NULL;
}

void wire_open(struct wire *wire, struct sent sent) {
    static bool ready;
    if (!ready)
        format_init();
    ready = true;
    size_t size = sent.size ? sent.size : strlen(sent.body);
    wire->bytes = must(malloc(size + 1));
    wire->query = must(strdup(sent.query ? sent.query : ""));
    wire->model = sent.model;
    *(char *)mempcpy(wire->bytes, sent.body, size) = '\0';
    for (char *quote = wire->bytes; !sent.type && (quote = strchr(quote, '\''));)
        *quote = '"';
    wire->body = (struct request_body){.bytes = wire->bytes,
                                       .size = size,
                                       .content_type = sent.type,
                                       .accept = sent.accept,
                                       .query = wire->items,
                                       .limits = &sent_limits,
                                       .reserve = reserve,
                                       .find_model = find_model,
                                       .context = wire};
    for (char *rest = sent.query ? wire->query : NULL;
         rest && wire->body.query_count < COUNT_OF(wire->items);) {
        char *value = strsep(&rest, "&"), *name = strsep(&value, "=");
        wire->items[wire->body.query_count++] = (struct query_item){name, value};
    }
    sent_reserved = 0;
}

void wire_close(struct wire *wire) {
    free(wire->bytes);
    free(wire->query);
}

bool send_fit(struct sent sent, struct fit_request *out, struct error *err) {
    struct wire wire;
    wire_open(&wire, sent);
    bool ok = decode_fit(&wire.body, out, err);
    wire_close(&wire);
    return ok;
}

bool send_append(struct sent sent, struct append_request *out, struct error *err) {
    struct wire wire;
    wire_open(&wire, sent);
    bool ok = decode_append(&wire.body, sent.model, out, err);
    wire_close(&wire);
    return ok;
}

bool send_predict(struct sent sent, struct predict_request *out, struct error *err) {
    struct wire wire;
    wire_open(&wire, sent);
    bool ok = decode_predict(&wire.body, out, err);
    wire_close(&wire);
    return ok;
}

static double *counting(size_t count) {
    double *values = must(new_doubles(count));
    for (size_t i = 0; i < count; i++)
        values[i] = (double)(i + 1);
    return values;
}

struct model *model_from(struct fit_request *fit) {
    struct error err;
    struct gp_model *gp = must(gp_model_new(&err));
    gp->spec = fit->spec.gp;
    gp->data = fit->rows.kept.data;
    gp->method = GP_METHOD_EXACT;
    gp->output_variance = counting(gp->data.p);
    if (gp->spec.mean != GP_MEAN_KNOWN)
        gp->mean_coefficients = counting(gp_mean_terms(gp->spec.mean, gp->data.d) * gp->data.p);
    gp->values = counting(gp_spec_parameter_count(&gp->spec));
    gp->gradient = must(new_doubles(gp_spec_parameter_count(&gp->spec)));
    for (size_t i = 0; i < gp_spec_parameter_count(&gp->spec); i++) {
        const struct gp_parameter *parameter = gp_spec_parameter(&gp->spec, i);
        gp->values[i] = parameter->fixed ? parameter->value : 0.5;
    }
    struct model *model = must(model_new(single_new(gp, &err), &err));
    *model->name = 'm';
    model->columns = fit->columns;
    model->rows_skipped = fit->rows.skipped;
    model->warnings = fit->rows.warnings;
    free(fit->rows.kept.groups); /* The columns keep their labels, which is all that a decoder asks. */
    fit->spec.gp = (struct gp_spec){0};
    model_spec_clear(&fit->spec);
    *fit = (struct fit_request){0};
    return model;
}

struct model_prediction counting_prediction(const struct predict_request *request) {
    const struct model_query *q = &request->query;
    size_t size = q->m * request->model->rows.data.p, d = request->model->rows.data.d;
    if (q->m == 0)
        return (struct model_prediction){0};
    return (struct model_prediction){
        .mean = counting(size),
        .variance = q->variance ? counting(size) : NULL,
        .lower = q->interval > 0 ? counting(size) : NULL,
        .upper = q->interval > 0 ? counting(size) : NULL,
        .quantiles = q->quantile_count ? counting(size * q->quantile_count) : NULL,
        .probability = q->has_exceed ? counting(size) : NULL,
        .covariance = q->covariance ? counting(size * q->m) : NULL,
        .samples = q->samples ? counting(size * q->samples) : NULL,
        .mean_gradient = q->gradient ? counting(size * d) : NULL,
        .variance_gradient = q->gradient && q->variance ? counting(size * d) : NULL};
}
