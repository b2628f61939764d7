#include "server/format/query.h"

#include "server/format/results.h"
#include "table/levels.h"
#include "table/read.h"

static bool check_noise(const struct reading *r, bool given, const struct model_query *query) {
    if (given && !query->include_noise)
        return fail(r->err, ERROR_INVALID, "conflicting_fields", "noise_variance",
                    "noise_variance counts only with \"include_noise\": true");
    return given || !r->needs[PART_NOISE] ||
           fail(r->err, ERROR_INVALID, "missing_field", "noise_variance",
                "the model has a noise variance for each point, so include_noise needs noise_variance for "
                "these points");
}

static size_t longest_label(const struct levels *levels) {
    size_t longest = 0;
    for (size_t i = 0; i < levels->count; i++)
        longest = max_size(longest, strlen(levels->labels[i]));
    return longest;
}

/* What an answer holds besides the results: their copy with the gaps in it, and the points that it repeats.
 */
static bool reserve_extras(const struct reading *r, const struct predict_request *request) {
    const struct columns *columns = &request->model->columns;
    const struct gp_data *data = &request->model->rows.data;
    size_t spread = request->missing ? (size_t)answer_numbers(&request->query, request->rows, data) : 0,
           row_bytes = 0;
    if (request->format == ANSWER_CSV || request->horizon) {
        row_bytes =
            (data->d + 1) * data->p * sizeof "-1.2345678901234567e-100" + 2 * longest_label(&columns->groups);
        for (size_t j = 0; request->unseen.categories && j < data->d; j++)
            row_bytes += 2 * max_size(longest_label(&columns->categories[j]),
                                      longest_label(&request->unseen.categories[j]));
    }
    return body_reserve(
        r->body, spread * 2 * sizeof(double) + request->rows * row_bytes + 2 * request->kept.size, r->err);
}

