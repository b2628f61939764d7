#include "server/http/users.h"

#include <grp.h>
#include <limits.h>
#include <pthread.h>
#include <pwd.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Guards the results of getpwuid() and getgrnam(), which are static. */
static pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER;

static bool find_group(const char *group, gid_t *id) {
    const struct group *entry = getgrnam(group);
    unsigned long number = strtoul(group, NULL, 10);
    *id = entry ? entry->gr_gid : (gid_t)number;
    return entry || (*group && !group[strspn(group, "0123456789")] && number < UINT32_MAX);
}

bool group_exists(const char *group) {
    gid_t id;
    pthread_mutex_lock(&accounts_lock);
    bool exists = find_group(group, &id);
    pthread_mutex_unlock(&accounts_lock);
    return exists;
}

static bool is_member(const struct passwd *account, gid_t group) {
    int count = NGROUPS_MAX;
    gid_t *groups = malloc(count * sizeof *groups);
    bool listed = groups && getgrouplist(account->pw_name, account->pw_gid, groups, &count) >= 0;
    bool found = false;
    for (int i = 0; listed && i < count; i++)
        found |= groups[i] == group;
    free(groups);
    return found;
}

#define REFUSE(err, format, ...)                                                                             \
    fail(                                                                                                    \
        err, ERROR_FORBIDDEN, "forbidden_user", NULL,                                                        \
        "with no token, the daemon answers only its own user, root and members of --allowed-group; " format, \
        __VA_ARGS__)

static bool refuse_without_group(const struct passwd *account, struct error *err) {
    const struct group *own = getgrgid(account->pw_gid);
    if (!own)
        return REFUSE(err, "to admit %s, start it as: gprd --allowed-group %u", account->pw_name,
                      account->pw_gid);
    return REFUSE(err, "to admit %s, start it as: gprd --allowed-group %s", account->pw_name, own->gr_name);
}

static bool check_account(uid_t user, const char *group, struct error *err) {
    const struct passwd *account = getpwuid(user);
    gid_t id;
    if (!account)
        return REFUSE(err, "user %u has no account, and so no group; start it as: gprd --token-file FILE",
                      user);
    if (!*group)
        return refuse_without_group(account, err);
    if (!find_group(group, &id))
        return REFUSE(err, "to admit %s, run: sudo groupadd --system --users %s %s", account->pw_name,
                      account->pw_name, group);
    return is_member(account, id) ||
           REFUSE(err, "to admit %s, run: sudo usermod -aG %s %s", account->pw_name, group, account->pw_name);
}

bool user_is_allowed(uid_t user, const char *group, struct error *err) {
    if (user == 0 || user == geteuid())
        return true;
    pthread_mutex_lock(&accounts_lock);
    bool allowed = check_account(user, group, err);
    pthread_mutex_unlock(&accounts_lock);
    return allowed;
}
