#include "server/format/query.h"

#include "table/text/buffer.h"

bool query_read_options(const struct scope *scope, struct model_query *query) {
    size_t seed = 0;
    query->variance = true;
    if (!field_flag(scope, "variance", &query->variance) ||
        !field_flag(scope, "include_noise", &query->include_noise) ||
        !field_positive(scope, "interval", &query->interval) ||
        !field_flag(scope, "covariance", &query->covariance) ||
        !field_count(scope, "samples", 0, SIZE_MAX, &query->samples) ||
        !field_count(scope, "seed", 0, SIZE_MAX, &seed) || !field_flag(scope, "gradient", &query->gradient))
        return false;
    query->seed = seed;
    if (query->interval >= 1)
        return fail(scope->err, ERROR_INVALID, "out_of_range", "interval",
                    "interval is %g; it must be a probability between 0 and 1, such as 0.95",
                    query->interval);
    return query->variance || query->interval == 0 ||
           fail(scope->err, ERROR_INVALID, "conflicting_fields", "interval",
                "an interval needs the variance; leave out \"variance\": false");
}

static bool check_noise(const struct reading *r, bool given, const struct model_query *query) {
    if (given && !query->include_noise)
        return fail(r->err, ERROR_INVALID, "conflicting_fields", "noise_variance",
                    "noise_variance counts only with \"include_noise\": true");
    return given || !r->needs_noise ||
           fail(r->err, ERROR_INVALID, "missing_field", "noise_variance",
                "the model has a noise variance for each point, so include_noise needs noise_variance for "
                "these points");
}

double answer_numbers(const struct model_query *q, size_t points, const struct gp_data *data) {
    double m = (double)points, slopes = q->gradient ? (double)data->d : 0;
    return m * (double)data->p *
           ((1 + q->variance) * (1 + slopes) + 2 * (q->interval > 0) + q->covariance * m +
            (double)q->samples);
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
    if ((q->covariance || q->samples) && request->rows > limits->max_joint_points)
        return fail(
            r->err, ERROR_TOO_LARGE, "too_many_points", q->covariance ? "covariance" : "samples",
            "a covariance or samples at %zu points is over the limit of %zu; --max-joint-points raises it",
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
