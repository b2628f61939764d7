#include "table/columns.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

const struct part_kind part_kinds[PARTS] = {
    [PART_X] = {.field = "x", .role = "input"},
    [PART_Y] = {.field = "y", .role = "target"},
    [PART_NOISE] = {.field = "noise_variance", .role = "noise", .name = offsetof(struct columns, noise)},
    [PART_GROUP] = {.field = "group", .role = "group", .name = offsetof(struct columns, group)},
    [PART_EXPOSURE] = {.field = "exposure", .role = "exposure", .name = offsetof(struct columns, exposure)},
};

static char **single_name(const struct columns *columns, enum table_part part) {
    return (char **)((char *)columns + part_kinds[part].name);
}

char *const *columns_names(const struct columns *columns, enum table_part part) {
    if (part < PART_NOISE)
        return part == PART_X ? columns->inputs : columns->targets;
    return *single_name(columns, part) ? single_name(columns, part) : NULL;
}

size_t columns_position(const struct columns *c, enum table_part part, size_t index) {
    if (!c->positions)
        return NO_COLUMN;
    if (part < PART_NOISE)
        return c->positions[(part == PART_Y) * c->d + index];
    if (part > PART_NOISE)
        return c->places[part] - 1;
    return c->positions[c->d + c->p] == c->positions[0] ? NO_COLUMN : c->positions[c->d + c->p];
}

static size_t names_bytes(char *const *names, size_t count) {
    enum { HEAP_OVERHEAD = 24 };
    size_t bytes = 0;
    for (size_t i = 0; names && i < count; i++)
        bytes += sizeof *names + (names[i] ? strlen(names[i]) + HEAP_OVERHEAD : 0);
    return bytes;
}

size_t columns_bytes(const struct columns *c) {
    size_t bytes = names_bytes(c->inputs, c->d) + names_bytes(c->targets, c->p) +
                   names_bytes(c->groups.labels, c->groups.count) +
                   names_bytes(c->ignored.names, c->ignored.count) +
                   names_bytes(c->ignored.reasons, c->ignored.count);
    for (size_t j = 0; c->categories && j < c->d; j++)
        bytes += sizeof *c->categories + names_bytes(c->categories[j].labels, c->categories[j].count);
    return bytes;
}

static bool copy_text(char **to, const char *from) {
    *to = from ? strdup(from) : NULL;
    return *to || !from;
}

static bool copy_names(char ***to, char *const *from, size_t count) {
    if (!from || count == 0)
        return true;
    bool ok = (*to = calloc(count, sizeof **to)) != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = copy_text(&(*to)[i], from[i]);
    return ok;
}

static bool copy_flags(bool **to, const bool *from, size_t count) {
    return !from || (*to = duplicate(from, count * sizeof *from));
}

static bool add_levels(struct levels *to, const struct levels *from) {
    if (from->count == 0)
        return true;
    char **labels = realloc(to->labels, (to->count + from->count) * sizeof *labels);
    if (!labels)
        return false;
    to->labels = labels;
    for (size_t i = 0; i < from->count; i++) {
        if (!copy_text(&labels[to->count++], from->labels[i]))
            return false;
    }
    return true;
}

bool columns_add_levels(struct columns *to, const struct columns *added, struct error *err) {
    bool ok =
        add_levels(&to->groups, &added->groups) &&
        (!added->categories || to->categories || (to->categories = calloc(to->d, sizeof *to->categories)));
    for (size_t j = 0; ok && added->categories && j < to->d; j++)
        ok = add_levels(&to->categories[j], &added->categories[j]);
    return ok || fail_memory(err);
}

bool columns_copy(struct columns *to, const struct columns *from, struct error *err) {
    *to = (struct columns){.d = from->d,
                           .p = from->p,
                           .geographic = from->geographic,
                           .longitude = from->longitude,
                           .latitude = from->latitude,
                           .ignored.count = from->ignored.count,
                           .y_rows = from->y_rows,
                           .width = from->width};
    memcpy(to->places, from->places, sizeof to->places);
    if (from->positions)
        to->positions = duplicate(from->positions, (from->d + from->p + 1) * sizeof(size_t));
    bool ok =
        (to->positions || !from->positions) && copy_flags(&to->dates, from->dates, from->d) &&
        copy_flags(&to->times, from->times, from->d) && copy_names(&to->inputs, from->inputs, from->d) &&
        copy_names(&to->targets, from->targets, from->p) && copy_text(&to->date_format, from->date_format) &&
        copy_text(&to->missing, from->missing) && add_levels(&to->classes, &from->classes) &&
        copy_names(&to->ignored.names, from->ignored.names, from->ignored.count) &&
        copy_names(&to->ignored.reasons, from->ignored.reasons, from->ignored.count);
    for (enum table_part part = PART_NOISE; ok && part < PARTS; part++)
        ok = copy_text(single_name(to, part), *single_name(from, part));
    return ok ? columns_add_levels(to, from, err) : fail_memory(err);
}

static void free_names(char **names, size_t count) {
    for (size_t i = 0; names && i < count; i++)
        free(names[i]);
    free(names);
}

void columns_clear(struct columns *c) {
    free_names(c->inputs, c->d);
    free_names(c->targets, c->p);
    for (enum table_part part = PART_NOISE; part < PARTS; part++)
        free(*single_name(c, part));
    for (size_t j = 0; c->categories && j < c->d; j++)
        free_names(c->categories[j].labels, c->categories[j].count);
    free(c->categories);
    free_names(c->classes.labels, c->classes.count);
    free_names(c->groups.labels, c->groups.count);
    free_names(c->ignored.names, c->ignored.count);
    free_names(c->ignored.reasons, c->ignored.count);
    free(c->dates);
    free(c->times);
    free(c->date_format);
    free(c->missing);
    free(c->positions);
    *c = (struct columns){0};
}
