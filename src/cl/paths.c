#include "cl/device.h"

const char *const dev_path_names[DEV_PATH_COUNT] = {"auto", "tensor", "portable", "cpu"};
