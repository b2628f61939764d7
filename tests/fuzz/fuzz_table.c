#include "drive.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct sent sent = split_input(data, size, size % 16 ? "text/csv" : "text/csv; charset=windows-1252");
    drive(sent);

    struct wire wire;
    struct error err = {0};
    wire_open(&wire, sent);
    json_t *columns = describe_columns(&wire.body, &err);
    if (!columns)
        check_error(&err);
    json_decref(columns);
    wire_close(&wire);
    return 0;
}
