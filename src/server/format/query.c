#include "server/format/query.h"

#include "server/format/results.h"

static bool check_noise(const struct reading *r, bool given, const struct model_query *query) {
    if (given && !query->include_noise)
        return fail(r->err, ERROR_INVALID, "conflicting_fields", "noise_variance",
                    "noise_variance counts only with \"include_noise\": true");
    return given || !r->needs_noise ||
           fail(r->err, ERROR_INVALID, "missing_field", "noise_variance",
                "the model has a noise variance for each point, so include_noise needs noise_variance for "
                "these points");
}

/* What an answer holds besides the results: their copy with the gaps in it, and a CSV's inputs. */
static bool reserve_extras(const struct reading *r, const struct predict_request *request) {
    const struct gp_data *data = &request->model->rows.data;
    size_t spread = request->missing ? (size_t)answer_numbers(&request->query, request->rows, data) : 0;
    size_t echoed = request->format == ANSWER_CSV ? request->rows * data->d : 0;
    return body_reserve(r->body, spread * 2 * sizeof(double) + echoed * sizeof "-1.2345678901234567e-100",
                        r->err);
}

static bool check_size(const struct reading *r, const struct predict_request *request) {
    const struct request_limits *limits = r->body->limits;
    const struct model_query *q = &request->query;
    const struct gp_data *data = &request->model->rows.data;
    const char *joint = q->covariance               ? "covariance"
                        : q->samples                ? "samples"
                        : q->average && q->variance ? "average"
                                                    : NULL;
    if (joint && request->rows > limits->max_joint_points)
        return fail(r->err, ERROR_TOO_LARGE, "too_many_points", joint,
                    "%s at %zu points is over the limit of %zu; --max-joint-points raises it", joint,
                    request->rows, limits->max_joint_points);
    double numbers = answer_numbers(q, request->rows, data);
    return numbers <= (double)limits->max_answer_numbers ||
           fail(r->err, ERROR_TOO_LARGE, "answer_too_large", q->samples ? "samples" : "x",
                "the answer would hold %.0f numbers, and the limit is %zu; ask in parts, or raise "
                "--max-answer-numbers",
                numbers, limits->max_answer_numbers);
}

static bool set_gaps_aside(const struct reading *r, struct rows *rows, struct predict_request *out) {
    const struct matrix *x = &rows->parts[PART_X];
    if (out->query.average)
        return fail(r->err, ERROR_INVALID, "conflicting_fields", "average",
                    "average needs every point, but some have a missing value; fill them in or remove them");
    if (!(out->missing = body_allocate(r->body, x->rows, sizeof(bool), r->err)) ||
        !(out->sent_x = body_allocate(r->body, x->rows * x->width, sizeof(double), r->err)))
        return false;
    memcpy(out->sent_x, x->values, x->rows * x->width * sizeof(double));
    out->query.m = rows_compact(rows, out->missing);
    return true;
}

bool query_read_points(struct reading *r, struct rows *rows, struct predict_request *out) {
    r->known = &out->model->columns;
    r->needs_noise = out->query.include_noise && out->model->rows.data.noise;
    if (!reading_prepare(r) || !rows_read(r, rows))
        return false;
    out->rows = out->query.m = rows->parts[PART_X].rows;
    if (!check_noise(r, rows->parts[PART_NOISE].values, &out->query) || !check_size(r, out) ||
        (rows->has_gaps && !set_gaps_aside(r, rows, out)))
        return false;
    out->query.x = out->x = rows_take(rows, PART_X);
    out->query.noise = out->noise = rows_take(rows, PART_NOISE);
    return reserve_extras(r, out) && model_check_query(out->model, &out->query, r->err);
}
