#include "model/rows.h"

#include <stdlib.h>

void model_rows_clear(struct model_rows *rows) {
    gp_data_clear(&rows->data);
    free(rows->groups);
    rows->groups = NULL;
}

size_t model_rows_bytes(const struct model_rows *rows) {
    const struct gp_data *data = &rows->data;
    return data->n * ((data->d + data->p + (data->noise != NULL)) * sizeof(double) +
                      (data->rows ? sizeof *data->rows : 0) + (rows->groups ? sizeof *rows->groups : 0));
}
