#include "store/job_files.h"

#include "base/codec.h"
#include "base/util.h"
#include "table/json/tree.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { MAX_STORED_QUERY_ITEMS = 256 };

/* Tagged fields follow it, and then the body. */
struct request_header {
    struct job_marks marks;
    uint16_t unused;
    uint32_t checksum; /* of all that follows the header */
    uint64_t fields_size;
};

/* A loaded request, in one allocation. */
struct loaded_request {
    struct query_item query[MAX_STORED_QUERY_ITEMS];
    char bytes[];
};

/* With its NUL, so that it can be used where it lies. */
static void text_field(struct codec *codec, const char *tag, const char **text) {
    size_t size = *text ? strlen(*text) + 1 : 0;
    codec_view(codec, tag, text, &size);
    codec_require(codec, !*text || (size > 0 && (*text)[size - 1] == '\0'));
}

static void request_fields(struct codec *codec, struct request_body *body, struct query_item *query) {
    text_field(codec, "content_type", &body->content_type);
    body->query_count = codec_begin_list(codec, "query", body->query_count, MAX_STORED_QUERY_ITEMS);
    for (size_t i = 0; i < body->query_count; i++) {
        codec_begin_item(codec);
        text_field(codec, "name", &query[i].name);
        text_field(codec, "value", &query[i].value);
        codec_require(codec, query[i].name != NULL);
        codec_end(codec);
    }
    codec_end(codec);
}

static bool write_request(int file, const struct codec *fields, const struct request_body *body) {
    uLong checksum = crc32_z(0, (const Bytef *)fields->out, fields->size);
    struct request_header header = {.marks = {.starts = 1},
                                    .checksum = crc32_z(checksum, (const Bytef *)body->bytes, body->size),
                                    .fields_size = fields->size};
    return write_at(file, 0, &header, sizeof header) &&
           write_at(file, sizeof header, fields->out, fields->size) &&
           write_at(file, sizeof header + fields->size, body->bytes, body->size) && fsync(file) == 0;
}

bool job_request_store(const struct ticket *ticket, const char *id, const struct request_body *body,
                       struct error *err) {
    struct codec fields = {0};
    struct request_body copy = *body;
    struct draft draft = NO_DRAFT;
    request_fields(&fields, &copy, (struct query_item *)body->query);
    bool ok = codec_finish(&fields, err) &&
              ((draft_create(ticket->directory, &draft) && write_request(draft.file, &fields, body)) ||
               fail_write(ticket->name, err)) &&
              ticket_store(ticket, &draft, id, err);
    draft_discard(ticket->directory, &draft);
    free(fields.out);
    return ok;
}

/* `size` gets that of the file. */
static int open_request(const struct directory *directory, const struct stored_request *request, int flags,
                        size_t *size) {
    struct stat status;
    int file = openat(directory->queues, request_path(request).text, flags | O_NONBLOCK | O_CLOEXEC);
    if (file >= 0 && size)
        *size = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    return file;
}

static bool parse_request(struct loaded_request *loaded, size_t size, struct request_body *body,
                          struct error *err) {
    struct request_header header = {0};
    memcpy(&header, loaded->bytes, min_size(size, sizeof header));
    if (size < sizeof header || header.fields_size > size - sizeof header ||
        header.checksum != crc32_z(0, (const Bytef *)loaded->bytes + sizeof header, size - sizeof header))
        return fail(err, ERROR_UNCOMPUTABLE, "damaged_job", NULL,
                    "the job's stored request does not match its checksum; send it again");
    struct codec fields = codec_reader(loaded->bytes + sizeof header, header.fields_size);
    request_fields(&fields, body, loaded->query);
    body->query = loaded->query;
    body->bytes = fields.in + fields.size;
    body->size = size - sizeof header - fields.size;
    return codec_finish(&fields, err);
}

void *job_request_load(const struct ticket *ticket, const char *id, struct request_body *body,
                       struct error *err) {
    struct stored_request request = job_request_of(ticket, id);
    struct loaded_request *loaded = NULL;
    size_t size = 0;
    int file = open_request(ticket->directory, &request, O_RDONLY, &size);
    bool ok = (file >= 0 || fail_read(id, err)) && body_reserve(body, size, err) &&
              ((loaded = calloc(sizeof *loaded + size + 1, 1)) || fail_memory(err)) &&
              (read_at(file, 0, loaded->bytes, size) || fail_read(id, err)) &&
              parse_request(loaded, size, body, err);
    close_quietly(file);
    if (ok)
        return loaded;
    free(loaded);
    return NULL;
}

bool job_marks_read(const struct directory *directory, const struct stored_request *request,
                    struct job_marks *marks, size_t *size) {
    *marks = (struct job_marks){0};
    int file = open_request(directory, request, O_RDONLY, size);
    bool ok = file >= 0 && read_at(file, 0, marks, sizeof *marks);
    close_quietly(file);
    return ok;
}