static bool check_size(const struct reading *r, const struct predict_request *request) {
    const struct request_limits *limits = r->body->limits;
    const struct model_query *q = &request->query;
    const struct gp_data *data = &request->model->rows.data;
    bool draws_in_turn =
        q->samples && model_outline(request->model).method == GP_METHOD_VECCHIA; /* with no m x m matrix */
    const char *joint = q->covariance                  ? "covariance"
                        : q->samples && !draws_in_turn ? "samples"
                        : q->average && q->variance    ? "average"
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

static bool copy_values(const struct reading *r, const struct matrix *matrix, double **out) {
    size_t count = matrix->rows * matrix->width;
    if (count > 0 && (*out = body_allocate(r->body, count, sizeof(double), r->err)))
        memcpy(*out, matrix->values, count * sizeof(double));
    return count == 0 || *out;
}

static bool set_gaps_aside(const struct reading *r, struct rows *rows, struct predict_request *out) {
    if (!(out->missing = body_allocate(r->body, out->rows, sizeof(bool), r->err)))
        return false;
    if (rows_find_unusable(r, rows, model_outline(out->model).takes_gaps, out->missing) == 0) {
        free(out->missing);
        out->missing = NULL;
        return true;
    }
    if (out->query.average)
        return fail(r->err, ERROR_INVALID, "conflicting_fields", "average",
                    "average needs every point, but some have a missing value; fill them in or remove them");
    if (!copy_values(r, &rows->parts[PART_X], &out->sent_x) ||
        !copy_values(r, &rows->parts[PART_GROUP], &out->sent_groups))
        return false;
    rows_remove(rows, out->missing);
    return true;
}

static bool read_sent(const struct reading *r, struct rows *rows, struct predict_request *out) {
    bool ok = rows_read(r, rows) && levels_settle(r, rows, PART_X) && levels_settle(r, rows, PART_GROUP);
    out->rows = rows->parts[PART_X].rows;
    out->unseen = rows->columns;
    out->kept = rows->kept;
    rows->columns = (struct columns){0};
    rows->kept = (struct kept_columns){0};
    return ok && check_size(r, out) && (!rows->has_gaps || set_gaps_aside(r, rows, out)) &&
           rows_take_groups(r, rows, &out->groups);
}

static bool keep_one_group(const struct reading *r, struct model_horizon *points) {
    const json_t *given = r->options.parts[PART_GROUP];
    size_t group, kept = 0, d = r->known->d;
    struct label label;
    if (!points->groups)
        return fail(r->err, ERROR_INVALID, "conflicting_fields", "group",
                    "the model has no groups; leave out group");
    if (!read_label(given, "group", &label, r->err) || !find_group(r->known, label.text, &group, r->err))
        return false;
    for (size_t i = 0; i < points->m; i++) {
        if (points->groups[i] == group) {
            memmove(points->x + kept * d, points->x + i * d, d * sizeof(double));
            points->groups[kept++] = (uint32_t)group;
        }
    }
    points->m = kept;
    return true;
}

static bool check_horizon(const struct reading *r, size_t steps) {
    size_t groups = max_size(r->known->groups.count, 1), most = r->body->limits->max_rows;
    if (r->options.parts[PART_X] || r->options.keep || (r->format != BODY_JSON && r->body->size > 0))
        return fail(r->err, ERROR_INVALID, "conflicting_fields", "horizon",
                    "horizon makes its own points, so it goes with no x, table or keep");
    if (steps > most / groups)
        return fail(r->err, ERROR_TOO_LARGE, "too_many_rows", "horizon",
                    "the horizon has %.0f points, and the limit is %zu; --max-rows raises it",
                    (double)steps * (double)groups, most);
    return body_reserve(r->body, steps * groups * (r->known->d + 1) * sizeof(double), r->err);
}

static bool read_horizon(const struct reading *r, struct rows *rows, struct predict_request *out) {
    struct model_horizon points = {0};
    bool ok = check_horizon(r, out->horizon) && model_horizon(out->model, out->horizon, &points, r->err) &&
              (!r->options.parts[PART_GROUP] || keep_one_group(r, &points));
    rows->parts[PART_X] = (struct matrix){.rows = points.m, .width = r->known->d, .values = points.x};
    out->groups = points.groups;
    out->rows = points.m;
    return ok && check_size(r, out) && rows_read_beside(r, rows) &&
           (!rows->has_gaps || fail(r->err, ERROR_INVALID, "wrong_type", "horizon",
                                    "a list that goes with a horizon needs a number for every step"));
}

void reading_for_model(struct reading *r, const struct model *model) {
    r->known = &model->columns;
    r->known_x = model->rows.data.x;
    r->known_rows = model->rows.data.n;
    r->needs[PART_NOISE] = model->rows.data.noise != NULL;
    r->needs[PART_EXPOSURE] = model->rows.data.exposure != NULL;
}

/* A forecast is of observations, unless their noise is unknown. */
static void default_to_noise(const struct reading *r, struct model_query *query) {
    if (!field_get(&r->top, "include_noise"))
        query->include_noise = !r->needs[PART_NOISE] || field_get(&r->top, "noise_variance");
}

bool query_read_points(struct reading *r, struct rows *rows, struct predict_request *out) {
    struct model_query *query = &out->query;
    reading_for_model(r, out->model);
    if (out->horizon)
        default_to_noise(r, query);
    r->needs[PART_NOISE] &= query->include_noise;
    r->warnings = &out->warnings;
    if (!reading_prepare(r))
        return false;
    if (r->options.keep && (out->format != ANSWER_CSV || query->average))
        return fail(r->err, ERROR_INVALID, "conflicting_fields", "keep",
                    "keep copies columns into a CSV answer with a row for each point; send Accept: text/csv, "
                    "and no average");
    if (!(out->horizon ? read_horizon(r, rows, out) : read_sent(r, rows, out)) ||
        !check_noise(r, rows->parts[PART_NOISE].values, query))
        return false;
    query->m = rows->parts[PART_X].rows;
    query->x = out->x = rows_take(rows, PART_X);
    query->noise = out->noise = rows_take(rows, PART_NOISE);
    query->exposure = out->exposure = rows_take(rows, PART_EXPOSURE);
    if (r->needs[PART_EXPOSURE] && !query->exposure)
        warnings_add(r->warnings, "no_exposure",
                     "the model was fitted with an exposure and these points have none, so the answers are "
                     "for an exposure of 1");
    query->groups = out->groups;
    return reserve_extras(r, out) && model_check_query(out->model, query, r->err);
}
