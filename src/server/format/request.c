#include "server/format/request.h"

#include "base/util.h"
#include "model/fields.h"
#include "server/format/query.h"
#include "table/grouping.h"
#include "table/json/load.h"
#include "table/levels.h"
#include "table/read.h"
#include "table/survey.h"
#include "table/text/buffer.h"

#include <math.h>
#include <stdio.h>

/* A description repeats the noise of each point, as a tree and then as text. */
enum { DESCRIBED_NUMBER_BYTES = 48 + 26 };

static bool read_name(const struct field_input *in, void *place) {
    const char *name = json_string_value(in->value);
    return name ? model_name_check(name, in->err) && snprintf(place, MODEL_NAME_SIZE, "%s", name) > 0
                : fail_type(in->value, in->path, "a string", in->err);
}

static bool find_model(const struct field_input *in, void *place) {
    const struct request_body *body = in->source->body;
    struct model **model = place;
    if (!json_is_string(in->value))
        return fail_type(in->value, in->path, "the name of a fitted model", in->err);
    return (*model = body->find_model(body->context, json_string_value(in->value), in->err)) != NULL;
}

static const struct field fit_rows[] = {
    {.name = "model",
     .meaning = "Left out, a name is generated. An existing model is replaced.",
     .type = FIELD_TEXT,
     .read = read_name,
     FIELD_AT(struct fit_request, name),
     .schema = SCHEMA_NAMED("Name")},
    {.name = "persist",
     .meaning = "false keeps the model in memory only.",
     .type = FIELD_FLAG,
     FIELD_AT(struct fit_request, persist),
     .fallback = true},
};

static const struct field append_rows[] = {
    {.name = "refit",
     .meaning = "Learns again what was learned before.",
     .type = FIELD_FLAG,
     FIELD_AT(struct append_request, refit)},
    {.name = "noise_variance",
     .meaning = "For a model with a noise variance for each row.",
     .is_data = true,
     .schema = SCHEMA_ONE_OR_LIST(SCHEMA_NUMBER_OR_NULL)},
};

static const struct field predict_rows[] = {
    {.name = "model",
     .required = true,
     .type = FIELD_TEXT,
     .read = find_model,
     FIELD_AT(struct predict_request, model),
     .schema = SCHEMA_NAMED("Name")},
    {.name = "horizon",
     .meaning = "In place of x: this many steps after the end of a series.",
     .type = FIELD_COUNT,
     FIELD_AT(struct predict_request, horizon),
     .least = 1},
    {.name = "noise_variance",
     .meaning = "The noise to include, in place of the model's.",
     .is_data = true,
     .schema = SCHEMA_ONE_OR_LIST(SCHEMA_NUMBER_OR_NULL)},
};

static const struct field_set fit_fields = {FIELD_ROWS(fit_rows)}, append_fields = {FIELD_ROWS(append_rows)},
                              predict_fields = {FIELD_ROWS(predict_rows)};

/* A call's sets fill different structs, so each is read by itself. */
static const struct field fit_sets[] = {
    {.members = &fit_fields}, {.members = &model_spec_fields}, {.members = &fit_table_fields}};
static const struct field append_sets[] = {{.members = &append_fields}, {.members = &append_table_fields}};
static const struct field predict_sets[] = {
    {.members = &predict_fields}, {.members = &model_query_fields}, {.members = &predict_table_fields}};

const struct field_set fit_call = {FIELD_ROWS(fit_sets)}, append_call = {FIELD_ROWS(append_sets)},
                       predict_call = {FIELD_ROWS(predict_sets)};

static bool start_reading(struct reading *r, const struct field_set *call) {
    r->format = body_format(r->body);
    bool ok = fields_load_call(&r->fields, r->body, call, r->err);
    r->top = (struct scope){r->fields.object, "", r->err};
    return ok;
}

static bool read_set(const struct reading *r, const struct field_set *set, const struct columns *columns,
                     void *target) {
    struct array_source source = {r->body, &r->fields, r->date_format};
    return field_set_read(set, &(struct field_input){r->fields.object, "", &source, columns, r->err}, target);
}

