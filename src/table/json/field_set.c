#include "table/json/field_set.h"

#include "table/json/tree.h"

#include <string.h>

bool field_set_each(const struct field_set *set, bool (*visit)(const struct field *row, void *context),
                    void *context) {
    for (const struct field *row = set->rows; row < set->rows + set->count; row++) {
        if (!(row->name ? visit(row, context) : field_set_each(row->members, visit, context)))
            return false;
    }
    return true;
}

const struct field *field_set_find(const struct field_set *set, const char *name) {
    const struct field *found = NULL;
    for (const struct field *row = set->rows; !found && row < set->rows + set->count; row++)
        found = !row->name ? field_set_find(row->members, name) : strcmp(row->name, name) == 0 ? row : NULL;
    return found;
}

static struct phrase member_path(const struct field_input *in, const char *name) {
    return field_path(&(struct scope){.path = in->path}, name);
}

struct field_input field_member(const struct field_input *in, const char *name, struct phrase *path) {
    struct field_input member = *in;
    *path = member_path(in, name);
    member.value = field_get(&(struct scope){.object = in->value}, name);
    member.path = path->text;
    return member;
}

struct field_input field_item(const struct field_input *in, size_t index, struct phrase *path) {
    struct field_input item = *in;
    *path = phrase("%s[%zu]", in->path, index);
    item.value = json_array_get(in->value, index);
    item.value = json_is_null(item.value) ? NULL : item.value;
    item.path = path->text;
    return item;
}

static bool goes_with(const struct field *row, unsigned formats) {
    return !row->formats || (row->formats & formats);
}

struct name_list {
    unsigned formats;
    size_t count;
    const char *names[64]; /* more than a message has room for */
};

static bool list_name(const struct field *row, void *context) {
    struct name_list *list = context;
    if (goes_with(row, list->formats))
        list->names[list->count++] = row->name;
    return list->count < COUNT_OF(list->names);
}

bool field_set_check(const struct field_set *set, unsigned formats, const struct field_input *in) {
    if (!json_is_object(in->value))
        return fail_type(in->value, in->path, "an object", in->err);
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)in->value, key, value) {
        const struct field *row = field_set_find(set, key);
        if (row && goes_with(row, formats))
            continue;
        struct phrase path = member_path(in, key);
        if (row)
            return fail(in->err, ERROR_INVALID, "unknown_field", path.text,
                        "%s is an option of %s; leave it out, or send the body's Content-Type", path.text,
                        row->formats & IN_NPY    ? "text tables and .npy"
                        : row->formats & IN_JSON ? "text tables and JSON"
                                                 : "text tables");
        struct name_list list = {.formats = formats};
        field_set_each(set, list_name, &list);
        return fail_unknown_field(path.text, key, list.names, list.count, in->err);
    }
    return true;
}

static void store_number(const struct field *row, double value, void *place) {
    if (row->type == FIELD_FLAG)
        *(bool *)place = value != 0;
    else if (row->type == FIELD_COUNT)
        *(size_t *)place = (size_t)value;
    else if (row->type == FIELD_CHOICE)
        *(unsigned *)place = (unsigned)value;
    else
        *(double *)place = value;
}

static bool read_real(const struct field *row, const struct field_input *in, double *out) {
    *out = json_number_value(in->value);
    if (row->type == FIELD_NUMBER)
        return json_is_number(in->value) || fail_type(in->value, in->path, "a number", in->err);
    if (row->type == FIELD_POSITIVE)
        return *out > 0 || fail_range(in->value, in->path, "a positive number", in->err);
    return (*out > 0 && *out < 1) ||
           fail_range(in->value, in->path, "a probability between 0 and 1, such as 0.95", in->err);
}

bool field_read(const struct field *row, const struct field_input *in, void *place) {
    size_t choice;
    switch (row->type) {
    case FIELD_FLAG:
        *(bool *)place = json_is_true(in->value);
        return json_is_boolean(in->value) || fail_type(in->value, in->path, "true or false", in->err);
    case FIELD_COUNT:
        return read_count_within(in->value, in->path, row->least, row->most ? row->most : SIZE_MAX, place,
                                 in->err);
    case FIELD_NUMBER:
    case FIELD_POSITIVE:
    case FIELD_PROBABILITY:
        return read_real(row, in, place);
    case FIELD_TEXT:
        *(const char **)place = json_string_value(in->value);
        return json_is_string(in->value) || fail_type(in->value, in->path, "a string", in->err);
    case FIELD_CHOICE:
        if (!read_choice(in->value, in->path, row->choices, row->choice_count, &choice, in->err))
            return false;
        store_number(row, (double)choice, place);
        return true;
    case FIELD_VALUE:
        *(const json_t **)place = in->value;
        return true;
    case FIELD_OBJECT:
        return field_object_read(row->members, in, place);
    case FIELD_CUSTOM:
        break;
    }
    return true;
}

static bool read_row(const struct field *row, const struct field_input *in, char *target) {
    void *place = target + row->offset;
    if (!row->name)
        return field_set_read(row->members, in, place);
    if (!field_get(&(struct scope){.object = in->value}, row->name)) {
        if (row->fallback != 0)
            store_number(row, row->fallback, place);
        return true;
    }
    struct phrase path;
    struct field_input member = field_member(in, row->name, &path);
    if (row->given)
        *(bool *)(target + row->given - 1) = true;
    return row->read ? row->read(&member, place) : field_read(row, &member, place);
}

bool field_set_read(const struct field_set *set, const struct field_input *in, void *target) {
    for (size_t i = 0; i < set->count; i++) {
        if (!read_row(&set->rows[i], in, target))
            return false;
    }
    return !set->finish || set->finish(in, target);
}

bool field_object_read(const struct field_set *set, const struct field_input *in, void *target) {
    return field_set_check(set, ~0U, in) && field_set_read(set, in, target);
}

json_t *field_absent(void) {
    static json_t absent = {.type = JSON_NULL, .refcount = (size_t)-1};
    return &absent;
}

void field_set_write(const struct field_set *set, const void *source, json_t **out) {
    for (const struct field *row = set->rows; row < set->rows + set->count; row++) {
        const void *place = (const char *)source + row->offset;
        json_t *value = row->write ? row->write(place) : field_absent();
        if (!row->name)
            field_set_write(row->members, place, out);
        else if (value != field_absent())
            json_put(out, row->name, value);
    }
}
