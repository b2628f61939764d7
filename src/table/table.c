#include "table/table.h"

#include "table/choose.h"
#include "table/csv/sheet.h"
#include "table/npy.h"

static bool copy_name(const char *name, char **out, struct error *err) {
    if (strlen(name) > MAX_NAME_BYTES)
        return fail(
            err, ERROR_TOO_LARGE, "name_too_long", NULL,
            "the column name \"%.40s...\" is longer than %d bytes; shorten it (no setting raises this limit)",
            name, MAX_NAME_BYTES);
    return (*out = strdup(name)) || fail_memory(err);
}

static bool copy_names(const char *const *names, const size_t *chosen, size_t count, char ***out,
                       struct error *err) {
    bool ok = count == 0 || (*out = calloc(count, sizeof **out)) || fail_memory(err);
    for (size_t i = 0; ok && i < count; i++)
        ok = copy_name(names[chosen[i]], &(*out)[i], err);
    return ok;
}

/* Chooses the columns, records them, and makes room for their values. */
static bool prepare(const struct reading *r, const struct candidates *table, size_t count,
                    struct rows *rows) {
    struct choice choice = {0};
    struct columns *c = &rows->columns;
    const char *const *names = table->columns.names;
    bool ok = choose_columns(r, table, &choice);
    *c = (struct columns){.d = choice.counts[PART_X],
                          .p = choice.counts[PART_Y],
                          .width = table->columns.count,
                          .positions = choice.columns};
    ok = ok && reading_allows(r, count, c->d, c->p) &&
         (!names ||
          (copy_names(names, c->positions, c->d, &c->inputs, r->err) &&
           copy_names(names, c->positions + c->d, c->p, &c->targets, r->err) &&
           (!choice.counts[PART_NOISE] || copy_name(names[c->positions[c->d + c->p]], &c->noise, r->err))));
    for (size_t part = 0; ok && part < PARTS; part++) {
        size_t width = choice.counts[part];
        if (width == 0)
            continue;
        rows->parts[part] = (struct matrix){count, width, NULL, width > 1, NULL};
        ok = (rows->parts[part].values = body_allocate(r->body, count * width, sizeof(double), r->err)) !=
             NULL;
    }
    return ok;
}

static bool read_npy(const struct reading *r, struct rows *rows) {
    struct packed array;
    if (!npy_open(r->body->bytes, r->body->size, &array, r->err))
        return false;
    if (array.width > MAX_COLUMNS)
        return fail(
            r->err, ERROR_TOO_LARGE, "too_many_columns", NULL,
            "the array has %zu columns, and the limit is %d; no setting raises it. Each point is a row",
            array.width, MAX_COLUMNS);
    if (!prepare(r, &(struct candidates){.columns = {NULL, array.width, "column"}}, array.rows, rows))
        return false;
    const size_t *chosen = rows->columns.positions;
    for (size_t part = 0; part < PARTS; part++) {
        packed_read(&array, chosen, rows->parts[part].width, rows->parts[part].values);
        chosen += rows->parts[part].width;
    }
    return true;
}

static bool read_text(const struct reading *r, struct rows *rows) {
    struct sheet sheet = {0};
    bool ok = sheet_open(&sheet, r) && prepare(r, &sheet.candidates, sheet.data.count, rows) &&
              sheet_read(&sheet, r, rows);
    if (ok && sheet.one_line && r->purpose == FOR_FIT)
        ok = fail(r->err, ERROR_INVALID, "invalid_table", NULL, "the table is a single row");
    if (!ok && sheet.one_line && r->err->kind != ERROR_BUSY)
        error_set(r->err, r->err->kind, r->err->code, r->err->field,
                  "%s. The body has no line breaks: curl -d removes them, and --data-binary keeps them",
                  r->err->message);
    sheet_clear(&sheet);
    return ok;
}

bool table_read(const struct reading *reading, struct rows *rows) {
    return reading->format == BODY_NPY ? read_npy(reading, rows) : read_text(reading, rows);
}
