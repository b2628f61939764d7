#include "server/format/points.h"

#include <math.h>

struct point_value point_input(const struct predict_request *request, size_t row, size_t input) {
    const struct columns *columns = &request->model->columns;
    struct point_value value = {
        .number = (request->sent_x ? request->sent_x : request->x)[row * columns->d + input]};
    if (isnan(value.number))
        return value;
    if (columns_is_category(columns, input)) {
        const struct levels *known = &columns->categories[input];
        size_t level = (size_t)value.number;
        value.label = level < known->count ? known->labels[level]
                                           : request->unseen.categories[input].labels[level - known->count];
    } else if (columns->dates && columns->dates[input]) {
        date_write(value.number, value.date);
    } else if (columns->times && columns->times[input]) {
        time_write(value.number, value.date);
    }
    return value;
}

struct point_value point_group(const struct predict_request *request, size_t row) {
    struct point_value value = {.number =
                                    request->sent_groups ? request->sent_groups[row] : request->groups[row]};
    value.label = isnan(value.number) ? NULL : request->model->columns.groups.labels[(size_t)value.number];
    return value;
}
