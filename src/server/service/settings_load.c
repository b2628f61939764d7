#include "server/service/settings_load.h"

#include "base/util.h"
#include "server/service/setting_table.h"
#include "table/text/words.h"

#include <ctype.h>
#include <ini.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SETTINGS = 64, NAME_SIZE = 64, HELP_COLUMN = 39 };

static const struct {
    const char *name, *help;
} commands[] = {
    [COMMAND_SERVE] = {"config", "read settings from this file"},
    [COMMAND_CHECK_CONFIG] = {"check-config", "check the settings, print them and exit"},
    [COMMAND_LIST_DEVICES] = {"list-devices", "list the OpenCL devices and exit"},
    [COMMAND_VERSION] = {"version", "print the version and exit"},
    [COMMAND_HELP] = {"help", "print this and exit"},
};

static const struct setting *find_setting(const char *name) {
    for (size_t i = 0; i < setting_count; i++)
        if (strcmp(name, setting_table[i].name) == 0)
            return &setting_table[i];
    return NULL;
}

static const char *nearest_setting(const char *name, bool with_commands) {
    const char *names[MAX_SETTINGS];
    size_t count = 0;
    for (; count < setting_count; count++)
        names[count] = setting_table[count].name;
    for (size_t i = 0; with_commands && i < COUNT_OF(commands); i++)
        names[count++] = commands[i].name;
    return nearest_name(name, names, count);
}

/* The value that the flags give each setting, or NULL. */
struct flags {
    const char *values[MAX_SETTINGS];
    const char *config;
};

static enum command find_command(const char *name) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return i;
    return COMMAND_SERVE;
}

/* Reads --NAME, --NAME=VALUE or --NAME VALUE, and moves `*words` to the last word of it. */
static bool read_flag(struct flags *flags, enum command *command, char ***words, struct error *err) {
    const char *word = strcmp(**words, "-h") == 0 ? "--help" : **words, *value = strchr(word, '=');
    if (strncmp(word, "--", 2) != 0)
        return fail(err, ERROR_INVALID, "invalid_setting", NULL, "\"%s\" is not a flag; see --help", word);
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    if (find_command(name) != COMMAND_SERVE) {
        *command = find_command(name);
        return !value || fail(err, ERROR_INVALID, "invalid_setting", NULL, "--%s takes no value", name);
    }
    const struct setting *setting = find_setting(name);
    if (!setting && strcmp(name, "config") != 0)
        return fail(err, ERROR_INVALID, "invalid_setting", NULL,
                    "there is no flag --%s; the nearest is --%s, and --help lists them", name,
                    nearest_setting(name, true));
    const char *next = (*words)[1];
    if (value)
        value++;
    else if (next && strncmp(next, "--", 2) != 0)
        value = *++*words;
    else if (setting && setting->type == SETTING_SWITCH)
        value = "true";
    *(setting ? &flags->values[setting - setting_table] : &flags->config) = value;
    return value || fail(err, ERROR_INVALID, "invalid_setting", NULL, "--%s needs a value", name);
}

struct config_file {
    const char *path;
    FILE *file;
    int line;
    struct settings *settings;
    struct error *err;
};

/* inih would take an indented line, or the rest of a long one, as more of the line before. */
static char *read_line(char *line, int size, void *context) {
    struct config_file *config = context;
    if (config->err->kind || !fgets(line, size, config->file))
        return NULL;
    config->line++;
    if (!strchr(line, '\n') && !feof(config->file)) {
        error_set(config->err, ERROR_INVALID, "invalid_setting", NULL,
                  "%s:%d: the line has more than %d characters", config->path, config->line, size - 2);
        return NULL;
    }
    const char *start = line + strspn(line, " \t");
    return memmove(line, start, strlen(start) + 1);
}

static int read_entry(void *context, const char *section, const char *key, const char *value) {
    (void)section;
    struct config_file *config = context;
    char name[NAME_SIZE], source[320];
    snprintf(name, sizeof name, "%s", key);
    for (char *at = name; (at = strchr(at, '_'));)
        *at = '-';
    snprintf(source, sizeof source, "%.200s:%d: %s", config->path, config->line, name);
    const struct setting *setting = find_setting(name);
    if (!setting)
        return fail(config->err, ERROR_INVALID, "invalid_setting", NULL,
                    "%s is not a setting; the nearest is %s", source, nearest_setting(name, false));
    return setting_parse(setting, config->settings, value, source, config->err);
}

static bool read_file(struct settings *settings, const char *path, struct error *err) {
    struct config_file config = {path, fopen(path, "re"), 0, settings, err};
    int bad_line = config.file ? ini_parse_stream(read_line, &config, read_entry, &config) : 0;
    if (!config.file || ferror(config.file))
        error_set(err, ERROR_INVALID, "invalid_setting", NULL, "cannot read --config %s: %m", path);
    else if (bad_line && !err->kind)
        error_set(err, ERROR_INVALID, "invalid_setting", NULL, "%s:%d: expected NAME = VALUE", path,
                  bad_line);
    if (config.file)
        fclose(config.file);
    return !err->kind;
}

