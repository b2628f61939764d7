/* The order of the changes to one name, among all the daemons on a directory. Any thread.
 *
 * A fit or an append takes a ticket when it is accepted: a number above that of every change to the name that
 * is still pending. A change that replaces or deletes the model supersedes those with lower numbers, and an
 * append waits for them. No clock is involved.
 *
 * A ticket is a locked byte, so it goes with its daemon and costs no write. A name has a queue directory only
 * while there is more to record: the request of a job, which keeps its ticket pending when no daemon holds
 * it, or the number below which tickets are superseded. */
#pragma once

#include "model/model.h"
#include "store/directory.h"

/* Start it as zeros. */
struct ticket {
    const struct directory *directory; /* NULL unless it is held */
    char name[MODEL_NAME_SIZE];
    uint64_t number;
    int locks;
};

bool ticket_take(struct ticket *ticket, const struct directory *directory, const char *name,
                 struct error *err);
/* Takes over a stored request's ticket. False while a daemon holds it. */
bool ticket_adopt(struct ticket *ticket, const struct directory *directory, const char *name,
                  uint64_t number);
/* One that is not held is fine. */
void ticket_release(struct ticket *ticket);

/* False, with ERROR_CONFLICT, once it has been superseded. That is final only under the name's lock. */
bool ticket_is_valid(const struct ticket *ticket, struct error *err);
/* The same, and whether every earlier change has ended or been superseded. */
bool ticket_is_first(const struct ticket *ticket, bool *first, struct error *err);

/* Under the name's lock, once the model has been replaced or deleted: supersedes the changes before `ticket`,
 * or all that are pending if it is NULL. `any`, unless NULL, gets whether there were some. */
bool order_supersede(const struct directory *directory, const char *name, const struct ticket *ticket,
                     bool *any, struct error *err);

/* Makes a synced draft the ticket's stored request, "NAME/NUMBER.LABEL" among the queues. Durable on return.
 */
bool ticket_store(const struct ticket *ticket, struct draft *draft, const char *label, struct error *err);

struct stored_request {
    const char *name, *label;
    uint64_t number;
};

struct queue_path {
    char text[2 * MODEL_NAME_SIZE + 24];
};

struct queue_path request_path(const struct stored_request *request);
bool request_is_held(const struct directory *directory, const struct stored_request *request);
/* Durable on return, unless the disk fails. */
void request_remove(const struct directory *directory, const struct stored_request *request);

/* Visits the stored requests of every name, and removes the queues that have nothing left to record. */
void order_scan(const struct directory *directory,
                void (*visit)(void *context, const struct stored_request *request), void *context);