static void warn_skipped(const struct rows *rows, const bool *skipped, struct training_rows *out) {
    enum { NAMED = 5 };
    struct phrase list = {""};
    for (size_t i = 0, named = 0; named < min_size(out->skipped, NAMED); i++) {
        if (skipped[i])
            list = phrase("%s%s%zu", list.text, named++ ? ", " : "", rows->lines ? rows->lines[i] : i);
    }
    bool one = out->skipped == 1;
    struct warnings all = {0}; /* This one comes first, so that others cannot crowd it out. */
    warnings_add(&all, "rows_skipped", "%zu row%s left out for a missing value: row%s %s%s (%s)",
                 out->skipped, one ? " was" : "s were", one ? "" : "s", list.text,
                 out->skipped > NAMED ? ", ..." : "", rows->lines ? "lines of the file" : "counted from 0");
    for (size_t i = 0; i < out->warnings.count; i++)
        warnings_add(&all, out->warnings.items[i].code, "%s", out->warnings.items[i].message);
    out->warnings = all;
}

static bool number_rows(const struct reading *r, struct rows *rows) {
    size_t count = rows->parts[PART_X].rows;
    rows->lines = body_allocate(r->body, count, sizeof *rows->lines, r->err);
    for (size_t i = 0; rows->lines && i < count; i++)
        rows->lines[i] = i;
    return rows->lines != NULL;
}

static bool skip_gaps(const struct reading *r, struct rows *rows, bool takes_gaps,
                      struct training_rows *out) {
    size_t count = rows->parts[PART_X].rows;
    bool *skipped = body_allocate(r->body, count, sizeof *skipped, r->err), ok = skipped != NULL;
    if (ok && (out->skipped = rows_find_unusable(r, rows, takes_gaps, skipped)) > 0) {
        warn_skipped(rows, skipped, out);
        ok = rows->lines || number_rows(r, rows);
        rows_remove(rows, skipped);
    }
    free(skipped);
    return ok &&
           (out->skipped < count ||
            fail(r->err, ERROR_INVALID, "empty", "x",
                 "every row has a missing value; fill them in, or leave out the columns with most gaps"));
}

/* With gaps taken, every row of an input may have been left out. */
static bool check_inputs(const struct reading *r, const struct rows *rows) {
    const struct matrix *x = &rows->parts[PART_X];
    for (size_t j = 0; !r->known && j < x->width; j++) {
        size_t i = 0;
        while (i < x->rows && isnan(x->values[i * x->width + j]))
            i++;
        if (i == x->rows)
            return fail(r->err, ERROR_INVALID, "empty", "x",
                        "%s has no value in any row that has a target; leave it out",
                        rows_column(rows, PART_X, j).text);
    }
    return true;
}

static bool settle_training(const struct reading *r, struct rows *rows, bool takes_gaps,
                            struct training_rows *out) {
    return (!rows->has_gaps || (skip_gaps(r, rows, takes_gaps, out) && check_inputs(r, rows))) &&
           levels_settle(r, rows, PART_X) && levels_settle(r, rows, PART_GROUP);
}

static bool take_training(const struct reading *r, struct rows *rows, struct training_rows *out) {
    out->kept.data = (struct gp_data){.n = rows->parts[PART_X].rows,
                                      .d = rows->columns.d,
                                      .p = rows->columns.p,
                                      .x = rows_take(rows, PART_X),
                                      .y = rows_take(rows, PART_Y),
                                      .noise = rows_take(rows, PART_NOISE),
                                      .exposure = rows_take(rows, PART_EXPOSURE),
                                      .rows = rows->lines};
    rows->lines = NULL;
    return rows_take_groups(r, rows, &out->kept.groups);
}

