#include "table/json/load.h"

#include "base/util.h"
#include "table/text/buffer.h"
#include "table/text/number.h"

#include <math.h>
#include <stdlib.h>

enum { LOAD_FLAGS = JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, TREE_BYTES_PER_BYTE = 80 };

void fields_clear(struct fields *fields) {
    json_decref(fields->object);
    *fields = (struct fields){0};
}

/* The index to leave in the list's place. Only a request with unknown fields has too many. */
static size_t add_list(struct fields *fields, struct list_text list) {
    if (fields->list_count == MAX_LISTS)
        return MAX_LISTS;
    fields->lists[fields->list_count] = list;
    return fields->list_count++;
}

static const char *skip_string(const char *quote, const char *end) {
    for (const char *at = quote + 1; at < end; at += 1 + (*at == '\\')) {
        if (*at == '"')
            return at + 1;
    }
    return end;
}

static struct list_text find_list(const char *at, const char *end) {
    struct list_text list = {.start = at, .end = end};
    for (size_t open = 0; at < end;) {
        if (*at == ']' && --open == 0) {
            list.end = at + 1;
            break;
        }
        open += *at == '[';
        list.has_text |= *at != '[' && *at != ']';
        at = *at == '"' ? skip_string(at, end) : at + 1;
        if (at < end)
            at += strcspn(at, "[]\"{tf");
    }
    return list;
}

enum { STUB_SIZE = 4 }; /* "[12]" */

static void cut_lists(struct fields *fields, const char *at, const char *end, size_t depth,
                      struct buffer *rest) {
    const char *copied = at;
    for (size_t open = 0; at < end && rest->size + (size_t)(at - copied) <= MAX_FIELDS_BYTES;) {
        if (*at == '[' && open == depth) {
            buffer_add(rest, copied, (size_t)(at - copied));
            struct list_text list = find_list(at, end);
            size_t index = add_list(fields, list);
            copied = list.end;
            char stub[STUB_SIZE] = {'[', index < 10 ? ' ' : (char)('0' + index / 10),
                                    (char)('0' + index % 10), ']'};
            buffer_add(rest, stub, STUB_SIZE);
            at = copied;
        } else {
            open += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
            at = *at == '"' ? skip_string(at, end) : at + 1;
        }
    }
    buffer_add(rest, copied, min_size((size_t)(at - copied), MAX_FIELDS_BYTES + 1));
}

static const char *advice_for(const char *near) {
    if (strstr(near, "'NaN'") || strstr(near, "'Infinity'"))
        return "; JSON has no NaN or Infinity, so leave the field out or write null";
    if (strstr(near, "'True'") || strstr(near, "'False'") || strstr(near, "'None'") ||
        strstr(near, "near '''"))
        return "; JSON has double quotes, true, false and null, so write it with a JSON library";
    if (strstr(near, "near '/'"))
        return "; JSON has no comments";
    if (strstr(near, "string or '}' expected near '}'") || strstr(near, "unexpected token near ']'"))
        return "; JSON allows no comma after the last item";
    return "";
}

/* jansson's position counts the text without its lists. */
static bool fail_syntax(const struct fields *fields, const char *start, const json_error_t *problem,
                        struct error *err) {
    const char *at = start + problem->position, *line_start = start;
    for (size_t i = 0; i < fields->list_count && fields->lists[i].start + STUB_SIZE <= at; i++)
        at += fields->lists[i].end - fields->lists[i].start - STUB_SIZE;
    size_t line = 1;
    for (const char *c = start; c < at && *c; c++) {
        if (*c == '\n') {
            line++;
            line_start = c + 1;
        }
    }
    return fail(err, ERROR_INVALID, "invalid_json", NULL,
                "the body is not valid JSON at line %zu, column %td: %s%s", line, at - line_start,
                problem->text, advice_for(problem->text));
}

static bool fail_not_object(const char *text, struct error *err) {
    const char *advice = !*text ? "it is empty"
                         : strncmp(text, "\x93NUMPY", 6) == 0
                             ? "send a .npy file with Content-Type: application/x-npy"
                         : is_gzip(text) ? GZIP_ADVICE
                         : *text == '['  ? "put a list under a field's name, as in {\"x\": [...]}"
                         : *text == '/'  ? "JSON has no comments"
                         : *text == '`'  ? "remove the code fence (```) round it"
                         : *text == '\'' ? "remove the single quotes round it"
                         : *text == '\xFF' || *text == '\xFE'
                             ? "it looks like UTF-16; save it as UTF-8"
                             : "to send a table, use curl -H 'Content-Type: text/csv' --data-binary @FILE";
    return fail(err, ERROR_INVALID, "invalid_json", NULL, "the body is not a JSON object: %s", advice);
}

static bool add_tree_bytes(struct fields *fields, const struct request_body *body, size_t size,
                           struct error *err) {
    fields->tree_bytes += size;
    return fields->tree_bytes <= MAX_FIELDS_BYTES ? body_reserve(body, TREE_BYTES_PER_BYTE * size, err)
                                                  : fail(err, ERROR_TOO_LARGE, "fields_too_large", NULL,
                                                         "apart from its lists of data, a JSON body may have "
                                                         "%d bytes; no setting raises this limit",
                                                         MAX_FIELDS_BYTES);
}

