#include "store/order.h"

#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* The label of an empty file in a queue, whose number is that below which tickets are superseded. */
#define CUTOFF "cutoff"

/* Each hash of a name has a range of lock bytes. Names that share one only wait for each other's changes.
 * Numbers start again from 1 whenever nothing is pending. */
enum { HASH_BITS = 28, NUMBER_BITS = 34 };
#define NUMBERS (UINT64_C(1) << NUMBER_BITS)

static int64_t byte_of(const char *name, uint64_t number) {
    uint64_t hash = crc32_z(0, (const Bytef *)name, strlen(name)) >> (32 - HASH_BITS);
    return FREE_LOCKS + (int64_t)(hash * NUMBERS + number);
}

/* Sets `found` to the number of some ticket in [from, to) that another holds, or to 0. */
static bool find_held(int locks, const char *name, uint64_t from, uint64_t to, uint64_t *found) {
    struct flock range = {.l_type = F_WRLCK, .l_start = byte_of(name, from), .l_len = (off_t)(to - from)};
    if (from < to && fcntl(locks, F_OFD_GETLK, &range) != 0)
        return false;
    *found = from < to && range.l_type != F_UNLCK ? max_size(from, range.l_start - byte_of(name, 0)) : 0;
    return true;
}

static bool parse_entry(const char *entry, struct stored_request *request) {
    char *end = NULL;
    request->number = strtoull(entry, &end, 10);
    request->label = end + 1;
    return request->number > 0 && request->number < NUMBERS && *end == '.' &&
           model_name_is_valid(request->label);
}

static bool is_cutoff(const struct stored_request *request) {
    return strcmp(request->label, CUTOFF) == 0;
}

struct queue_path request_path(const struct stored_request *request) {
    struct queue_path path;
    snprintf(path.text, sizeof path.text, "%s/%" PRIu64 ".%s", request->name, request->number,
             request->label);
    return path;
}

