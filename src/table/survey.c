#include "table/survey.h"

#include "table/csv/csv.h"
#include "table/json/tree.h"
#include "table/profile.h"
#include "table/roles.h"

enum { DESCRIBED_COLUMN_BYTES = 2048 };

static json_t *describe_column(const struct choice *c, size_t column, const struct profile *profile) {
    static const char *const kinds[] = {[KIND_NUMBER] = "number",
                                        [KIND_DATE] = "date",
                                        [KIND_TIME] = "time",
                                        [KIND_TEXT] = "text",
                                        [KIND_EMPTY] = "text"};
    const struct column_use *use = &c->uses[column];
    bool counter = use->role == ROLE_IDENTIFIER && (column == 0 || profile->kind == KIND_NUMBER);
    json_t *out = json_pack("{so ss so ss}", "name", json_text(sheet_name(c->sheet, column)), "kind",
                            counter ? "counter" : kinds[profile->kind], "example",
                            json_text(phrase("%.80s", profile->example).text), "role",
                            use->taken ? part_kinds[use->part].role : role_kinds[use->role].name);
    if (use->taken && use->part == PART_X && (use->is_coded || profile->kind == KIND_TEXT))
        json_put(&out, "category", json_true());
    if (!use->taken && use->role != ROLE_DATA)
        json_put(&out, "reason", json_string(role_kinds[use->role].reason));
    return out;
}

/* When a fit would be refused for want of a choice, that is reported beside the columns, and no column is the
 * target unless y names it. */
static bool choose(struct choice *c, struct error *problem) {
    struct error *err = c->reading->err;
    if (roles_choose(c))
        return true;
    *problem = *err;
    if (err->kind != ERROR_INVALID)
        return false;
    return c->counts[PART_X] > 0 || roles_choose_inputs(c) || err->kind == ERROR_INVALID;
}

static json_t *describe_sheet(const struct choice *c, const struct error *problem) {
    const struct sheet *sheet = c->sheet;
    json_t *columns = json_array();
    for (size_t j = 0; j < sheet->width; j++) {
        struct profile profile;
        json_push(&columns,
                  profile_column(sheet, c->reading, j, &profile) ? describe_column(c, j, &profile) : NULL);
    }
    json_t *out = json_pack("{so sb so}", "rows", json_count(sheet->data.count), "header",
                            sheet->names != NULL, "columns", columns);
    if (problem->kind != ERROR_NONE)
        json_put(&out, "problem", describe_error(problem));
    if (!out)
        (void)fail_memory(c->reading->err);
    return out;
}

static size_t names_size(const struct sheet *sheet) {
    size_t size = 0;
    for (size_t j = 0; j < sheet->width; j++)
        size += strlen(sheet_name(sheet, j));
    return size;
}

json_t *table_survey(const struct reading *r) {
    struct sheet sheet = {0};
    struct choice choice = {0};
    struct error problem = {0};
    bool ok = csv_open(&sheet, r) &&
              body_reserve(r->body, DESCRIBED_COLUMN_BYTES * sheet.width + 8 * names_size(&sheet), r->err) &&
              choice_begin(&choice, r, &sheet) && choose(&choice, &problem);
    json_t *out = ok ? describe_sheet(&choice, &problem) : NULL;
    if (ok && out)
        *r->err = (struct error){0};
    choice_clear(&choice);
    sheet_clear(&sheet);
    return out;
}