bool fields_load(struct fields *fields, const struct request_body *body, size_t size, size_t depth,
                 struct error *err) {
    const char *start = size ? skip_byte_order_mark(body->bytes) : "",
               *end = size ? body->bytes + size : start;
    const char *first = start + strspn(start, " \t\r\n");
    if (first >= end || *first != '{')
        return fail_not_object(first, err);

    struct buffer rest = {.request = body, .err = err};
    cut_lists(fields, start, end, depth, &rest);
    bool ok = !rest.failed && add_tree_bytes(fields, body, rest.size, err);
    json_error_t problem;
    if (ok && !(fields->object = json_loadb(rest.bytes, rest.size, LOAD_FLAGS, &problem))) {
        const struct list_text *last = fields->list_count ? &fields->lists[fields->list_count - 1] : NULL;
        ok = last && last->end == end && end[-1] != ']'
                 ? fail(err, ERROR_INVALID, "invalid_json", NULL,
                        "the body is not valid JSON: the list that opens at byte %td is never closed",
                        last->start - body->bytes)
                 : fail_syntax(fields, start, &problem, err);
    }
    free(rest.bytes);
    return ok;
}

static json_t *query_scalar(const char *text) {
    double number;
    const char *end = number_read(text, '.', &number);
    if (end && !*end && isfinite(number))
        return json_real(number);
    if (!*text || strcasecmp(text, "true") == 0)
        return json_true();
    return strcasecmp(text, "false") == 0 ? json_false() : json_string_nocheck(text);
}

static bool query_value(struct fields *fields, const struct field *row, const char *name, const char *text,
                        json_t **out, struct error *err) {
    json_error_t problem;
    if (row && *text == '[' && row->is_data && !row->is_names) {
        *out = json_pack(
            "[f]", (double)add_list(fields, (struct list_text){.start = text, .end = text + strlen(text)}));
    } else if (row && (row->type == FIELD_TEXT || (row->is_names && *text != '['))) {
        *out = json_string(text);
        return *out || fail(err, ERROR_INVALID, "invalid_encoding", name, "%s is not UTF-8 text", name);
    } else if (*text && strchr("[{\"", *text)) {
        *out = json_loads(text, LOAD_FLAGS | JSON_DECODE_ANY, &problem);
        return *out || fail(err, ERROR_INVALID, "invalid_json", name,
                            "%s in the query string is not valid JSON: %s%s; curl --url-query escapes it",
                            name, problem.text, advice_for(problem.text));
    } else {
        *out = query_scalar(text);
    }
    return *out || fail_memory(err);
}

static bool add_query(struct fields *fields, const struct request_body *body, const struct field_set *set,
                      struct error *err) {
    bool table = !fields->object;
    if (table && !(fields->object = json_object()))
        return fail_memory(err);
    for (size_t i = 0; i < body->query_count; i++) {
        const char *name = body->query[i].name, *text = body->query[i].value ? body->query[i].value : "";
        json_t *value;
        if (!*name && !*text)
            continue;
        const struct field *row = field_set_find(set, name);
        if (!table && row && row->is_data && row->is_names && (*text == '[' || strcmp(name, "x") == 0))
            return fail(err, ERROR_INVALID, "conflicting_fields", name,
                        "%s in the query string chooses a table's columns, but the body is JSON", name);
        if (json_object_get(fields->object, name))
            return fail(err, ERROR_INVALID, "duplicate_field", name,
                        "%s is given twice; give it once, with several columns separated by commas", name);
        if (!query_value(fields, row, name, text, &value, err))
            return false;
        if (json_object_set_new_nocheck(fields->object, name, value) != 0)
            return fail_memory(err);
    }
    return true;
}

/* Puts back the lists that are not data. */
static bool restore_lists(struct fields *fields, const struct request_body *body, const struct field_set *set,
                          struct error *err) {
    const char *name;
    json_t *value;
    json_object_foreach (fields->object, name, value) {
        const struct list_text *list = fields_list(fields, value);
        const struct field *row = list ? field_set_find(set, name) : NULL;
        if (!row || row->is_data)
            continue;
        size_t size = (size_t)(list->end - list->start);
        json_error_t problem;
        if (!add_tree_bytes(fields, body, size, err))
            return false;
        json_t *tree = json_loadb(list->start, size, LOAD_FLAGS, &problem);
        if (!tree)
            return fail(err, ERROR_INVALID, "invalid_json", name, "%s is not valid JSON: %s%s", name,
                        problem.text, advice_for(problem.text));
        json_object_iter_set_new(fields->object, json_object_key_to_iter(name), tree);
    }
    return true;
}

static bool has_query(const struct request_body *body, const char *name) {
    for (size_t i = 0; i < body->query_count; i++) {
        if (strcmp(body->query[i].name, name) == 0)
            return true;
    }
    return false;
}

/* A horizon needs no points, and so no body. */
bool fields_load_call(struct fields *fields, const struct request_body *body, const struct field_set *set,
                      struct error *err) {
    enum body_format format = body_format(body);
    return (format != BODY_JSON || (body->size == 0 && has_query(body, "horizon")) ||
            (fields_load(fields, body, body->size, 1, err) && restore_lists(fields, body, set, err))) &&
           add_query(fields, body, set, err) &&
           field_set_check(set, 1U << format, &(struct field_input){fields->object, "", .err = err});
}
