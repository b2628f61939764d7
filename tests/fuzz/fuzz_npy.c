#include "drive.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    drive(split_input(data, size, "application/x-npy"));
    return 0;
}
