/* Two forms are the same when a description would tell them apart only by their parameters. */
#include "model/member.h"

#include "base/util.h"
#include "model/gp_describe.h"

#include <pthread.h>
#include <stdlib.h>

/* For every list, since each is held for a moment only. */
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;

static void free_form(struct member_form *form) {
    if (form) {
        gp_spec_clear(&form->gp);
        free(form->log_inputs);
    }
    free(form);
}

static bool has_log_inputs(const struct member_form *form, size_t d) {
    bool found = false;
    for (size_t j = 0; form->log_inputs && j < d; j++)
        found |= form->log_inputs[j];
    return found;
}

json_t *describe_log_inputs(const struct member_form *form, size_t d) {
    json_t *list = json_array();
    for (size_t j = 0; form->log_inputs && j < d; j++) {
        if (form->log_inputs[j])
            json_push(&list, json_count(j));
    }
    return list;
}

/* For free(). */
static char *key_of(const struct member_form *form, size_t d) {
    double *zeros = new_doubles(gp_spec_parameter_count(&form->gp));
    json_t *tree = zeros ? json_pack("{si sb so}", "transform", form->transform, "even_months",
                                     form->even_months, "log_inputs", describe_log_inputs(form, d))
                         : NULL;
    if (tree)
        gp_spec_describe(&tree, &form->gp, zeros);
    char *key = tree ? json_dumps(tree, JSON_COMPACT) : NULL;
    json_decref(tree);
    free(zeros);
    return key;
}

static struct member_form *copy_form(const struct member_form *form, const struct gp_data *data,
                                     struct error *err) {
    struct member_form *copy = malloc(sizeof *copy);
    if (!copy)
        return NULL;
    bool logs = has_log_inputs(form, data->d);
    struct gp_spec shape = form->gp;
    shape.bounds = shape.output_variance = NULL;
    shape.optimize = (struct gp_optimize){0};
    shape.gradient = false;
    *copy = *form;
    copy->log_inputs = logs ? duplicate(form->log_inputs, data->d * sizeof(bool)) : NULL;
    if (gp_spec_copy(&copy->gp, &shape, data, err) && (copy->log_inputs || !logs))
        return copy;
    free_form(copy);
    return NULL;
}

static bool add_new(struct form_list *list, const char *key, struct member_form *form) {
    struct member_form **forms =
        form ? realloc((void *)list->forms, (list->count + 1) * sizeof(struct member_form *)) : NULL;
    list->forms = forms ? forms : list->forms;
    list->indexes = list->indexes ? list->indexes : json_object();
    if (!forms || json_object_set_new_nocheck(list->indexes, key, json_count(list->count)) != 0) {
        free_form(form);
        return false;
    }
    form->index = list->count++;
    forms[form->index] = form;
    return true;
}

const struct member_form *form_list_add(struct form_list *list, const struct member_form *form,
                                        const struct gp_data *data, struct error *err) {
    char *key = key_of(form, data->d);
    pthread_mutex_lock(&adding);
    bool ok =
        (key && (json_object_get(list->indexes, key) || add_new(list, key, copy_form(form, data, err)))) ||
        fail_memory(err);
    const struct member_form *own =
        ok ? list->forms[json_integer_value(json_object_get(list->indexes, key))] : NULL;
    pthread_mutex_unlock(&adding);
    free(key);
    return own;
}

bool form_list_restore(struct form_list *list, const struct member_form *form, const struct gp_data *data,
                       struct error *err) {
    char *key = key_of(form, data->d);
    bool ok = (key && add_new(list, key, copy_form(form, data, err))) || fail_memory(err);
    free(key);
    return ok;
}

void form_list_clear(struct form_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free_form(list->forms[i]);
    free((void *)list->forms);
    json_decref(list->indexes);
    *list = (struct form_list){0};
}
