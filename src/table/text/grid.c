#include "table/text/grid.h"

#include <stdlib.h>

static const char *trim(const char *at, size_t *size) {
    const char *end = at + *size;
    while (at < end && (*at == ' ' || *at == '\t' || (*at == '\xC2' && at + 1 < end && at[1] == '\xA0')))
        at += 1 + (*at == '\xC2');
    while (at < end &&
           (end[-1] == ' ' || end[-1] == '\t' || (end[-1] == '\xA0' && at + 1 < end && end[-2] == '\xC2')))
        end -= 1 + (end[-1] == '\xA0');
    *size = (size_t)(end - at);
    return at;
}

size_t grid_add_cell(struct grid *grid, const char *text, size_t size) {
    text = trim(text, &size);
    uint32_t offset = (uint32_t)grid->text.size;
    char *room = buffer_room(&grid->text, size + 1);
    if (room) {
        *(char *)mempcpy(room, text, size) = '\0';
        grid->text.size += size + 1;
    }
    buffer_add(&grid->cells, &offset, sizeof offset);
    return size;
}

bool grid_add_record(struct grid *grid, const struct record *record) {
    buffer_add(&grid->records, record, sizeof *record);
    grid->count += !grid_failed(grid);
    return !grid_failed(grid);
}

void grid_clear(struct grid *grid) {
    free(grid->text.bytes);
    free(grid->cells.bytes);
    free(grid->records.bytes);
    *grid = (struct grid){0};
}

size_t grid_filled(const struct grid *grid, size_t row) {
    size_t width = grid_record(grid, row)->width;
    while (width > 0 && !*grid_cell(grid, row, width - 1))
        width--;
    return width;
}
