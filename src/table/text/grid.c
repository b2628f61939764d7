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

bool grid_append(struct grid *grid, const struct grid *more, size_t line) {
    size_t offset = grid->text.size, first = grid_cell_count(grid);
    buffer_add(&grid->text, more->text.bytes, more->text.size);
    buffer_add(&grid->cells, more->cells.bytes, more->cells.size);
    buffer_add(&grid->records, more->records.bytes, more->records.size);
    if (grid_failed(grid))
        return false;
    for (size_t i = first; i < grid_cell_count(grid); i++)
        ((uint32_t *)grid->cells.bytes)[i] += (uint32_t)offset;
    for (size_t row = 0; row < more->count; row++) {
        struct record *record = (struct record *)grid->records.bytes + grid->count++;
        record->first += (uint32_t)first;
        record->line += (uint32_t)line;
    }
    return true;
}

void grid_empty(struct grid *grid) {
    grid->count = grid->text.size = grid->cells.size = grid->records.size = 0;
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