/* An empty variable counts as unset. */
static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool read_override(struct settings *settings, const struct setting *setting, const char *flag,
                          struct error *err) {
    char source[NAME_SIZE];
    snprintf(source, sizeof source, flag ? "--%s" : "GPRD_%s", setting->name);
    for (char *at = source; !flag && *at; at++)
        *at = (char)(*at == '-' ? '_' : toupper(*at));
    const char *value = flag ? flag : variable(source);
    return !value || setting_parse(setting, settings, value, source, err);
}

/* systemd lists several state directories with colons. XDG says to ignore a relative path. */
static bool choose_state_dir(struct settings *settings, struct error *err) {
    const char *systemd = variable("STATE_DIRECTORY"), *xdg = variable("XDG_STATE_HOME"),
               *home = variable("HOME");
    const struct passwd *user = home ? NULL : getpwuid(getuid());
    home = user ? user->pw_dir : home;
    char *path;
    int length;
    if (systemd)
        length = asprintf(&path, "%.*s", (int)strcspn(systemd, ":"), systemd);
    else if (xdg && *xdg == '/')
        length = asprintf(&path, "%s/gprd", xdg);
    else if (home)
        length = asprintf(&path, "%s/.local/state/gprd", home);
    else
        return fail(err, ERROR_INVALID, "invalid_setting", NULL,
                    "there is no home directory; set --state-dir");
    if (length < 0)
        return fail_memory(err);
    free(settings->state_dir);
    settings->state_dir = path;
    return true;
}

static bool is_device(const char *text) {
    return strcmp(text, "auto") == 0 || strcmp(text, "gpu") == 0 || strcmp(text, "cpu") == 0 ||
           (*text && !text[strspn(text, "0123456789")]);
}

static bool complete(struct settings *settings, struct error *err) {
    size_t quarter = round_up(host_memory() / 4, 1 << 20);
    settings->request_memory = settings->request_memory ? settings->request_memory : quarter;
    settings->model_memory = settings->model_memory ? settings->model_memory : quarter;
    if (!is_device(settings->device))
        return fail(err, ERROR_INVALID, "invalid_setting", NULL,
                    "--device takes auto, gpu, cpu or an index from --list-devices, not \"%s\"",
                    settings->device);
    if (!*settings->state_dir)
        return fail(err, ERROR_INVALID, "invalid_setting", NULL, "--state-dir is empty");
    return strcmp(settings->state_dir, "auto") != 0 || choose_state_dir(settings, err);
}

bool settings_load(struct settings *settings, enum command *command, char **argv, struct error *err) {
    *settings = (struct settings){0};
    *command = COMMAND_SERVE;
    *err = (struct error){0};
    struct flags flags = {.config = variable("GPRD_CONFIG")};
    for (char **words = argv + 1; *words; words++)
        if (!read_flag(&flags, command, &words, err))
            return false;
    if (*command != COMMAND_SERVE && *command != COMMAND_CHECK_CONFIG)
        return true;
    bool ok = true;
    for (size_t i = 0; ok && i < setting_count; i++)
        ok =
            setting_parse(&setting_table[i], settings, setting_table[i].standard, setting_table[i].name, err);
    ok = ok && (!flags.config || read_file(settings, flags.config, err));
    for (size_t i = 0; ok && i < setting_count; i++)
        ok = read_override(settings, &setting_table[i], flags.values[i], err);
    return ok && complete(settings, err);
}

void settings_clear(struct settings *settings) {
    for (size_t i = 0; i < setting_count; i++)
        setting_clear(&setting_table[i], settings);
}

void settings_print(const struct settings *settings, FILE *out) {
    for (size_t i = 0; i < setting_count; i++) {
        fprintf(out, "%s = ", setting_table[i].name);
        setting_print(&setting_table[i], settings, out);
        fputc('\n', out);
    }
}

static void print_flag(FILE *out, const char *name, const char *placeholder, const char *help) {
    int width = fprintf(out, "  --%s %s", name, placeholder ? placeholder : "");
    fprintf(out, "%*s %s", HELP_COLUMN - width, "", help);
}

void settings_print_help(FILE *out) {
    fputs("Usage: gprd [FLAG...]\n\nFits Gaussian-process regressions and serves their predictions over "
          "HTTP.\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        print_flag(out, commands[i].name, i == COMMAND_SERVE ? "FILE" : NULL, commands[i].help);
        fputc('\n', out);
    }
    fputs("\nSettings, with their defaults:\n", out);
    for (const struct setting *setting = setting_table; setting < setting_table + setting_count; setting++) {
        print_flag(out, setting->name, setting->placeholder, setting->help);
        fprintf(out, " (%s)\n", *setting->standard ? setting->standard : "none");
    }
    fputs("\nA flag (--max-body 4G) wins over a variable (GPRD_MAX_BODY=4G), which wins over the file\n"
          "(max-body = 4G). Turn a switch off with --log-requests=false.\n",
          out);
}
