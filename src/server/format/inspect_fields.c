#include "server/format/inspect_fields.h"

#include "table/json/tree.h"

#define TEXT_AT(member) .type = FIELD_TEXT, FIELD_AT(struct inspection, member)

static const struct field describe_rows[] = {
    {.name = "group", .meaning = "One group of a grouped model, by its label.", TEXT_AT(group)},
};

const struct field_set describe_fields = {FIELD_ROWS(describe_rows)};

static const struct field explain_rows[] = {
    {.members = &describe_fields},
    {.name = "output",
     .meaning = "One of several outputs, by name or index. The default is the first.",
     TEXT_AT(output)},
};

const struct field_set explain_fields = {FIELD_ROWS(explain_rows)};

static const struct field plot_rows[] = {
    {.members = &explain_fields},
    {.name = "view",
     .meaning = "What to draw.",
     FIELD_CHOICES(plot_view_names),
     FIELD_AT(struct inspection, view)},
    {.name = "from",
     .meaning = "Where each input's axis starts: numbers or dates, separated by commas.",
     TEXT_AT(from)},
    {.name = "to", .meaning = "Where each ends.", TEXT_AT(to)},
    {.name = "horizon",
     .meaning = "In place of to: this many steps after the end of a series.",
     TEXT_AT(horizon)},
};

const struct field_set plot_fields = {FIELD_ROWS(plot_rows)};

/* Every value stays text, since a label or a date may look like a number. */
bool inspection_read(const struct field_set *set, const struct request_body *body, struct inspection *out,
                     struct error *err) {
    out->texts = json_object();
    for (size_t i = 0; i < body->query_count; i++)
        json_put(&out->texts, body->query[i].name,
                 json_text(body->query[i].value ? body->query[i].value : ""));
    return (out->texts || fail_memory(err)) &&
           field_object_read(set, &(struct field_input){.value = out->texts, .path = "", .err = err}, out);
}

void inspection_clear(struct inspection *inspection) {
    json_decref(inspection->texts);
}
