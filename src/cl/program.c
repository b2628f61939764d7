/* A bounded cache of programs, found by their text. */
#include "cl/internal.h"
#include "cl/workers.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

void dev_program_release(struct dev_program *program) {
    if (!program || atomic_fetch_sub(&program->references, 1) > 1)
        return;
    for (size_t i = 0; i < program->kernel_count; i++)
        clReleaseKernel(program->kernels[i].handle);
    if (program->handle)
        clReleaseProgram(program->handle);
    free(program->source);
    free(program->options);
    free(program);
}

static struct dev_program *new_program(const char *const *sources, const char *options) {
    struct dev_program *program = calloc(1, sizeof *program);
    if (!program)
        return NULL;
    size_t length = 0;
    for (const char *const *part = sources; *part; part++)
        length += strlen(*part);
    *program = (struct dev_program){
        .references = 1, .building = true, .source = malloc(length + 1), .options = strdup(options)};
    if (!program->source || !program->options) {
        dev_program_release(program);
        return NULL;
    }
    for (char *end = program->source; *sources; sources++)
        end = stpcpy(end, *sources);
    return program;
}

static bool matches(const struct dev_program *program, const char *const *sources, const char *options) {
    const char *text = program->source;
    for (; *sources; sources++) {
        size_t length = strlen(*sources);
        if (strncmp(text, *sources, length) != 0)
            return false;
        text += length;
    }
    return *text == '\0' && strcmp(program->options, options) == 0;
}

/* With the lock held. The cache's reference passes to the caller. */
static struct dev_program *take(struct program_cache *cache, size_t index) {
    struct dev_program *program = cache->programs[index];
    for (cache->count--; index < cache->count; index++)
        cache->programs[index] = cache->programs[index + 1];
    return program;
}

/* With the lock held. The count, if there is none. */
static size_t find(const struct program_cache *cache, const char *const *sources, const char *options) {
    for (size_t i = cache->count; i-- > 0;) {
        if (cache->programs[i]->error.kind == ERROR_NONE && matches(cache->programs[i], sources, options))
            return i;
    }
    return cache->count;
}

/* With the lock held. `*fresh` says that the caller is the one to build it. */
static struct dev_program *find_or_add(struct dev_device *device, const char *const *sources,
                                       const char *options, bool *fresh) {
    struct program_cache *cache = &device->programs;
    size_t place = find(cache, sources, options);
    struct dev_program *program = place < cache->count ? take(cache, place) : NULL;
    *fresh = !program;
    if (!program && !(program = new_program(sources, options)))
        return NULL;
    if (cache->count == MAX_PROGRAMS)
        dev_program_release(take(cache, 0));
    cache->programs[cache->count++] = program;
    atomic_fetch_add(&program->references, 1);
    return program;
}

struct dev_program *dev_program_get(struct dev_device *device, const char *const *sources,
                                    const char *options, struct error *err) {
    struct program_cache *cache = &device->programs;
    bool fresh;
    pthread_mutex_lock(&cache->lock);
    struct dev_program *program = find_or_add(device, sources, options ? options : "", &fresh);
    if (program && fresh) {
        struct error error = {0};
        pthread_mutex_unlock(&cache->lock);
        program_build(device, program, &error);
        pthread_mutex_lock(&cache->lock);
        program->error = error;
        program->building = false;
        pthread_cond_broadcast(&cache->built);
    }
    while (program && program->building)
        pthread_cond_wait(&cache->built, &cache->lock);
    pthread_mutex_unlock(&cache->lock);
    if (program && program->error.kind == ERROR_NONE)
        return program;
    if (program)
        *err = program->error;
    else
        (void)fail_memory(err);
    dev_program_release(program);
    return NULL;
}

struct compilation {
    struct dev_device *device;
    const char *const *sources, *options;
    struct dev_program *program;
    struct error error;
};

static void compile(void *context) {
    struct compilation *c = context;
    c->program = dev_program_get(c->device, c->sources, c->options, &c->error);
}

struct dev_program *dev_program_await(struct dev_run *run, const char *const *sources, const char *options) {
    struct program_cache *cache = &run->device->programs;
    struct compilation c = {run->device, sources, options, NULL, {0}};
    pthread_mutex_lock(&cache->lock);
    size_t place = find(cache, sources, options);
    bool built = place < cache->count && !cache->programs[place]->building;
    pthread_mutex_unlock(&cache->lock);
    if (built)
        compile(&c);
    else
        dev_aside(run, compile, &c);
    if (dev_ok(run) && !c.program)
        run->error = c.error;
    return c.program;
}

void programs_clear(struct dev_device *device) {
    while (device->programs.count)
        dev_program_release(take(&device->programs, 0));
}
