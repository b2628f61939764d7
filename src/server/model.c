#include "server/model.h"

#include "base/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

bool model_name_is_valid(const char *name) {
    size_t length = strspn(name, ALPHANUMERIC "._-");
    return strspn(name, ALPHANUMERIC) > 0 && length < MODEL_NAME_SIZE && name[length] == '\0';
}

bool model_name_check(const char *name, struct error *err) {
    return model_name_is_valid(name) || fail(err, ERROR_INVALID, "invalid_name", "model",
                                             "model \"%.60s\" is not a name: use 1 to 128 letters, digits, "
                                             "'.', '_' or '-', starting with a "
                                             "letter or a digit",
                                             name);
}

struct model *model_new(const char *name, struct gp_model *gp, struct error *err) {
    struct model *model = calloc(1, sizeof *model);
    if (!model) {
        gp_model_free(gp);
        (void)fail_memory(err);
        return NULL;
    }
    atomic_init(&model->references, 1);
    snprintf(model->name, sizeof model->name, "%s", name);
    model->gp = gp;
    return model;
}

struct model *model_retain(struct model *model) {
    atomic_fetch_add(&model->references, 1);
    return model;
}

void model_release(struct model *model) {
    if (!model || atomic_fetch_sub(&model->references, 1) > 1)
        return;
    gp_model_free(model->gp);
    columns_clear(&model->columns);
    free(model);
}

static size_t names_bytes(char *const *names, size_t count) {
    size_t bytes = 0;
    for (size_t i = 0; names && i < count; i++)
        bytes += sizeof *names + (names[i] ? strlen(names[i]) + 1 : 0);
    return bytes;
}

size_t model_bytes(const struct model *model) {
    const struct gp_model *gp = model->gp;
    const struct gp_data *data = &gp->data;
    size_t numbers = data->n * (data->d + data->p + (data->noise != NULL) + (data->rows != NULL)) +
                     gp_mean_terms(gp->spec.mean, data->d) * data->p;
    return sizeof *model + sizeof *gp + numbers * sizeof(double) +
           gp_spec_parameter_count(&gp->spec) * sizeof(struct gp_parameter) +
           names_bytes(model->columns.inputs, data->d) + names_bytes(model->columns.targets, data->p);
}

static bool copy_text(char **to, const char *from) {
    *to = from ? strdup(from) : NULL;
    return *to || !from;
}

static bool copy_names(char ***to, char *const *from, size_t count) {
    if (!from)
        return true;
    bool ok = (*to = calloc(count, sizeof **to)) != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = copy_text(&(*to)[i], from[i]);
    return ok;
}

bool columns_copy(struct columns *to, const struct columns *from, struct error *err) {
    *to = (struct columns){.d = from->d, .p = from->p, .y_rows = from->y_rows, .width = from->width};
    to->dates = from->dates ? duplicate(from->dates, from->d * sizeof(bool)) : NULL;
    if (from->positions)
        to->positions = duplicate(from->positions, (from->d + from->p + 1) * sizeof(size_t));
    bool ok = (to->dates || !from->dates) && (to->positions || !from->positions) &&
              copy_names(&to->inputs, from->inputs, from->d) &&
              copy_names(&to->targets, from->targets, from->p) && copy_text(&to->noise, from->noise) &&
              copy_text(&to->date_format, from->date_format) && copy_text(&to->missing, from->missing);
    return ok || fail_memory(err);
}

static void free_names(char **names, size_t count) {
    for (size_t i = 0; names && i < count; i++)
        free(names[i]);
    free(names);
}

void columns_clear(struct columns *columns) {
    free_names(columns->inputs, columns->d);
    free_names(columns->targets, columns->p);
    free(columns->noise);
    free(columns->dates);
    free(columns->date_format);
    free(columns->missing);
    free(columns->positions);
    *columns = (struct columns){0};
}
