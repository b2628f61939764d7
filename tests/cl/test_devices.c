/* Choosing a device, and what happens when it runs short, with made-up GPUs beside PoCL's CPU. */
#include "cl/run.h"
#include "linalg/device.h"
#include "mock_icd.h"
#include "support/suite.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct mock_device UHD = {.name = "UHD 630", .vendor = MOCK_INTEL, .units = 24, .fma = 1e11};
static const struct mock_device ARC = {.name = "Arc A770", .vendor = MOCK_INTEL, .units = 512};
static const struct mock_device FEEBLE = {.name = "Feeble", .vendor = MOCK_INTEL, .units = 1, .fma = 1e7};
#define NVIDIA(...)                                                                                          \
    { .vendor = MOCK_NVIDIA, .name = __VA_ARGS__ }
static const struct mock_device RTX_3050 =
    NVIDIA("RTX 3050", .units = 20, .capability = 8, .fma = 1.4e11, .m8n8k4 = 7e10);
static const struct mock_device RTX_4090 =
    NVIDIA("RTX 4090", .units = 128, .capability = 8, .fma = 1.3e12, .m8n8k4 = 6e11);
static const struct mock_device RTX_5090 =
    NVIDIA("RTX 5090", .units = 170, .capability = 12, .fma = 1.6e12, .m8n8k4 = 1.6e12);
static const struct mock_device A100 =
    NVIDIA("A100", .units = 108, .capability = 8, .fma = 9.7e12, .m8n8k4 = 19.5e12);
static const struct mock_device H100 =
    NVIDIA("H100", .units = 132, .capability = 9, .fma = 33e12, .m8n8k4 = 33e12, .m16n8k4 = 66e12);

static char directory[] = "/tmp/gprd-devices-XXXXXX";
static struct mock *mock;
static bool has_nvidia_driver;
static struct error err;

