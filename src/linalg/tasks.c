/* Groups draw `tasks` tickets, and one more each, which tells them to stop. On the portable path every task
 * has a group instead. */
#include "linalg/blocked.h"

void launch_tasks(struct dev_run *run, const struct dev_tiling *tiling, const char *kernel, size_t each,
                  size_t tasks, struct dev_argument *arguments, size_t count) {
    struct task_board *board = &run->device->board;
    size_t groups =
        run->device->info.path == DEV_PATH_PORTABLE ? tasks : min_size(tasks, run->device->info.units * each);
    arguments[0] = DEV_BUFFER(board->buffer);
    arguments[1] = DEV_INT(board->tickets);
    arguments[2] = DEV_INT(tasks);
    dev_launch_list(run, tiling->program, kernel, groups, arguments, count);
    if (dev_ok(run))
        board->tickets += (uint32_t)(tasks + groups);
}