static void set_mark(const struct directory *directory, const struct stored_request *request, size_t offset,
                     uint8_t value) {
    int file = open_request(directory, request, O_WRONLY, NULL);
    if (file >= 0 && write_at(file, offset, &value, 1))
        fdatasync(file);
    close_quietly(file);
}

void job_mark_starts(const struct directory *directory, const struct stored_request *request,
                     uint8_t starts) {
    set_mark(directory, request, offsetof(struct job_marks, starts), starts);
}

void job_mark_cancelled(const struct directory *directory, const struct stored_request *request) {
    set_mark(directory, request, offsetof(struct job_marks, cancelled), 1);
}

static int write_text(const char *text, size_t size, void *stream) {
    return fwrite(text, 1, size, stream) == size ? 0 : -1;
}

static bool write_line(FILE *stream, const json_t *value) {
    return json_dump_callback(value, write_text, stream, JSON_COMPACT) == 0 && fputc('\n', stream) != EOF;
}

/* The summary is a line of its own, so that a listing need not read the result. */
bool job_outcome_store(const struct directory *directory, const char *id, const json_t *summary,
                       const json_t *result) {
    struct draft draft = NO_DRAFT;
    FILE *stream = draft_create(directory, &draft) ? fdopen(draft.file, "w") : NULL;
    bool ok = stream && write_line(stream, summary) && (!result || write_line(stream, result)) &&
              fflush(stream) == 0 && set_fine_time(draft.file) && fsync(draft.file) == 0 &&
              draft_install(directory, &draft, directory->jobs, id);
    if (stream) {
        fclose(stream);
        draft.file = -1;
    }
    draft_discard(directory, &draft);
    return ok;
}

bool job_outcome_exists(const struct directory *directory, const char *id) {
    return faccessat(directory->jobs, id, F_OK, 0) == 0;
}

static json_t *read_outcome(const struct directory *directory, const char *id, bool with_result) {
    int file = model_name_is_valid(id) ? openat(directory->jobs, id, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    FILE *stream = file >= 0 ? fdopen(file, "r") : NULL;
    if (!stream) {
        close_quietly(file);
        return NULL;
    }
    size_t flags = JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL;
    json_t *summary = json_loadf(stream, flags, NULL);
    if (with_result && fgetc(stream) == '\n' && ungetc(fgetc(stream), stream) != EOF)
        json_put(&summary, "result", json_loadf(stream, flags, NULL));
    fclose(stream);
    return summary;
}

json_t *job_outcome_load(const struct directory *directory, const char *id) {
    return read_outcome(directory, id, true);
}

struct outcome {
    char id[MODEL_NAME_SIZE];
    struct timespec time;
    size_t size;
};

struct outcomes {
    int directory;
    size_t count, capacity;
    struct outcome *items; /* the newest first */
};

static bool add_outcome(void *context, const char *id) {
    struct outcomes *outcomes = context;
    struct stat status;
    if (!model_name_is_valid(id) || fstatat(outcomes->directory, id, &status, 0) != 0)
        return true;
    if (outcomes->count == outcomes->capacity) {
        struct outcome *items = reallocarray(outcomes->items, 2 * outcomes->capacity + 64, sizeof *items);
        if (!items)
            return false;
        outcomes->items = items;
        outcomes->capacity = 2 * outcomes->capacity + 64;
    }
    struct outcome *outcome = &outcomes->items[outcomes->count++];
    *outcome = (struct outcome){.time = status.st_mtim, .size = (size_t)status.st_size};
    stpcpy(outcome->id, id);
    return true;
}

static int newest_first(const void *left, const void *right) {
    const struct timespec *a = &((const struct outcome *)left)->time,
                          *b = &((const struct outcome *)right)->time;
    if (a->tv_sec != b->tv_sec)
        return a->tv_sec < b->tv_sec ? 1 : -1;
    return (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

static struct outcomes find_outcomes(const struct directory *directory) {
    struct outcomes outcomes = {.directory = directory->jobs};
    each_entry(directory->jobs, add_outcome, &outcomes);
    if (outcomes.count)
        qsort(outcomes.items, outcomes.count, sizeof *outcomes.items, newest_first);
    return outcomes;
}

json_t *job_outcomes_list(const struct directory *directory) {
    struct outcomes outcomes = find_outcomes(directory);
    json_t *list = json_array();
    for (size_t i = min_size(outcomes.count, KEPT_JOBS); i-- > 0;) {
        json_t *summary = read_outcome(directory, outcomes.items[i].id, false);
        if (summary)
            json_push(&list, summary);
    }
    free(outcomes.items);
    return list;
}

void job_outcomes_prune(const struct directory *directory) {
    struct outcomes outcomes = find_outcomes(directory);
    for (size_t i = 0, bytes = 0; i < outcomes.count; i++) {
        bytes += outcomes.items[i].size;
        if (i >= KEPT_JOBS || (i > 0 && bytes > KEPT_JOB_BYTES))
            unlinkat(directory->jobs, outcomes.items[i].id, 0);
    }
    free(outcomes.items);
}