bool decode_fit(const struct request_body *body, struct fit_request *out, struct error *err) {
    struct reading r = {.body = body, .purpose = FOR_FIT, .warnings = &out->rows.warnings, .err = err};
    struct rows rows = {0};
    *out = (struct fit_request){0};
    bool ok = start_reading(&r, &fit_call) && read_set(&r, &fit_fields, NULL, out) && reading_prepare(&r) &&
              rows_read(&r, &rows) && read_set(&r, &model_spec_fields, &rows.columns, &out->spec) &&
              settle_training(&r, &rows, model_spec_takes_gaps(&out->spec), &out->rows) &&
              (!out->spec.automatic || warn_if_grouped(&r, &rows)) && take_training(&r, &rows, &out->rows) &&
              model_spec_complete(&out->spec, &out->rows.kept, &rows.columns, err) &&
              (!out->rows.kept.data.noise || rows.columns.noise ||
               body_reserve(body, out->rows.kept.data.n * DESCRIBED_NUMBER_BYTES, err));
    if (ok) {
        out->columns = rows.columns;
        rows.columns = (struct columns){0};
    }
    rows_clear(&rows);
    fields_clear(&r.fields);
    return ok;
}

bool decode_append(const struct request_body *body, const struct model *model, struct append_request *out,
                   struct error *err) {
    struct reading r = {.body = body, .purpose = FOR_APPEND, .warnings = &out->rows.warnings, .err = err};
    struct rows rows = {0};
    *out = (struct append_request){0};
    reading_for_model(&r, model);
    bool ok =
        start_reading(&r, &append_call) && read_set(&r, &append_fields, NULL, out) && reading_prepare(&r) &&
        rows_read(&r, &rows) && settle_training(&r, &rows, model_outline(model).takes_gaps, &out->rows) &&
        take_training(&r, &rows, &out->rows) && body_reserve(body, 2 * columns_bytes(&model->columns), err) &&
        columns_copy(&out->columns, &model->columns, err) &&
        columns_add_levels(&out->columns, &rows.columns, err);
    rows_clear(&rows);
    fields_clear(&r.fields);
    return ok;
}

enum answer_format answer_format(const char *accept) {
    static const char *const types[] = {"application/json", "text/csv", "application/x-npy"};
    enum answer_format best = ANSWER_JSON;
    double highest = 0;
    for (const char *item = accept; item && *item; item += strcspn(item, ","), item += *item == ',') {
        const char *q = memmem(item, strcspn(item, ","), "q=", 2);
        double quality = q ? strtod(q + 2, NULL) : 1;
        for (size_t i = 0; i < COUNT_OF(types); i++) {
            if (quality > highest && is_media_type(item, types[i])) {
                highest = quality;
                best = (enum answer_format)i;
            }
        }
    }
    return best;
}

bool decode_predict(const struct request_body *body, struct predict_request *out, struct error *err) {
    struct reading r = {.body = body, .purpose = FOR_PREDICTION, .err = err};
    struct rows rows = {0};
    *out = (struct predict_request){.format = answer_format(body->accept)};
    bool ok = start_reading(&r, &predict_call) && read_set(&r, &predict_fields, NULL, out) &&
              (out->model || fail_type(NULL, "model", "the name of a fitted model", err)) &&
              read_set(&r, &model_query_fields, &out->model->columns, &out->query) &&
              query_read_points(&r, &rows, out);
    rows_clear(&rows);
    fields_clear(&r.fields);
    return ok;
}

json_t *describe_columns(const struct request_body *body, struct error *err) {
    struct warnings unused = {0};
    struct reading r = {.body = body, .purpose = FOR_FIT, .warnings = &unused, .err = err};
    bool ok = (body_format(body) == BODY_TEXT ||
               fail(err, ERROR_INVALID, "invalid_table", NULL,
                    "this call takes a text table; send Content-Type: text/csv")) &&
              start_reading(&r, &fit_table_fields) && reading_prepare(&r);
    json_t *columns = ok ? table_survey(&r) : NULL;
    fields_clear(&r.fields);
    return columns;
}

void fit_request_clear(struct fit_request *request) {
    model_spec_clear(&request->spec);
    model_rows_clear(&request->rows.kept);
    columns_clear(&request->columns);
}

void append_request_clear(struct append_request *request) {
    model_rows_clear(&request->rows.kept);
    columns_clear(&request->columns);
}

void predict_request_clear(struct predict_request *request) {
    model_release(request->model);
    model_query_clear_options(&request->query);
    free(request->x);
    free(request->noise);
    free(request->exposure);
    free(request->missing);
    free(request->sent_x);
    free(request->groups);
    free(request->sent_groups);
    free(request->kept.text);
    columns_clear(&request->unseen);
    *request = (struct predict_request){0};
}