/* In place of the C library's, for this program. */
int access(const char *name, int type) {
    if (strstr(name, "nvidia"))
        return has_nvidia_driver ? 0 : (errno = ENOENT, -1);
    return faccessat(AT_FDCWD, name, type, 0);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_directory(void) {
    nftw(directory, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void write_text(const char *folder, const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", folder, name);
    FILE *file = fopen(path, "we");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    fclose(file);
}

/* PoCL starts before the cache directory moves, and so keeps the kernels that other tests have compiled. */
static void install_drivers(void) {
    char library[PATH_MAX] = "", *pocl = read_file("/etc/OpenCL/vendors/pocl.icd", NULL);
    ck_assert_int_gt(readlink("/proc/self/exe", library, sizeof library - NAME_MAX), 0);
    snprintf(strrchr(library, '/'), NAME_MAX, "/libmock_icd.so");
    void *handle = dlopen(library, RTLD_NOW);
    ck_assert_msg(handle && (mock = dlsym(handle, "mock")), "%s", dlerror());
    ck_assert_ptr_nonnull(mkdtemp(directory));
    atexit(remove_directory);
    write_text(directory, "/mock.icd", library);
    write_text(directory, "/pocl.icd", pocl);
    free(pocl);
    char vendors[sizeof directory + 1]; /* CUDA's loader needs the slash. */
    snprintf(vendors, sizeof vendors, "%s/", directory);
    setenv("OCL_ICD_VENDORS", vendors, 1);
    unsetenv("OCL_ICD_FILENAMES");
    mock->devices[0] = UHD; /* The loader drops a driver that has no device. */
    static struct dev_candidates all;
    ck_assert(dev_find(&all, &err));
    setenv("XDG_CACHE_HOME", directory, 1);
}

static void reset(void) {
    if (!mock)
        install_drivers();
    *mock = (struct mock){.platform = "Mock"};
    has_nvidia_driver = false;
    err = (struct error){0};
}

static void install(struct mock_device first, struct mock_device second) {
    mock->devices[0] = first;
    mock->devices[1] = second;
}

static const struct mock_device NONE;

/* Without the tile programs, which the mock cannot run. */
static struct dev_device *open_bare(const struct dev_candidate *candidate, enum dev_path path, char *notice,
                                    struct error *error) {
    (void)notice;
    return dev_open(candidate, &(struct dev_setup){.path = path, .flops = candidate->rates[DEV_FMA]}, error);
}

static struct dev_device *open_best(const char *wanted) {
    struct dev_device *device =
        dev_open_best(&(struct dev_options){.device = wanted, .path = DEV_PATH_PORTABLE}, open_bare, &err);
    ck_assert_msg(device, "%s", err.message);
    return device;
}

static struct dev_info choose(const char *wanted) {
    struct dev_device *device = open_best(wanted);
    struct dev_info info = *dev_describe(device);
    dev_close(device);
    return info;
}

#define expect_text(text, part) ck_assert_msg(strstr(text, part), "\"%s\" is not in: %s", part, text)

START_TEST(the_fastest_device_is_chosen_whatever_its_compute_units) {
    const struct mock_device pairs[][2] = {{UHD, RTX_3050}, {RTX_4090, A100}};
    const struct mock_device *pair = pairs[_i / 2];
    install(pair[_i % 2], pair[1 - _i % 2]);
    mock->is_noisy = true;
    struct dev_info info = choose("gpu");
    ck_assert_str_eq(info.name, pair[1].name);
    ck_assert_double_eq_tol(info.flops / pair[1].fma, 1, 0.01);
    ck_assert_str_eq(info.notice, "");
}
END_TEST

START_TEST(a_measurement_is_kept_unless_it_is_damaged) {
    static const char *const damage[] = {"",        "1e11 0 0",      "nan 0 0\n",
                                         "0 0 0\n", "1e11 1e12 0\n", "1e99 0 0\n"};
    install(UHD, NONE);
    double rate = choose("gpu").flops;
    mock->builds = 0;
    ck_assert(choose("gpu").flops == rate);
    ck_assert_uint_eq(mock->builds, 0);

    char pattern[PATH_MAX];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/gprd/UHD-630*.rates", directory);
    ck_assert_int_eq(glob(pattern, 0, NULL, &found), 0);
    write_text(found.gl_pathv[0], "", damage[_i]);
    globfree(&found);
    ck_assert_double_eq_tol(choose("gpu").flops / UHD.fma, 1, 0.01);
    ck_assert_uint_eq(mock->builds, 1);
}
END_TEST

/* First when it is to be measured, then when its rate is known. */
START_TEST(a_device_that_will_not_open_gives_way_to_the_next) {
    install(RTX_4090, H100);
    mock->devices[1].name = "Taken";
    for (int measured = 0; measured < 2; measured++) {
        mock->devices[1].is_busy = true;
        struct dev_info info = choose("gpu");
        ck_assert_str_eq(info.name, RTX_4090.name);
        expect_text(info.notice, "(Taken) cannot be used: clCreateContext failed with OpenCL error -2");
        mock->devices[1].is_busy = false;
        info = choose("gpu");
        ck_assert_str_eq(info.name, "Taken");
    }
}
END_TEST

START_TEST(the_cpu_takes_over_when_no_gpu_computes) {
    install(H100, NONE);
    ck_assert_ptr_null(linalg_open(&(struct dev_options){.device = "gpu"}, &err));
    expect_text(err.message, "(H100) cannot be used");
    struct dev_device *device = linalg_open(&(struct dev_options){0}, &err);
    ck_assert_msg(device, "%s", err.message);
    ck_assert_int_eq(dev_describe(device)->path, DEV_PATH_CPU);
    expect_text(dev_describe(device)->notice, "(H100) cannot be used");
    linalg_close(device);
    ck_assert_uint_eq(mock->programs, 0);
}
END_TEST

START_TEST(each_gpu_is_offered_only_the_paths_that_suit_it) {
    const struct {
        struct mock_device device;
        bool tensor, mma;
    } cases[] = {{H100, true, true},
                 {RTX_5090, false, true},
                 {A100, false, true},
                 {RTX_4090, false, false},
                 {UHD, false, false}};
    install(cases[_i].device, NONE);
    ck_assert_ptr_null(linalg_open(&(struct dev_options){.device = "gpu"}, &err));
    ck_assert_int_eq(mock->tensor_builds > 0, cases[_i].tensor);
    ck_assert_int_eq(mock->mma_builds > 0, cases[_i].mma);
    ck_assert_ptr_null(linalg_open(&(struct dev_options){.device = "gpu", .path = DEV_PATH_TENSOR}, &err));
    ck_assert_int_eq(strstr(err.message, "192 KiB") == NULL, cases[_i].tensor);
}
END_TEST

START_TEST(settling_for_the_cpu_comes_with_advice) {
    install(ARC, FEEBLE);
    has_nvidia_driver = true;
    struct dev_info info = choose("auto");
    ck_assert(!info.is_gpu);
    expect_text(info.notice, "(Arc A770) has no FP64");
    expect_text(info.notice, "Install nvidia-opencl-icd");
    expect_text(info.notice, "the CPU is used unless device is set to gpu");
    info = choose("cpu");
    ck_assert_str_eq(info.notice, "");

    install(ARC, NONE);
    ck_assert_ptr_null(linalg_open(&(struct dev_options){.device = "gpu"}, &err));
    expect_text(err.message, "has no FP64");
    expect_text(err.message, "Install nvidia-opencl-icd");
}
END_TEST

START_TEST(the_list_has_rates_and_the_default) {
    char text[2048] = "";
    install(ARC, H100);
    FILE *out = fmemopen(text, sizeof text, "w");
    ck_assert(dev_list(out, &err));
    fclose(out);
    expect_text(text, "Arc A770, 512 compute units, 8.0 GiB (no FP64: unusable)\n");
    expect_text(text, "H100, 132 compute units, 8.0 GiB, 66000 GFLOP/s (default)\n");
}
END_TEST

static enum error_kind allocate(struct dev_device *device, size_t bytes) {
    struct dev_run run = {.device = device};
    dev_free(dev_alloc(&run, bytes));
    dev_wait(&run);
    return run.error.kind;
}

START_TEST(a_failed_allocation_is_a_refusal_while_the_device_works) {
    install(A100, NONE);
    struct dev_device *device = open_best("gpu");
    mock->room = 1 << 20;
    mock->fails_late = _i;
    ck_assert_int_eq(allocate(device, 2 << 20), ERROR_BUSY);
    ck_assert_int_eq(allocate(device, 1 << 19), ERROR_NONE);
    mock->has_crashed = true;
    ck_assert_int_eq(allocate(device, 2 << 20), ERROR_DEVICE);
    ck_assert_uint_eq(dev_memory_used(device), 0);
    dev_close(device);
}
END_TEST

static struct dev_program *program_number(struct dev_device *device, int number) {
    char source[32];
    snprintf(source, sizeof source, "// %d", number);
    return dev_program_get(device, (const char *[]){source, NULL}, "", &err);
}

START_TEST(so_is_a_launch_that_lacks_resources) {
    install(A100, NONE);
    struct dev_run run = {.device = open_best("gpu")};
    struct dev_program *program = program_number(run.device, 0);
    mock->launch_status = CL_OUT_OF_RESOURCES;
    mock->has_crashed = _i;
    dev_launch(&run, program, "multiply_add", 1, DEV_INT(1));
    ck_assert_int_eq(run.error.kind, _i ? ERROR_DEVICE : ERROR_BUSY);
    dev_program_release(program);
    dev_close(run.device);
}
END_TEST

START_TEST(programs_are_bounded) {
    enum { KEPT = 64, POCL_LIMIT = 1024 };
    bool is_pocl = _i;
    install(A100, NONE);
    mock->platform = is_pocl ? "Portable Computing Language" : "Mock";
    struct dev_device *device = open_best("gpu");
    for (int i = 0; i < POCL_LIMIT + 2; i++) {
        struct dev_program *program =
            program_number(device, i % (POCL_LIMIT + 1)); /* The last is the first again. */
        ck_assert_int_eq(program == NULL, is_pocl && i == POCL_LIMIT);
        dev_program_release(program);
        ck_assert_uint_le(mock->programs, KEPT);
    }
    ck_assert_int_eq(err.kind, is_pocl ? ERROR_NO_ROOM : ERROR_NONE);
    dev_close(device);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, reset, NULL);
    tcase_add_loop_test(tests, the_fastest_device_is_chosen_whatever_its_compute_units, 0, 4);
    tcase_add_loop_test(tests, a_measurement_is_kept_unless_it_is_damaged, 0, 6);
    tcase_add_test(tests, a_device_that_will_not_open_gives_way_to_the_next);
    tcase_add_test(tests, the_cpu_takes_over_when_no_gpu_computes);
    tcase_add_loop_test(tests, each_gpu_is_offered_only_the_paths_that_suit_it, 0, 5);
    tcase_add_test(tests, settling_for_the_cpu_comes_with_advice);
    tcase_add_test(tests, the_list_has_rates_and_the_default);
    tcase_add_loop_test(tests, a_failed_allocation_is_a_refusal_while_the_device_works, 0, 2);
    tcase_add_loop_test(tests, so_is_a_launch_that_lacks_resources, 0, 2);
    tcase_add_loop_test(tests, programs_are_bounded, 0, 2);
}
