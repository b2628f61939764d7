/* Flags, variables and the file, and that the shipped file and the manual agree with the table. */
#include "base/util.h"
#include "server/service/setting_table.h"
#include "support/daemon.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

static void expect_output(struct daemon *daemon, const char *const *flags, int status,
                          const char *const *texts) {
    int actual = daemon_run(daemon, flags);
    for (; *texts; texts++)
        daemon_await_log(daemon, *texts);
    ck_assert_int_eq(actual, status);
}

START_TEST(a_flag_wins_over_a_variable_which_wins_over_the_file) {
    struct daemon *daemon = daemon_new();
    char *file = daemon_write_file(daemon, "conf",
                                   "\xef\xbb\xbf# comment\r\n[gprd]\r\nmax-rows = 1\r\n  max_models = 1\r\n"
                                   "\tmax-queue=1\r\nlog-requests = off\r\ndevice-memory = 1.5GiB");
    daemon->environment = LIST("GPRD_MAX_ROWS=2", "GPRD_MAX_MODELS=2", "GPRD_MAX_QUEUE=");
    expect_output(daemon, LIST("--max-rows=3e6", "--config", file, "--check-config"), 0,
                  LIST("max-rows = 3000000\n", "max-models = 2\n", "max-queue = 1\n",
                       "log-requests = false\n", "device-memory = 1536M\n", "max-body = 2G\n",
                       "listen = 127.0.0.1:8470\n"));
    free(file);
    daemon_free(daemon);
}
END_TEST

START_TEST(the_state_directory_follows_the_environment) {
    struct daemon *daemon = daemon_new();
    daemon->environment = LIST("STATE_DIRECTORY=/a:/b", "XDG_STATE_HOME=/x", "HOME=/h");
    expect_output(daemon, LIST("--check-config"), 0, LIST("state-dir = /a\n"));
    daemon->environment = LIST("STATE_DIRECTORY=", "XDG_STATE_HOME=/x", "HOME=/h");
    expect_output(daemon, LIST("--check-config"), 0, LIST("state-dir = /x/gprd\n"));
    daemon->environment = LIST("STATE_DIRECTORY=", "XDG_STATE_HOME=", "HOME=/h");
    expect_output(daemon, LIST("--check-config"), 0, LIST("state-dir = /h/.local/state/gprd\n"));
    daemon_free(daemon);
}
END_TEST

static const char *const bad_flags[][2] = {
    {"--max-bodi=1G", "the nearest is --max-body"},
    {"--max-body=lots", "--max-body takes a size"},
    {"--max-body=-1", "--max-body takes a size"},
    {"--max-body=auto", "--max-body takes a size"},
    {"--max-body", "--max-body needs a value"},
    {"--max-queue=0", "--max-queue takes a whole number"},
    {"--max-inputs=1025", "from 1 to 1024"},
    {"--idle-timeout=5m", "--idle-timeout takes seconds"},
    {"--tile-path=fast", "auto|tensor|portable|cpu"},
    {"--device=tpu", "--device takes"},
    {"--log-requests=maybe", "true or false"},
    {"--listen=8470", "HOST:PORT"},
    {"--listen=127.0.0.1:70000", "HOST:PORT"},
    {"--config=config", "cannot read --config"},
    {"serve", "is not a flag"},
};

START_TEST(a_bad_setting_is_named_with_its_source) {
    struct daemon *daemon = daemon_new();
    for (size_t i = 0; i < COUNT_OF(bad_flags); i++)
        expect_output(daemon, LIST("--check-config", bad_flags[i][0]), 2, LIST(bad_flags[i][1]));
    char long_line[4000] = "allowed-hosts = ";
    memset(long_line + strlen(long_line), 'a', 3000);
    const char *const files[][2] = {
        {"\nmax-quue = 1\n", "conf:2: max-quue is not a setting; the nearest is max-queue"},
        {"\n\nmax-queue = x\n", "conf:3: max-queue takes"},
        {"max-queue\n", "conf:1: expected NAME = VALUE"},
        {long_line, "conf:1: the line has more than"}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char *file = daemon_write_file(daemon, "conf", files[i][0]);
        expect_output(daemon, LIST("--check-config", "--config", file), 2, LIST(files[i][1]));
        free(file);
    }
    daemon->environment = LIST("GPRD_MAX_BODY=lots");
    expect_output(daemon, LIST("--check-config"), 2, LIST("GPRD_MAX_BODY takes a size"));
    daemon_free(daemon);
}
END_TEST

START_TEST(it_describes_itself) {
    struct daemon *daemon = daemon_new();
    expect_output(daemon, LIST("--version"), 0, LIST("gprd " GPRD_VERSION "\n"));
    expect_output(daemon, LIST("--help"), 0, LIST("--list-devices", "--max-body SIZE", "(127.0.0.1:8470)"));
    expect_output(daemon, LIST("--list-devices"), 0, LIST("0"));
    expect_output(daemon, LIST("--config", "config/gprd.conf", "--check-config"), 0, LIST("max-body = 2G"));
    daemon_free(daemon);
}
END_TEST

static void expect_in_file(const char *path, const char *text) {
    char *all = read_file(path, NULL);
    ck_assert_msg(strstr(all, text), "%s lacks %s", path, text);
    free(all);
}

START_TEST(the_shipped_file_and_the_manual_have_every_default) {
    for (const struct setting *setting = setting_table; setting < setting_table + setting_count; setting++) {
        char text[128];
        const char *standard = setting->standard;
        snprintf(text, sizeof text, "\n#%s =%s%s\n", setting->name, *standard ? " " : "", standard);
        expect_in_file("config/gprd.conf", text);
        snprintf(text, sizeof text, "| `%s` | %s |", setting->name, *standard ? standard : "none");
        expect_in_file("docs/operations.md", text);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_flag_wins_over_a_variable_which_wins_over_the_file);
    tcase_add_test(tests, the_state_directory_follows_the_environment);
    tcase_add_test(tests, a_bad_setting_is_named_with_its_source);
    tcase_add_test(tests, it_describes_itself);
    tcase_add_test(tests, the_shipped_file_and_the_manual_have_every_default);
}
