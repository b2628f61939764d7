/* The users of this machine whom a daemon with no token answers: its own, root, and the members of
 * --allowed-group. Accounts are read afresh each time, so a new member needs no restart. Any thread. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* `group` is a name, a number, or empty for none. A refusal says how to admit the user. */
bool user_is_allowed(uid_t user, const char *group, struct error *err);

bool group_exists(const char *group);
