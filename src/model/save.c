/* Stored files hold these tags and names. */
#include "model/save.h"

#include "base/util.h"
#include "model/ensemble/kind.h"
#include "model/single.h"
#include "table/save.h"

#include <math.h>

static const struct estimator_kind *const KINDS[] = {&single_kind, &ensemble_kind};

/* `kind` is NULL when reading. */
static const struct estimator_kind *kind_field(struct codec *codec, const struct estimator_kind *kind) {
    const char *names[COUNT_OF(KINDS)];
    size_t index = 0;
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        names[i] = KINDS[i]->name;
        index = KINDS[i] == kind ? i : index;
    }
    return KINDS[codec_choice(codec, "kind", index, names, COUNT_OF(KINDS))];
}

static void duration_field(struct codec *codec, const char *tag, double *milliseconds) {
    codec_double(codec, tag, milliseconds);
    codec_require(codec, *milliseconds >= 0 && *milliseconds < 1e15);
}

static void request_fields(struct codec *codec, struct model *model) {
    codec_size(codec, "rows_skipped", &model->rows_skipped, INT64_MAX);
    codec_warnings(codec, "warnings", &model->warnings);
    duration_field(codec, "parse_ms", &model->parse_ms);
    duration_field(codec, "compute_ms", &model->compute_ms);
}

void model_save(struct codec *codec, const struct model *model) {
    struct model *unchanged = (struct model *)model;
    const struct estimator_kind *stored = kind_field(codec, model->estimator->kind);
    if (codec->state == CODEC_OK)
        stored->save(codec, model);
    columns_fields(codec, "columns", &unchanged->columns);
    request_fields(codec, unchanged);
}

/* Whether every category and group in the rows has a label. */
static bool labels_exist(const struct model_rows *rows, const struct columns *columns) {
    const struct gp_data *data = &rows->data;
    bool ok = !rows->groups == !columns->groups.count;
    for (size_t i = 0; ok && rows->groups && i < data->n; i++)
        ok = rows->groups[i] < columns->groups.count;
    for (size_t j = 0; columns->categories && j < data->d; j++) {
        double count = (double)columns->categories[j].count;
        for (size_t i = 0; ok && count > 0 && i < data->n; i++) {
            double level = data->x[i * data->d + j];
            ok = isnan(level) || (level >= 0 && level < count && level == floor(level));
        }
    }
    return ok;
}

struct model *model_load(struct codec *codec, struct model_rows *rows, struct error *err) {
    struct columns columns = {.d = rows->data.d, .p = rows->data.p};
    const struct estimator_kind *stored = kind_field(codec, NULL);
    columns_fields(codec, "columns", &columns);
    codec_require(codec, labels_exist(rows, &columns));
    struct model *model =
        codec_check(codec, err) ? model_new(stored->load(codec, rows, &columns, err), err) : NULL;
    if (!model) {
        columns_clear(&columns);
        return NULL;
    }
    model->columns = columns;
    request_fields(codec, model);
    if (codec_check(codec, err))
        return model;
    model_release(model);
    return NULL;
}
