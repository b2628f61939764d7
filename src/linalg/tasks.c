/* Groups draw `tasks` tickets, and one more each, which tells them to stop. On the portable path every task
 * has a group instead. */
#include "linalg/blocked.h"

void launch_tasks(struct dev_run *run, const struct dev_tiling *tiling, const char *kernel, size_t each,
                  size_t tasks, struct dev_argument *arguments, size_t count) {
    if (!dev_begin_launch(run))
        return;
    const struct dev_info *info = dev_describe(run->device);
    struct task_counters *counters = &linalg_of(run->device)->counters;
    size_t groups = info->path == DEV_PATH_PORTABLE ? tasks : min_size(tasks, info->units * each);
    arguments[0] = DEV_BUFFER(counters->buffer);
    arguments[1] = DEV_INT(counters->tickets);
    arguments[2] = DEV_INT(tasks);
    dev_launch_list(run, tiling->program, kernel, groups, arguments, count);
    if (dev_ok(run))
        counters->tickets += (uint32_t)(tasks + groups);
    dev_end_launch(run);
}
