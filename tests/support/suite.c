#include "support/suite.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int is_close(double actual, double expected, double tolerance) {
    return fabs(actual - expected) <= tolerance * fabs(expected);
}

char *read_file(const char *path, size_t *size) {
    struct stat status = {0};
    FILE *file = fopen(path, "re");
    ck_assert_msg(file && fstat(fileno(file), &status) == 0, "cannot read %s", path);
    char *bytes = calloc(status.st_size + 1, 1);
    ck_assert_ptr_nonnull(bytes);
    size_t got = fread(bytes, 1, status.st_size, file);
    fclose(file);
    if (size)
        *size = got;
    return bytes;
}

int main(void) {
    TCase *tests = tcase_create("all");
    add_tests(tests);
    Suite *suite = suite_create(program_invocation_short_name);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
