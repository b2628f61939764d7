#include "linalg/device.h"

struct dev_device *linalg_open(const struct dev_options *options, struct error *err) {
    return dev_open(options, err);
}

void linalg_close(struct dev_device *device) {
    dev_close(device);
}