static int open_queue(const struct directory *directory, const char *name) {
    return openat(directory->queues, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool sync_queue(const struct directory *directory, const char *name) {
    int queue = open_queue(directory, name);
    bool ok = queue >= 0 && fsync(queue) == 0;
    close_quietly(queue);
    return ok;
}

struct walk {
    const char *name;
    void (*visit)(void *context, const struct stored_request *entry);
    void *context;
};

static bool walk_entry(void *context, const char *file) {
    const struct walk *walk = context;
    struct stored_request entry = {.name = walk->name};
    if (parse_entry(file, &entry))
        walk->visit(walk->context, &entry);
    return true;
}

/* Visits a queue's requests and cutoffs. `exists` may be NULL. */
static bool walk_queue(const struct directory *directory, struct walk walk, bool *exists) {
    int queue = open_queue(directory, walk.name);
    bool ok = (queue >= 0 && each_entry(queue, walk_entry, &walk)) || errno == ENOENT;
    close_quietly(queue);
    if (exists)
        *exists = queue >= 0;
    return ok;
}

/* What a queue directory records. */
struct queue {
    uint64_t before; /* the question: which requests count for `last_before` */
    bool exists;
    uint64_t cutoff, last, last_before; /* each 0 for none; the others are numbers of requests */
};

static void note_entry(void *context, const struct stored_request *entry) {
    struct queue *queue = context;
    uint64_t *highest = is_cutoff(entry) ? &queue->cutoff : &queue->last;
    *highest = max_size(*highest, entry->number);
    if (!is_cutoff(entry) && entry->number < queue->before)
        queue->last_before = max_size(queue->last_before, entry->number);
}

static bool read_queue(const struct directory *directory, const char *name, uint64_t before,
                       struct queue *queue) {
    *queue = (struct queue){.before = before};
    return walk_queue(directory, (struct walk){name, note_entry, queue}, &queue->exists);
}

static bool next_number(int locks, const char *name, const struct queue *queue, uint64_t *number) {
    for (uint64_t found = max_size(queue->cutoff, queue->last);;) {
        *number = found + 1;
        if (!find_held(locks, name, *number, NUMBERS, &found))
            return false;
        if (!found)
            break;
    }
    errno = EOVERFLOW;
    return *number < NUMBERS;
}

/* Whether a change before `number` is pending and not superseded. */
static bool find_earlier(int locks, const char *name, const struct queue *queue, uint64_t number, bool *any) {
    uint64_t from = max_size(queue->cutoff, 1), found = 0;
    bool ok = find_held(locks, name, from, number, &found);
    *any = found || queue->last_before >= from;
    return ok;
}

static bool hold(struct ticket *ticket, const struct directory *directory, const char *name,
                 uint64_t number) {
    int locks = locks_open(directory);
    if (locks < 0 || !lock_byte(locks, byte_of(name, number))) {
        close_quietly(locks);
        return false;
    }
    *ticket = (struct ticket){.directory = directory, .number = number, .locks = locks};
    snprintf(ticket->name, sizeof ticket->name, "%s", name);
    return true;
}

/* Only a name with the same hash can take the number meanwhile. */
bool ticket_take(struct ticket *ticket, const struct directory *directory, const char *name,
                 struct error *err) {
    int lock = model_name_check(name, err) ? lock_name(directory, name, err) : -1;
    if (lock < 0)
        return false;
    struct queue queue;
    uint64_t number = 0;
    bool ok = read_queue(directory, name, 0, &queue);
    while (ok && (ok = next_number(lock, name, &queue, &number)) && !hold(ticket, directory, name, number))
        ok = errno == EAGAIN || errno == EACCES;
    locks_close(lock);
    return ok || fail_write(name, err);
}

bool ticket_adopt(struct ticket *ticket, const struct directory *directory, const char *name,
                  uint64_t number) {
    return hold(ticket, directory, name, number);
}

struct sweep {
    const struct directory *directory;
    uint64_t below;
};

static void remove_cutoff(void *context, const struct stored_request *entry) {
    const struct sweep *sweep = context;
    if (is_cutoff(entry) && entry->number < sweep->below)
        unlinkat(sweep->directory->queues, request_path(entry).text, 0);
}

static void remove_cutoffs(const struct directory *directory, const char *name, uint64_t below) {
    walk_queue(directory, (struct walk){name, remove_cutoff, &(struct sweep){directory, below}}, NULL);
}

static bool is_spent(const struct directory *directory, const char *name) {
    struct queue queue;
    if (!read_queue(directory, name, 0, &queue) || !queue.exists || queue.last)
        return false;
    uint64_t found = 0;
    int locks = locks_open(directory);
    bool spent = locks >= 0 && find_held(locks, name, 1, queue.cutoff, &found) && !found;
    close_quietly(locks);
    return spent;
}

/* Looks first without the lock, since there is seldom anything to do. */
static void tidy(const struct directory *directory, const char *name) {
    struct error ignored;
    int lock = is_spent(directory, name) ? lock_name(directory, name, &ignored) : -1;
    if (lock >= 0 && is_spent(directory, name)) {
        remove_cutoffs(directory, name, NUMBERS);
        unlinkat(directory->queues, name, AT_REMOVEDIR);
    }
    locks_close(lock);
}

void ticket_release(struct ticket *ticket) {
    if (!ticket->directory)
        return;
    locks_close(ticket->locks);
    tidy(ticket->directory, ticket->name);
    ticket->directory = NULL;
}

static bool check_ticket(const struct ticket *ticket, struct queue *queue, struct error *err) {
    if (!read_queue(ticket->directory, ticket->name, ticket->number, queue))
        return fail_read(ticket->name, err);
    return ticket->number >= queue->cutoff ||
           fail(
               err, ERROR_CONFLICT, "superseded", "model",
               "this was superseded: a fit, import or deletion of model %s that was accepted later has taken "
               "effect",
               ticket->name);
}

bool ticket_is_valid(const struct ticket *ticket, struct error *err) {
    return check_ticket(ticket, &(struct queue){0}, err);
}

bool ticket_is_first(const struct ticket *ticket, bool *first, struct error *err) {
    struct queue queue;
    bool any = true;
    bool ok = check_ticket(ticket, &queue, err) &&
              (find_earlier(ticket->locks, ticket->name, &queue, ticket->number, &any) ||
               fail_read(ticket->name, err));
    /* An earlier job may have stored its request and lost its daemon between those two looks. */
    ok = ok && (any || check_ticket(ticket, &queue, err));
    *first = ok && !any && queue.last_before < max_size(queue.cutoff, 1);
    return ok;
}

static bool make_queue(const struct directory *directory, const char *name) {
    return mkdirat(directory->queues, name, 0700) == 0 || errno == EEXIST;
}

/* An empty file needs no block, so a deletion works on a full disk. Only stored requests outlive a power cut,
 * so only they need a sync. */
static bool set_cutoff(const struct directory *directory, const char *name, uint64_t number, bool sync) {
    struct queue_path path = request_path(&(struct stored_request){name, CUTOFF, number});
    int file = make_queue(directory, name)
                   ? openat(directory->queues, path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)
                   : -1;
    close_quietly(file);
    if (file < 0 || (sync && !sync_queue(directory, name)))
        return false;
    remove_cutoffs(directory, name, number);
    return true;
}

bool order_supersede(const struct directory *directory, const char *name, const struct ticket *ticket,
                     bool *any, struct error *err) {
    struct queue queue;
    uint64_t number = ticket ? ticket->number : NUMBERS;
    bool found = false;
    int locks = ticket ? ticket->locks : locks_open(directory);
    bool ok = locks >= 0 && read_queue(directory, name, number, &queue) &&
              find_earlier(locks, name, &queue, number, &found) &&
              (!found || ((ticket || next_number(locks, name, &queue, &number)) &&
                          set_cutoff(directory, name, number, queue.last > 0)));
    if (!ticket)
        close_quietly(locks);
    if (any)
        *any = found;
    return ok || fail_write(name, err);
}

bool ticket_store(const struct ticket *ticket, struct draft *draft, const char *label, struct error *err) {
    const struct directory *directory = ticket->directory;
    struct queue_path path = request_path(&(struct stored_request){ticket->name, label, ticket->number});
    int lock = lock_name(directory, ticket->name, err);
    if (lock < 0)
        return false;
    bool ok = (make_queue(directory, ticket->name) &&
               draft_install(directory, draft, directory->queues, path.text) &&
               sync_queue(directory, ticket->name)) ||
              fail_write(ticket->name, err);
    if (!ok)
        unlinkat(directory->queues, path.text, 0);
    locks_close(lock);
    return ok;
}

bool request_is_held(const struct directory *directory, const struct stored_request *request) {
    uint64_t found = 0;
    int locks = locks_open(directory);
    bool held =
        locks >= 0 && find_held(locks, request->name, request->number, request->number + 1, &found) && found;
    close_quietly(locks);
    return held;
}

void request_remove(const struct directory *directory, const struct stored_request *request) {
    if (unlinkat(directory->queues, request_path(request).text, 0) == 0)
        sync_queue(directory, request->name);
}

struct scan {
    const struct directory *directory;
    void (*visit)(void *context, const struct stored_request *request);
    void *context;
};

static void scan_entry(void *context, const struct stored_request *entry) {
    const struct scan *scan = context;
    if (!is_cutoff(entry))
        scan->visit(scan->context, entry);
}

static bool scan_queue(void *context, const char *name) {
    struct scan *scan = context;
    if (model_name_is_valid(name)) {
        walk_queue(scan->directory, (struct walk){name, scan_entry, scan}, NULL);
        tidy(scan->directory, name);
    }
    return true;
}

void order_scan(const struct directory *directory,
                void (*visit)(void *context, const struct stored_request *request), void *context) {
    each_entry(directory->queues, scan_queue, &(struct scan){directory, visit, context});
}
