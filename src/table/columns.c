#include "table/columns.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

static size_t names_bytes(char *const *names, size_t count) {
    size_t bytes = 0;
    for (size_t i = 0; names && i < count; i++)
        bytes += sizeof *names + (names[i] ? strlen(names[i]) + 1 : 0);
    return bytes;
}

size_t columns_bytes(const struct columns *columns) {
    return names_bytes(columns->inputs, columns->d) + names_bytes(columns->targets, columns->p);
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
